"""kwok nodes that look like real GPU nodes."""

from gpurepro.backends.gpu_offer import gpu_offer
from gpurepro.model.builders import GPU
from gpurepro.model.kinds import NODE
from gpurepro.objects import Obj
from gpurepro.stack import NodePool, Taint
from gpurepro.stack.gpus import gpu_models
from gpurepro.versions import Version

POOL_LABEL = "gpurepro.io/pool"
KWOK_ANNOTATION = ("kwok.x-k8s.io/node", "fake")
FINISH_ANNOTATION = "gpurepro.io/finish"
FAIL_ANNOTATION = "gpurepro.io/fail"
LOST_ANNOTATION = "gpurepro.io/lost"
"""kwok leaves alone a node or a pod that has it."""
DEFAULT_POOLS = (NodePool(name="cpu"), NodePool(name="a100", count=2, gpu="A100"))

_PLAIN_MACHINE = {"cpu": "32", "memory": "128Gi", "ephemeral-storage": "2Ti", "pods": "110"}
_GPU_TAINT = Taint(key=GPU, value="present")


def nodes_of(pool: NodePool, kubernetes: Version) -> list[Obj]:
    resources, labels = dict(_PLAIN_MACHINE), {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    model, gpus = gpu_models()[pool.gpu or "A100"], pool.gpu_count
    if gpus:
        offered, gpu_labels = gpu_offer(pool, model)
        resources |= model.resources | ({} if pool.dra else offered)
        labels |= gpu_labels
    resources |= pool.resources
    taints = pool.taints if pool.taints is not None else (_GPU_TAINT,) if gpus else ()
    system = {"kubeletVersion": f"v{kubernetes}", "operatingSystem": "linux", "architecture": "amd64"}
    cordon = {"unschedulable": True} if pool.cordoned else {}
    nodes = []
    for index in range(pool.count):
        name = f"{pool.name}-{index}"
        node = NODE.new(
            name,
            labels=labels
            | {"kubernetes.io/hostname": name, POOL_LABEL: pool.name}
            | _domains(pool, index)
            | pool.labels,
            spec={"taints": [taint.model_dump() for taint in taints]} | cordon,
            status={"capacity": resources, "allocatable": resources, "nodeInfo": system},
        )
        node["metadata"]["annotations"] = dict([KWOK_ANNOTATION])
        nodes.append(node)
    return nodes


def _domains(pool: NodePool, index: int) -> dict[str, str]:
    """Neighbours share a rack, and neighbouring racks a block. The names are the pool's own."""
    racks, stem = pool.racks or pool.count, pool.name[:50]
    rack = index * racks // pool.count
    labels = {pool.rack_label: f"{stem}-rack-{rack}"} if pool.racks else {}
    return labels | ({pool.block_label: f"{stem}-block-{rack * pool.blocks // racks}"} if pool.blocks else {})
