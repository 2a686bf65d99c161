"""What happens to a pod. Where its process ends or stalls, the operation writes the status that a kubelet would."""

from collections.abc import Callable, Iterator
from typing import Any

from gpurepro.backends.nodes import POOL_LABEL
from gpurepro.model import Path
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import NODE
from gpurepro.model.operations import Delete, Edit, Exercise, Operation, Scene, Step, Subject, Topic, Write
from gpurepro.objects import Obj, dig, is_deleting, name_of, timestamp

LAST = "last"
_INDEXES = ("batch.kubernetes.io/job-completion-index", "apps.kubernetes.io/pod-index")
_READINESS = ("Ready", "ContainersReady")


def running_pods(scene: Scene, *, on_any_node: bool = False) -> list[Obj]:
    """In an order that is the same on any cluster. Only on a simulated node is a pod's status ours to write."""

    def place(pod: Obj) -> tuple[str, int, str]:
        marks = mapping(pod, "metadata", "labels") | mapping(pod, "metadata", "annotations")
        return word(pod, "metadata", "generateName"), max(number(marks, key) for key in _INDEXES), name_of(pod)

    def is_simulated(pod: Obj) -> bool:
        return POOL_LABEL in mapping(scene.graph.find(NODE, word(pod, "spec", "nodeName")), "metadata", "labels")

    pods = [pod for pod in scene.graph.pods(scene.workload) if dig(pod, "status", "phase") == "Running"]
    return sorted((pod for pod in pods if (on_any_node or is_simulated(pod)) and not is_deleting(pod)), key=place)


def chosen_pod(scene: Scene, *, on_any_node: bool = False) -> list[Obj]:
    """One, or none."""
    pods = running_pods(scene, on_any_node=on_any_node)
    return pods[-1:] if scene.pod == LAST else pods[:1]


def ended(pod: Obj, exit_code: int, *conditions: Obj) -> Edit:
    reason = "PodFailed" if exit_code else "PodCompleted"
    containers = [
        each | {"ready": False, "started": False, "state": _terminated(each, exit_code)} for each in _containers(pod)
    ]
    return _status(
        pod,
        phase="Failed" if exit_code else "Succeeded",
        conditions=[*_not_ready(pod, reason), *(each | {"lastTransitionTime": timestamp()} for each in conditions)],
        containerStatuses=containers,
    )


def _delete(scene: Scene) -> list[Write]:
    return [Delete(pod) for pod in chosen_pod(scene, on_any_node=True)]


def _fail(scene: Scene) -> list[Write]:
    code = int(scene.value or 1)
    return [ended(pod, code) if _policy(pod) == "Never" else _restarted(pod, code) for pod in chosen_pod(scene)]


def _finish(pods: Callable[[Scene], list[Obj]]) -> Callable[[Scene], list[Write]]:
    return lambda scene: [ended(pod, 0) for pod in pods(scene) if _policy(pod) != "Always"]


def _stall(scene: Scene) -> list[Write]:
    return [
        _status(
            pod,
            conditions=_not_ready(pod, "ContainersNotReady"),
            containerStatuses=[each | {"ready": False} for each in _containers(pod)],
        )
        for pod in chosen_pod(scene)
    ]


def _restarted(pod: Obj, exit_code: int) -> Edit:
    first, *others = _containers(pod)
    again = {
        "restartCount": first.get("restartCount", 0) + 1,
        "lastState": _terminated(first, exit_code),
        "state": {"running": {"startedAt": timestamp()}},
    }
    return _status(pod, containerStatuses=[first | again, *others])


def _status(pod: Obj, **fields: Any) -> Edit:
    values: dict[Path, Any] = {("status", name): value for name, value in fields.items()}
    return Edit(pod, values, "status")


def _terminated(container: Obj, exit_code: int) -> Obj:
    times = {
        "startedAt": dig(container, "state", "running", "startedAt", default=timestamp()),
        "finishedAt": timestamp(),
    }
    return {"terminated": {"exitCode": exit_code, "reason": "Error" if exit_code else "Completed", **times}}


def _not_ready(pod: Obj, reason: str) -> list[Obj]:
    changed = {"status": "False", "reason": reason, "lastTransitionTime": timestamp()}
    return [each | changed if each["type"] in _READINESS else each for each in items(pod, "status", "conditions")]


def _containers(pod: Obj) -> list[Obj]:
    return items(pod, "status", "containerStatuses")


def _policy(pod_or_template: Obj) -> str:
    return word(pod_or_template, "spec", "restartPolicy") or "Always"


OPERATIONS = (
    Operation("delete-pod", _delete, ends_pods=True),
    Operation("fail-pod", _fail, ends_pods=True),
    Operation("finish-pod", _finish(chosen_pod), ends_pods=True),
    Operation("finish-pods", _finish(running_pods), ends_pods=True),
    Operation("unready-pod", _stall, undo="ready-pod"),
)


def can_finish(subject: Subject) -> bool:
    """A kind that can be suspended may leave the restart policy to its controller, or its pods to another object."""
    return subject.type.suspend is not None or any(_policy(each.template) != "Always" for each in subject.pod_sets)


def exercises(subject: Subject) -> Iterator[Exercise]:
    def exercise(*steps: Step, brief: bool = False) -> Exercise:
        return Exercise(Topic.POD, steps, brief=brief)

    step, sets = subject.step, subject.pod_sets
    has_roles = len(sets) != 1 or sets[0].group_size > 1
    last = LAST if has_roles else ""
    for pod in dict.fromkeys(("", last)):
        yield exercise(step("delete-pod", pod=pod), brief=True)
    yield exercise(step("unready-pod", pod=last), step("ready-pod"))
    yield exercise(step("fail-pod", pod=last), brief=True)
    if has_roles:
        yield exercise(step("fail-pod"))
    for code in dict.fromkeys(_first_values(subject.workload, "onExitCodes")):
        yield exercise(step("fail-pod", value=code))
    if 1 in _numbers_under(subject.workload, "backoffLimit"):
        yield exercise(step("fail-pod"), step("fail-pod"))
    if can_finish(subject):
        yield exercise(step("finish-pod"), step("finish-pods"), step("finish-pods"), brief=True)
        if has_roles or sets[0].count > 1:
            yield exercise(step("finish-pod"), step("fail-pod", pod=LAST), step("finish-pods"))
            yield exercise(step("finish-pod", with_next=True), step("fail-pod", pod=LAST), step("finish-pods"))


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield str(key), inner
        yield from _fields(inner)


def _first_values(workload: Obj, field: str) -> Iterator[int]:
    return (code for key, rule in _fields(workload) if key == field and (code := number(rule, "values", 0)))


def _numbers_under(workload: Obj, prefix: str) -> list[Any]:
    return [value for key, value in _fields(workload) if key.startswith(prefix)]
