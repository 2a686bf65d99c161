"""The stack file: versions, the add-ons' settings and node pools."""

import pytest
import yaml

from exported import GPU, KUEUE, deployment, exported, job, node, pod_spec, workload
from gpurepro.backends.nodes import nodes_of
from gpurepro.stack import default_stack
from gpurepro.versions import Version

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
H100 = "NVIDIA-H100-80GB-HBM3"
CONFIGURATION = """
apiVersion: config.kueue.x-k8s.io/v1beta1
kind: Configuration
internalCertManagement: {enable: false}
integrations: {frameworks: [kubeflow.org/pytorchjob]}
"""


def config_map(name, data, namespace="batch"):
    return exported("v1", "ConfigMap", name, namespace=namespace, data=data)


def version_lines(captured):
    return [line.strip() for line in (captured.folder / "stack.yaml").read_text().splitlines() if "version:" in line]


def nodes(captured):
    return [each for pool in captured.stack.nodes for each in nodes_of(pool, Version(1, 34, 0))]


def test_the_servers_version_is_kept_as_spelled_and_one_from_prose_is_a_guess(capture):
    captured = capture({"serverVersion": {"gitVersion": "v1.33.4-eks-113cf36"}}, "We run Kueue 0.10 and it hangs.")
    assert captured.stack.versions == {"kubernetes": "v1.33.4-eks-113cf36", "kueue": "0.10"}
    assert ["# a guess" in line for line in version_lines(captured)] == [False, True]


def test_a_version_that_the_dump_lacks_is_the_default_and_a_guess(capture):
    captured = capture(exported(KUEUE, "ResourceFlavor", "gpu"))
    assert captured.stack.versions == {name: default_stack().versions[name] for name in ("kubernetes", "kueue")}
    assert ["# a guess" in line for line in version_lines(captured)] == [True, True]


def test_kueue_keeps_its_namespace_gates_and_mounted_configuration(capture):
    spec = pod_spec(0, "registry.k8s.io/kueue/kueue:v0.13.4", volumes=[{"configMap": {"name": "current"}}])
    spec["containers"][0]["args"] = ["--feature-gates=LendingLimit=false,TopologyAwareScheduling=true", "--v=2"]
    stale = config_map("stale", {"controller_manager_config.yaml": CONFIGURATION + "manageJobsWithoutQueueName: true"})
    current = config_map("current", {"controller_manager_config.yaml": CONFIGURATION})
    kueue = capture(deployment("manager", spec, namespace="batch"), stale, current).stack.addons["kueue"]
    assert (kueue.version, kueue.namespace) == ("v0.13.4", "batch")
    assert kueue.config == {"featureGates": {"LendingLimit": False, "TopologyAwareScheduling": True}}
    assert list(yaml.safe_load(kueue.config_file.read_text())) == ["apiVersion", "kind", "integrations"]


def test_kueue_is_made_to_manage_the_stand_ins(capture):
    settings = config_map("settings", {"controller_manager_config.yaml": CONFIGURATION})
    kueue = capture(settings, workload(exported("kubeflow.org/v1", "PyTorchJob", "bert"))).stack.addons["kueue"]
    assert "batch/job" in yaml.safe_load(kueue.config_file.read_text())["integrations"]["frameworks"]


def test_yunikorn_keeps_its_queues_and_not_its_ldap_settings(capture):
    queues = "partitions:\n  - name: default\n    queues:\n      - name: 007\n      - name: no\n"
    scheduler = deployment("yunikorn-scheduler", pod_spec(0, "apache/yunikorn:scheduler-1.5.0"), namespace="batch")
    captured = capture(scheduler, config_map("yunikorn-configs", {"queues.yaml": queues, "ldap.password": "x"}))
    assert captured.stack.addons["yunikorn"].config == {"queues.yaml": queues}
    assert captured.stack.addons["yunikorn"].namespace == "batch"


def test_like_nodes_are_one_pool_and_the_control_plane_is_none(capture):
    captured = capture(
        node("a", H100, memory="1056763060Ki", labels={"rack": "1"}),
        node("b", H100, memory="1056763052Ki", labels={"rack": "2"}),
        node("c", H100, gpus=7),
        node("d"),
        node("e", labels={CONTROL_PLANE: ""}, spec={"taints": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]}),
    )
    pools = captured.stack.nodes
    assert [(pool.count, pool.gpu, pool.gpus) for pool in pools] == [(2, "H100", 8), (1, "H100", 7), (1, None, None)]
    assert pools[0].resources == {"cpu": "95690m", "memory": "1056763052Ki", "pods": "110"}
    assert pools[0].taints == ()


