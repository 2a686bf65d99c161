"""All that is settled before a cluster starts: what changes, on which nodes, and what the files alone show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.artifacts import Artifacts
from gpurepro.backends.devices import with_dra
from gpurepro.backends.nodes import DEFAULT_POOLS
from gpurepro.causes.amounts import pod_requests, times
from gpurepro.model import Graph, Kind
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import NAMESPACE, RESOURCE_QUOTA
from gpurepro.objects import Obj, merged, name_of
from gpurepro.replay import OwnManifests, load_manifests
from gpurepro.replay.loading import identity, pod_sets_of
from gpurepro.replay.samples import sample_objects
from gpurepro.replay.size import check_size
from gpurepro.replay.supplies import namespace_labels
from gpurepro.results.rehearsal import Action, ManifestChange
from gpurepro.stack import NodePool, Stack
from gpurepro.text import count
from gpurepro.upgrade.change import settings
from gpurepro.upgrade.change.delays import without_delays
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.change.nodes import derived_pools, nodes_in, pools_for
from gpurepro.upgrade.change.references import unmet_references
from gpurepro.upgrade.change.selectors import unmet_placements
from gpurepro.upgrade.change.services import unmet_services
from gpurepro.upgrade.change.unknown_nodes import lost_tolerations, outgrown_nodes
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.route import Stop, pools_along

MANIFESTS = "manifests"


@dataclass(frozen=True)
class Plan:
    stacks: list[Stack]
    """FROM, each STEP and TO, all with the same nodes."""
    today: OwnManifests
    change: Change
    """What is applied. It leaves out changes that could only be tried by mending TO."""
    changed_manifests: list[ManifestChange]
    secrets: frozenset[str]
    has_own_nodes: bool
    findings: list[Finding]
    modelled: list[str]
    advice: Sequence[Action] = ()

    @property
    def pools(self) -> tuple[NodePool, ...]:
        return self.stacks[0].nodes or ()

    @property
    def adds_demand(self) -> bool:
        before, after = map(_demand, self.change.graphs)
        return bool(after - before)

    @property
    def tightens_namespaces(self) -> bool:
        """It sets a ResourceQuota anew, or asks for more under one."""
        before, after = (each.of_kind(RESOURCE_QUOTA) for each in self.change.graphs)
        return any(self.adds_demand or quota not in before for quota in after)


def plan_of(route: Sequence[Stop], artifacts: Artifacts, *, prune: bool) -> Plan:
    """Raises BadInput, and needs no add-on's release."""
    first, last, pools = route[0].stack, route[-1].stack, pools_along(route)
    has_its_own = bool(first.manifests) or route[0].is_from_folder
    today = load_manifests(first.manifests if has_its_own else last.manifests, artifacts)
    afterwards = load_manifests(last.manifests, artifacts) if last.manifests and has_its_own else today
    modelled = [*today.modelled, *afterwards.modelled]
    derives = pools is None and bool(today.workloads or afterwards.workloads)
    if not (today.workloads or afterwards.workloads):
        today, afterwards = (_with_samples(own, first) for own in (today, afterwards))
        modelled.append("The stacks have no workloads, so samples stand in for yours")
    elif today.workloads and not afterwards.workloads:
        modelled.append("TO's manifests hold no workload, so FROM's are kept")
    if not any(map(settings.is_captured, first.manifests)):
        today, afterwards = _labelled_elsewhere(
            today, afterwards, namespace_labels(today.graph, first, artifacts), modelled
        )
    as_written = Change.between(today.objects, afterwards.objects, prune=prune)
    today, afterwards = (
        replace(own, objects=[without_delays(obj, modelled) for obj in own.objects]) for own in (today, afterwards)
    )
    change = Change.between(today.objects, afterwards.objects, prune=prune)
    for side in (change.before, change.after):
        check_size(list(side.values()), pools or ())

    from_pools = derived_pools(first, today.objects) if derives else DEFAULT_POOLS if pools is None else pools
    from_nodes = nodes_in(from_pools, first)
    unmet = [
        *unmet_references(change, [*hooks("upgrade", last.addons).values()]),
        *unmet_placements(change, from_nodes, derived=derives),
        *((*lost_tolerations(change), *outgrown_nodes(change, from_nodes)) if derives else ()),
    ]
    held_back = {each.key for each in unmet if each.listed is Listed.UNTESTED and each.stops_pods}
    nodes = pools_for(first, change, {each.key for each in unmet if each.stops_pods}) if derives else from_pools
    if derives:
        total = count(sum(pool.count for pool in nodes), "node")
        modelled.append(f"{total} derived from FROM's selectors and requests, with room for what TO adds or scales up")
    modelled += [f"{key} was left as FROM has it, as TO's form of it cannot run here" for key in sorted(held_back)]
    findings = [
        Finding(listed=each.listed, what=label(change.after[each.key]), reason=each.reason, step=MANIFESTS)
        for each in (*unmet, *unmet_services(change))
    ]
    findings += [
        Finding(listed=Listed.UNTESTED, what=each.what, reason=each.reason)
        for each in (*today.left_out, *afterwards.left_out)
    ]
    findings += _new_pins(today, afterwards)
    return Plan(
        stacks=[with_dra(stop.stack.model_copy(update={"nodes": nodes})) for stop in route],
        today=today,
        change=change.without_changes_to(held_back),
        changed_manifests=as_written.listed(),
        secrets=frozenset(today.secrets | afterwards.secrets),
        has_own_nodes=pools is not None,
        findings=findings,
        modelled=list(dict.fromkeys(modelled)),
    )


