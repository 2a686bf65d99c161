"""The fewest steps and objects with which something still comes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gpurepro.experiment.planning import only_steps
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.model import Key
from gpurepro.model.kinds import CRD, NAMESPACE
from gpurepro.model.operations import Step
from gpurepro.objects import Obj, leaves, name_of, namespace_of

Item = TypeVar("Item")


def fewest(items: Sequence[Item], still_comes: Callable[[list[Item]], bool], tries: int) -> list[Item]:
    """Delta debugging: leaves out halves, then quarters, down to single items, for at most that many tries."""
    kept, size = list(items), max(1, len(items) // 2)
    while kept:
        start = 0
        while start < len(kept):
            if not tries:
                return kept
            tries -= 1
            if still_comes(smaller := kept[:start] + kept[start + size :]):
                kept = smaller
            else:
                start += size
        if size == 1:
            break
        size //= 2
    return kept


def fewest_steps(
    steps: Sequence[Step], toolkit: Toolkit, still_comes: Callable[[tuple[Step, ...]], bool], tries: int
) -> tuple[Step, ...]:
    """With no step at all it would have shown at the start."""

    def taken(chosen: list[list[int]]) -> tuple[Step, ...]:
        return only_steps(steps, sorted(index for unit in chosen for index in unit))

    return taken(fewest(_units(steps, toolkit), lambda chosen: bool(chosen) and still_comes(taken(chosen)), tries))


def likeliest_steps(steps: Sequence[Step], subject: str, toolkit: Toolkit) -> tuple[Step, ...]:
    """The last one alone, with what it undoes.

    If that ended another workload's pods it is done to `subject`, since the two share a node only by chance.
    """
    last = only_steps(steps, max(_units(steps, toolkit), key=max, default=[]))
    operation = toolkit.operations.get(last[0].operation) if last else None
    if operation and operation.ends_pods and last[0].target != subject:
        return tuple(Step(each.operation, subject) for each in last)
    return last


def _units(steps: Sequence[Step], toolkit: Toolkit) -> list[list[int]]:
    """By index. A step and the one that undoes it stay or go together."""
    units: list[list[int]] = []
    for index, step in enumerate(steps):
        opened = (unit for unit in reversed(units) if len(unit) == 1 and _undoes(step, steps[unit[0]], toolkit))
        if unit := next(opened, None):
            unit.append(index)
        else:
            units.append([index])
    return units


def needed_by(workloads: Sequence[Obj], steps: Sequence[Step], objects: Sequence[Obj], toolkit: Toolkit) -> list[Obj]:
    """Of `objects`, in their order: those workloads, and all that they and the steps name, directly or not."""
    kept = {Key.of(each) for each in workloads}
    words = {*(step.value for step in steps), *(word for each in workloads for word in leaves(each))}
    others = [each for each in objects if not toolkit.kinds.is_workload(each)]
    while more := [each for each in others if Key.of(each) not in kept and _is_named(each, words)]:
        kept |= set(map(Key.of, more))
        words |= {word for each in more if each["kind"] != CRD.kind for word in leaves(each)}
    return [each for each in objects if Key.of(each) in kept]


def _is_named(obj: Obj, words: set[str]) -> bool:
    if obj["kind"] == CRD.kind:
        return obj["spec"]["names"]["kind"] in words
    namespace = namespace_of(obj) if obj["kind"] != NAMESPACE.kind else ""
    return name_of(obj) in words and (namespace in ("", "default") or namespace in words)


def _undoes(step: Step, earlier: Step, toolkit: Toolkit) -> bool:
    return earlier.target == step.target and (earlier.operation, step.operation) in toolkit.pairs
