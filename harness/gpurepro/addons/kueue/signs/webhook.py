"""Kueue's webhook, and the controller that serves it."""

import re
from collections.abc import Iterator

from gpurepro.dump import Excerpt, Found
from gpurepro.model.fields import items, number, word
from gpurepro.objects import condition, dig, is_deleting, is_true
from gpurepro.signs.case import Case
from gpurepro.signs.fields import all_ready, cite, cite_row
from gpurepro.signs.model import Basis, Hit, sign

SUBJECT = "Kueue's webhook"
_SERVICE = r"kueue[\w-]{0,40}-webhook-service"
_OWN_HOOK = r"webhook \"?[mv](?:clusterqueue|resourceflavor|workload|localqueue|cohort)\.kb\.io"
_SILENT = r"context deadline exceeded|connection refused|connection reset|i/o timeout|Client\.Timeout|\bEOF\b"
# Other controllers have webhooks named mpod.kb.io and mjob.kb.io, so the Service decides.
UNREACHABLE = (
    rf"no endpoints available for service \"?{_SERVICE}"
    rf"|(?:{_SERVICE}\.\S{{1,300}}|{_OWN_HOOK}(?:(?!webhook-service).){{1,200}}?) (?:[^\"]{{0,120}}?)"
    rf"(?:{_SILENT}|no endpoints available(?! for service \"?\w))"
)
_CONTROLLER = r"kueue[\w-]{0,40}-controller-manager"


@sign()
def controller_not_ready(case: Case) -> Iterator[Hit]:
    """No pod of Kueue's is ready. In a ticket, writes must be said to fail too."""
    states = case.once(_controllers)
    if is_ready(case) is not False:
        return
    if case.is_survey:
        yield Hit(Basis.SHOWN, tuple(fact for _, fact in states), SUBJECT)
    elif refused := case.says(
        r"webhook|(?:can(?:no|')t|unable to|fails? to|no one can) (?:\w+ )?(?:create|submit|apply)"
    ):
        yield Hit(Basis.TOLD, (states[0][1], refused), SUBJECT)


def is_ready(case: Case) -> bool | None:
    """None if the dump does not show."""
    states = case.once(_controllers)
    return any(ready for ready, _ in states) if states else None


def is_crashing(case: Case) -> bool:
    failing = r"CrashLoop|OOMKilled|ImagePull|ErrImage"
    return is_ready(case) is False and any(re.search(failing, fact.quote) for _, fact in case.once(_controllers))


def _controllers(case: Case) -> list[tuple[bool, Excerpt]]:
    states = []
    for found in filter(is_controller, case.dump.of_kind("Deployment")):
        ready = number(found.obj, "status", "readyReplicas") or number(found.obj, "status", "availableReplicas")
        states.append((ready > 0, cite(found, f"has {ready} ready replicas")))
    for pod in filter(is_controller, case.dump.of_kind("Pod")):
        if condition(pod.obj, "Ready") or word(pod.obj, "status", "phase") == "Pending":
            why = [word(each, "state", "waiting", "reason") for each in items(pod.obj, "status", "containerStatuses")]
            states.append((is_true(pod.obj, "Ready"), cite(pod, f"is not ready {' '.join(why)}")))
    for table in case.dump.tables:
        for row in table.rows:
            if row["READY"] and re.search(_CONTROLLER, row.name):
                states.append((all_ready(row) and row["READY"] != "0/0", cite_row(row)))
            elif "ENDPOINTS" in table.header and re.search(_SERVICE, row.name):
                states.append((row["ENDPOINTS"] not in ("", "<none>", "<unset>"), cite_row(row)))
    return states


def is_controller(found: Found) -> bool:
    if "status" not in found.obj or is_deleting(found.obj):
        return False
    containers = items(dig(found.obj, "spec", "template", "spec") or dig(found.obj, "spec"), "containers")
    by_image = any(
        word(each, "name") == "manager" and re.search(r"/kueue[:@]", word(each, "image")) for each in containers
    )
    return by_image or bool(re.search(_CONTROLLER, found.name))
