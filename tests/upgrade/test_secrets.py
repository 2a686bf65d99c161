"""A real rehearsal repeats nothing of what its manifests and settings hold, and still says what went wrong."""

import json
import signal
import subprocess

import pytest
import yaml

from commands import GPUREPRO, eventually, gpurepro
from gpurepro.model.builders import deployment, job, pod


def loaded(workload, value):
    template = workload["spec"].get("template", workload)
    template["metadata"]["annotations"] = {"example.com/token": "LEAK-annotation"}
    template["metadata"]["labels"]["billing"] = "LEAK-label"
    template["spec"]["volumes"] = [{"name": "v", "csi": {"driver": "s3", "volumeAttributes": {"key": "LEAK-volume"}}}]
    template["spec"]["containers"][0] |= {
        "image": "robot:LEAK-image@registry.example.com/a:1",
        "args": ["--key=LEAK-arg"],
        "env": [{"name": "A", "value": f"LEAK-{value}-{'0123456789' * 20}"}, {"name": "B", "value": "Zq7"}],
        "livenessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "A", "value": "LEAK-header"}]}},
    }
    return workload


@pytest.mark.long
@pytest.mark.parametrize("kubernetes", ["1.31.4", "1.34.3"])  # refusals quote Go values up to 1.33, and then JSON
def test_no_value_reaches_the_terminal_or_the_results(tmp_path, kubernetes):
    invalid = job("invalid")
    invalid["metadata"]["labels"] = {"key": "LEAK not a label"}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "s"}, "data": {"a": "LEAK-map"}}
    addons = {"lws": {"version": "0.7.0", "helm": {"values": {"podAnnotations": {"a": "LEAK-helm"}}}}}
    for name in ("from", "to"):
        workloads = [loaded(job("train"), name), loaded(pod("bare"), name), loaded(deployment("serve"), "same")]
        (tmp_path / f"{name}-work.yaml").write_text(yaml.safe_dump_all([*workloads, invalid, settings]))
        stack = {"kubernetes": kubernetes, "addons": addons, "manifests": [f"{name}-work.yaml"]}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(stack))

    done = gpurepro("upgrade", "from.yaml", "to.yaml", "--no-scenarios", "--out", "out", cwd=tmp_path)

    texts = {str(path): path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    texts["terminal"] = done.stdout + done.stderr
    assert [name for name, text in texts.items() if "LEAK" in text or "Zq7" in text or "0123456789" in text] == []
    found = json.loads((tmp_path / "out/upgrade.json").read_text())
    rejected = {each["what"]: each["reason"] for each in found["rejected"]}
    assert "spec.template: Invalid value: [redacted]: field is immutable" in rejected["Job default/train"]
    assert "pod updates may not change fields" in rejected["Pod default/bare"]
    assert [each["what"] for each in found["skipped"]] == ["known bugs", "drains"]
    objects = json.loads((tmp_path / "out/evidence/upgrade/after/objects.json").read_text())["items"]
    assert {"train", "bare", "serve"} <= {each["metadata"]["name"] for each in objects}


@pytest.mark.cluster
def test_sigterm_in_a_rehearsal_leaves_both_reports(tmp_path):
    (tmp_path / "stack.yaml").write_text("kubernetes: 1.34.3\n")
    command = [*GPUREPRO, "upgrade", "stack.yaml", "stack.yaml", "--no-scenarios", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path) as run:
        eventually(lambda: (tmp_path / "out/evidence").exists() or run.poll() is not None, seconds=3600)
        run.send_signal(signal.SIGTERM)
    assert (run.returncode, json.loads((tmp_path / "out/upgrade.json").read_text())["verdict"]) == (130, "unknown")
    assert all("Interrupted" in (tmp_path / "out" / name).read_text() for name in ("summary.md", "report.html"))