def with_releases(plan: Plan, exact: Sequence[Stack], artifacts: Artifacts, scratch: Path) -> Plan:
    """`exact` are its stacks once they are fetched. `scratch` has to last for as long as the plan does."""
    first = exact[0]
    moved = [settings.moved_with_release(first, stack, artifacts, scratch) for stack in exact[1:]]
    stacks = [first, *(stack for stack, _ in moved)]
    nodes = nodes_in(plan.pools, first) if plan.has_own_nodes else None
    hidden = [each for stack in stacks[1:] for each in settings.hidden_settings(first, stack, artifacts, nodes)]
    return replace(
        plan,
        stacks=stacks,
        findings=[*hidden, *plan.findings],
        modelled=[*plan.modelled, *(note for _, notes in moved for note in notes)],
        advice=list(settings.values_ignored(stacks[-1], artifacts)),
    )


def _new_pins(today: OwnManifests, afterwards: OwnManifests) -> list[Finding]:
    """Of the objects that FROM has too."""
    names = {identity(obj): label(obj) for obj in today.objects}
    return [
        Finding(listed=Listed.UNTESTED, what=names[key], reason=f"it now names the node {node}, and was scheduled here")
        for key, node in sorted(afterwards.pins - today.pins)
        if key in names
    ]


def _with_samples(own: OwnManifests, stack: Stack) -> OwnManifests:
    taken = set(map(key_of, own.objects))
    return replace(own, objects=[*own.objects, *(obj for obj in sample_objects(stack) if key_of(obj) not in taken)])


def _labelled_elsewhere(
    today: OwnManifests, afterwards: OwnManifests, selected_by: dict[str, dict[str, str]], modelled: list[str]
) -> tuple[OwnManifests, OwnManifests]:
    """A namespace that FROM selects by a label which its manifest lacks must get that label some other way."""
    lacking = {}
    for namespace in Graph([*afterwards.objects, *today.objects]).of_kind(NAMESPACE):
        own = mapping(namespace, "metadata", "labels")
        if labels := {k: v for k, v in selected_by.get(name_of(namespace), {}).items() if k not in own}:
            lacking[key_of(namespace)] = {"metadata": {"labels": labels}}
            modelled.append(f"{label(namespace)} is given the labels that select it: {', '.join(labels)}")

    def labelled(obj: Obj) -> Obj:
        return merged(lacking.get(key_of(obj), {}), obj) if Kind.of(obj) == NAMESPACE else obj

    before, after = (replace(own, objects=[*map(labelled, own.objects)]) for own in (today, afterwards))
    return before, after


def _demand(manifests: Graph) -> Counter[str]:
    total: Counter[str] = Counter()
    for workload in filter(known_kinds().is_workload, manifests):
        for each in pod_sets_of(workload, manifests):
            total.update(times(pod_requests(each.spec), each.count) + Counter(pods=each.count))
    return total
