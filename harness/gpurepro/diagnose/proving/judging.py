"""What a copy's trials prove. No cluster is needed here."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause
from gpurepro.diagnose.proving.carrying import CannotCarry
from gpurepro.diagnose.proving.copies import Standing, Trial
from gpurepro.errors import GpureproError

MOST_TRIED = 30
MOST_ALIKE = 3
_PAST_THE_LIMIT = f"the limit is {MOST_ALIKE} workloads that wait alike, and {MOST_TRIED} in all"
_MOST_FAULTS = 2
# What a copy may lack of the cluster, such as a scheduler of the user's own.
_OF_THE_COPY = (Cause.CONTROLLER_DOWN, Cause.API_NOT_SERVED, Cause.WEBHOOK_UNREACHABLE)


class Bench(Protocol):
    def standing(self) -> Standing: ...

    def try_fix(self, subject: Subject, fix: Fix) -> Trial: ...

    def close(self) -> None: ...


def unproved(found: Explanation, why: str) -> Explanation:
    return replace(found, proved=None, proof=f"not proved: {why}")


class Prover:
    def __init__(self, copy: Bench, progress: Callable[[str], None]) -> None:
        self._copy, self._progress = copy, progress
        self._start: Standing | None = None
        self._trials: list[tuple[Fix, Trial]] = []

    def prove_all(self, found: Sequence[Explanation]) -> list[Explanation]:
        """In the same order. One of each group that waits alike is tried before the second of any."""
        alike: Counter[object] = Counter()
        turns = []
        for each in found:
            turns.append(alike[group := (each.cause, each.where, each.shared, each.summary)])
            alike[group] += 1
        results, tried = list(found), 0
        faults: list[str] = []
        for at in sorted(range(len(found)), key=turns.__getitem__):
            each, before = found[at], len(self._trials)
            if len(faults) == _MOST_FAULTS:
                results[at] = unproved(each, faults[-1])
                continue
            try:
                results[at] = self._prove(each, may_try=turns[at] < MOST_ALIKE and tried < MOST_TRIED)
            except GpureproError as error:
                self._copy.close()
                faults.append(f"the copy gave no answer: {_without_log(error)}")
                results[at] = unproved(each, faults[-1])
                self._progress(faults[-1])
            if len(self._trials) > before:
                tried += 1
                self._progress(f"{each.subject}: {results[at].proof}")
        return results

    def _prove(self, found: Explanation, *, may_try: bool) -> Explanation:
        start = self._start = self._start or self._copy.standing()
        if difference := _difference(found, start):
            return unproved(found, difference)
        failed: list[str] = []
        untold: list[str] = []
        for fix in (each for each in found.fixes if each.changes):
            same = (trial for done, trial in self._trials if done.changes == fix.changes)
            trial = next((each for each in same if _ran(found, each)), None)
            if not trial:
                if not may_try:
                    return unproved(found, _PAST_THE_LIMIT)
                if difference := _difference(found, start := self._copy.standing()):
                    return unproved(found, difference)
                try:
                    trial = self._copy.try_fix(found.subject, fix)
                except CannotCarry as error:
                    untold.append(str(error))
                    continue
                self._trials.append((fix, trial))
            if _ran(found, trial):
                fixes = (fix, *(each for each in found.fixes if each is not fix))
                return replace(found, proved=True, fixes=fixes, proof="; ".join([_success(start, trial), *failed]))
            told, is_against = _failure(found.subject, fix, trial)
            (failed if is_against else untold).append(told)
        seen = "; ".join([*failed, *untold])
        return replace(found, proved=False, proof=f"it failed on a copy: {seen}") if failed else unproved(found, seen)


def _difference(found: Explanation, copy: Standing) -> str:
    """A fix proves nothing unless the workload waits on the copy for the same cause."""
    there = copy.causes.get(found.subject)
    if there and there.cause is found.cause:
        return ""
    if there:
        return f"on a copy it waits for another cause, {there.cause}: {_clause(there.summary)}"
    return "on a copy it runs with no fix" if found.subject in copy.running else "a copy does not show this cause"


def _ran(found: Explanation, trial: Trial) -> bool:
    return bool(trial.after and found.subject in trial.after.running and found.subject not in trial.after.causes)


def _success(start: Standing, trial: Trial) -> str:
    assert trial.after
    stopped = sorted(start.running - trial.after.running)
    named = listed(stopped[:3], len(stopped))
    return (
        "proved on a copy: it ran"
        + (", with gpurepro as the storage provisioner" if trial.provisions else "")
        + (f", in place of {named}" if stopped else "")
    )


def _failure(subject: Subject, fix: Fix, trial: Trial) -> tuple[str, bool]:
    """What was seen, and whether that counts against the fix."""
    if not trial.after:
        return f'"{fix.text}" was refused: {trial.refusal}', True
    if not (then := trial.after.causes.get(subject)):
        return f'after "{fix.text}" it did not run, for no cause that the copy shows', False
    return f'after "{fix.text}" it had {then.cause}: {_clause(then.summary)}', then.cause not in _OF_THE_COPY


def _clause(summary: str) -> str:
    return summary.rstrip(".")


def _without_log(error: GpureproError) -> str:
    """The proof goes to the customer, who has no use for a log of the copy's."""
    return str(error).partition("\n")[0].removesuffix("; its log ends:")
