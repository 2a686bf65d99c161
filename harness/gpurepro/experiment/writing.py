"""Carrying out an operation's writes, and working out those that take them back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from gpurepro.addons.registry import installer_of
from gpurepro.cluster import Cluster
from gpurepro.errors import GpureproError, LacksCapability
from gpurepro.experiment.draining import drain
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import START_SECONDS, Observation, absent, seen
from gpurepro.model import Graph, Kind, Path
from gpurepro.model.builders import GPU
from gpurepro.model.copies import with_values
from gpurepro.model.fields import number
from gpurepro.model.kinds import CONFIG_MAP, NODE, SECRET, SERVICE, SERVICE_ACCOUNT
from gpurepro.model.operations import Apply, Create, Delete, Drain, Edit, Plugin, Restart, Write
from gpurepro.objects import Obj, describe, dig, is_deleting, namespace_of, uid_of
from gpurepro.stack import KUBERNETES

# Controllers make these for a workload too, and no census lists them.
_ALSO_OWNED = (SERVICE, CONFIG_MAP, SECRET, SERVICE_ACCOUNT, Kind("apps/v1", "ControllerRevision"))
_LONGEST_VALUE = 60


class Refused(GpureproError):
    """The API server, a webhook or a disruption budget said no. That is an outcome, and no error of the drill's."""


@dataclass(frozen=True)
class Revert:
    """Puts old values back, unless something else has changed those fields since."""

    written: Obj
    old: Mapping[Path, Any]
    subresource: str


class Writer:
    def __init__(self, cluster: Cluster, await_rest: Callable[[], object]) -> None:
        self._cluster, self._api, self._await_rest = cluster, cluster.api, await_rest

    def write(self, write: Write | Revert, graph: Graph) -> list[Write | Revert]:
        """What would take it back. Raises Refused and LacksCapability."""
        match write:
            case Edit(obj, values, subresource):
                old = {path: dig(obj, *path) for path in values}
                written = self._edit(obj, values, subresource)
                return [Revert(written, old, subresource)] if written else []
            case Revert(written, old, subresource):
                now = self._api.current(written)
                if now and not is_deleting(now) and all(dig(now, *path) == dig(written, *path) for path in old):
                    self._edit(now, old, subresource)
            case Create(obj):
                created = self._answered(lambda: self._api.create(obj))
                if Kind.of(obj) == NODE:
                    self._cluster.await_nodes([created])
                return [Delete(created)]
            case Apply(obj):
                self._answered(lambda: self._api.apply(obj))
            case Delete():
                return self._delete(write, graph)
            case Drain(node):
                if blocked := drain(self._cluster, node, self._await_rest).blocked:
                    raise Refused(f"{describe(blocked[0][0])} stays: {blocked[0][1]}")
            case Restart(component):
                self._restart(component)
            case Plugin():
                return self._change_plugin(write)
        return []

    def _edit(self, obj: Obj, values: Mapping[Path, Any], subresource: str) -> Obj:
        patch = _merge_patch(obj, values)
        return self._answered(lambda: self._api.patch(obj, patch, subresource=subresource), may_be_gone=True)

    def _delete(self, write: Delete, graph: Graph) -> list[Write | Revert]:
        obj, undo = write.obj, list[Write | Revert]()
        if write.replacement:
            undo.append(Create(write.replacement))
        elif write.orphan:
            others = [each for kind in _ALSO_OWNED for each in self._api.list(kind, namespace_of(obj))]
            undo += [Delete(each) for each in (*graph.children(obj), *Graph([obj, *others]).children(obj))]
        if uid_of(self._api.current(obj) or {}) != uid_of(obj):
            return undo

        def delete() -> Obj:
            if write.at_once:
                self._api.delete_at_once(obj)
            else:
                self._api.delete(obj, cascade="Orphan" if write.orphan else "Background")
            return obj

        self._answered(delete, may_be_gone=True)
        if obj["kind"] == NODE.kind:
            self._cluster.wait_for(lambda: Observation(not self._api.current(obj), "it is there"), "a node to go")
        return undo

    def _restart(self, component: str) -> None:
        cluster = self._cluster
        if component == KUBERNETES:
            cluster.backend.restart_controller_manager()
            return
        installer = installer_of(component)
        pods = installer.pods(cluster) if component in cluster.stack.addons else []
        if not pods:
            raise LacksCapability(f"{component} has no pod here that could be restarted")
        for pod in pods:
            self._api.delete(pod)

        def replaced() -> Observation:
            return Observation(not set(map(uid_of, pods)) & set(map(uid_of, installer.pods(cluster))), "one is there")

        cluster.wait_for(replaced, f"the old pods of {component} to go", START_SECONDS)
        cluster.await_addon(installer)

    def _change_plugin(self, change: Plugin) -> list[Write | Revert]:
        cluster = self._cluster
        if not (node := cluster.stack.real_node):
            raise LacksCapability("the stack has no `realNode`, so no device plugin runs")
        if change is Plugin.START:
            cluster.offer_gpus(node)
            return []
        if change is Plugin.STOP:
            cluster.stop_device_plugin(GPU)
        elif number(cluster.real_node(), "status", "allocatable", GPU) == node.gpus:  # in a walk, one may have failed
            cluster.fail_device(GPU)
        return [Plugin.START]

    def _answered(self, request: Callable[[], Obj], *, may_be_gone: bool = False) -> Obj:
        """A webhook that is slow or away has not refused, so the request is made until there is an answer."""
        answer: Obj = {}

        def attempt() -> Observation:
            try:
                answer.update(request())
            except ApiError as error:
                if not 0 < error.status < HTTPStatus.TOO_MANY_REQUESTS:
                    return absent(str(error))
                if not (may_be_gone and error.status == HTTPStatus.NOT_FOUND):
                    raise Refused(str(error)) from None
            return seen("answered")

        self._cluster.wait_for(attempt, "the API server's answer to a write")
        return answer


def described(write: Write | Revert) -> str:
    """It shows counts, switches and words, and no value that could be a user's secret."""
    match write:
        case Edit(obj, values) | Revert(obj, values):
            return f"set {', '.join(_assignment(path, value) for path, value in values.items())} on {describe(obj)}"
        case Delete(obj, orphan):
            return f"delete {describe(obj)}{', orphaning what it owns' * (orphan and not write.replacement)}"
        case Restart(component):
            return f"restart {'kube-controller-manager' if component == KUBERNETES else component}"
        case Plugin():
            return f"have the real node's device plugin {write}"
        case _:
            return f"{type(write).__name__.lower()} {describe(write.obj)}"


def _assignment(path: Path, value: Any) -> str:
    is_plain = not isinstance(value, dict | list) and path[-1] != "image" and len(str(value)) <= _LONGEST_VALUE
    return ".".join(map(str, path)) + (f"={json.dumps(value)}" if is_plain else "")


def _merge_patch(obj: Obj, values: Mapping[Path, Any]) -> Obj:
    """Such a patch can only replace a list whole."""
    changed, patch = with_values(obj, values), dict[str, Any]()
    for path in values:
        keys = path[: next((at for at, step in enumerate(path) if isinstance(step, int)), len(path))]
        inner = patch
        for key in keys[:-1]:
            inner = inner.setdefault(str(key), {})
        inner[str(keys[-1])] = dig(changed, *keys)
    return patch
