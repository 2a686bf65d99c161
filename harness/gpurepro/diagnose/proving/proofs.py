"""From a diagnosis to its proofs: capture the input, replay it, and try each fix there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from gpurepro.addons.registry import addon_names
from gpurepro.capture import capture_dump
from gpurepro.capture.obstacles import NOT_REPLAYED
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.wording import counted
from gpurepro.cluster.folders import scratch_folder
from gpurepro.diagnose.findings import Diagnosis
from gpurepro.diagnose.proving.changes import Original
from gpurepro.diagnose.proving.copies import Copy, subject_of
from gpurepro.diagnose.proving.judging import Prover, unproved
from gpurepro.errors import GpureproError
from gpurepro.replay import load_manifests
from gpurepro.runner.session import Session
from gpurepro.stack import Stack, load_stack

_NOT_HELD = "the input does not hold its manifest in a form that a copy can run"


def prove(diagnosis: Diagnosis, session: Session, progress: Callable[[str], None]) -> Diagnosis:
    """With `proved` and `proof` in each cause. A cluster starts only if there is a fix to try."""
    held = set(map(Subject.of, diagnosis.snapshot.graph))
    results = {
        id(each): unproved(each, "a copy cannot show this" if each.subject in held else _NOT_HELD)
        for each in diagnosis.causes
    }
    shown = [each for each in diagnosis.causes if each.subject in held and each.cause not in NOT_REPLAYED]
    due = [each for each in shown if any(fix.changes for fix in each.fixes)]
    if due:
        try:
            results |= dict(_on_a_copy(diagnosis, due, session, progress))
        except GpureproError as error:  # the causes stand without their proofs
            results |= {id(each): unproved(each, f"no copy could be made: {error}") for each in due}
    return replace(diagnosis, causes=tuple(results.values()))


def _on_a_copy(
    diagnosis: Diagnosis, due: Sequence[Explanation], session: Session, progress: Callable[[str], None]
) -> Iterator[tuple[int, Explanation]]:
    """Each result, with the `id` of the explanation that it replaces."""
    with scratch_folder() as folder:
        capture = capture_dump(diagnosis.dump, folder / "capture", origin="the input")
        stack = load_stack(capture.stack, addon_names())
        manifests = load_manifests(stack.manifests, session.artifacts)
        captured = set(map(subject_of, manifests.workloads))
        yield from ((id(each), unproved(each, _NOT_HELD)) for each in due if each.subject not in captured)
        if not (due := [each for each in due if each.subject in captured]):
            return
        original = Original(diagnosis.snapshot.graph, capture.mirror.node_names)
        with closing(Copy(session.prepare(stack, manifests), original, progress)) as copy:
            proofs = Prover(copy, progress).prove_all(due)
    for before, each in zip(due, proofs, strict=True):
        yield id(before), each if each.proved is None else replace(each, proof=each.proof + _guesses(stack))


def _guesses(stack: Stack) -> str:
    return f" (the copy rests on {counted(len(stack.assumed), 'assumption')}: see `capture`)" if stack.assumed else ""
