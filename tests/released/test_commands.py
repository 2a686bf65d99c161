"""Every released command line still parses, and the JSON that commands print keeps its keys."""

import json
import shlex
from pathlib import Path

import pytest
import typer

from commands import gpurepro
from gpurepro.cli.commands import app

OWN = Path(__file__).parent / "files/own_scenario.py"
CLUSTER = "--backend kwok --binary kueue@0.17.0=bin/manager --offline --scenarios ours"
VERSIONS = "--stack today.yaml --set kueue=0.17.0 --set kubernetes=1.33"
RUN = f"{CLUSTER} {VERSIONS} --out out -n 4 --repeat 3 --shard 1/3 --strict --fail-on-affected"
RELEASED = [
    "list",
    "list kueue --json --scenarios ours",
    "show kueue/quota-in-use --scenarios ours",
    "run",
    "run --workers auto",
    f"run kueue lws/name-too-long {RUN}",
    "matrix",
    f"matrix kueue --vary kubernetes=1.32,1.33 --vary kueue=0.17.0,0.19.1 {RUN}",
    "upgrade today.yaml next.yaml",
    f"upgrade today.yaml step.yaml next.yaml --no-scenarios -n 2 --out out {CLUSTER}",
    "bisect kueue/orphan-holds-quota --component kueue --from 0.17.0 --to 0.19.1",
    f"bisect kueue/orphan-holds-quota --component kueue --from 0.17.0 --to 0.19.1 --out out {CLUSTER} {VERSIONS}",
    "report parts/1 parts/2 --out report",
    "diagnose -",
    "diagnose ticket.txt must-gather.tar.gz --json --scenarios ours",
    "diagnose --kubeconfig config",
    "capture support-bundle.tar.gz - --out acme",
    "capture --kubeconfig config --out acme",
    "up",
    f"up kueue/quota-in-use --name before {CLUSTER} {VERSIONS}",
    "down",
    "down --name before",
    "down --all",
    "clusters",
    "doctor",
    "doctor --offline",
    "cache fetch",
    f"cache fetch kueue --backend container --strict --scenarios ours {VERSIONS}",
    "cache list",
    "cache prune",
    "cache prune --days 7 --dry-run",
]


@pytest.mark.parametrize("line", RELEASED)
def test_a_released_command_line_parses(line):
    command, words = typer.main.get_command(app), shlex.split(line)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert not command.make_context(command.name, words).args


def test_list_keeps_its_ids_and_keys():
    released = json.loads((OWN.parent / "list.json").read_text())
    listed = {each["id"]: each for each in json.loads(gpurepro("list", "--json").stdout)["scenarios"]}
    assert set(released["ids"]) <= listed.keys()
    assert all(set(released["keys"]) <= each.keys() for each in listed.values())


def test_diagnose_takes_a_scenario_s_own_signs_and_keeps_its_keys(tmp_path):
    (tmp_path / "ticket").write_text("It says `no such key: priorityClassSource`.\n\nThat is it, in our own words.")
    done = gpurepro("diagnose", tmp_path / "ticket", "--json", "--scenarios", OWN)
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["schema"]) == (0, 1)
    assert {"findings", "versions", "guessed_versions", "set_aside", "not_checked", "unread"} <= printed.keys()
    finding = next(each for each in printed["findings"] if each["id"] == "ours/everything")
    assert {"title", "confidence", "evidence", "fixes", "command"} <= finding.keys()
    assert (finding["confidence"], len(finding["evidence"])) == ("likely", 2)
    assert printed["not_checked"][0].keys() >= {"what", "ask"}
