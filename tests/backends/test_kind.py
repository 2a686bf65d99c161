"""What can be checked of the kind backend without starting a kind node."""

import json
import os
import subprocess

import pytest
import yaml

from gpurepro.artifacts import tools
from gpurepro.backends.base import Image
from gpurepro.backends.kind import KindBackend
from gpurepro.backends.kind.config import KWOK_IMAGE, cluster_config, node_image
from gpurepro.backends.kind.inside import RealPods, install_kwok, reserve_real_node
from gpurepro.cluster import checks, provisioned
from gpurepro.cluster.provision import start
from gpurepro.errors import ComponentDied
from gpurepro.kube.waiting import Observation
from gpurepro.model.builders import REAL_NODE_LABEL, REAL_NODE_TAINT, job, pod, replicated
from gpurepro.model.kinds import DAEMON_SET, NODE, POD
from gpurepro.objects import dig, name_of
from gpurepro.results import Outcome
from gpurepro.runner.plan import Planner
from gpurepro.runner.request import Target
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import KubernetesSpec, NodePool, default_stack
from gpurepro.versions import Version

KUBERNETES = KubernetesSpec.model_validate(
    {"version": "1.34.3", "featureGates": {"DRAPartitionableDevices": True}, "runtimeConfig": {"api/beta": "true"}}
)


@pytest.fixture
def kind(artifacts):
    return artifacts.get(*tools.NEED_KIND).program("kind")


def test_the_configuration_carries_the_stack():
    config = cluster_config(KUBERNETES)
    assert (config["featureGates"], config["runtimeConfig"]) == (
        {"DRAPartitionableDevices": True},
        {"api/beta": "true"},
    )
    assert [node["labels"] for node in config["nodes"]] == [REAL_NODE_LABEL]
    assert not any("apiVersion" in yaml.safe_load(patch) for patch in config["kubeadmConfigPatches"])


def test_kind_can_configure_every_kubernetes_that_a_scenario_pins():
    """kubeadm 1.37 reads only v1beta4, which kind writes from 0.32. It converts extraArgs only if they are maps."""
    pinned = [Version.parse(str(each.pins.get("kubernetes", "1.0"))) for each in load_catalogue(()).values()]
    assert max(pinned).within("<1.37") or tools.NEED_KIND[1].within(">=0.32")
    patch = yaml.safe_load(cluster_config(KUBERNETES)["kubeadmConfigPatches"][0])
    assert {type(patch[part]["extraArgs"]) for part in ("apiServer", "controllerManager", "scheduler")} == {dict}


@pytest.mark.parametrize(
    ("mirrors", "repository"),
    [
        ("", "docker.io/kindest/node"),
        ("docker.io=https://harbor.example/hub", "harbor.example/hub/kindest/node"),
        ("*=https://all.example:5000", "all.example:5000/docker.io/kindest/node"),
    ],
)
def test_the_nodes_image_follows_the_mirrors(monkeypatch, mirrors, repository):
    monkeypatch.setenv("GPUREPRO_MIRRORS", mirrors)
    assert node_image(Version(1, 34, 3)) == f"{repository}:v1.34.3"


def test_a_scenario_that_pauses_a_process_is_not_applicable(artifacts):
    row = Planner(load_catalogue(())["kueue/webhook-down"], Target(), KindBackend, artifacts).plan().blank
    assert (row.outcome, row.reason) == (Outcome.NOT_APPLICABLE, "the kind backend cannot pause a pod's process")


@pytest.mark.cluster
@pytest.mark.parametrize(("extra", "complaint"), [({}, "docker"), ({"featureGate": {}}, "featureGate not found")])
def test_the_real_kind_reads_the_configuration_before_it_misses_docker(kind, no_engine, tmp_path, extra, complaint):
    command = [kind, "create", "cluster", "--config=-", "--kubeconfig", tmp_path / "kubeconfig"]
    config, env = (
        yaml.safe_dump(cluster_config(KUBERNETES) | extra),
        os.environ | {"KIND_EXPERIMENTAL_PROVIDER": "docker"},
    )
    error = subprocess.run(command, input=config, env=env, capture_output=True, text=True).stderr.partition("ERROR")[2]
    assert complaint in error
    assert ("unable to decode config" in error) == bool(extra)


