"""Kinds that cannot touch scheduling: monitors, dashboards, routes and certificates."""

from collections.abc import Sequence

from gpurepro.model.kinds import CRD, Kind, group_kind_of
from gpurepro.objects import Obj

_GROUPS = {
    "monitoring.coreos.com",
    "monitoring.rhobs",
    "monitoring.googleapis.com",
    "azmonitoring.coreos.com",
    "grafana.integreatly.org",
    "integreatly.org",
    "perses.dev",
    "gateway.networking.k8s.io",
    "gateway.envoyproxy.io",
    "route.openshift.io",
    "projectcontour.io",
    "traefik.io",
    "traefik.containo.us",
    "configuration.konghq.com",
    "getambassador.io",
    "externaldns.k8s.io",
    "cert-manager.io",
    "acme.cert-manager.io",
    "trust.cert-manager.io",
    "external-secrets.io",
    "notification.toolkit.fluxcd.io",
}
# The other kinds of these groups make pods, or change them.
_KINDS = {
    "networking.istio.io": {"VirtualService", "DestinationRule", "Gateway", "ServiceEntry"},
    "security.istio.io": {"AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"},
    "operator.victoriametrics.com": {"VMServiceScrape", "VMPodScrape", "VMNodeScrape", "VMProbe", "VMRule"},
    "networking.gke.io": {"ManagedCertificate", "FrontendConfig", "HealthCheckPolicy", "GCPBackendPolicy"},
    "cloud.google.com": {"BackendConfig"},
    "elbv2.k8s.aws": {"IngressClassParams"},
    "cilium.io": {"CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"},
    "inference.networking.k8s.io": {"InferencePool"},
    "bitnami.com": {"SealedSecret"},
}
_MAKING_PODS = frozenset(
    {"Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler", "Grafana", "Perses", "MonitoringStack"}
)


def without_operator(applied: Sequence[Obj]) -> list[Obj]:
    """Those whose CRD is among the manifests too. They are stored, and nothing here acts on them."""
    defined = {Kind.defined_by(crd).group_kind for crd in applied if crd["kind"] == CRD.kind}
    return [obj for obj in applied if group_kind_of(obj) in defined]


def is_inert(obj: Obj) -> bool:
    group, kind = group_kind_of(obj)
    return (group in _GROUPS and kind not in _MAKING_PODS) or kind in _KINDS.get(group, ())
