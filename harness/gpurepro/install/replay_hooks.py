"""What a component tells a replay, as the target of `Component.replay`."""

from gpurepro.artifacts import Artifacts
from gpurepro.kube.api import Api
from gpurepro.model import Graph
from gpurepro.objects import Obj
from gpurepro.stack import Stack


class ReplayHooks:
    def node_labels(self, workload: Obj, manifests: Graph) -> list[dict[str, str]]:
        """For derived nodes: each set of labels to which it may send the workload's pods."""
        return []

    def topology_labels(self, manifests: Graph) -> list[str]:
        """For derived nodes: the labels that a node needs, with any value, before it will place pods there."""
        return []

    def namespace_labels(self, manifests: Graph, stack: Stack, artifacts: Artifacts) -> dict[str, dict[str, str]]:
        """For stand-ins: by namespace, the labels without which it would take on none of the work there."""
        return {}

    def play_absent_controllers(self, api: Api, live: Graph) -> None:
        """Does what a controller that runs only on the user's cluster had done. It is called at each rest."""
