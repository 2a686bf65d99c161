"""A sandbox ends with its owner, unless it was detached."""

import json
import subprocess
import sys

import psutil
import pytest

from gpurepro.backends.sandbox.control import Control
from gpurepro.kube.waiting import Observation, wait_until

pytestmark = pytest.mark.cluster

OWNER = """
import sys
from pathlib import Path
from gpurepro.artifacts import Artifacts
from gpurepro.backends.choice import backend_named
backend = backend_named(sys.argv[1])(Path(sys.argv[2]), Artifacts())
control = backend._launch()
control.save(backend.folder)
control.call(sys.argv[3])
print("up", flush=True)
sys.stdin.read()
"""


@pytest.fixture(params=["kwok", "container"])
def backend(request, usable, artifacts, tmp_path):
    made = usable(request.param)(tmp_path, artifacts)
    yield made
    made.stop()


@pytest.fixture
def killed_owner(request, backend):
    """Gives a function that lists what is left of the sandbox: processes, or containers in any state."""

    def killed(operation):
        command = [sys.executable, "-c", OWNER, backend.name, backend.folder, operation]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
            try:
                assert owner.stdout.readline() == "up\n"
                remains = _remains(request, backend, owner)
                assert remains()
            finally:
                owner.kill()
        return remains

    return killed


def _remains(request, backend, owner):
    if backend.name == "container":
        docker = request.getfixturevalue("docker")
        name = json.loads((backend.folder / "container.json").read_text())["name"]
        return lambda: docker("ps", "--all", "--quiet", "--filter", f"name={name}").split()
    processes = psutil.Process(owner.pid).children(recursive=True)
    return lambda: list(filter(_is_alive, processes))


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def await_nothing(remains):
    wait_until(lambda: Observation(not remains(), str(remains())), "nothing to be left", guard=lambda: None)


def test_it_ends_when_its_owner_is_killed(backend, killed_owner):
    await_nothing(killed_owner("dead_components"))
    assert not backend.is_running()


def test_detached_it_outlives_its_owner_until_it_is_stopped(backend, killed_owner):
    remains = killed_owner("detach")
    assert backend.is_running()
    Control.load(backend.folder).call("run", name="short", argv=["sh", "-c", "exit 7"], env={})
    wait_until(lambda: Observation(not backend.is_running(), "it runs"), "a death to show", guard=lambda: None)
    assert Control.load(backend.folder).call("dead_components") == {"short": 7}
    backend.stop()
    await_nothing(remains)
