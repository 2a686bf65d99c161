"""What a reader cannot read it lists, by file and line and with none of the text."""

import gzip
import json
import re

import pytest

QUEUES = """\
apiVersion: v1
items:
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    name: gpus
  spec:
    cohortName: MARKER
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    name: team
  spec:
    clusterQueue: gpus
kind: List
"""
JOB = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: a\nspec:\n  suspend: MARKER\n"
MASKS = [
    "***HIDDEN***",
    "*****",
    "*redacted*",
    "[REDACTED]",
    "<redacted>",
    "{{hidden}}",
    "%REDACTED%",
    "@@@",
    "***/a:1",
]


def whole(dump):
    return [found.name for found in dump.objects if not found.partial]


def losses(dump):
    assert "MARKER" not in str(dump.unread)
    return [(each.place.line, each.reason) for each in dump.unread]


@pytest.mark.parametrize("mask", MASKS)
def test_a_masked_value_is_text_and_the_rest_is_read(read, mask):
    dump = read(QUEUES.replace("MARKER", mask))
    assert dump.objects[0].obj["spec"] == {"cohortName": mask, "stopPolicy": "None"}
    assert (whole(dump), dump.unread) == (["gpus", "team"], ())


@pytest.mark.parametrize("line", ["***: b", "a: {b: ***, c: d}", "a:\n    - ***", "a: *** # ours", "a: ***HIDDEN***  "])
def test_a_mask_may_stand_anywhere_in_yaml(read, line):
    dump = read(QUEUES.replace("cohortName: MARKER", line))
    assert (dump.objects[0].obj["spec"]["stopPolicy"], dump.unread) == ("None", ())


@pytest.mark.parametrize("mask", ["***HIDDEN***", "***", "<redacted>", "[REDACTED]", "REDACTED"])
def test_a_mask_with_no_quotes_does_not_break_json(read, mask):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"namespace": "MARKER", "name": "a"}}
    dump = read(json.dumps(job).replace('"MARKER"', mask))
    assert (whole(dump), dump.unread) == (["a"], ())


def test_a_masked_name_does_not_end_a_table(read):
    dump = read("NAME        STATUS    RESTARTS\n***-0       Pending   0\nb-XXXX-1    Running   0\n")
    assert [row["STATUS"] for row in dump.rows("Pod")] == ["Pending", "Running"]


@pytest.mark.parametrize("tabbed", [QUEUES.replace("  kind: Cl", "\tkind: Cl"), QUEUES.replace("  ", "\t")])
def test_tabs_that_can_mean_one_thing_are_read(read, tabbed):
    dump = read(tabbed.encode())
    assert ([found.obj for found in dump.objects], dump.unread) == ([found.obj for found in read(QUEUES).objects], ())


def test_a_tab_that_could_mean_two_things_is_listed(read):
    ((line, reason),) = losses(read(QUEUES.replace("    stopPolicy", "\tstopPolicy").encode()))
    assert (line, reason.partition(":")[0]) == (9, "broken YAML")


@pytest.mark.parametrize("mistake", ["   kind: ClusterQueue", "  kind ClusterQueue", "  kind: 'ClusterQueue"])
def test_an_object_that_breaks_before_its_name_is_listed(read, mistake):
    dump = read(QUEUES.replace("  kind: ClusterQueue", mistake))
    assert whole(dump) == ["team"]
    assert losses(dump)[0][1].startswith("broken YAML")


@pytest.mark.parametrize("text", [QUEUES, JOB])
def test_yaml_that_lost_its_indentation_is_listed(read, text):
    dump = read(re.sub(r"(?m)^ +", "", text))
    assert sum("lost its indentation" in reason for _, reason in losses(dump)) == 1


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (QUEUES.replace("- apiVersion: kueue.x-k8s.io/v1beta2\n  kind: Local", "  kind: Local"), 10),
        (JOB + "  suspend: true\n", 7),
        (JOB + "spec:\n  parallelism: 2\n", 7),
        ('{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "MARKER", "name": "b"}}', 1),
    ],
)
def test_a_key_that_is_given_twice_is_listed(read, text, line):
    assert [(at, "twice" in reason) for at, reason in losses(read(text))] == [(line, True)]


def test_a_json_list_with_items_twice_gives_them_all(read):
    first, second = (json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}) for name in "ab")
    assert whole(read(f'{{"items": [{first}], "items": [{second}]}}')) == ["a", "b"]


@pytest.mark.parametrize("first", [JOB, QUEUES, "kind: Job\n" + JOB.replace("kind: Job\n", "")])
def test_documents_with_no_dashes_between_them_are_all_read(read, first):
    dump = read(first + JOB.replace("name: a", "name: b"))
    assert (whole(dump), dump.unread) == ([*whole(read(first)), "b"], ())


def test_the_list_of_losses_says_when_it_is_cut(read):
    assert "more of the file" in losses(read((JOB + "  suspend: true\n---\n") * 20))[-1][1]


def test_damage_is_named_without_a_quotation(read):
    assert losses(read(gzip.compress(b"words\n") + b"MARKER")) == [(None, "damaged")]


@pytest.mark.parametrize(("head", "advice"), [(b"%PDF-1.7\n", "as text"), (b"\xd0\xcf\x11\xe0" + bytes(99), ".eml")])
def test_a_document_in_another_format_says_how_to_save_it(read, head, advice):
    assert advice in losses(read(head))[0][1]
