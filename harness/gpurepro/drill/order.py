"""What a drill was asked to do, split into items. It is plain data, so that it can travel to pytest's workers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpurepro.experiment.planning import walk
from gpurepro.model.operations import Exercise, Topic
from gpurepro.objects import Obj
from gpurepro.results.drill import Part, StackUsed
from gpurepro.results.rehearsal import Concern
from gpurepro.runner.request import Request
from gpurepro.stack import Stack

_STEPS_OF_A_WALK = 30


@dataclass(frozen=True)
class Side:
    """One of the stacks."""

    name: str
    stack_data: dict[str, Any]
    objects: list[Obj]

    @property
    def stack(self) -> Stack:
        return Stack.model_validate(self.stack_data)


@dataclass(frozen=True)
class Item:
    """Exercises that share a cluster."""

    name: str
    title: str
    exercises: tuple[Exercise, ...]
    target: str = ""
    """The workload that all of them are done to, if there is one."""
    judges_start: bool = False
    """Every item begins with the same start, and one speaks for them all."""

    @property
    def evidence(self) -> str:
        return f"evidence/drill/{self.name}"


@dataclass(frozen=True)
class Order:
    request: Request
    memory: dict[str, Any]
    """The session's, so that all processes agree on versions and on the backend."""
    folder: Path
    sides: list[Side]
    items: list[Item]
    seed: int = 0
    untested: list[Concern] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def blank(self, item: Item) -> Part:
        stacks = [StackUsed(name=side.name, versions=side.stack.versions) for side in self.sides]
        whole = {"untested": self.untested, "notes": self.notes} if item.judges_start else {}
        return Part.model_validate(
            {"name": item.name, "title": item.title, "seed": self.seed, "stacks": stacks} | whole
        )


def items_of(exercises: Sequence[Exercise], steps: int, seed: int) -> list[Item]:
    """Two for each shape, since back-offs make those on pods slow."""
    groups: dict[tuple[str, bool], list[Exercise]] = defaultdict(list)
    shared = []
    for each in exercises:
        if each.about or each.topic is Topic.CONTROLLER:
            shared.append(each)
        else:
            groups[each.steps[0].target, each.topic in (Topic.POD, Topic.NODE)].append(each)
    items = [Item("platform", "The queues, the nodes and the controllers", tuple(shared))] * bool(shared)
    for (target, on_pods), group in groups.items():
        name = f"{slug(target)}-{'pods' if on_pods else 'changes'}"
        while any(item.name == name for item in items):  # `a/b-c` and `a-b/c` have one slug
            name += "-2"
        title = f"{target}: {'its pods and their nodes' if on_pods else 'changes to it'}"
        items.append(Item(name, title, tuple(group), target))
    walks: list[list[Exercise]] = []
    for each in walk(exercises, steps, seed):
        if not walks or sum(len(earlier.steps) for earlier in walks[-1]) >= _STEPS_OF_A_WALK:
            walks.append([])
        walks[-1].append(each)
    items[0] = replace(items[0], judges_start=True)
    return items + [
        Item(f"walk-{number}", f"A random walk from seed {seed}, part {number}", tuple(each))
        for number, each in enumerate(walks, 1)
    ]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:100]
