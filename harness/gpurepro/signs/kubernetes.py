"""Signs of failures in Kubernetes itself."""

import re
from collections.abc import Iterator

from gpurepro.objects import dig, is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, ErrorMessage, error_messages, quoted
from gpurepro.signs.fields import cite, cite_row, owner, phase
from gpurepro.signs.model import Basis, Hit, sign

GANG_LOGGED = ("cannot be satisfied", "pod group is unschedulable")
_GANG_WAITS = r"minCount \(\d+\) cannot be satisfied|pod group is unschedulable|PodGroupInitiallyScheduled\W{1,12}False"
_START_TIME = r"(?:Job\.batch \"([^\"]{1,253})\" is invalid.{0,80})?startTime cannot be removed"


def waiting_gangs(case: Case) -> list[ErrorMessage]:
    return list(error_messages(case, _GANG_WAITS, UNSCHEDULED_POD))


def gang_subject(gang: ErrorMessage) -> str:
    return f"gang {gang.namespace}/{gang.name}"


@sign(*GANG_LOGGED)
def gang_cannot_be_placed(case: Case) -> Iterator[Hit]:
    """kube-scheduler says so. Volcano and the coscheduling plugin have PodGroups too, and other words."""
    for gang in case.once(waiting_gangs):
        yield gang.hit(subject=gang_subject(gang))


@sign("startTime cannot be removed")
def resumed_job_still_suspended(case: Case) -> Iterator[Hit]:
    """A Job that is not suspended says that it is, while its pod runs or its status is refused."""
    refusals = {each.match[1]: each for each in quoted([*case.text, *case.logs], _START_TIME)}
    for job in case.dump.of_kind("Job"):
        if dig(job.obj, "spec", "suspend") is False and is_true(job.obj, "Suspended"):
            pods = [pod for pod in case.pods_of(job.namespace, "Job", job.name) if phase(pod) != "Pending"]
            proof = [cite(pod, f"is {phase(pod)}") for pod in pods[:1]]
            proof += [refusals[job.name].excerpt] if job.name in refusals else []
            if proof or not case.is_survey:
                fact = cite(job, "has suspend: false and Suspended=True")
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
