"""The parts that need no cluster."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import GPUREPRO, Figure, timed
from gpurepro.model.builders import pod
from gpurepro.objects import merged

_TICKET = "My Job never starts. Its Workload says: LocalQueue research doesn't exist. We run Kueue v0.17.0.\n"
_LOG_LINE = (
    '{{"level":"info","ts":"2026-01-01T00:00:00Z","msg":"Reconciling Job","job":{{"name":"job-{}"}},"pad":"{}"}}\n'
)
_PODS_A_MEGABYTE = 60


def listing() -> Iterator[Figure]:
    yield Figure("gpurepro list", statistics.median(timed(*GPUREPRO, "list").seconds for _ in range(7)), "s", 0.5)


def tickets_and_bundles() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ticket.txt").write_text(_TICKET)
        ticket = statistics.median(timed(*GPUREPRO, "diagnose", folder / "ticket.txt").seconds for _ in range(7))
        yield Figure("diagnose, a ticket", ticket, "s", 1)
        small, large = (timed(*GPUREPRO, "diagnose", _bundle(folder / str(size), size)) for size in (50, 500))
    yield Figure("diagnose, a bundle of 50 MB", small.seconds, "s")
    yield Figure("diagnose, a bundle of 500 MB", large.seconds, "s", 60)
    yield Figure("diagnose, 500 MB against 50 MB", large.seconds / small.seconds, "times", 11)
    yield Figure("diagnose, peak memory at 500 MB", large.peak_mib, "MiB", 500)


def _bundle(folder: Path, megabytes: int) -> Path:
    """A namespace for each megabyte: running pods, their events, and a controller's log. One Workload is stuck."""
    for number in range(megabytes):
        name = f"team-{number}"
        (namespace := folder / name).mkdir(parents=True)
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        pods = [
            merged(
                pod(f"work-{index}", namespace=name, gpus=1), {"metadata": {"uid": f"{name}-{index}"}, "status": status}
            )
            for index in range(_PODS_A_MEGABYTE)
        ]
        events = [
            {
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"name": each["metadata"]["name"], "namespace": name},
                "involvedObject": {"kind": "Pod", **each["metadata"]},
                "reason": "Scheduled",
                "message": f"Successfully assigned {name}/{each['metadata']['name']} to gpu-{number}",
            }
            for each in pods
        ]
        written = 0
        for file, items in (("pods.json", pods), ("events.json", events)):
            written += (namespace / file).write_text(
                json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4)
            )
        lines = (10**6 - written) // len(_LOG_LINE.format(1000, "x" * 100)) + 1
        (namespace / "manager.log").write_text("".join(_LOG_LINE.format(1000 + n, "x" * 100) for n in range(lines)))
    held = {
        "type": "QuotaReserved",
        "status": "False",
        "reason": "Inadmissible",
        "message": "LocalQueue a doesn't exist",
    }
    workload = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "w", "namespace": "n"}}
    (folder / "workload.json").write_text(
        json.dumps(workload | {"spec": {"queueName": "a"}, "status": {"conditions": [held]}})
    )
    return folder
