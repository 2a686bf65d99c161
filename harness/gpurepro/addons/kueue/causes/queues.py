"""Queues that are missing, stopped, inactive or closed to a namespace."""

from collections.abc import Iterator
from dataclasses import replace

from gpurepro.addons.kueue.causes.quota import flavors_of
from gpurepro.addons.kueue.causes.unqueued import labelling
from gpurepro.addons.kueue.causes.workloads import QUEUE_LABEL
from gpurepro.addons.kueue.component import ADMISSION_CHECK, CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE, TOPOLOGY
from gpurepro.causes.edits import patch, set_field
from gpurepro.causes.family import Family
from gpurepro.causes.records import Create, Explanation, Fix, Patch, Subject
from gpurepro.causes.selectors import HOSTNAME, NAMESPACE_NAME, label_selector, labels_of, spelled_terms
from gpurepro.causes.snapshot import is_from_a_cluster
from gpurepro.causes.statements import said_in, weighed
from gpurepro.causes.wording import absent, listed, listing, nearest
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import Kind
from gpurepro.model.fields import items, strings, word
from gpurepro.model.kinds import NAMESPACE
from gpurepro.objects import Obj, condition, dig, is_deleting, is_true, name_of

_ASK = listing(LOCAL_QUEUE, CLUSTER_QUEUE, FLAVOR)


def local_queue_missing(family: Family, workload: Obj, name: str) -> Explanation:
    snapshot, namespace = family.snapshot, family.subject.namespace
    others = sorted(map(name_of, snapshot.within(namespace, LOCAL_QUEUE)))
    queues = sorted(snapshot.graph.of_kind(CLUSTER_QUEUE), key=lambda each: name_of(each) not in (name, namespace))
    confidence, meant = snapshot.absence(LOCAL_QUEUE), nearest(name, others, 0 if len(others) == 1 else 0.6)
    fixes = []
    if meant and family.head and QUEUE_LABEL in labels_of(family.head):
        fixes.append(labelling(family, meant))
    new = [_like(each, LOCAL_QUEUE).new(name, namespace, spec={"clusterQueue": name_of(each)}) for each in queues[:1]]
    fixes.append(Fix(f"create the LocalQueue {name} in the namespace {namespace}", tuple(map(Create, new))))
    return family.explain(
        Cause.QUEUE_MISSING,
        confidence,
        f"Its LocalQueue {name} {absent(confidence)}.",
        facts=[("there are", listed(others))],
        evidence=[snapshot.cite(workload, f"names the LocalQueue {name}")],
        fixes=fixes,
        ask=_ASK,
        where=Subject(LOCAL_QUEUE.kind, namespace, name),
    )


def cluster_queue_missing(family: Family, local: Obj) -> Explanation:
    snapshot, name = family.snapshot, word(local, "spec", "clusterQueue")
    others = sorted(map(name_of, snapshot.graph.of_kind(CLUSTER_QUEUE)))
    confidence, meant = snapshot.absence(CLUSTER_QUEUE), nearest(name, others)
    repoint = replace(patch(local, {"spec": {"clusterQueue": meant}}), resubmit=True)
    return family.explain(
        Cause.QUEUE_MISSING,
        confidence,
        f"Its LocalQueue {name_of(local)} points to the ClusterQueue {name}, which {absent(confidence)}.",
        facts=[("there are", listed(others))],
        evidence=[snapshot.cite(local, f"names the ClusterQueue {name}")],
        fixes=[
            Fix(f"create the LocalQueue again, with the ClusterQueue {meant}", (repoint,)) if meant else None,
            Fix(f"create the ClusterQueue {name}"),
        ],
        ask=_ASK,
        where=Subject(CLUSTER_QUEUE.kind, "", name),
    )


def stopped(family: Family, queue: Obj) -> Explanation | None:
    """A LocalQueue or a ClusterQueue."""
    policy = word(queue, "spec", "stopPolicy")
    if policy in ("", "None") and not is_deleting(queue):
        return None
    state = "is being deleted" if is_deleting(queue) else f"has stopPolicy: {policy}"
    return family.explain(
        Cause.QUEUE_STOPPED,
        Confidence.CERTAIN,
        f"{Subject.of(queue)} {state}, so it admits nothing.",
        evidence=[family.snapshot.cite(queue, state)],
        fixes=[
            Fix("submit it to another queue")
            if is_deleting(queue)
            else Fix(f"set stopPolicy: None in {Subject.of(queue)}", (patch(queue, {"spec": {"stopPolicy": "None"}}),))
        ],
        where=Subject.of(queue),
    )


