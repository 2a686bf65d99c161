"""Installing YuniKorn's scheduler, and reaching it."""

import json
from typing import Unpack

from gpurepro.addons.yunikorn import manifests
from gpurepro.artifacts import Artifacts, Recipe, Release, ReleaseImage
from gpurepro.artifacts.tools import Need
from gpurepro.backends.base import Image
from gpurepro.errors import GpureproError
from gpurepro.install.base import Canary, ClusterAccess, Installer
from gpurepro.install.pods import ensure_first_pod, roll
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import START_SECONDS, Observation
from gpurepro.model import builders as workloads
from gpurepro.model.kinds import DEPLOYMENT, NODE, POD
from gpurepro.objects import Obj, condition, dig, is_deleting, name_of, namespace_of
from gpurepro.stack import AddonSpec
from gpurepro.versions import Version

DEFAULT_QUEUES = {"yunikorn.config": {manifests.QUEUES_KEY: ""}}
"""A scenario's `setup` for YuniKorn's built-in queues, which take any pod. A user's own may refuse the scenario's."""

_IMAGE = "docker.io/apache/yunikorn:scheduler-{version}"
_PROGRAM = "yunikorn-scheduler"
_SELECTOR = ",".join(f"{key}={value}" for key, value in manifests.LABELS.items())
_EDITS = "gpurepro's own manifests instead of the chart: the scheduler alone, with no admission controller or web UI"


class YuniKorn(Installer):
    name = "yunikorn"
    recipe = Recipe(
        name,
        (_PROGRAM,),
        (Release((ReleaseImage(_IMAGE, {_PROGRAM: f"/{_PROGRAM}"}, when=">=1.4"),)),),
        go_module="github.com/apache/yunikorn-k8shim",
    )
    settings = frozenset({"namespace", "config"})

    def needs(self, spec: AddonSpec, *, programs: bool) -> list[Need]:
        return [(self.recipe, Version.parse(spec.version))] if programs else []

    def check_spec(self, spec: AddonSpec, artifacts: Artifacts) -> None:
        manifests.config_data(spec.config)

    def install(self, cluster: ClusterAccess) -> None:
        version, namespace = cluster.stack.version(self.name), self._namespace(cluster)
        image = _IMAGE.format(version=version)
        if cluster.backend.runs_artifacts:
            program = cluster.artifacts.get(self.recipe, version).program(_PROGRAM)
            cluster.backend.load_image(Image(image, namespace, {f"/{_PROGRAM}": program}))
        for obj in manifests.objects(image, namespace, cluster.stack.addons[self.name].config):
            cluster.api.apply(obj)
        cluster.edits.append(f"{self.name}: {_EDITS}")
        ensure_first_pod(cluster, cluster.api.get(DEPLOYMENT, manifests.NAME, namespace))

    def upgrade(self, cluster: ClusterAccess) -> None:
        for deployment in cluster.api.list(DEPLOYMENT, labels=_SELECTOR):
            if namespace_of(deployment) != self._namespace(cluster):
                cluster.api.delete(deployment)
        self.install(cluster)

    def ready(self, cluster: ClusterAccess) -> Observation:
        """It answers before it has registered the nodes, and a pod submitted meanwhile can deadlock 1.5."""
        running = rolled_out(cluster.api.get(DEPLOYMENT, manifests.NAME, self._namespace(cluster)), self._pods(cluster))
        return running and self.knows_the_nodes(cluster)

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        """A pod that fits no node. The core has to turn it down, or to fail it for want of a queue."""
        canary = pod(f"{name}-yunikorn", node_selector={name: "true"})
        canary["metadata"]["namespace"] = "kube-system"

        def turned_down() -> Observation:
            current = cluster.api.current(canary)
            answered = bool(condition(current, "PodScheduled")) or dig(current, "status", "phase") == "Failed"
            return Observation(answered, f"YuniKorn has {'' if answered else 'not '}dealt with the canary's pod")

        return Canary([canary], turned_down)

    def knows_the_nodes(self, cluster: ClusterAccess) -> Observation:
        known = {node["nodeID"] for node in json.loads(self.get(cluster, "/ws/v1/partition/default/nodes")) or ()}
        behind = known ^ set(map(name_of, cluster.api.list(NODE)))
        return Observation(not behind, f"YuniKorn has {len(behind)} nodes left to register or remove")

    def scheduler(self, cluster: ClusterAccess) -> Obj:
        for each in self._pods(cluster):
            if not is_deleting(each):
                return each
        raise GpureproError("YuniKorn's scheduler has no pod")

    def get(self, cluster: ClusterAccess, path: str, *, timeout: float = 10) -> str:
        return cluster.api.from_pod(self.scheduler(cluster), manifests.PORT, path, timeout=timeout)

    def restart(self, cluster: ClusterAccess) -> None:
        """`kubectl rollout restart`, then `rollout status`."""
        roll(cluster, cluster.api.get(DEPLOYMENT, manifests.NAME, self._namespace(cluster)))
        cluster.wait_for(lambda: self.ready(cluster), "YuniKorn to restart", START_SECONDS)

    def _pods(self, cluster: ClusterAccess) -> list[Obj]:
        return cluster.api.list(POD, labels=_SELECTOR)

    def _namespace(self, cluster: ClusterAccess) -> str:
        return cluster.stack.addons[self.name].namespace or self.name


INSTALLER = YuniKorn()


def pod(name: str, *, app: str = "", **options: Unpack[workloads.PodOptions]) -> Obj:
    """With the scheduler's name and the label that YuniKorn's admission controller would add."""
    options["scheduler"] = "yunikorn"
    options["pod_labels"] = {"applicationId": app or name, **options.get("pod_labels", {})}
    return workloads.pod(name, app=app, **options)


def restart(cluster: ClusterAccess) -> None:
    INSTALLER.restart(cluster)
