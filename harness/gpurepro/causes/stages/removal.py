"""Deletions that do not end, and evictions that are refused."""

from collections.abc import Iterator
from dataclasses import replace

from gpurepro.causes.edits import patch
from gpurepro.causes.family import Family, families
from gpurepro.causes.nodes.fleet import node_of
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import label_selector, labels_of, matches
from gpurepro.causes.snapshot import Snapshot, conditions_of
from gpurepro.causes.stages.controllers import PATIENCE_SECONDS, component_down
from gpurepro.causes.stages.kubelet import on_lost_node
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, number, strings, word
from gpurepro.model.kinds import DAEMON_SET, DISRUPTION_BUDGET, NAMESPACE, NODE, POD
from gpurepro.objects import Obj, dig, is_deleting, name_of

_WAITS_FOR_CHILDREN = ("foregroundDeletion", "orphan")
_AUTOSCALERS_TAINTS = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted")


def undeleted(family: Family, obj: Obj) -> Explanation | None:
    """For an object that is being deleted."""
    if obj["kind"] == POD.kind and word(obj, "status", "phase") not in ("Succeeded", "Failed"):
        if lost := on_lost_node(family, obj):
            return lost
        # A pod's deletionTimestamp is the end of its grace period.
        if number(obj, "metadata", "deletionGracePeriodSeconds") and not _waited(family.snapshot, obj):
            return None
    snapshot = family.snapshot
    finalizers = [each for each in strings(obj, "metadata", "finalizers") if each not in _WAITS_FOR_CHILDREN]
    is_overdue = _waited(snapshot, obj) >= PATIENCE_SECONDS
    domains = {each.partition("/")[0] for each in finalizers}
    owners = [each for each in snapshot.kinds.components if domains & {kind.group for kind in each.all_kinds}]
    for owner in owners:
        if down := component_down(family, owner, f"Its finalizer {listed(finalizers)} stays"):
            return replace(down, cause=Cause.FINALIZER)
    # Those of Kubernetes and of a working component are on every deletion for a moment.
    groups = {kind.group for each in owners for kind in each.all_kinds}
    is_known = all(each.endswith("kubernetes.io") for each in domains - groups)
    if not finalizers or (is_known and not is_overdue):
        return None
    since = word(obj, "metadata", "deletionTimestamp")
    whose = "Its deletion" if obj is family.root else f"The deletion of its {obj['kind']}"
    return family.explain(
        Cause.FINALIZER,
        Confidence.CERTAIN if is_overdue else Confidence.LIKELY,
        f"{whose} waits for the finalizer {listed(finalizers)}.",
        facts=[("since", since)],
        evidence=[snapshot.cite(obj, f"has been deleted since {since}, and still has {listed(finalizers)}")],
        fixes=[
            Fix("get the controller that owns the finalizer to finish its clean-up"),
            Fix(
                f"if that controller is gone for good, take the finalizer off {Subject.of(obj)}",
                (patch(obj, {"metadata": {"finalizers": None}}),),
            ),
        ],
        ask="kubectl get pods,jobs -A -o yaml",
        shared=listed(finalizers),
    )


def undeleted_others(snapshot: Snapshot) -> Iterator[Explanation]:
    """Such as a namespace or a queue. Most wait for what uses them, so only a long wait is a cause."""
    known = families(snapshot)
    for obj in filter(is_deleting, snapshot.graph):
        subject = Subject.of(obj)
        if known.has(obj) or subject in known.by_subject or _waited(snapshot, obj) < PATIENCE_SECONDS:
            continue
        family = Family(snapshot, subject, obj)
        found = undeleted(family, obj) or (_ending_namespace(family, obj) if subject.kind == NAMESPACE.kind else None)
        if found:
            yield replace(found, state="Terminating")


def eviction_refused(family: Family) -> Explanation | None:
    """A cordon is all that objects show of a drain."""
    snapshot = family.snapshot
    draining = snapshot.once(_draining)
    if not draining or family.subject.kind == DAEMON_SET.kind:
        return None
    for pod in (each for each in family.pods if node_of(each) in draining):
        budgets = [
            each
            for each in snapshot.within(family.subject.namespace, DISRUPTION_BUDGET)
            if dig(each, "spec", "selector") is not None
            if matches(label_selector(each["spec"]["selector"]), labels_of(pod))
        ]
        spent = [each for each in budgets if number(each, "status", "disruptionsAllowed", default=1) == 0]
        if spent or len(budgets) > 1:
            return _budget_refuses(family, pod, (spent or budgets)[0], len(budgets))
    return None


def _budget_refuses(family: Family, pod: Obj, budget: Obj, covering: int) -> Explanation:
    healthy, wanted = number(budget, "status", "currentHealthy"), number(budget, "status", "desiredHealthy")
    loosened = patch(budget, {"spec": {"minAvailable": None, "maxUnavailable": 1}})
    return family.explain(
        Cause.DISRUPTION_BUDGET,
        Confidence.LIKELY,
        f"Its node {node_of(pod)} is cordoned, and the PodDisruptionBudget {name_of(budget)} lets no pod be evicted.",
        facts=[
            ("budget", f"it keeps {wanted} healthy, of {healthy}"),
            ("besides", f"{covering} budgets cover the pod, and the Eviction API refuses that" * (covering > 1)),
        ],
        evidence=[family.snapshot.cite(pod, f"is on {node_of(pod)}"), family.snapshot.cite(budget, "covers it")],
        fixes=[
            Fix("run one more replica elsewhere, so that one can be spared"),
            Fix(f"set maxUnavailable: 1 in PodDisruptionBudget {name_of(budget)}", (loosened,)),
        ],
        ask="kubectl drain NODE --ignore-daemonsets --dry-run=server",
        where=Subject.of(budget),
    )


def _ending_namespace(family: Family, namespace: Obj) -> Explanation | None:
    reasons = [word(each, "reason") for each in conditions_of(namespace) if word(each, "status") == "True"]
    if not reasons:
        return None
    return family.explain(
        Cause.FINALIZER,
        Confidence.CERTAIN,
        "Its deletion waits for what is left in it, or for an API that does not answer.",
        facts=[("it says", listed(reasons))],
        evidence=[family.snapshot.cite(namespace, f"is Terminating: {listed(reasons)}")],
        fixes=[Fix("remove what its conditions name, and any APIService that is not Available")],
        where=family.subject,
    )


def _waited(snapshot: Snapshot, obj: Obj) -> float:
    return snapshot.age(word(obj, "metadata", "deletionTimestamp"))


def _draining(snapshot: Snapshot) -> set[str]:
    return {
        name_of(node)
        for node in snapshot.graph.of_kind(NODE)
        if dig(node, "spec", "unschedulable") is True
        or any(word(each, "key") in _AUTOSCALERS_TAINTS for each in items(node, "spec", "taints"))
    }
