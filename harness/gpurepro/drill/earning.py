"""A finding is earned: it has to come again on a fresh cluster, and is then shrunk."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gpurepro.cluster.evidence import save_evidence
from gpurepro.drill.clusters import fresh_cluster
from gpurepro.drill.sharing import shareable
from gpurepro.experiment import Difference, History, Toolkit, Violation
from gpurepro.experiment.comparing import differences_at
from gpurepro.experiment.history import Round, TroubleKind
from gpurepro.experiment.rules import violations_at
from gpurepro.experiment.shrinking import fewest, fewest_steps, likeliest_steps, needed_by
from gpurepro.model import Key
from gpurepro.model.operations import Step
from gpurepro.objects import Obj
from gpurepro.replay.replaying import Prepared
from gpurepro.results.folder import ResultsFolder
from gpurepro.runner.start_slots import StartSlots

_TRIES = 8
"""Fresh clusters for each of the steps and the objects."""
_PAIRS = 3
_PAIRS_WITH_RIVALS = 6
"""Workloads race for room. A race that is won half the time passes N pairs once in 4 ** N times that it is seen."""


@dataclass(frozen=True)
class Case:
    """What a fresh cluster is given."""

    keys: frozenset[Key]
    steps: tuple[Step, ...]
    is_shareable: bool = True
    """Its manifests are without what could be a credential, as a finding's file has them."""


@dataclass(frozen=True)
class Trial:
    history: History
    objects: list[Obj]
    evidence: str

    @property
    def last(self) -> Round:
        return self.history.rounds[-1]


class NoAnswer(Exception):
    """A fresh cluster did not come to rest, so it says nothing either way."""


