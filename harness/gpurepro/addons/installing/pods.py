"""The pods of an add-on's Deployment."""

import hashlib
import json
from contextlib import suppress

from gpurepro.addons.base import Site
from gpurepro.backends.supervisor.layout import NODE_NAME
from gpurepro.kube.api import ApiError
from gpurepro.kube.kinds import CONFIG_MAP, POD, REPLICA_SET
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.objects import Obj, describe, merged, name_of, namespace_of, uid_of


def pods_of(site: Site, deployment: Obj) -> list[Obj]:
    labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
    # Two add-ons in one namespace share the label `control-plane`. A generated name keeps 58 characters of its stem.
    stem = f"{name_of(deployment)}-"[:58]
    return [pod for pod in site.api.list(POD, namespace_of(deployment), labels=labels) if name_of(pod).startswith(stem)]


def ensure_first_pod(site: Site, deployment: Obj) -> None:
    """The controller manager has to wait a second longer than the kubelet, so a new cluster's pods go ahead of it."""
    if not site.backend.has_controller_manager:
        with suppress(ApiError):  # it may need more of the controller manager, such as the default service account
            _create_ahead(site, deployment)
            return
        site.backend.restart_controller_manager()

    def created() -> Observation:
        pods = pods_of(site, deployment)
        return Observation(bool(pods), rolled_out(site.api.current(deployment) or deployment, pods).text)

    site.wait_for(created, f"a pod of {describe(deployment)}")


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
