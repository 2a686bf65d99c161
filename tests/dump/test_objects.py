import json
import subprocess
import sys

import pytest
import yaml

from gpurepro.dump import mentioning
from gpurepro.objects import dig
from reading import read_dump

MESSAGE = "couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor a100"


def workload(name, status="False", **metadata):
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {"name": name, "namespace": "ml", "uid": f"uid-{name}", **metadata},
        "spec": {"active": True, "podSets": [{"count": 2, "name": "main"}], "queueName": "team"},
        "status": {"conditions": [{"message": MESSAGE, "status": status, "type": "QuotaReserved"}]},
    }


def listed(items, kind="List", api_version="v1"):
    return {"apiVersion": api_version, "items": items, "kind": kind, "metadata": {"resourceVersion": ""}}


def kindless(obj):
    return {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}


WORKLOADS = [workload(name) for name in ("a", "b", "c")]
TYPED = listed([kindless(each) for each in WORKLOADS], "WorkloadList", "kueue.x-k8s.io/v1beta2")
FORMS = {
    "json list": json.dumps(listed(WORKLOADS), indent=4),
    "json list on one line": json.dumps(listed(WORKLOADS), separators=(",", ":")),
    "json array": json.dumps(WORKLOADS, indent=2),
    "json lines": "\n".join(map(json.dumps, WORKLOADS)),
    "json typed list": json.dumps(TYPED, indent=1),
    "json typed list, kind first": json.dumps({"kind": "WorkloadList", **TYPED}),
    "yaml list": yaml.safe_dump(json.loads(json.dumps(listed(WORKLOADS))), width=60),
    "yaml typed list": yaml.safe_dump(TYPED),
    "yaml array": yaml.safe_dump(WORKLOADS),
    "yaml documents": yaml.safe_dump_all(WORKLOADS),
    "yaml run together": "".join(map(yaml.safe_dump, WORKLOADS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects_and_no_free_text(read, form):
    dump = read(FORMS[form])
    assert [found.obj for found in dump.objects] == WORKLOADS
    assert not any(found.partial for found in dump.objects)
    assert (dump.text, dump.unread) == ((), ())


@pytest.mark.parametrize("form", ["json list", "json list on one line", "json array", "yaml list"])
def test_a_cut_anywhere_in_the_last_object_keeps_those_before_it_and_says_so(read, form):
    text = FORMS[form]
    for cut in range(text.index("uid-c") + 8, text.rindex("QuotaReserved"), 7):
        dump = read(text[:cut].encode())
        assert [found.name for found in dump.objects if not found.partial] == ["a", "b"], text[:cut]
        assert dump.unread
        assert not list(dump.search("insufficient"))


def test_objects_after_a_broken_one_are_still_read(read):
    dump = read(FORMS["json list"].replace('"uid-b"', "uid-b"))
    assert [found.name for found in dump.objects if not found.partial] == ["a", "c"]
    assert "broken JSON" in dump.unread[0].reason


def test_an_object_knows_its_line(read):
    dump = read("Hello\n\n" + FORMS["yaml list"])
    assert dump.objects[0].place.line == 5


def test_the_newest_copy_of_a_uid_is_kept(read):
    old, new = workload("a", resourceVersion="9"), workload("a", "True", resourceVersion="10")
    for order in ([old, new], [new, old]):
        assert [found.obj for found in read(json.dumps(order)).objects] == [new]


def test_redacted_uids_do_not_make_objects_one(read):
    assert len(read(json.dumps([workload(name, uid="***HIDDEN***") for name in "ab"])).objects) == 2


def test_a_bare_array_with_no_kinds_is_known_by_shape(read):
    pod = {"metadata": {"name": "p", "uid": "1"}, "spec": {"containers": [{"name": "c"}]}}
    dump = read(json.dumps([pod, kindless(workload("a"))]))
    assert [(found.kind, found.partial) for found in dump.objects] == [("Pod", False), ("Workload", False)]


def test_kinds_of_one_name_are_told_apart_by_group(read):
    dump = read(json.dumps([workload("a"), workload("b") | {"apiVersion": "scheduling.k8s.io/v1beta1"}]))
    assert [found.name for found in dump.of_kind("Workload", "kueue.x-k8s.io")] == ["a"]


@pytest.mark.parametrize("serialise", [json.dumps, yaml.safe_dump_all])
def test_secrets_and_bulk_are_dropped(read, serialise):
    secret = {"apiVersion": "v1", "kind": "Secret", "data": {"key": "UNWANTED"}, "stringData": {"a": "UNWANTED"}}
    secret["metadata"] = {"name": "s", "annotations": {"copy": "UNWANTED"}}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    definition |= {"metadata": {"name": "d"}, "spec": {"versions": [{"name": "v1", "schema": {"a": "UNWANTED"}}]}}
    dump = read(serialise([secret, definition, workload("a", managedFields=[{"manager": "UNWANTED"}])]))
    assert [found.name for found in dump.objects] == ["s", "d", "a"]
    assert "UNWANTED" not in repr(dump)


def test_a_copy_can_be_changed_without_changing_others(read):
    first, second, _ = read(FORMS["json list"]).objects
    first.copy()["spec"]["queueName"] = "other"
    assert first.obj["spec"]["queueName"] == second.obj["spec"]["queueName"] == "team"


def test_a_handwritten_manifest_keeps_its_anchors_and_spelling(read):
    (found,) = read("""
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: train  # ours
          labels: &labels {release: 1.30}
        # The pods.
        spec:
          suspend: true
          template:
            metadata:
              labels:
                <<: *labels
                size: "2"
        """).objects
    assert not found.partial
    assert found.obj["spec"] == {
        "suspend": True,
        "template": {"metadata": {"labels": {"release": "1.30", "size": "2"}}},
    }


@pytest.mark.parametrize(
    "fragment",
    [
        "```status:\n  conditions:\n  - message: 'couldn''t\n      fit'\n    status: False\n    type: Admitted```",
        '  - message: couldn\'t fit\n    status: "False"\n    type: Admitted',
        "message: couldn\u2019t fit\nstatus: \u201cFalse\u201d\ntype: Admitted",
        '[{"message":"couldn\'t fit","status":"False","type":"Admitted"}]',
        '"status": {\n  "conditions": [{"message": "couldn\'t\nfit", "status": "False", "type": "Admitted"}]\n}',
        '{"status": {"conditions": [{"message": "couldn\'t fit", "status": "False", "type": "Admitted"},\n  ...',
        "Status:\n  Conditions:\n    Message:  couldn't fit\n    Status:   False\n    Type:     Admitted",
        "Type: Admitted\nStatus: False\nMessage: couldn't fit",
    ],
)
def test_a_condition_amid_prose_is_a_partial_object_and_not_free_text(read, fragment):
    dump = read(f"It waits:\n{fragment}\nAny ideas?\n".encode())
    (found,) = dump.objects
    assert found.partial
    assert found.conditions == [{"message": "couldn't fit", "status": "False", "type": "Admitted"}]
    assert [passage.text for passage in dump.text] == ["It waits:", "Any ideas?"]


def test_a_fragment_with_no_status_to_judge_it_by_is_also_free_text(read):
    dump = read("conditions:\n- message: LocalQueue a doesn't exist\n  reason: Inadmissible\n")
    assert dig(dump.objects[0].conditions, 0, "reason") == "Inadmissible"
    assert len(list(dump.search("LocalQueue a doesn't exist"))) == 1


def test_yaml_that_mail_wrapped_to_the_margin_is_whole(read):
    text = yaml.safe_dump(workload("a"), width=500).replace("unused quota", "unused\nquota")
    assert [found.obj for found in read(text).objects] == [workload("a")]


def test_an_api_error_is_free_text_with_its_escapes_undone(read):
    dump = read(json.dumps({"kind": "Status", "apiVersion": "v1", "metadata": {}, "message": 'service "hook"'}))
    assert not dump.objects
    assert list(dump.search('service "hook"'))


@pytest.mark.parametrize(
    "event",
    [
        {
            "involvedObject": {"kind": "Pod", "name": "p"},
            "message": "no room",
            "count": 3,
            "source": {"component": "s"},
        },
        {
            "regarding": {"kind": "Pod", "name": "p"},
            "note": "no room",
            "series": {"count": 3},
            "reportingController": "s",
        },
    ],
)
def test_both_event_apis_give_events(read, event):
    dump = read(json.dumps([{"metadata": {"name": "e", "uid": "1"}, "reason": "Full", **event}] * 2))
    (seen,) = dump.events
    assert (seen.kind, seen.name, seen.reason, seen.message, seen.count, seen.source) == (
        "Pod",
        "p",
        "Full",
        "no room",
        3,
        "s",
    )
    assert not dump.objects


def test_a_stream_of_json_and_logs_is_taken_apart(read):
    section = "logs for container manager of pod ml/p ====\n"
    printed = json.dumps(workload("printed"), indent=2)
    dump = read(
        f"{FORMS['json list']}\n==== START {section}{printed}\nplain boom\nno newline==== END {section}"
        + json.dumps(workload("d"), indent=2),
        keep_line=mentioning("boom"),
    )
    assert [found.name for found in dump.objects] == ["a", "b", "c", "d"]
    assert [line.text for line in dump.logs] == ["plain boom"]
    assert not dump.text


def test_a_list_longer_than_any_buffer_is_read_in_full(tmp_path):
    items = [
        workload(f"w{number}", annotations={"pad": "x" * (40_000 if number == 7 else 900)}) for number in range(600)
    ]
    for text in (json.dumps(listed(items)), yaml.dump(listed(items), Dumper=yaml.CSafeDumper)):
        (tmp_path / "list").write_text(text)
        assert [found.obj for found in read_dump([tmp_path]).objects] == items


def test_importing_the_model_loads_no_parser():
    code = "import sys, gpurepro.dump; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "gpurepro.dump.model" in loaded
    assert not {"yaml", "kubernetes", "pydantic_core", "tarfile", "packaging", "gpurepro.dump.scanner"} & set(loaded)
