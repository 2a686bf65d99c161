"""Why an Argo CD Application does not come to agree with the cluster."""

from collections.abc import Iterator
from dataclasses import replace

from gpurepro.addons.argocd.component import APPLICATION
from gpurepro.causes.family import Family
from gpurepro.causes.hooks import CauseHooks
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.snapshot import Snapshot, conditions_of
from gpurepro.causes.stages.creation import REFUSALS
from gpurepro.causes.statements import said
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.objects import Obj, dig, is_deleting


def _applications(snapshot: Snapshot) -> Iterator[Explanation]:
    for application in snapshot.graph.of_kind(APPLICATION):
        state = word(application, "status", "sync", "status")
        if state != "Synced" and not is_deleting(application):
            family = Family(snapshot, Subject.of(application), application)
            if found := _refused(family, application) or _drifts(family, application):
                yield replace(found, state=state or "Unknown")


def _refused(family: Family, application: Obj) -> Explanation | None:
    operation = mapping(application, "status", "operationState")
    reports = conditions_of(application)
    if word(operation, "phase") != "Succeeded":
        results = items(operation, "syncResult", "resources")
        reports = [*(each for each in results if word(each, "status") == "SyncFailed"), operation, *reports]
    told = (said(family, application, word(each, "message"), "failed to sync") for each in reports)
    return next((each for each in told if each and each.cause in REFUSALS), None)


def _drifts(family: Family, application: Obj) -> Explanation | None:
    """Objects differ from the very revision that was synced with success. A newer revision is only not synced yet."""
    status = mapping(application, "status")
    result = mapping(status, "operationState", "syncResult")
    is_latest = all(result.get(key) in (None, dig(status, "sync", key)) for key in ("revision", "revisions"))
    healings = number(status, "operationState", "operation", "sync", "autoHealAttemptsCount")
    drifted = [
        Subject(word(each, "kind"), word(each, "namespace"), word(each, "name"))
        for each in items(status, "resources")
        if word(each, "status") == "OutOfSync" and not each.get("requiresPruning")
    ]
    has_synced = word(status, "operationState", "phase") == "Succeeded" or healings > 1
    if not (drifted and is_latest and has_synced):
        return None
    return family.explain(
        Cause.GITOPS_DRIFT,
        Confidence.CERTAIN if healings else Confidence.LIKELY,
        "Its sync succeeds, and the cluster still differs from git: something changes or drops what it applies.",
        facts=[("differs", listed(drifted)), ("healed", f"{healings} times in a row" if healings > 1 else "")],
        evidence=[family.snapshot.cite(application, f"synced with success, and {drifted[0]} is OutOfSync")],
        fixes=[
            Fix("if the API server drops or rewrites the field, correct it in git"),
            Fix("if a controller owns the field, take it out of git or list it under ignoreDifferences"),
        ],
        ask="argocd app diff APPLICATION",
        where=family.subject,
    )


CAUSES = CauseHooks(others=_applications)
