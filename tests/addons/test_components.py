"""Components from packages other than ours."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from commands import ROOT, gpurepro
from gpurepro.addons.registry import components

PACKAGE = ROOT / "harness" / "gpurepro"
# Argo CD's Application is also a format of repositories, read as Flux's is whether or not a stack has Argo CD.
GITOPS_READERS = ("repository/argocd.py", "repository/relevance.py", "repository/roots.py")
TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "trainer:1", "resources": {"limits": {"cpu": "1"}}}]}}
MPI_JOB = {
    "apiVersion": "kubeflow.org/v2beta1",
    "kind": "MPIJob",
    "metadata": {"name": "allreduce", "namespace": "default"},
    "spec": {"mpiReplicaSpecs": {role: {"replicas": 1, "template": TEMPLATE} for role in ("Launcher", "Worker")}},
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The environment of a user who has installed the docs' example."""
    target = tmp_path_factory.mktemp("installed")
    install = ["pip", "install", "--quiet", "--no-deps", "--no-cache", "-p", sys.executable, "--target", target]
    subprocess.run([sys.executable, "-m", "uv", *install, ROOT / "docs/example/component"], check=True)
    return {"PYTHONPATH": str(target)}


def package(folder, entry, source):
    (about := folder / "theirs-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[gpurepro.components]\n{entry} = theirs:ADDON\n")
    (folder / "theirs.py").write_text(f"from gpurepro.model import Component, Ref\n{source}\n")
    return {"PYTHONPATH": str(folder)}


def stack(folder, addons, *manifests):
    (folder / "work.yaml").write_text(yaml.safe_dump_all(manifests))
    more = {"manifests": ["work.yaml"]} if manifests else {}
    (file := folder / "stack.yaml").write_text(yaml.safe_dump({"kubernetes": "1.34.3", "addons": addons, **more}))
    return file


def test_the_examples_workload_is_captured_as_itself_with_its_operator(example, tmp_path):
    container = {"name": "mpi-operator", "image": "mpioperator/mpi-operator:0.7.0"}
    operator = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "mpi-operator", "namespace": "mpi-operator"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }
    (dump := tmp_path / "dump.yaml").write_text(yaml.safe_dump_all([operator, MPI_JOB]))
    done = gpurepro("capture", dump, "--out", tmp_path / "mirror", env=example)
    assert done.returncode == 0, done.stderr
    assert "0.7.0" in str(yaml.safe_load((tmp_path / "mirror/stack.yaml").read_text())["addons"]["mpi-operator"])
    captured = [obj for file in (tmp_path / "mirror").rglob("*.yaml") for obj in yaml.safe_load_all(file.read_text())]
    assert [obj["kind"] for obj in captured if obj.get("kind", "").endswith("Job")] == ["MPIJob"]


def test_the_examples_workload_gets_its_pods_cause(example, tmp_path):
    owner = {key: MPI_JOB[key] for key in ("apiVersion", "kind")} | {"name": "allreduce", "controller": True}
    waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "trainer:1"'}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "allreduce-worker-0", "namespace": "default", "ownerReferences": [owner]},
        "spec": TEMPLATE["spec"] | {"nodeName": "gpu-0"},
        "status": {"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]},
    }
    created = {"status": {"conditions": [{"type": "Created", "status": "True"}]}}
    (dump := tmp_path / "dump.yaml").write_text(yaml.safe_dump_all([MPI_JOB | created, pod]))
    [cause] = json.loads(gpurepro("diagnose", dump, "--json", env=example).stdout)["causes"]
    assert (cause["kind"], cause["name"], cause["cause"]) == ("MPIJob", "allreduce", "image-pull")


@pytest.mark.long
def test_the_example_is_built_and_installed_and_runs_its_workload(example, tmp_path):
    file = stack(tmp_path, {"mpi-operator": "0.7.0"}, MPI_JOB)
    try:
        done = gpurepro("up", "--stack", file, "--name", "example-component", env=example)
    finally:
        gpurepro("down", "--name", "example-component")
    assert done.returncode == 0, done.stderr
    assert "1 of 1 workloads run" in done.stdout


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("ADDON = 7", "is not a Component"),
        ("ADDON = Component(name='theirs', install=Ref('theirs_installer:INSTALLER'))", "theirs_installer"),
        ("ADDON = Component(name='theirs', install=Ref('theirs:ADDON'))", "is not an Installer"),
    ],
)
def test_a_broken_component_stops_only_a_stack_that_uses_it(tmp_path, source, cause):
    env = package(tmp_path, "theirs", source)
    used = gpurepro("up", "--offline", "--stack", stack(tmp_path, {"theirs": "1.0.0"}), env=env)
    assert used.returncode == 2
    assert "the component theirs cannot be used" in used.stderr
    assert cause in used.stderr
    assert "Traceback" not in used.stderr
    others = "from gpurepro.addons.registry import installers; print([each.name for each in installers(['lws'])])"
    assert subprocess.check_output([sys.executable, "-c", others], env=env, text=True) == "['lws']\n"


@pytest.mark.parametrize(("entry", "name"), [("lws", "lws"), ("theirs", "lws"), ("kubernetes", "kubernetes")])
def test_two_components_with_one_name_are_refused(tmp_path, entry, name):
    env = package(tmp_path, entry, f"ADDON = Component(name={name!r})")
    done = gpurepro("up", "--offline", "--stack", stack(tmp_path, {}), env=env)
    assert done.returncode == 2
    assert re.search(rf"two components are named {name}: .*the package theirs", done.stderr)


def naming_an_addon():
    """Each file outside addons/ that has a component's name, group or kind of workload, comments included."""
    words = {word for each in components().values() for word in (each.name, each.name.replace("-", "_"))}
    words |= {kind.group for each in components().values() for kind in each.all_kinds}
    words |= {known.kind.kind for each in components().values() for known in each.workloads} - {"Job"}
    words = words - {"trainer"} | {"argo cd", "kubeflow"}
    pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, words))})(?![a-z]{{2}})", re.IGNORECASE)
    files = (file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".j2", ".css", ".yaml"))
    outside = (file for file in files if not file.is_relative_to(PACKAGE / "addons"))
    found = {file.relative_to(PACKAGE).as_posix(): pattern.findall(file.read_text()) for file in outside}
    return {file: set(hits) for file, hits in found.items() if hits}


def test_only_help_text_and_the_pages_name_an_addon_outside_its_folder():
    naming = naming_an_addon()
    assert "scenario/pages.py" in naming
    for file in GITOPS_READERS:
        assert {hit.lower() for hit in naming.pop(file)} <= {"argocd", "argo cd", "argoproj.io"}
    assert {file: hits for file, hits in naming.items() if not file.startswith(("cli/", "scenario/pages"))} == {}
    assert len(naming) + len(GITOPS_READERS) <= 6


def test_nothing_outside_the_addons_imports_one():
    folders = "|".join(each.name for each in (PACKAGE / "addons").iterdir() if each.is_dir())
    importing = re.compile(rf"gpurepro\.addons(?:\.| import .*?)(?:{folders})\b")
    outside = (file for file in PACKAGE.rglob("*.py") if not file.is_relative_to(PACKAGE / "addons"))
    assert [file for file in outside if importing.search(file.read_text())] == []
