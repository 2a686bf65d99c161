"""Replacing one set of manifests by another over the live objects, as the user's own tool would."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from http import HTTPStatus

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.cluster.redaction import redacted
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.model import Kind
from gpurepro.model.kinds import RESOURCE_QUOTA
from gpurepro.objects import Obj, uid_of
from gpurepro.replay.deploying import Deployed, apply_all, apply_surroundings
from gpurepro.replay.inert import is_inert, without_operator
from gpurepro.replay.settling import settle, settle_after_freeing
from gpurepro.replay.supplies import stand_ins_for
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.steps.stage import Stage


def replace_manifests(stage: Stage, change: Change) -> Deployed:
    """New workloads come last, so that they meet the others as those will be. It does not wait for rest."""
    cluster, done, is_workload = stage.cluster, Deployed(), known_kinds().is_workload
    absent = [obj for key, obj in change.after.items() if key not in stage.held]
    changed = [obj for obj in change.changed if key_of(obj) in stage.held]
    if (surroundings := [obj for obj in (*absent, *changed) if not is_workload(obj)]) or change.added:
        apply_surroundings(cluster, surroundings, done, _stand_ins(change, cluster))
    apply_all(cluster, list(filter(is_workload, changed)), done)
    gone = [stage.held.pop(key) for key in map(key_of, change.pruned) if key in stage.held]
    _prune(cluster, gone, done.applied)
    if new := list(filter(is_workload, absent)):
        if changed or gone:
            settle(cluster, stage.workloads)
        apply_all(cluster, new, done)
    stage.held |= {key_of(obj): obj for obj in done.applied}
    if change and cluster.api.list(RESOURCE_QUOTA):
        settle_after_freeing(cluster, stage.workloads)
    return done


def refused_unchanged(stage: Stage, change: Change) -> list[tuple[Obj, ApiError]]:
    """What the next sync would meet. Workloads are tried as fresh copies instead."""
    refused = []
    for key, obj in stage.held.items():
        if change.before.get(key) == change.after.get(key) and not known_kinds().is_workload(obj):
            try:
                stage.cluster.api.apply(obj, dry_run=True)
            except ApiError as error:
                if not error.status:
                    raise
                refused.append((obj, error))
    return refused


def refusals(
    refused: Iterable[tuple[Obj, ApiError]], served: set[tuple[str, str]], by: str, step: str
) -> Iterator[Finding]:
    """`served` has the kinds that the cluster has known, at any version. Others belong to an absent operator."""
    for obj, error in refused:
        listed, reason = Listed.UNTESTED if error.is_from_load else Listed.REJECTED, f"{by} rejects it: {error}"
        if isinstance(error, NotServed) and Kind.of(obj).group_kind not in served:
            listed = Listed.INERT if is_inert(obj) else Listed.UNTESTED
            reason = f"nothing here serves {obj['apiVersion']} {obj['kind']}"
        yield Finding(listed=listed, what=label(obj), reason=reason, step=step)


def unattended(applied: Sequence[Obj]) -> Iterator[Finding]:
    for obj in without_operator(applied):
        listed = Listed.INERT if is_inert(obj) else Listed.UNTESTED
        yield Finding(listed=listed, what=label(obj), reason="it was stored, but its operator does not run here")


def deprecations(stage: Stage) -> dict[str, list[str]]:
    """The API server's warnings about the user's manifests, and not about the harness's own objects."""
    named = defaultdict(list)
    for key, obj in stage.held.items():
        named[Kind.of(obj).plural, key.name].append(key)
    found = {}
    for warning, paths in stage.cluster.api.warnings.items():
        keys = {
            key
            for path in paths
            for key in named.get((path.split("/")[-2], path.split("/")[-1]), ())
            if not key.namespace or "/namespaces/" not in path or f"/namespaces/{key.namespace}/" in path
        }
        if keys:
            found[redacted(warning, stage.cluster.secrets)] = sorted({label(stage.held[key]) for key in keys})
    return found


def _stand_ins(change: Change, cluster: Cluster) -> list[Obj]:
    """Only for objects that FROM has not, and never in the place of one that is pruned or that FROM was given."""
    surroundings = [obj for obj in change.after.values() if not known_kinds().is_workload(obj)]
    of_from, of_new, of_all = (
        stand_ins_for(objects, cluster.stack, cluster.artifacts)
        for objects in ([*change.before.values()], change.added, [*surroundings, *change.added])
    )
    needed = set(map(key_of, of_new)) - change.after.keys() - change.before.keys() - set(map(key_of, of_from))
    return [obj for obj in of_all if key_of(obj) in needed]


def _prune(cluster: Cluster, objects: Sequence[Obj], kept: Sequence[Obj]) -> None:
    """It does not wait: a finalizer may rightly hold a queue that is in use."""
    if not objects:
        return
    # A cluster-wide object of an unknown kind is the same object, whatever namespace its manifest gives.
    spared = {uid_of(live) for live in map(cluster.api.current, kept) if live}
    served = {kind.group_kind: kind.api_version for kind in sorted(cluster.api.discovered(), key=str)}
    for obj in reversed(objects):
        live = cluster.api.current(obj | {"apiVersion": served.get(Kind.of(obj).group_kind, obj["apiVersion"])})
        if live and uid_of(live) not in spared:
            try:
                cluster.api.delete(live)
            except ApiError as error:
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):  # as for the namespace `default`
                    raise
