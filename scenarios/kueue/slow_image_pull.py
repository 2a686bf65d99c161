from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs import evicted_while_pulling
from gpurepro.scenario import (
    GPU,
    Capability,
    Check,
    Observation,
    Scenario,
    event,
    has_field,
    pages,
    remedy,
    running,
    wrong_remedy,
)

IMAGE = "registry.example/huge-model:1"


class SlowImagePull(Scenario):
    """Kueue evicts a Job again and again while its image is still being pulled.

    `waitForPodsReady` gives an admitted Job a fixed time to have all its pods ready, and the pull counts against it.
    """

    id = "kueue/slow-image-pull"
    needs = (kueue,)
    source = pages.ALAUDA_KUEUE
    signs = (evicted_while_pulling,)
    capabilities = (Capability.SLOW_PULL, Capability.DEVICE_PLUGIN)
    setup = {"kueue.config.waitForPodsReady": kueue.pods_ready_timeout("3s")}
    confirm = ("kubectl describe pods  # Pulling, with no Pulled", "kubectl get events --sort-by=.lastTimestamp")
    corrections = (
        "The Job is requeued, not failed.",
        "There is no 5-minute wait by default: it is off before Kueue 0.19, and 30 minutes from then on.",
    )
    modelled = ("The registry: each pod's pull takes 12 s, as it would on a node that has not seen the image.",)
    name = "training"

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.start_device_plugin(GPU, advertises=8)
        self.cluster.backend.slow_pull(IMAGE, seconds=12)

    def trigger(self) -> None:
        self.job = self.cluster.create(kueue.job(self.name, gpus=1, image=IMAGE, real_node=True))

    def symptom(self) -> Observation:
        """The pod is deleted while it is `Pulling`, and the Workload says `Exceeded the PodsReady timeout`."""
        evicted = event(self.cluster, "Evicted.*", "Exceeded the PodsReady timeout", about=f"job-{self.name}")
        pulling = event(self.cluster, "Pulling", IMAGE, about=self.name)
        return evicted & pulling & event(self.cluster, "SuccessfulDelete", about=self.name)

    def healthy(self) -> Observation:
        return running(self.cluster, self.name)

    @remedy("Raise the waitForPodsReady timeout", upgrade={"kueue.config.waitForPodsReady.timeout": "30m"})
    def raise_timeout(self) -> None:
        """Kueue reads its configuration once, so restart it."""

    @wrong_remedy(
        "Set restartPolicy: OnFailure", because="Kueue deletes the pod, and no policy restarts a deleted pod."
    )
    def restart_on_failure(self) -> Check:
        self.cluster.delete(self.job)
        self.name = "restarting"  # so that no late event of the first Job counts against this one
        again = kueue.job(self.name, gpus=1, image=IMAGE, real_node=True, restart_policy="OnFailure")
        self.cluster.create(again)
        return lambda: has_field(self.cluster, again, "spec.template.spec.restartPolicy", "OnFailure")
