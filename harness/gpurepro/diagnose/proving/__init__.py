"""`diagnose --prove`: trying each cause's fix on a copy of the cluster. The cluster itself is never reached."""

from gpurepro.diagnose.proving.proofs import prove

__all__ = ["prove"]
