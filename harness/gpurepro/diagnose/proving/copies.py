"""A copy of a cluster on which fixes are tried, each from the same state."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus

from gpurepro.causes.explaining import explain
from gpurepro.causes.nodes.fleet import has_ended
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.cluster.redaction import redacted
from gpurepro.diagnose.proving.changes import Changes, Original, is_submitted_again
from gpurepro.errors import GpureproError
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.model import Graph, State
from gpurepro.model.fields import word
from gpurepro.model.kinds import CLAIM
from gpurepro.objects import Obj
from gpurepro.replay import Deployed, Prepared, Replay, replay, settle
from gpurepro.replay.deploying import apply_all
from gpurepro.replay.loading import identity
from gpurepro.replay.reasons import snapshot_of
from gpurepro.replay.settling import nudge
from gpurepro.stack.captured import CapturedState, captured_state

_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


@dataclass(frozen=True)
class Standing:
    """How the copy's workloads stand, at rest."""

    running: frozenset[Subject]
    causes: dict[Subject, Explanation]


@dataclass(frozen=True)
class Trial:
    after: Standing | None
    """None if the fix was refused."""
    refusal: str = ""
    provisions: bool = False


@dataclass(frozen=True)
class _Reading:
    graph: Graph
    standing: Standing
    marks: dict[Subject, object]
    """For each workload and claim, all that a fix could change and another could gain from."""


class Copy:
    def __init__(self, prepared: Prepared, original: Original, progress: Callable[[str], None]) -> None:
        self._prepared, self._original, self._progress = prepared, original, progress
        self._held = ExitStack()
        self._live: Replay | None = None
        self._last: tuple[Changes, _Reading] | None = None

    def close(self) -> None:
        self._live = self._last = None
        self._held.close()

    def standing(self) -> Standing:
        """Before any fix. The last one is undone first; if that leaves a difference, there is a new cluster."""
        if self._live and self._last and not self._undo(self._live, *self._last):
            self._progress("the fix left a trace, so the copy is made again")
            self.close()
        if not self._live:
            self._live = self._held.enter_context(replay(self._prepared, progress=self._progress))
            self._start = _read(self._live)
            self._graph = self._start.graph
        self._last = None
        return self._start.standing

    def try_fix(self, subject: Subject, fix: Fix) -> Trial:
        """On the copy as `standing` left it. Raises CannotCarry."""
        assert self._live
        assert not self._last
        cluster, changes = self._live.cluster, Changes(self._live, self._graph, self._original)
        self._last = changes, self._start
        try:
            for change in fix.changes:
                changes.make(change)
        except ApiError as error:
            if isinstance(error, NotServed) or error.status not in _REFUSALS:
                raise
            return Trial(None, redacted(str(error), cluster.secrets))
        # The add-ons must have seen the fix before the workload is looked at again.
        cluster.settle()
        workloads = self._live.deployed.workloads
        nudge(cluster, [each for each in workloads if subject_of(each) == subject])
        settle(cluster, workloads)
        self._last = changes, _read(self._live)
        return Trial(self._last[1].standing, provisions=changes.provisions)

    def _undo(self, live: Replay, changes: Changes, after: _Reading) -> bool:
        cluster, start = live.cluster, self._start.marks
        disturbed = {subject for subject, mark in start.items() if after.marks.get(subject) != mark}
        disturbed |= {Subject.of(self._graph.root(each)) for each in changes.touched}
        if disturbed & self._start.standing.running:  # those that waited would take the place of those that ran
            disturbed |= set(map(subject_of, live.deployed.workloads)) - self._start.standing.running
        again = [each for each in live.deployed.applied if is_submitted_again(each) and subject_of(each) in disturbed]
        claims = [each for each in again if each["kind"] == CLAIM.kind]
        workloads = [each for each in again if each["kind"] != CLAIM.kind]
        try:
            changes.undo()
            cluster.delete(*reversed(workloads))
            cluster.delete(*claims)
            apply_all(cluster, claims, Deployed())
            cluster.settle()
            waves = [[each for each in workloads if captured_state(each) is state] for state in CapturedState]
            for wave in list(filter(None, waves)) or [[]]:
                apply_all(cluster, wave, Deployed())
                settle(cluster, live.deployed.workloads)
            now = _read(live)
        except GpureproError:
            return False
        self._graph = now.graph
        return now.marks == start and not changes.lasts


def subject_of(manifest: Obj) -> Subject:
    """Of a workload or a claim, as the cluster will have it."""
    _, kind, namespace, name = identity(manifest)
    return Subject(kind, namespace, name)


def _read(live: Replay) -> _Reading:
    snapshot = snapshot_of(live.cluster)
    graph, kinds = snapshot.graph, snapshot.kinds
    causes = {each.subject: each for each in explain(snapshot)}
    ours = set(map(subject_of, live.deployed.workloads))
    workloads = {subject: each for each in kinds.workloads_in(graph) if (subject := Subject.of(each)) in ours}
    running = frozenset(subject for subject, each in workloads.items() if kinds.state_of(each) is State.RUNNING)
    marks: dict[Subject, object] = {Subject.of(each): word(each, "status", "phase") for each in graph.of_kind(CLAIM)}
    for subject, each in workloads.items():
        places = Counter(word(pod, "spec", "nodeName") for pod in graph.pods(each) if not has_ended(pod))
        marks[subject] = subject in running, subject in causes and causes[subject].cause, places
    return _Reading(graph, Standing(running, causes), marks)
