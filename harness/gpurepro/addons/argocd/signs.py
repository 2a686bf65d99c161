"""Signs of Argo CD's failures with Kueue's objects."""

import re
from collections.abc import Iterator

from gpurepro.addons.kueue.signs import webhook
from gpurepro.model.fields import items, word
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import About, ErrorMessage, error_messages
from gpurepro.signs.fields import cite, cite_row
from gpurepro.signs.model import Basis, Hit, sign

_ARGO_CD = (
    r"argo[ -]?cd|\bargo\b(?! workflow)|sync[- ]wave|one or more (?:objects|synchronization tasks)|OutOfSync|SyncFailed"
)
_GAVE_UP = r"\(retried \d+ times?\)|Failed (?:last )?sync attempt|SyncError"
_APPLICATION = About(
    "Application",
    lambda found: word(found.obj, "status", "sync", "status") == "Synced",
    lambda row: row["SYNC STATUS"] == "Synced",
)


@sign("webhook-service")
def sync_retries_on_webhook(case: Case) -> Iterator[Hit]:
    """A sync fails on Kueue's webhook, and is not known to have ended. A crashing Kueue is no race."""
    if not webhook.is_crashing(case):
        for each in _failed_syncs(case):
            if not _has_ended(case, each):
                yield each.hit(subject=webhook.SUBJECT, explains=True)


@sign("webhook-service")
def sync_failed_on_webhook(case: Case) -> Iterator[Hit]:
    """A sync has ended on that error, and Kueue is not down now."""
    if webhook.is_ready(case) is not False:
        for each in _failed_syncs(case):
            if _has_ended(case, each):
                yield each.hit(subject=webhook.SUBJECT, explains=True)


def _failed_syncs(case: Case) -> Iterator[ErrorMessage]:
    for each in error_messages(case, webhook.UNREACHABLE, _APPLICATION):
        if (each.found and each.found.kind == "Application") or case.mentions(_ARGO_CD):
            yield each


def _has_ended(case: Case, failure: ErrorMessage) -> bool:
    if failure.found and (phase := word(failure.found.obj, "status", "operationState", "phase")):
        return phase in ("Failed", "Error")
    if "Retrying attempt" in failure.text:
        return False
    stays = (
        r"gave up|gives up|\b(?:stays?|stayed|remains?|still|stuck)\b[^.]{0,30}(?:failed|red\b|OutOfSync)"
        r"|Phase\W+Failed"
    )
    never = r"(?:\bnever|\bnot|n't) (?:\w+ )?(?:retr|tr(?:y|ies|ied) again|recover)"
    return bool(re.search(_GAVE_UP, failure.text) or case.mentions(_GAVE_UP) or case.told(stays) or case.says(never))


@sign()
def cluster_queue_out_of_sync(case: Case) -> Iterator[Hit]:
    """A ClusterQueue differs from the very commit that was synced with success."""
    judged = False
    for application in case.dump.of_kind("Application"):
        status = application.obj.get("status")
        resources = items(status, "resources")
        judged = judged or bool(resources)
        synced = word(status, "operationState", "syncResult", "revision")
        if word(status, "operationState", "phase") == "Succeeded" and synced in ("", word(status, "sync", "revision")):
            for each in resources:
                drifted = word(each, "status") == "OutOfSync" and not each.get("requiresPruning")
                if word(each, "kind") == "ClusterQueue" and drifted and word(each, "health", "status") != "Missing":
                    fact = f"synced with success, and ClusterQueue {word(each, 'name')} is OutOfSync"
                    yield Hit(Basis.SHOWN, (cite(application, fact),))
    if judged or case.mentions(
        r"failed calling webhook|SyncFailed|failed to apply|is invalid"
        r"|(?:Health(?: Status)?|OutOfSync)\W+Missing|requires pruning"
    ):
        return
    rows = [row for table in case.dump.tables for row in table.rows if row["KIND"] == "ClusterQueue"]
    if rows:
        yield from (Hit(Basis.TOLD, (cite_row(row),)) for row in rows if row["STATUS"] == "OutOfSync")
        return
    differs = r"(?:out[ -]?of[ -]?sync|\bdrift|never (?:\w+ ){0,2}synced|(?:permanent|perpetual|constant) diff)"
    near = r"(?:(?!\. |\bsynced\b).){0,100}"
    told = case.told(rf"cluster ?queue{near}{differs}|{differs}{near}cluster ?queue")
    if not told and case.mentions(differs):
        told = case.told(
            r"cluster ?queue", r"\bdiff\b|\bonly\b", unless=r"cluster ?queues? (?:is |are )?(?:synced|fine)"
        )
    if told and case.mentions(_ARGO_CD):
        yield Hit(Basis.TOLD, (told,))
