"""What can be done to a cluster's nodes: the kwok fleet, and the one with a real kubelet."""

from gpurepro.backends.base import Backend, DevicePlugin
from gpurepro.backends.nodes import LOST_ANNOTATION, POOL_LABEL
from gpurepro.cluster.canaries import canary_name
from gpurepro.cluster.fleet import create_nodes
from gpurepro.kube.api import Api
from gpurepro.kube.evictions import cordon, evict, evictable
from gpurepro.kube.status import is_running, pod_state
from gpurepro.kube.waiting import REACT_SECONDS, START_SECONDS, Check, Observation
from gpurepro.model.builders import GPU, REAL_NODE_LABEL, pod
from gpurepro.model.fields import items, number
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj, dig, is_true, name_of, timestamp
from gpurepro.stack import NodePool, Stack
from gpurepro.stack.model import RealNode, TopologyPolicy


class NodeControls:
    stack: Stack
    backend: Backend

    @property
    def api(self) -> Api:
        return self.backend.api

    def wait_for(self, check: Check, what: str, timeout: float = REACT_SECONDS) -> Observation:
        return self.backend.wait_for(check, what, timeout)

    def add_nodes(self, *pools: NodePool) -> None:
        self.await_nodes(self.create_nodes(*pools))

    def create_nodes(self, *pools: NodePool) -> list[Obj]:
        return create_nodes(self.api, self.stack, pools)

    def await_nodes(self, nodes: list[Obj]) -> None:
        awaited = {name_of(node) for node in nodes}

        def schedulable() -> Observation:
            awaited.difference_update(map(name_of, filter(_is_schedulable, self.api.list(NODE, labels=POOL_LABEL))))
            return Observation(not awaited, f"{len(awaited)} nodes are not Ready")

        self.wait_for(schedulable, "the kwok nodes to be Ready", START_SECONDS)

    def drain(self, name: str) -> None:
        """One round of `kubectl drain`: cordons the node, and evicts each pod that its disruption budget lets go."""
        cordon(self.api, NODE.new(name))
        for each in evictable(self.api.list(POD, fields=f"spec.nodeName={name}"), name):
            evict(self.api, each)

    def lose_node(self, name: str, *, seconds_ago: int = 0) -> None:
        """The kwok node falls silent: its pods neither stop nor go. Returns once Kubernetes has tainted it.

        What the node controller writes when its grace period ends is written here, without the wait.
        """
        silent = {"metadata": {"annotations": {LOST_ANNOTATION: "true"}}}
        since = timestamp(seconds_ago=seconds_ago)
        for each in self.api.list(POD, fields=f"spec.nodeName={name}"):
            self._set_ready(self.api.patch(each, silent), {"status": "False", "lastTransitionTime": since})
        unknown = {
            "status": "Unknown",
            "reason": "NodeStatusUnknown",
            "message": "Kubelet stopped posting node status.",
        }
        self._set_ready(self.api.patch(NODE.new(name), silent), unknown | {"lastTransitionTime": since})

        def tainted() -> Observation:
            taints = items(self.api.get(NODE, name), "spec", "taints")
            return Observation(any(each["effect"] == "NoExecute" for each in taints), "it has no NoExecute taint")

        self.wait_for(tainted, f"the node {name} to be taken for unreachable")

    def _set_ready(self, obj: Obj, changes: Obj) -> None:
        conditions = [
            each | changes if each["type"] == "Ready" else each for each in items(obj, "status", "conditions")
        ]
        self.api.patch(obj, {"status": {"conditions": conditions}}, subresource="status")

    def real_node(self) -> Obj:
        selector = ",".join(REAL_NODE_LABEL)
        self.wait_for(
            lambda: Observation(any(map(_is_schedulable, self.api.list(NODE, labels=selector))), "it is not"),
            "the real node to be Ready",
        )
        return self.api.list(NODE, labels=selector)[0]

    def start_device_plugin(
        self, resource: str, *, advertises: int, grants: int | None = None, numa_nodes: int = 0, one_each: bool = False
    ) -> None:
        """Gives the real node healthy devices, in place of any that it had of that resource."""
        grants = advertises if grants is None else grants
        self.backend.start_device_plugin(DevicePlugin(resource, advertises, grants, numa_nodes, one_each))
        self._await_offer(resource, advertises)

    def offer_gpus(self, node: RealNode) -> None:
        self.start_device_plugin(GPU, advertises=node.gpus, numa_nodes=node.numa_nodes)

    def stop_device_plugin(self, resource: str) -> None:
        """Every plugin dies. Returns once the real node offers none of that resource."""
        self.backend.stop_device_plugins()
        self._await_offer(resource, 0)

    def fail_device(self, resource: str, device: int = 0) -> None:
        """The plugin reports a healthy device as unhealthy. Pods are given the lowest numbers first."""
        offered = number(self.real_node(), "status", "allocatable", resource)
        self.backend.fail_device(resource, device)
        self._await_offer(resource, offered - 1)

    def restart_kubelet(
        self, *, reboot: bool = False, without_plugins: bool = False, topology_policy: TopologyPolicy | None = None
    ) -> None:
        self.backend.topology_policy = topology_policy or self.backend.topology_policy
        self.backend.restart_kubelet(reboot=reboot, without_plugins=without_plugins)
        self._await_kubelet()

    def _await_offer(self, resource: str, count: int) -> None:
        def advertised() -> Observation:
            allocatable = dig(self.real_node(), "status", "allocatable", resource)
            return Observation(allocatable == str(count), f"the node offers {allocatable}")

        self.wait_for(advertised, f"the real node to offer {count} {resource}")

    def _await_kubelet(self) -> None:
        """Until a new kubelet has started a pod, by when it has dealt with those that it had."""
        canary = self.api.create(pod(canary_name(), namespace="kube-system", real_node=True))

        def started() -> Observation:
            current = self.api.current(canary) or canary
            return Observation(is_running(current), pod_state(current))

        self.wait_for(started, "the new kubelet to start a pod")
        self.api.delete(canary)


def _is_schedulable(node: Obj) -> bool:
    taints = {taint["key"] for taint in dig(node, "spec", "taints", default=[])}
    return is_true(node, "Ready") and "node.kubernetes.io/not-ready" not in taints
