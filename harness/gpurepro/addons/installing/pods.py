"""The pods of an add-on's Deployment."""

from gpurepro.addons.base import Site
from gpurepro.kube.kinds import POD
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.objects import Obj, describe, name_of, namespace_of


def pods_of(site: Site, deployment: Obj) -> list[Obj]:
    labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
    # Two add-ons in one namespace share the label `control-plane`. A generated name keeps 58 characters of its stem.
    stem = f"{name_of(deployment)}-"[:58]
    return [pod for pod in site.api.list(POD, namespace_of(deployment), labels=labels) if name_of(pod).startswith(stem)]


def ensure_first_pod(site: Site, deployment: Obj) -> None:
    """Waits for the controller manager to make one. A timeout carries the API server's refusal.

    A refusal does not end the wait, since some pass: a service account yet to be made, or a webhook yet to start.
    """

    def created() -> Observation:
        pods = pods_of(site, deployment)
        return Observation(bool(pods), rolled_out(site.api.current(deployment) or deployment, pods).text)

    site.wait_for(created, f"a pod of {describe(deployment)}")
