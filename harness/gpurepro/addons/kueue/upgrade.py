"""What a change of Kueue's settings means for the workloads: kinds that it lets go of, and new defaults."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import yaml

from gpurepro.addons.kueue import builders
from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.component import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    FLAVOR,
    GROUP,
    LOCAL_QUEUE,
    TOPOLOGY,
    WORKLOAD_PRIORITY,
)
from gpurepro.addons.kueue.integrations import listed_in, managed_under
from gpurepro.install.gates import feature_gates
from gpurepro.install.upgrade_hooks import Consequences, Settings, UpgradeHooks
from gpurepro.model import Graph, Key, Kind
from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.model.kinds import CRD, CRON_JOB, JOB
from gpurepro.objects import Obj, dig, merged
from gpurepro.results.rehearsal import Action, Concern
from gpurepro.stack import Stack
from gpurepro.stack.assumed import STANDS_FOR

_PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
_WAIT, _WAIT_OFF = "waitForPodsReady", "DisableWaitForPodsReady"
_DECIDING = {
    "fairSharing": "who is preempted, and who may borrow",
    "admissionFairSharing": "the order of admission",
    "manageJobsWithoutQueueName": "whether work that names no queue is held",
    "managedJobsNamespaceSelector": "in which namespaces work is queued",
    "resources": "what a workload is charged",
    "objectRetentionPolicies": "when finished or deactivated work is deleted",
}


class _KueueUpgrade(UpgradeHooks):
    def references(self, obj: Obj) -> Iterator[tuple[Kind, str]]:
        labels, spec = mapping(obj, "metadata", "labels"), mapping(obj, "spec")
        yield LOCAL_QUEUE, word(labels, QUEUE_LABEL)
        yield WORKLOAD_PRIORITY, word(labels, _PRIORITY_LABEL)
        if Kind.of(obj).group == GROUP:
            yield CLUSTER_QUEUE, word(spec, "clusterQueue")
            yield TOPOLOGY, word(spec, "topologyName")
            flavors = [flavor for group in items(spec, "resourceGroups") for flavor in items(group, "flavors")]
            yield from ((FLAVOR, word(each, "name")) for each in flavors)
            checks = items(spec, "admissionChecksStrategy", "admissionChecks")
            names = [*strings(spec, "admissionChecks"), *(word(each, "name") for each in checks)]
            yield from ((ADMISSION_CHECK, name) for name in names)

    def resumes(self, workload: Obj) -> bool:
        return QUEUE_LABEL in mapping(workload, "metadata", "labels")

    def with_samples(self, stack: Stack, samples: list[Obj]) -> list[Obj]:
        planned: Any = SimpleNamespace(stack=stack)  # all that the builders ask of a cluster
        queues = [builders.flavor(planned), builders.cluster_queue(planned), builders.local_queue(planned)]
        queued = {"metadata": {"labels": {QUEUE_LABEL: builders.QUEUE}}}
        return [*queues, *(merged(each, queued) if Kind.of(each) == JOB else each for each in samples)]

    def consequences(self, before: Settings, after: Settings, manifests: Graph, live: Graph) -> Consequences:
        queued = [obj for obj in manifests if _is_queued(live.get(Key.of(obj)) or obj, before)]
        harm = list(_let_go(before, after, queued))
        changed = [key for key in (_WAIT, *_DECIDING) if _value(before, key) != _value(after, key)] if queued else []
        unasked = [key for key in changed if [*_written(before, key)] == [*_written(after, key)]]
        names = sorted(str(Key.of(obj)) for obj in queued)
        actions = [_manage_again(before, after, harm)] if harm else []
        actions += [_changed_default(key, before, after, names) for key in unasked]
        return Consequences([*changed, *(["integrations"] if harm else [])], harm, actions)


HOOKS = _KueueUpgrade()


def _is_queued(obj: Obj, settings: Settings) -> bool:
    if Kind.of(obj) in (CRD, CRON_JOB):
        return False
    if "containers" not in str(obj.get("spec")) and QUEUE_LABEL not in mapping(obj, "metadata", "labels"):
        return False
    return bool(settings.effective.get("manageJobsWithoutQueueName")) or f"'{QUEUE_LABEL}'" in str(obj)


def _let_go(before: Settings, after: Settings, queued: list[Obj]) -> Iterator[Concern]:
    lists = [[*_written(side, "integrations")] for side in (before, after)]
    # A kind that the user takes out of their own list is asked for. One that is lost with the whole list is not.
    wanted = {name for each in lists[1] or lists[0] for name in listed_in(each)}
    for framework in sorted(managed_under(before.effective) - managed_under(after.effective)):
        lost = (
            f"Kueue no longer manages {framework}, so such work runs outside any quota, and what waits is not resumed"
        )
        of_that_kind = [str(Key.of(obj)) for obj in queued if _is_of(obj, framework)]
        kind = framework.rpartition("/")[2]
        of_that_kind += [each.what for each in before.stack.assumed if each.what.lower().startswith(f"{kind} ")]
        yield from (Concern(what=what, reason=lost) for what in of_that_kind)
        if framework in wanted and not of_that_kind:
            yield Concern(what=framework, reason=f"your own settings list it, yet {lost}")


def _is_of(obj: Obj, framework: str) -> bool:
    group, _, kind = framework.rpartition("/")
    if original := word(obj, "metadata", "annotations", STANDS_FOR):
        return original.lower().partition(" ")[0] == kind
    return obj["kind"].lower() == kind and Kind.of(obj).group in ((group,) if group else ("", "apps"))


def _written(settings: Settings, key: str) -> Iterator[Any]:
    """The user's values for it, at any depth: a chart may ignore what they plainly meant."""

    def within(value: Any) -> Iterator[Any]:
        for name, inner in value.items() if isinstance(value, dict) else ():
            yield from [inner] if name == key else within(inner)

    return (found for each in settings.written for found in within(each))


