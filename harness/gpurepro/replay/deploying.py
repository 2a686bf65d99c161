"""Applying the user's manifests in an order that works."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from gpurepro.cluster.cluster import Cluster
from gpurepro.cluster.redaction import redacted
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.kube.templates import STATE_ANNOTATION, is_workload
from gpurepro.model.kinds import CRD
from gpurepro.objects import Obj, describe, dig
from gpurepro.replay.loading import OwnManifests, identity
from gpurepro.replay.settling import settle
from gpurepro.replay.stored_versions import seed_stored_versions
from gpurepro.replay.supplies import missing_from
from gpurepro.results.rehearsal import Concern

_FIRST = (CRD.kind, "Namespace")
# Up to this many are created strictly in order, since the order decides which of them gets the quota.
_IN_ORDER = 50


@dataclass
class Deployed:
    applied: list[Obj] = field(default_factory=list)
    """The manifests that the cluster took."""
    running: list[Obj] = field(default_factory=list)
    refused: list[tuple[Obj, ApiError]] = field(default_factory=list)
    supplied: list[str] = field(default_factory=list)
    not_stored: list[Concern] = field(default_factory=list)
    """The stack's `storedVersions` that the cluster could not be given."""

    @property
    def waiting(self) -> list[Obj]:
        running = set(map(identity, self.running))
        return [obj for obj in self.applied if is_workload(obj) and identity(obj) not in running]

    def concerns(self, stack_name: str, secrets: set[str]) -> list[Concern]:
        refused = [
            Concern(
                what=describe(obj),
                reason=f"nothing here serves {obj['apiVersion']} {obj['kind']}"
                if isinstance(error, NotServed)
                else f"{stack_name} rejects it: {redacted(str(error), secrets)}",
            )
            for obj, error in self.refused
        ]
        return [*refused, *self.not_stored]


def deploy(cluster: Cluster, own: OwnManifests) -> Deployed:
    """Returns once the workloads have settled. What a capture saw running goes first, so what waited waits again."""
    done = Deployed()
    cluster.secrets |= own.secrets
    if own.objects:
        apply_surroundings(cluster, own.objects, done)
    done.not_stored = seed_stored_versions(cluster.api, cluster.stack.stored_versions)
    ran = [obj for obj in own.workloads if not _waited(obj)]
    for wave in (ran, list(filter(_waited, own.workloads))):
        if wave:
            apply_all(cluster, wave, done)
            done.running = settle(cluster, list(filter(is_workload, done.applied)))
    return done


def _waited(workload: Obj) -> bool:
    return bool(dig(workload, "metadata", "annotations", STATE_ANNOTATION) == "waiting")


def apply_surroundings(cluster: Cluster, objects: list[Obj], done: Deployed) -> None:
    """All but the workloads, with stand-ins for what is missing."""
    apply_all(cluster, [obj for obj in objects if obj["kind"] in _FIRST], done)
    cluster.backend.await_discovery(done.applied)
    stand_ins = Deployed()
    apply_all(cluster, sorted(missing_from(objects, cluster), key=lambda obj: obj["kind"] not in _FIRST), stand_ins)
    usual = "ServiceAccount", "default"
    done.supplied += [describe(obj) for obj in stand_ins.applied if (obj["kind"], obj["metadata"]["name"]) != usual]
    apply_all(cluster, [obj for obj in objects if obj["kind"] not in _FIRST and not is_workload(obj)], done)
    cluster.settle()


def apply_all(cluster: Cluster, objects: Sequence[Obj], done: Deployed) -> None:
    def apply(obj: Obj) -> ApiError | None:
        try:
            cluster.apply(obj)
        except ApiError as error:
            if not error.status:
                raise
            return error
        return None

    with ThreadPoolExecutor(1 if len(objects) <= _IN_ORDER else 4) as threads:
        for obj, error in zip(objects, threads.map(apply, objects), strict=True):
            if error:
                done.refused.append((obj, error))
            else:
                done.applied.append(obj)