@pytest.mark.cluster
def test_a_failed_start_is_reported_and_cleaned_up(kind, docker, dead_mirror, artifacts, monkeypatch, tmp_path):
    """kind validates the configuration, and then cannot pull the node's image."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "ambient"))
    backend = KindBackend(tmp_path, artifacts)
    with pytest.raises(ComponentDied, match=rf"(?s)not yet run.*failed to pull image \"{dead_mirror}/"):
        backend.start(KUBERNETES, definitions=[], real_node=True)
    name = json.loads((tmp_path / "kind.json").read_text())["name"]
    assert "Ensuring node image" in backend.logs()["kind"]
    assert not backend.is_running()
    backend.stop()
    backend.stop()
    assert not docker("ps", "--all", "--quiet", "--filter", f"name={name}")
    assert not (tmp_path / "ambient").exists()


@pytest.fixture(scope="module")
def sandbox(usable, artifacts):
    """A sandbox whose own kwok has given way to the one that kind gets, run by the real kubelet."""
    stack = default_stack().model_copy(update={"addons": {}, "nodes": ()})
    with provisioned(stack, usable("kwok"), artifacts) as cluster:
        start(cluster, real_node=True)
        cluster.backend._call("kill", name="kwok")
        program = artifacts.get(*tools.NEED_KWOK).program("kwok")
        cluster.backend.load_image(Image(KWOK_IMAGE, "kube-system", {"/usr/local/bin/kwok": program}))
        install_kwok(cluster.backend)
        cluster.add_nodes(NodePool(name="h100", gpu="H100"))
        yield cluster


@pytest.mark.cluster
def test_kwoks_own_manifests_run_a_gpu_job_on_a_node_with_no_address(sandbox):
    created = sandbox.start(job("training", gpus=8))
    assert not dig(sandbox.api.get(NODE, "h100-0"), "status", "addresses")
    sandbox.finish("training")
    sandbox.wait_for(lambda: checks.has_condition(sandbox, created, "Complete", "True"), "the Job to complete")
    sandbox.delete(created)


@pytest.mark.cluster
def test_the_real_node_is_tainted_and_daemons_leave_the_fake_ones(sandbox):
    node = name_of(sandbox.real_node())
    spec = replicated("net", 1)
    del spec["replicas"]
    spec["template"]["spec"]["tolerations"] = [{"operator": "Exists"}]
    sandbox.create(DAEMON_SET.new("net", "kube-system", spec=spec))

    def runs_on(*nodes):
        found = {dig(each, "spec", "nodeName") for each in sandbox.api.list(POD, "kube-system", labels="app=net")}
        return Observation(found == set(nodes), str(found))

    sandbox.wait_for(lambda: runs_on(node, "h100-0"), "a pod on each node")
    sandbox.api.patch(NODE.new(node), {"spec": {"taints": None}})
    reserve_real_node(sandbox.api, node)
    assert sandbox.real_node()["spec"]["taints"] == [REAL_NODE_TAINT]
    sandbox.wait_for(lambda: runs_on(node), "a pod on the real node alone")


@pytest.mark.cluster
def test_exits_and_logs_are_read_through_the_api(sandbox):
    pods = RealPods(sandbox.api, name_of(sandbox.real_node()))
    assert pods.deaths() == []
    broken = pod("broken", namespace="kube-system", image=KWOK_IMAGE, real_node=True)
    broken["spec"]["restartPolicy"] = "Never"
    broken["spec"]["containers"][0]["args"] = ["--no-such-flag"]
    deaths = []
    with sandbox.backend.containers_may_exit():
        sandbox.create(broken)
        sandbox.wait_for(lambda: Observation(bool(deaths.extend(pods.deaths()) or deaths), "none"), "a death")
    [death] = deaths
    assert (death.name, death.exit_code, death.is_container) == ("container main of pod kube-system/broken", 1, True)
    assert "no-such-flag" in death.log_tail
    assert pods.deaths() == []
    assert "kwok" in pods.logs()
    sandbox.delete(broken)
    assert "no-such-flag" in pods.logs()["kube-system_broken_main"]
