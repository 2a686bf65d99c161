"""Applying an operator's manifests, in the order in which they can work."""

from http import HTTPStatus

from gpurepro.install.base import ClusterAccess, ManualStep
from gpurepro.install.pods import ensure_first_pod, pods_of
from gpurepro.kube.api import ApiError
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import START_SECONDS, Observation, seen
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, DEPLOYMENT, NAMESPACE, Kind, group_kind_of
from gpurepro.objects import Obj, describe, name_of, namespace_of

DEFINITIONS = (CRD.kind, CLUSTER_ROLE.kind, CLUSTER_ROLE_BINDING.kind)
"""A cluster starts with these."""


def apply_manifests(cluster: ClusterAccess, addon: str, objects: list[Obj], controller: Obj, namespace: str) -> None:
    """All but the definitions. `controller` is the Deployment among them, and `namespace` is for those with none."""
    own_kinds = {Kind.defined_by(obj).group_kind for obj in objects if obj["kind"] == CRD.kind}
    deployment = controller
    cluster.api.apply(NAMESPACE.new(namespace))

    def order(obj: Obj) -> int:
        """The Deployment finds all that it mounts, and its first pod passes no webhook of its own."""
        if group_kind_of(obj) in own_kinds:
            return 3
        if obj["kind"].endswith(("WebhookConfiguration", "APIService")):
            return 2
        return 1 if obj["kind"] == DEPLOYMENT.kind else 0

    for obj in sorted((obj for obj in objects if obj["kind"] not in DEFINITIONS), key=order):
        placed = {**obj, "metadata": {"namespace": namespace, **obj["metadata"]}}
        if not cluster.api.serves(Kind.of(obj)):
            cluster.edits.append(f"{addon}: left out {describe(obj)}, as nothing here serves that kind")
        elif obj is controller:
            deployment = _apply_deployment(cluster, addon, placed)
            ensure_first_pod(cluster, deployment)
        elif group_kind_of(obj) in own_kinds:
            _apply_through_webhook(cluster, placed, deployment)
        else:
            cluster.api.apply(placed)


def _apply_deployment(cluster: ClusterAccess, addon: str, deployment: Obj) -> Obj:
    """A selector is immutable, so a release that changes it can be applied only once the Deployment is gone."""
    try:
        return cluster.api.apply(deployment)
    except ApiError as error:
        old = cluster.api.current(deployment) if error.status == HTTPStatus.UNPROCESSABLE_ENTITY else None
        if not old or old["spec"]["selector"] == deployment["spec"]["selector"]:
            raise
    reason = "`kubectl apply` refuses the new release's selector, which is immutable"
    command = f"kubectl delete deployment --namespace {namespace_of(old)} {name_of(old)}"
    cluster.manual_steps.append(ManualStep(addon, describe(old), reason, command))
    cluster.edits.append(f"{addon}: deleted {describe(old)} to upgrade it, as {reason}")
    cluster.api.delete(old, cascade="Foreground")
    cluster.wait_for(lambda: Observation(not cluster.api.current(deployment), "it is there"), "its deletion")
    return cluster.api.apply(deployment)


def _apply_through_webhook(cluster: ClusterAccess, obj: Obj, deployment: Obj) -> None:
    """An object of the operator's own kind has to be judged by this release's webhook, which can lag its pod."""
    refusals: list[ApiError] = []

    def answered() -> Observation:
        if not (running := rolled_out(cluster.api.current(deployment) or deployment, pods_of(cluster, deployment))):
            return running
        try:
            cluster.api.apply(obj)
        except ApiError as error:
            if not error.status or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise  # the wait goes on
            refusals.append(error)
        return seen("it has answered")

    cluster.wait_for(answered, f"{describe(deployment)} to admit {describe(obj)}", START_SECONDS)
    if refusals:
        raise refusals[0]
