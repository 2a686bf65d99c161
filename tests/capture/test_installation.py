"""Helm releases, and Kubernetes' feature gates."""

import json

import pytest
import yaml

from exported import KUEUE, deployment, exported, node, pod, pod_spec

BY_HELM = {"app.kubernetes.io/managed-by": "Helm"}
GATES, APIS = "JobManagedBy=false,GenericWorkload=true", "scheduling.k8s.io/v1alpha2"
KUBEADM = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"}


def manager(name, version, *args, **options):
    spec = pod_spec(0, f"registry.k8s.io/{name}/{name}:v{version}")
    spec["containers"][0] |= {"name": "manager", "args": list(args)}
    return deployment(f"{name}-controller-manager", spec, namespace=f"{name}-system", **options)


def config_map(key, content, namespace="kube-system"):
    return exported("v1", "ConfigMap", "settings", namespace=namespace, data={key: yaml.safe_dump(content)})


def control_plane(program, *command):
    container = {"name": program, "image": f"registry.k8s.io/{program}:v1.34.3", "command": [*command]}
    return pod(f"{program}-head", {"containers": [container]}, namespace="kube-system")


@pytest.mark.parametrize(
    "evidence",
    [
        manager("lws", "0.7.0", labels=BY_HELM),
        manager("lws", "0.7.0", metadata={"annotations": {"meta.helm.sh/release-name": "serving"}}),
        "NAME\tNAMESPACE\tREVISION\tUPDATED\tSTATUS\tCHART\tAPP VERSION\n"
        "lws\tlws-system\t1\t2026-01-01\tdeployed\tlws-v0.7.0\tv0.7.0\n",
    ],
)
def test_a_helm_release_is_one_in_the_stack(capture, evidence):
    assert capture(evidence).stack.addons["lws"].helm.values == {}


def test_an_add_on_from_manifests_is_not(capture):
    assert capture(manager("lws", "0.7.0"), manager("kueue", "0.19.1", labels=BY_HELM)).stack.addons["lws"].helm is None


def test_lws_gets_the_values_that_its_objects_show(capture):
    running, gangs = (
        manager("lws", "0.7.0", labels=BY_HELM),
        {"gangSchedulingManagement": {"schedulerProvider": "volcano"}},
    )
    running["spec"]["replicas"] = 2
    config = {"apiVersion": "config.lws.x-k8s.io/v1alpha1", "kind": "Configuration", **gangs}
    lws = capture(running, config_map("controller_manager_config.yaml", config)).stack.addons["lws"]
    assert (lws.helm.values, lws.config_file) == ({"replicaCount": 2, **gangs}, None)


def test_kueues_configuration_and_gates_are_values_since_its_chart_reads_them(capture):
    config = {"apiVersion": f"config.{KUEUE}", "kind": "Configuration", "integrations": {"frameworks": ["pod"]}}
    running = manager("kueue", "0.19.1", "--feature-gates", "PartialAdmission=false", labels=BY_HELM)
    kueue = capture(running, config_map("controller_manager_config.yaml", config)).stack.addons["kueue"]
    assert yaml.safe_load(kueue.helm.values["managerConfig"]["controllerManagerConfigYaml"]) == config
    assert kueue.helm.values["controllerManager"] == {"featureGates": [{"name": "PartialAdmission", "enabled": False}]}
    assert (kueue.config, kueue.config_file) == ({}, None)


def test_declared_values_are_kept_and_those_that_are_unknown_or_elsewhere_are_assumed(capture):
    values = {"enableDisaggregatedSet": True, "image": {"manager": {"tag": "v0.9.0"}}}
    spec = {"chart": {"spec": {"chart": "lws"}}, "values": values}

    def release(**more):
        return capture(
            manager("lws", "0.9.0"), exported("helm.toolkit.fluxcd.io/v2", "HelmRelease", "l", spec=spec | more)
        )

    assert release().stack.addons["lws"].helm.values == {"enableDisaggregatedSet": True}
    assert "lws's Helm values" not in release().assumed
    assert "lws's Helm values" in release(values={"novel": 1}).assumed
    assert "lws's Helm values" in release(valuesFrom=[{"kind": "Secret"}]).assumed


@pytest.mark.parametrize(
    "parts",
    [
        [
            control_plane(
                "kube-apiserver", "kube-apiserver", f"--feature-gates={GATES}", f"--runtime-config={APIS}=true"
            )
        ],
        [
            control_plane(
                "kube-apiserver", "sh", "-c", f'exec kube-apiserver --feature-gates "{GATES}" --runtime-config {APIS}'
            )
        ],
        [
            control_plane("kube-apiserver", f"--runtime-config={APIS}"),
            control_plane("kube-controller-manager", "--feature-gates=kube:JobManagedBy=False"),
            control_plane("kube-scheduler", "--feature-gates=GenericWorkload=true"),
        ],
        [
            config_map(
                "ClusterConfiguration",
                KUBEADM
                | {"apiServer": {"extraArgs": {"runtime-config": APIS}}}
                | {"scheduler": {"extraArgs": [{"name": "feature-gates", "value": GATES}]}},
            )
        ],
        [yaml.safe_dump(KUBEADM | {"apiServer": {"extraArgs": {"runtime-config": APIS, "feature-gates": GATES}}})],
        [
            "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
            f"featureGates:\n  JobManagedBy: false\n  GenericWorkload: true\nruntimeConfig:\n  {APIS}: 'true'\n"
        ],
        [
            node(
                "head",
                metadata={
                    "annotations": {
                        "k3s.io/node-args": json.dumps(
                            [
                                "server",
                                "--kube-apiserver-arg",
                                f"feature-gates={GATES}",
                                f"--kube-apiserver-arg=runtime-config={APIS}",
                            ]
                        )
                    }
                },
            )
        ],
        [f"root 812 1 kube-apiserver --secure-port=6443 --feature-gates={GATES} --runtime-config={APIS}=true\n"],
    ],
)
def test_gates_and_runtime_config_are_in_the_stack_wherever_the_dump_shows_them(capture, parts):
    kubernetes = capture(*parts).stack.kubernetes
    assert kubernetes.feature_gates == {"JobManagedBy": False, "GenericWorkload": True}
    assert kubernetes.runtime_config == {APIS: "true"}


def test_the_api_server_is_believed_where_programs_disagree_and_other_programs_gates_are_not_kubernetes(capture):
    captured = capture(
        control_plane("kube-scheduler", "--feature-gates=JobManagedBy=true"),
        control_plane("kube-apiserver", "--feature-gates=JobManagedBy=false"),
        control_plane("cluster-autoscaler", "--feature-gates=Theirs=true"),
        'kubernetes_feature_enabled{name="Early",stage="ALPHA"} 1\n'
        'kubernetes_feature_enabled{name="Late",stage="BETA"} 1\n',
    )
    assert captured.stack.kubernetes.feature_gates == {"JobManagedBy": False, "Early": True}
    assert "both on and off" in captured.assumed["Kubernetes' JobManagedBy"]


def test_a_described_api_server_whose_flags_are_not_read_is_said_to_be(capture):
    described = """\
Name:         kube-apiserver-head
Namespace:    kube-system
Node:         head/10.0.0.1
Containers:
  kube-apiserver:
    Image:  registry.k8s.io/kube-apiserver:v1.34.3
"""
    assert "kube-apiserver's flags" in capture(described).assumed
