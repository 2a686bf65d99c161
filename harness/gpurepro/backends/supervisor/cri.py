"""The part of the Container Runtime Interface that a kubelet needs. Method names are the protocol's."""

import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import grpc
from cri_api.v1 import api_pb2, api_pb2_grpc

from gpurepro.backends.supervisor.container import Container, KnownImage
from gpurepro.backends.supervisor.network import Bridge, PodNetwork

cri: Any = api_pb2


@dataclass
class Sandbox:
    config: Any
    address: str
    ready: bool = True
    network: PodNetwork | None = None
    created_at: int = field(default_factory=time.time_ns)


class RuntimeService(api_pb2_grpc.RuntimeServiceServicer):
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self.known_images: dict[tuple[str, str], KnownImage] = {}
        self.sandboxes: dict[str, Sandbox] = {}
        self.containers: dict[str, Container] = {}

    def Version(self, request: Any, context: Any) -> Any:
        return cri.VersionResponse(
            version="0.1.0", runtime_name="gpurepro", runtime_version="1.0.0", runtime_api_version="v1"
        )

    def Status(self, request: Any, context: Any) -> Any:
        conditions = [{"type": name, "status": True} for name in ("RuntimeReady", "NetworkReady")]
        return cri.StatusResponse(status={"conditions": conditions})

    def RuntimeConfig(self, request: Any, context: Any) -> Any:
        """An empty answer would mean systemd, which the sandbox lacks."""
        return cri.RuntimeConfigResponse(linux={"cgroup_driver": cri.CGROUPFS})

    def UpdateRuntimeConfig(self, request: Any, context: Any) -> Any:
        return cri.UpdateRuntimeConfigResponse()

    def RunPodSandbox(self, request: Any, context: Any) -> Any:
        identity = uuid.uuid4().hex
        self.sandboxes[identity] = Sandbox(request.config, self._bridge.next_address())
        return cri.RunPodSandboxResponse(pod_sandbox_id=identity)

    def StopPodSandbox(self, request: Any, context: Any) -> Any:
        self.stop_sandbox(request.pod_sandbox_id)
        return cri.StopPodSandboxResponse()

    def RemovePodSandbox(self, request: Any, context: Any) -> Any:
        self.stop_sandbox(request.pod_sandbox_id)
        self.sandboxes.pop(request.pod_sandbox_id, None)
        return cri.RemovePodSandboxResponse()

    def PodSandboxStatus(self, request: Any, context: Any) -> Any:
        sandbox = _known(self.sandboxes, request.pod_sandbox_id, context)
        namespaces = {"options": sandbox.config.linux.security_context.namespace_options}
        status = _sandbox_fields(request.pod_sandbox_id, sandbox)
        return cri.PodSandboxStatusResponse(
            status=status | {"network": {"ip": sandbox.address}, "linux": {"namespaces": namespaces}}
        )

    def ListPodSandbox(self, request: Any, context: Any) -> Any:
        listed = [_sandbox_fields(*entry) for entry in list(self.sandboxes.items())]
        return cri.ListPodSandboxResponse(items=[each for each in listed if _passes(each, request.filter)])

    def CreateContainer(self, request: Any, context: Any) -> Any:
        identity, pod = uuid.uuid4().hex, _known(self.sandboxes, request.pod_sandbox_id, context).config
        image = self.known_images.get((pod.metadata.namespace, request.config.image.image))
        self.containers[identity] = Container(request.pod_sandbox_id, pod, request.config, image)
        return cri.CreateContainerResponse(container_id=identity)

    def StartContainer(self, request: Any, context: Any) -> Any:
        container = _known(self.containers, request.container_id, context)
        sandbox = _known(self.sandboxes, container.sandbox_id, context)
        if container.image and not sandbox.network:
            sandbox.network = PodNetwork(self._bridge, sandbox.address)
        try:
            container.start(sandbox.network)
        except PermissionError as refusal:
            container.stop(0)
            context.abort(grpc.StatusCode.PERMISSION_DENIED, str(refusal))
        return cri.StartContainerResponse()

    def StopContainer(self, request: Any, context: Any) -> Any:
        if container := self.containers.get(request.container_id):
            container.stop(request.timeout)
        return cri.StopContainerResponse()

    def RemoveContainer(self, request: Any, context: Any) -> Any:
        if container := self.containers.pop(request.container_id, None):
            container.stop(0)
        return cri.RemoveContainerResponse()

    def ContainerStatus(self, request: Any, context: Any) -> Any:
        container = _known(self.containers, request.container_id, context)
        status = _container_fields(request.container_id, container) | {
            "started_at": container.started_at,
            "finished_at": container.finished_at,
            "exit_code": container.exit_code,
            "reason": ("Error" if container.exit_code else "Completed") if container.finished_at else "",
            "log_path": str(container.kubelet_log),
        }
        return cri.ContainerStatusResponse(status=status)

    def ListContainers(self, request: Any, context: Any) -> Any:
        listed = [
            _container_fields(identity, container) | {"pod_sandbox_id": container.sandbox_id}
            for identity, container in list(self.containers.items())
            if request.filter.pod_sandbox_id in ("", container.sandbox_id)
        ]
        return cri.ListContainersResponse(containers=[each for each in listed if _passes(each, request.filter)])

    def ListContainerStats(self, request: Any, context: Any) -> Any:
        return cri.ListContainerStatsResponse()

    def stop_sandbox(self, identity: str) -> None:
        for container in list(self.containers.values()):
            if container.sandbox_id == identity:
                container.stop(0)
        if sandbox := self.sandboxes.get(identity):
            network, sandbox.network, sandbox.ready = sandbox.network, None, False
            if network:
                network.close()


