"""One pytest item: its exercises on each stack, and then the earning of whatever they showed."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from gpurepro.artifacts.progress import say
from gpurepro.cluster import Cluster
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.redaction import redacted, redacted_quotes, secret_values
from gpurepro.drill.clusters import Begun, fresh_cluster
from gpurepro.drill.earning import Earner, NoAnswer
from gpurepro.drill.order import Item, Order
from gpurepro.drill.recording import Recorder
from gpurepro.errors import GpureproError
from gpurepro.experiment import Difference, History, Outcome, Toolkit, Violation, differences, history_text, violations
from gpurepro.experiment.comparing import not_compared
from gpurepro.experiment.history import PLACED, WorkloadView
from gpurepro.kube.api import NotServed
from gpurepro.model import Key
from gpurepro.model.operations import Exercise
from gpurepro.objects import describe
from gpurepro.replay import prepare
from gpurepro.replay.inert import is_inert, without_operator
from gpurepro.replay.loading import OwnManifests
from gpurepro.results.drill import PART, Part, Saved
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import Concern
from gpurepro.runner.session import Session
from gpurepro.runner.start_slots import StartSlots

Suspect = TypeVar("Suspect", Violation, Difference)

_MOST_SUSPECTS = 6
_SHOWN_CHARACTERS = 150
# What came from a cluster, and may repeat a value of the user's.
_QUOTING = {"seen", "also", "refusal", "writes", "reason", "notes"}


class ItemRun:
    def __init__(self, order: Order, item: Item, session: Session, slots: StartSlots | None) -> None:
        self._item, self._slots, self._folder = item, slots, ResultsFolder(order.folder)
        self._sides = {
            side.name: prepare(
                side.stack,
                session.backend,
                session.artifacts,
                OwnManifests(side.objects, secrets=secret_values(side.objects)),
            )
            for side in order.sides
        }
        self._toolkit = Toolkit.of(*(each.stack for each in self._sides.values()))
        self._secrets = {secret for each in self._sides.values() for secret in each.secrets}
        self._earner = Earner(self._sides, self._folder, item.evidence, slots, self._say)
        self._recorder = Recorder(self._sides, self._folder, item.evidence, order.seed, self._secrets)
        self._began = time.monotonic()
        self._tried: set[object] = set()
        self.part = order.blank(item)

    def run(self) -> Part:
        """The part is on disk after each change, so whatever ends the process leaves what was found."""
        everything = frozenset(Key.of(obj) for each in self._sides.values() for obj in each.manifests.objects)
        try:
            histories = self._drill(self._item.exercises, everything, "")
            if all(len(_start(each)) == 1 for each in histories.values()):
                self._note_idle(histories)
            elif any(_waits(_start(each).get(self._item.target)) for each in histories.values()):
                # It has no pod to do anything to, so it gets the cluster to itself.
                self._note_idle(
                    self._drill(self._item.exercises, self._with_only_its_group(everything, histories), "alone")
                )
            if self._item.judges_start:
                self._note_standstill(histories)
        except GpureproError as error:
            self._add("untested", Concern(what=self._item.title, reason=str(error)))
        except Exception as error:  # a component's operations are anyone's code, and their crash is no verdict
            self._folder.write(f"{self._item.evidence}/traceback.txt", redacted(traceback.format_exc(), self._secrets))
            self._add("untested", Concern(what=self._item.title, reason=f"{type(error).__name__}: {error}"))
        self._save(is_finished=True)
        return self.part

    def _drill(self, exercises: Sequence[Exercise], keys: frozenset[Key], variant: str) -> dict[str, History]:
        histories = {side: self._history(side, exercises, keys, variant) for side in self._sides}
        judges_start = self._item.judges_start or bool(variant)
        for side, history in histories.items():
            found = [each for each in violations(history) if each.steps or judges_start]
            self._earn_each(found, side, partial(self._earn_finding, side, keys=keys))
        if len(histories) == 2:
            a, b = histories.values()
            unlike = [each for each in differences(a, b) if each.steps or judges_start]
            self._earn_each(unlike, "", lambda each: self._earn_difference(each, keys))
            self._add("notes", *not_compared(a, b))
        return histories

    def _history(self, side: str, exercises: Sequence[Exercise], keys: frozenset[Key], variant: str) -> History:
        """On as many clusters as it takes: a fault may leave one unfit for the next exercise."""
        prepared, whole, left = self._sides[side], History(), list(exercises)
        objects = [obj for obj in prepared.manifests.objects if Key.of(obj) in keys]
        label = f"{side}: " if len(self._sides) > 1 else ""
        file = "-".join(filter(None, ("history", "ab"[list(self._sides).index(side)], variant))) + ".json"
        title = self._item.title + (", with no other workload" if variant else "")

        def save(rounds: History) -> None:
            self._folder.write(f"{self._item.evidence}/{file}", history_text(rounds, self._secrets))
            self._add("histories", Saved(stack=side, file=file, title=title))

        def last_seen(cluster: Cluster) -> None:
            save_evidence(cluster, self._folder, f"{self._item.evidence}/last-seen")

        while True:
            progress, before = (lambda text: self._say(label + text)), len(left)
            with fresh_cluster(prepared, objects, self._slots, progress=progress, on_error=last_seen) as begun:
                experiment, skip = begun.experiment, bool(whole.rounds)
                self._note_start(side, begun)
                while left and not experiment.run(left[:1], repeating_missed_timers=True):
                    del left[0]
                    self._count(side, experiment.history)
                    save(History(whole.rounds + experiment.history.rounds[skip:]))
                if experiment.history.trouble:
                    last_seen(begun.cluster)
            whole.rounds += experiment.history.rounds[skip:]
            save(whole)
            if len(left) in (0, before):
                break
        reasons = whole.untested + whole.missed_timers + [f"the cluster was unfit for {each}" for each in left[:1]]
        self._add("untested", *(Concern(what=f"{label}{title}", reason=reason) for reason in reasons))
        self._add("notes", *(label + each for each in whole.unawaited_timers))
        return whole

    def _note_start(self, side: str, begun: Begun) -> None:
        if not self._item.judges_start:
            return
        self._add(
            "notes", *(f"Modelled: {each}, which the manifests name" for each in begun.experiment.deployed.supplied)
        )
        modelled = (each for addon in begun.cluster.addons for each in addon.modelled(begun.cluster))
        self._add("notes", *(f"Modelled: {each}" for each in modelled))
        for obj, error in begun.experiment.deployed.refused:
            if isinstance(error, NotServed) and is_inert(obj):
                self._add("notes", f"Left out: {describe(obj)}, as nothing in {side} serves its kind")
            else:
                self._add("untested", Concern(what=describe(obj), reason=f"{side} does not take it: {error}"))
        self._add("untested", *begun.experiment.deployed.not_stored)
        for obj in without_operator(begun.experiment.deployed.applied):
            reason = "it was stored, but its operator does not run here"
            if is_inert(obj):
                self._add("notes", f"{describe(obj)}: {reason}")
            else:
                self._add("untested", Concern(what=describe(obj), reason=reason))

    def _count(self, side: str, history: History) -> None:
        """Both stacks get the same steps, which count once."""
        if side == next(iter(self._sides)):
            acts = History(history.rounds[-1:]).acts
            done = Counter(act.step.operation for act in acts if act.outcome in (Outcome.DONE, Outcome.REFUSED))
            self._save(operations=dict(Counter(self.part.operations) + done))

    def _note_standstill(self, histories: dict[str, History]) -> None:
        """For `--only`, which may leave no item that would drill a workload alone."""
        for side, history in histories.items():
            views = _start(history)
            if not any(view.count(*PLACED) for view in views.values()):
                idle = [key for key, view in views.items() if view.fails_to_run and key != self._item.target]
                self._add("untested", *(Concern(what=key, reason=f"no workload runs on {side}") for key in idle[:1]))

    def _note_idle(self, alone: dict[str, History]) -> None:
        target = self._item.target
        for side, history in alone.items():
            view = _start(history).get(target)
            if view and view.fails_to_run:
                self._add("untested", Concern(what=target, reason=f"it does not run on {side}, even alone"))
            elif view and view.waits and not view.count(*PLACED):
                self._add("notes", f"{target} is suspended, so nothing was done to its pods")

    def _with_only_its_group(self, keys: frozenset[Key], histories: dict[str, History]) -> frozenset[Key]:
        """Bare pods may share one place in a queue, and none of them starts without the rest."""
        target = self._item.target
        views = [each for history in histories.values() for each in _start(history).items()]
        places = {entry.key for key, view in views if key == target for entry in view.entries}
        kept = {target, *(key for key, view in views if any(entry.key in places for entry in view.entries))}
        objects = [obj for each in self._sides.values() for obj in each.manifests.workloads]
        others = [obj for obj in objects if self._toolkit.name_of(obj) not in kept]
        return keys - set(map(Key.of, others))

    def _earn_each(self, suspects: list[Suspect], side: str, earn: Callable[[Suspect], bool]) -> None:
        """Several rules may speak of one object after the same steps. The first that is earned stands for them all."""
        earned: list[Suspect] = []
        new = [each for each in suspects if (side, each.occasion) not in self._tried]
        self._tried |= {(side, each.occasion) for each in new}
        tries = 0
        for each in new:
            if any(_follows(each, earlier) for earlier in earned):
                continue
            what = f"{each.object}, after {', '.join(map(str, each.steps)) or 'the start'}"
            seen = f"{each.rule}: {each.seen}" if isinstance(each, Violation) else f"{each.a}, against {each.b}"
            if (tries := tries + 1) > _MOST_SUSPECTS:
                self._add("untested", Concern(what=what, reason=f"{seen}; too much else was seen to try it again"))
                continue
            self._say(f"seen: {each.object}: {seen}")
            with self._pending(Concern(what=what, reason=f"{seen}; it was not yet tried on a fresh cluster")):
                try:
                    if earn(each):
                        earned.append(each)
                    else:
                        self._say(f"not confirmed: {each.object}")
                        self._add("unconfirmed", Concern(what=what, reason=seen))
                except NoAnswer as error:
                    self._add("untested", Concern(what=what, reason=f"{seen}; on a fresh cluster, {error}"))

    @contextmanager
    def _pending(self, concern: Concern) -> Iterator[None]:
        self._add("untested", concern)
        as_saved = self.part.untested[-1]
        yield
        self._save(untested=[each for each in self.part.untested if each != as_saved])

    def _earn_finding(self, side: str, suspect: Violation, keys: frozenset[Key]) -> bool:
        others = list(self.part.findings)
        for case, trial in self._earner.finding(side, suspect, keys):
            finding = self._recorder.finding(side, suspect, case, trial)
            self._save(findings=[*others, finding])
            self._say(f"found: {finding.rule}: {finding.object}, after {', '.join(finding.steps) or 'the start'}")
        return len(self.part.findings) > len(others)

    def _earn_difference(self, suspect: Difference, keys: frozenset[Key]) -> bool:
        others = list(self.part.differences)
        for case, trials in self._earner.difference(suspect, keys):
            difference = self._recorder.difference(suspect, case, trials)
            self._save(differences=[*others, difference])
            self._say(f"differs: {difference.object}, after {', '.join(difference.steps) or 'the start'}")
        return len(self.part.differences) > len(others)

    def _add(self, field: str, *more: object) -> None:
        self._save(**{field: [*getattr(self.part, field), *more]})

    def _save(self, **changes: object) -> None:
        data = self.part.model_copy(update=changes).model_dump(mode="json")
        data = redacted_quotes(data, self._secrets, lambda _: _QUOTING)
        data["seconds"] = round(time.monotonic() - self._began, 1)
        for name in ("untested", "notes", "histories"):
            data[name] = list({repr(each): each for each in data[name]}.values())
        self.part = Part.model_validate(data)
        self._folder.save(f"{self._item.evidence}/{PART}", self.part)

    def _say(self, text: str) -> None:
        line = " ".join(redacted(text, self._secrets).split())
        shown = line if len(line) <= _SHOWN_CHARACTERS else f"{line[: _SHOWN_CHARACTERS - 3]}..."
        say(f"{self._item.name:<40} {time.monotonic() - self._began:5.1f}s  {shown}")


def _start(history: History) -> dict[str, WorkloadView]:
    return history.rounds[0].moments[0].snapshot.workloads


def _waits(view: WorkloadView | None) -> bool:
    return view is not None and (view.fails_to_run or (view.waits and not view.count(*PLACED)))


def _follows(suspect: Suspect, earlier: Suspect) -> bool:
    """Whether it may be only a consequence. What ends with a timer, or showed at the start, has none later."""
    if suspect.object != earlier.object or suspect.steps[: len(earlier.steps)] != earlier.steps:
        return False
    if earlier.is_early or not earlier.steps:
        return (suspect.steps, suspect.is_early) == (earlier.steps, earlier.is_early)
    return True
