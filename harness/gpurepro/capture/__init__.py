"""From a dump to a stack file and manifests that mirror its cluster, and that can be shared."""

from gpurepro.capture.command import Capture, capture_dump, dump_of_cluster, dump_of_paths
from gpurepro.capture.gates import LOG_PHRASES
from gpurepro.capture.mirror import Mirror, mirror_of

__all__ = [
    "LOG_PHRASES",
    "Capture",
    "Mirror",
    "capture_dump",
    "dump_of_cluster",
    "dump_of_paths",
    "mirror_of",
]
