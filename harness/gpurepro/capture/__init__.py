"""From a dump to a stack file and manifests that mirror its cluster, and that can be shared."""

from gpurepro.capture.folder import not_our_own
from gpurepro.capture.gates import LOG_PHRASES
from gpurepro.capture.mirror import Mirror, mirror_of
from gpurepro.capture.writing import write_mirror

__all__ = ["LOG_PHRASES", "Mirror", "mirror_of", "not_our_own", "write_mirror"]
