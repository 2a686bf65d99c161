"""The command line of each component in the sandbox."""

from gpurepro.backends.nodes import KWOK_ANNOTATION
from gpurepro.backends.supervisor.layout import API_ADDRESS, API_PORT, CRI_SOCKET, ETCD_PORT, NODE_ADDRESS, NODE_NAME
from gpurepro.model.builders import REAL_NODE_LABEL, REAL_NODE_TAINT
from gpurepro.stack import KubernetesSpec

PKI = "/run/pki"
KUBECONFIG = "/run/kubeconfig"
KUBELET_CONFIG = "/run/kubelet.yaml"
KWOK_CONFIG = "/run/kwok.yaml"
ETCD_DATA = "/var/lib/etcd"
# A webhook with no caBundle is checked against the system's authorities, which for the API server are this one.
API_SERVER_ENV = {"SSL_CERT_FILE": f"{PKI}/webhook-ca.crt"}
# For etcd and the API server where no core is spare. Controllers keep their threads, and so their races.
CROWDED_ENV = {"GOMAXPROCS": "1", "GODEBUG": "madvdontneed=0"}
# For the same two. Six add-ons' schemas are 450 MiB of live heap, which the usual setting would let grow threefold.
LARGE_ENV = {"GOGC": "60"}
SCRIPT_ENV = {
    "LISTEN_ADDRESS": NODE_ADDRESS,
    "API_SERVER": f"{API_ADDRESS}:{API_PORT}",
    "API_AUTHORITY": f"{PKI}/ca.crt",
    "API_CERTIFICATE": f"{PKI}/admin.crt",
    "API_KEY": f"{PKI}/admin.key",
}

_ETCD = f"http://127.0.0.1:{ETCD_PORT}"
METRICS_PORTS = {"kube-controller-manager": 10257, "kube-scheduler": 10259}
"""Their usual ones, on the sandbox's own loopback."""
# One replica needs no election.
_CONTROLLER = (
    f"--kubeconfig={KUBECONFIG}",
    "--leader-elect=false",
    "--bind-address=127.0.0.1",
    f"--tls-cert-file={PKI}/server.pem",
    f"--tls-private-key-file={PKI}/server.pem",
    "--authorization-always-allow-paths=/metrics",
    "--profiling=false",
    "--kube-api-qps=500",
    "--kube-api-burst=1000",
)


def etcd(*, crowded: bool) -> list[str]:
    # A lone member still waits out an election before it serves. Short ticks end that sooner, and cost CPU ever after.
    tick = 100 if crowded else 10
    return [
        f"--data-dir={ETCD_DATA}",
        f"--listen-client-urls={_ETCD}",
        f"--advertise-client-urls={_ETCD}",
        "--listen-peer-urls=http://127.0.0.1:2380",
        f"--heartbeat-interval={tick}",
        f"--election-timeout={5 * tick}",
        "--unsafe-no-fsync",
        "--log-level=warn",
    ]


def api_server(kubernetes: KubernetesSpec) -> list[str]:
    return [
        f"--etcd-servers={_ETCD}",
        f"--advertise-address={API_ADDRESS}",
        f"--secure-port={API_PORT}",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC",
        "--anonymous-auth=false",
        "--allow-privileged=true",
        "--profiling=false",
        "--etcd-count-metric-poll-period=0",
        f"--client-ca-file={PKI}/ca.crt",
        f"--token-auth-file={PKI}/tokens.csv",
        f"--tls-cert-file={PKI}/server.pem",
        f"--tls-private-key-file={PKI}/server.pem",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={PKI}/service-accounts.key",
        f"--service-account-signing-key-file={PKI}/service-accounts.key",
        f"--kubelet-client-certificate={PKI}/admin.crt",
        f"--kubelet-client-key={PKI}/admin.key",
        "--kubelet-preferred-address-types=InternalIP",
        # There is no kube-proxy, so webhooks are called at their pods' addresses, as on most managed clusters.
        "--enable-aggregator-routing=true",
        f"--requestheader-client-ca-file={PKI}/front-proxy-ca.crt",
        "--requestheader-allowed-names=front-proxy",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        f"--proxy-client-cert-file={PKI}/front-proxy.pem",
        f"--proxy-client-key-file={PKI}/front-proxy.pem",
        *(f"--runtime-config={api}={setting}" for api, setting in kubernetes.runtime_config.items()),
        *_gates(kubernetes),
    ]


def controller_manager(kubernetes: KubernetesSpec) -> list[str]:
    return [
        *_CONTROLLER,
        f"--root-ca-file={PKI}/ca.crt",
        f"--service-account-private-key-file={PKI}/service-accounts.key",
        "--flex-volume-plugin-dir=/run/flex-volumes",
        # kwok nodes cannot fail, so they send no heartbeats; a thousand of them would keep etcd busy.
        "--node-monitor-grace-period=8760h",
        *_gates(kubernetes),
    ]


def scheduler(kubernetes: KubernetesSpec) -> list[str]:
    return [*_CONTROLLER, *_gates(kubernetes)]


def kubelet(kubernetes: KubernetesSpec, *, crowded: bool, topology_policy: str) -> list[str]:
    return [
        f"--config={KUBELET_CONFIG}",
        f"--kubeconfig={KUBECONFIG}",
        f"--container-runtime-endpoint=unix://{CRI_SOCKET}",
        f"--hostname-override={NODE_NAME}",
        f"--node-ip={NODE_ADDRESS}",
        *(f"--node-labels={key}={value}" for key, value in REAL_NODE_LABEL.items()),
        f"--register-with-taints={REAL_NODE_TAINT['key']}:{REAL_NODE_TAINT['effect']}",
        f"--topology-manager-policy={topology_policy}",
        *(["--sync-frequency=2500ms"] if crowded else []),
        *_gates(kubernetes),
    ]


def kwok() -> list[str]:
    return [
        f"--kubeconfig={KUBECONFIG}",
        f"--config={KWOK_CONFIG}",
        f"--manage-nodes-with-annotation-selector={'='.join(KWOK_ANNOTATION)}",
        "--cidr=10.128.0.1/12",
        "--v=WARN",
    ]


def _gates(kubernetes: KubernetesSpec) -> list[str]:
    return [f"--feature-gates={gate}={str(on).lower()}" for gate, on in kubernetes.feature_gates.items()]