class Earner:
    def __init__(
        self,
        sides: Mapping[str, Prepared],
        folder: ResultsFolder,
        under: str,
        slots: StartSlots | None,
        progress: Callable[[str], None],
    ) -> None:
        self._sides, self._folder, self._under, self._slots, self._progress = sides, folder, under, slots, progress
        self._toolkit = Toolkit.of(*(each.stack for each in sides.values()))
        self._objects = [*{Key.of(obj): obj for each in sides.values() for obj in each.manifests.objects}.values()]
        self._workloads = {Key.of(obj) for each in sides.values() for obj in each.manifests.workloads}
        self._numbers = itertools.count(1)
        self._shrunk: dict[tuple[str, object], Case] = {}

    def finding(self, side: str, suspect: Violation, keys: frozenset[Key]) -> Iterator[tuple[Case, Trial]]:
        """Nothing if it does not come again. Otherwise once when it has, and again when it is smaller."""

        def shows(round_: Round) -> bool:
            return any(map(suspect.is_like, violations_at(round_)))

        @functools.cache
        def trial(case: Case) -> Trial | None:
            tried = self._try(side, case, shows, shows, is_early=suspect.is_early)
            if suspect.is_early and not shows(tried.last):
                _check_seen_in_time(tried)
            return tried if shows(tried.last) else None

        fault = suspect.occasion
        on_the_other_stack = [case for (where, what), case in self._shrunk.items() if where != side and what == fault]
        likeliest = self._guesses(suspect.object, likeliest_steps(suspect.steps, suspect.object, self._toolkit), keys)
        guesses = [*on_the_other_stack, likeliest[0], *self._guesses(suspect.object, suspect.steps, keys)]
        if case := _first(trial, list(dict.fromkeys(guesses))):
            smaller = self._shrinking(case, suspect.object, lambda each: bool(trial(each)))
            for each in [case] if case in on_the_other_stack else smaller:
                if tried := trial(each):
                    self._shrunk[side, fault] = each
                    yield each, tried

    def difference(self, suspect: Difference, keys: frozenset[Key]) -> Iterator[tuple[Case, tuple[Trial, Trial]]]:
        """The same. What differs between two runs of one stack is noise, so each stack has to repeat itself."""
        first, second = self._sides

        @functools.cache
        def pair(case: Case, repeat: int = 0) -> tuple[Trial, Trial] | None:
            a, b = (
                self._try(side, case, lambda _: not repeat, lambda _: not repeat, is_early=suspect.is_early)
                for side in (first, second)
            )
            if suspect.is_early:
                _check_seen_in_time(a, b)
            return (a, b) if suspect.identity in {each.identity for each in differences_at(a.last, b.last)} else None

        def repeats(case: Case, pairs: int = _PAIRS) -> bool:
            return bool(pair(case)) and all(pair(case, number) for number in range(1, pairs))

        def is_confirmed(case: Case) -> bool:
            return repeats(case, _PAIRS_WITH_RIVALS if len(case.keys & self._workloads) > 1 else _PAIRS)

        if case := _first(is_confirmed, self._guesses(suspect.object, suspect.steps, keys)):
            for each in self._shrinking(case, suspect.object, repeats):
                if tried := pair(each):
                    yield each, tried

    def _guesses(self, subject: str, steps: tuple[Step, ...], keys: frozenset[Key]) -> list[Case]:
        """The smallest first, since most faults need no more than their own workload."""
        objects = [obj for obj in self._objects if Key.of(obj) in keys]
        named = {subject, *(step.target for step in steps)}
        workloads = [each for each in objects if self._toolkit.name_of(each) in named]
        least = frozenset(map(Key.of, needed_by(workloads, steps, objects, self._toolkit)))
        guesses = [Case(least, steps)] * bool(least) + [Case(keys, steps)]
        return list(dict.fromkeys(guesses + [Case(keys, steps, is_shareable=False)] * (shareable(objects) != objects)))

    def _shrinking(self, case: Case, subject: str, still_comes: Callable[[Case], bool]) -> Iterator[Case]:
        def comes(smaller: Case) -> bool:
            try:
                return still_comes(smaller)
            except NoAnswer:
                return False

        yield case
        steps = fewest_steps(case.steps, self._toolkit, lambda fewer: comes(replace(case, steps=fewer)), _TRIES)
        smallest = self._guesses(subject, steps, case.keys)[0].keys
        spare = [Key.of(obj) for obj in self._objects if Key.of(obj) in case.keys - smallest]

        def with_only(kept: Sequence[Key]) -> Case:
            return replace(case, keys=smallest.union(kept), steps=steps)

        kept = [] if spare and comes(with_only([])) else fewest(spare, lambda fewer: comes(with_only(fewer)), _TRIES)
        if with_only(kept) != case:
            yield with_only(kept)

    def _try(
        self, side: str, case: Case, lingers: Callable[[Round], bool], keeps: Callable[[Round], bool], *, is_early: bool
    ) -> Trial:
        """What `is_early` ends with a timer, so its evidence is taken before that fires."""
        prepared, evidence = self._sides[side], f"trial-{next(self._numbers)}"
        objects = [obj for obj in prepared.manifests.objects if Key.of(obj) in case.keys]
        objects = shareable(objects) if case.is_shareable else objects
        steps = ", ".join(map(str, case.steps)) or "no step"
        self._progress(f"again on a fresh {side}, with {len(objects)} of the manifests: {steps}")
        with fresh_cluster(prepared, objects, self._slots) as begun:
            experiment = begun.experiment
            save = functools.partial(save_evidence, begun.cluster, self._folder, f"{self._under}/{evidence}")
            if case.steps and not experiment.history.trouble:
                experiment.perform(case.steps, save if is_early else lambda: None)
            if not is_early and lingers(experiment.history.rounds[-1]):
                experiment.linger()
            if (trouble := experiment.history.trouble) and trouble.kind is TroubleKind.NO_ANSWER:
                raise NoAnswer(trouble.text)
            if not (is_early and case.steps) and keeps(experiment.history.rounds[-1]):
                save()
        return Trial(experiment.history, objects, evidence)


def _first(comes: Callable[[Case], object], cases: Sequence[Case]) -> Case | None:
    """Raises NoAnswer, rather than say that it comes in none while one of them was not seen."""
    silence = None
    for case in cases:
        try:
            if comes(case):
                return case
        except NoAnswer as error:
            silence = error
    if silence:
        raise silence
    return None


def _check_seen_in_time(*trials: Trial) -> None:
    if any(each.last.moments[-1].missed_a_timer for each in trials):
        raise NoAnswer("the timer fired before the cluster had come to rest")
