"""Creating kwok nodes, with what a DRA driver would publish for them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from gpurepro.backends.devices import devices_of, nvidia_classes, slices_of
from gpurepro.backends.nodes import nodes_of
from gpurepro.kube.api import Api
from gpurepro.objects import Obj
from gpurepro.stack import KUBERNETES, NodePool, Stack
from gpurepro.stack.devices import NVIDIA_DRIVER, Devices


def create_nodes(api: Api, stack: Stack, pools: Sequence[NodePool]) -> list[Obj]:
    version = stack.version(KUBERNETES)
    planned = [(node, devices) for pool in pools for devices in [devices_of(pool)] for node in nodes_of(pool, version)]

    def create(node: Obj, devices: list[Devices]) -> Obj:
        created = api.create(node)
        for each in slices_of(created, devices, version):
            api.create(each)
        return created

    if any(group.driver == NVIDIA_DRIVER for _, devices in planned for group in devices):
        for each in nvidia_classes(version):
            if not stack.lacks(each) and not api.current(each):
                api.apply(each)  # not created, so that the user's own class replaces all of it
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda pair: create(*pair), planned))
