"""Draining a node as `kubectl drain` does: through the Eviction API, which honours disruption budgets."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gpurepro.causes.selectors import label_selector, labels_of, matches
from gpurepro.cluster import Cluster
from gpurepro.kube.evictions import cordon, evict, evictable
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import DISRUPTION_BUDGET, POD
from gpurepro.objects import Obj, name_of, namespace_of, uid_of


@dataclass
class Drained:
    evicted: list[Obj] = field(default_factory=list)
    blocked: list[tuple[Obj, str]] = field(default_factory=list)
    """Each pod that stays, with the API server's refusal."""


def drain(cluster: Cluster, node: Obj, await_rest: Callable[[], object]) -> Drained:
    """It is blocked only once a cluster at rest lets no further pod go. The node stays cordoned."""
    cordon(cluster.api, node)
    done, has_rested = Drained(), False
    while True:
        gone = set(map(uid_of, done.evicted))
        there = cluster.api.list(POD, fields=f"spec.nodeName={name_of(node)}")
        tried = [(pod, evict(cluster.api, pod)) for pod in evictable(there, name_of(node)) if uid_of(pod) not in gone]
        done.evicted += [pod for pod, refusal in tried if not refusal]
        done.blocked = [(pod, refusal) for pod, refusal in tried if refusal]
        if not done.blocked or (has_rested and len(done.blocked) == len(tried)):
            return done
        await_rest()
        has_rested = True


def budgets_of(cluster: Cluster, pod: Obj) -> list[Obj]:
    budgets = [
        each for each in cluster.api.list(DISRUPTION_BUDGET, namespace_of(pod)) if "selector" in mapping(each, "spec")
    ]
    return [each for each in budgets if matches(label_selector(each["spec"]["selector"]), labels_of(pod))]
