"""A Kueue that exits as it starts."""

from collections.abc import Iterator

from gpurepro.addons.kueue.signs.webhook import SUBJECT, is_controller
from gpurepro.dump import Found
from gpurepro.model.fields import number
from gpurepro.objects import is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.model import Hit, Sign


def exits_with(pattern: str, *, logged: str) -> Sign:
    """Its log has that error. Where the pods are shown, one of them still has to be exiting."""

    def look(case: Case) -> Iterator[Hit]:
        if case.mentions("kueue") or case.is_survey:
            for each in quoted([*case.text, *case.logs], pattern):
                if not case.surveys("Pod") or any(map(_keeps_exiting, case.dump.of_kind("Pod"))):
                    yield each.hit(subject=SUBJECT, explains=True)

    return Sign(look, (logged,))


def _keeps_exiting(pod: Found) -> bool:
    restarts = number(pod.obj, "status", "containerStatuses", 0, "restartCount")
    return is_controller(pod) and restarts > 0 and not is_true(pod.obj, "Ready")
