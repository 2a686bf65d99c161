import re
from collections.abc import Iterator

from gpurepro.objects import dig, is_true
from gpurepro.scenario import Affected, Observation, Scenario, has_condition, job, logged, pages, remedy, running
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.fields import cite, cite_row, owner, phase

TRAINING = job("training", gpus=1)


class ResumedJobStatusStale(Scenario):
    """A Job that is suspended and resumed runs again, and its status never says so.

    On resuming, the Job controller resets `status.startTime`. The API server's validation forbids that, so it refuses
    every status update from then on.
    """

    id = "kubernetes/resumed-job-status-stale"
    source = pages.github("kubernetes/kubernetes", 134521)
    affected = (
        Affected("kubernetes", ">=1.32,<1.32.10"),
        Affected("kubernetes", ">=1.33,<1.33.6"),
        Affected("kubernetes", ">=1.34,<1.34.2"),
    )
    pins = {"kubernetes": "1.34.0"}
    confirm = ("kubectl get jobs,pods  # Suspended, with a running pod", "kubectl get jobs -o yaml  # suspend: false")

    def arrange(self) -> None:
        self.cluster.start(TRAINING)

    def trigger(self) -> None:
        self.cluster.set_field(TRAINING, "spec.suspend", True)
        self.expect(lambda: has_condition(self.cluster, TRAINING, "Suspended", "True"), "the Job to be suspended")
        self.cluster.await_next_second()
        self.cluster.set_field(TRAINING, "spec.suspend", False)

    def symptom(self) -> Observation:
        """The Job still counts as `Suspended`, and the controller manager logs `startTime cannot be removed`."""
        refused = logged(self.cluster, "kube-controller-manager", "startTime cannot be removed")
        return refused & has_condition(self.cluster, TRAINING, "Suspended", "True") & running(self.cluster, "training")

    def healthy(self) -> Observation:
        return has_condition(self.cluster, TRAINING, "Suspended", "False") & running(self.cluster, "training")

    @remedy("Upgrade Kubernetes", upgrade={"kubernetes": "1.34.3"})
    def upgrade(self) -> None:
        """The fix is in the API server, and Jobs that are stuck catch up."""

    @sign("startTime cannot be removed")
    @staticmethod
    def resumed_job_still_suspended(case: Case) -> Iterator[Hit]:
        """A Job that is not suspended says that it is, while its pod runs or its status is refused."""
        refusals = {each.match[1]: each for each in quoted([*case.text, *case.logs], _START_TIME)}
        for found in case.dump.of_kind("Job"):
            if dig(found.obj, "spec", "suspend") is False and is_true(found.obj, "Suspended"):
                pods = [pod for pod in case.pods_of(found.namespace, "Job", found.name) if phase(pod) != "Pending"]
                proof = [cite(pod, f"is {phase(pod)}") for pod in pods[:1]]
                proof += [refusals[found.name].excerpt] if found.name in refusals else []
                if proof or not case.is_survey:
                    fact = cite(found, "has suspend: false and Suspended=True")
                    yield Hit(Basis.SHOWN if proof else Basis.TOLD, (fact, *proof))
        if case.surveys("Job"):
            return
        owners = set(map(owner, case.dump.of_kind("Pod")))
        for name, refusal in refusals.items():
            job_shown = case.named("Job", "", name)
            has_ended = case.surveys("Pod") and ("Job", name) not in owners
            if not has_ended and not (job_shown and job_shown.conditions):
                yield refusal.hit()
        running = {
            re.sub(r"(-\d+)?-\w{5}$", "", row.name): row for row in case.dump.rows("Pod") if row["STATUS"] == "Running"
        }
        for row in case.dump.rows("Job"):
            if row["STATUS"] == "Suspended" and row.name in running:
                yield Hit(Basis.TOLD, (cite_row(row), cite_row(running[row.name])))
        stale = (
            r"\b(?:still|stays?|remains?|keeps?)\b[^.]{0,30}(?:show|say|report|listed)[^.]{0,20}suspended"
            r"|status[^.]{0,30}(?:frozen|froze|stuck|stale|(?:never|not|n't|no longer|stop\w+) (?:updat|chang))"
        )
        resumed = r"\bresum|\bunsuspend|suspend\b[^.]{0,15}false"
        if told := case.told(
            stale, resumed, r"\bjobs?\b", r"\bpods?\b[^.]{0,30}\b(?:run|running|ran|completed|finished)\b"
        ):
            yield Hit(Basis.TOLD, (told,))


_START_TIME = r"(?:Job\.batch \"([^\"]{1,253})\" is invalid.{0,80})?startTime cannot be removed"
