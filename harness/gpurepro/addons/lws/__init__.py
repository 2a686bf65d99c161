"""LeaderWorkerSet: its install, builders and checks."""

from gpurepro.addons.lws.builders import CRD_NAME, KIND, PREFIX, leader_worker_set
from gpurepro.addons.lws.checks import (
    ROLLS_EVERY_GROUP,
    attach_pods,
    available,
    deleted,
    has_scheduling_objects,
    ordinals_are_kept,
    pods_annotated,
    spared,
    workers_lead_groups,
)
from gpurepro.addons.lws.component import ADDON
from gpurepro.addons.lws.install import GANG_GATE, GANG_PROVIDER, NATIVE_GANGS, annotate_crd, chart_crds
from gpurepro.addons.lws.permissions import allow_creating, forbid_creating

__all__ = [
    "ADDON",
    "CRD_NAME",
    "GANG_GATE",
    "GANG_PROVIDER",
    "KIND",
    "NATIVE_GANGS",
    "PREFIX",
    "ROLLS_EVERY_GROUP",
    "allow_creating",
    "annotate_crd",
    "attach_pods",
    "available",
    "chart_crds",
    "deleted",
    "forbid_creating",
    "has_scheduling_objects",
    "leader_worker_set",
    "ordinals_are_kept",
    "pods_annotated",
    "spared",
    "workers_lead_groups",
]
