"""Following each workload down to the first stage that holds it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gpurepro.causes.blockers import followed
from gpurepro.causes.family import Family, created, families
from gpurepro.causes.hooks import hooks_of
from gpurepro.causes.nodes.fleet import has_ended, has_succeeded, is_lost, node_of, seems_ready
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.snapshot import STALE_SECONDS, Snapshot, conditions_of, is_from_a_cluster
from gpurepro.causes.stages import controllers, creation, kubelet, removal, rollout, scheduling
from gpurepro.causes.statements import complaints
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import State
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DAEMON_SET, DEPLOYMENT, NODE, POD
from gpurepro.objects import Obj, dig, is_deleting, is_true

_ORDER = {cause: at for at, cause in enumerate(Cause)}
_MOST_SHAPES = 8


def explain(snapshot: Snapshot) -> list[Explanation]:
    """One for each workload that is not running as it should, the best first."""
    found = list(filter(None, map(_explain, list(families(snapshot).by_subject.values()))))
    found += (*creation.refused_schedules(snapshot), *removal.undeleted_others(snapshot))
    found += (each for hooks in hooks_of(snapshot) if hooks.others for each in hooks.others(snapshot))
    return followed(sorted(map(_settled, found), key=_rank))


def explain_one(snapshot: Snapshot, member: Obj) -> Explanation | None:
    """Of the workload that this is, or was made from. Its blockers are not followed."""
    found = _explain(families(snapshot).of(member))
    return followed([_settled(found)])[0] if found else None


def unexplained(snapshot: Snapshot, explained: Iterable[Explanation]) -> list[Subject]:
    """Workloads that ask to run and do not, for no reason that the objects show."""
    told = {each.subject for each in explained}
    others = (each for each in families(snapshot).by_subject.values() if each.subject not in told)
    return sorted(
        each.subject for each in others if (each.head or each.pods) and _is_waiting(each) and not each.is_suspended
    )


def _explain(family: Family) -> Explanation | None:
    if _shows_no_state(family):
        return None
    deleting = [each for each in (family.root, *family.members) if each and is_deleting(each)]
    if family.root and is_deleting(family.root):
        return _as("Terminating", _best(removal.undeleted(family, each) for each in deleting))
    if family.state is State.SUCCEEDED:
        return None
    if family.state is State.FAILED:
        return _as("Failed", _why_it_failed(family))
    found = _best(kubelet.on_lost_node(family, pod) for pod in family.snapshot.once(_stranded).get(family.subject, ()))
    if found or (_is_waiting(family) and (found := _held(family))):
        return _as(_state_of(family), found)
    terminating = _best(removal.undeleted(family, each) for each in deleting)
    return _as("Terminating", terminating) or _as("Running", removal.eviction_refused(family)) or _last_word(family)


def _held(family: Family) -> Explanation | None:
    """By a component's queue, then where its pods are, then where they are made."""
    queued = _best(hooks.holds(family) for hooks in hooks_of(family.snapshot) if hooks.holds)
    if family.is_suspended or (queued and queued.confidence > Confidence.POSSIBLE):
        return queued
    found = _best(_pods_causes(family))
    if not found or found.cause is Cause.GANG_INCOMPLETE or found.confidence is Confidence.POSSIBLE:
        found = _best((creation.refused(family), found, queued))
    failure = _last_failure(family)
    if failure and failure.cause is Cause.DEVICE_ADMISSION and found and found.cause is Cause.NAMESPACE_QUOTA:
        return failure  # the pods that the kubelet refused have filled the quota
    return found or failure or controllers.unreconciled(family)


def _pods_causes(family: Family) -> Iterator[Explanation | None]:
    shapes: dict[str, list[Obj]] = {}
    for pod in (each for each in family.pods if not is_true(each, "Ready")):
        if node_of(pod):
            yield _unless_outdated(family, pod, kubelet.not_started(family, pod))
        elif items(pod, "spec", "schedulingGates"):
            yield controllers.gated(family, pod)
        else:
            spec = mapping(pod, "spec")
            shape = (family.snapshot.fleet.requests(spec), spec.get("nodeSelector"), spec.get("tolerations"))
            shapes.setdefault(repr(shape), []).append(pod)
    for pods in list(shapes.values())[:_MOST_SHAPES]:
        # Like pods can still differ in their claims, or in the node that each is meant for.
        for pod in pods[:_MOST_SHAPES]:
            if found := scheduling.unscheduled(family, pod, 1 if family.subject.kind == DAEMON_SET.kind else len(pods)):
                yield _unless_outdated(family, pod, found)
                break


