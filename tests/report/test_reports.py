import math
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gpurepro.report.grid import LOOKS, columns
from gpurepro.report.summary import render_summary
from gpurepro.report.timeline import draw
from gpurepro.results import Outcome, RemedyResult, Result, Run, Step
from gpurepro.results.rehearsal import ChangedDefault, Concern, Rehearsal
from gpurepro.results.summary import row_lines

STACKS = [{"kubernetes": "1.33.4", "lws": "0.7.0"}, {"kubernetes": "1.33.4", "lws": "0.8.0"}]
MARKUP = "\"'><img src=x onerror=alert(1)></pre></svg>``[a](http://x.example)|**b**\n\n#@c<script>{{7*7}}"


def summary(folder):
    return (folder / "summary.md").read_text(encoding="utf-8")


def section(folder, title):
    return summary(folder).partition(f"### {title} (")[2].partition("###")[0]


def markdown_shape(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [(token.type, [child.type for child in token.children or []]) for token in tokens]


@pytest.mark.parametrize(
    ("fields", "flags", "title", "code"),
    [
        ({}, {}, "As the catalogue says", 0),
        ({"category": "bug"}, {}, "As the catalogue says", 0),
        ({"category": "bug"}, {"fail_on_affected": True}, "Affected by known bugs", 1),
        ({"expected": "not-affected"}, {}, "Not as the catalogue says", 1),
        ({"outcome": "remedy-failed"}, {}, "Not as the catalogue says", 1),
        ({"outcome": "inconclusive"}, {}, "No answer", 3),
        ({"outcome": "not-applicable"}, {}, "No answer", 3),
        ({}, {"interrupted": True}, "Interrupted", 130),
    ],
)
def test_both_reports_open_with_the_verdict(saved, row, page, fields, flags, title, code):
    folder = saved(row(**fields), **flags)
    assert f"exit {code} {title}" in page(folder).text[:80]
    assert summary(folder).splitlines()[0].endswith(title)


def test_a_run_without_results_is_no_answer(saved, page):
    assert "No answer No scenario reached a verdict." in page(saved()).text


def test_green_does_not_claim_that_there_are_no_bugs(saved, row, page):
    assert "does not mean “no bugs”. 1 known bug reproduced." in page(saved(row(category="bug"))).text


def test_each_kind_of_finding_is_listed_apart(saved, row):
    rows = {
        "Surprises": row("a/surprise", "not-affected", expected="reproduced"),
        "Inconclusive": row("a/crashed", "inconclusive"),
        "Bugs that this stack has": row("a/bug", category="bug"),
        "Unavailable pins": row("a/pinned", "unavailable"),
        "Unavailable versions that were asked for": row("a/named", "unavailable", user_named=True),
    }
    folder = saved(*rows.values(), row("a/fixed", "not-affected", category="bug"))
    for title, expected in rows.items():
        assert [each.id for each in rows.values() if each.id in section(folder, title)] == [expected.id]
    assert "a/fixed" not in summary(folder)


@pytest.mark.parametrize(
    ("outcome", "documented", "worked", "refuted"),
    [
        ("reproduced", True, False, True),
        ("reproduced", True, None, False),
        ("reproduced", False, False, False),
        ("inconclusive", True, False, False),
    ],
)
def test_only_a_documented_remedy_seen_to_fail_is_refuted(saved, row, page, outcome, documented, worked, refuted):
    remedy = RemedyResult(name="Restart it", documented=documented, expected_to_work=False, worked=worked)
    folder = saved(row(outcome=outcome, remedies=[remedy]))
    assert ("refuted" in page(folder).text) is refuted
    assert ("Restart it" in section(folder, "Documented remedies that do not work")) is refuted


def test_a_remedy_that_only_waits_never_reads_as_a_cure(saved, row, page):
    remedy = RemedyResult(name="Wait", documented=True, expected_to_work=True, worked=True, waits=True)
    folder = saved(result := row(symptom="stuck", remedies=[remedy]))
    for text in (page(folder).text, summary(folder), "\n".join(row_lines(result, folder))):
        assert ("ended by itself" in text, "worked" in text) == (True, False)


def test_what_is_modelled_or_not_yet_run_is_said_in_both_reports(saved, row, page):
    folder = saved(row(category="bug", modelled=["a slow registry"], not_yet_run=True))
    for text in (page(folder).text, summary(folder)):
        assert "a slow registry" in text
        assert "not yet run" in text


def test_outcomes_differ_in_mark_and_words():
    assert len({look.mark for look in LOOKS.values()}) == len({look.words for look in LOOKS.values()}) == len(Outcome)


def test_columns_of_versions_are_in_version_order_and_others_as_they_ran(row):
    assert columns([row(cell="lws=0.10.0"), row(cell="lws=0.9.0")]) == ["lws=0.9.0", "lws=0.10.0"]
    assert columns([row(cell="before"), row(cell="after")]) == ["before", "after"]


def test_a_rehearsal_shows_every_list(saved, page):
    plain = ("restarted", "deleted", "gained", "lost", "warnings", "modelled", "limits")
    concerns = ("rejected", "stuck", "untested")
    folder = saved(
        rehearsal=Rehearsal(
            stacks=STACKS,
            changed_defaults=[ChangedDefault(addon="kueue", setting="timeout", after=False)],
            **{key: [f"the-{key}"] for key in (*plain, "watched", "edits")},
            **{key: [Concern(what=f"the-{key}", reason="why")] for key in concerns},
        )
    )
    for text in (page(folder).text, summary(folder).replace("`", "")):
        wanted = ["is harmful", "0.7.0 → 0.8.0", "unset → false", *(f"the-{key}" for key in plain + concerns)]
        assert [each for each in wanted if each not in text] == []
    assert "the-watched" in page(folder).text
    assert "the-edits" in page(folder).text


def test_a_finding_names_the_versions_that_have_it(saved, row):
    pinned = saved(row(category="bug", versions={"lws": "0.8.0"}))
    assert "on `lws 0.8.0`" in section(pinned, "Bugs that this stack has")
    rows = row("a/b", "not-affected", cell="before"), row("a/b", cell="after")
    upgrade = saved(*rows, rehearsal=Rehearsal(stacks=STACKS, gained=["a/b"]))
    assert section(upgrade, "Known bugs that this upgrade brings").strip().endswith("`a/b` on `after`")


def test_one_shard_does_not_pass_for_the_whole_run(saved, row):
    assert "only shard 1 of 2" in summary(saved(row(), shard=(1, 2)))


def test_a_rehearsal_without_scenarios_says_so(saved):
    text = summary(saved(rehearsal=Rehearsal(stacks=STACKS)))
    assert text.splitlines()[0].endswith("This upgrade is safe")
    assert "known bugs were not compared" in text


def test_an_interrupted_rehearsal_does_not_open_with_safe(saved):
    assert summary(saved(rehearsal=Rehearsal(stacks=STACKS), interrupted=True)).splitlines()[0].endswith("Interrupted")


def test_nothing_of_a_rehearsal_is_cut_short(saved, page):
    pods, long = [f"ml/pod-{n}" for n in range(500)], "so " * 400 + "the end"
    folder = saved(rehearsal=Rehearsal(stacks=STACKS, restarted=pods, stuck=[Concern(what="Job a/b", reason=long)]))
    for text in (summary(folder), page(folder).text):
        assert [each for each in (*pods, "the end") if each not in text] == []
    assert len(summary(folder).splitlines()) < 30


def test_markup_adds_nothing_to_either_report(filled_with, page):
    # A slash starts a group of the grid, and each equals sign sets a column's version apart.
    plain = filled_with("a=b/c d=e", "plain")
    assert page(filled_with(MARKUP)).tags == page(plain).tags
    assert markdown_shape(summary(filled_with(MARKUP))) == markdown_shape(summary(plain))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("`\\ \n\r\t<>*_[]()|#-~&!a\x00\x1b\u2028", min_size=1))
