"""Starts one cluster in a fresh interpreter, and prints when it was ready and its memory then."""

import sys
import time

import psutil

from bench.measuring import memory_mib
from gpurepro.addons import kueue
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import start
from gpurepro.stack import NodePool, default_stack, parse_settings, with_settings


def main(assignments: list[str]) -> None:
    """With Kueue if there is a setting for it, as `--set` takes them."""
    stack = with_settings(default_stack(), parse_settings(assignments, ["kueue"]))
    addons = {"kueue": stack.addons["kueue"]} if assignments else {}
    stack = stack.model_copy(update={"addons": addons, "nodes": (NodePool(name="gpu", gpu="H100"),)})
    with provisioned(stack, KwokBackend, Artifacts()) as cluster:
        start(cluster)
        if addons:
            kueue.create_queue(cluster)
            cluster.create(kueue.job("first", gpus=1))
            cluster.wait_for(lambda: kueue.admitted(cluster, "first"), "the Job to be admitted")
        print(time.monotonic(), memory_mib(psutil.Process().children(recursive=True)))


main(sys.argv[1:])
