"""Signs of LeaderWorkerSet's failures that have to be told from each other, and so share their parts."""

from gpurepro.addons.lws.signs.gangs import group_cannot_be_placed, scheduling_objects_missing
from gpurepro.addons.lws.signs.upgrades import crd_gone_after_helm, groups_rolled_unasked, subgroups_rolled_unasked

__all__ = [
    "crd_gone_after_helm",
    "group_cannot_be_placed",
    "groups_rolled_unasked",
    "scheduling_objects_missing",
    "subgroups_rolled_unasked",
]
