"""The steps of `kubectl drain`."""

from collections.abc import Iterable
from http import HTTPStatus

from gpurepro.kube.api import Api, ApiError
from gpurepro.model.fields import items
from gpurepro.model.kinds import DAEMON_SET, NODE
from gpurepro.objects import Obj, dig, is_deleting


def cordon(api: Api, node: Obj) -> None:
    api.patch(node, {"spec": {"unschedulable": True}})


def evictable(pods: Iterable[Obj], node: str) -> list[Obj]:
    """All on that node but a DaemonSet's, static ones, and those that are going already."""

    def stays(pod: Obj) -> bool:
        return any(each["kind"] in (DAEMON_SET.kind, NODE.kind) for each in items(pod, "metadata", "ownerReferences"))

    return [pod for pod in pods if dig(pod, "spec", "nodeName") == node and not stays(pod) and not is_deleting(pod)]


def evict(api: Api, pod: Obj) -> str:
    """The refusal, or nothing if the pod is going or gone."""
    try:
        api.evict(pod)
    except ApiError as error:
        if not error.status:
            raise
        return "" if error.status == HTTPStatus.NOT_FOUND else str(error)
    return ""
