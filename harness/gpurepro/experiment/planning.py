"""From manifests to exercises. The same manifests and seed give the same steps."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, zip_longest

from gpurepro.causes.amounts import is_device, pod_requests
from gpurepro.experiment.operations.controllers import restarts
from gpurepro.experiment.shapes import shape
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.model import Graph, Key
from gpurepro.model.operations import Exercise, Step, Subject, Topic
from gpurepro.objects import Obj

_NESTED = 3
# Of the exercises that want a pool of quota to themselves. More of them have to share, or time would grow with queues.
_MOST_TURNS = 6


def plan(
    toolkit: Toolkit, manifests: Sequence[Obj], *, among: Collection[str] | None = None, brief: bool = False
) -> list[Exercise]:
    """Each exercise that applies, for the first workload of each shape. Those on pods come first.

    `among` limits the targets. `brief` keeps the few that a rehearsal has time for, done to all shapes at once.
    """
    graph, targets = Graph(manifests), dict[str, Obj]()
    for key, workload in toolkit.workloads_among(manifests).items():
        if among is None or key in among:
            targets.setdefault(shape(workload, toolkit), workload)
    chosen: dict[object, Exercise] = {}
    for workload in targets.values():
        for hooks in toolkit.hooks:
            for exercise in hooks.exercises(toolkit.subject(workload, graph)):
                chosen.setdefault((exercise.about, _pattern(exercise)) if exercise.about else exercise, exercise)
    exercises = sorted([*chosen.values(), *restarts(toolkit.controllers)], key=lambda each: [*Topic].index(each.topic))
    if not brief:
        return exercises
    pools = {str(Key.of(each)): toolkit.pool_of(each, graph) for each in targets.values()}
    standing_for_a_queue = _one_of_each_queue(toolkit.subject(each, graph) for each in targets.values())
    kept = (each for each in exercises if not each.once_a_queue or each.steps[0].target in standing_for_a_queue)
    return _together((each for each in kept if each.brief), pools)


def narrowed(exercises: Iterable[Exercise], names: Collection[str], toolkit: Toolkit) -> list[Exercise]:
    """Only those operations, each with its undoing. One that closes a queue or a node keeps the steps that meet it."""
    doing = {name for name, undo in toolkit.pairs if name in names or undo in names}
    kept = []
    for exercise in exercises:
        taken = {step.operation for step in exercise.steps} & doing
        wanted = taken | {undo for name, undo in toolkit.pairs if name in taken}
        steps = only_steps(exercise.steps, [at for at, step in enumerate(exercise.steps) if step.operation in wanted])
        if exercise.about and exercise.steps[0].operation in taken:
            kept.append(exercise)
        elif steps and (not exercise.about or "delete" not in taken):
            kept.append(replace(exercise, steps=steps, brief=False))
    return list({each.steps: each for each in kept}.values())


def only_steps(steps: Sequence[Step], indexes: Sequence[int]) -> tuple[Step, ...]:
    return tuple(replace(steps[at], with_next=steps[at].with_next and at + 1 in indexes) for at in indexes)


def walk(exercises: Sequence[Exercise], steps: int, seed: int) -> list[Exercise]:
    """At least that many steps, of exercises put inside one another at random. What is done last is undone first."""
    chance, rounds = random.Random(seed), list[Exercise]()
    while exercises and sum(len(each.steps) for each in rounds) < steps:
        # Faults meet most often on one workload, so most of a round stays with one.
        focus, taken = chance.choice(exercises).steps[0].target, list[Step]()
        near = [each for each in exercises if each.steps[0].target == focus]
        for index in range(_NESTED):
            inner = chance.choice(near if index < _NESTED - 1 else exercises)
            at = chance.choice([at for at in range(len(taken) + 1) if not at or not taken[at - 1].with_next])
            taken[at:at] = inner.steps
        rounds.append(Exercise(Topic.WORKLOAD, tuple(taken)))
    return rounds


def _pattern(exercise: Exercise) -> tuple[tuple[str, str], ...]:
    return tuple((step.operation, step.pod) for step in exercise.steps)


def _one_of_each_queue(subjects: Iterable[Subject]) -> set[str]:
    """The first that asks for a device, since those are what runs short, or else the first."""

    def asks_for_none(subject: Subject) -> bool:
        return not any(is_device(name) for each in subject.pod_sets for name in pod_requests(each.spec))

    chosen: dict[str, str] = {}
    for subject in sorted(subjects, key=asks_for_none):
        chosen.setdefault(subject.queue, str(Key.of(subject.workload)))
    return set(chosen.values())


def _together(exercises: Iterable[Exercise], pools: Mapping[str, str]) -> list[Exercise]:
    """Like exercises on different workloads, merged so that they share each rest."""
    alike: dict[object, dict[str, Exercise]] = defaultdict(dict)
    turns: dict[str, Iterator[int]] = defaultdict(lambda: cycle(range(_MOST_TURNS)))
    for exercise in exercises:
        target = exercise.steps[0].target
        turn = next(turns[pools.get(target, "")]) if exercise.alone else 0
        alike[_pattern(exercise), exercise.once_a_queue, turn].setdefault(target, exercise)
    merged = []
    for group in (list(each.values()) for each in alike.values()):
        steps: list[Step] = []
        for *others, last in zip_longest(*(each.steps for each in group)):
            steps += [*(replace(step, with_next=True) for step in others), last]
        merged.append(replace(group[0], steps=tuple(steps)))
    return merged
