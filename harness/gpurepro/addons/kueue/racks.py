"""Topology-aware scheduling, over the racks of a node pool."""

from gpurepro.addons.kueue.builders import FLAVOR, kind_of
from gpurepro.addons.kueue.component import GROUP
from gpurepro.install.base import ClusterAccess
from gpurepro.model.builders import GPU
from gpurepro.objects import Obj
from gpurepro.stack.model import RACK_LABEL

HOST_LABEL = "kubernetes.io/hostname"
ONE_RACK = {f"{GROUP}/podset-required-topology": RACK_LABEL}
"""For `pod_annotations`, as the next is."""
FEW_RACKS = {f"{GROUP}/podset-preferred-topology": RACK_LABEL}

_TOPOLOGY = "racks"


def topology(cluster: ClusterAccess) -> Obj:
    return kind_of(cluster, "Topology").new(
        _TOPOLOGY, spec={"levels": [{"nodeLabel": RACK_LABEL}, {"nodeLabel": HOST_LABEL}]}
    )


def topology_flavor(cluster: ClusterAccess, name: str = FLAVOR, *, nodes: dict[str, str] | None = None) -> Obj:
    """Of the nodes with those labels, or of all that have GPUs."""
    spec = {"topologyName": _TOPOLOGY, "nodeLabels": nodes or {f"{GPU}.present": "true"}}
    return kind_of(cluster, "ResourceFlavor").new(name, spec=spec)


def create_topology(cluster: ClusterAccess, name: str = FLAVOR, *, nodes: dict[str, str] | None = None) -> None:
    """The Topology and a flavor of it, which `create_queue` then uses."""
    cluster.api.apply(topology(cluster))
    cluster.create(topology_flavor(cluster, name, nodes=nodes))
