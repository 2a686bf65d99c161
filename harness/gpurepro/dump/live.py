"""What to ask a live cluster for."""

import io
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from gpurepro.dump.collector import Collector
from gpurepro.dump.model import Place
from gpurepro.dump.read_only_client import ReadOnlyClient, Refused, connect
from gpurepro.dump.scanner import scan
from gpurepro.dump.streams import Stream
from gpurepro.errors import BadInput
from gpurepro.model import Component, Kind
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CRD, SECRET
from gpurepro.objects import Obj, dig, name_of, namespace_of
from gpurepro.text import printable

MAX_LOGGED_PODS = 20
_TAIL_LINES = 2000
_TAIL_BYTES = 4 << 20
_HEAD_BYTES = 1 << 15
_MAX_SILENCES = 3
_MAX_NAMED_NAMESPACES = 100

_NOT_LISTED = (SECRET, CONFIG_MAP, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
_REFERRED_TO_BY = {
    SECRET: re.compile(r"'(?:secret|secretRef|secretKeyRef|imagePullSecrets)': "),
    CONFIG_MAP: re.compile(r"'configMap(?:Ref|KeyRef)?': "),
}
# Every pod has this volume, with the cluster's certificate from a ConfigMap.
_TOKEN_VOLUME = "kube-api-access-"


def survey(kubeconfig: Path, collector: Collector) -> None:
    with connect(kubeconfig) as api:
        collector.origin = api.origin
        try:
            collector.clues.from_version_document(api.get("/version"), Place("/version"))
        except Refused as error:
            if error.status != 403:
                cause = printable(str(error))
                raise BadInput(f"{kubeconfig}: cannot read its cluster: {cause} ({api.origin})") from None
            collector.skip(Place("/version"), str(error))
        try:
            _Survey(api, collector).run()
        except _Silent:
            collector.skip(Place(str(kubeconfig)), "the cluster stopped answering, so the rest was not asked for")


class _Silent(Exception):
    """Waiting for every remaining request to time out, or to be throttled, would take many minutes."""


class _Survey:
    def __init__(self, api: ReadOnlyClient, collector: Collector) -> None:
        self._api = api
        self._collector = collector
        self._controllers: dict[tuple[str, str], Obj] = {}
        # By namespace, patterns for the names of the components' ConfigMaps.
        self._settings: dict[str, set[str]] = defaultdict(set)
        self._referred_to: set[tuple[str, Kind]] = set()
        self._incomplete: set[str] = set()
        self._silences = 0

    def run(self) -> None:
        served = self._served_versions()
        for kind in (each for each in self._collector.vocabulary.kinds.kinds if each not in _NOT_LISTED):
            versions = [kind.api_version] if served is None or not kind.group else served.get(kind.group, [])
            complete = self._list_first_served(kind, versions)
            (self._collector.listed if complete else self._incomplete).add(kind.kind)
            self._collector.listed -= self._incomplete
        for namespace, patterns in sorted(self._settings.items()):
            self._list(CONFIG_MAP, "v1", namespace, re.compile("|".join(patterns)).search)
        for namespace, kind in sorted(self._referred_to, key=str)[:_MAX_NAMED_NAMESPACES]:
            self._list_names(kind, namespace)
        for pod in list(self._controllers.values())[:MAX_LOGGED_PODS]:
            self._read_logs(pod)
        if len(self._controllers) > MAX_LOGGED_PODS:
            self._collector.skip(Place("/api/v1/pods"), f"only the logs of {MAX_LOGGED_PODS} controllers were read")

    def _served_versions(self) -> dict[str, list[str]] | None:
        """Each API group's versions, the preferred one first."""
        try:
            groups = self._api.get("/apis").get("groups") or []
        except Refused as error:
            self._note("/apis", error)
            return None
        return {
            group["name"]: list(
                dict.fromkeys(
                    each["groupVersion"] for each in (group.get("preferredVersion"), *group["versions"]) if each
                )
            )
            for group in groups
        }

    def _list_first_served(self, kind: Kind, versions: list[str]) -> bool:
        """True if every object of the kind was read, which is so when the cluster has no such kind."""
        statuses = []
        for version in versions:
            statuses.append(status := self._list(kind, version))
            if status == 403:
                self._list(kind, version, self._api.namespace)
            # While a conversion webhook is down, only the stored version can be listed.
            if status not in (404, 500):
                return status is None
        return 500 not in statuses

    def _list(
        self, kind: Kind, version: str, namespace: str = "", wanted: Callable[[str], object] = lambda _: True
    ) -> int | None:
        """The status of the refusal, if there was one."""
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        place = Place(f"/{'apis' if kind.group else 'api'}/{version}{scope}/{kind.plural}")
        try:
            # A definition's schema can be a megabyte.
            for item in self._api.items(place.file, 20 if kind is CRD else 500):
                if wanted(name_of(item)):
                    obj = {**item, "apiVersion": version, "kind": kind.kind}
                    self._collector.add_object(obj, place)
                    self._notice_controller(obj)
                    self._notice_references(obj)
        except Refused as error:
            if error.status != 404 and not (namespace and error.status == 403 and kind is not CONFIG_MAP):
                self._note(place.file, error)
            return error.status
        self._silences = 0
        return None

    def _list_names(self, kind: Kind, namespace: str) -> None:
        path = f"/api/v1/namespaces/{quote(namespace, safe='')}/{kind.plural}"
        try:
            self._collector.names[kind.kind, namespace] = self._api.names(path)
        except Refused as error:
            self._note(path, error)

    def _notice_references(self, obj: Obj) -> None:
        """Only a pod that has not started can be waiting for a Secret or a ConfigMap."""
        if obj["kind"] == "Pod" and dig(obj, "status", "phase") == "Pending":
            own = [each for each in items(obj, "spec", "volumes") if not word(each, "name").startswith(_TOKEN_VOLUME)]
            spec = str(mapping(obj, "spec") | {"volumes": own})
            self._referred_to |= {(namespace_of(obj), kind) for kind, by in _REFERRED_TO_BY.items() if by.search(spec)}

    def _notice_controller(self, obj: Obj) -> None:
        if obj["kind"] not in ("Pod", "Deployment", "StatefulSet"):
            return
        spec = dig(obj, "spec", "template", "spec") or dig(obj, "spec")
        component = self._controller_of(name_of(obj), word(spec, "containers", 0, "image"))
        if component:
            mounted = filter(None, (word(each, "configMap", "name") for each in items(spec, "volumes")))
            own = component.traces.config_maps or rf"\b{re.escape(component.name)}\b"
            self._settings[namespace_of(obj)] |= {own, *(f"^{re.escape(name)}$" for name in mounted)}
        has_log = obj["kind"] == "Pod" and dig(obj, "status", "phase") != "Pending"
        if has_log and (component or "kube-controller-manager" in name_of(obj)):
            self._controllers[namespace_of(obj), name_of(obj)] = obj

    def _controller_of(self, name: str, image: str) -> Component | None:
        vocabulary = self._collector.vocabulary
        by_image = vocabulary.versions.component_of(image)
        for each in vocabulary.kinds.components:
            if pattern := each.traces.controller:
                if re.search(pattern, name):
                    return each
            elif each.name == by_image or f"{each.name}-controller-manager" in name:
                return each
        return None

    def _read_logs(self, pod: Obj) -> None:
        path = f"/api/v1/namespaces/{quote(namespace_of(pod), safe='')}/pods/{quote(name_of(pod), safe='')}/log"
        names = [str(dig(each, "name")) for each in dig(pod, "spec", "containers", default=[])]
        container = "manager" if "manager" in names else "".join(names[:1])
        tail = {"container": container, "tailLines": _TAIL_LINES, "limitBytes": _TAIL_BYTES}
        try:
            if self._scan(path, self._api.read(path, **tail)) >= _TAIL_LINES:
                # An image that is named by its digest gives no version, but the start of its log does.
                head = self._api.read(path, container=container, limitBytes=_HEAD_BYTES).decode(errors="replace")
                for line in head.splitlines():
                    self._collector.clues.from_log(line, Place(path), path, lambda _: head)
            if any(dig(each, "restartCount") for each in dig(pod, "status", "containerStatuses", default=[])):
                self._scan(f"{path}?previous=true", self._api.read(path, previous="true", **tail))
        except Refused as error:
            self._note(path, error)

    def _scan(self, name: str, log: bytes) -> int:
        if log:
            scan(Stream(name, io.BytesIO(log).read, self._collector.skip), self._collector, pod_log=True)
        return log.count(b"\n")

    def _note(self, path: str, error: Refused) -> None:
        self._collector.skip(Place(path), str(error))
        self._silences = self._silences + 1 if error.status in (0, 429) else 0
        if self._silences == _MAX_SILENCES:
            raise _Silent
