"""Work that Kueue does not count, or counts wrongly."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from gpurepro.addons.kueue.signs.holds import Hold, holds
from gpurepro.addons.kueue.signs.objects import (
    QUEUE_LABEL,
    WAITING,
    WORKLOAD,
    flavors_of,
    holds_quota,
    in_play,
    workloads,
    workloads_by_owner,
)
from gpurepro.dump import Found
from gpurepro.errors import BadInput
from gpurepro.model.fields import items, mapping, number, quantity, requests, word
from gpurepro.objects import Obj, dig, is_deleting
from gpurepro.signs.case import Case
from gpurepro.signs.fields import cite, cite_row, labels, owner
from gpurepro.signs.model import Basis, Hit, sign
from gpurepro.yamlfile import parse_documents

_NO_WORKLOAD = (
    r"\bno (?:\w+ )?workloads?\b"
    r"|workloads?\b[^.]{0,40}(?:\bnever|\bnot|n't) (?:\w+ )?(?:created|appear|show|exist|there)"
    r"|(?:\bnever|\bnot|n't) (?:\w+ ){1,3}workload|without (?:a |any )?workload"
    r"|get (?:workloads?|wl)\b[^$]{0,80}?(?:No resources found|nothing|empty)"
)
_UNLABELLED = (
    r"(?:\bwithout|\bno|\bmissing|\bforg[eo]t\w*|\blacks?|\bomit\w*|\bleft (?:out|off)"
    r"|(?:\bnot|n't) (?:have|set|add|carry))"
    r" (?:[\w`]+ ){0,3}`?(?:kueue\.x-k8s\.io/)?queue(?:[- ]name`?(?: label)?| label)|\bunlabell?ed (?:\w+ )?jobs?"
)
_BYPASSES = (
    r"\bbypass|\bskip\w* (?:the )?(?:queue|kueue|quota)|\bignor\w+ (?:the |our )?(?:\w+ )?(?:quota|queue)"
    r"|\b(?:r[au]ns?|running|start\w*|scheduled)\b[^.]{0,40}(?:immediately|(?:right|straight) away|at once"
    r"|anyway|regardless"
    r"|although|even though|despite)"
    r"|(?:over|above|beyond|exceed\w*|more GPUs [^.]{0,20}than) (?:the |our |its )?(?:\w+ )?quota"
)


@sign()
def running_outside_the_queue(case: Case) -> Iterator[Hit]:
    """A Job with no queue label runs on devices that its namespace's queues have no quota left for."""
    for job in case.dump.of_kind("Job"):
        # A pod that is Pending counts as active.
        running = number(job.obj, "status", "ready", default=number(job.obj, "status", "active"))
        if QUEUE_LABEL in labels(job) or not running or _has_workload(case, job):
            continue
        spare = case.once(_spare_quota).get(job.namespace, Counter())
        for name, amount in requests(dig(job.obj, "spec", "template", "spec")).items():
            if "/" in name and name in spare and amount * running > spare[name]:
                fact = f"runs with no queue label and no Workload, on more {name} than the quota has left"
                yield Hit(Basis.SHOWN, (cite(job, fact),))
    if WORKLOAD.is_surveyed(case) or not in_play(case) or case.mentions(r"manageJobsWithoutQueueName\W{1,5}true"):
        return
    jobs = [job for job in case.dump.of_kind("Job") if job.name]
    bare = [cite(job, "has no queue label") for job in jobs if QUEUE_LABEL not in labels(job)]
    for row in case.dump.rows("Job"):
        if row.cells.get("QUEUE-NAME") in ("", "<none>") and row["STATUS"] != "Suspended":
            bare.append(cite_row(row))
    unlabelled = bare[0] if bare else case.says(_UNLABELLED)
    labelled = len(jobs) > len(bare) or case.told(
        rf"{QUEUE_LABEL}[:=]|(?:has|have|with|carries) the queue(?:-name)? label"
    )
    other_kind = case.mentions(r"\bray|pytorch|jobset|mpijob|deployment|statefulset|integration|NamespaceSelector")
    bypass = case.told(_BYPASSES) or case.says(r"(?:\bnever|\bnot|n't) (?:\w+ )?(?:suspended|queued)")
    if bypass and (cause := unlabelled or (not labelled and not other_kind and case.says(_NO_WORKLOAD))):
        yield Hit(Basis.TOLD, (cause, bypass), WAITING, explains=bool(unlabelled))


def _has_workload(case: Case, job: Found) -> bool:
    """A Job that belongs to a JobSet or the like is queued through that."""
    return (job.namespace, "Job", job.name) in case.once(workloads_by_owner) or owner(job)[0] not in ("", "CronJob")


