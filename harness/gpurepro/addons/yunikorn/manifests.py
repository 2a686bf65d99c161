"""The least that runs YuniKorn's scheduler. Its chart is not used."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from gpurepro.errors import BadInput
from gpurepro.model.builders import place_on_real_node
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, DEPLOYMENT, NAMESPACE, SERVICE_ACCOUNT
from gpurepro.objects import Obj
from gpurepro.yamlfile import parse_documents

NAME = "yunikorn-scheduler"
LABELS = {"app": "yunikorn", "component": NAME}
PORT = 9080
HEALTH_CHECK = "/ws/v1/scheduler/healthcheck"
QUEUES_KEY = "queues.yaml"

_BUILT_IN_ROLES = ("system:kube-scheduler", "system:volume-scheduler")
_FURTHER_RULES = (
    {"apiGroups": [""], "resources": ["configmaps", "namespaces"], "verbs": ["get", "list", "watch"]},
    {"apiGroups": ["scheduling.k8s.io"], "resources": ["priorityclasses"], "verbs": ["get", "list", "watch"]},
    # A gang's placeholders are pods that the scheduler makes.
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "update", "patch"]},
)


def objects(image: str, namespace: str, config: Mapping[str, Any]) -> list[Obj]:
    """In the order of applying."""
    data = config_data(config)
    return [
        NAMESPACE.new(namespace),
        SERVICE_ACCOUNT.new(NAME, namespace),
        CLUSTER_ROLE.new(NAME, rules=list(_FURTHER_RULES)),
        *(_binding(role, namespace) for role in (NAME, *_BUILT_IN_ROLES)),
        CONFIG_MAP.new("yunikorn-configs", namespace, data=data),
        _deployment(image, namespace, data),
    ]


def config_data(config: Mapping[str, Any]) -> dict[str, str]:
    """The ConfigMap's flat strings. `--set` nests a key at each dot, so nested keys are joined again."""
    data = dict(_flattened(config, ""))
    if queues := data.get(QUEUES_KEY, "").strip():
        origin = f"addons.yunikorn.config: {QUEUES_KEY}"
        documents = parse_documents(queues, origin)
        if len(documents) != 1 or not isinstance(documents[0], dict) or "partitions" not in documents[0]:
            raise BadInput(f"{origin}: expected one YAML document with `partitions`")
    return data


def _flattened(config: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        key = f"{prefix}{name}"
        if not re.fullmatch(r"[-.\w]{1,253}", key, re.ASCII):
            raise BadInput(f"addons.yunikorn.config: {key!r} cannot be a key of a ConfigMap")
        if isinstance(value, Mapping):
            yield from [(key, yaml.safe_dump(dict(value)))] if key == QUEUES_KEY else _flattened(value, f"{key}.")
        elif isinstance(value, list):
            raise BadInput(f"addons.yunikorn.config: {key} takes text, not a list")
        elif value is not None:
            yield key, str(value).lower() if isinstance(value, bool) else str(value)


def _binding(role: str, namespace: str) -> Obj:
    return CLUSTER_ROLE_BINDING.new(
        f"yunikorn:{role}",
        roleRef={"apiGroup": CLUSTER_ROLE.group, "kind": CLUSTER_ROLE.kind, "name": role},
        subjects=[{"kind": SERVICE_ACCOUNT.kind, "name": NAME, "namespace": namespace}],
    )


def _deployment(image: str, namespace: str, config: Mapping[str, str]) -> Obj:
    container = {
        "name": "yunikorn-scheduler-k8s",
        "image": image,
        "env": [{"name": "NAMESPACE", "value": namespace}],
        "ports": [{"containerPort": PORT}],
        "readinessProbe": {"httpGet": {"path": HEALTH_CHECK, "port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    # A deadlocked scheduler may never finish shutting down.
    spec = {"serviceAccountName": NAME, "terminationGracePeriodSeconds": 2, "containers": [container]}
    place_on_real_node(spec)
    # Some keys are read only at the start, so a change has to replace the pod.
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
    template = {"metadata": {"labels": LABELS, "annotations": {"gpurepro.io/config": digest}}, "spec": spec}
    # It elects no leader, so two must never run at once.
    rollout = {"replicas": 1, "strategy": {"type": "Recreate"}, "selector": {"matchLabels": LABELS}}
    return DEPLOYMENT.new(NAME, namespace, LABELS, spec={**rollout, "template": template})
