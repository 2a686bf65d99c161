"""Stack files, captures and result folders of a released version open whole."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from commands import gpurepro
from gpurepro.addons.registry import addon_names
from gpurepro.replay import load_manifests
from gpurepro.results import Run
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import Rehearsal
from gpurepro.stack import load_stack


@pytest.fixture
def files(tmp_path):
    return shutil.copytree(Path(__file__).parent / "files", tmp_path / "files")


def lost(old, new, path=""):
    """Where `new` lacks or changes something that `old` has. It may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key, "(missing)"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for n, pair in enumerate(zip(old, new, strict=True)) for each in lost(*pair, f"{path}[{n}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def written(file):
    return json.loads(file.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["stack", "capture"])
def test_a_stack_keeps_every_key_and_its_manifests_every_object(files, name):
    stack = load_stack(files / name / "stack.yaml", addon_names())
    given = yaml.safe_load((files / name / "stack.yaml").read_text())
    given["manifests"] = [str(files / name / each) for each in given["manifests"]]
    given["addons"]["kueue"]["configFile"] = str(files / name / given["addons"]["kueue"]["configFile"])
    if name == "stack":
        given["addons"]["yunikorn"] = {"version": "1.5"}
    assert not lost(given, stack.model_dump(mode="json", by_alias=True))

    paths = [file for path in stack.manifests for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    objects = [each for file in paths for each in yaml.safe_load_all(file.read_text())]
    loaded = load_manifests(stack.manifests, None)
    assert not loaded.left_out
    assert not lost(objects, loaded.objects)


@pytest.mark.parametrize("command", [["up", "--stack"], ["upgrade", "--no-scenarios", "stack.yaml"]], ids=str)
@pytest.mark.parametrize("name", ["stack", "capture"])
def test_up_and_upgrade_accept_it_and_lack_only_the_programs(files, tmp_path, name, command):
    env = {"GPUREPRO_CACHE": str(tmp_path / "cache"), "XDG_STATE_HOME": str(tmp_path / "state")}
    done = gpurepro(*command, "stack.yaml", "--offline", "--backend", "kwok", cwd=files / name, env=env)
    assert (done.returncode, "Traceback" in done.stderr) == (3, False), done.stderr
    assert "offline" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "file", "model"),
    [("run", "results.json", Run), ("upgrade", "results.json", Run), ("upgrade", "upgrade.json", Rehearsal)],
)
def test_results_load_with_every_value(files, name, file, model):
    assert not lost(written(files / name / file), ResultsFolder(files / name).load(file, model).model_dump(mode="json"))


@pytest.mark.parametrize(
    ("name", "file", "exit_code", "shown"),
    [
        ("run", "results.json", 0, ["kueue/quota-in-use", "Let the Job that holds the quota finish", "job-second"]),
        ("upgrade", "upgrade.json", 1, ["harmful", "field is immutable", "waitForPodsReady.timeout"]),
    ],
)
def test_report_keeps_a_folder_s_verdict_results_and_evidence(files, tmp_path, name, file, exit_code, shown):
    old, new = files / name, tmp_path / "report"
    done = gpurepro("report", old, "--out", new)
    assert done.returncode == exit_code, done.stdout + done.stderr
    assert not lost(written(old / file), written(new / file))
    for evidence in filter(Path.is_file, (old / "evidence").rglob("*")):
        assert (new / evidence.relative_to(old)).read_bytes() == evidence.read_bytes()
    page = (new / "report.html").read_text(encoding="utf-8")
    assert [text for text in shown if text not in page] == []
    totals = [ElementTree.parse(each / "junit.xml").find("testsuite").attrib for each in (old, new)]
    assert not lost(*totals)


@pytest.mark.parametrize(("name", "exit_code"), [("run", 0), ("upgrade", 1)])
def test_a_folder_s_files_are_still_known_as_gpurepro_s_own(files, name, exit_code):
    assert gpurepro("report", files / name, "--out", files / name).returncode == exit_code
    assert "Trimmed" not in (files / name / "report.html").read_text(encoding="utf-8")
