"""Installing Trainer, and the releases of JobSet and Kueue that it works with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from gpurepro.addons.jobset.builders import KIND as JOB_SET
from gpurepro.addons.trainer.builders import TRAIN_JOB, train_job, training_runtime
from gpurepro.addons.trainer.component import ADDON
from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.install.base import Canary, ClusterAccess, Requirement
from gpurepro.install.canaries import suspended_canary
from gpurepro.install.controller import Controller
from gpurepro.install.gates import configured
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro.kube.timers import Timer, deadline
from gpurepro.model.kinds import CRD, Kind, group_kind_of
from gpurepro.objects import Obj, condition, dig, is_true
from gpurepro.stack import AddonSpec, Stack

_STOPPED = ("Suspended", "Complete", "Failed")
_INTEGRATION = "trainer.kubeflow.org/trainjob"
# Kueue starts a TrainJob through a field that each minor of Trainer has replaced: Kueue's releases, then Trainer's.
_STARTED_THROUGH = (
    (">=0.14,<0.14.5", "podSpecOverrides", "<2.1"),
    (">=0.14.5,<0.17", "podTemplateOverrides", ">=2.1,<2.2"),
    (">=0.17", "runtimePatches", ">=2.2"),
)


class Trainer(Controller):
    kubernetes: ClassVar = {">=2.2": ">=1.32"}  # its runtimes' CRDs hold JobSet's schema, and so its floor
    default_release, older_release = "2.2.1", "2.1.0"
    requires = (
        Requirement("jobset", ">=0.8", because="it runs each TrainJob as a JobSet", when="<2.1"),
        Requirement("jobset", ">=0.9", because="its runtimes' Jobs depend on several others", when=">=2.1,<2.2"),
        Requirement("jobset", ">=0.11", because="its runtimes use volumeClaimPolicies", when=">=2.2"),
    )
    project = Project(
        github="kubeflow/trainer",
        module="github.com/kubeflow/trainer/v2",
        main="cmd/trainer-controller-manager",
        releases=">=2",
        kustomizations=("manifests/overlays/manager", "manifests/overlays/runtimes"),
        bundled=("manifests/third-party/jobset",),
        chart="charts/kubeflow-trainer",
    )
    layout = Layout(deployment="kubeflow-trainer-controller-manager")

    def conflicts(self, stack: Stack, artifacts: Artifacts) -> Iterator[str]:
        yield from super().conflicts(stack, artifacts)
        if "kueue" not in stack.addons:
            return
        own, kueue = stack.version(self.name), stack.version("kueue")
        newest = replace(kueue, patch=999) if kueue.patch is None else kueue  # as a minor will be resolved
        for releases, field, needed in _STARTED_THROUGH:
            if newest.within(releases) and not own.within(needed) and _queues_train_jobs(stack, artifacts):
                yield (
                    f"kueue {kueue} starts a TrainJob through {field}, which trainer {own} lacks. Use trainer "
                    f"{needed}, or leave {_INTEGRATION} out of Kueue's integrations.frameworks"
                )

    def check_spec(self, spec: AddonSpec, artifacts: Artifacts) -> None:
        super().check_spec(spec, artifacts)
        crds = [obj for obj in self.objects(spec, artifacts) if obj["kind"] == CRD.kind] if spec.manifests else []
        if JOB_SET.group_kind in (Kind.defined_by(crd).group_kind for crd in crds):
            raise BadInput(
                f"{spec.manifests} holds JobSet too, which is an add-on of its own here. "
                "Leave third-party/jobset out, and list jobset in the stack"
            )

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        runtime = training_runtime(f"{name}-tj", namespace="kube-system")
        job = train_job(f"{name}-tj", runtime=runtime, namespace="kube-system")
        job["spec"]["suspend"] = True
        return Canary([runtime, job], suspended_canary(cluster, job).reconciled)

    def samples(self) -> list[Obj]:
        """With a runtime of its own, since a chart brings none unless it is asked to."""
        runtime = training_runtime("sample-trainjob")
        return [runtime, train_job("sample-trainjob", runtime=runtime, gpus=1)]

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        for job in objects:
            if group_kind_of(job) == TRAIN_JOB.group_kind and not any(is_true(job, each) for each in _STOPPED):
                began = condition(job, "Suspended").get("lastTransitionTime") or job["metadata"]["creationTimestamp"]
                yield from deadline(job, dig(job, "spec", "activeDeadlineSeconds"), began)


def _queues_train_jobs(stack: Stack, artifacts: Artifacts) -> bool:
    """As Kueue is shipped, it does."""
    frameworks = configured(stack.addons["kueue"], artifacts, "integrations", "frameworks")
    return not isinstance(frameworks, list) or _INTEGRATION in frameworks


INSTALLER = Trainer(ADDON)
