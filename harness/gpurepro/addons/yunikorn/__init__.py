"""Apache YuniKorn: its install, builders and checks, and the load that provokes its deadlocks."""

from gpurepro.addons.yunikorn.component import ADDON
from gpurepro.addons.yunikorn.cycles import NODE_REGISTRATION, QUEUE_LOCK
from gpurepro.addons.yunikorn.deadlock import CONFIRM, Deadlock
from gpurepro.addons.yunikorn.install import DEFAULT_QUEUES, pod, restart
from gpurepro.addons.yunikorn.load import BusyNodes, read_queues_while_resizing

__all__ = [
    "ADDON",
    "CONFIRM",
    "DEFAULT_QUEUES",
    "NODE_REGISTRATION",
    "QUEUE_LOCK",
    "BusyNodes",
    "Deadlock",
    "pod",
    "read_queues_while_resizing",
    "restart",
]
