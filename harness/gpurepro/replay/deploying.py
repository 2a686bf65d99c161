"""Applying the user's manifests in an order that works."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster.cluster import Cluster
from gpurepro.cluster.redaction import redacted
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.model.kinds import CRD
from gpurepro.objects import Obj, describe
from gpurepro.replay.as_captured import captured_status, nodes_open_to, without_late_fields
from gpurepro.replay.loading import OwnManifests, identity
from gpurepro.replay.settling import settle
from gpurepro.replay.stored_versions import seed_stored_versions
from gpurepro.replay.supplies import stand_ins_for, still_needed
from gpurepro.results.rehearsal import Concern
from gpurepro.stack.captured import CapturedState, captured_state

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
    def workloads(self) -> list[Obj]:
        return list(filter(known_kinds().is_workload, self.applied))

    @property
    def waiting(self) -> list[Obj]:
        running = set(map(identity, self.running))
        return [obj for obj in self.workloads if identity(obj) not in running]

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


def deploy(
    cluster: Cluster, own: OwnManifests, submit: Callable[[Cluster, Sequence[Obj], Deployed], None] | None = None
) -> Deployed:
    """Returns once the workloads have settled. What a capture saw running goes first, so what waited waits again.

    `submit` takes the place of applying some workloads and awaiting rest.
    """
    done = Deployed()
    cluster.secrets |= own.secrets
    ran, admitted, waited = ([obj for obj in own.workloads if captured_state(obj) is each] for each in CapturedState)
    early = list(map(without_late_fields, own.objects))
    late = [obj for obj, at_first in zip(own.objects, early, strict=True) if at_first is not obj]

    def create(wave: list[Obj]) -> None:
        if wave and submit:
            submit(cluster, wave, done)
        elif wave:
            apply_all(cluster, wave, done)
            done.running = settle(cluster, done.workloads)

    if own.objects:
        apply_surroundings(cluster, early, done)
    done.not_stored = seed_stored_versions(cluster.api, cluster.stack.stored_versions)
    with nodes_open_to(cluster, ran):
        create(ran)
    create(admitted)
    if late:
        _apply_again(cluster, late, done)
    create(waited)
    return done


def apply_surroundings(
    cluster: Cluster, objects: list[Obj], done: Deployed, stand_ins: Sequence[Obj] | None = None
) -> None:
    """All but the workloads, with stand-ins for what they lack: `stand_ins`, or else whatever they refer to."""
    apply_all(cluster, [obj for obj in objects if obj["kind"] in _FIRST], done)
    cluster.backend.await_discovery(done.applied)
    stand_ins = stand_ins_for(objects, cluster.stack, cluster.artifacts) if stand_ins is None else stand_ins
    needed, supplied = still_needed(stand_ins, cluster), Deployed()
    apply_all(cluster, sorted(needed, key=lambda obj: obj["kind"] not in _FIRST), supplied)
    usual = "ServiceAccount", "default"
    done.supplied += [describe(obj) for obj in supplied.applied if (obj["kind"], obj["metadata"]["name"]) != usual]
    is_workload = known_kinds().is_workload
    apply_all(cluster, [obj for obj in objects if obj["kind"] not in _FIRST and not is_workload(obj)], done)
    cluster.settle()


def apply_all(cluster: Cluster, objects: Sequence[Obj], done: Deployed) -> None:
    def apply(obj: Obj) -> ApiError | None:
        try:
            cluster.apply(obj)
            if status := captured_status(obj):
                cluster.api.patch(obj, {"status": status}, subresource="status")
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


def _apply_again(cluster: Cluster, whole: list[Obj], done: Deployed) -> None:
    """In place of the same objects without their late fields."""
    again = set(map(identity, whole))
    done.applied = [obj for obj in done.applied if identity(obj) not in again]
    done.refused = [(obj, error) for obj, error in done.refused if identity(obj) not in again]
    apply_all(cluster, whole, done)
    done.running = settle(cluster, done.workloads)
