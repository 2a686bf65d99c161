"""A mirrored cluster's stored versions, and objects whose API version goes away."""

import json
from types import SimpleNamespace

import pytest
import yaml

from commands import gpurepro
from gpurepro.model.builders import job
from gpurepro.model.kinds import Kind
from gpurepro.upgrade.snapshot import Snapshot, unserved_stored_versions


def definition(name, **served):
    schema = {"openAPIV3Schema": {"type": "object"}}
    versions = [{"name": each, "served": on, "storage": each == "v2", "schema": schema} for each, on in served.items()]
    spec = {"group": "example.com", "scope": "Cluster", "names": {"kind": name.title(), "plural": name}}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return head | {"metadata": {"name": f"{name}.example.com"}, "spec": spec | {"versions": versions}}


@pytest.mark.cluster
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

    done = gpurepro("upgrade", "from.yaml", "to.yaml", "--no-scenarios", "--out", "out", cwd=tmp_path)

    assert done.returncode == 1, done.stdout + done.stderr
    found = json.loads((tmp_path / "out" / "upgrade.json").read_text())
    assert {each["what"].split()[-1] for each in found["rejected"]} == {"unserved.example.com", "dropped.example.com"}
    assert [each["what"] for each in found["untested"]] == ["storedVersions of absent.example.com"]


def test_a_stored_version_that_was_already_unserved_is_not_the_upgrades_doing():
    served, unserved = (
        definition("a", v1=on, v2=True) | {"status": {"storedVersions": ["v1", "v2"]}} for on in (True, False)
    )
    cluster = SimpleNamespace(api=SimpleNamespace(list=lambda _: [unserved]))
    assert [len(unserved_stored_versions(cluster, Snapshot([was], [], [], {}))) for was in (served, unserved)] == [1, 0]


def test_a_built_in_object_whose_api_version_was_removed_has_not_vanished():
    old, new = (Kind(f"flowcontrol.apiserver.k8s.io/{version}", "FlowSchema") for version in ("v1beta3", "v1"))
    kept, gone = (old.new(name) | {"metadata": {"name": name, "uid": name}} for name in ("kept", "gone"))

    def current(obj):
        return obj if Kind.of(obj) == new and obj["metadata"]["name"] == "kept" else None

    cluster = SimpleNamespace(api=SimpleNamespace(list=lambda _: [], discovered=lambda: {new}, current=current))
    assert Snapshot([kept, gone], [], [], {}).vanished(cluster) == {"gone": "FlowSchema gone"}
