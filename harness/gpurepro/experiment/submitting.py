"""Submitting workloads so that the same ones are admitted on every run."""

from collections.abc import Sequence
from itertools import groupby

from gpurepro.cluster import Cluster
from gpurepro.experiment.shapes import shape
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.objects import Obj
from gpurepro.replay.deploying import Deployed, apply_all


def submit_in_order(cluster: Cluster, workloads: Sequence[Obj], done: Deployed) -> None:
    """Controllers race to queue their kinds, and queues order by whole seconds.

    So the first of each shape, which is the one that is drilled, has a second to itself.
    """
    toolkit, firsts = Toolkit.of(cluster.stack), dict[str, int]()
    for index, workload in enumerate(workloads):
        firsts.setdefault(shape(workload, toolkit), index)
    alone = set(firsts.values())
    waves = groupby(enumerate(workloads), key=lambda each: each[0] if each[0] in alone else None)
    for number, (_, wave) in enumerate(waves):
        if number:
            cluster.settle()
            cluster.await_next_second()
        apply_all(cluster, [workload for _, workload in wave], done)
