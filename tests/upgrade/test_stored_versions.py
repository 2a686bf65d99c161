"""A mirrored cluster's stored versions."""

import json

import pytest
import yaml

from commands import gpurepro
from gpurepro.model.builders import job


def definition(name, **served):
    schema = {"openAPIV3Schema": {"type": "object"}}
    versions = [{"name": each, "served": on, "storage": each == "v2", "schema": schema} for each, on in served.items()]
    spec = {"group": "example.com", "scope": "Cluster", "names": {"kind": name.title(), "plural": name}}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return head | {"metadata": {"name": f"{name}.example.com"}, "spec": spec | {"versions": versions}}


@pytest.mark.long
def test_a_stored_version_that_to_stops_serving_or_drops_is_rejected(tmp_path):
    was = [definition(name, v1=True, v2=True) for name in ("unserved", "dropped", "migrated")]
    will_be = [
        definition("unserved", v1=False, v2=True),
        definition("dropped", v2=True),
        definition("migrated", v2=True),
    ]
    stored = {"unserved": ["v1", "v2"], "dropped": ["v1"], "migrated": ["v2"], "absent": ["v1"]}
    for side, objects in (("from", was), ("to", will_be)):
        (tmp_path / f"{side}-objects.yaml").write_text(yaml.safe_dump_all([*objects, job("runs")]))
        stack = {"kubernetes": "1.34.3", "manifests": [f"{side}-objects.yaml"]}
        stack["storedVersions"] = {f"{name}.example.com": versions for name, versions in stored.items()}
        (tmp_path / f"{side}.yaml").write_text(yaml.safe_dump(stack))

    done = gpurepro("upgrade", "from.yaml", "to.yaml", "--no-scenarios", "--no-drills", "--out", "out", cwd=tmp_path)

    assert done.returncode == 1, done.stdout + done.stderr
    found = json.loads((tmp_path / "out" / "upgrade.json").read_text())
    assert {each["what"].split()[-1] for each in found["rejected"]} == {"unserved.example.com", "dropped.example.com"}
    assert [each["what"] for each in found["untested"]] == ["storedVersions of absent.example.com"]
