"""Reading a cluster into a moment."""

from collections.abc import Sequence
from http import HTTPStatus

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.experiment import look, violations
from gpurepro.kube.api import ApiError
from gpurepro.kube.timers import kubernetes_timers
from gpurepro.model import Key, Kind
from gpurepro.model.kinds import CRD, SERVICE
from gpurepro.objects import Obj, is_deleting, name_of, uid_of
from gpurepro.replay.reasons import snapshot_of
from gpurepro.upgrade.history import Breach, Moment, WorkloadSeen
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.seeing import Scene, endpoints_of, stored_versions

_AT_ANY_REST = ("within-quota",)


def moment_of(cluster: Cluster, manifests: Sequence[Obj], step: str) -> Moment:
    definitions = cluster.api.list(CRD)
    live, errors = _listed(cluster, manifests, definitions)
    others = {label(crd): crd for crd in definitions}
    for obj in (obj for obj in manifests if not known_kinds().is_workload(obj)):
        # Of an unknown kind, only the cluster knows whether it has a namespace.
        keys = (key := key_of(obj), key._replace(namespace=""), key._replace(namespace=key.namespace or "default"))
        if found := next(filter(None, map(live.get, keys)), None):
            others[label(obj)] = found
    scene, names = scene_of(cluster), {str(key_of(obj)): label(obj) for obj in manifests}
    return Moment(
        step=step,
        workloads=scene.workloads(manifests),
        objects={name: uid_of(obj) for name, obj in others.items() if not is_deleting(obj)},
        unreadable={label(obj): errors[kind] for obj in manifests if (kind := Kind.of(obj).group_kind) in errors},
        endpoints=endpoints_of({name: obj for name, obj in others.items() if Kind.of(obj) == SERVICE}, scene.graph),
        definitions={name_of(crd): stored_versions(crd) for crd in definitions},
        breaches=tuple(
            Breach(rule=each.rule, what=names.get(each.object, each.object), seen=each.seen)
            for each in violations(look(cluster, manifests))
            if each.rule in _AT_ANY_REST
        ),
    )


def workloads_seen(cluster: Cluster, manifests: Sequence[Obj]) -> dict[str, WorkloadSeen]:
    return scene_of(cluster).workloads(manifests)


def scene_of(cluster: Cluster) -> Scene:
    snapshot = snapshot_of(cluster)
    objects = list(snapshot.graph)
    timers = [*kubernetes_timers(objects), *(timer for addon in cluster.addons for timer in addon.timers(objects))]
    return Scene(snapshot, timers)


def _listed(
    cluster: Cluster, manifests: Sequence[Obj], definitions: list[Obj]
) -> tuple[dict[Key, Obj], dict[tuple[str, str], str]]:
    """At a version that is served: one that is no longer is the manifest's trouble, and not the object's."""
    kinds = [*sorted(cluster.api.discovered(), key=str), *map(Kind.defined_by, definitions)]
    served = {kind.group_kind: kind for kind in kinds}
    live, errors = dict[Key, Obj](), dict[tuple[str, str], str]()
    for kind in {served.get(Kind.of(obj).group_kind, Kind.of(obj)) for obj in manifests} - {CRD}:
        try:
            live |= {key_of(obj): obj for obj in cluster.api.list(kind)}
        except ApiError as error:
            if not error.status or error.is_from_load:
                raise
            if error.status != HTTPStatus.NOT_FOUND:
                errors[kind.group_kind] = str(error)
    return live, errors
