"""What other tools lay over a text comes off, and nothing else does."""

import json
import textwrap

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pasting
from gpurepro.dump import mentioning
from gpurepro.dump.pastes import Paste
from pasting import FORMS, as_bytes

JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"name": "tune", "namespace": "ml", "uid": "1"},
    "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": 8}}}]}}},
    "status": {
        "conditions": [
            {"message": "a_b: 9 > 8 & <none> [1] " + "no room in flavor x100, " * 7 + "so it waits", "status": "False"}
        ]
    },
}
PRINTED = yaml.safe_dump(JOB, width=500)
TABLE = """\
NAME     READY   STATUS    RESTARTS     AGE
tune-0   0/1     Pending   0            9m
tune-1   1/1     Running   2 (5m ago)   9m
"""
TICKET = f"It waits.\n\n{TABLE}\n{PRINTED}\nThe needle is here.\n"
seeded = settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))


def plain(text):
    return "".join(Paste([text]))


def contents(dump):
    rows = [(row.name, row["STATUS"], row["RESTARTS"]) for row in dump.rows("Pod")]
    return [(found.obj, found.partial) for found in dump.objects], rows, dump.unread


EXPECTED = ([(JOB, False)], [("tune-0", "Pending", "0"), ("tune-1", "Running", "2 (5m ago)")], ())


@pytest.mark.parametrize("form", FORMS)
def test_objects_and_rows_arrive_unchanged(read, form):
    assert contents(read(as_bytes(FORMS[form](TICKET)))) == EXPECTED


@seeded
@given(
    st.lists(
        st.sampled_from(["cat -n", "grep -n", "github actions", "jenkins", "pane", "double spaced", "bat"]),
        max_size=3,
        unique=True,
    ),
    st.sampled_from(["mail in base64", "html page", "zendesk", "slack", "mail reply"]),
)
def test_layers_come_off_in_any_order(read, layers, carrier):
    arrived = pasting.then(*(FORMS[name] for name in (*layers, carrier)))(TICKET)
    assert contents(read(as_bytes(arrived))) == EXPECTED


@pytest.mark.parametrize("width", range(50, 150, 7))
def test_a_terminal_of_any_width_loses_no_object_unsaid(read, width):
    dump = read(pasting.cut_at(width)(PRINTED).encode())
    is_cut = width < max(map(len, PRINTED.splitlines()))
    assert [found.obj for found in dump.objects] == [JOB] or (is_cut and dump.unread)


@pytest.mark.parametrize("form", ["double spaced", "cut at 80", "markdown tables", "boxed tables", "pane with a frame"])
def test_the_lines_cited_are_those_of_the_file(read, form):
    arrived = FORMS[form](TICKET)
    dump, lines = read(arrived.encode()), arrived.split("\n")
    assert "apiVersion" in lines[dump.objects[0].place.line - 1]
    assert "tune-1" in lines[dump.rows("Pod")[1].place.line - 1]
    assert "needle" in lines[next(dump.search("needle")).place.line - 1]


@pytest.mark.parametrize("form", ["github actions", "cat -n", "double spaced", "pane", "cut at 80", "slack"])
def test_a_dump_of_many_blocks_is_read_in_full(read, monkeypatch, form):
    monkeypatch.setattr("gpurepro.dump.cleaning.BLOCK", 5000)
    jobs = [JOB | {"metadata": {"name": f"tune-{number}", "uid": f"u{number}"}} for number in range(100)]
    listed = yaml.safe_dump(json.loads(json.dumps({"apiVersion": "v1", "items": jobs, "kind": "List"})), width=500)
    dump = read(FORMS[form](listed).encode())
    assert ([found.obj for found in dump.objects], dump.unread) == (jobs, ())


