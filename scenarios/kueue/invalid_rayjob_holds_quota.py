from collections.abc import Iterator

from gpurepro.addons import kuberay, kueue
from gpurepro.addons.kueue.signs.objects import holds_quota, workloads_by_owner
from gpurepro.model.fields import word
from gpurepro.scenario import Affected, Observation, Scenario, has_field, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite

INVALID = kueue.queued(kuberay.ray_job("a-name-of-forty-nine-characters-is-over-the-limit", gpus=1))


class InvalidRayjobHoldsQuota(Scenario):
    """A RayJob that KubeRay refuses to run keeps its quota for good.

    KubeRay marks it `ValidationFailed` and makes no pod. Kueue does not know that state for an end.
    """

    id = "kueue/invalid-rayjob-holds-quota"
    needs = (kueue, kuberay)
    source = pages.github("kubernetes-sigs/kueue", 13413)
    affected = (Affected("kueue", "<0.18.5"), Affected("kueue", ">=0.19,<0.19.1"))
    requires = {"kuberay": ">=1.5"}
    pins = {"kueue": "0.17.0", "kuberay": "1.7.0"}
    confirm = ("kubectl get rayjobs  # ValidationFailed", "kubectl get workloads  # its Workload is admitted")
    hold_seconds = 5

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "RayJob")
        kueue.create_queue(self.cluster, gpus=1)

    def trigger(self) -> None:
        self.cluster.create(INVALID)
        self.expect(
            lambda: has_field(self.cluster, INVALID, "status.jobDeploymentStatus", "ValidationFailed"),
            "KubeRay's refusal",
        )
        self.cluster.await_rest()  # or the next Job could take the quota first
        self.cluster.create(kueue.job("next", gpus=1))

    def symptom(self) -> Observation:
        """The next Job waits with `insufficient unused quota`, behind a RayJob that has no pod."""
        return kueue.held(self.cluster, "next", "insufficient unused quota")

    def healthy(self) -> Observation:
        return running(self.cluster, "next")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"})
    def upgrade(self) -> None:
        """Or delete the RayJob."""

    @sign()
    @staticmethod
    def invalid_and_admitted(case: Case) -> Iterator[Hit]:
        for found in case.dump.of_kind("RayJob"):
            workload = case.once(workloads_by_owner).get((found.namespace, found.kind, found.name))
            if (
                word(found.obj, "status", "jobDeploymentStatus") == "ValidationFailed"
                and workload
                and holds_quota(workload)
            ):
                yield shown(found, "is ValidationFailed", cite(workload, "is admitted"))
