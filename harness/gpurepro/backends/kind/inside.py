"""What the backend does through the Kubernetes API, which is the same on any cluster with a real node."""

from contextlib import suppress

from gpurepro.backends.base import Backend, Death
from gpurepro.backends.kind.config import kwok_objects, kwok_stages
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import START_SECONDS, Observation
from gpurepro.model.builders import REAL_NODE_LABEL, REAL_NODE_TAINT
from gpurepro.model.kinds import CRD, DAEMON_SET, DEPLOYMENT, NODE, POD, Kind
from gpurepro.objects import Obj, dig, name_of, namespace_of, qualified_name
from gpurepro.text import tail

_COMPONENTS = {name: name for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")} | {
    "kwok-controller": "kwok"
}


def reserve_real_node(api: Api, node: str) -> None:
    """kind untaints a lone node, and its DaemonSets would take room on the fake ones."""
    taints = dig(api.get(NODE, node), "spec", "taints", default=[])
    if REAL_NODE_TAINT not in taints:
        api.patch(NODE.new(node), {"spec": {"taints": [*taints, REAL_NODE_TAINT]}})
    for daemons in api.list(DAEMON_SET, "kube-system"):
        api.patch(daemons, {"spec": {"template": {"spec": {"nodeSelector": REAL_NODE_LABEL}}}})


def install_kwok(backend: Backend) -> None:
    api, objects = backend.api, kwok_objects(backend.artifacts)
    backend.define([obj for obj in objects if obj["kind"] == CRD.kind])
    [controller] = (obj for obj in objects if obj["kind"] == DEPLOYMENT.kind)
    for obj in (*kwok_stages(), *objects):
        # Its FlowSchema is of a version that Kubernetes serves from 1.29, and only exempts it from fair queuing.
        if obj["kind"] != CRD.kind and (obj["kind"] != "FlowSchema" or api.serves(Kind.of(obj))):
            api.apply(obj)

    def ready() -> Observation:
        pods = api.list(POD, namespace_of(controller), labels=f"app={name_of(controller)}")
        return rolled_out(api.current(controller) or controller, pods)

    backend.wait_for(ready, "kwok to be ready", START_SECONDS)


class RealPods:
    """The logs and the exits of the containers on one node."""

    def __init__(self, api: Api, node: str) -> None:
        self._api, self._node = api, node
        self._logs: dict[str, str] = {}
        self._dealt_with: set[str] = set()
        self._dead_components: list[Death] = []

    def excuse(self, container_id: str) -> None:
        """Its exit was asked for."""
        self._dealt_with.add(container_id)

    def excuse_all_so_far(self) -> None:
        self.deaths()
        self._dead_components.clear()

    def deaths(self) -> list[Death]:
        deaths = []
        for pod, status in self._containers():
            for state in ("lastState", "state"):
                ended = dig(status, state, "terminated", default={})
                container_id = ended.get("containerID", "").rpartition("/")[2]
                if not ended or container_id in self._dealt_with:
                    continue
                self._dealt_with.add(container_id)
                component = _component(pod, status)
                if component or (ended["exitCode"] and not dig(pod, "metadata", "deletionTimestamp")):
                    name = component or f"container {status['name']} of pod {qualified_name(pod)}"
                    log = tail(self._log(pod, status["name"], previous=state == "lastState"))
                    deaths.append(Death(name, ended["exitCode"], log, is_container=not component))
        self._dead_components += [death for death in deaths if not death.is_container]
        return [*self._dead_components, *(death for death in deaths if death.is_container)]

    def logs(self) -> dict[str, str]:
        """With the last that was read of pods that are gone."""
        for pod, status in self._containers():
            name = _component(pod, status) or f"{namespace_of(pod)}_{name_of(pod)}_{status['name']}"
            self._logs[name] = self._log(pod, status["name"]) or self._logs.get(name, "")
        return dict(self._logs)

    def _containers(self) -> list[tuple[Obj, Obj]]:
        pods = self._api.list(POD, fields=f"spec.nodeName={self._node}")
        return [(pod, status) for pod in pods for status in dig(pod, "status", "containerStatuses", default=[])]

    def _log(self, pod: Obj, container: str, *, previous: bool = False) -> str:
        path = f"/api/v1/namespaces/{namespace_of(pod)}/pods/{name_of(pod)}/log"
        query = {"container": container, "previous": str(previous).lower(), "tailLines": "20000"}
        with suppress(ApiError):  # it has not started, or is gone
            return self._api.request("get", path, query=query)
        return ""


def _component(pod: Obj, status: Obj) -> str:
    return _COMPONENTS.get(status["name"], "") if namespace_of(pod) == "kube-system" else ""
