"""Workloads that wait for Kueue, and have no Workload."""

import re
from collections import Counter
from dataclasses import replace

from gpurepro.addons.kueue.causes.settings import settings
from gpurepro.addons.kueue.causes.workloads import POD_GROUP_LABEL, QUEUE_LABEL
from gpurepro.addons.kueue.component import ADDON, GROUP, LOCAL_QUEUE, WORKLOAD, WORKLOAD_PRIORITY
from gpurepro.causes.edits import patch
from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import label_selector, labels_of, matches, spelled_terms
from gpurepro.causes.snapshot import Snapshot, is_from_a_cluster
from gpurepro.causes.stages.controllers import component_down
from gpurepro.causes.stages.references import missing
from gpurepro.causes.statements import complaints, weighed
from gpurepro.causes.wording import counted, listed, listing, nearest
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, number, strings, word
from gpurepro.model.kinds import NAMESPACE, POD, PRIORITY_CLASS
from gpurepro.objects import Obj, dig, name_of, namespace_of

_PRIORITY_LABEL = f"{GROUP}/priority-class"
_ASK = listing(WORKLOAD, LOCAL_QUEUE)
_UNDONE = "It has no Workload"


def gated_pods(family: Family) -> list[Obj]:
    gate = {"name": f"{GROUP}/admission"}
    return [pod for pod in family.pods if gate in items(pod, "spec", "schedulingGates")]


def queue_name(family: Family) -> str:
    holders = (family.head, *gated_pods(family)[:1])
    return next(filter(None, (labels_of(each).get(QUEUE_LABEL) for each in holders)), "")


def without_workload(family: Family, holder: Obj) -> Explanation | None:
    """`holder` is suspended or gated, and has a queue's name."""
    told = next(complaints(family, holder, ended_by=("CreatedWorkload",)), None)
    found = (
        _incomplete_group(family, holder)
        or _missing_priority(family, holder)
        or _unmanaged(family, holder)
        or component_down(family, ADDON, _UNDONE)
    )
    return weighed(found, told)


def never_seen(family: Family, holder: Obj) -> Explanation:
    """The last resort, where Workloads are shown or counted and it has none."""
    return family.explain(
        Cause.NOT_QUEUED,
        min(family.snapshot.absence(WORKLOAD), Confidence.LIKELY),
        "It waits for Kueue, which has made no Workload for it: its kind or its namespace may not be managed.",
        evidence=[family.snapshot.cite(holder, "has a queue's name, and no Workload")],
        fixes=[Fix("check integrations.frameworks and managedJobsNamespaceSelector, and then Kueue's log")],
        ask="kubectl get configmaps -A --field-selector metadata.name=kueue-manager-config -o yaml",
        shared=holder["kind"],
    )


def nameless(family: Family, workload: Obj) -> Explanation:
    """With `manageJobsWithoutQueueName`, Kueue holds even what names no queue."""
    queues = sorted(map(name_of, family.snapshot.within(family.subject.namespace, LOCAL_QUEUE)))
    return family.explain(
        Cause.NOT_QUEUED,
        Confidence.CERTAIN,
        f"Kueue holds it, and it has no {QUEUE_LABEL} label to say in which queue.",
        facts=[("queues", listed(queues))],
        evidence=[family.snapshot.cite(workload, "names no queue")],
        fixes=[labelling(family, queues[0]) if queues else Fix("create a LocalQueue, and label it with that name")],
        shared=family.subject.namespace,
    )


def labelling(family: Family, queue: str) -> Fix:
    changes = [patch(family.head, {"metadata": {"labels": {QUEUE_LABEL: queue}}})] if family.head else []
    return Fix(
        f"label the {family.subject.kind} {QUEUE_LABEL}={queue}",
        tuple(replace(each, resubmit=True) for each in changes),
    )