def inactive(family: Family, queue: Obj) -> Explanation | None:
    """A queue that says that it is active lacks nothing, whatever a dump leaves out."""
    if is_true(queue, "Active"):
        return None
    found = max(_lacking(family, queue), key=lambda each: each.confidence, default=None)
    if not condition(queue, "Active"):
        return found if found and found.confidence > Confidence.POSSIBLE else None
    told = said_in(family, queue, "Active")
    if found and found.confidence > Confidence.POSSIBLE:
        return replace(weighed(found, told) or found, where=Subject.of(queue))
    reason = word(condition(queue, "Active"), "reason")
    return family.explain(
        Cause.QUEUE_INACTIVE,
        Confidence.CERTAIN,
        f"ClusterQueue {name_of(queue)} is inactive: {reason}.",
        facts=[("it says", told.summary if told else "")],
        evidence=[family.snapshot.cite(queue, f"has Active: False, for {reason}")],
        fixes=told.fixes if told else [Fix(f"mend what the condition Active of ClusterQueue {name_of(queue)} names")],
        where=Subject.of(queue),
    )


def namespace_left_out(family: Family, queue: Obj) -> Explanation | None:
    snapshot, name = family.snapshot, family.subject.namespace
    namespace, selector = snapshot.graph.find(NAMESPACE, name), dig(queue, "spec", "namespaceSelector")
    labels = snapshot.namespace_labels(name)
    unmet = [each for each in label_selector(selector) if not each.accepts(labels.get(each.key))]
    if not unmet and (selector is not None or snapshot.is_partial(queue)):
        return None
    wanted = {each.key: (*each.values, "true")[0] if each.operator in ("In", "Exists") else None for each in unmet}
    can_label = bool(wanted) and NAMESPACE_NAME not in wanted
    label = Patch(NAMESPACE.api_version, Subject(NAMESPACE.kind, "", name), {"metadata": {"labels": wanted}})
    confidence = Confidence.CERTAIN if is_from_a_cluster(namespace) or not can_label else Confidence.POSSIBLE
    widen = set_field(queue, ("spec", "namespaceSelector"), {})
    return family.explain(
        Cause.QUEUE_NAMESPACE,
        confidence if unmet else Confidence.LIKELY,
        f"The namespaceSelector of ClusterQueue {name_of(queue)} leaves out the namespace {name}.",
        facts=[("it selects", spelled_terms([label_selector(selector)]) or "nothing: it has no namespaceSelector")],
        evidence=[snapshot.cite(namespace, f"does not have {listed(unmet)}")] if namespace and unmet else [],
        fixes=[
            Fix(f"label the namespace {name} so that it has {listed(unmet)}", (label,)) if can_label else None,
            Fix(f"widen the namespaceSelector of ClusterQueue {name_of(queue)}", (widen,)),
        ],
        ask=listing(NAMESPACE),
        where=Subject.of(queue),
    )


def _lacking(family: Family, queue: Obj) -> Iterator[Explanation]:
    graph = family.snapshot.graph
    for name in (word(each, "name") for each in flavors_of(queue)):
        if not (flavor := graph.find(FLAVOR, name)):
            yield _names_missing(family, queue, FLAVOR, name, {})
        elif (topology := word(flavor, "spec", "topologyName")) and not graph.find(TOPOLOGY, topology):
            yield _names_missing(family, queue, TOPOLOGY, topology, {"levels": [{"nodeLabel": HOSTNAME}]})
    rules = items(queue, "spec", "admissionChecksStrategy", "admissionChecks")
    for name in (*strings(queue, "spec", "admissionChecks"), *(word(each, "name") for each in rules)):
        if not (check := graph.find(ADMISSION_CHECK, name)):
            yield _names_missing(family, queue, ADMISSION_CHECK, name, None)
        elif is_from_a_cluster(check) and not is_true(check, "Active"):
            yield family.explain(
                Cause.QUEUE_INACTIVE,
                Confidence.CERTAIN,
                f"ClusterQueue {name_of(queue)} is inactive, because its AdmissionCheck {name} is.",
                evidence=[family.snapshot.cite(check, "is not Active")],
                fixes=[
                    Fix(f"get the controller {word(check, 'spec', 'controllerName')} to make the check Active"),
                    without_checks(queue),
                ],
            )


def without_checks(queue: Obj) -> Fix:
    change = patch(queue, {"spec": {"admissionChecksStrategy": None, "admissionChecks": None}})
    return Fix(f"take the admission checks out of ClusterQueue {name_of(queue)}", (change,))


def _names_missing(family: Family, queue: Obj, kind: Kind, name: str, spec: Obj | None) -> Explanation:
    confidence = family.snapshot.absence(kind)
    changes = () if spec is None else (Create(_like(queue, kind).new(name, spec=spec)),)
    return family.explain(
        Cause.QUEUE_INACTIVE,
        confidence,
        f"ClusterQueue {name_of(queue)} is inactive: it needs the {kind.kind} {name}, which {absent(confidence)}.",
        facts=[("there are", listed(sorted(map(name_of, family.snapshot.graph.of_kind(kind)))))],
        evidence=[family.snapshot.cite(queue, f"needs the {kind.kind} {name}")],
        fixes=[Fix(f"create the {kind.kind} {name}", changes), without_checks(queue) if spec is None else None],
        ask=listing(kind),
        missing=name,
    )


def _like(obj: Obj, kind: Kind) -> Kind:
    """The kind, at the version that this cluster serves."""
    return replace(kind, api_version=word(obj, "apiVersion") or kind.api_version)
