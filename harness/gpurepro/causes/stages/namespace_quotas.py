"""A namespace's ResourceQuotas, as the API server charges a new pod to them."""

from collections import Counter
from collections.abc import Iterator

from gpurepro.causes.amounts import (
    ONE,
    amounts,
    container_requests,
    devices_first,
    is_device,
    pod_limits,
    pod_requests,
    shown,
    spelled,
)
from gpurepro.causes.blockers import held_by, ranked
from gpurepro.causes.edits import capping, containers_of, edit_template, patch, whole
from gpurepro.causes.family import Family, families
from gpurepro.causes.nodes.fleet import has_ended
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import Requirement
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.stages.limit_ranges import with_defaults
from gpurepro.causes.stages.rollout import surge_held
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.model.kinds import POD, RESOURCE_QUOTA
from gpurepro.objects import Obj, name_of

_MUST_BE_STATED = ("cpu", "memory")


def exceeded(family: Family, holder: Obj, template_spec: Obj, count: int) -> Iterator[Explanation]:
    """`count` pods with this spec are still to be made."""
    spec = with_defaults(family, template_spec)
    charge = _charge(spec)
    for quota in family.snapshot.within(family.subject.namespace, RESOURCE_QUOTA):
        if not _applies(quota, spec):
            continue
        hard, used = amounts(quota, "spec", "hard"), _used(family.snapshot, quota)
        if unstated := [key for key in hard if _is_unstated(key, spec)]:
            yield _unstated(family, quota, unstated)
        elif short := [key for key in hard if charge[key] and used.get(key, 0) + charge[key] > hard[key]]:
            short.sort(key=lambda key: devices_first(_resource(key)))
            yield _short(family, holder, quota, spec, count, short)


def is_too_full(quota: Obj, spec: Obj) -> bool:
    """For one more such pod, as its status says."""
    used, charge = amounts(quota, "status", "used"), _charge(spec)
    hard = amounts(quota, "spec", "hard") if _applies(quota, spec) else {}
    return any(charge[key] and used.get(key, 0) + charge[key] > limit for key, limit in hard.items())


def is_foreseeable(quota: Obj) -> bool:
    """It counts only devices and pods. A webhook's sidecar can add CPU and memory that no template shows."""
    keys = map(str, mapping(quota, "spec", "hard"))
    return all(
        _resource(key) == "pods" or (key.startswith("requests.") and is_device(_resource(key)) and "storage" not in key)
        for key in keys
    )


def _short(family: Family, holder: Obj, quota: Obj, spec: Obj, count: int, short: list[str]) -> Explanation:
    snapshot, charge, key = family.snapshot, _charge(spec), short[0]
    hard, used, resource = amounts(quota, "spec", "hard"), _used(snapshot, quota), _resource(key)
    left = max(0, hard[key] - used[key])
    holders = snapshot.once(_holders, Subject.of(quota), key) if charge[key] <= hard[key] else ()
    raised = {
        each: spelled(_resource(each), total)
        for each in hard
        if (total := used[each] + count * charge[each]) > hard[each]
    }
    fits = whole(left) if is_device(resource) else left
    found = family.explain(
        Cause.NAMESPACE_QUOTA,
        Confidence.CERTAIN,
        f"The ResourceQuota {name_of(quota)} has too little left of {key}.",
        facts=[
            ("it needs", f"{shown(resource, charge[key])} {key}{f' for each of {count} more pods' * (count > 1)}"),
            ("there are", f"{shown(resource, left)} left of {shown(resource, hard[key])}"),
            ("held by", held_by(holders, resource)),
        ],
        blockers=tuple(subject for subject, _ in holders),
        evidence=[
            snapshot.cite(holder, f"lacks pods that each need {shown(resource, charge[key])} {key}"),
            snapshot.cite(quota, f"has used {shown(resource, used[key])} of {shown(resource, hard[key])} {key}"),
        ],
        fixes=[
            Fix(
                f"raise ResourceQuota {name_of(quota)} to " + ", ".join(f"{k}: {v}" for k, v in raised.items()),
                (patch(quota, {"spec": {"hard": raised}}),),
            ),
            Fix(f"ask for {shown(resource, fits)} {resource}", edit_template(family, spec, capping(resource, fits)))
            if fits and count == 1 and len(short) == 1 and resource != "pods"
            else None,
        ],
        where=Subject.of(quota),
    )
    old_pods = [_charge(mapping(pod, "spec")) for pod in family.pods]
    frees = any(all(used[each] - old[each] + charge[each] <= hard[each] for each in short) for old in old_pods)
    return surge_held(family, found) if frees else found


