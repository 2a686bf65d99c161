"""What the status of each of Kubernetes' own workloads must say, given its pods."""

from collections.abc import Iterator

from gpurepro.model import Graph, Key
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, STATEFUL_SET, group_kind_of
from gpurepro.model.operations import Tally
from gpurepro.objects import Obj, condition, dig, is_deleting, is_true
from gpurepro.text import count

_ENDING = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
_INDEX = "batch.kubernetes.io/job-completion-index"
_REPLICATED = {kind.group_kind for kind in (DEPLOYMENT, REPLICA_SET, STATEFUL_SET)}


def is_job(obj: Obj) -> bool:
    return group_kind_of(obj) == JOB.group_kind


def job_needs(job: Obj) -> tuple[int, int]:
    """The pods that it should have now, and the most that it could have."""
    if any(is_true(job, each) for each in _ENDING):
        return 0, 0
    parallelism, succeeded = number(job, "spec", "parallelism", default=1), number(job, "status", "succeeded")
    if dig(job, "spec", "completions") is None:  # after its first success, such a Job replaces no pod
        return 0 if succeeded else parallelism, max(0, parallelism - succeeded)
    left = number(job, "spec", "completions") - succeeded - len(_indexes_in(job, "failedIndexes"))
    return max(0, min(parallelism, left)), max(0, min(parallelism, left))


def kubernetes_tallies(obj: Obj, graph: Graph) -> Iterator[Tally]:
    if is_deleting(obj):
        return
    # A pod may own workloads in its turn, and their pods are not counted here.
    makers = graph.children(obj) if group_kind_of(obj) == DEPLOYMENT.group_kind else [obj]
    pods = [each for maker in makers for each in graph.children(maker) if each["kind"] == POD.kind]
    active = [pod for pod in pods if not is_deleting(pod) and _phase(pod) not in ("Succeeded", "Failed")]
    ready = sum(is_true(pod, "Ready") for pod in active)
    if is_job(obj) and word(obj, "spec", "managedBy") in ("", "kubernetes.io/job-controller"):
        yield _count(obj, "active", len(active), "active pod")
        yield _count(obj, "ready", ready, "ready pod")
        yield from _job_progress(obj, pods, len(active))
    elif group_kind_of(obj) in _REPLICATED and not any(map(is_deleting, pods)):
        yield _count(obj, "replicas", len(active), "active pod")
        yield _count(obj, "readyReplicas", ready, "ready pod")
        if not dig(obj, "spec", "minReadySeconds"):
            yield _count(obj, "availableReplicas", ready, "ready pod")
    elif group_kind_of(obj) == DAEMON_SET.group_kind:
        # It counts nodes, and a surge puts two pods on one.
        with_ready, with_unready = (
            {word(pod, "spec", "nodeName") for pod in active if is_true(pod, "Ready") is is_ready}
            for is_ready in (True, False)
        )
        says, counted = number(obj, "status", "numberReady"), f"it has a ready pod on {count(len(with_ready), 'node')}"
        yield Tally(str(Key.of(obj)), "numberReady", says, len(with_ready - with_unready), len(with_ready), counted)


def _job_progress(job: Obj, pods: list[Obj], active: int) -> Iterator[Tally]:
    """Pods that were counted may be gone, so they give only the least."""
    key, spec = str(Key.of(job)), mapping(job, "spec")
    completions, has_ended = spec.get("completions"), any(is_true(job, each) for each in _ENDING)
    succeeded = [pod for pod in pods if _phase(pod) == "Succeeded" and not is_deleting(pod)]
    if spec.get("completionMode") == "Indexed":
        succeeded = [] if _was_edited_after_its_end(job) else succeeded
        done = sum(index < completions for index in set(map(_index, succeeded))) if isinstance(completions, int) else 0
    else:
        done = len(succeeded)
    yield Tally(
        key, "succeeded", number(job, "status", "succeeded"), done, None, f"it has {count(done, 'succeeded pod')}"
    )
    if "podFailurePolicy" not in spec:
        failed = sum(_phase(pod) == "Failed" and not is_deleting(pod) for pod in pods)
        failed -= len(_awaiting_a_retry(job, pods)) if "backoffLimitPerIndex" in spec and not has_ended else 0
        yield Tally(
            key, "failed", number(job, "status", "failed"), failed, None, f"it has {count(failed, 'failed pod')}"
        )
    done = max(done, number(job, "status", "succeeded"))
    if not active and (done >= completions if completions is not None else done):
        says = int(is_true(job, "Complete") or is_true(job, "Failed"))
        yield Tally(key, "Complete", says, 1, 1, f"it has the {count(done, 'succeeded pod')} that it asks for")
    elif has_ended and not active and not any(map(is_deleting, pods)):
        says = int(is_true(job, "Complete") or is_true(job, "Failed"))
        yield Tally(key, "Complete or Failed", says, 1, 1, "its end is decided, and its pods have stopped")
    elif not has_ended:
        suspend, says = int(bool(spec.get("suspend"))), int(is_true(job, "Suspended"))
        yield Tally(key, "Suspended", says, suspend, suspend, f"its spec is {'' if suspend else 'not '}suspended")


def _was_edited_after_its_end(job: Obj) -> bool:
    """Its range of indexes can still be changed then, and it does not count again."""
    ends = [word(condition(job, each), "lastTransitionTime") for each in _ENDING if is_true(job, each)]
    edits = (word(each, "time") for each in items(job, "metadata", "managedFields") if "subresource" not in each)
    return bool(ends) and max(edits, default="") > min(ends)


def _awaiting_a_retry(job: Obj, pods: list[Obj]) -> set[int]:
    """Such an index's last pod carries its count of failures, so the Job counts it only once it has been replaced."""
    there = [pod for pod in pods if not is_deleting(pod)]
    failed = {_index(pod) for pod in there if _phase(pod) == "Failed"}
    going_on = {_index(pod) for pod in there if _phase(pod) != "Failed"}
    return failed - going_on - _indexes_in(job, "failedIndexes") - _indexes_in(job, "completedIndexes")


def _index(pod: Obj) -> int:
    return number(pod, "metadata", "annotations", _INDEX)


def _count(obj: Obj, field: str, counted: int, noun: str) -> Tally:
    return Tally.exact(obj, field, number(obj, "status", field), counted, noun)


def _phase(pod: Obj) -> str:
    return word(pod, "status", "phase")


def _indexes_in(job: Obj, field: str) -> set[int]:
    """Its status has them as `1,3-5`."""
    bounds = [part.split("-") for part in word(job, "status", field).split(",") if part]
    return {index for each in bounds for index in range(int(each[0]), int(each[-1]) + 1)}