def _value(settings: Settings, key: str) -> Any:
    value = settings.effective.get(key)
    is_off = dig(value, "enable") is False or (
        key == _WAIT and feature_gates(settings.stack.addons["kueue"]).get(_WAIT_OFF)
    )
    if is_off or not value:
        return None
    return {name: inner for name, inner in value.items() if name != "enable"} if isinstance(value, dict) else value


def _manage_again(before: Settings, after: Settings, harm: list[Concern]) -> Action:
    lists = {
        key: list(
            dict.fromkeys(name for side in (after, before) for name in dig(side.effective, "integrations", key) or ())
        )
        for key in ("frameworks", "externalFrameworks")
    }
    return Action(
        what="List the kinds that Kueue no longer manages in integrations.frameworks",
        reason="A list in the configuration replaces the release's own, so it has to name every kind.",
        workloads=[each.what for each in harm],
        patch=_snippet({"integrations": {key: names for key, names in lists.items() if names}}),
    )


def _changed_default(key: str, before: Settings, after: Settings, workloads: list[str]) -> Action:
    if key == _WAIT and not _value(before, key):
        timeout = word(after.effective, key, "timeout").replace("m0s", " minutes")
        off = f"# or, to turn it off as it is today:\n# featureGates:\n#   {_WAIT_OFF}: true\n"
        return Action(
            what=f"Set {_WAIT}: Kueue will evict work whose pods are not all ready in {timeout}",
            reason=(
                "It was off, and is now on by default. A slow image pull, a long model load or a wait for a node then "
                "evicts the workload and queues it again; so does a pod that stays unready that long later on."
            ),
            workloads=workloads,
            patch=_snippet({_WAIT: {"timeout": "4h", "recoveryTimeout": "4h"}}, "longer than your slowest start") + off,
        )
    return Action(
        what=f"Check Kueue's {key}, whose default changes",
        reason=f"It decides {_DECIDING.get(key, 'when work that is not ready is evicted')}. This keeps it as it is.",
        workloads=workloads,
        patch=_snippet({key: before.effective.get(key)}),
    )


def _snippet(settings: Obj, note: str = "") -> str:
    where = "# in Kueue's Configuration, or a stack's addons.kueue.config\n"
    return where + (note and f"# {note}\n") + yaml.safe_dump(settings, sort_keys=False)
