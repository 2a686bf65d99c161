"""When a worker may start its cluster."""

import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from gpurepro.cluster import timeline
from gpurepro.runner.start_slots import StartSlots

BUSY, ONE_IDLE = [100.0, 95.0], [100.0, 0.0]
HOLDER = """
import pathlib, sys
from gpurepro.runner.start_slots import StartSlots
with StartSlots(pathlib.Path(sys.argv[1]), 2).taken():
    print("holding", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def looks(monkeypatch):
    """What each look at the cores does and finds. One look too many is an error."""
    coming = []
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: coming.pop(0)())
    return coming


@pytest.mark.parametrize(("cores", "places"), [(1, 1), (2, 1), (8, 4)])
def test_with_every_place_taken_a_start_waits_for_an_idle_core(tmp_path, looks, cores, places):
    with ExitStack() as starting:
        for _ in range(places):
            starting.enter_context(StartSlots(tmp_path, cores).taken())
        looks += [lambda: BUSY, lambda: BUSY, lambda: ONE_IDLE]
        with StartSlots(tmp_path, cores).taken():
            assert not looks


def test_a_failed_start_gives_up_its_place(tmp_path, looks):
    with pytest.raises(TimeoutError), StartSlots(tmp_path, 2).taken():
        raise TimeoutError
    looks.append(lambda: ONE_IDLE)
    with StartSlots(tmp_path, 2).taken():
        assert len(looks) == 1


def test_a_killed_worker_gives_up_its_place(tmp_path, looks):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline() == b"holding\n"

        def kill_it():
            holder.kill()
            holder.wait()
            return BUSY

        looks += [lambda: BUSY, kill_it]
        with StartSlots(tmp_path, 2).taken():
            assert not looks


def test_a_timeline_leaves_out_the_wait(monkeypatch):
    clock = SimpleNamespace(monotonic=iter([0, 3, 60, 62]).__next__)
    monkeypatch.setattr(timeline, "time", clock)
    steps = timeline.Timeline("item")
    with steps.paused():
        pass
    assert steps.seconds == 5
