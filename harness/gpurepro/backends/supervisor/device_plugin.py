"""A device plugin with no hardware behind it, speaking the kubelet's v1beta1 gRPC API."""

import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc

from gpurepro.backends.supervisor.device_messages import MESSAGES

_FOLDER = Path("/var/lib/kubelet/device-plugins")
_WATCH_SECONDS = 0.1


class DevicePlugin:
    """Advertises some devices and grants the first `grants` of them.

    The API has no call that hands a device back, so the plugin keeps no count: it steers the kubelet to the
    lowest free numbers, and refuses a number past what it has.
    """

    def __init__(self, resource: str, advertises: int, grants: int, numa_nodes: int, one_each: bool) -> None:
        self._resource, self._advertises, self._grants = resource, advertises, grants
        self._numa_nodes, self._one_each = numa_nodes, one_each
        self._unhealthy: frozenset[int] = frozenset()
        self._socket = _FOLDER / f"{uuid.uuid4().hex[:12]}.sock"
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._stay_registered, daemon=True)
        self._thread.start()

    def fail(self, device: int) -> None:
        """As with NVIDIA's plugin, only a restart takes that back."""
        if not 0 <= device < self._advertises:
            raise LookupError(f"there is no device {device} of {self._resource}")
        self._unhealthy |= {device}

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _stay_registered(self) -> None:
        """A starting kubelet deletes every plugin's socket, which is its way of asking them to register again."""
        while not self._stopped.wait(_WATCH_SECONDS):
            server = self._serve()
            with suppress(grpc.RpcError):
                self._register()
                while self._socket.exists() and not self._stopped.wait(_WATCH_SECONDS):
                    pass
            server.stop(0).wait()

    def _serve(self) -> Any:
        _FOLDER.mkdir(parents=True, exist_ok=True)
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        handlers = {
            "GetDevicePluginOptions": unary(lambda *_: _encode("Options", get_preferred_allocation_available=True)),
            "ListAndWatch": stream(self._list_and_watch),
            "GetPreferredAllocation": unary(self._prefer, MESSAGES["PreferenceRequest"].FromString),
            "Allocate": unary(self._allocate, MESSAGES["AllocateRequest"].FromString),
        }
        server = grpc.server(
            ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", handlers)]
        )
        server.add_insecure_port(f"unix://{self._socket}")
        server.start()
        return server

    def _register(self) -> None:
        request = _encode(
            "RegisterRequest", version="v1beta1", endpoint=self._socket.name, resource_name=self._resource
        )
        options = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(f"unix://{_FOLDER}/kubelet.sock", options) as channel:
            channel.unary_unary("/v1beta1.Registration/Register")(request, timeout=10)

    def _list_and_watch(self, request: bytes, context: Any) -> Iterator[bytes]:
        hung_up = threading.Event()
        context.add_callback(hung_up.set)
        while not hung_up.is_set():
            told = self._unhealthy
            yield _encode("DeviceList", devices=[self._device(n, n not in told) for n in range(self._advertises)])
            while told == self._unhealthy and not hung_up.wait(_WATCH_SECONDS):
                pass

    def _device(self, number: int, is_healthy: bool) -> dict[str, object]:
        device: dict[str, object] = {"id": str(number), "health": "Healthy" if is_healthy else "Unhealthy"}
        if self._numa_nodes:
            device["topology"] = {"nodes": [{"id": number * self._numa_nodes // self._advertises}]}
        return device

    def _prefer(self, request: Any, context: Any) -> bytes:
        choices = [
            [*each.required, *sorted(set(each.available) - set(each.required), key=int)][: each.size]
            for each in request.containers
        ]
        return _encode("PreferenceResponse", containers=[{"ids": ids} for ids in choices])

    def _allocate(self, request: Any, context: Any) -> bytes:
        if self._one_each and (asked := max(len(container.ids) for container in request.containers)) > 1:
            refusal = (
                f"request for '{self._resource}: {asked}' too large: maximum request size for shared resources is 1"
            )
            context.abort(grpc.StatusCode.UNKNOWN, refusal)
        if any(int(device) >= self._grants for container in request.containers for device in container.ids):
            context.abort(grpc.StatusCode.UNKNOWN, f"no {self._resource} is left to grant")
        return _encode("AllocateResponse", containers=[{} for _ in request.containers])


def _encode(message: str, **fields: Any) -> bytes:
    return bytes(MESSAGES[message](**fields).SerializeToString())
