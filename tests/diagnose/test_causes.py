"""Causes as `diagnose` gives them: the JSON, the text and the page, and the findings that they set aside."""

import json
from dataclasses import replace
from html.parser import HTMLParser

from commands import gpurepro
from diagnosing import CATALOGUE
from gpurepro.diagnose import diagnose
from gpurepro.diagnose.drawing import node_bars, queue_bars
from gpurepro.diagnose.output import as_json, as_text
from gpurepro.diagnose.page import render_page
from saved_causes import SAVED, changed, part


def diagnosis_of(dump):
    return diagnose(dump, CATALOGUE.values())


def test_the_command_gives_json_and_a_page_and_exits_0_with_causes(tmp_path):
    done = gpurepro("diagnose", SAVED / "broken.json.gz", "--json", "--out", "answer", cwd=tmp_path)
    [entry] = [
        each for each in json.loads(done.stdout)["causes"] if (each["namespace"], each["name"]) == ("room", "four")
    ]
    assert done.returncode == 0
    assert entry == entry | {
        "kind": "Job",
        "cause": "fragmentation",
        "confidence": "certain",
        "blockers": ["Deployment room/holder"],
        "fixes": ["ask for 2 nvidia.com/gpu a pod", "add a node like room-0"],
        "proved": None,
    }
    assert "broken.json.gz" in entry["evidence"][0]
    assert "Job room/four is Pending" in (tmp_path / "answer/diagnosis.html").read_text()


def test_a_page_that_cannot_be_written_is_bad_input(tmp_path):
    (tmp_path / "ticket").write_text("It is slow.")
    done = gpurepro("diagnose", "ticket", "--out", "ticket/page.html", cwd=tmp_path)
    assert (done.returncode, "--out ticket/page.html" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_workloads_with_one_blocker_are_told_once_and_each_is_in_the_json():
    diagnosis = diagnosis_of(part("quota"))
    for form in (as_text(diagnosis), render_page(diagnosis)):
        assert form.count("Others hold the quota") == 1
        assert "3 workloads are" in form
    waiting = [each["name"] for each in as_json(diagnosis)["causes"] if each["cause"] == "quota-in-use"]
    assert sorted(waiting) == ["notebook", "second", "third"]


def test_nothing_is_said_to_be_well_when_those_that_hold_the_quota_are_stuck():
    diagnosis = diagnosis_of(part("stuck-holder"))
    assert [each.cause for each in diagnosis.causes] == ["node-selector", "quota-in-use"]
    assert (diagnosis.findings, diagnosis.set_aside[-1].scenario.id) == ((), "kueue/quota-in-use")
    assert "Nothing is broken" not in as_text(diagnosis)
    assert [each.scenario.id for each in diagnosis_of(part("outage")).findings] == ["kueue/quota-in-use"]


def test_with_no_cause_it_says_what_it_read_and_who_waits():
    text = as_text(diagnosis_of(part("policy", without=["Event"])))
    assert text.startswith("No cause or known failure was found.\nRead ")
    assert "no reason that this input shows:\n  Job policy/privileged" in text
    assert "kubectl get events -A -o yaml" in text


def test_the_use_of_queues_and_nodes_is_drawn_to_scale():
    snapshot = diagnosis_of(part("cohort", "room")).snapshot
    queues, nodes = ({bar.name: bar for bar in bars(snapshot)} for bars in (queue_bars, node_bars))
    assert queues["cohort-lender"].parts == {"used": 25, "shut": 75}
    assert (queues["cohort-poor"].parts, queues["cohort-poor"].alert) == ({"borrowed": 100}, "4 waiting")
    assert (nodes["room-0"].parts, nodes["room-0"].slots) == ({"used": 75, "free": 25}, 8)
    assert nodes["drain-0"].alert == "cordoned"


def test_a_customer_s_text_stays_text_in_the_page():
    markup = "<script>alert(1)</script>\x1b[2J"
    dump = changed(part("offers"), "Pod", "typo", {"spec": {"nodeSelector": {"pool": markup}}})
    page = render_page(diagnosis_of(changed(dump, "Node", "offers-0", {"metadata": {"name": markup}})))
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(page)
    assert ("script" in tags, "&lt;script&gt;" in page, "\x1b" in page) == (False, True, False)


def test_no_message_or_login_is_repeated():
    def with_secret(value):
        if isinstance(value, dict):
            return {
                key: f"{inner} TOKEN=swordfish" if key == "message" else with_secret(inner)
                for key, inner in value.items()
            }
        return list(map(with_secret, value)) if isinstance(value, list) else value

    login = {"spec": {"containers": [{"name": "main", "image": "me:swordfish@registry.example/app:1"}]}}
    dump = changed(part(), "Pod", "misnamed", login)
    objects = tuple(replace(each, obj=with_secret(each.obj)) for each in dump.objects)
    events = tuple(replace(each, message=f"{each.message} TOKEN=swordfish") for each in dump.events)
    diagnosis = diagnosis_of(replace(dump, objects=objects, events=events))
    assert len(diagnosis.causes) > 60
    assert "swordfish" not in json.dumps(as_json(diagnosis)) + render_page(diagnosis)


def test_a_name_cannot_begin_a_line_of_the_answer():
    forged = {"metadata": {"name": "four\nAll is well", "ownerReferences": None}}
    text = as_text(diagnosis_of(changed(part("room"), "Pod", "four", forged)))
    assert "Pod room/four All is well is Pending" in text
    assert "\nAll is well" not in text
