"""Argo CD: its install, a git repository to sync from, one Application, and checks."""

from gpurepro.addons.argocd.application import (
    commit,
    create_application,
    hard_refresh,
    ignore_differences,
    next_comparison,
    sync_by_hand,
)
from gpurepro.addons.argocd.checks import drifts, gave_up, retrying, self_heals, synced
from gpurepro.addons.argocd.component import ADDON
from gpurepro.addons.argocd.kueue_config import NO_ENDPOINTS, QUEUE_DEFAULTS, queues, start_kueue, stop_kueue

__all__ = [
    "ADDON",
    "NO_ENDPOINTS",
    "QUEUE_DEFAULTS",
    "commit",
    "create_application",
    "drifts",
    "gave_up",
    "hard_refresh",
    "ignore_differences",
    "next_comparison",
    "queues",
    "retrying",
    "self_heals",
    "start_kueue",
    "stop_kueue",
    "sync_by_hand",
    "synced",
]
