"""What NVIDIA's device plugin and its feature discovery say of a node's GPUs."""

from dataclasses import dataclass, replace

from gpurepro.model.builders import GPU
from gpurepro.stack import NodePool
from gpurepro.stack.gpus import GpuModel
from gpurepro.stack.sharing import MIG_PROFILE, Mig


@dataclass(frozen=True)
class _Resource:
    count: int
    product: str
    memory_mib: str


def gpu_offer(pool: NodePool, model: GpuModel) -> tuple[dict[str, str], dict[str, str]]:
    """Each node's extended resources, and its labels."""
    whole = _Resource(pool.gpu_count, model.labels[f"{GPU}.product"], model.labels[f"{GPU}.memory"])
    advertised = _instances(pool.mig, whole) if pool.mig else {GPU: whole}
    labels = model.labels | {f"{GPU}.present": "true", f"{GPU}.count": str(whole.count)}
    labels |= {"nvidia.com/mig.strategy": pool.mig.strategy} if pool.mig else {}
    offered, slicing = {GPU: "0"}, pool.time_slicing
    for name, resource in advertised.items():
        if slicing:
            labels |= {f"{name}.replicas": str(slicing.replicas), f"{name}.sharing-strategy": "time-slicing"}
        renamed = bool(slicing and slicing.rename_by_default)
        offered[name + ".shared" * renamed] = str(resource.count * (slicing.replicas if slicing else 1))
        product = resource.product + "-SHARED" * bool(slicing and not renamed)
        labels |= {f"{name}.count": str(resource.count), f"{name}.product": product}
        labels[f"{name}.memory"] = resource.memory_mib
    return offered, labels


def _instances(mig: Mig, whole: _Resource) -> dict[str, _Resource]:
    """Under `single` they go by the name of whole GPUs."""
    return {
        GPU if mig.strategy == "single" else f"nvidia.com/mig-{profile}": replace(
            whole,
            count=whole.count * each_gpu,
            product=f"{whole.product}-MIG-{profile}",
            memory_mib=str(int(MIG_PROFILE.sub(r"\2", profile)) * 1024),
        )
        for profile, each_gpu in mig.profiles.items()
    }
