"""An add-on's first pod, made while the controller manager still waits for the API server."""

import hashlib
import json

from gpurepro.addons.base import Site
from gpurepro.backends.supervisor.layout import NODE_NAME
from gpurepro.kube.kinds import CONFIG_MAP, POD, REPLICA_SET
from gpurepro.kube.waiting import Observation
from gpurepro.objects import Obj, describe, merged, name_of, namespace_of, uid_of


def ensure_first_pod(site: Site, deployment: Obj) -> None:
    """Returns once the Deployment, as the API server gave it, has a pod."""
    if not site.backend.has_controller_manager:
        _create_ahead(site, deployment)
        return
    labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())

    def created() -> Observation:
        pods = site.api.list(POD, namespace_of(deployment), labels=labels)
        return Observation(any(name_of(pod).startswith(name_of(deployment)) for pod in pods), "it has none")

    site.wait_for(created, f"a pod of {describe(deployment)} to be created")


def _create_ahead(site: Site, deployment: Obj) -> None:
    """The controller manager goes by a ReplicaSet's template, not its hash, so it takes these for its own."""
    namespace, spec = namespace_of(deployment), deployment["spec"]
    digest = hashlib.sha256(json.dumps(spec["template"]).encode()).hexdigest()[:10]
    label = {"pod-template-hash": digest}
    template = merged(spec["template"], {"metadata": {"labels": label}})
    selector = merged(spec["selector"], {"matchLabels": label})
    replica_set = REPLICA_SET.new(
        f"{name_of(deployment)}-{digest}",
        namespace,
        template["metadata"]["labels"],
        spec={"replicas": 1, "selector": selector, "template": template},
    )
    replica_set = site.api.create(merged(replica_set, _owned_by(deployment)))
    site.api.apply(CONFIG_MAP.new("kube-root-ca.crt", namespace, data={"ca.crt": site.api.authority}))
    own = {
        "apiVersion": POD.api_version,
        "kind": POD.kind,
        "metadata": {"generateName": f"{name_of(replica_set)}-", "namespace": namespace},
        "spec": {"nodeName": NODE_NAME},  # the node keeps its not-ready taint until the controller manager runs
    }
    site.api.create(merged(merged(template, own), _owned_by(replica_set)))


def _owned_by(owner: Obj) -> Obj:
    identity = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner), "uid": uid_of(owner)}
    return {"metadata": {"ownerReferences": [identity | {"controller": True, "blockOwnerDeletion": True}]}}
