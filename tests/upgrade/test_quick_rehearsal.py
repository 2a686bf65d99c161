"""The one whole rehearsal of the default suite."""

import json

import pytest
import yaml

from commands import gpurepro
from gpurepro.model import kinds
from gpurepro.model.builders import deployment, pod
from gpurepro.upgrade.history import History
from gpurepro.upgrade.verdict import judged


@pytest.mark.cluster
def test_a_roll_a_pruning_and_a_drain_are_each_told_apart(tmp_path):
    budget = kinds.DISRUPTION_BUDGET.new("keep", spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "held"}}})
    same = [deployment("held"), budget, pod("bare")]
    for side, own in (("from", [deployment("web"), deployment("old")]), ("to", [deployment("web", image="new")])):
        (tmp_path / f"{side}-work.yaml").write_text(yaml.safe_dump_all([*same, *own]))
        (tmp_path / f"{side}.yaml").write_text(f"kubernetes: 1.34.3\nmanifests: {side}-work.yaml\n")

    flags = ("--no-scenarios", "--no-drills", "--drain", "--out", "out")
    done = gpurepro("upgrade", "from.yaml", "to.yaml", *flags, cwd=tmp_path)

    assert done.returncode == 1, done.stdout + done.stderr
    found = json.loads((tmp_path / "out/upgrade.json").read_text())
    assert [name.split("-")[0] for name in found["intended"]] == ["default/web"]
    assert found["deleted"][:2] == ["Deployment default/old", "Pod default/bare"]
    assert [each["what"] for each in found["blocked"]] == ["PodDisruptionBudget default/keep"]
    assert (found["restarted"], found["stuck"], found["untested"], found["rollback"]["outcome"]) == (
        [],
        [],
        [],
        "works",
    )
    saved = History.model_validate_json((tmp_path / "out/evidence/upgrade/history.json").read_text())
    assert judged(saved)["deleted"] == found["deleted"]
