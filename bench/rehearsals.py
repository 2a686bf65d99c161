"""Rehearsals with drills and drains, and no scenarios."""

import statistics
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil
import yaml

from bench.fetching import fetch_for
from bench.measuring import GPUREPRO, Figure, memory_mib, timed
from bench.peer import peer_seconds
from gpurepro.addons import kueue, lws
from gpurepro.stack import default_stack

_EXAMPLE = Path(__file__).parent.parent / "docs" / "example" / "upgrade"


def of_the_example() -> Iterator[Figure]:
    route = _EXAMPLE / "today.yaml", _EXAMPLE / "next-month.yaml"
    fetch_for(*route)
    before = [peer_seconds() for _ in range(3)]
    seconds, _ = _rehearsed(*route)
    peer = statistics.median([*before, *(peer_seconds() for _ in range(3))])
    yield Figure("the peer, around the rehearsal", peer, "s")
    yield Figure("a rehearsal of the docs' example", seconds, "s")
    yield Figure("that rehearsal, against the peer", seconds / peer, "times", 100)


def of_a_fleet() -> Iterator[Figure]:
    (small, _), (large, memory) = _fleet(1), _fleet(10)
    yield Figure("a rehearsal of 20 nodes, 30 Jobs, 2 LWS and 4 queues", small, "s")
    yield Figure("a rehearsal of ten times that", large, "s")
    yield Figure("the larger rehearsal against the smaller", large / small, "times", 12)
    yield Figure("memory of the larger, with its control", memory, "MiB", 4096)


def _fleet(tenths: int) -> tuple[float, float]:
    """A third of the Jobs wait for quota."""
    site: Any = SimpleNamespace(stack=default_stack())  # all that the builders ask of a cluster
    queues = [f"team-{number}" for number in range(4 * tenths)]
    objects = [kueue.flavor(site)]
    for name in queues:
        objects += [kueue.cluster_queue(site, name, gpus=20), kueue.local_queue(site, name, cluster_queue=name)]
    objects += [kueue.job(f"job-{n}", gpus=4, queue=queues[n % len(queues)]) for n in range(30 * tenths)]
    objects += [lws.leader_worker_set(f"serve-{n}", size=2, gpus=4) for n in range(2 * tenths)]
    today = {
        "kubernetes": "1.33.4",
        "addons": {"kueue": "0.17.0", "lws": "0.10.0"},
        "nodes": [{"name": "h100", "count": 20 * tenths, "gpu": "H100"}],
        "manifests": ["platform.yaml"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "platform.yaml").write_text(yaml.safe_dump_all(objects))
        (folder / "from.yaml").write_text(yaml.safe_dump(today))
        (folder / "to.yaml").write_text("kubernetes: 1.34.3\naddons: {kueue: 0.19.1, lws: 0.10.0}\n")
        return _rehearsed(folder / "from.yaml", folder / "to.yaml")


def _rehearsed(*route: Path) -> tuple[float, float]:
    """Its seconds, and the most memory that all its processes held at once. Only a safe one gives a figure."""
    most, over = 0.0, threading.Event()

    def watch() -> None:
        nonlocal most
        while not over.wait(5):
            most = max(most, memory_mib(psutil.Process().children(recursive=True)))

    threading.Thread(target=watch, daemon=True).start()
    try:
        with tempfile.TemporaryDirectory() as out:
            return timed(*GPUREPRO, "upgrade", *route, "--no-scenarios", "--out", out).seconds, most
    finally:
        over.set()
