"""Signs of LeaderWorkerSet's failures."""

from gpurepro.addons.lws.signs.gangs import group_cannot_be_placed, scheduling_objects_missing, scheduling_refused
from gpurepro.addons.lws.signs.names import hashed_name_refused, names_chain, revision_label_too_long
from gpurepro.addons.lws.signs.upgrades import crd_gone_after_helm, groups_rolled_unasked, subgroups_rolled_unasked

__all__ = [
    "crd_gone_after_helm",
    "group_cannot_be_placed",
    "groups_rolled_unasked",
    "hashed_name_refused",
    "names_chain",
    "revision_label_too_long",
    "scheduling_objects_missing",
    "scheduling_refused",
    "subgroups_rolled_unasked",
]
