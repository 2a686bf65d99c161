"""What to ask a live cluster for."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from gpurepro.dump.collector import Collector
from gpurepro.dump.kinds import KINDS, Kind
from gpurepro.dump.model import Place
from gpurepro.dump.read_only_client import ReadOnlyClient, Refused, connect
from gpurepro.dump.scanner import scan
from gpurepro.dump.streams import Stream
from gpurepro.dump.versions_in_text import image_version
from gpurepro.errors import BadInput
from gpurepro.objects import Obj, dig, name_of, namespace_of
from gpurepro.text import printable

MAX_LOGGED_PODS = 20
_TAIL_LINES = 2000
_TAIL_BYTES = 4 << 20
_HEAD_BYTES = 1 << 15
_MAX_SILENCES = 3

_CONTROLLER = re.compile(r"(?:kueue|lws|kube)-controller-manager|yunikorn-scheduler|argocd-application-controller")
_ADD_ON_CONFIG = re.compile(r"kueue|\blws\b|yunikorn|^argocd-(?:cmd-params-)?cm$")
_CONFIG_MAP = Kind("ConfigMap", "v1")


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
        self._add_on_namespaces: set[str] = set()
        self._incomplete: set[str] = set()
        self._silences = 0

    def run(self) -> None:
        served = self._served_versions()
        for kind in KINDS:
            versions = [kind.api_version] if served is None or not kind.group else served.get(kind.group, [])
            complete = self._list_first_served(kind, versions)
            (self._collector.listed if complete else self._incomplete).add(kind.name)
            self._collector.listed -= self._incomplete
        for namespace in sorted(self._add_on_namespaces):
            self._list(_CONFIG_MAP, "v1", namespace, lambda obj: _ADD_ON_CONFIG.search(name_of(obj)))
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
        self, kind: Kind, version: str, namespace: str = "", wanted: Callable[[Obj], object] = bool
    ) -> int | None:
        """The status of the refusal, if there was one."""
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        place = Place(f"/{'apis' if kind.group else 'api'}/{version}{scope}/{kind.plural}")
        try:
            # A definition's schema can be a megabyte.
            for item in self._api.items(place.file, 20 if kind.name == "CustomResourceDefinition" else 500):
                if wanted(item):
                    obj = {**item, "apiVersion": version, "kind": kind.name}
                    self._collector.add_object(obj, place)
                    self._notice_controller(obj)
        except Refused as error:
            if error.status != 404 and not (namespace and error.status == 403 and kind is not _CONFIG_MAP):
                self._note(place.file, error)
            return error.status
        self._silences = 0
        return None

    def _notice_controller(self, obj: Obj) -> None:
        if obj["kind"] not in ("Pod", "Deployment", "StatefulSet"):
            return
        spec = dig(obj, "spec", "template", "spec") or dig(obj, "spec")
        tagged = image_version(str(dig(spec, "containers", 0, "image")))
        if _CONTROLLER.search(name_of(obj)) or (tagged and tagged[0] in ("kueue", "lws", "yunikorn")):
            if "kube-controller-manager" not in name_of(obj):
                self._add_on_namespaces.add(namespace_of(obj))
            if obj["kind"] == "Pod" and dig(obj, "status", "phase") != "Pending":
                self._controllers[namespace_of(obj), name_of(obj)] = obj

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