def unlabelled(family: Family) -> Explanation | None:
    """One that was submitted suspended, where there are queues, may have been meant for one."""
    snapshot, head = family.snapshot, family.head
    queues = sorted(map(name_of, snapshot.within(family.subject.namespace, LOCAL_QUEUE)))
    if not head or head is not family.root or word(head, "status", "startTime") or family.all_pods:
        return None
    in_template = next(filter(None, (labels_of(each.template).get(QUEUE_LABEL) for each in family.pod_sets)), "")
    annotated = word(head, "metadata", "annotations", QUEUE_LABEL)
    misspelt = nearest(QUEUE_LABEL, labels_of(head), 0.8)
    if not (meant := in_template or annotated or labels_of(head).get(misspelt) or "".join(queues[:1])):
        return None
    if not (in_template or annotated or misspelt) and number(head, "metadata", "generation") > 1:
        return None
    slip = "on its pod template" if in_template else "an annotation" if annotated else misspelt and f"spelt {misspelt}"
    return family.explain(
        Cause.NOT_QUEUED,
        Confidence.CERTAIN if slip else Confidence.POSSIBLE,
        f"It is suspended and has no {QUEUE_LABEL} label, so Kueue will never start it.",
        facts=[("it is", slip and f"{slip} instead"), ("queues", listed(queues))],
        evidence=[snapshot.cite(head, "is suspended, with no queue label")],
        fixes=[labelling(family, meant), Fix("resume it yourself")],
        ask=_ASK,
        shared=family.subject.namespace,
    )


def _missing_priority(family: Family, holder: Obj) -> Explanation | None:
    """Kueue cannot make a Workload without knowing its priority."""
    if name := labels_of(holder).get(_PRIORITY_LABEL):
        served = [word(each, "apiVersion") for each in family.snapshot.graph.of_kind(LOCAL_QUEUE)[:1]]
        kind = replace(WORKLOAD_PRIORITY, api_version=(*served, WORKLOAD_PRIORITY.api_version)[0])
        return missing(family, holder, kind, name, value=0)
    names = (word(each.spec, "priorityClassName") for each in family.pod_sets)
    return missing(family, holder, PRIORITY_CLASS, next(filter(None, names), ""), value=0)


def _unmanaged(family: Family, holder: Obj) -> Explanation | None:
    snapshot, config = family.snapshot, settings(family.snapshot)
    frameworks = strings(config, "integrations", "frameworks") + strings(config, "integrations", "externalFrameworks")
    kind = holder["kind"].lower()
    namespace = family.subject.namespace
    selector = label_selector(dig(config, "managedJobsNamespaceSelector"))
    is_selected = matches(selector, snapshot.namespace_labels(namespace))
    if (
        frameworks
        and holder["kind"] != POD.kind
        and not any(kind in re.split("[/.]", each.lower()) for each in frameworks)
    ):
        summary = f"Kueue does not manage its kind, {holder['kind']}, so nothing will start it."
        fact, fix = ("managed", listed(frameworks)), "add its kind to integrations.frameworks, and restart Kueue"
    elif is_from_a_cluster(snapshot.graph.find(NAMESPACE, namespace)) and not is_selected:
        summary = f"Kueue does not manage the namespace {namespace}, so nothing will start it."
        fact, fix = ("managed", spelled_terms([selector])), "bring the namespace under managedJobsNamespaceSelector"
    else:
        return None
    return family.explain(
        Cause.NOT_QUEUED,
        max(snapshot.absence(WORKLOAD), Confidence.LIKELY),
        summary,
        facts=[fact],
        evidence=[snapshot.cite(holder, "has a queue's name, and no Workload")],
        fixes=[Fix(fix), Fix("take the queue label off, and resume it yourself")],
        ask=_ASK,
    )


def _incomplete_group(family: Family, pod: Obj) -> Explanation | None:
    name, total = _group_name(pod), number(pod, "metadata", "annotations", f"{GROUP}/pod-group-total-count")
    present = family.snapshot.once(_group_sizes).get((namespace_of(pod), name), 0)
    if not name or present >= total:
        return None
    return family.explain(
        Cause.GANG_INCOMPLETE,
        family.snapshot.absence(POD),
        f"Kueue queues the pod group {name} only once all its pods exist.",
        facts=[("it needs", counted(total, "pod")), ("there are", str(present))],
        evidence=[family.snapshot.cite(pod, f"is one of a group of {total}")],
        fixes=[Fix(f"create its other {counted(total - present, 'pod')}, or correct pod-group-total-count")],
        ask=listing(POD),
        where=Subject("PodGroup", namespace_of(pod), name),
    )


def _group_name(pod: Obj) -> str:
    return word(mapping(pod, "metadata", "annotations") | mapping(pod, "metadata", "labels"), POD_GROUP_LABEL)


def _group_sizes(snapshot: Snapshot) -> Counter[tuple[str, str]]:
    return Counter((namespace_of(pod), _group_name(pod)) for pod in snapshot.graph.of_kind(POD))
