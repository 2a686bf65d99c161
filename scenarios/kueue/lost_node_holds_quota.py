from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import holds_quota, workloads_by_owner
from gpurepro.model.fields import word
from gpurepro.model.kinds import NODE
from gpurepro.objects import condition, is_deleting
from gpurepro.scenario import NodePool, Observation, Scenario, pages, remedy, running, terminating
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import cite, owner

OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}


class LostNodeHoldsQuota(Scenario):
    """A Job whose node is lost keeps its quota and is never started elsewhere.

    With `podReplacementPolicy: Failed`, which a `podFailurePolicy` implies, a pod is replaced only once its kubelet has
    said that it ended. A lost node's kubelet never does. From Kueue 0.19, `waitForPodsReady` is on by default, and
    may evict the Workload after its `recoveryTimeout` of 30 minutes.
    """

    id = "kueue/lost-node-holds-quota"
    needs = (kueue,)
    source = pages.github("kubernetes-sigs/kueue", 6757)
    nodes = (NodePool(name="gpu", count=3, gpus=1),)
    confirm = ("kubectl get pods -o wide  # Terminating, on a node that is NotReady", "kubectl get workloads")
    modelled = ("The lost node: its conditions are written as the node controller would, without its grace period.",)

    def arrange(self) -> None:
        kueue.create_queue(self.cluster, gpus=1)
        self.cluster.start(
            kueue.job("training", gpus=1, unreachable_seconds=1, spec={"podReplacementPolicy": "Failed"})
        )
        self.node = self.cluster.pods("training")[0]["spec"]["nodeName"]

    def trigger(self) -> None:
        self.cluster.lose_node(self.node)

    def symptom(self) -> Observation:
        """The pod is Terminating for good, no other takes its place, and the Workload stays admitted."""
        return terminating(self.cluster, "training") & kueue.admitted(self.cluster, "training")

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Taint the node `node.kubernetes.io/out-of-service`")
    def take_out_of_service(self) -> None:
        """Only once you know that the machine is off. Kubernetes then removes its pods, within 20 s."""
        node = self.cluster.api.get(NODE, self.node)
        self.cluster.set_field(node, "spec.taints", [*node["spec"]["taints"], OUT_OF_SERVICE])
        self.expect(lambda: ~terminating(self.cluster, "training"), "the pod to be removed")

    @sign()
    @staticmethod
    def terminating_on_a_lost_node(case: Case) -> Iterator[Hit]:
        for pod in (each for each in case.dump.of_kind("Pod") if is_deleting(each.obj)):
            node, (kind, name) = case.named("Node", "", word(pod.obj, "spec", "nodeName")), owner(pod)
            workload, found = (
                case.once(workloads_by_owner).get((pod.namespace, kind, name)),
                case.named(kind, pod.namespace, name),
            )
            waits = found and word(found.obj, "spec", "podReplacementPolicy") == "Failed"
            if (
                waits
                and node
                and condition(node.obj, "Ready").get("status") == "Unknown"
                and workload
                and holds_quota(workload)
            ):
                yield shown(pod, f"is Terminating on {node.name}, which is lost", cite(workload, "is admitted"))
