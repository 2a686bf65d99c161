"""A capture replaces only what gpurepro wrote and nobody changed, and never reads its own output."""

import json
import shutil
from pathlib import Path

import pytest

from commands import gpurepro
from exported import exported, job, node, workload
from gpurepro.capture import capture_dump
from gpurepro.capture.folder import not_our_own
from gpurepro.errors import BadInput
from gpurepro.results.folder import ResultsFolder
from reading import read_dump

UNLISTED = Path(__file__).parent / "before-assumed"


@pytest.fixture
def dump(tmp_path):
    objects = [job("train"), workload(exported("ray.io/v1", "RayJob", "tune"))]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": objects}, indent=1))
    return tmp_path / "dump.json"


def write(dump, out):
    return capture_dump(read_dump([dump]), out).stack


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def refusal(dump, out):
    before = contents(out)
    with pytest.raises(BadInput) as caught:
        write(dump, out)
    assert contents(out) == before
    return str(caught.value)


def test_a_strangers_files_of_the_same_names_stay(dump, tmp_path):
    for name in ("stack.yaml", "README.txt"):
        (tmp_path / name).write_text("mine")
    assert "not written by gpurepro, so left alone: stack.yaml, README.txt;" in refusal(dump, tmp_path)


def test_the_results_of_a_run_stay(dump, tmp_path):
    ResultsFolder.begin(tmp_path / "out").write("results.json", "{}")
    assert "another gpurepro command" in refusal(dump, tmp_path / "out")


def test_a_second_capture_replaces_only_the_first(dump, tmp_path):
    stack = write(dump, tmp_path)
    stack.write_bytes(stack.read_bytes().replace(b"\n", b"\r\n"))  # as git does on Windows
    (tmp_path / "queues.yaml").write_text("mine")
    dump.write_text(json.dumps(node("a"), indent=1))
    write(dump, tmp_path)
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"dump.json", "stack.yaml", "README.txt", "queues.yaml"}


def test_edited_files_are_named_and_stay_even_if_the_new_capture_has_no_such_file(dump, tmp_path):
    out = tmp_path / "out"
    write(dump, out)
    for name in ("stack.yaml", "workloads.yaml"):
        (out / name).write_text((out / name).read_text() + "# checked\n")
    dump.write_text(json.dumps(node("a"), indent=1))
    assert "changed since they were written: stack.yaml, workloads.yaml\n" in refusal(dump, out)
    for name in ("stack.yaml", "workloads.yaml"):
        (out / name).unlink()
    assert "nodes:" in write(dump, out).read_text()


def test_a_capture_that_has_no_digests_is_never_replaced(dump, tmp_path):
    out = shutil.copytree(UNLISTED, tmp_path / "out")
    assert "README.txt, stack.yaml, workloads.yaml\n" in refusal(dump, out)


@pytest.mark.parametrize("out", ["acme", ".", "a/b"])
def test_capturing_a_folder_into_itself_gives_the_same_capture_again(dump, tmp_path, out):
    def captured():
        done = gpurepro("capture", ".", "--out", out, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout, contents(tmp_path / out)

    assert captured() == captured()


def test_other_captures_and_results_are_passed_over_unless_the_results_are_asked_for(dump, tmp_path):
    earlier = write(dump, tmp_path / "earlier")
    evidence = ResultsFolder.begin(tmp_path / "results").write("evidence/objects.json", "[]")
    assert list(filter(not_our_own([str(tmp_path)]), [dump, earlier, evidence])) == [dump]
    assert not_our_own([str(evidence.parent)])(evidence)
