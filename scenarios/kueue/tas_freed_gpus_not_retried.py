from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import WORKLOAD
from gpurepro.model.fields import number, requests, word
from gpurepro.objects import dig
from gpurepro.scenario import GPU, Affected, NodePool, Observation, Scenario, pages, pod, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.error_messages import error_messages
from gpurepro.signs.fields import phase

NO_ROOM = r"doesn't allow to fit any of 1 pod"
TRAINING = kueue.job("training", gpus=8, pod_annotations=kueue.ONE_RACK)


class TasFreedGpusNotRetried(Scenario):
    """A Job under topology-aware scheduling goes on waiting for GPUs that a pod outside Kueue has freed.

    Kueue parks a Workload that fits no node, and the end of a pod that it does not manage does not make it look again.
    """

    id = "kueue/tas-freed-gpus-not-retried"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 8653)
    affected = (Affected("kueue", "<0.18.5"), Affected("kueue", ">=0.19,<0.19.1"))
    requires = {"kueue": ">=0.15"}
    pins = {"kueue": "0.17.0"}
    nodes = (NodePool(name="gpu", gpu="A100", racks=1),)
    confirm = ("kubectl describe workloads", "kubectl describe nodes  # the GPUs are free")
    hold_seconds = 15  # a fixed release looks again every 10 s

    def arrange(self) -> None:
        kueue.create_topology(self.cluster)
        kueue.create_queue(self.cluster, gpus=8)

    def trigger(self) -> None:
        self.cluster.delete(TRAINING)
        outsider = self.cluster.start(pod("outsider", gpus=8))
        self.cluster.settle()
        self.cluster.create(TRAINING)
        self.expect(self.symptom, "the Job to find no room")
        self.cluster.await_rest()
        self.cluster.delete(outsider)

    def symptom(self) -> Observation:
        """The Workload still says `doesn't allow to fit any of 1 pod(s)`, of a node that is empty."""
        return kueue.held(self.cluster, "training", NO_ROOM)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Upgrade Kueue", upgrade={"kueue": "0.19.1"}, retrigger=True)
    def upgrade(self) -> None:
        """The restart alone frees the Job; the new release also follows later pods."""

    @sign()
    @staticmethod
    def stale_refusal(case: Case) -> Iterator[Hit]:
        """It was refused for want of GPUs, and no pod holds any on nodes that each have enough."""
        holders = (each for each in case.dump.of_kind("Pod") if phase(each) in ("Pending", "Running"))
        if not case.surveys("Pod") or any(
            word(p.obj, "spec", "nodeName") and requests(p.obj["spec"])[GPU] for p in holders
        ):
            return
        offers = set(
            filter(None, (number(each.obj, "status", "allocatable", GPU) for each in case.dump.of_kind("Node")))
        )
        for refusal in error_messages(case, rf"{NO_ROOM}.*{GPU}", WORKLOAD):
            asked = refusal.found and requests(dig(refusal.found.obj, "spec", "podSets", 0, "template", "spec"))[GPU]
            if refusal.found and asked and offers and asked <= min(offers) * 1000:
                yield shown(refusal.found, "found no free GPUs, and every GPU is free", refusal.excerpt)
