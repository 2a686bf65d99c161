from collections.abc import Iterator

from gpurepro.addons import jobset
from gpurepro.addons.jobset.signs import follower_refusals
from gpurepro.backends.nodes import POOL_LABEL
from gpurepro.scenario import Affected, NodePool, Observation, Scenario, event, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite, phase

TRAINING = jobset.exclusive(jobset.job_set("training", pods_each=2, gpus=1), POOL_LABEL)
TRAINING["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["restartPolicy"] = "Never"


class FailedLeaderBlocksFollowers(Scenario):
    """After a Job's pods fail, only its leader comes back, and the JobSet neither runs nor restarts.

    With exclusive placement, the webhook looks for the one leader of a follower's Job. It counts the failed one too,
    and refuses. A pod that is never made never fails, so `maxRestarts` does not act.
    """

    id = "jobset/failed-leader-blocks-followers"
    needs = (jobset,)
    source = pages.github("kubernetes-sigs/jobset", 1276)
    affected = (Affected("jobset", "<0.13"),)
    pins = {"jobset": "0.12.0"}
    nodes = (NodePool(name="gpu", count=2, gpus=1),)
    confirm = ("kubectl get pods  # two pods of index 0, one of them Failed",)
    hold_seconds = 15  # a follower is also refused until its leader has a node, and is tried again later

    def arrange(self) -> None:
        self.cluster.start(TRAINING, pods=2)

    def trigger(self) -> None:
        self.failed = self.cluster.pods("training")
        self.cluster.fail(*self.failed)
        self.cluster.settle()

    def symptom(self) -> Observation:
        """One pod runs. The Job's `FailedCreate` events go on, and the log says `expected 1 leader pod, but got 2`."""
        alone = running(self.cluster, "training") & ~running(self.cluster, "training", pods=2)
        return alone & event(self.cluster, "FailedCreate", "denied the request")

    def healthy(self) -> Observation:
        return running(self.cluster, "training", pods=2)

    @remedy("Delete the failed pods", documented=False)
    def delete_failed_pods(self) -> None:
        self.cluster.delete(*self.failed)
        self.expect(self.healthy, "the follower to be made")

    @sign()
    @staticmethod
    def two_leaders(case: Case) -> Iterator[Hit]:
        for refusal, pods in follower_refusals(case):
            by_phase = {phase(each): each for each in pods}
            if [phase(each) for each in pods].count("Running") == 1 and "Failed" in by_phase:
                yield shown(
                    by_phase["Running"], "runs alone", cite(by_phase["Failed"], "has failed, and is kept"), refusal
                )
