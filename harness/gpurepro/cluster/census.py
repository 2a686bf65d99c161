"""The objects that controllers act on, at one moment."""

from dataclasses import dataclass
from http import HTTPStatus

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
    """Nodes, pods and what makes them, claims, every custom resource, and the CRDs' metadata. No canary."""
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
    def __init__(self) -> None:
        self._defined: dict[tuple[str, int], Kind] = {}

    def take(self, api: Api) -> Census:
        definitions = api.cached(CRD, metadata_only=True)
        custom = [kind for crd in definitions if (kind := self._kind_defined_by(api, crd))]
        objects, unlisted = [obj for kind in _BUILT_IN for obj in api.cached(kind)], []
        for kind in custom:
            try:
                objects += api.cached(kind)
            except ApiError as error:
                if error.status != HTTPStatus.NOT_FOUND:  # else its CRD is coming or going
                    unlisted.append(f"{kind.kind} cannot be listed: {error}")
        return Census([*definitions, *(obj for obj in objects if CANARY_PREFIX not in name_of(obj))], unlisted)

    def _kind_defined_by(self, api: Api, metadata: Obj) -> Kind | None:
        """A whole CRD is up to a megabyte, so each is read only when it has changed."""
        key = uid_of(metadata), metadata["metadata"]["generation"]
        if key not in self._defined and (crd := api.current(metadata)):
            self._defined[key] = Kind.defined_by(crd)
        return self._defined.get(key)
