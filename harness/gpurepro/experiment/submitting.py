"""Submitting workloads so that the same ones are admitted on every run."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby, zip_longest

from gpurepro.cluster import Cluster
from gpurepro.experiment.shapes import shape
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.objects import Obj
from gpurepro.replay.deploying import Deployed, apply_all


def submit_in_order(cluster: Cluster, workloads: Sequence[Obj], done: Deployed) -> None:
    submit_side_by_side(cluster, [workloads], done)


def submit_side_by_side(cluster: Cluster, lines: Iterable[Sequence[Obj]], done: Deployed) -> None:
    """Each line keeps its own order."""
    toolkit = Toolkit.of(cluster.stack)
    for number, waves in enumerate(zip_longest(*(_waves(line, toolkit) for line in lines), fillvalue=[])):
        if number:
            cluster.settle()
            cluster.await_next_second()
        apply_all(cluster, list(chain.from_iterable(waves)), done)


def _waves(workloads: Sequence[Obj], toolkit: Toolkit) -> list[list[Obj]]:
    """Controllers race to queue their kinds, and queues order by whole seconds.

    So the first of each shape, which is the one that is drilled, has a second to itself.
    """
    firsts: dict[str, int] = {}
    for index, workload in enumerate(workloads):
        firsts.setdefault(shape(workload, toolkit), index)
    alone = set(firsts.values())
    waves = groupby(enumerate(workloads), key=lambda each: each[0] if each[0] in alone else None)
    return [[workload for _, workload in wave] for _, wave in waves]
