"""A TrainJob whose runtime is not there."""

from gpurepro.addons.trainer.builders import TRAIN_JOB
from gpurepro.addons.trainer.pod_sets import runtime_named_by
from gpurepro.causes.family import Family
from gpurepro.causes.hooks import CauseHooks
from gpurepro.causes.records import Explanation
from gpurepro.causes.stages.references import missing
from gpurepro.causes.words import Confidence


def _without_runtime(family: Family) -> Explanation | None:
    """Once its JobSet is made, it needs its runtime no more."""
    job = family.head
    if not job or job["kind"] != TRAIN_JOB.kind or len(family.workloads) > 1 or family.all_pods:
        return None
    kind, name = runtime_named_by(job)
    return missing(family, job, kind, name) if family.snapshot.absence(kind) > Confidence.POSSIBLE else None


CAUSES = CauseHooks(holds=_without_runtime)
