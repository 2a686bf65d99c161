"""An experiment: exercises carried out on one cluster, into a history."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from gpurepro.cluster import Cluster
from gpurepro.cluster.redaction import redacted
from gpurepro.cluster.rest import HORIZON_SECONDS
from gpurepro.errors import ComponentDied, GpureproError, WaitTimedOut
from gpurepro.experiment.acting import Actor
from gpurepro.experiment.aspects import aspects_of
from gpurepro.experiment.history import (
    PLACED,
    Act,
    History,
    Moment,
    Outcome,
    Round,
    Snapshot,
    Trouble,
    TroubleKind,
    WorkloadView,
)
from gpurepro.experiment.logs import ErrorLog, component_of, gave_up_its_lease
from gpurepro.experiment.observing import Observer
from gpurepro.experiment.resting import Rested, Restless, await_rest
from gpurepro.experiment.rules import violations, violations_at
from gpurepro.experiment.submitting import submit_in_order, submit_side_by_side
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.kube.api import ApiError
from gpurepro.kube.timers import Timer
from gpurepro.model import Graph
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import LIMIT_RANGE, NAMESPACE, RESOURCE_QUOTA
from gpurepro.model.operations import Exercise, Step
from gpurepro.objects import Obj, is_deleting
from gpurepro.replay.deploying import Deployed, apply_all, deploy
from gpurepro.replay.loading import OwnManifests
from gpurepro.stack.captured import NODES, STATE


class Experiment:
    def __init__(
        self,
        cluster: Cluster,
        manifests: Sequence[Obj],
        *,
        progress: Callable[[str], None] = lambda _: None,
        patient: bool = False,
    ) -> None:
        """If `patient`, it lingers wherever a rule has just been broken."""
        self.history = History()
        self._cluster, self._progress, self._patient = cluster, progress, patient
        self.deployed = Deployed()
        self._manifests = manifests
        self._toolkit = toolkit = Toolkit.of(cluster.stack)
        self._workloads = toolkit.workloads_among(manifests)
        self._observer = Observer(toolkit, self._workloads)
        self._actor = Actor(cluster, toolkit, self._workloads, lambda: await_rest(cluster, self._observer))
        self._errors = ErrorLog(self._workloads)
        self._began = time.monotonic()
        self._graph, self._snapshot = Graph(), Snapshot()
        self._rewritten: set[str] = set()
        self._lingered: Moment | None = None
        self._excused: set[object] = set()

    def begin(self, *, deploying: bool = False) -> None:
        """Records the start. With `deploying` it first applies the manifests, in an order that every run repeats."""

        def submit(cluster: Cluster, workloads: Sequence[Obj], done: Deployed) -> None:
            submit_in_order(cluster, workloads, done)
            if any(
                {STATE, NODES} & mapping(each, "metadata", "annotations").keys() for each in self._workloads.values()
            ):
                self._rest(horizon=0)  # what waited comes next, and must find the others in their places

        self.history.rounds.append(Round([]))
        self._errors.since_last_time(self._cluster.backend.logs())  # those of a cluster's own start pass
        acts: list[Act] = []
        with self._recording(acts):
            if deploying:
                self.deployed = deploy(self._cluster, OwnManifests(list(self._manifests)), submit)
            for obj, error in self.deployed.refused:
                refusal = redacted(str(error), self._cluster.secrets)
                acts.append(Act(Step("submit", self._toolkit.name_of(obj)), Outcome.REFUSED, refusal))
            self._record(acts)

    def run(self, exercises: Sequence[Exercise], *, repeating_missed_timers: bool = False) -> list[Exercise]:
        """Returns those that it could not get to, because the cluster crashed, or did not return to its start."""
        rounds = self.history.rounds
        for index, exercise in enumerate(exercises):
            if self.history.trouble or not self.return_to_start():
                return list(exercises[index:])
            self.perform(exercise.steps)
            missed = repeating_missed_timers and any(moment.missed_a_timer for moment in rounds[-1].moments)
            if missed and not violations(History([rounds[0], rounds[-1]])) and self.return_to_start():
                del rounds[-1]
                self.perform(exercise.steps)
        return []

    def perform(self, steps: Sequence[Step], before_a_timer: Callable[[], object] = lambda: None) -> None:
        """One round, from the cluster as it is. `before_a_timer` is called at rest, ahead of each that is awaited."""
        self.history.rounds.append(Round([Moment(self._snapshot, seconds=self._seconds)]))
        acts: list[Act] = []
        with self._recording(acts):
            for index, step in enumerate(steps):
                is_stale = any(step.target in (act.step.target, *act.touched) for act in acts)
                acts.append(self._take(step, is_stale=is_stale))
                if not step.with_next or index == len(steps) - 1:
                    self._record(acts, before_a_timer)
                    acts.clear()

    def linger(self) -> None:
        """Looks at the last moment again, after the time in which a delay that no object shows would have ended."""
        moments = self.history.rounds[-1].moments
        if not moments[-1].trouble and moments[-1] is not self._lingered:
            with self._recording([]):
                until = time.monotonic() + HORIZON_SECONDS
                while time.monotonic() < until:
                    time.sleep(1)
                    self._cluster.backend.check_alive()
                self._rest(HORIZON_SECONDS)
                still = {each.line for each in self._errors.since_last_time(self._cluster.backend.logs(), at_least=1)}
                errors = tuple(each for each in moments[-1].errors if each.line in still)
                moments[-1] = self._lingered = replace(moments[-1], snapshot=self._snapshot, errors=errors)

    def look(self) -> None:
        """Puts the cluster as it is now, at rest or not, in the place of the last moment."""
        self._see(self._cluster.census().objects)
        if not self.history.rounds:
            self.history.rounds.append(Round([Moment(self._snapshot)]))
        moments = self.history.rounds[-1].moments
        moments[-1] = replace(moments[-1], snapshot=self._snapshot)

    def _take(self, step: Step, *, is_stale: bool) -> Act:
        if is_stale and step.operation == "submit":
            self._await_gone([step.target])
        if is_stale:
            self._see(self._cluster.census().objects)
        act = self._actor.take(step, self._graph)
        act = replace(act, detail=redacted(act.detail, self._cluster.secrets))
        if (act.outcome is Outcome.DONE and act.rewrites) or act.stays_done:
            self._rewritten.add(step.target)
        if act.outcome is not Outcome.SKIPPED:
            self._progress(str(step) + ("" if act.outcome is Outcome.DONE else f": {act.outcome}: {act.detail}"))
        return act

    def _record(self, acts: Sequence[Act], before_a_timer: Callable[[], object] = lambda: None) -> None:
        moments, early = self.history.rounds[-1].moments, None
        # A drain that is refused has still cordoned its node, and may have evicted some pods.
        has_changed = not moments or any(act.outcome is Outcome.DONE or act.placement for act in acts)
        rested = self._rest(horizon=0) if has_changed else None
        if rested and rested.has_near_timer:
            early = self._snapshot
            before_a_timer()
            self._rest(HORIZON_SECONDS)
        errors = self._errors.since_last_time(self._cluster.backend.logs())
        so_far = (*acts, *self.history.rounds[-1].acts_until(len(moments)))
        is_restored = not self._actor.still_to_undo and not any(act.stays_done for act in so_far)
        missed = bool(rested and rested.saw_a_long_timer and not early)
        moments.append(Moment(self._snapshot, tuple(acts), self._seconds, early, missed, is_restored, errors))
        if errors and is_restored:
            self._progress("a controller has repeated an error; waiting to see whether that goes on")
            self.linger()
        if self._patient:
            broken = {each.identity for each in violations_at(self.history.rounds[-1]) if not each.is_early}
            if broken - self._excused:
                self._progress("a rule is broken; waiting to see whether that lasts")
                self.linger()
                self._excused |= {each.identity for each in violations_at(self.history.rounds[-1])}

    @contextmanager
    def _recording(self, acts: list[Act]) -> Iterator[None]:
        """What keeps the cluster from rest becomes the round's last moment."""
        try:
            yield
            return
        except Restless as error:
            trouble = error.trouble
        except ComponentDied as error:
            is_crash = error.controller and not gave_up_its_lease(str(error))
            kind = TroubleKind.CRASH if is_crash else TroubleKind.NO_ANSWER
            trouble = Trouble(kind, component_of(error.controller), str(error))
        except (WaitTimedOut, ApiError) as error:
            trouble = Trouble(TroubleKind.NO_ANSWER, "", str(error))
        trouble = replace(trouble, text=redacted(trouble.text, self._cluster.secrets))
        with suppress(GpureproError):
            self._see(self._cluster.census().objects)
        self.history.rounds[-1].moments.append(Moment(self._snapshot, tuple(acts), self._seconds, trouble=trouble))

    def _rest(self, horizon: float) -> Rested:
        rested = await_rest(self._cluster, self._observer, horizon=horizon)
        self._see(rested.objects, rested.timers)
        return rested

    def _see(self, objects: Sequence[Obj], timers: Sequence[Timer] = ()) -> None:
        uncounted = [obj for kind in (NAMESPACE, LIMIT_RANGE, RESOURCE_QUOTA) for obj in self._cluster.api.cached(kind)]
        self._graph = Graph([*objects, *uncounted])
        self._snapshot = self._observer.snapshot(self._graph, timers)

    def return_to_start(self) -> bool:
        """Submits again whatever is not as it was. What waited goes first and comes back last, to keep its place.

        False if something stays that should have gone.
        """
        with self._recording([]):
            if undone := [self._actor.take(step, self._graph) for step in self._actor.still_to_undo]:
                self._progress(", ".join(str(act.step) for act in undone))
                self._rest(HORIZON_SECONDS)
            start = self.history.rounds[0].moments[0].snapshot.workloads
            if changed := self._changed_since(start) | self._rewritten:
                waited = {key for key, view in start.items() if view.waits and not view.count(*PLACED)}
                self._remove(waited)
                self._remove(changed - waited)
                self._submit_again([key for key in start if key in changed - waited and start[key].uid], start)
                submit_side_by_side(self._cluster, self._by_pool(key for key in start if key in waited), Deployed())
                self._rewritten.clear()
                self._rest(HORIZON_SECONDS)
                self._errors.since_last_time(self._cluster.backend.logs())
            return not any(_is_worse(view, start.get(key)) for key, view in self._snapshot.workloads.items())
        return False

    def _by_pool(self, keys: Iterable[str]) -> Iterable[list[Obj]]:
        lines = defaultdict(list)
        for workload in (self._workloads[key] for key in keys):
            lines[self._toolkit.pool_of(workload, self._graph)].append(workload)
        return lines.values()

    def _changed_since(self, start: dict[str, WorkloadView]) -> set[str]:
        views = self._snapshot.workloads
        return {key for key, view in views.items() if key not in start or aspects_of(view) != aspects_of(start[key])}

    def _remove(self, keys: set[str]) -> None:
        graph = self._graph
        for obj in self._observer.remains_of(keys, graph):
            if not graph.owners(obj) and not is_deleting(obj):
                with suppress(ApiError):  # it has gone meanwhile; any other cause shows when it stays
                    self._cluster.api.delete(obj)
        self._await_gone(keys)

    def _await_gone(self, keys: Iterable[str]) -> None:
        self._await(lambda graph: not self._observer.remains_of(keys, graph))

    def _submit_again(self, keys: Sequence[str], start: dict[str, WorkloadView]) -> None:
        def are_placed(graph: Graph) -> bool:
            views = self._observer.snapshot(graph).workloads
            return all(views[key].count(*PLACED) >= start[key].count(*PLACED) for key in keys)

        apply_all(self._cluster, [self._workloads[key] for key in keys], Deployed())
        self._await(are_placed)

    def _await(self, holds: Callable[[Graph], bool]) -> None:
        """Until it holds, or the cluster is at rest and it never will."""
        await_rest(self._cluster, self._observer, until=lambda: holds(Graph(self._cluster.census().objects)))

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 1)


def look(cluster: Cluster, manifests: Sequence[Obj]) -> History:
    """The cluster as it is, as a history of one moment."""
    experiment = Experiment(cluster, manifests)
    experiment.look()
    return experiment.history


def _is_worse(view: WorkloadView, at_start: WorkloadView | None) -> bool:
    """Than at the start, for a reason other than that another workload has won a race for its room."""
    return bool(view.leftovers) or view.is_deleting or (at_start is not None and bool(at_start.uid) != bool(view.uid))
