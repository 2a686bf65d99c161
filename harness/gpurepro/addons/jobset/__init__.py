"""JobSet: Jobs that start, fail and restart together."""

from gpurepro.addons.jobset.builders import KIND, exclusive, job_set
from gpurepro.addons.jobset.component import ADDON

__all__ = ["ADDON", "KIND", "exclusive", "job_set"]
