import json
import re
from pathlib import Path

import pytest

from commands import gpurepro
from gpurepro.addons.registry import addon_names, known_kinds
from gpurepro.addons.snapshots import explain_fragments, keeping_components_messages
from gpurepro.causes.fragments import Message, Messages, advice, from_fragments
from gpurepro.errors import BadInput
from gpurepro.stack import load_stack, parse_settings
from pasting import FORMS, as_bytes
from reading import read_dump

TEXT = (Path(__file__).parent / "tickets.txt").read_text(encoding="utf-8")
TICKETS = {
    TEXT.count("\n", 0, match.start()) + 1: (match[1], match[2])
    for match in re.finditer(r"^=== (.*)\n((?:(?!=== ).*\n)*)", TEXT, re.MULTILINE)
}
NO_ROOM = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu."
NO_QUOTA = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor a, 1 more needed"


@pytest.fixture
def explain(tmp_path):
    def explain(*contents):
        paths = [tmp_path / f"file-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(as_bytes(content))
        return explain_fragments(read_dump(paths, keeping_components_messages(lambda _: None)))

    return explain


def told(found):
    return [f"{each.cause} {each.subject if each.subject.name else ''}".strip() for each in found] or ["none"]


@pytest.mark.parametrize("line", TICKETS)
def test_a_ticket_gives_its_cause_and_workload(explain, line):
    expected, text = TICKETS[line]
    assert told(explain(text))[0] == expected


@pytest.mark.parametrize("form", FORMS)
def test_a_ticket_gives_the_same_however_it_arrives(explain, form):
    share = list(TICKETS.values())[list(FORMS).index(form) % 12 :: 12]
    assert [told(explain(FORMS[form](text)))[0] for _, text in share] == [expected for expected, _ in share]


def test_two_troubles_are_both_told_and_neither_takes_the_other_s_workload(explain):
    crashing = "NAME                     READY   STATUS             RESTARTS   AGE\n"
    crashing += "serve-5f7c8d9b64-k7p2w   0/1     CrashLoopBackOff   9          1h\n"
    assert told(explain(NO_QUOTA, crashing)) == ["quota-in-use", "container-fails Deployment serve"]


def test_the_command_has_the_pod_and_namespace_only_if_they_are_names(explain):
    event = "NAMESPACE  LAST SEEN  TYPE  REASON  OBJECT  MESSAGE\nml  1m  Warning  BackOff  pod/{}  Back-off restarting failed container\n"  # noqa: E501
    assert explain(event.format("a-0"))[0].ask == "kubectl logs a-0 -n ml --all-containers --previous"
    assert explain(event.format("$(reboot)"))[0].ask == "kubectl logs POD --all-containers --previous"


def survey(*events):
    def saved(kind, name, **parts):
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "ml", "uid": name}, **parts}

    items = [saved("Node", "n"), saved("Pod", "p", status={"phase": "Running"})]
    for number, (kind, reason, message, time) in enumerate(events):
        about = {"kind": kind, "namespace": "ml", "name": f"job-{'ab'[number]}-1a2b3"}
        stamp = f"2026-01-01T{time}:00Z"
        items.append(
            saved("Event", f"e{number}", involvedObject=about, reason=reason, message=message, lastTimestamp=stamp)
        )
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def test_beside_a_cluster_s_objects_only_fresh_events_of_other_kinds_count(explain):
    fresh = ("Workload", "Pending", NO_QUOTA, "12:00")
    assert told(explain(survey(fresh, ("Pod", "FailedScheduling", NO_ROOM, "12:01")))) == ["quota-in-use Job ml/a"]
    assert told(explain(survey(fresh, ("Pod", "Started", "", "13:00")))) == ["none"]


def test_in_a_list_of_events_alone_one_long_before_the_newest_is_old(explain):
    def alone(*events):
        whole = json.loads(survey(*events))
        return json.dumps(whole | {"items": whole["items"][2:]}, indent=4)

    unplaced = ("Pod", "FailedScheduling", NO_ROOM, "12:00")
    assert told(explain(alone(unplaced, ("Pod", "Started", "", "12:05")))) == ["no-capacity"]
    assert told(explain(alone(unplaced, ("Pod", "Started", "", "12:50")))) == ["none"]


def test_a_refusal_that_the_next_try_got_past_within_the_second_is_over(explain):
    events = [("Job", "SuccessfulCreate", "", "12:00"), ("Job", "FailedCreate", "Error creating: not yet", "12:00")]
    assert told(explain(survey(*events))) == ["rejected Job ml/job-b-1a2b3"]
    assert told(explain(survey(*events).replace("job-b", "job-a"))) == ["none"]


def test_beside_a_cluster_s_objects_logs_are_history_and_a_letter_s_refusal_stands(explain):
    refusal = 'failed calling webhook "m.example.com": EOF'
    assert told(explain(survey(), f"E0101 00:00:00.000000 1 a.go:1] {refusal}\n")) == ["none"]
    assert told(explain(survey(), f"We get {refusal}\n\nand earlier {NO_ROOM}\n")) == ["webhook-unreachable"]


def test_a_third_party_s_grammar_is_read(tmp_path):
    (tmp_path / "ticket").write_text("sweeper: trial 7 lacks dataset imagenet\n")
    grammar = Message("lacks dataset", r"lacks dataset (?P<name>[a-z]+)", advice.REFERENCE, "No {name}.", "Dataset")
    [found] = from_fragments(read_dump([tmp_path]), known_kinds(), [Messages(grammars=(grammar,))])
    assert (found.cause, found.summary, str(found.where)) == ("missing-reference", "No imagenet.", "Dataset imagenet")


def test_diagnose_tells_a_logged_cause_with_null_for_what_is_not_said(tmp_path):
    (tmp_path / "ticket").write_text(f'I0101 00:00:00.000000 1 a.go:1] "Unable to schedule pod" err="{NO_ROOM}"\n')
    result = gpurepro("diagnose", "--json", tmp_path / "ticket")
    [found] = json.loads(result.stdout)["causes"]
    assert (result.returncode, found["cause"], found["kind"], found["name"]) == (0, "no-capacity", None, None)


def test_a_component_with_no_installer_is_refused_in_a_stack(tmp_path):
    (tmp_path / "stack.yaml").write_text("addons: {volcano: 1.9.0}\n")
    with pytest.raises(BadInput, match="knows volcano in dumps, and cannot install it"):
        load_stack(tmp_path / "stack.yaml", addon_names())
    with pytest.raises(BadInput, match="knows volcano in dumps"):
        parse_settings(["volcano=1.9.0"], addon_names())
