"""The objects that controllers act on, at one moment."""

from dataclasses import dataclass
from http import HTTPStatus

from gpurepro.backends.base import Backend, Tally
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.kube.api import Api, ApiError
from gpurepro.model import kinds
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import Obj, merged, name_of, uid_of

_BUILT_IN = (
    kinds.NODE,
    kinds.POD,
    kinds.JOB,
    kinds.CRON_JOB,
    kinds.DEPLOYMENT,
    kinds.REPLICA_SET,
    kinds.STATEFUL_SET,
    kinds.DAEMON_SET,
    kinds.CLAIM,
)
_BOOKKEEPING = {"metadata": {"resourceVersion": None, "generation": None, "managedFields": None}}


@dataclass(frozen=True)
class Census:
    objects: list[Obj]
    """Nodes, pods and what makes them, claims, every custom resource, and the CRDs' metadata. No canary.

    Later censuses share them, so change none.
    """
    unlisted: list[str]
    """Why a custom kind could not be listed, as when its conversion webhook is down."""

    def changed_since(self, earlier: "Census", heartbeats: dict[str, Obj]) -> list[Obj]:
        def content(obj: Obj) -> object:
            heartbeat = heartbeats.get(obj["kind"])
            return merged(merged(obj, _BOOKKEEPING), heartbeat) if heartbeat else obj["metadata"]["resourceVersion"]

        before = {uid_of(obj): obj for obj in earlier.objects}
        changed = [
            obj
            for obj in self.objects
            if (was := before.pop(uid_of(obj), None)) is None or content(was) != content(obj)
        ]
        return [*changed, *before.values()]


class CensusTaker:
    """Lists a kind again only where etcd holds something other than the last list of it, or cannot be asked."""

    def __init__(self) -> None:
        self._defined: dict[str, Kind] = {}
        self._generations: dict[str, int] = {}
        self._listed: dict[Kind, list[Obj]] = {}

    def take(self, backend: Backend) -> Census:
        api, tallies = backend.api, backend.etcd_tallies(CANARY_PREFIX)

        def listed(kind: Kind, folder: str) -> list[Obj]:
            last = self._listed.get(kind)
            if last is None or tallies is None or tallies.get(folder, Tally()) != _tally(last):
                found = api.cached(kind, metadata_only=kind == CRD)
                self._listed[kind] = [obj for obj in found if CANARY_PREFIX not in name_of(obj)]
            return self._listed[kind]

        definitions = listed(CRD, f"{CRD.group}/{CRD.plural}")
        objects = [obj for kind in _BUILT_IN for obj in listed(kind, "minions" if kind == kinds.NODE else kind.plural)]
        unlisted = []
        for crd in definitions:
            if not (kind := self._kind_defined_by(api, crd)):
                continue
            try:
                objects += listed(kind, f"{kind.group}/{name_of(crd).partition('.')[0]}")
            except ApiError as error:
                if error.status != HTTPStatus.NOT_FOUND:  # else its CRD is coming or going
                    unlisted.append(f"{kind.kind} cannot be listed: {error}")
        return Census([*definitions, *objects], unlisted)

    def _kind_defined_by(self, api: Api, metadata: Obj) -> Kind | None:
        """A whole CRD is up to a megabyte, so they are read only when one has changed."""
        uid = uid_of(metadata)
        if self._generations.get(uid, 0) < metadata["metadata"]["generation"]:
            for crd in api.cached(CRD):
                self._defined[uid_of(crd)] = Kind.defined_by(crd)
                self._generations[uid_of(crd)] = crd["metadata"]["generation"]
        return self._defined.get(uid)


def _tally(objects: list[Obj]) -> Tally:
    return Tally(len(objects), max((int(obj["metadata"]["resourceVersion"]) for obj in objects), default=0))
