"""What an administrator does to the queue of a workload, and its owner to its place there."""

from collections.abc import Callable, Iterator
from typing import Any

from gpurepro.addons.kueue.builders import PRIORITY_LABEL, QUEUE_LABEL
from gpurepro.addons.kueue.component import CLUSTER_QUEUE, COHORT, FLAVOR, LOCAL_QUEUE, WORKLOAD, WORKLOAD_PRIORITY
from gpurepro.model import EACH, Graph, Key, Path, paths_in
from gpurepro.model.copies import copy_of, with_values
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.operations import Create, Edit, Exercise, Operation, Scene, Step, Subject, Topic, Write
from gpurepro.objects import Obj, dig, name_of, namespace_of

_FLAVORS = ("spec", "resourceGroups", EACH, "flavors", EACH)
_FIRST_CHECK = ("status", "admissionChecks", 0)
_TAINT = {"key": "gpurepro.io/drill", "effect": "NoSchedule"}


def _local_queues(graph: Graph, namespace: str) -> list[Obj]:
    """A manifest may leave out the default namespace."""
    return [each for each in graph.of_kind(LOCAL_QUEUE) if (namespace_of(each) or "default") == namespace]


def _local_queue(subject: Subject) -> list[Obj]:
    holders = (subject.workload, *(each.template for each in subject.pod_sets))
    name = next(filter(None, (word(each, "metadata", "labels", QUEUE_LABEL) for each in holders)), "default")
    return [each for each in _local_queues(subject.graph, namespace_of(subject.workload)) if name_of(each) == name]


def _cluster_queue(subject: Subject) -> list[Obj]:
    found = (subject.graph.find(CLUSTER_QUEUE, word(each, "spec", "clusterQueue")) for each in _local_queue(subject))
    return list(filter(None, found))


def pool_of(subject: Subject) -> str:
    """The top of its tree of cohorts, or else its ClusterQueue."""
    for queue in _cluster_queue(subject):
        path = [word(queue, "spec", "cohortName") or word(queue, "spec", "cohort")]
        while (parent := word(subject.graph.find(COHORT, path[-1]), "spec", "parentName")) and parent not in path:
            path.append(parent)
        return f"{COHORT.kind} {path[-1]}" if path[-1] else str(Key.of(queue))
    return ""


def _own_workloads(scene: Scene) -> list[Obj]:
    own = [each for each in scene.graph.descendants(scene.workload) if Key.of(each)[:2] == WORKLOAD.group_kind]
    return sorted(own, key=name_of)[:1]


def _admitted_through(queues: Callable[[Scene], list[Obj]]) -> Callable[[Scene], list[Obj]]:
    def workloads(scene: Scene) -> list[Obj]:
        keys = set(map(Key.of, queues(scene)))
        return [
            each
            for each in scene.graph.of_kind(WORKLOAD)
            if Key(*CLUSTER_QUEUE.group_kind, "", word(each, "status", "admission", "clusterQueue")) in keys
            or Key(*LOCAL_QUEUE.group_kind, namespace_of(each), word(each, "spec", "queueName")) in keys
        ]

    return workloads


def _setting(objects: Callable[[Scene], list[Obj]], path: Path, value: object) -> Callable[[Scene], list[Write]]:
    return lambda scene: [Edit(each, {path: value}) for each in objects(scene) if dig(each, *path) != value]


def _stopping(name: str, queues: Callable[[Scene], list[Obj]], policy: str, undo: str) -> Operation:
    writes = _setting(queues, ("spec", "stopPolicy"), policy)
    if policy == "Hold":
        return Operation(name, writes, undo, needs_target=False)
    return Operation(name, writes, undo, reaches=_admitted_through(queues), needs_target=False, evicts=True)


def _lower_quota(scene: Scene) -> list[Write]:
    """To nothing. A lending limit may not exceed the quota, so it follows."""

    def lowered(queue: Obj) -> dict[Path, Any]:
        resources = paths_in(queue, (*_FLAVORS, "resources", EACH))
        paths = [(*path, field) for path in resources for field in ("nominalQuota", "lendingLimit")]
        return {path: "0" for path in paths if dig(queue, *path) is not None}

    return [Edit(queue, lowered(queue)) for queue in _cluster_queue(scene) if lowered(queue)]