class ImageService(api_pb2_grpc.ImageServiceServicer):
    """Nothing is ever downloaded. A slow image is slow for each pod, as it would be on a new node."""

    def __init__(self) -> None:
        self.pull_seconds: dict[str, float] = {}

    def ImageStatus(self, request: Any, context: Any) -> Any:
        name = request.image.image
        if name in self.pull_seconds:
            return cri.ImageStatusResponse()
        # Any uid but root's, or runAsNonRoot refuses the image.
        return cri.ImageStatusResponse(image={"id": name, "repo_tags": [name], "size": 1, "uid": {"value": 65532}})

    def PullImage(self, request: Any, context: Any) -> Any:
        abandoned = threading.Event()
        context.add_callback(abandoned.set)
        abandoned.wait(self.pull_seconds.get(request.image.image, 0))
        return cri.PullImageResponse(image_ref=request.image.image)

    def ListImages(self, request: Any, context: Any) -> Any:
        return cri.ListImagesResponse()

    def ImageFsInfo(self, request: Any, context: Any) -> Any:
        usage = {"timestamp": time.time_ns(), "fs_id": {"mountpoint": "/var/lib"}, "used_bytes": {}, "inodes_used": {}}
        return cri.ImageFsInfoResponse(image_filesystems=[usage])


def _known(entries: dict[str, Any], identity: str, context: Any) -> Any:
    return entries.get(identity) or context.abort(grpc.StatusCode.NOT_FOUND, f"{identity} not found")


def _common_fields(identity: str, config: Any, created_at: int, state: int) -> dict[str, Any]:
    names = {"metadata": config.metadata, "labels": dict(config.labels), "annotations": dict(config.annotations)}
    return {"id": identity, "created_at": created_at, "state": state, **names}


def _sandbox_fields(identity: str, sandbox: Sandbox) -> dict[str, Any]:
    state = cri.SANDBOX_READY if sandbox.ready else cri.SANDBOX_NOTREADY
    return _common_fields(identity, sandbox.config, sandbox.created_at, state)


def _container_fields(identity: str, container: Container) -> dict[str, Any]:
    started = cri.CONTAINER_RUNNING if container.started_at else cri.CONTAINER_CREATED
    state = cri.CONTAINER_EXITED if container.finished_at else started
    image = {"image": container.config.image, "image_ref": container.config.image.image}
    return _common_fields(identity, container.config, container.created_at, state) | image


def _passes(fields: dict[str, Any], wanted: Any) -> bool:
    return (
        wanted.id in ("", fields["id"])
        and (not wanted.HasField("state") or wanted.state.state == fields["state"])
        and all(fields["labels"].get(key) == value for key, value in wanted.label_selector.items())
    )
