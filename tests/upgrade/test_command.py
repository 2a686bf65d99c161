"""What `upgrade` makes of a rehearsal and its scenarios, with made-up results in place of clusters."""

import json

import pytest
from typer.testing import CliRunner

from gpurepro.cli.commands import app
from gpurepro.results import Result, Run
from gpurepro.results.rehearsal import ChangedDefault, Rehearsal
from gpurepro.runner.session import Session
from gpurepro.upgrade import command

BUG = "gpu-node/reboot-before-plugin"
ACCEPT = f"accept: [{{what: {BUG}, because: nodes are drained first}}]\n"


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """TO gains the bug. Gives the exit code, upgrade.json, and everything that people read."""
    cells = {"FROM": "not-affected", "TO": "reproduced"}
    rows = [Result(id=BUG, category="bug", cell=cell, outcome=each, expected=each) for cell, each in cells.items()]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Session, "backend", None)
    monkeypatch.setattr(Session, "plans", lambda *_: [])
    monkeypatch.setattr(command, "fetched", lambda stacks, *_: stacks)
    monkeypatch.setattr(command, "run_scenarios", lambda *_: Run(results=rows))

    def run(before, after, *flags, **found):
        monkeypatch.setattr(command, "_on_a_cluster", lambda *_: Rehearsal(stacks=[], **found))
        for name, text in (("from.yaml", before), ("to.yaml", after)):
            (tmp_path / name).write_text(f"kubernetes: 1.34.3\n{text}")
        done = CliRunner().invoke(app, ["upgrade", "from.yaml", "to.yaml", "--out", "out", *flags])
        texts = [(tmp_path / "out" / name).read_text() for name in ("upgrade.json", "summary.md", "report.html")]
        return done.exit_code, json.loads(texts[0]), [done.stdout, *texts]

    return run


def test_only_tos_accept_clears_a_gained_bug(upgrade):
    code, found, _ = upgrade(ACCEPT, "")
    assert (code, found["gained"], found["accepted"]) == (1, [BUG], [])
    code, found, texts = upgrade("", ACCEPT)
    assert (code, found["gained"], [each["what"] for each in found["accepted"]]) == (0, [], [BUG])
    assert (found["warnings"], found["skipped"]) == ([], [])
    assert all("nodes are drained first" in text for text in texts)


def test_an_entry_for_a_workload_clears_nothing_and_says_so(upgrade):
    accept = "accept: [{what: Job a/b, because: retired}]\n"
    code, _, texts = upgrade("", accept, "--no-scenarios", deleted=["Job a/b"])
    assert (code, all("matches nothing" in text for text in texts)) == (1, True)


def test_every_output_says_when_known_bugs_were_not_compared(upgrade):
    code, found, texts = upgrade("", "", "--no-scenarios")
    assert (code, [each["what"] for each in found["skipped"]]) == (0, ["known bugs"])
    assert all("were not compared" in text for text in texts)


def test_a_changed_setting_shows_only_what_is_allowed_in(upgrade):
    addons = "addons: {kueue: {version: 0.19.1, config: {multiKueue: {origin: LEAK}, waitForPodsReady: {timeout: 7m}}}}"
    changes = [ChangedDefault(addon="kueue", setting="s", after=value) for value in ("LEAK", "7m")]
    _, found, texts = upgrade("", addons, "--no-scenarios", changed_defaults=changes, failure="refused LEAK")
    assert [each["after"] for each in found["changed_defaults"]] == ["[redacted]", "7m"]
    assert not any("LEAK" in text for text in texts)
