"""The same drills on the upgraded cluster and on the control."""

from collections.abc import Callable, Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.experiment import Experiment, Toolkit, plan
from gpurepro.model.operations import Exercise
from gpurepro.objects import Obj
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.history import Asked, DrillRun
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.steps.stage import Stage


def drills_for(stage: Stage, change: Change) -> list[Exercise]:
    """For FROM's workloads that TO keeps. Of each shape, one that runs is taken if there is any."""
    asked, seen = change.asked(), stage.history.moments[0].workloads
    kept = [obj for key, obj in stage.held.items() if key in change.after and asked.get(label(obj)) is not Asked.STOP]
    kept.sort(key=lambda obj: label(obj) not in seen or not seen[label(obj)].is_whole)
    among = {str(key_of(obj)) for obj in filter(known_kinds().is_workload, kept)}
    return plan(Toolkit.of(stage.cluster.stack), kept, among=among, brief=True)


def begun(
    cluster: Cluster,
    manifests: Sequence[Obj],
    progress: Callable[[str], None] = lambda _: None,
    *,
    patient: bool = False,
) -> Experiment:
    experiment = Experiment(cluster, manifests, progress=progress, patient=patient)
    experiment.begin()
    return experiment


def drill(experiment: Experiment, exercises: Sequence[Exercise]) -> DrillRun:
    """It leaves the workloads as it found them, each Job with its retries."""
    left_out = experiment.run(exercises)
    if not experiment.history.trouble:
        experiment.return_to_start()
    return DrillRun(history=experiment.history, left_out=[*map(str, left_out)])
