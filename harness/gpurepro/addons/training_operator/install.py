"""Installing the training operator."""

from collections.abc import Iterator, Sequence

from gpurepro.addons.training_operator.builders import FRAMEWORKS, PYTORCH, Framework, training_job
from gpurepro.addons.training_operator.component import ADDON, RELEASE_IMAGES
from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.canaries import canary_namespace, suspended_canary
from gpurepro.install.controller import Controller
from gpurepro.install.layout import Layout, flag_values, variable
from gpurepro.install.project import Project
from gpurepro.kube.timers import Timer, deadline, time_to_live
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, dig

_KINDS = {each.kind.group_kind for each in FRAMEWORKS}


class TrainingOperator(Controller):
    default_release = "1.9.3"
    project = Project(
        github="kubeflow/trainer",  # the repository was renamed for its second version
        module="github.com/kubeflow/training-operator",
        main="cmd/training-operator.v1",
        releases=">=1.7,<2",  # before, nothing could be suspended
        release_images=RELEASE_IMAGES,
        kustomizations=("manifests/overlays/standalone",),
    )
    layout = Layout(deployment="training-operator", containers=("training-operator",), config_key="", metrics_port=8080)

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        """Each kind has a controller and a watch of its own."""
        container = self.container(cluster)
        watched = [variable(container, "KUBEFLOW_NAMESPACE"), *flag_values(container, "namespace")][-1]
        namespace = canary_namespace(cluster, watched)
        jobs = [
            training_job(each, f"{name}-{each.container}", namespace=namespace)
            for each in self._frameworks(cluster, container)
        ]
        for job in jobs:
            job["spec"]["runPolicy"] = {"suspend": True}
        return suspended_canary(cluster, *jobs)

    def samples(self) -> list[Obj]:
        """The other kinds come and go between releases, which harms only those who use them."""
        return [training_job(PYTORCH, "sample-pytorchjob", gpus=1)]

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        for job in objects:
            if group_kind_of(job) in _KINDS:
                policy, endings = dig(job, "spec", "runPolicy", default={}), ("Succeeded", "Failed")
                yield from time_to_live(job, policy.get("ttlSecondsAfterFinished"), endings)
                if not policy.get("suspend") and not dig(job, "status", "completionTime"):
                    yield from deadline(job, policy.get("activeDeadlineSeconds"), dig(job, "status", "startTime"))

    def _frameworks(self, cluster: ClusterAccess, container: Obj) -> list[Framework]:
        """A CRD outlives the release that drops its controller, so the version decides."""
        enabled = {each.lower() for each in flag_values(container, "enable-scheme")}
        return [
            each
            for each in FRAMEWORKS
            if cluster.stack.version(self.name).within(each.releases)
            and (not enabled or each.kind.kind.lower() in enabled)
        ]


INSTALLER = TrainingOperator(ADDON)
