"""The default drill of the docs' example platform, and of one with ten times its workloads."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from bench.fetching import fetch_for
from bench.measuring import GPUREPRO, Figure, timed
from bench.peer import peer_seconds
from gpurepro.objects import merged, name_of

_EXAMPLE = Path(__file__).parent.parent / "docs" / "example" / "platform"
_RUNS = 5


def example() -> Iterator[Figure]:
    fetch_for(_EXAMPLE / "stack.yaml")
    before = [peer_seconds() for _ in range(_RUNS)]
    once, tenfold = _drill(1), _drill(10)
    peer = statistics.median([*before, *(peer_seconds() for _ in range(_RUNS))])
    yield Figure("the peer, around the drills", peer, "s")
    yield Figure("a drill of the example platform", once, "s")
    yield Figure("the drill against the peer", once / peer, "times", 100)
    yield Figure("a drill of ten times as many like workloads", tenfold, "s")
    yield Figure("ten times against once", tenfold / once, "times", 2)


def _drill(times: int) -> float:
    """It finds a fault of that Kubernetes, so the time includes confirming and shrinking one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(_EXAMPLE, Path(scratch) / "platform")
        workloads = list(yaml.safe_load_all((folder / "workloads.yaml").read_text()))
        more = [
            merged(each, {"metadata": {"name": f"{name_of(each)}{number}"}})
            for number in range(1, times)
            for each in workloads
        ]
        (folder / "workloads.yaml").write_text(yaml.safe_dump_all([*workloads, *more]))
        stack = yaml.safe_load((folder / "stack.yaml").read_text())
        stack["nodes"] = [pool | {"count": pool["count"] * times} for pool in stack["nodes"]]
        (folder / "stack.yaml").write_text(yaml.safe_dump(stack))
        return timed(*GPUREPRO, "drill", folder / "stack.yaml", "--out", Path(scratch) / "out", accept=(0, 1)).seconds
