"""The real node: everything that the kubelet talks to."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from cri_api.v1 import api_pb2_grpc

from gpurepro.backends.supervisor.container import Container, KnownImage
from gpurepro.backends.supervisor.cri import ImageService, RuntimeService
from gpurepro.backends.supervisor.device_plugin import DevicePlugin
from gpurepro.backends.supervisor.layout import CRI_SOCKET
from gpurepro.backends.supervisor.network import Bridge


class Node:
    def __init__(self, bubblewrap: str) -> None:
        self._bubblewrap = bubblewrap
        self._plugins: dict[str, DevicePlugin] = {}
        self.images = ImageService()
        self._runtime = RuntimeService(Bridge())
        self._server = grpc.server(ThreadPoolExecutor(64))
        api_pb2_grpc.add_RuntimeServiceServicer_to_server(self._runtime, self._server)  # type: ignore[no-untyped-call]
        api_pb2_grpc.add_ImageServiceServicer_to_server(self.images, self._server)  # type: ignore[no-untyped-call]
        self._server.add_insecure_port(f"unix://{CRI_SOCKET}")
        self._server.start()

    def load_image(self, reference: str, namespace: str, **contents: Any) -> None:
        self._runtime.known_images[namespace, reference] = KnownImage(self._bubblewrap, **contents)

    def take_crashes(self) -> list[Container]:
        crashed = [each for each in list(self._runtime.containers.values()) if each.crashed]
        for container in crashed:
            container.crashed = False
        return crashed

    def set_paused(self, pod_uid: str, paused: bool) -> None:
        running = [each for each in list(self._runtime.containers.values()) if each.pod_uid == pod_uid and each.pid]
        if paused and not running:
            raise LookupError("that pod has no real process")
        for container in running:
            container.set_paused(paused)

    def start_device_plugin(self, resource: str, **behaviour: Any) -> None:
        if previous := self._plugins.pop(resource, None):
            previous.stop()
        self._plugins[resource] = DevicePlugin(resource, **behaviour)

    def fail_device(self, resource: str, device: int) -> None:
        if resource not in self._plugins:
            raise LookupError(f"no device plugin offers {resource}")
        self._plugins[resource].fail(device)

    def stop_device_plugins(self) -> None:
        while self._plugins:
            self._plugins.popitem()[1].stop()

    def stop_containers(self) -> None:
        for sandbox in list(self._runtime.sandboxes):
            self._runtime.stop_sandbox(sandbox)
