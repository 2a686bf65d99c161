"""Kubeflow's training operator: PyTorchJob, and the kinds that are shaped like it."""

from gpurepro.addons.training_operator.builders import FRAMEWORKS, PYTORCH, pytorch_job, training_job
from gpurepro.addons.training_operator.component import ADDON

__all__ = ["ADDON", "FRAMEWORKS", "PYTORCH", "pytorch_job", "training_job"]
