"""What its owner does to a workload."""

from collections.abc import Callable, Iterator
from typing import Any

from gpurepro.experiment.operations.pods import can_finish
from gpurepro.model import Kind, Path, paths_in
from gpurepro.model.copies import copy_of, with_values
from gpurepro.model.fields import number, word
from gpurepro.model.images import Image
from gpurepro.model.kinds import JOB, POD, PRIORITY_CLASS
from gpurepro.model.operations import (
    Apply,
    Create,
    Delete,
    Edit,
    Exercise,
    Operation,
    Scene,
    Step,
    Subject,
    Topic,
    Write,
)
from gpurepro.objects import Obj, dig, name_of

_MARK = "gpurepro.io/drilled"
_PARALLELISM, _COMPLETIONS = ("spec", "parallelism"), ("spec", "completions")


def _counts(subject: Subject) -> dict[str, tuple[Path, ...]]:
    """By name, the fields that are scaled as one."""
    workload = subject.workload
    paths = [path for pattern in subject.type.counts for path in paths_in(workload, pattern)]
    counts: dict[str, tuple[Path, ...]] = {".".join(map(str, path[1:])): (path,) for path in paths}
    is_indexed = Kind.of(workload) == JOB and word(workload, "spec", "completionMode") == "Indexed"
    if is_indexed and dig(workload, *_COMPLETIONS) == dig(workload, *_PARALLELISM, default=1):
        counts["completions"] = (_COMPLETIONS, _PARALLELISM)  # an elastic Job's may change, but only together
    return counts


def _scaling(change: Callable[[int], int]) -> Callable[[Scene], list[Write]]:
    def writes(scene: Scene) -> list[Write]:
        paths = _counts(scene).get(scene.value, ())
        now = number(scene.workload, *paths[0], default=1) if paths else 0
        return [Edit(scene.workload, dict.fromkeys(paths, change(now)))] if paths and 0 <= change(now) != now else []

    return writes


def _roll(scene: Scene) -> list[Write]:
    paths = [(*each.path, "spec", "containers", 0, "image") for each in scene.pod_sets if each.path is not None]
    images: dict[Path, Any] = {path: _next_image(word(scene.workload, *path)) for path in paths}
    return [Edit(scene.workload, images)] if images else []


def _next_image(image: str) -> str:
    repository, tag = Image.named(image)
    return f"{repository}:{tag}-next" if tag else f"{repository}:next"


def _suspending(value: bool) -> Callable[[Scene], list[Write]]:
    def writes(scene: Scene) -> list[Write]:
        path = None if scene.queue else scene.type.suspend  # a webhook may have given it one
        return (
            [Edit(scene.workload, {path: value})] if path and scene.type.is_suspended(scene.workload) != value else []
        )

    return writes


def _relabel(scene: Scene) -> list[Write]:
    return [Edit(scene.workload, {("metadata", marks, _MARK): "true" for marks in ("labels", "annotations")})]


def _copy(scene: Scene) -> list[Write]:
    copy = copy_of(scene)
    if scene.value:
        templates = [each.path for each in scene.type.pod_sets(copy, scene.graph) if each.path is not None]
        priority = {"priorityClassName": scene.value, "priority": None}
        copy = with_values(copy, {(*path, "spec", key): priority[key] for path in templates for key in priority})
    return [Create(copy)]


OPERATIONS = (
    Operation("scale-up", _scaling(lambda count: count + 1), undo="scale-back"),
    Operation("scale-down", _scaling(lambda count: count - 1), undo="scale-back", ends_pods=True),
    Operation("scale-to-zero", _scaling(lambda _: 0), undo="scale-back", ends_pods=True),
    Operation("roll", _roll),
    Operation("suspend", _suspending(True), undo="resume"),
    Operation("unsuspend", _suspending(False), undo="suspend-again"),
    Operation("relabel", _relabel, undo="unlabel"),
    Operation("reapply", lambda scene: [Apply(scene.manifest)]),
    Operation("delete", lambda scene: [Delete(scene.workload)]),
    Operation("delete-orphaning", lambda scene: [Delete(scene.workload, orphan=True)], undo="delete-orphans"),
    Operation("submit", lambda scene: [] if scene.exists else [Create(scene.manifest)], needs_target=False),
    Operation("submit-copy", _copy, undo="delete-copy", needs_target=False),
)


def exercises(subject: Subject) -> Iterator[Exercise]:
    def exercise(*steps: Step, brief: bool = False, alone: bool = False) -> Exercise:
        return Exercise(Topic.WORKLOAD, steps, brief=brief, alone=alone)

    step, workload = subject.step, subject.workload
    back, finish = step("scale-back"), [step("finish-pods")] * can_finish(subject)
    yield exercise(step("relabel"), step("unlabel", with_next=True), step("reapply"))
    for index, (name, paths) in enumerate(_counts(subject).items()):
        now = number(workload, *paths[0], default=1)
        yield exercise(step("scale-up", value=name), back, brief=not index)
        if now > 1:
            yield exercise(step("scale-down", value=name), back)
        if now > 1 and finish:
            yield exercise(step("finish-pod", pod="last"), step("scale-down", value=name), *finish, back)
        if now:
            yield exercise(step("scale-to-zero", value=name), back)
    # A queue suspends and resumes its own, and would race with these.
    if subject.type.suspend and not subject.queue:
        if subject.type.is_suspended(workload):
            yield exercise(step("unsuspend"), step("suspend-again"), brief=True)
            yield exercise(step("unsuspend"), *finish, step("suspend-again"))
        else:
            yield exercise(step("suspend"), step("resume"), *finish, brief=True)
    yield exercise(step("submit-copy"), step("delete-copy"), brief=True)
    for priority, is_highest in _priorities(subject):
        steps = step("submit-copy", value=priority), step("delete-copy")
        yield Exercise(Topic.WORKLOAD, steps, brief=is_highest and not subject.queue, once_a_queue=True)
    yield exercise(step("roll"), brief=not finish)
    yield exercise(step("delete"), step("submit"), brief=bool(subject.queue), alone=True)
    if workload["kind"] != POD.kind:
        yield exercise(step("delete-orphaning"), step("delete-orphans"), step("submit"))


def _priorities(subject: Subject) -> list[tuple[str, bool]]:
    """Each class but its own, and whether that is the highest."""
    own = {word(each.spec, "priorityClassName") for each in subject.pod_sets}
    by_value: dict[int, Obj] = {number(each, "value"): each for each in subject.graph.of_kind(PRIORITY_CLASS)}
    # A queued pod's copy may join its group, which has no place for a pod of another priority.
    is_queued_pod = subject.workload["kind"] == POD.kind and subject.queue
    can_be_set = not is_queued_pod and any(each.path is not None for each in subject.pod_sets)
    named = ((name_of(each), value == max(by_value)) for value, each in by_value.items())
    return [(name, is_highest) for name, is_highest in named if can_be_set and name not in own]
