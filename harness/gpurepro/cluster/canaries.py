"""Proof that controllers are at work. A pod can be Ready while its controller waits for a lease."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus

from gpurepro.install.base import CANARY_PREFIX, Canary, ClusterAccess, Installer
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import Check, Observation, absent, seen
from gpurepro.model.builders import replicated
from gpurepro.model.kinds import POD, REPLICA_SET, Kind
from gpurepro.objects import Obj, condition, describe, is_deleting, merged, name_of, uid_of

# It may own objects of any namespace or none, and no controller here watches it but the garbage collector.
_OWNER = Kind("networking.k8s.io/v1", "IngressClass")


def canary_name() -> str:
    return f"{CANARY_PREFIX}-{secrets.token_hex(3)}"


def kubernetes_canary(cluster: ClusterAccess, name: str) -> Canary:
    """A ReplicaSet whose pod fits no node: the controller manager makes the pod, and the scheduler turns it down."""
    replica_set = REPLICA_SET.new(name, "kube-system", spec=replicated(name, 1, node_selector={name: "true"}))

    def turned_down() -> Observation:
        pods = cluster.api.list(POD, "kube-system", labels=f"app={name}")
        if not pods:
            return Observation(False, "the controller manager has not made the canary's pod")
        return Observation(bool(condition(pods[0], "PodScheduled")), "the scheduler has not seen the canary's pod")

    return Canary([replica_set], turned_down)


@contextmanager
def reconciling(cluster: ClusterAccess, canaries: Sequence[Canary]) -> Iterator[Check]:
    """A check that these canaries' controllers have dealt with them."""
    flight = _Flight(cluster, canaries)
    try:
        yield flight.reconciled
    finally:
        flight.remove()


@contextmanager
def catching_up(cluster: ClusterAccess, addons: Sequence[Installer]) -> Iterator[Check]:
    """A check that every controller has dealt with something newer than all that came before.

    The garbage collector is one of them. It has a watch for each kind, and loses it whenever a CRD is rewritten,
    so it is left to remove the canaries of every kind.
    """
    name = canary_name()
    canaries = [kubernetes_canary(cluster, name), *filter(None, (addon.canary(cluster, name) for addon in addons))]
    flight = _Flight(cluster, canaries, owner=_OWNER.new(name, spec={"controller": "gpurepro.io/none"}))
    try:
        yield lambda: flight.reconciled() and flight.collected()
    finally:
        flight.remove()


class _Flight:
    """Creates canaries as it is polled, since a webhook may refuse them at first."""

    def __init__(self, cluster: ClusterAccess, canaries: Sequence[Canary], owner: Obj | None = None) -> None:
        self._api, self._owner = cluster.api, owner
        self._to_create = [obj for canary in canaries for obj in canary.objects]
        self._awaited = list(canaries)
        self._created: list[Obj] = []

    def reconciled(self) -> Observation:
        if self._owner and not uid_of(self._owner):
            self._owner = self._create(self._owner)
        while self._to_create:
            self._created.append(self._create(self._owned(self._to_create[0])))
            del self._to_create[0]
        while self._awaited:
            if not (observation := self._awaited[0].reconciled()):
                return observation
            del self._awaited[0]
        return seen("each controller has reconciled a canary")

    def collected(self) -> Observation:
        if self._owner:
            self._api.delete(self._owner)
            self._owner = None
        while self._created:
            if (left := self._api.current(self._created[-1])) and not is_deleting(left):
                return absent(f"the garbage collector has not removed the canary {describe(left)}")
            del self._created[-1]
        return seen("each controller has reconciled a canary, and the garbage collector has removed them")

    def remove(self) -> None:
        for obj in filter(uid_of, (*reversed(self._created), self._owner or {})):
            with suppress(ApiError):
                self._api.delete(obj)

    def _create(self, obj: Obj) -> Obj:
        try:
            return self._api.create(obj)
        except ApiError as error:  # an earlier try may have got through with no answer
            if error.status == HTTPStatus.CONFLICT and (there := self._api.current(obj)):
                return there
            raise

    def _owned(self, obj: Obj) -> Obj:
        if not (owner := self._owner):
            return obj
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner)}
        return merged(obj, {"metadata": {"ownerReferences": [reference | {"uid": uid_of(owner)}]}})