def _unless_outdated(family: Family, pod: Obj, found: Explanation | None) -> Explanation | None:
    return found and (rollout.stale_pod(family, pod) or found)


def _last_failure(family: Family) -> Explanation | None:
    """Of the newest pod that has come to anything, unless that one did well, or failed long before one that lives."""
    decided = (pod for pod in family.all_pods if (has_ended(pod) and not is_deleting(pod)) or is_true(pod, "Ready"))
    newest = max(decided, key=lambda pod: (created(pod), has_ended(pod)), default=None)
    if not newest or word(newest, "status", "phase") != "Failed":
        return None
    failed_at = max([created(newest), *(word(each, "lastTransitionTime") for each in conditions_of(newest))])
    age = family.snapshot.age
    is_over = any(age(failed_at) - age(created(pod)) > STALE_SECONDS for pod in family.pods)
    return None if is_over else kubelet.failed(family, newest)


def _why_it_failed(family: Family) -> Explanation | None:
    """Its pods may have been deleted since."""
    failures = (
        kubelet.failed(family, pod)
        for pod in sorted(family.all_pods, key=created)
        if word(pod, "status", "phase") == "Failed" and not is_deleting(pod)
    )
    return next(filter(None, failures), None) or next(complaints(family, family.head or {}), None)


def _last_word(family: Family) -> Explanation | None:
    """Where no workload is shown, or none of a known kind, the last pod to end stands for it."""
    if family.state is not State.UNKNOWN or family.pods or any(map(has_succeeded, family.all_pods)):
        return None
    return _as("Failed", _last_failure(family))


def _is_waiting(family: Family) -> bool:
    """A workload can count as running while it lacks workers, or while an update's new pods do not run."""
    head, snapshot = family.head, family.snapshot
    if family.state.has_ended or _shows_no_state(family):
        return False
    if not all(map(seems_ready, family.pods)):
        return True
    if not head or family.state is State.UNKNOWN:
        return not family.pods and len(family.members) > len(family.all_pods)
    if family.state is State.RUNNING and not snapshot.kinds.component_of(head):
        return rollout.is_surging(family) and head["kind"] == DEPLOYMENT.kind and not dig(head, "spec", "paused")
    if family.state is State.RUNNING:
        return 0 < len(family.pods) + sum(map(has_succeeded, family.all_pods)) < family.wanted
    made = max(len(family.pods), number(head, "status", "active") * snapshot.is_partial(head))
    return not family.pod_sets or made < family.wanted or family.is_suspended


def _shows_no_state(family: Family) -> bool:
    return not any(is_from_a_cluster(each) or is_deleting(each) for each in family.members)


def _stranded(snapshot: Snapshot) -> dict[Subject, list[Obj]]:
    """A pod of each workload that is on a node that is not ready, or is gone."""
    fleet = snapshot.fleet
    pods = [pod for node, pods in zip(fleet.nodes, fleet.pods_on, strict=True) if is_lost(node) for pod in pods]
    if snapshot.lists(NODE):
        pods += (pod for pod in snapshot.graph.of_kind(POD) if node_of(pod) not in fleet.index and node_of(pod))
    return {families(snapshot).of(pod).subject: [pod] for pod in pods if not has_ended(pod) and not is_deleting(pod)}


def _state_of(family: Family) -> str:
    if family.is_suspended:
        return "Suspended"
    if any(is_true(pod, "Ready") for pod in family.pods):
        return "not ready" if all(map(node_of, family.pods)) else "partly Pending"
    if not family.pods:
        return "short of pods" if family.head and family.snapshot.graph.of_kind(POD) else "not running"
    return "not ready" if all(map(node_of, family.pods)) else "Pending"


def _as(state: str, found: Explanation | None) -> Explanation | None:
    return found and replace(found, state=found.state or state)


def _best(found: Iterable[Explanation | None]) -> Explanation | None:
    """The earliest stage among those that are more than possible: later pods often wait for an earlier one."""
    weighed = [each for each in found if each]
    return min(weighed, key=lambda each: (each.confidence is Confidence.POSSIBLE, _ORDER[each.cause]), default=None)


def _settled(found: Explanation) -> Explanation:
    return replace(found, ask="") if found.confidence is Confidence.CERTAIN else found


def _rank(found: Explanation) -> tuple[bool, int, Subject]:
    return found.state == "Failed", -found.confidence, found.subject
