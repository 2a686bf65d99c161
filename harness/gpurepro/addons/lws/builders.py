"""The LeaderWorkerSet object."""

from typing import Any, Literal, Unpack

from gpurepro.model.builders import PodOptions, pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj

KIND = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "lws")
CRD_NAME = "leaderworkersets.leaderworkerset.x-k8s.io"
PREFIX = "leaderworkerset.sigs.k8s.io"


def leader_worker_set(
    name: str,
    *,
    groups: int = 1,
    size: int = 2,
    subgroup_size: int = 0,
    identity: Literal["Ordinal", "Hash", None] = None,
    gang_of: Literal["each group", "all groups", None] = None,
    **options: Unpack[PodOptions],
) -> Obj:
    """`identity` and `gang_of` need LWS 0.11."""
    template: dict[str, Any] = {"size": size, "workerTemplate": pod_template(name, **options)}
    if subgroup_size:
        template["subGroupPolicy"] = {"subGroupSize": subgroup_size}
    spec: dict[str, Any] = {"replicas": groups, "leaderWorkerTemplate": template}
    if identity:
        spec["groupIdentity"] = identity
    if gang_of:
        spec["scheduling"] = {} if gang_of == "each group" else {"schedulingPolicy": {"gang": {}}}
    return KIND.new(name, "default", spec=spec)
