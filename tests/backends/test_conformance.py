"""What every backend must do. The tests share one cluster a backend, and the last of them stops it."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml

from gpurepro.artifacts import tools
from gpurepro.backends.base import Capability, DevicePlugin, Image
from gpurepro.backends.choice import BACKENDS
from gpurepro.backends.kind.config import KWOK_IMAGE
from gpurepro.backends.nodes import POOL_LABEL
from gpurepro.cluster import checks, provisioned
from gpurepro.cluster.history import Mark
from gpurepro.cluster.provision import start
from gpurepro.errors import ComponentDied, NotApplicable
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import restarts
from gpurepro.kube.waiting import Observation, seen, wait_until
from gpurepro.model import kinds
from gpurepro.model.builders import GPU, job, pod, replicated
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CRD, NODE, POD, Kind
from gpurepro.objects import dig, name_of, uid_of
from gpurepro.stack import default_stack, with_settings

pytestmark = pytest.mark.cluster

OLDER = "1.33.4"
WIDGET = Kind("example.com/v1", "Widget")


@pytest.fixture(scope="module", params=list(BACKENDS))
def cluster(request, usable, artifacts):
    backend = usable(request.param)
    stack = default_stack().model_copy(update={"addons": {}})
    if Capability.UPGRADE in backend.capabilities:
        stack = with_settings(stack, {"kubernetes": OLDER})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(request.getfixturevalue("ambient")))
        with provisioned(stack, backend, artifacts) as cluster:
            start(cluster, real_node=True)
            if backend.runs_artifacts:
                program = artifacts.get(*tools.NEED_KWOK).program("kwok")
                cluster.backend.load_image(Image(KWOK_IMAGE, "default", {"/usr/local/bin/kwok": program}))
            yield cluster


@pytest.fixture(scope="module")
def ambient(tmp_path_factory):
    return tmp_path_factory.mktemp("home") / "kubeconfig"


def real_pod(name, *arguments):
    """kwok, with no node to manage, stands for any add-on."""
    built = pod(name, image=KWOK_IMAGE, real_node=True)
    built["spec"]["restartPolicy"] = "Never"
    built["spec"]["containers"][0] |= {"command": ["/usr/local/bin/kwok"], "args": list(arguments)}
    return built


def serving_pod(cluster, name):
    """kwok serves only once it may list nodes."""
    role = {"apiGroup": CLUSTER_ROLE.group, "kind": CLUSTER_ROLE.kind, "name": "system:kube-scheduler"}
    account = {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
    cluster.create(CLUSTER_ROLE_BINDING.new(name, roleRef=role, subjects=[account]))
    arguments = ("--manage-single-node=none", "--server-address=0.0.0.0:8080", "--enable-crds=Stage")
    created = cluster.start(real_pod(name, *arguments))
    cluster.wait_for(lambda: answers(cluster, created), "the pod to serve")
    return created


def answers(cluster, server):
    try:
        return seen(cluster.api.from_pod(server, 8080, "/healthz", timeout=2))
    except ApiError as error:
        return Observation(False, str(error))


def requires(cluster, capability):
    if capability not in cluster.backend.capabilities:
        pytest.skip(f"{cluster.backend.name} does not claim to {capability}")


def served_version(cluster):
    return yaml.safe_load(cluster.api.request("get", "/version"))["gitVersion"]


def api_address(cluster):
    server = urlsplit(yaml.safe_load(cluster.backend.kubeconfig.read_text())["clusters"][0]["cluster"]["server"])
    return server.hostname, server.port


def test_it_runs_the_version_asked_for(cluster):
    assert served_version(cluster).startswith(f"v{cluster.stack.kubernetes.version}")
    assert cluster.backend.is_running()
    assert cluster.backend.deaths() == []


def test_its_kubeconfig_is_private_and_points_at_loopback(cluster):
    assert cluster.backend.kubeconfig.stat().st_mode & 0o077 == 0
    assert api_address(cluster)[0] == "127.0.0.1"


def test_a_census_sees_the_first_object_of_each_kind_and_then_its_deletion(cluster):
    template = job("counted", node_selector={"no": "node"})["spec"]["template"]
    idle = replicated("counted", 0, node_selector={"no": "node"})
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    gadget, schema = Kind("example.com/v1", "Gadget"), {"openAPIV3Schema": {"type": "object"}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    names = {"kind": gadget.kind, "plural": "gadgetry"}
    spec = {"group": gadget.group, "scope": "Cluster", "names": names, "versions": [version]}
    cluster.backend.define([CRD.new("gadgetry.example.com", spec=spec)])
    objects = [
        kinds.NODE.new("counted"),
        kinds.POD.new("counted", spec=template["spec"]),
        kinds.JOB.new("counted", spec={"template": template, "suspend": True}),
        kinds.CRON_JOB.new("counted", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}),
        *(kind.new("counted", spec=idle) for kind in (kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.DEPLOYMENT)),
        kinds.DAEMON_SET.new("counted", spec={key: idle[key] for key in ("selector", "template")}),
        kinds.CLAIM.new("counted", spec=claim),
        gadget.new("counted"),
    ]

    def counted(wanted):
        found = {obj["kind"] for obj in cluster.census().objects if obj["metadata"]["name"] == "counted"}
        return Observation(found == wanted, f"it has {sorted(found)}")

    cluster.census()
    created = [cluster.create(obj) for obj in objects]
    cluster.wait_for(lambda: counted({obj["kind"] for obj in objects}), "each kind")
    cluster.delete(*created)
    assert cluster.wait_for(lambda: counted(set()), "none")


def test_any_text_survives_an_apply(cluster):
    data = {"text": 'GPU \U0001f680 \u00e9 "<b>" \\ \t\n'}
    assert cluster.apply(CONFIG_MAP.new("text", data=data))["data"] == data


def test_a_gpu_job_runs_on_a_fake_node_until_it_is_told_to_finish(cluster):
    created = cluster.start(job("training", gpus=8))
    [worker] = cluster.pods("training")
    assert cluster.api.get(NODE, worker["spec"]["nodeName"])["status"]["allocatable"][GPU] == "8"
    cluster.finish("training")
    cluster.wait_for(lambda: checks.has_condition(cluster, created, "Complete", "True"), "the Job to complete")


def test_workloads_stay_off_the_real_node(cluster):
    only_there = {"kubernetes.io/hostname": name_of(cluster.real_node())}
    assert POOL_LABEL not in cluster.real_node()["metadata"]["labels"]
    cluster.create(pod("stray", node_selector=only_there))
    cluster.wait_for(lambda: checks.pending(cluster, "stray", "untolerated taint"), "the taint to keep it off")


def test_the_garbage_collector_knows_a_new_kind_after_a_restart(cluster):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    cluster.backend.define([CRD.new("widgets.example.com", spec=spec)])
    cluster.mark = Mark.now(cluster.backend)
    cluster.backend.restart_controller_manager()
    cluster.wait_for(lambda: checks.logged(cluster, "kube-controller-manager", '"Starting" version='), "a new start")
    owner, child = cluster.create(WIDGET.new("owner")), CONFIG_MAP.new("child")
    reference = {"apiVersion": WIDGET.api_version, "kind": WIDGET.kind, "name": "owner", "uid": uid_of(owner)}
    child["metadata"]["ownerReferences"] = [reference | {"blockOwnerDeletion": True}]
    cluster.create(child)
    cluster.settle()
    cluster.delete(owner)
    assert cluster.api.current(child) is None


def test_a_container_that_exits_is_reported_once_with_its_log(cluster):
    cluster.create(real_pod("broken", "--no-such-flag"))
    with pytest.raises(ComponentDied, match=r"(?s)pod default/broken exited with code 1.*no-such-flag"):
        cluster.wait_for(lambda: Observation(False, "nothing has died"), "a death")
    assert cluster.backend.deaths() == []
    assert "no-such-flag" in cluster.backend.logs()["default_broken_main"]


def test_every_component_has_a_log(cluster):
    logs = cluster.backend.logs()
    assert {"etcd", "kwok"} <= logs.keys()
    assert all(logs[name] for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"))


def test_a_capability_that_it_lacks_is_not_applicable(cluster):
    backend = cluster.backend
    uses = {
        Capability.PAUSE: lambda: backend.set_paused(pod("any"), True),
        Capability.KUBELET: backend.restart_kubelet,
        Capability.DEVICE_PLUGIN: lambda: backend.start_device_plugin(DevicePlugin(GPU, advertises=1, grants=1)),
        Capability.SLOW_PULL: lambda: backend.slow_pull("any", 1),
        Capability.CERTIFICATE: lambda: backend.webhook_certificate("any"),
        Capability.SCRIPT: lambda: backend.run_script("any", ""),
        Capability.UPGRADE: lambda: backend.upgrade(cluster.stack.kubernetes),
    }
    assert uses.keys() == set(Capability)
    for capability in uses.keys() - backend.capabilities:
        with pytest.raises(NotApplicable, match=capability):
            uses[capability]()


def test_a_paused_pod_answers_only_once_it_is_resumed(cluster):
    requires(cluster, Capability.PAUSE)
    server = serving_pod(cluster, "paused")
    cluster.backend.set_paused(server, True)
    assert not answers(cluster, server)
    cluster.backend.set_paused(server, False)
    cluster.wait_for(lambda: answers(cluster, server), "the pod to answer again")
    cluster.delete(server)


def test_a_new_kubelet_keeps_the_pods_of_the_old(cluster):
    requires(cluster, Capability.KUBELET)
    before = cluster.start(pod("survivor", real_node=True))
    starts = cluster.backend.logs()["kubelet"].count("Started kubelet")
    cluster.restart_kubelet()
    assert cluster.backend.logs()["kubelet"].count("Started kubelet") == starts + 1
    cluster.wait_for(lambda: checks.running(cluster, "survivor"), "the pod to be running still")
    after = cluster.api.current(before)
    assert (uid_of(after), restarts(after)) == (uid_of(before), 0)


def test_a_device_plugin_registers_again_with_a_new_kubelet(cluster):
    requires(cluster, Capability.DEVICE_PLUGIN)
    requires(cluster, Capability.KUBELET)

    def registrations():
        return cluster.backend.logs()["kubelet"].count("Got registration request from device plugin")

    cluster.start_device_plugin(GPU, advertises=2)
    before = registrations()
    cluster.restart_kubelet()
    cluster.wait_for(lambda: Observation(registrations() > before, "it has not"), "the plugin to register again")
    cluster.wait_for(
        lambda: Observation(dig(cluster.real_node(), "status", "allocatable", GPU) == "2", "none"), "its devices"
    )
    cluster.delete(cluster.start(pod("on-devices", gpus=2, real_node=True)))


def test_a_slow_pull_holds_back_only_its_own_pod(cluster):
    requires(cluster, Capability.SLOW_PULL)
    cluster.backend.slow_pull("registry.example/huge:1", 3600)
    cluster.create(pod("slow", image="registry.example/huge:1", real_node=True))
    cluster.wait_for(lambda: checks.event(cluster, "Pulling", "huge", about="slow"), "the pull to begin")
    cluster.start(pod("quick", image="registry.example/small:1", real_node=True))
    assert cluster.api.get(POD, "slow")["status"]["phase"] == "Pending"


def test_an_upgrade_keeps_the_objects_and_changes_the_versions(cluster):
    requires(cluster, Capability.UPGRADE)
    kept, newer = cluster.start(pod("kept")), default_stack().kubernetes.version
    assert served_version(cluster).startswith(f"v{OLDER}")
    cluster.upgrade({"kubernetes": newer})
    assert served_version(cluster).startswith(f"v{newer}")
    assert uid_of(cluster.api.current(kept)) == uid_of(kept)

    def kubelet_is_new():
        version = cluster.real_node()["status"]["nodeInfo"]["kubeletVersion"]
        return Observation(version.startswith(f"v{newer}"), version)

    cluster.wait_for(kubelet_is_new, "the new kubelet")


def test_a_later_process_stops_it_from_the_folder_and_nothing_is_left(cluster, ambient):
    later = """
import sys
from pathlib import Path
from gpurepro.artifacts import Artifacts
from gpurepro.backends.choice import backend_named
backend = backend_named(sys.argv[1])(Path(sys.argv[2]), Artifacts())
print(backend.is_running())
backend.stop()
print(backend.is_running())
backend.stop()
"""
    address = api_address(cluster)
    command = [sys.executable, "-c", later, cluster.backend.name, cluster.folder]
    assert subprocess.check_output(command, text=True, timeout=180).split() == ["True", "False"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address).close()
    with pytest.raises(ComponentDied):
        wait_until(lambda: Observation(False, ""), "a death", guard=cluster.backend.check_alive, timeout=5)
    assert not ambient.exists()
