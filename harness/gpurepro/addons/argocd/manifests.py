"""The least of Argo CD that syncs: controller, repo server and Redis, in one pod so that they need no Service."""

import json
import secrets
from collections.abc import Mapping

from gpurepro.addons.argocd import repository
from gpurepro.addons.argocd.repository import NAMESPACE
from gpurepro.model import kinds
from gpurepro.model.builders import place_on_real_node
from gpurepro.objects import Obj

NAME = "argocd"
PROGRAM = "/usr/local/bin/argocd"
CONTROLLER_PORT = 8082
SUMMARY = (
    "manifests of ours with the release's CRDs, less descriptions: controller, repo server and Redis in one pod, "
    "which polls git every 2 s and sees only Kueue's queues and flavors"
)

_PROJECT = kinds.Kind("argoproj.io/v1alpha1", "AppProject")
_PART_OF = {"app.kubernetes.io/part-of": "argocd"}
_WATCHED = [
    {"apiGroups": ["kueue.x-k8s.io"], "kinds": ["ClusterQueue", "LocalQueue", "ResourceFlavor"], "clusters": ["*"]}
]
_POLLING = {"ARGOCD_RECONCILIATION_TIMEOUT": "2s", "ARGOCD_RECONCILIATION_JITTER": "0s"}


def settings() -> list[Obj]:
    """All that the pod needs but its repository, in the order of applying."""
    anything = {
        "sourceRepos": [repository.URL],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return [
        kinds.NAMESPACE.new(NAMESPACE),
        kinds.SERVICE_ACCOUNT.new(NAME, NAMESPACE),
        kinds.CLUSTER_ROLE_BINDING.new(
            NAME,
            roleRef={"apiGroup": kinds.CLUSTER_ROLE.group, "kind": "ClusterRole", "name": "cluster-admin"},
            subjects=[{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
        ),
        kinds.CONFIG_MAP.new("argocd-cm", NAMESPACE, _PART_OF, data={"resource.inclusions": json.dumps(_WATCHED)}),
        kinds.SECRET.new("argocd-secret", NAMESPACE, _PART_OF, stringData={"server.secretkey": secrets.token_hex()}),
        _PROJECT.new("default", NAMESPACE, spec=anything),
    ]


def deployment(image: str, redis_image: str) -> Obj:
    redis = {
        "name": "redis",
        "image": redis_image,
        "command": ["redis-server", "--bind", "127.0.0.1", "--save", "", "--appendonly", "no"],
    }
    repo_server = _component(
        "repo-server",
        image,
        ["--address=127.0.0.1", "--disable-tls"],
        health_port=8084,
        env={"GIT_CONFIG_SYSTEM": f"{repository.MOUNT}/gitconfig"},
    ) | {"volumeMounts": [{"name": "git", "mountPath": repository.MOUNT, "readOnly": True}]}
    controller = _component(
        "application-controller",
        image,
        ["--repo-server=127.0.0.1:8081", "--repo-server-plaintext"],
        health_port=CONTROLLER_PORT,
    )
    items = [{"key": key, "path": path} for key, path in repository.LAYOUT.items()]
    pod_spec = {
        "serviceAccountName": NAME,
        "containers": [redis, repo_server, controller],
        "volumes": [{"name": "git", "configMap": {"name": repository.NAME, "items": items}}],
    }
    place_on_real_node(pod_spec)
    labels = {"app": NAME}
    spec = {
        "replicas": 1,
        "strategy": {"type": "Recreate"},  # the controller takes no lease, so two must never overlap
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod_spec},
    }
    return kinds.DEPLOYMENT.new(NAME, NAMESPACE, _PART_OF, spec=spec)


def _component(name: str, image: str, arguments: list[str], *, health_port: int, env: Mapping[str, str] = {}) -> Obj:
    variables = {"ARGOCD_BINARY_NAME": f"argocd-{name}", "ARGOCD_GPG_ENABLED": "false", **_POLLING, **env}
    return {
        "name": name,
        "image": image,
        "command": [PROGRAM, "--redis=127.0.0.1:6379", *arguments],
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": health_port}, "periodSeconds": 1},
    }
