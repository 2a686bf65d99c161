"""Ordinary use of a cluster, at a pace that meets YuniKorn's races. Each load is bounded in count and time."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from gpurepro.addons.yunikorn.cycles import NODE_REGISTRATION, QUEUE_LOCK
from gpurepro.addons.yunikorn.deadlock import shows
from gpurepro.addons.yunikorn.install import INSTALLER, pod
from gpurepro.addons.yunikorn.manifests import PORT
from gpurepro.backends.nodes import POOL_LABEL, nodes_of
from gpurepro.errors import GpureproError
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import is_running
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES, NodePool

_READERS = 12
_ANSWER_SECONDS = 3
_BURSTS = 12
_CHANGES_IN_A_BURST = 8
_KINDS_OF_DEVICE = 1000
_MOST_SECONDS = 20
_NODES = 10


def read_queues_while_resizing(cluster: ClusterAccess) -> str:
    """Clients list the queues while a node's allocatable CPU flips in bursts. Says what was done.

    The window lasts as long as it takes to copy the root queue's resources, so another node offers a great many.
    A pause gathers requests and changes, which the scheduler then meets together even on a busy machine.
    """
    scheduler = INSTALLER.scheduler(cluster)
    node, other, *_ = cluster.api.list(NODE, labels=POOL_LABEL)
    devices = {f"example.com/device-{number}": "1" for number in range(_KINDS_OF_DEVICE)}
    cluster.api.patch(other, {"status": {"capacity": devices, "allocatable": devices}}, subresource="status")
    deadline, over = time.monotonic() + _MOST_SECONDS, Event()

    def read() -> int:
        answers = 0
        while not over.is_set():
            try:
                cluster.api.from_pod(scheduler, PORT, "/ws/v1/partition/default/queues", timeout=_ANSWER_SECONDS)
                answers += 1
            except ApiError as error:
                if error.status:
                    raise
        return answers

    changes = 0
    with ThreadPoolExecutor(_READERS) as threads:
        try:
            readers = [threads.submit(read) for _ in range(_READERS)]
            while changes < _BURSTS * _CHANGES_IN_A_BURST and time.monotonic() < deadline:
                with _paused(cluster, scheduler):
                    for _ in range(_CHANGES_IN_A_BURST):
                        changes += 1
                        allocatable = {"cpu": str(8 + changes % 2)}
                        cluster.api.patch(node, {"status": {"allocatable": allocatable}}, subresource="status")
                if shows(cluster, QUEUE_LOCK):
                    break
        finally:
            over.set()
    answers = sum(each.result() for each in readers)
    done = f"listed the queues {answers} times during {changes} changes to a node"
    if answers < _READERS and not shows(cluster, QUEUE_LOCK):
        raise GpureproError(f"too little of the load arrived to try the lock: {done}")
    return done


class BusyNodes:
    """A pool of nodes, full of YuniKorn's pods, that is replaced as a node group's update would do it."""

    def __init__(self, cluster: ClusterAccess) -> None:
        self._cluster = cluster
        self._generation = 0
        for node in self._nodes():
            cluster.api.create(node)
        cluster.wait_for(lambda: INSTALLER.knows_the_nodes(cluster), "YuniKorn to register the nodes")
        # Trying this pod again and again, the core blocks too, with a lock that the state dump needs.
        cluster.create(pod("fits-nowhere", node_selector={POOL_LABEL: "none"}))

    def fill(self) -> None:
        cluster, pool = self._cluster, self._pool()
        for index in range(_NODES):
            cluster.api.create(pod(f"on-{pool}-{index}", app=pool, gpus=8, node_selector={POOL_LABEL: pool}))

        def full() -> Observation:
            count = sum(map(is_running, cluster.api.list(POD, "default", labels=f"app={pool}")))
            return Observation(count == _NODES, f"{count} of {_NODES} run")

        cluster.wait_for(full, "a pod to run on each node")

    def replace(self) -> None:
        """The scheduler is paused meanwhile, so that it meets each removal and the next addition back to back."""
        cluster, scheduler, old = self._cluster, INSTALLER.scheduler(self._cluster), self._nodes()
        self._generation += 1
        with _paused(cluster, scheduler):
            for leaving, joining in zip(old, self._nodes(), strict=True):
                cluster.api.delete(leaving)
                cluster.api.create(joining)
        cluster.wait_for(
            lambda: INSTALLER.knows_the_nodes(cluster) | shows(cluster, NODE_REGISTRATION), "YuniKorn to react"
        )

    def _pool(self) -> str:
        return f"group-{self._generation}"

    def _nodes(self) -> list[Obj]:
        pool = NodePool(name=self._pool(), count=_NODES, gpu="A100", gpus=8)
        return nodes_of(pool, self._cluster.stack.version(KUBERNETES))


@contextmanager
def _paused(cluster: ClusterAccess, scheduler: Obj) -> Iterator[None]:
    cluster.backend.set_paused(scheduler, True)
    try:
        yield
    finally:
        cluster.backend.set_paused(scheduler, False)
