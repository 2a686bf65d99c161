"""A fresh cluster with some manifests, and an experiment begun on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from gpurepro.cluster import Cluster
from gpurepro.experiment import Experiment
from gpurepro.objects import Obj
from gpurepro.replay import started
from gpurepro.replay.loading import OwnManifests
from gpurepro.replay.replaying import Prepared
from gpurepro.runner.start_slots import StartSlots


@dataclass(frozen=True)
class Begun:
    cluster: Cluster
    experiment: Experiment


@contextmanager
def fresh_cluster(
    prepared: Prepared,
    objects: Sequence[Obj],
    slots: StartSlots | None,
    *,
    progress: Callable[[str], None] = lambda _: None,
    on_error: Callable[[Cluster], None] | None = None,
) -> Iterator[Begun]:
    """`slots` is given where there are more workers than cores."""
    with ExitStack() as held:
        with slots.taken() if slots else ExitStack():
            own = replace(prepared, manifests=OwnManifests(list(objects)))
            cluster = held.enter_context(started(own, progress=progress, on_error=on_error, crowded=bool(slots)))
        yield begin_on(cluster, objects, progress)


def begin_on(cluster: Cluster, objects: Sequence[Obj], progress: Callable[[str], None]) -> Begun:
    experiment = Experiment(cluster, objects, progress=progress)
    experiment.begin(deploying=True)
    return Begun(cluster, experiment)
