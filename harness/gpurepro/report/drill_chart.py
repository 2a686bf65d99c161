"""A history as a drawing: a lane for each workload, a column for each rest, and the operations marked above."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpurepro.errors import BadInput
from gpurepro.experiment import History, Outcome, read_history
from gpurepro.experiment.aspects import admission, pods_in_words
from gpurepro.experiment.history import PLACED, Moment, PodState, Snapshot, WorkloadView
from gpurepro.experiment.rules import violations_at
from gpurepro.model import State
from gpurepro.report.files import evidence_folder
from gpurepro.text import read_text

LOOKS = {
    "runs": "all its pods are ready",
    "partly": "some are",
    "waits": "none is",
    "idle": "it asks for none",
    "succeeded": "succeeded",
    "failed": "failed",
}
_MOST_LANES = 14


@dataclass(frozen=True)
class Cell:
    look: str
    """A key of LOOKS, or nothing where the workload does not exist."""
    text: str = ""
    title: str = ""
    is_target: bool = False
    is_broken: bool = False


@dataclass(frozen=True)
class Column:
    label: str
    title: str
    seconds: float
    begins_round: bool = False
    is_refused: bool = False


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    lanes: dict[str, list[Cell]]
    left_out: int
    """Workloads that have no lane."""


def chart_of(root: Path, file: str) -> Chart | None:
    """Nothing, unless the file is a history within the results folder."""
    place = evidence_folder(root, str(Path(file).parent))
    path = root / place / Path(file).name if place else None
    try:
        history = read_history(read_text(path, limit_mib=256)) if path and not path.is_symlink() else History()
    except BadInput:
        return None
    return draw(history) if history.rounds else None


def draw(history: History) -> Chart:
    columns: list[Column] = []
    shown: list[tuple[Snapshot, set[str], set[str]]] = []
    for number, round_ in enumerate(history.rounds):
        for index, moment in enumerate(round_.moments):
            acts = [act for act in moment.acts if act.outcome is not Outcome.SKIPPED] if index else []
            is_restart = not index and bool(shown) and moment.snapshot != shown[-1][0]
            if not (acts or is_restart or moment.trouble or not number):
                continue
            broken, targets = violations_at(round_, index), {act.step.target for act in acts}
            label = " + ".join(dict.fromkeys(act.step.operation for act in acts)) or ("put back" if number else "start")
            title = "; ".join(f"{act.step}: {act.detail}" for act in acts) or label
            is_refused = any(act.outcome is Outcome.REFUSED for act in acts)
            first = Column(label + " (refused)" * is_refused, title, moment.seconds, index == 1, is_refused)
            for column, snapshot, is_early in _looks(moment, first):
                columns.append(column)
                objects = {each.object for each in broken if each.is_early == is_early}
                shown.append((snapshot, targets if column is first else set(), objects))
    keys = _lanes(shown)
    lanes = {
        key: [_cell(now.workloads.get(key), key in targets, key in broken) for now, targets, broken in shown]
        for key in keys[:_MOST_LANES]
    }
    return Chart(columns, lanes, len(keys) - len(lanes))


def _looks(moment: Moment, first: Column) -> list[tuple[Column, Snapshot, bool]]:
    if not moment.early:
        return [(first, moment.snapshot, False)]
    timers = [what for view in moment.early.workloads.values() for what in view.timers]
    later = Column("(a timer)", f"after {', '.join(timers[:3]) or 'a timer'}", moment.seconds)
    return [(first, moment.early, True), (later, moment.snapshot, False)]


def _lanes(shown: Sequence[tuple[Snapshot, set[str], set[str]]]) -> list[str]:
    """Those with something to show come first."""
    looks: dict[str, set[str]] = {}
    for snapshot, _, _ in shown:
        for key, view in snapshot.workloads.items():
            looks.setdefault(key, set()).add(_look(view))
    marked = {key for _, targets, broken in shown for key in (*targets, *broken)}
    return sorted(looks, key=lambda key: (key not in marked, len(looks[key]) == 1))


def _cell(view: WorkloadView | None, is_target: bool, is_broken: bool) -> Cell:
    if view is None or not view.uid:
        return Cell("", title="it does not exist", is_target=is_target, is_broken=is_broken)
    ready = view.count(PodState.READY)
    title = "; ".join(filter(None, (pods_in_words(view), admission(view), *view.timers)))
    return Cell(_look(view), str(ready or ""), title, is_target, is_broken)


def _look(view: WorkloadView) -> str:
    if view.state in (State.SUCCEEDED, State.FAILED):
        return str(view.state)
    if not view.needs:
        return "idle"
    if view.count(PodState.READY) >= view.needs:
        return "runs"
    return "partly" if view.count(*PLACED) else "waits"
