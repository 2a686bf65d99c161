"""The kinds that Kueue manages, each as `group/kind`, in the lower case that Kueue has them in."""

from gpurepro.objects import Obj, dig

_THROUGH_PODS = {"deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"}


def listed_in(integrations: object) -> set[str]:
    external = (str(each).lower().split(".", 2) for each in dig(integrations, "externalFrameworks", default=[]))
    return {*map(str, dig(integrations, "frameworks", default=[])), *(f"{each[-1]}/{each[0]}" for each in external)}


def managed_under(configuration: Obj) -> set[str]:
    listed = listed_in(configuration.get("integrations"))
    return listed | {"pod"} if listed & _THROUGH_PODS else listed
