"""Waiting for rest, and telling a cluster that loops from one that is only slow."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gpurepro.cluster import Cluster
from gpurepro.cluster.census import Census
from gpurepro.cluster.rest import HORIZON_SECONDS, Rest
from gpurepro.errors import GpureproError
from gpurepro.experiment.aspects import aspects_of
from gpurepro.experiment.history import Trouble, TroubleKind
from gpurepro.experiment.observing import Observer
from gpurepro.kube.timers import Timer
from gpurepro.kube.waiting import START_SECONDS, Observation, seen, unless_refused
from gpurepro.model import Graph
from gpurepro.model.fields import word
from gpurepro.objects import Obj, describe, name_of, namespace_of, uid_of
from gpurepro.replay.settling import play_absent_controllers
from gpurepro.replay.storage import bind_claims

_LONGEST_SECONDS = 1800
_LOOKS_BEFORE_SUSPICION = 8
_CHANGES_OF_A_LOOP = 25
_LONG_TIMER_SECONDS = 6
# A timer's due time is an estimate, so one that goes less than this before it may have fired.
_CALLED_OFF_SECONDS = 4


class Restless(GpureproError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.text)
        self.trouble = trouble


@dataclass(frozen=True)
class Rested:
    objects: list[Obj]
    timers: list[Timer]
    saw_a_long_timer: bool
    """On the way there was one that a machine with time to spare would have come to rest before."""

    @property
    def has_near_timer(self) -> bool:
        return any(timer.due - time.time() < HORIZON_SECONDS for timer in self.timers)


def await_rest(
    cluster: Cluster, observer: Observer, *, horizon: float = HORIZON_SECONDS, until: Callable[[], bool] = lambda: False
) -> Rested:
    """Raises Restless. `until` may end the wait sooner."""
    progress = _Progress(cluster, observer)
    while True:
        rest = Rest(cluster, horizon=horizon)
        has_rested = _await(cluster, rest, progress, until)
        if not has_rested or not play_absent_controllers(cluster):
            objects = rest.census.objects if rest.census else []
            # A timer that went with its object, as when an operator replaces a Job, left no time to look in.
            return Rested(objects, rest.timers(), bool(progress.long_timers.keys() & {"", *map(uid_of, objects)}))


def _await(cluster: Cluster, rest: Rest, progress: "_Progress", until: Callable[[], bool]) -> bool:
    def look() -> Observation:
        if until():
            return seen("")
        observation = unless_refused(at_rest)
        progress.note(rest, observation)
        return observation

    with rest as at_rest:
        return bool(cluster.wait_for(look, "the cluster to come to rest", _LONGEST_SECONDS).text)


class _Progress:
    """A loop is told by counting changes that lead nowhere new. Load only makes those fewer."""

    def __init__(self, cluster: Cluster, observer: Observer) -> None:
        self._cluster, self._observer = cluster, observer
        self._heartbeats = {kind: patch for addon in cluster.addons for kind, patch in addon.heartbeats.items()}
        self.long_timers: dict[str, float] = {}
        self._census: Census | None = None
        self._looks, self._since = 0, time.monotonic()
        self._states: set[object] = set()
        self._changes: Counter[tuple[str, str]] = Counter()

    def note(self, proof: Rest, rest: Observation) -> None:
        earlier, census = self._census, proof.census
        if census and census is not earlier:
            self._census, self._looks = census, self._looks + 1
            self.long_timers = long_timers(self.long_timers, proof.timers(), time.time())
            if any(obj["kind"] == "PersistentVolumeClaim" for obj in census.objects):
                bind_claims(self._cluster)
            if earlier and not rest and self._looks > _LOOKS_BEFORE_SUSPICION:
                self._count(census, census.changed_since(earlier, self._heartbeats))
        if not rest and time.monotonic() - self._since > START_SECONDS:
            text = f"the cluster did not come to rest in {START_SECONDS:.0f} s: {rest.text}"
            raise Restless(Trouble(TroubleKind.NO_ANSWER, "", text))

    def _count(self, census: Census, changed: list[Obj]) -> None:
        if not changed:
            return
        views = self._observer.snapshot(Graph(census.objects)).workloads
        states = {(key, len(view.entries), *aspects_of(view).items()) for key, view in views.items()}
        if states - self._states:
            self._states |= states
            self._changes.clear()
            self._since = time.monotonic()
        self._changes.update({(self._observer.workload_of(obj), _alike(obj)) for obj in changed})
        (workload, what), times = max(self._changes.items(), key=lambda each: (each[1], each[0]))
        if times >= _CHANGES_OF_A_LOOP:
            raise Restless(Trouble(TroubleKind.LOOP, workload or what, f"{what} changes without end, to no effect"))


def long_timers(earlier: Mapping[str, float], timers: Sequence[Timer], now: float) -> dict[str, float]:
    """By object, when each that was seen is first due, but for those that were called off.

    A Job's back-off is, where one of its pods has succeeded in the same second.
    """
    running = {each.about for each in timers}
    kept = {about: due for about, due in earlier.items() if about in running or due - now < _CALLED_OFF_SECONDS}
    return {each.about: each.due for each in timers if _LONG_TIMER_SECONDS < each.due - now < HORIZON_SECONDS} | kept


def _alike(obj: Obj) -> str:
    """The same for a pod and for those that replace it."""
    stem = word(obj, "metadata", "generateName")
    return f"{obj['kind']} {namespace_of(obj)}/{stem}*" if stem and name_of(obj) != stem else describe(obj)