def test_any_text_stays_text_in_the_summary(text):
    def shape(text):
        run = Run(results=[Result(id=text, outcome=Outcome.INCONCLUSIVE, reason=text, cell=text)])
        return markdown_shape(render_summary(run, []))

    assert shape(text) == shape("words")


def test_control_characters_do_not_reach_the_page(saved, row, page):
    assert "red\ufffd\ufffd" in page(saved(row(symptom="\x1b[31mred\x00\u202e"))).text


@pytest.mark.parametrize("source", ["javascript:alert(1)", "data:text/html,x", "//x.example", " http://x.example"])
def test_only_web_addresses_become_links(saved, row, page, source):
    assert page(saved(row(source=source), row(source="https://x.example/a?b&c"))).links == ["https://x.example/a?b&c"]


def test_the_page_quotes_warnings_and_log_tails_and_links_the_rest(saved, row, page):
    events = [{"type": "Warning", "message": "no GPU free"}, {"type": "Normal", "message": "all is well"}, None]
    files = {
        "e/symptom/events.json": {"items": events},
        "e/symptom/logs/a #1.log": "first words\n" + "filler\n" * 9000 + "last words\n",
        "e/recovered/events.json": "{broken",
    }
    report = page(saved(row(evidence="e"), files=files))
    assert "no GPU free" in report.text
    assert "last words" in report.text
    assert "could not be read" in report.text
    assert "all is well" not in report.text
    assert "first words" not in report.text
    assert "e/symptom/logs/a%20%231.log" in report.links


def test_nothing_outside_the_results_folder_is_read(saved, row, page, tmp_path):
    outside, inside = tmp_path / "outside", tmp_path / "results/e"
    outside.mkdir()
    inside.mkdir(parents=True)
    (outside / "private.log").write_text("private words")
    (inside / "file.log").symlink_to(outside / "private.log")
    (inside / "folder").symlink_to(outside)
    os.mkfifo(inside / "pipe.log")
    names = ["../outside", str(outside), "e", "e/folder", "..", "a\0b", "x" * 5000]
    report = page(saved(*(row(evidence=name) for name in names)))
    assert "private words" not in report.text
    assert report.links == []


def test_two_hundred_rows_with_noisy_logs_make_a_few_megabytes(saved, row):
    log = ('I0101 "a"="b" <c> ' * 30 + "\n") * 100
    files = {f"e/{stage}/logs/{n}.log": log for stage in ("symptom", "recovered") for n in range(8)}
    steps = [Step(at=n, phase="arrange", text="created a Job and waited for it") for n in range(15)]
    folder = saved(*(row(f"a/{n}", evidence="e", timeline=steps) for n in range(200)), files=files)
    assert 1e6 < (folder / "report.html").stat().st_size < 4e6


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(), max_size=60))
def test_a_timeline_stays_inside_its_drawing(times):
    drawing = draw([Step(at=at, phase="trigger", text="") for at in times])
    usable = [at for at in times if 0 <= at < math.inf]
    assert (len(drawing.dots) + drawing.left_out if drawing else 0) == len(usable)
    if drawing:
        assert all(drawing.left <= dot.x <= drawing.right for dot in drawing.dots)
        assert 2 <= len(drawing.ticks) <= 9
