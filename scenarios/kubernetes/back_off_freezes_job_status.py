from collections.abc import Iterator

from gpurepro.model.fields import number
from gpurepro.objects import is_deleting, is_true
from gpurepro.scenario import Affected, Observation, Scenario, has_field, job, logged, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.fields import phase

REFUSAL = "cannot set more ready pods than active"
SWEEP = job("sweep", gpus=1, spec={"parallelism": 8, "backoffLimit": 20})


class BackOffFreezesJobStatus(Scenario):
    """While a parallel Job backs off, its status counts pods that have failed as running, for up to ten minutes.

    The Job controller reports no active pod beside the ready ones, which the API server refuses. Until the back-off
    ends no failure is counted, and failed pods keep their finalizers.
    """

    id = "kubernetes/back-off-freezes-job-status"
    source = pages.github("kubernetes/kubernetes", 139428)
    affected = (
        Affected("kubernetes", ">=1.32,<1.34.10"),
        Affected("kubernetes", ">=1.35,<1.35.7"),
        Affected("kubernetes", ">=1.36,<1.36.3"),
    )
    pins = {"kubernetes": "1.34.3"}
    confirm = ("kubectl get jobs -o yaml  # `active` and `ready` are more than the pods that run",)
    heals_itself = True

    def arrange(self) -> None:
        self.cluster.start(SWEEP, pods=8)
        self.expect(lambda: has_field(self.cluster, SWEEP, "status.ready", 8), "the Job to count its pods")

    def trigger(self) -> None:
        self.cluster.fail(*self.cluster.pods("sweep")[1:])

    def symptom(self) -> Observation:
        """One pod runs and `status.failed` is empty. The log says `cannot set more ready pods than active`."""
        uncounted = ~has_field(self.cluster, SWEEP, "status.failed", 7) & ~running(self.cluster, "sweep", pods=2)
        return logged(self.cluster, "kube-controller-manager", REFUSAL) & uncounted

    def healthy(self) -> Observation:
        return has_field(self.cluster, SWEEP, "status.failed", 7) & running(self.cluster, "sweep")

    @remedy("Lower `parallelism` to the pods that run", documented=False)
    def lower_parallelism(self) -> None:
        """With no pod to make, the controller does not back off. Raise it again once the failures are counted."""
        self.cluster.set_field(SWEEP, "spec.parallelism", 1)

    @sign(REFUSAL)
    @staticmethod
    def counts_failed_pods_as_ready(case: Case) -> Iterator[Hit]:
        for refusal in quoted([*case.text, *case.logs], rf"(?:Job\.batch \W{{0,2}}([-\w.]+).{{0,80}})?{REFUSAL}"):
            if not (found := case.named("Job", "", refusal.match[1] or "")):
                yield from [] if case.is_survey else [refusal.hit()]
                continue
            pods = case.pods_of(found.namespace, "Job", found.name)
            ready = sum(is_true(pod.obj, "Ready") and not is_deleting(pod.obj) for pod in pods)
            if any(phase(pod) == "Running" for pod in pods) and number(found.obj, "status", "ready") > ready:
                yield shown(found, f"counts more ready pods than the {ready} that it has", refusal.excerpt)
