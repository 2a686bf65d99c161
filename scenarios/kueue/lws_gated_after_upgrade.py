from collections.abc import Iterator

from gpurepro.addons import kueue, lws
from gpurepro.model.fields import items
from gpurepro.scenario import Affected, Observation, Scenario, UpgradeFrom, pages, pending, remedy
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.fields import cite, labels

SERVING = lws.leader_worker_set("serving", size=2, gpus=1)
SERVING["metadata"]["labels"] = {kueue.QUEUE_LABEL: kueue.builders.QUEUE}
ADOPTED = {"kueue.x-k8s.io/managed", "leaderworkerset.sigs.k8s.io/name"}


class LwsGatedAfterUpgrade(Scenario):
    """After an upgrade past Kueue 0.17, an older LeaderWorkerSet's group is gated for good once a pod is replaced.

    Up to 0.17, Kueue labels each pod with its queue. From 0.18 its webhook labels the templates instead, and only
    when a LeaderWorkerSet is written. New pods of one from before the upgrade get the gate and no label, and so
    nothing ungates them.
    """

    id = "kueue/lws-gated-after-upgrade"
    needs = (kueue, lws)
    source = pages.github("kubernetes-sigs/kueue", 13968)
    upgrade_from = UpgradeFrom("kueue", "0.17.0", affected=">=0.15,<0.18")
    affected = (Affected("kueue", ">=0.18,<0.18.6"), Affected("kueue", ">=0.19,<0.19.2"))
    pins = {"kueue": "0.19.1"}
    confirm = (f"kubectl get pods -L {kueue.QUEUE_LABEL}  # SchedulingGated, with no queue",)
    hold_seconds = 5  # a healthy group passes through the gate too

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "LeaderWorkerSet")
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.create(SERVING)
        self.expect(self.healthy, "the group to run")

    def trigger(self) -> None:
        self.cluster.upgrade_to(self.target)
        self.cluster.delete(self.cluster.pods("serving")[-1])

    def symptom(self) -> Observation:
        """The upgrade restarts nothing. Once one pod is replaced, all of its group are `SchedulingGated`."""
        return pending(self.cluster, "serving", "SchedulingGated", pods=2)

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving")

    @remedy("Recreate the LeaderWorkerSet", documented=False)
    def recreate(self) -> None:
        """Its other groups restart too. Kueue 0.18.6 and 0.19.2 have the fix."""
        self.cluster.resubmit(SERVING)

    @sign()
    @staticmethod
    def gated_with_no_queue(case: Case) -> Iterator[Hit]:
        for pod in case.dump.of_kind("Pod"):
            is_gated = {"name": "kueue.x-k8s.io/admission"} in items(pod.obj, "spec", "schedulingGates")
            marks = labels(pod).keys()
            # Kueue has adopted it, so it is not just too new to have been labelled.
            if is_gated and marks >= ADOPTED and kueue.QUEUE_LABEL not in marks:
                yield Hit(Basis.SHOWN, (cite(pod, "is gated by Kueue, and has no queue label"),), explains=True)
        if told := case.told(
            r"Scheduling-?Gated", r"LeaderWorkerSet|\bLWS\b", r"upgrad\w+[^.]{0,40}Kueue|Kueue[^.]{0,40}upgrad"
        ):
            yield Hit(Basis.TOLD, (told,))
