"""What happens to a node: the one under the target's first pod."""

from collections.abc import Callable, Iterator
from typing import Any

from gpurepro.causes.amounts import is_device
from gpurepro.experiment.operations.pods import chosen_pod, ended
from gpurepro.model import Path
from gpurepro.model.fields import items, mapping, number, requests, word
from gpurepro.model.kinds import NODE, POD
from gpurepro.model.operations import Create, Delete, Drain, Edit, Exercise, Operation, Scene, Subject, Topic, Write
from gpurepro.objects import Obj, dig, name_of

_COLLECTED = {"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC"}
_KILLED = 137


def _on_node(writes: Callable[[Scene, Obj], list[Write]]) -> Callable[[Scene], list[Write]]:
    return lambda scene: [write for node in _node(scene) for write in writes(scene, node)]


def _node(scene: Scene) -> list[Obj]:
    return [node for pod in chosen_pod(scene) if (node := scene.graph.find(NODE, pod["spec"]["nodeName"]))]


def _pods_there(scene: Scene) -> list[Obj]:
    names = set(map(name_of, _node(scene)))
    return [pod for pod in scene.graph.of_kind(POD) if dig(pod, "spec", "nodeName") in names]


def _cordon(_: Scene, node: Obj) -> list[Write]:
    return [Edit(node, {("spec", "unschedulable"): True})]


def _lose(scene: Scene, node: Obj) -> list[Write]:
    """As a cloud removes a dead machine's Node. What it owns, such as its devices' slices, serves its replacement."""
    return [
        Delete(node, orphan=True, replacement=_twin(node, name_of(node))),
        *lost_with_their_node(_pods_there(scene)),
    ]


def lost_with_their_node(pods: list[Obj]) -> list[Write]:
    """What the pod collector does, without its minute's wait."""
    return [
        *(ended(pod, _KILLED, _COLLECTED) for pod in pods if word(pod, "status", "phase") == "Running"),
        *(Delete(pod, at_once=True) for pod in pods),
    ]


def _twin(node: Obj, name: str) -> Obj:
    labels = mapping(node, "metadata", "labels") | {"kubernetes.io/hostname": name}
    taints = [each for each in items(node, "spec", "taints") if not each["key"].startswith("node.kubernetes.io/")]
    status = {key: node["status"][key] for key in ("capacity", "allocatable", "nodeInfo")}
    twin = NODE.new(name, labels=labels, spec={"taints": taints}, status=status)
    twin["metadata"]["annotations"] = mapping(node, "metadata", "annotations")
    return twin


def _take_gpus(_: Scene, node: Obj) -> list[Write]:
    offered = mapping(node, "status", "allocatable")
    halved: dict[Path, Any] = {
        ("status", "allocatable", name): str(number(offered, name) // 2) for name in filter(is_device, offered)
    }
    return [Edit(node, halved, "status")] if halved else []


OPERATIONS = (
    Operation("cordon", _on_node(_cordon), undo="uncordon"),
    Operation(
        "drain",
        _on_node(lambda scene, node: [*_cordon(scene, node), Drain(node)]),
        undo="uncordon",
        ends_pods=True,
        reaches=_pods_there,
    ),
    Operation("lose-node", _on_node(_lose), undo="replace-node", ends_pods=True),
    Operation(
        "add-node", _on_node(lambda _, node: [Create(_twin(node, f"{name_of(node)}-added"))]), undo="remove-node"
    ),
    Operation("take-gpus", _on_node(_take_gpus), undo="restore-gpus"),
)


def exercises(subject: Subject) -> Iterator[Exercise]:
    step = subject.step
    resubmit = step("delete", with_next=True), step("submit")
    yield Exercise(Topic.NODE, (step("drain"), step("uncordon")))
    yield Exercise(Topic.NODE, (step("lose-node"), step("replace-node")))
    yield Exercise(Topic.NODE, (step("cordon", with_next=True), *resubmit, step("uncordon")), about="the nodes")
    yield Exercise(Topic.NODE, (step("add-node"), step("remove-node")), about="the nodes")
    if any(is_device(name) for each in subject.pod_sets for name in requests(each.spec)):
        yield Exercise(Topic.NODE, (step("take-gpus"), *resubmit, step("restore-gpus")), about="the nodes")
