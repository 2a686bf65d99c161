"""The parts that start clusters."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil
import yaml

from bench.measuring import GPUREPRO, Figure, NoFigure, memory_mib, timed
from bench.peer import peer_seconds
from gpurepro.addons import kueue
from gpurepro.results import Run
from gpurepro.results.folder import RESULTS, ResultsFolder
from gpurepro.stack import default_stack

_RUNS = 5


def starting() -> Iterator[Figure]:
    def one_of_each() -> tuple[float, ...]:
        return (
            peer_seconds(),
            _one_cluster()[0],
            _one_cluster("kueue.quickStart=false")[0],
            *_one_cluster("kueue.quickStart=true"),
        )

    one_of_each()  # fetches what they need, and leaves their copies of etcd
    peer, bare, shipped, quick, memory = map(
        statistics.median, zip(*(one_of_each() for _ in range(_RUNS)), strict=True)
    )
    yield Figure("the peer, to one Ready node", peer, "s")
    for name, seconds, target in (
        ("a cluster with a Ready GPU node", bare, 1.0),
        ("Kueue admitting a Job", quick, 1.5),
        ("the same without quickStart", shipped, None),
    ):
        yield Figure(name, seconds, "s")
        yield Figure(f"{name}, against the peer", seconds / peer, "times", target)
    yield Figure("memory of one cluster with Kueue", memory, "MiB", 1024)


def scaling() -> Iterator[Figure]:
    (small, _), (large, memory) = _fleet(100), _fleet(1000)
    yield Figure("up --stack, 100 nodes and 100 Jobs", small, "s")
    yield Figure("up --stack, 1,000 nodes and 1,000 Jobs", large, "s")
    yield Figure("1,000 against 100", large / small, "times", 12)
    yield Figure("memory at 1,000", memory, "MiB", 3072)


def catalogue() -> Iterator[Figure]:
    timed(*GPUREPRO, "cache", "fetch", accept=(0, 3))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        before = [peer_seconds() for _ in range(_RUNS)]
        whole = timed(*GPUREPRO, "run", "--out", folder / "run").seconds
        after = [peer_seconds() for _ in range(_RUNS)]
        peer = statistics.median([*before, *after])
        yield Figure("the peer, before the catalogue", statistics.median(before), "s")
        yield Figure("the peer, after the catalogue", statistics.median(after), "s")
        rows = [row for row in ResultsFolder(folder / "run").load(RESULTS, Run).results if not row.skipped]
        items = sum(max(1, sum(bool(remedy.timeline) for remedy in row.remedies)) for row in rows)
        yield Figure(f"the catalogue: {len(rows)} scenarios, {items} items", whole, "s")
        yield Figure("the catalogue for each item, against the peer", whole / items / peer, "times", 1.5)
        (folder / "from.yaml").write_text("kubernetes: 1.33.4\naddons: {kueue: 0.17.0, lws: 0.7.0}\n")
        (folder / "to.yaml").write_text("kubernetes: 1.34.3\naddons: {kueue: 0.19.1, lws: 0.10.0}\n")
        timed(*GPUREPRO, "cache", "fetch", "--stack", folder / "from.yaml", accept=(0, 3))
        rehearsal = timed(
            *GPUREPRO, "upgrade", folder / "from.yaml", folder / "to.yaml", "--out", folder / "upgrade", accept=(0, 1)
        ).seconds
        yield Figure("a rehearsal of Kubernetes, Kueue and LWS, with scenarios", rehearsal, "s")
        yield Figure("the rehearsal against the catalogue", rehearsal / whole, "times", 1)


def _one_cluster(*settings: str) -> tuple[float, float]:
    began = time.monotonic()  # one clock for the whole machine, so the child's reading compares with ours
    ready, memory = timed(sys.executable, "-m", "bench.one_cluster", *settings).output.split()[-2:]
    return float(ready) - began, float(memory)


def _fleet(size: int) -> tuple[float, float]:
    stack = default_stack()
    site: Any = SimpleNamespace(stack=stack)  # all that the builders ask of a cluster
    queues = [kueue.flavor(site), kueue.cluster_queue(site, gpus=8 * size), kueue.local_queue(site)]
    jobs = [kueue.job(f"job-{number}", gpus=8) for number in range(size)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, env = Path(scratch), {"XDG_STATE_HOME": scratch}
        (folder / "jobs.yaml").write_text(yaml.safe_dump_all([*queues, *jobs]))
        written = {
            "kubernetes": stack.kubernetes.version,
            "addons": {"kueue": stack.versions["kueue"]},
            "nodes": [{"name": "h100", "count": size, "gpu": "H100"}],
            "manifests": ["jobs.yaml"],
        }
        (folder / "stack.yaml").write_text(yaml.safe_dump(written))
        others = set(psutil.pids())
        try:
            done = timed(*GPUREPRO, "up", "--stack", folder / "stack.yaml", env=env)
            if f"{size} of {size} workloads run" not in done.output:
                raise NoFigure(f"not every Job runs:\n{done.output}")
            [server] = [
                each for each in psutil.process_iter() if each.pid not in others and each.name() == "kube-apiserver"
            ]
            supervisor = server.parents()[0]
            return done.seconds, memory_mib([supervisor, *supervisor.children(recursive=True)])
        finally:
            timed(*GPUREPRO, "down", env=env)
