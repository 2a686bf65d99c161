"""Gangs that Kubernetes cannot place, with or without an add-on."""

from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import UNSCHEDULED_POD, ErrorMessage, error_messages

GANG_LOGGED = ("cannot be satisfied", "pod group is unschedulable")
_GANG_WAITS = r"minCount \(\d+\) cannot be satisfied|pod group is unschedulable|PodGroupInitiallyScheduled\W{1,12}False"


def waiting_gangs(case: Case) -> list[ErrorMessage]:
    return list(error_messages(case, _GANG_WAITS, UNSCHEDULED_POD))


def gang_subject(gang: ErrorMessage) -> str:
    return f"gang {gang.namespace}/{gang.name}"
