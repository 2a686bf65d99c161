from collections.abc import Iterator

from gpurepro.addons import jobset
from gpurepro.addons.jobset.signs import follower_refusals
from gpurepro.backends.nodes import POOL_LABEL
from gpurepro.scenario import NodePool, Observation, Page, Scenario, event, pending, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import phase

REFUSAL = "follower pod node selector not set"


class FollowersRefused(Scenario):
    """A JobSet's follower pods are refused with an error that blames their node selector.

    With exclusive placement, a follower is let in only once its Job's first pod has a node. The real trouble is that
    this pod finds no free node pool.
    """

    id = "jobset/followers-refused"
    needs = (jobset,)
    source = Page("JobSet: Troubleshooting", "https://jobset.sigs.k8s.io/docs/troubleshooting/")
    pins = {"jobset": "0.12.0"}
    nodes = (NodePool(name="first", count=4, gpus=1),)
    confirm = (
        "kubectl get events --field-selector reason=FailedCreate",
        "kubectl get pods  # a Job's pod 0 is Pending",
    )

    def trigger(self) -> None:
        self.cluster.create(jobset.exclusive(jobset.job_set("training", jobs=2, pods_each=2, gpus=1), POOL_LABEL))
        self.expect(lambda: event(self.cluster, "FailedCreate", REFUSAL), "a follower to be refused")

    def symptom(self) -> Observation:
        """One Job's leader is Pending. Its Job says `"vpod.kb.io" denied the request: follower pod node selector not
        set`."""
        return pending(self.cluster, "training", "anti-affinity") & running(self.cluster, "training", pods=2)

    def healthy(self) -> Observation:
        return running(self.cluster, "training", pods=4)

    @remedy("Add a node pool, so that the leader can be placed")
    def add_a_pool(self) -> None:
        """The Job controller has backed off meanwhile, so the follower can take a minute."""
        self.cluster.add_nodes(NodePool(name="second", count=2, gpus=1))
        self.expect(self.healthy, "the follower to be made")

    @sign()
    @staticmethod
    def leader_has_no_node(case: Case) -> Iterator[Hit]:
        for refusal, pods in follower_refusals(case):
            if len(pods) == 1 and phase(pods[0]) == "Pending":
                yield shown(pods[0], "leads its Job, and has no node", refusal)
