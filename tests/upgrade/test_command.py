"""What `upgrade` makes of a rehearsal and its scenarios, with made-up results in place of clusters."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from gpurepro.cli.commands import app
from gpurepro.errors import ComponentDied
from gpurepro.results import Result, Run
from gpurepro.results.rehearsal import ChangedDefault
from gpurepro.runner.session import Session
from gpurepro.upgrade import command
from gpurepro.upgrade.findings import Finding
from gpurepro.upgrade.history import Moment

BUG = "gpu-node/reboot-before-plugin"
ACCEPT = f"accept: [{{what: {BUG}, because: nodes are drained first}}]\n"


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """TO gains the bug. Gives the exit code, upgrade.json, and everything that people read."""
    cells = {"FROM": "not-affected", "TO": "reproduced"}
    rows = [Result(id=BUG, category="bug", cell=cell, outcome=each, expected=each) for cell, each in cells.items()]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Session, "backend", SimpleNamespace(name="none"))
    monkeypatch.setattr(Session, "plans", lambda *_: [])
    monkeypatch.setattr(command, "fetched", lambda stacks, *_: stacks)
    monkeypatch.setattr(command, "with_releases", lambda plan, *_: plan)
    monkeypatch.setattr(command, "run_scenarios", lambda *_: Run(results=rows))

    def run(before, after, *flags, ending=None, **found):
        def perform(plan, prepared, parts, history, folder, timeline):
            for name, value in ({"moments": [Moment(step="FROM")]} | found).items():
                setattr(history, name, value)
            if ending:
                raise ending

        monkeypatch.setattr(command, "perform", perform)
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
    assert (found["warnings"], [each["what"] for each in found["skipped"]]) == ([], ["drains"])
    assert all("nodes are drained first" in text for text in texts)


def test_a_guess_that_from_still_holds_leaves_the_verdict_unknown(upgrade):
    assert upgrade("", ACCEPT)[0] == 0
    code, found, texts = upgrade("assumed: [{what: kubernetes 1.34.3, reason: no dump showed it}]\n", ACCEPT)
    assert (code, found["verdict"]) == (3, "unknown")
    assert [each["what"] for each in found["untested"]] == ["kubernetes 1.34.3"]
    assert all("no dump showed it" in text for text in texts)


PRUNED = Finding(listed="deleted", what="Job a/b", reason="pruned")


def test_entries_for_objects_and_for_bugs_each_clear_their_own(upgrade):
    accept = f"accept: [{{what: Job a/b, because: retired}}, {{what: {BUG}, because: drained}}]\n"
    code, found, _ = upgrade("", accept, noted=[PRUNED])
    assert (code, [each["what"] for each in found["accepted"]], found["warnings"]) == (0, ["Job a/b", BUG], [])
    code, _, texts = upgrade("", accept.replace("a/b", "a/c"), noted=[PRUNED])
    assert (code, all("Job a/c matches nothing" in text for text in texts)) == (1, True)


def test_every_output_says_what_was_left_out(upgrade):
    code, found, texts = upgrade("", "", "--no-scenarios", "--no-drills", "--no-prune")
    assert (code, [each["what"] for each in found["skipped"]]) == (0, ["known bugs", "drills", "drains", "pruning"])
    assert all("were not compared" in text and "--no-drills was given" in text for text in texts)


def test_a_from_that_does_not_start_is_unknown_with_the_whole_error(upgrade):
    error = "manager exited: " + "a gate needs another; " * 200 + "the last one"
    code, found, texts = upgrade("", "", ending=ComponentDied(error, gave_up=True), moments=[], noted=[PRUNED])
    assert (code, found["verdict"], all(error in text for text in texts)) == (3, "unknown", True)
    assert [each["what"] for each in found["untested"]][1:] == ["Job a/b"]


def test_an_interrupted_rehearsal_keeps_what_it_found_and_is_unknown(upgrade):
    code, found, texts = upgrade("", "", ending=KeyboardInterrupt(), noted=[PRUNED])
    assert (code, found["verdict"], found["deleted"]) == (130, "unknown", ["Job a/b"])
    assert all("Job a/b" in text for text in texts[1:])


def test_a_changed_setting_shows_only_what_is_allowed_in(upgrade):
    addons = "addons: {kueue: {version: 0.19.1, config: {multiKueue: {origin: LEAK}, waitForPodsReady: {timeout: 7m}}}}"
    changes = [ChangedDefault(addon="kueue", setting="s", after=value) for value in ("LEAK", "7m")]
    _, found, texts = upgrade("", addons, "--no-scenarios", changed_defaults=changes, failure="refused LEAK")
    assert [each["after"] for each in found["changed_defaults"]] == ["[redacted]", "7m"]
    assert not any("LEAK" in text for text in texts)
