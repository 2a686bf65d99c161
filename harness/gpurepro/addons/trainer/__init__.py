"""Kubeflow Trainer: a TrainJob is a JobSet, made from a runtime."""

from gpurepro.addons.trainer.builders import CLUSTER_RUNTIME, RUNTIME, TRAIN_JOB, train_job, training_runtime
from gpurepro.addons.trainer.component import ADDON

__all__ = ["ADDON", "CLUSTER_RUNTIME", "RUNTIME", "TRAIN_JOB", "train_job", "training_runtime"]
