"""The one proof that a cluster is at rest: its controllers have done all that they will."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol

from gpurepro.cluster.census import Census
from gpurepro.cluster.work_queues import Backlog
from gpurepro.install.base import Installer
from gpurepro.kube.timers import Timer, kubernetes_timers, node_work
from gpurepro.kube.waiting import Check, Observation, absent, seen, unless_refused
from gpurepro.objects import describe

HORIZON_SECONDS = 30.0
"""A timer that is due sooner is awaited."""
# Controllers gather changes for a second, and the API server ends a rewritten CRD's watches after one.
_BATCH_SECONDS = 1.0
_MARGIN_SECONDS = 0.2
_UNREAD_QUEUE_SECONDS = 5.0
_SCHEDULER_BACK_OFF_SECONDS = 10.0
# Timestamps have whole seconds, and the item is queued only then.
_LATE_SECONDS = 2.0


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def time(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Controlled(Protocol):
    """A cluster, as the proof sees it."""

    @property
    def addons(self) -> Sequence[Installer]: ...

    def census(self) -> Census: ...

    def backlog(self) -> Backlog: ...

    def canaries(self) -> AbstractContextManager[Check]: ...

    def batch_seconds(self) -> float: ...


class Rest:
    """A check that never waits: each call takes the proof as far as it can go, and any change starts it again.

    Nothing changes for a batch period; then the canaries show that every watch has caught up with that state; then,
    one more period later, no queue has an item and no timer is near. Load delays each step, and can fake none.
    """

    def __init__(self, cluster: Controlled, clock: Clock = time, *, horizon: float = HORIZON_SECONDS) -> None:
        """With a `horizon` of 0 it awaits no timer, and so shows the cluster as it stands during a back-off."""
        self._cluster, self._clock, self._horizon = cluster, clock, horizon
        self._heartbeats = {kind: patch for addon in cluster.addons for kind, patch in addon.heartbeats.items()}
        self._period = max(_BATCH_SECONDS, cluster.batch_seconds()) + _MARGIN_SECONDS
        self.census: Census | None = None
        """The last that was taken. While the check holds, it is the state that was proved to be at rest."""
        self._steps: Iterator[Observation] | None = None
        self._canaries = ExitStack()

    def __enter__(self) -> Check:
        return self._advance

    def __exit__(self, *_: object) -> None:
        self._canaries.close()

    def timers(self) -> list[Timer]:
        """Those of the last census that have not had their effect yet."""
        objects, now = self.census.objects if self.census else [], self._clock.time()
        sources: list[Callable[..., Iterator[Timer]]] = [kubernetes_timers, *(a.timers for a in self._cluster.addons)]
        return [timer for source in sources for timer in source(objects) if timer.due - now > -_LATE_SECONDS]

    def _advance(self) -> Observation:
        # A step that raises ends its generator, and what it had shown may no longer hold.
        steps, self._steps = self._steps or self._proof(), None
        observation = next(steps)
        self._steps = steps
        return observation

    def _proof(self) -> Iterator[Observation]:
        activity = self._activity()
        while True:
            self._canaries.close()
            yield from self._pause(self._period, activity or "it has only just gone quiet")
            if activity := self._activity():
                continue
            caught_up = self._canaries.enter_context(self._cluster.canaries())
            while not (observation := unless_refused(caught_up)):
                yield observation
            yield from self._pause(self._period, "the controllers have only just caught up")
            retried_by = self._clock.monotonic() + _SCHEDULER_BACK_OFF_SECONDS
            while (backlog := self._cluster.backlog()).busy or (
                backlog.backing_off and self._clock.monotonic() < retried_by
            ):
                if activity := self._activity():
                    break
                yield from self._pause(self._period, f"there is work in {', '.join(backlog.busy) or 'the scheduler'}")
            if backlog.unread and not activity:
                yield from self._pause(_UNREAD_QUEUE_SECONDS, f"{', '.join(backlog.unread)} may have work queued")
            while not activity and not (activity := self._activity()):
                yield seen("the cluster is at rest")

    def _pause(self, seconds: float, why: str) -> Iterator[Observation]:
        until = self._clock.monotonic() + seconds
        while self._clock.monotonic() < until:
            yield absent(why)

    def _activity(self) -> str:
        """What has happened since the last look, is under way, or is about to."""
        earlier, self.census = self.census, self._cluster.census()
        objects, now = self.census.objects, self._clock.time()
        if self.census.unlisted:
            return self.census.unlisted[0]
        if earlier and (changed := self.census.changed_since(earlier, self._heartbeats)):
            return f"{describe(changed[0])} has just changed"
        for timer in self.timers():
            if timer.due - now < self._horizon:
                return f"it is {max(0, timer.due - now):.0f} s until {timer.what}"
        return next(node_work(objects), "")
