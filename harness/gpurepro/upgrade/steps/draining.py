"""Replacing every simulated node as a managed service does: one at a time, with a spare for each pool."""

import time
from collections.abc import Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.backends.nodes import POOL_LABEL
from gpurepro.experiment.draining import budgets_of
from gpurepro.kube.evictions import cordon, evict, evictable
from gpurepro.model import Graph
from gpurepro.model.fields import items
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj, dig, name_of, qualified_name, uid_of
from gpurepro.replay.settling import settle
from gpurepro.stack import NodePool
from gpurepro.text import count
from gpurepro.upgrade.history import Drains, Refusal
from gpurepro.upgrade.names import label
from gpurepro.upgrade.rules.drains import STEP
from gpurepro.upgrade.steps.looking import workloads_seen
from gpurepro.upgrade.steps.stage import Stage

# As Cluster API marks them, so that a pod is not sent to a node that is yet to be drained if there is room elsewhere.
_OUTDATED = {"key": "gpurepro.io/outdated", "effect": "PreferNoSchedule"}
# A proof of rest reads the whole cluster, so one is asked for only when a node is not empty by then.
_BRIEFLY_SECONDS = 3.0


def drain_all(stage: Stage, pools: Sequence[NodePool]) -> None:
    cluster = stage.cluster
    stage.history.drains = drains = Drains(before=stage.look(STEP))
    old = [cluster.api.list(NODE, labels=f"{POOL_LABEL}={pool.name}") for pool in pools]
    stage.timeline.add("trigger", f"draining {count(sum(map(len, old)), 'node')}, with a spare for each pool")
    for node in (node for nodes in old for node in nodes):
        cluster.api.patch(node, {"spec": {"taints": [*items(node, "spec", "taints"), _OUTDATED]}})
    cluster.add_nodes(*(_spare(pool, number) for number, pool in enumerate(pools) if pool.count))
    draining, selected = _Draining(stage, drains), str([each.get("spec") for each in stage.workloads])
    for nodes in old:
        for node in nodes:
            is_empty = draining.drain(node)
            # A drained node comes back as the next new one. The last makes up for the spare, unless work names it.
            if is_empty and node is nodes[-1] and repr(name_of(node)) not in selected:
                draining.remove(node)
            else:
                cluster.api.patch(node, {"spec": {key: dig(node, "spec", key) for key in ("unschedulable", "taints")}})
            drains.nodes += is_empty
    drains.after = stage.at_rest(STEP)
    stage.timeline.add("recovered", f"the drains made {count(sum(drains.evictions.values()), 'eviction')}")


def _spare(pool: NodePool, number: int) -> NodePool:
    labels = {POOL_LABEL: pool.name} | pool.labels
    return pool.model_copy(update={"name": f"gpurepro-spare-{number}", "count": 1, "labels": labels})


class _Draining:
    def __init__(self, stage: Stage, drains: Drains) -> None:
        self._stage, self._cluster, self._drains = stage, stage.cluster, drains
        self._owners = {pod.uid: name for name, seen in drains.before.workloads.items() for pod in seen.pods}

    def drain(self, node: Obj) -> bool:
        """Whether it became empty. It is blocked only once a cluster at rest lets no further pod go."""
        cordon(self._cluster.api, node)
        due, evicted = set(map(uid_of, evictable(self._pods_on(node), name_of(node)))), set[str]()
        progressed, has_rested = time.monotonic(), False
        while left := [pod for pod in self._pods_on(node) if uid_of(pod) in due]:
            refused = {uid_of(pod): self._evict(pod) for pod in left if uid_of(pod) not in evicted}
            if let_go := {uid for uid, refusal in refused.items() if not refusal}:
                evicted |= let_go
                progressed, has_rested = time.monotonic(), False
            elif has_rested or all(map(self._is_held_again, left)):
                self._record(node, left, refused)
                return False
            elif time.monotonic() - progressed > _BRIEFLY_SECONDS:
                settle(self._cluster, self._stage.workloads)
                has_rested = True
            time.sleep(0.1)
        return True

    def remove(self, node: Obj) -> None:
        """With its DaemonSets' pods, for which the pod collector would wait a minute."""
        self._cluster.api.delete(node)
        for pod in self._pods_on(node):
            self._cluster.api.delete_at_once(pod)

    def _pods_on(self, node: Obj) -> list[Obj]:
        return self._cluster.api.list(POD, fields=f"spec.nodeName={name_of(node)}")

    def _evict(self, pod: Obj) -> str:
        workload = self._workload_of(pod)
        if not (refusal := evict(self._cluster.api, pod)):
            self._drains.evictions[workload] = self._drains.evictions.get(workload, 0) + 1
        return refusal

    def _workload_of(self, pod: Obj) -> str:
        if uid_of(pod) not in self._owners:
            graph = Graph([*self._cluster.workload_objects(), pod])
            for each in graph.of_kind(POD):
                self._owners[uid_of(each)] = label(known_kinds().workload_of(each, graph) or each)
        return self._owners[uid_of(pod)]

    def _is_held_again(self, pod: Obj) -> bool:
        """One proof that a workload blocks a drain is enough."""
        return any(each.workload == self._workload_of(pod) for each in self._drains.refusals)

    def _record(self, node: Obj, left: list[Obj], refused: dict[str, str]) -> None:
        new = [pod for pod in left if not self._is_held_again(pod)]
        seen = workloads_seen(self._cluster, self._stage.workloads) if new else {}
        for pod in new:
            workload, refusal = self._workload_of(pod), refused.get(uid_of(pod))
            finalizers = ", ".join(dig(pod, "metadata", "finalizers", default=[]))
            self._drains.refusals.append(
                Refusal(
                    node=name_of(node),
                    pod=qualified_name(pod),
                    workload=workload,
                    budgets=tuple(map(label, budgets_of(self._cluster, pod))) if refusal else (),
                    message=refusal or f"it was evicted, and does not go; its finalizers: {finalizers or 'none'}",
                    timer=seen[workload].timer if workload in seen else "",
                )
            )
