"""Who owns whom among pods and the sets that make them."""

from collections import defaultdict
from collections.abc import Iterable

from gpurepro.kube.api import Api
from gpurepro.model.kinds import POD, REPLICA_SET, STATEFUL_SET
from gpurepro.objects import Obj, dig, uid_of


def owned_objects(api: Api) -> list[Obj]:
    return [obj for kind in (REPLICA_SET, STATEFUL_SET, POD) for obj in api.list(kind)]


def family_of(uids: Iterable[str], among: list[Obj]) -> set[str]:
    """Those uids, and those of all that they own, at any depth."""
    family = set(uids)
    while newcomers := {uid_of(obj) for obj in among if _owners(obj) & family} - family:
        family |= newcomers
    return family


def pods_by_root(objects: list[Obj]) -> dict[str, list[Obj]]:
    """Under the uid of each pod's topmost owner among the objects, which for a bare pod is its own."""
    owners = {uid_of(obj): _owners(obj) for obj in objects}
    pods = defaultdict(list)
    for pod in (obj for obj in objects if obj["kind"] == POD.kind):
        line = [uid_of(pod)]
        while above := {uid for uid in owners[line[-1]] if uid in owners and uid not in line}:
            line.append(min(above))
        pods[line[-1]].append(pod)
    return pods


def _owners(obj: Obj) -> set[str]:
    return {owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=[])}