@pytest.mark.parametrize(
    ("effect", "toleration", "kept"),
    [
        (None, None, True),
        ("PreferNoSchedule", None, True),
        ("NoSchedule", {"key": CONTROL_PLANE, "operator": "Exists"}, True),
        ("NoSchedule", {"key": CONTROL_PLANE, "effect": "NoSchedule"}, True),
        ("NoSchedule", {"operator": "Exists"}, True),
        ("NoSchedule", {"key": CONTROL_PLANE, "effect": "NoExecute"}, False),
        ("NoSchedule", {"key": GPU, "operator": "Exists"}, False),
    ],
)
def test_a_control_plane_node_is_a_pool_if_captured_work_can_run_on_it(capture, effect, toleration, kept):
    head = node(
        "head", labels={CONTROL_PLANE: "true"}, spec={"taints": effect and [{"key": CONTROL_PLANE, "effect": effect}]}
    )
    gateway = deployment("gateway", pod_spec(0, tolerations=[toleration] if toleration else []))
    assert [pool.name for pool in capture(head, node("a", H100), gateway).stack.nodes] == ["cpu"] * kept + ["h100"]


def test_the_add_ons_stored_versions_are_carried(capture):
    def definition(name, *stored):
        status = {"storedVersions": list(stored)}
        return exported("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, namespace="", status=status)

    stack = capture(
        definition("workloads.kueue.x-k8s.io", "v1beta1", "v1beta2"), definition("a.example.com", "v1")
    ).stack
    assert stack.stored_versions == {"workloads.kueue.x-k8s.io": ("v1beta1", "v1beta2")}
    assert "kueue" in stack.addons


def test_labels_and_host_names_that_something_selects_by_are_kept(capture):
    flavor = exported(KUEUE, "ResourceFlavor", "gpu", spec={"nodeLabels": {"rack": "1"}})
    pinned = job("pinned", pod_spec(nodeSelector={"kubernetes.io/hostname": "b"}))
    machines = [node(name, H100, labels={"rack": "1", "owner": "finance"}) for name in "abc"]
    pools = capture(flavor, pinned, *machines).stack.nodes
    assert [(pool.count, pool.labels) for pool in pools] == [
        (2, {"rack": "1"}),
        (1, {"kubernetes.io/hostname": "b", "rack": "1"}),
    ]


def test_a_gpu_that_is_not_modelled_gets_no_other_models_labels(capture):
    [replayed] = nodes(capture(node("a", "NVIDIA-L40S", gpus=4)))
    labels = replayed["metadata"]["labels"]
    assert {key: value for key, value in labels.items() if "nvidia" in key} == {f"{GPU}.product": "NVIDIA-L40S"}
    assert replayed["status"]["allocatable"][GPU] == "4"


def test_a_cordoned_node_takes_no_work(capture):
    taints = [{"key": key, "effect": "NoSchedule"} for key in ("node.kubernetes.io/unschedulable", GPU)]
    [pool] = capture(node("a", H100, spec={"unschedulable": True, "taints": taints})).stack.nodes
    assert (pool.cordoned, [taint.key for taint in pool.taints]) == (True, [GPU])


def test_a_described_node_is_a_pool(capture):
    described = f"""\
Name:               gpu-1
Roles:              worker
Labels:             {GPU}.product=Tesla-T4
Taints:             {GPU}=present:NoSchedule
Unschedulable:      false
Allocatable:
  cpu:             3920m
  memory:          15069204Ki
  {GPU}:  1
"""
    [pool] = capture(described).stack.nodes
    assert (pool.gpu, pool.gpus, pool.resources["cpu"], pool.taints[0].value) == ("T4", 1, "3920m", "present")


@pytest.mark.parametrize("text", ["y", "n", "08", "1e3", "0o17", "on", "1.30"])
def test_a_label_that_kubectl_would_take_for_another_type_stays_text(capture, text):
    captured = capture(job("train", pod_spec(nodeSelector={"rack": text})), node("a", labels={"rack": text}))
    assert captured.of_kind("Job")["train"]["spec"]["template"]["spec"]["nodeSelector"] == {"rack": text}
    assert captured.stack.nodes[0].labels == {"rack": text}
