"""A sound platform does not differ from itself, and has no finding but the catalogued faults of its releases.

Where JobSet 0.13 has to be built, that takes Go 1.27, or `GOTOOLCHAIN=auto`.
"""

import json
from pathlib import Path

import pytest

from commands import gpurepro
from gpurepro.artifacts import Artifacts
from gpurepro.drill.order import items_of
from gpurepro.experiment import Toolkit, plan
from gpurepro.replay.loading import load_manifests
from gpurepro.stack import load_stack

pytestmark = [pytest.mark.long, pytest.mark.cluster]

SOUND = Path(__file__).parent / "sound" / "stack.yaml"


def assert_no_alarm(folder, *options):
    done = gpurepro("drill", SOUND, SOUND, *options, "--out", folder)
    result = json.loads((folder / "drill.json").read_text())
    assert result["operations"], done.stderr
    assert result["differences"] == []
    # On a busy machine a back-off may end before the cluster rests. That is said, and is no alarm.
    assert all("before a timer fired" in each["reason"] for each in result["untested"])
    assert {each["known"] for each in result["findings"]} <= {"kubernetes/back-off-freezes-job-status"}


def test_the_default_plan(tmp_path):
    assert_no_alarm(tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_walk(tmp_path, seed):
    stack = load_stack(SOUND, None)
    exercises = plan(Toolkit.of(stack), load_manifests(stack.manifests, Artifacts()).objects)
    last = len(items_of(exercises, 30, seed))  # the walk, as no other item depends on the seed
    assert_no_alarm(tmp_path, "--steps", 30, "--seed", seed, "--shard", f"{last}/{last}")
