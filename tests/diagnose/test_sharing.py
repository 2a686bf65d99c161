"""What `diagnose` and `capture` print gets pasted into tickets, so it repeats nothing that could be a credential."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import gpurepro
from diagnosing import diagnosis_of, tickets
from gpurepro.diagnose.output import as_json, as_text
from gpurepro.dump.quoting import quotation

# No shape gives these away: each is a plain word.
SECRETS = ("value: swordfish", "TOKEN=swordfish", "https://me:swordfish@example.com/x", '"Value":"my swordfish"')
NO_DEVICE = "Allocate failed due to no healthy devices present"


def printed(path, text):
    path.write_text(text, encoding="utf-8")
    diagnosis = diagnosis_of(path)
    versions = [str(each.evidence) for each in diagnosis.versions.values()]
    return diagnosis.findings, json.dumps([as_text(diagnosis), as_json(diagnosis), versions])


@pytest.mark.parametrize("secret", SECRETS)
def test_nothing_at_the_end_of_any_line_of_any_ticket_is_quoted(tmp_path, secret):
    found = 0
    for place, _, text in tickets():
        # A table's last cell would grow with it, and a cell is quoted by its column.
        lines = (line if "  " in line.strip() else f"{line} {secret}" for line in text.splitlines())
        findings, output = printed(tmp_path / "ticket", "\n".join(lines))
        assert "swordfish" not in output, place
        found += bool(findings)
    assert found > 50


def obj(kind, name, **parts):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "ml", "uid": name}, **parts}


def event(reason, message, kind="Pod", name="p"):
    return obj(
        "Event", reason, involvedObject={"kind": kind, "namespace": "ml", "name": name}, reason=reason, message=message
    )


def condition(kind, reason, message):
    return {"conditions": [{"type": kind, "status": "False", "reason": reason, "message": message}]}


def refused(name, message):
    return obj("Pod", name, status={"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": message})


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize(
    "objects",
    [
        [event("UnexpectedAdmissionError", f"@ {NO_DEVICE} @"), event("Rebooted", "@", "Node")],
        [event("Pulling", "Pulling image @"), event("Stopped", "Exceeded the PodsReady timeout @", "Job", "j")],
        [event("Pulling", "@"), obj("Workload", "w", status=condition("PodsReady", "PodsReadyTimeout", "@"))],
        [refused(name, "vgpu @") for name in "abc"],
        [obj("LeaderWorkerSet", "l", status=condition("WorkloadSchedulingCreated", "WorkloadCreateFailed", "@"))],
    ],
)
def test_no_message_is_repeated_whole(tmp_path, objects, secret):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).replace("@", json.dumps(secret)[1:-1])
    findings, output = printed(
        tmp_path / "dump", text.replace('"v1", "kind": "Workload"', '"kueue.x-k8s.io/v1", "kind": "Workload"')
    )
    assert findings
    assert "swordfish" not in output


def test_only_known_columns_of_a_table_are_quoted(tmp_path):
    rows = (
        f"vgpu-api-{n}   0/1     UnexpectedAdmissionError   0          me:swordfish@example.com/kueue:v0.17.0"
        for n in "abc"
    )
    findings, output = printed(
        tmp_path / "table", "\n".join(["NAME         READY   STATUS                     RESTARTS   IMAGES", *rows])
    )
    assert findings[0].evidence[0].quote == "vgpu-api-a 0/1 UnexpectedAdmissionError 0"
    assert "swordfish" not in output


def test_capture_cites_a_guess_by_file_and_line(tmp_path):
    node = json.dumps(obj("Node", "a", status={"allocatable": {"cpu": "8"}}))
    (tmp_path / "dump").write_text(f"TOKEN is swordfish\nand PLATFORM is Kubernetes 1.31 (swordfish)\n\n{node}\n")
    done = gpurepro("capture", "dump", "--out", "out", cwd=tmp_path)
    assert "Guessed from dump:2: kubernetes 1.31\n" in done.stdout
    assert "swordfish" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("pattern", "text", "quoted"),
    [
        (
            r"[Ll]ocalQueue \S+ doesn't exist",
            "so LocalQueue team-2 doesn't exist",
            "...LocalQueue team-2 doesn't exist",
        ),
        (r"\breboot", "rebooted, and", "rebooted..."),
        (r"pods?\b.{0,60}fail", "pods --token abc123 - value: correct horse fail", "pods ... fail"),
        (r"Invalid value: \S+ must", "Invalid value: hunter must", "Invalid value ... must"),
        (r"service \S+ refused", "service me:hunter@host refused", "service me ... refused"),
    ],
)
def test_a_quotation_has_the_pattern_s_words_and_the_names_after_them(pattern, text, quoted):
    assert quotation(re.search(pattern, text)) == quoted


@given(*[st.text(" a:=\"'.-{pods", max_size=12)] * 3, st.sampled_from(SECRETS))
def test_a_secret_is_quoted_from_no_place_in_or_around_a_match(before, gap, after, secret):
    text = f"{secret} {before} pods {gap} {secret} {after} fail {secret}"
    assert "swordfish" not in quotation(re.search(r"\bpods\b.*fail", text))