@pytest.mark.parametrize(
    "value",
    [
        "NAME,STATUS\na,b\n",
        "1 one\n2 two\n3 three\n",
        "10:00:01 a\n10:00:02 b\n10:00:03 c\n",
        "\u250c\u2500\u2500\u2510\n\u2502 a\u2502\n\u2514\u2500\u2500\u2518\n",
        "a: 1\n\nb: 2\n\nc: 3\n\nd: 4\n",
        "grep '\\[a\\]\\.b' && sed 's/&amp;/and/'\n",
        "`date`\n",
        "see [the guide](https://example.com/a) or <https://example.com/b>\n",
        "QUJD" * 20 + "\n" + "REVG" * 20 + "\nR0g=\n",
    ],
)
def test_a_value_that_looks_like_a_paste_is_kept_as_it_is(read, value):
    text = (
        "apiVersion: v1\ndata:\n  a: |\n" + textwrap.indent(value, "    ") + "kind: ConfigMap\nmetadata:\n  name: c\n"
    )
    assert plain(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "One paragraph.\n\n  Warning  Failed  2m  kubelet  no room\n\nAnother paragraph.\n",
        "| Component | Version |\n|---|---|\n| Kueue | 0.17.0 |\n",
        "1. Log in\n2. Pick a GPU\n3. Press Start\n",
        "3 nodes are down\n",
        "kubectl get pods | grep a\nkubectl get jobs | grep b\nkubectl get node | grep c\n",
        "".join(f"pod/{name}-inference-worker-with-a-long-name-7d5c9b6f84-2bq8n\n" for name in "abcd"),
        "".join(f"{name}-inference-worker-with-a-long-name-7d5c9b6f84-2bq8n\n" for name in ("ab", "cd", "ef", "gh")),
    ],
)
def test_plain_text_is_left_alone(text):
    assert plain(text) == text


@pytest.mark.parametrize("width", range(60, 121, 4))
def test_words_that_mail_wrapped_are_not_run_together(width):
    sentence = "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a100, "
    text = textwrap.fill(sentence * 4, width) + "\n"
    assert plain(text) == text


@pytest.mark.parametrize("width", range(60, 72))
def test_a_table_that_was_wrapped_keeps_its_cells(read, width):
    table = TABLE.replace("NAME", "NAME" + " " * 28).replace("tune-", "tune-" + "x" * 28)
    between_words = "\n".join(textwrap.fill(line, width) for line in table.splitlines())
    for wrapped in (between_words, pasting.cut_at(width)(table)):
        assert [row["STATUS"] for row in read(wrapped).rows("Pod")] == ["Pending", "Running"]


@pytest.mark.parametrize("time", ["2026-03-17T09:14:00.123Z\tINFO\t", "2026-03-17T09:14:00.123456789Z "])
def test_a_programs_log_does_not_become_prose(read, time):
    dump = read(f"{time}a\n{time}boom\n{time}c\n".encode(), keep_line=mentioning("boom"))
    assert (len(dump.logs), dump.text) == (1, ())


def test_a_dashboards_columns_may_come_in_any_order(read):
    dump = read(b"\tName\tNamespace\tRestarts\tControlled By\tAge\tStatus\n\ttune-0\tml\t0\t\t9m\tPending\n")
    assert [(row["NAMESPACE"], row.name, row["STATUS"]) for row in dump.rows("Pod")] == [("ml", "tune-0", "Pending")]


def test_k9s_names_the_kind_in_its_title_and_marks_what_changed(read):
    dump = read("""
        \u250c\u2500\u2500\u2500\u2500 Statefulsets(ml)[2] \u2500\u2500\u2500\u2500\u2510
        \u2502 NAME\u2191     READY %CPU/R AGE  \u2502
        \u2502 chat      1/1\u0394      12 9m   \u2502
        \u2502 chat-0    0/1      n/a 9m   \u2502
        \u2502                             \u2502
        \u2514\u2500\u2500\u2500\u2500\u2500\u2500\u2500\u2500\u2500\u2518
        """)
    assert [(row.name, row["READY"]) for row in dump.rows("StatefulSet")] == [("chat", "1/1"), ("chat-0", "0/1")]


def test_a_ci_systems_own_marks_and_split_lines_are_undone():
    stamp = "2026-03-17T09:14:00.120411Z 01O"
    assert plain(f"{stamp} ##[error]no ro\n{stamp}+om\n{stamp} at all\n") == "no room\nat all\n"


PIECES = [*'|\u2502\u2500\u253c\u250c\t,;`\\<>&"*', "\n", "\n\n", "  ", "NAME", "AGE", "1", "2:", "10:00:00 ", "a" * 40]


@settings(seeded, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_every_line_of_any_text_comes_from_a_line_of_the_file(pieces):
    text = "".join(pieces) + "\n"
    paste = Paste([text])
    lines = "".join(paste).count("\n")
    assert all(1 <= paste.origin(number) <= text.count("\n") for number in range(1, lines + 1))
