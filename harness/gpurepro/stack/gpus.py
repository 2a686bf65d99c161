"""The GPU models that a node pool can name."""

import functools
from dataclasses import dataclass

import yaml

from gpurepro.paths import CLUSTERS


@dataclass(frozen=True)
class GpuModel:
    gpus: int
    resources: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]


@functools.cache
def gpu_models() -> dict[str, GpuModel]:
    return {name: GpuModel(**model) for name, model in yaml.safe_load((CLUSTERS / "gpus.yaml").read_bytes()).items()}
