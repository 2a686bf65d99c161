"""What a user's manifest, or another user of the machine, can get out of a cluster."""

import dataclasses
import stat

import pytest
import requests

from gpurepro.artifacts import Artifacts
from gpurepro.backends.base import Image
from gpurepro.backends.kwok import KwokBackend
from gpurepro.backends.sandbox.control import Control
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.errors import GpureproError
from gpurepro.kube.status import is_running, pod_state
from gpurepro.kube.waiting import Observation
from gpurepro.model.builders import pod
from gpurepro.stack import default_stack

pytestmark = pytest.mark.cluster

KNOWN = "registry.example/known:1"


@pytest.fixture(scope="module")
def cluster():
    artifacts = Artifacts()
    [stack] = fetched([default_stack().model_copy(update={"addons": {}})], KwokBackend, artifacts)
    with provisioned(stack, KwokBackend, artifacts) as cluster:
        start(cluster, real_node=True)
        program = artifacts.get(*KwokBackend.needs(stack.version("kubernetes"))[1]).program("etcd")
        cluster.backend.load_image(Image(KNOWN, "default", {"/program": program}))
        yield cluster


def state_of(cluster, name, image, container, volumes=()):
    manifest = pod(name, image=image, real_node=True)
    manifest["spec"]["volumes"] = list(volumes)
    manifest["spec"]["containers"][0] |= container
    cluster.create(manifest)

    def decided():
        [now] = cluster.pods(name)
        return Observation(is_running(now) or "Error" in pod_state(now), pod_state(now))

    return cluster.wait_for(decided, "the pod to start or be refused").text


def test_an_unknown_image_runs_nothing_and_touches_no_host_path(cluster, tmp_path):
    volumes = [{"name": "host", "hostPath": {"path": str(tmp_path / "made"), "type": "DirectoryOrCreate"}}]
    container = {
        "command": ["/bin/sh", "-c", f"touch {tmp_path}/ran"],
        "volumeMounts": [{"name": "host", "mountPath": "/h"}],
    }
    assert state_of(cluster, "unknown", "busybox", container, volumes) == "pod unknown is Running"
    assert not list(tmp_path.iterdir())


def test_a_known_image_runs_no_command_but_its_own(cluster):
    assert "not a program of this image" in state_of(cluster, "shell", KNOWN, {"command": ["/bin/sh"]})


@pytest.mark.parametrize("mount", [{}, {"subPath": "bin"}], ids=["whole", "subpath"])
def test_a_known_image_gets_no_host_path(cluster, mount):
    volumes = [{"name": "host", "hostPath": {"path": "/usr"}}]
    container = {"volumeMounts": [{"name": "host", "mountPath": "/h", **mount}]}
    assert "host paths are never mounted" in state_of(cluster, f"mount{len(mount)}", KNOWN, container, volumes)


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_the_ports_are_useless_without_the_private_folder(cluster):
    control = Control.load(cluster.folder)
    assert stat.S_IMODE(cluster.folder.stat().st_mode) == 0o700
    with pytest.raises(GpureproError, match="wrong token"):
        dataclasses.replace(control, token="guess").call("logs")
    assert requests.get(f"https://127.0.0.1:{control.api_port}/api", verify=False, timeout=30).status_code == 401
