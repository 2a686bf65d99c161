"""What a drill could not see is said, on saved histories in the place of clusters."""

import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import pytest

from commands import gpurepro
from gpurepro.drill.item import ItemRun
from gpurepro.drill.order import Item, Order
from gpurepro.experiment import History, history_text, read_history, resting
from gpurepro.experiment.history import Round, Snapshot, WorkloadView
from gpurepro.kube.timers import Timer
from gpurepro.model import State
from gpurepro.results.drill import Drill
from gpurepro.results.folder import ResultsFolder

SOUND = read_history((Path(__file__).parents[1] / "experiment/histories/sound.json").read_text())
TRAIN = "Job batch/train"
ON_TRAIN = Item("item", "item", (), TRAIN)


@pytest.fixture
def drilled(tmp_path, monkeypatch):
    """The drill of stacks whose clusters each write that history."""

    def drilling(*histories, item=ON_TRAIN):
        def cluster(prepared, *_, **__):
            return nullcontext(SimpleNamespace(experiment=SimpleNamespace(history=prepared.history), cluster=None))

        monkeypatch.setattr("gpurepro.drill.item.fresh_cluster", cluster)
        run = ItemRun(
            Order(None, {}, ResultsFolder.begin(Path(mkdtemp(dir=tmp_path))).path, [], [item]), item, None, None
        )
        nothing = SimpleNamespace(objects=[], workloads=[])
        run._sides = {
            name: SimpleNamespace(history=each, manifests=nothing) for name, each in zip("ab", histories, strict=False)
        }
        return Drill.of([run.run()])

    return drilling


def after(operation, edit):
    def edited(moment):
        return edit(moment) if any(act.step.operation == operation for act in moment.acts) else moment

    return History([Round(list(map(edited, each.moments))) for each in SOUND.rounds])


def test_a_missed_back_off_is_untested(drilled, tmp_path):
    assert drilled(after("lose-node", lambda moment: replace(moment, missed_a_timer=False))).verdict == "clean"
    slow = after("lose-node", lambda moment: replace(moment, missed_a_timer=True))
    drill = drilled(slow)
    assert (drill.verdict, "too slow" in drill.untested[0].reason) == ("unknown", True)
    (file := tmp_path / "slow.json").write_text(history_text(slow, set()))
    assert gpurepro("drill", "--history", file).returncode == 3


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"needs": 1}, "unknown"),
        ({"needs": 1, "is_suspended": True, "queue": "ClusterQueue research"}, "unknown"),
        ({"state": State.FAILED}, "unknown"),
        ({"needs": 1, "is_suspended": True}, "clean"),
        ({"needs": 0}, "clean"),
    ],
)
def test_a_workload_that_never_runs_is_untested_unless_its_owner_wants_that(drilled, fields, verdict):
    drill = drilled(beginning_with({TRAIN: WorkloadView("job", "uid", **fields)}))
    assert (drill.verdict, [each.what for each in drill.untested]) == (verdict, [TRAIN] * (verdict == "unknown"))


def beginning_with(views):
    return History([Round([replace(SOUND.rounds[0].moments[0], snapshot=Snapshot(views))])])


def test_a_workload_that_never_runs_is_untested_even_if_no_step_needed_a_pod(drilled):
    views = SOUND.rounds[0].moments[0].snapshot.workloads | {TRAIN: WorkloadView("job", "uid", needs=1)}
    assert [each.what for each in drilled(beginning_with(views)).untested] == [TRAIN]


def test_a_platform_on_which_nothing_runs_is_untested_even_if_only_its_controllers_are_drilled(drilled, monkeypatch):
    monkeypatch.setattr(ItemRun, "_note_start", lambda *_: None)
    platform = Item("platform", "platform", (), judges_start=True)
    assert drilled(History(SOUND.rounds[:1]), item=platform).verdict == "clean"
    assert drilled(beginning_with({TRAIN: WorkloadView("job", "uid", needs=1)}), item=platform).verdict == "unknown"


def test_node_operations_that_were_not_compared_are_noted(drilled):
    def elsewhere(moment):
        return replace(moment, acts=tuple(replace(act, placement="other") for act in moment.acts))

    assert drilled(SOUND, SOUND).notes == []
    notes = drilled(SOUND, after("lose-node", elsewhere)).notes
    assert notes
    assert all("placed pods differently" in each and "lose-node" in each for each in notes)


@pytest.mark.parametrize(("job_at_rest", "is_missed"), [("first", True), ("second", False)])
def test_a_back_off_that_went_with_its_job_was_not_missed(monkeypatch, job_at_rest, is_missed):
    def census(uid):
        return SimpleNamespace(objects=[{"kind": "Job", "metadata": {"uid": uid}}])

    def settle(cluster, rest, progress, until):
        backing_off = SimpleNamespace(census=census("first"), timers=lambda: [Timer("", time.time() + 25, "first")])
        progress.note(backing_off, None)
        return False

    monkeypatch.setattr(resting, "Rest", lambda *_, **__: SimpleNamespace(census=census(job_at_rest), timers=list))
    monkeypatch.setattr(resting, "_await", settle)
    assert resting.await_rest(SimpleNamespace(addons=[]), None).saw_a_long_timer == is_missed
