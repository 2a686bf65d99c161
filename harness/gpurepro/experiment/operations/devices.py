"""What happens to the GPUs of the real node. Its device plugin is modelled, and the kubelet's reaction is real."""

from collections.abc import Callable, Iterator

from gpurepro.model.builders import GPU, selects_real_node
from gpurepro.model.fields import requests
from gpurepro.model.operations import Exercise, Operation, Plugin, Scene, Subject, Topic, Write


def _plugin(change: Plugin) -> Callable[[Scene], list[Write]]:
    return lambda _: [change]


OPERATIONS = (
    Operation("fail-gpu", _plugin(Plugin.FAIL_GPU), undo="restart-device-plugin"),
    Operation("stop-device-plugin", _plugin(Plugin.STOP), undo="restart-device-plugin"),
)


def exercises(subject: Subject) -> Iterator[Exercise]:
    """A pod keeps the GPUs that it has, so only its replacement meets the fault."""
    if any(selects_real_node(each.spec) and GPU in requests(each.spec) for each in subject.pod_sets):
        for fault in OPERATIONS:
            yield Exercise(Topic.NODE, tuple(map(subject.step, (fault.name, "delete-pod", fault.undo))))