def _unstated(family: Family, quota: Obj, keys: list[str]) -> Explanation:
    names = ", ".join(sorted(keys))
    return family.explain(
        Cause.NAMESPACE_QUOTA,
        Confidence.CERTAIN if family.snapshot.lists(RESOURCE_QUOTA) else Confidence.LIKELY,
        f"The ResourceQuota {name_of(quota)} counts {names}, which every container must then state.",
        evidence=[family.snapshot.cite(quota, f"has a limit on {names}")],
        fixes=[
            Fix(f"state {names} in every container, or give the namespace a LimitRange with defaults"),
            Fix(
                f"take {names} out of ResourceQuota {name_of(quota)}",
                (patch(quota, {"spec": {"hard": dict.fromkeys(keys)}}),),
            ),
        ],
        ask="kubectl get limitranges,events -A -o yaml",
        where=Subject.of(quota),
    )


def _used(snapshot: Snapshot, quota: Obj) -> Counter[str]:
    """As its status says, or else by the pods."""
    if stated := amounts(quota, "status", "used"):
        return Counter(stated)
    held = {key: snapshot.once(_holders, Subject.of(quota), key) for key in amounts(quota, "spec", "hard")}
    return Counter({key: sum(value for _, value in holders) for key, holders in held.items()})


def _holders(snapshot: Snapshot, subject: Subject, key: str) -> tuple[tuple[Subject, int], ...]:
    quota = snapshot.graph.find(RESOURCE_QUOTA, subject.name, subject.namespace) or {}
    held: Counter[Subject] = Counter()
    for pod in snapshot.within(subject.namespace, POD):
        if not has_ended(pod) and _applies(quota, spec := mapping(pod, "spec")):
            held[families(snapshot).of(pod).subject] += _charge(spec)[key]
    return ranked(held)


def _charge(spec: Obj) -> Counter[str]:
    charge = Counter({"pods": ONE, "count/pods": ONE})
    for name, value in pod_requests(spec).items():
        charge[f"requests.{name}"] = value
        charge[name] = 0 if is_device(name) else value
    charge.update({f"limits.{name}": value for name, value in pod_limits(spec).items() if not is_device(name)})
    return charge


def _resource(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")


def _is_unstated(key: str, spec: Obj) -> bool:
    if _resource(key) not in _MUST_BE_STATED or mapping(spec, "resources"):
        return False
    is_limit = key.startswith("limits.")
    stated = (
        mapping(each, "resources", "limits") if is_limit else container_requests(each) for each in containers_of(spec)
    )
    return any(_resource(key) not in each for each in stated)


def _applies(quota: Obj, spec: Obj) -> bool:
    selected = items(quota, "spec", "scopeSelector", "matchExpressions")
    scopes = [Requirement(each, "Exists") for each in strings(quota, "spec", "scopes")]
    scopes += [
        Requirement(word(each, "scopeName"), word(each, "operator"), strings(each, "values")) for each in selected
    ]
    return all(_in_scope(each, spec) for each in scopes)


def _in_scope(scope: Requirement, spec: Obj) -> bool:
    if scope.key == "PriorityClass":
        return scope.accepts(word(spec, "priorityClassName") or None)
    ends = spec.get("activeDeadlineSeconds") is not None
    asks = any(name in container_requests(each) for each in containers_of(spec) for name in _MUST_BE_STATED)
    known = {"Terminating": ends, "NotTerminating": not ends, "BestEffort": not asks, "NotBestEffort": asks}
    return known.get(scope.key, False)
