from collections import defaultdict
from collections.abc import Iterator

from gpurepro.addons import kueue
from gpurepro.addons.kueue.signs.objects import GROUP, WORKLOAD
from gpurepro.model.fields import items, number, word
from gpurepro.scenario import Observation, Scenario, event, gated, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.fields import annotations, labels


class PodGroupIncomplete(Scenario):
    """The pods of a group stay SchedulingGated, with no Workload, while one of its members is missing.

    Kueue makes a group's Workload only once it has as many pods as `pod-group-total-count` says.
    """

    id = "kueue/pod-group-incomplete"
    needs = (kueue,)
    source = pages.kueue_docs("Troubleshooting Pods", "tasks/troubleshooting/troubleshooting_pods/")
    requires = {"kueue": ">=0.15"}
    confirm = ("kubectl get events --field-selector reason=ErrWorkloadCompose", "kubectl get workloads  # none")

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "Pod")
        kueue.create_queue(self.cluster, gpus=3)

    def trigger(self) -> None:
        for member in range(2):
            self.cluster.create(kueue.group_pod("training", member, size=3, gpus=1))
        self.expect(lambda: event(self.cluster, "ErrWorkloadCompose", "fewer runnable pods"), "Kueue to count them")

    def symptom(self) -> Observation:
        """The pods are gated. An event, which outlives the fix, says `group has fewer runnable pods than expected`."""
        return gated(self.cluster, "training", "admission", pods=2)

    def healthy(self) -> Observation:
        return running(self.cluster, "training", pods=3)

    @remedy("Create the missing pod")
    def complete_the_group(self) -> None:
        self.cluster.create(kueue.group_pod("training", 2, size=3, gpus=1))

    @sign()
    @staticmethod
    def too_few_members(case: Case) -> Iterator[Hit]:
        groups = defaultdict(list)
        for pod in case.dump.of_kind("Pod") if WORKLOAD.is_surveyed(case) else ():
            groups[pod.namespace, word(labels(pod), f"{GROUP}/pod-group-name")].append(pod)
        for (namespace, name), (first, *others) in groups.items():
            size = number(annotations(first), f"{GROUP}/pod-group-total-count")
            is_gated = items(first.obj, "spec", "schedulingGates")
            if name and is_gated and 1 + len(others) < size and not case.named("Workload", namespace, name):
                yield shown(first, f"is gated, and its group has {1 + len(others)} of {size} pods")