def _spare_quota(case: Case) -> dict[str, Counter[str]]:
    """In thousandths, by namespace."""
    names: dict[str, set[str]] = defaultdict(set)
    for local in case.dump.of_kind("LocalQueue"):
        names[local.namespace].add(word(local.obj, "spec", "clusterQueue"))
    spare: dict[str, Counter[str]] = defaultdict(Counter)
    for namespace, queues in names.items():
        for queue in filter(None, (case.named("ClusterQueue", "", name) for name in queues)):
            reserved = items(queue.obj, "status", "flavorsReservation")
            for flavors, field, scale in ((flavors_of(queue), "nominalQuota", 1000), (reserved, "total", -1000)):
                for each in (resource for flavor in flavors for resource in items(flavor, "resources")):
                    spare[namespace][word(each, "name")] += int(quantity(each.get(field)) * scale)
    return spare


@sign()
def suspended_without_workload(case: Case) -> Iterator[Hit]:
    """A Job was given the queue `default` and suspended, and Kueue made no Workload for it."""
    stranded = [
        job
        for job in case.dump.of_kind("Job")
        if labels(job).get(QUEUE_LABEL) == "default" and dig(job.obj, "spec", "suspend") is True
        if not _has_workload(case, job) and not is_deleting(job.obj)
    ]
    selects = any("managedJobsNamespaceSelector" in each for each in case.once(_configurations))
    for job in stranded:
        if WORKLOAD.is_surveyed(case, job.namespace) and (selects or not case.once(_configurations)):
            fact = cite(job, "is suspended in the queue `default`, and has no Workload")
            yield Hit(Basis.SHOWN if selects else Basis.TOLD, (fact,))
    default_queue = r"(?:queue(?:-name)?|named|called)\W{1,4}default\b|\bdefault\W{1,2}(?:local ?)?queue"
    defaulted = stranded or case.row("LocalQueue", "", "default") or case.mentions(default_queue)
    unmanaged = case.mentions("managedJobsNamespaceSelector") or case.says(
        r"unmanaged|(?:\bnot|n't) (?:\w+ ){0,2}manage|\bexclud|opt(?:ed)?[- ]out|outside [^.]{0,30}selector"
    )
    missing = case.says(_NO_WORKLOAD)
    if WORKLOAD.is_surveyed(case) or case.once(holds) or not (defaulted and in_play(case) and case.mentions("suspend")):
        return
    if (unmanaged or (missing and case.says(_UNLABELLED))) and (told := missing or case.told("suspend")):
        yield Hit(Basis.TOLD, (told,), WAITING, explains=True)


@sign()
def fraction_charged_as_whole(case: Case) -> Iterator[Hit]:
    """A Workload's usage is what a transformation gives for its request rounded up."""
    rules = [rule for each in case.once(_configurations) for rule in items(each, "resources", "transformations")]
    for workload in filter(holds_quota, workloads(case) if rules else ()):
        for fact in _overcharges(workload, rules):
            yield Hit(Basis.SHOWN, (cite(workload, fact),), explains=True)
    if WORKLOAD.is_surveyed(case) or not case.mentions(r"\btransformations?\b") or not in_play(case):
        return
    fraction = case.mentions(r"\b[1-9]\d{1,3}(?<!000)m\b(?! ago)|\b\d\.\d{1,3} ?(?:cpu|core)|cpu\W{1,4}\d\.\d|fraction")
    wrong = (
        r"\bround|overcharg|\b(?:charged|billed|counted|costs?|books?|booked)\b|instead of|\bexpected \W?\d"
        r"|too (?:much|high)"
    )
    if fraction and (told := case.told(wrong)) and all(held.why <= Hold.TOO_SMALL for held in case.once(holds)):
        yield Hit(Basis.TOLD, (told,), WAITING, explains=True)


def _overcharges(workload: Found, rules: list[Obj]) -> Iterator[str]:
    specs = {word(each, "name"): dig(each, "template", "spec") for each in items(workload.obj, "spec", "podSets")}
    for assignment in items(workload.obj, "status", "admission", "podSetAssignments"):
        asked, pods = requests(specs.get(word(assignment, "name"))), number(assignment, "count") or 1
        for rule in rules:
            amount = asked[word(rule, "input")]
            for output, factor in mapping(rule, "outputs").items():
                charged = dig(assignment, "resourceUsage", output)
                if amount % 1000 and 0 < quantity(charged) == math.ceil(amount / 1000) * quantity(factor) * pods:
                    yield f"is charged {charged} {output} for {amount}m of {word(rule, 'input')}, at {factor} each"


def _configurations(case: Case) -> list[Obj]:
    documents = [found.obj for found in case.dump.of_kind("Configuration")]
    for config_map in case.dump.of_kind("ConfigMap"):
        for text in mapping(config_map.obj, "data").values():
            if "config.kueue.x-k8s.io" in str(text):
                with suppress(BadInput):
                    documents += parse_documents(str(text), str(config_map.place))
    return [each for each in documents if isinstance(each, dict)]
