"""Reading dumps as the commands do, with every component's kinds."""

from gpurepro import dump
from gpurepro.addons.registry import known_kinds


def read_dump(*arguments, **options):
    return dump.read_dump(*arguments, **options, kinds=known_kinds())


def read_cluster(*arguments):
    return dump.read_cluster(*arguments, kinds=known_kinds())
