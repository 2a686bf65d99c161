"""What Argo CD's events and Applications say of a cluster that does not stay as git has it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gpurepro.causes.fragments import Advice, Message, Messages, Reading, Ticket, Weight, advice
from gpurepro.causes.fragments.grammar import KEY
from gpurepro.causes.fragments.ticket import cite, cite_row
from gpurepro.causes.records import Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Place
from gpurepro.model.fields import number, word

_DRIFT = Advice(
    Cause.GITOPS_DRIFT,
    "Take the field that a controller sets out of git, or list it in ignoreDifferences with RespectIgnoreDifferences.",
    "which field differs, and who changes it",
    "kubectl get applications.argoproj.io -A -o yaml",
)
_OUT_OF_SYNC = "Argo CD finds that the cluster does not agree with git."
_AUTOMATED = re.compile(r"Initiated automated sync to '?([0-9A-Za-z][\w.-]{0,63})")
_HEALS_THAT_TELL = 3


def _states(ticket: Ticket) -> Iterator[Reading]:
    """One sync is ordinary. Several to one revision mean that something undoes each."""
    said: list[tuple[Subject, str, Place, int]] = [
        (Subject(each.kind, each.namespace, each.name), each.message, each.place, each.count)
        for each in ticket.dump.events
        if not ticket.surveys(each.kind)
    ]
    if ticket.is_pasted:
        said += [(Subject(), each.text, each.place, 1) for each in (*ticket.dump.text, *ticket.dump.logs)]
    syncs: Counter[tuple[Subject, str]] = Counter()
    for about, text, place, count in said:
        for revision in _AUTOMATED.findall(text):
            syncs[about, revision] += count
            if syncs[about, revision] > 1:
                summary = "Argo CD syncs it to one revision again and again, so something undoes each sync."
                yield replace(_DRIFT.reading(summary, f"{place}: Initiated automated sync, again"), where=_app(about))
                return
    for found in ticket.of_kind("Application"):
        if word(found.obj, "status", "sync", "status") != "OutOfSync":
            continue
        operation = ("status", "operationState")
        if number(found.obj, *operation, "operation", "sync", "autoHealAttemptsCount") >= _HEALS_THAT_TELL:
            yield _DRIFT.reading("Argo CD keeps healing it.", cite(found, "has been healed several times"))
        elif word(found.obj, *operation, "phase") in ("Succeeded", ""):
            yield _DRIFT.reading(_OUT_OF_SYNC, cite(found, "is OutOfSync"), weight=Weight.SYMPTOM)
    for row in ticket.rows("Application"):
        column = "SYNC STATUS" if "SYNC STATUS" in row.cells else "STATUS"
        if row[column] == "OutOfSync" and "Missing" not in (row["HEALTH STATUS"], row["HEALTH"]):
            yield _DRIFT.reading(_OUT_OF_SYNC, cite_row(row, column), weight=Weight.SYMPTOM)


def _app(about: Subject) -> Subject | None:
    return about if about.name else None


MESSAGES = Messages(
    grammars=(
        Message(
            "The Kubernetes API could not find",
            rf"The Kubernetes API could not find (?:version \S{{1,40}} of )?(?P<kind>{KEY}) for requested resource",
            advice.NOT_SERVED,
            "The cluster does not serve {kind} as git has it.",
        ),
        Message(
            "Skipping auto-sync",
            r"Skipping auto-sync: already attempted sync to",
            _DRIFT,
            "Argo CD has synced this revision, and it is out of sync all the same.",
            weight=Weight.SYMPTOM,
        ),
        Message(
            "is part of applications",
            r"\S{1,320} is part of applications \S{1,320} and",
            replace(_DRIFT, fix="Leave the object in one Application."),
            "Two Applications both manage one object.",
        ),
    ),
    states=_states,
    logged=("Initiated automated sync",),
)
