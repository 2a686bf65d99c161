"""Updates that cannot go on."""

from dataclasses import replace

from gpurepro.causes.edits import delete, patch
from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Fix
from gpurepro.causes.selectors import labels_of
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import number, word
from gpurepro.model.kinds import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from gpurepro.objects import Obj, dig, is_true, name_of

_REPLACE_FIRST = {
    "spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}
}


def is_surging(family: Family) -> bool:
    """It keeps its old pods until new ones are ready."""
    if family.subject.kind == DEPLOYMENT.kind:
        sets = [each for each in family.workloads if each["kind"] == REPLICA_SET.kind]
        scaled = sum(number(each, "spec", "replicas") > 0 for each in sets)
        hashes = {labels_of(pod).get("pod-template-hash") for pod in family.pods}
        outdated = number(family.root, "status", "replicas") > number(family.root, "status", "updatedReplicas")
        return scaled > 1 or len(hashes) > 1 or outdated
    return 0 < family.wanted < len(family.pods) and family.head is family.root


def surge_held(family: Family, found: Explanation) -> Explanation:
    """For a new pod that would be let through if one of the workload's own were gone."""
    if not is_surging(family):
        return found
    deployment = family.root if family.subject.kind == DEPLOYMENT.kind else None
    replace_first = Fix(
        "stop an old pod before its successor starts: maxSurge: 0 and maxUnavailable: 1",
        (patch(deployment, _REPLACE_FIRST),) if deployment else (),
    )
    return replace(
        found,
        cause=Cause.ROLLOUT_BLOCKED,
        summary="Its update waits for a new pod, which needs what an old pod keeps until the new one is ready.",
        fixes=(replace_first, *(each for each in found.fixes if not each.waits)),
        where=family.subject,
    )


def stale_pod(family: Family, pod: Obj) -> Explanation | None:
    """A StatefulSet that starts its pods in order never replaces one that is not ready, even with a mended template."""
    root = family.root
    if not root or root["kind"] != STATEFUL_SET.kind or word(root, "spec", "podManagementPolicy") == "Parallel":
        return None
    wanted, has = word(root, "status", "updateRevision"), labels_of(pod).get("controller-revision-hash")
    held_back = word(root, "spec", "updateStrategy", "type") == "OnDelete" or dig(
        root, "spec", "updateStrategy", "rollingUpdate", "partition"
    )
    others_are_well = all(each is pod or is_true(each, "Ready") for each in family.pods)
    if not wanted or has in (None, wanted) or held_back or not others_are_well:
        return None
    return family.explain(
        Cause.ROLLOUT_BLOCKED,
        Confidence.CERTAIN,
        "Its template has changed, and the update waits for a pod of an earlier one to become ready.",
        evidence=[family.snapshot.cite(pod, f"is not ready, and is of the revision {has}, not {wanted}")],
        fixes=[Fix(f"delete Pod {name_of(pod)}, so that it is made from the new template", (delete(pod),))],
        where=family.subject,
    )