def _taint_flavors(scene: Scene) -> list[Write]:
    names = {word(queue, *path, "name") for queue in _cluster_queue(scene) for path in paths_in(queue, _FLAVORS)}
    flavors = filter(None, (scene.graph.find(FLAVOR, name) for name in sorted(names)))
    return [Edit(each, {("spec", "nodeTaints"): [*items(each, "spec", "nodeTaints"), _TAINT]}) for each in flavors]


def _retry_check(scene: Scene) -> list[Write]:
    """As a check's controller does when the nodes that it had found are gone."""
    passed = [each for each in _own_workloads(scene) if word(each, *_FIRST_CHECK, "state") == "Ready"]
    return [Edit(each, {(*_FIRST_CHECK, "state"): "Retry"}, "status") for each in passed]


def _labelling(label: str) -> Callable[[Scene], list[Write]]:
    return lambda scene: [Edit(scene.workload, {("metadata", "labels", label): scene.value})]


def _copy_at_priority(scene: Scene) -> list[Write]:
    return [Create(with_values(copy_of(scene), {("metadata", "labels", PRIORITY_LABEL): scene.value}))]


OPERATIONS = (
    _stopping("hold-queue", _cluster_queue, "Hold", "release-queue"),
    _stopping("drain-queue", _cluster_queue, "HoldAndDrain", "release-queue"),
    _stopping("drain-local-queue", _local_queue, "HoldAndDrain", "release-local-queue"),
    Operation("lower-quota", _lower_quota, "restore-quota", needs_target=False),
    Operation("taint-flavors", _taint_flavors, "untaint-flavors", needs_target=False),
    Operation("deactivate", _setting(_own_workloads, ("spec", "active"), False), "activate", evicts=True),
    Operation("retry-check", _retry_check, evicts=True),
    Operation("change-priority", _labelling(PRIORITY_LABEL), "restore-priority"),
    Operation("change-queue", _labelling(QUEUE_LABEL), "restore-queue"),
    Operation("submit-copy-at", _copy_at_priority, "delete-copy", needs_target=False),
)


def exercises(subject: Subject) -> Iterator[Exercise]:
    def exercise(*steps: Step, about: str = "") -> Exercise:
        return Exercise(Topic.QUEUE, steps, about)

    if not (queues := _cluster_queue(subject)):
        return
    step, labels = subject.step, mapping(subject.workload, "metadata", "labels")
    yield exercise(step("deactivate"), step("activate"))
    yield exercise(step("drain-queue"), step("release-queue"))
    if dig(queues[0], "spec", "admissionChecksStrategy") or dig(queues[0], "spec", "admissionChecks"):
        yield exercise(step("retry-check"))
    priorities = {number(each, "value"): name_of(each) for each in subject.graph.of_kind(WORKLOAD_PRIORITY)}
    others = [name for _, name in sorted(priorities.items()) if name != labels.get(PRIORITY_LABEL)]
    for name in others:
        steps = step("submit-copy-at", value=name), step("delete-copy")
        yield Exercise(Topic.QUEUE, steps, brief=name == priorities[max(priorities)], alone=True, once_a_queue=True)
    edits = [(step("change-priority", value=name), step("restore-priority")) for name in others[-1:]]
    neighbours = set(map(name_of, _local_queues(subject.graph, namespace_of(subject.workload)))) - set(
        map(name_of, _local_queue(subject))
    )
    edits += [(step("change-queue", value=name), step("restore-queue")) for name in sorted(neighbours)[:1]]
    for edit in edits:  # other edits are allowed while it has no quota
        yield exercise(*edit)
        yield exercise(step("deactivate"), *edit, step("activate"))
    # Each closes the queue to new work only, so the workload has to come anew to meet it.
    resubmit, about = (step("delete", with_next=True), step("submit")), name_of(queues[0])
    yield exercise(step("hold-queue"), *resubmit, step("release-queue"), about=about)
    yield exercise(step("lower-quota"), *resubmit, step("restore-quota"), about=about)
    yield exercise(step("taint-flavors"), *resubmit, step("untaint-flavors"), about=about)
    yield exercise(step("drain-local-queue"), step("release-local-queue"), about=about)
