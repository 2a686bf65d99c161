"""Whether what could not be read may hold a workload, a queue or an add-on."""

import re

from gpurepro.addons.registry import known_kinds
from gpurepro.repository.releases import installable
from gpurepro.repository.rendering import Weight

# Public charts and bases that neither run a platform's work nor decide where it runs.
_INERT = """
    alertmanager alloy argo-cd argocd argocd-image-updater cert-manager cloudflared dcgm-exporter dex envoy-gateway
    external-dns external-secrets falco fluent-bit fluentd flux2 flux-instance flux-operator gateway-api gateway-helm
    gateway-api-inference-extension grafana grafana-operator headlamp ingress-nginx jaeger kube-prometheus
    kube-prometheus-stack kube-state-metrics kubernetes-dashboard loki metrics-server mimir-distributed oauth2-proxy
    opencost opentelemetry-collector opentelemetry-operator prometheus prometheus-adapter prometheus-node-exporter
    prometheus-operator prometheus-operator-crds promtail reflector reloader sealed-secrets tempo thanos traefik
    agentgateway inferencepool kgateway trust-manager vault vector velero victoria-metrics-k8s-stack
    aws-load-balancer-controller metallb
"""
# Those that work on nodes, storage, the network or admission. A rehearsal models these, so only a change is untested.
_MODELLED = """
    aws-ebs-csi-driver aws-efs-csi-driver aws-efa-k8s-device-plugin aws-fsx-csi-driver calico cilium cloudnative-pg
    cluster-autoscaler coredns csi-driver-nfs descheduler gatekeeper gpu-operator istiod k8s-device-plugin karpenter
    karpenter-crd keda kyverno local-path-provisioner longhorn network-operator neuron-helm-chart
    node-feature-discovery node-problem-detector nvidia-device-plugin nvidia-dra-driver-gpu openebs rook-ceph
    rook-ceph-cluster snapshot-controller spegel tigera-operator vertical-pod-autoscaler
"""
_WEIGHTS = dict.fromkeys(_INERT.split(), Weight.LISTED) | dict.fromkeys(_MODELLED.split(), Weight.IF_CHANGED)
_INSTALLING_KINDS = ("HelmRelease", "Kustomization", "Application", "ApplicationSet")
_KIND = re.compile(r"""^[\s-]*"?kind"?:[ \t]*["']?([^\s"',]+)""", re.MULTILINE)
_OF_A_CLUSTER = re.compile(r"kubernetes|kubectl_|helm_release|node_?(pool|group)|(cluster|master|k8s)_version")


def weight_of_project(name: str) -> Weight:
    """By the name of a chart or a repository."""
    return _WEIGHTS.get(name.lower(), Weight.IF_CHANGED if name.endswith(("-crd", "-crds")) else Weight.UNTESTED)


def weight_of_kind(kind: str) -> Weight:
    known = known_kinds()
    matter = {each.kind.kind for each in known.workloads} | {*_INSTALLING_KINDS, "CronJob"}
    matter |= {each.kind for component in known.components for each in component.all_kinds}
    return Weight.UNTESTED if kind in matter or not kind.isalnum() else Weight.IF_CHANGED


def weight_of_template(text: str) -> Weight:
    return max(map(weight_of_kind, _KIND.findall(text)), default=weight_of_mention(text))


def weight_of_terraform(text: str) -> Weight:
    """It may make the cluster or its nodes, or apply objects to it."""
    return Weight.IF_CHANGED if _OF_A_CLUSTER.search(text.lower()) else weight_of_mention(text)


def weight_of_mention(text: str) -> Weight:
    """For Terraform, a helmfile or values: another tool may install an add-on by them."""
    names = "|".join(map(re.escape, installable()))
    return Weight.IF_CHANGED if re.search(rf"(?<![a-z])({names})(?![a-z])", text.lower()) else Weight.LISTED
