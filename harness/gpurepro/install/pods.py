"""The pods of an add-on's Deployment."""

from gpurepro.install.base import ClusterAccess
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import POD
from gpurepro.objects import Obj, describe, name_of, namespace_of


def pods_of(cluster: ClusterAccess, deployment: Obj) -> list[Obj]:
    labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
    # Two add-ons in one namespace share the label `control-plane`. A generated name keeps 58 characters of its stem.
    stem = f"{name_of(deployment)}-"[:58]
    return [
        pod for pod in cluster.api.list(POD, namespace_of(deployment), labels=labels) if name_of(pod).startswith(stem)
    ]


def ensure_first_pod(cluster: ClusterAccess, deployment: Obj) -> None:
    """Waits for the controller manager to make one. A timeout carries the API server's refusal.

    A refusal does not end the wait, since some pass: a service account yet to be made, or a webhook yet to start.
    """

    def created() -> Observation:
        pods = pods_of(cluster, deployment)
        return Observation(bool(pods), rolled_out(cluster.api.current(deployment) or deployment, pods).text)

    cluster.wait_for(created, f"a pod of {describe(deployment)}")


def roll(cluster: ClusterAccess, deployment: Obj) -> None:
    """As `kubectl rollout restart`. The successor of a deleted pod may act before its own webhook can be reached."""
    stamp = {"gpurepro.io/restart": str(deployment["metadata"]["generation"])}
    cluster.api.patch(deployment, {"spec": {"template": {"metadata": {"annotations": stamp}}}})
