"""Kueue's objects, and how they refer to each other."""

import re
from collections import defaultdict

from gpurepro.addons.kueue.component import TRACES
from gpurepro.dump import Found
from gpurepro.model.fields import items, quantity, word
from gpurepro.objects import Obj, is_deleting, is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import About
from gpurepro.signs.fields import owner

GROUP = "kueue.x-k8s.io"
QUEUE_LABEL = f"{GROUP}/queue-name"
KUEUE = TRACES.mentioned
GPU = r"gpu|nvidia|accelerator"
WAITING = "a waiting Workload"
"""The subject of a ticket's hits, where no object tells one Workload from another."""


def _made_for(name: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"(job|pod)-(.+)-[0-9a-f]{5}", name)
    return (match[1].title(), match[2]) if match else None


def has_quota(workload: Obj) -> bool:
    return is_true(workload, "QuotaReserved") or is_true(workload, "Admitted")


WORKLOAD = About(
    "Workload",
    lambda found: has_quota(found.obj) or is_true(found.obj, "Finished"),
    lambda row: bool(row["RESERVED IN"] or row["ADMITTED BY"] or "True" in (row["ADMITTED"], row["FINISHED"])),
    ("QuotaReserved", "Admitted"),
    made_for=lambda event: _made_for(event.name),
    # A Job that is submitted again gets a Workload with another suffix.
    suffix=r"-[0-9a-f]{5}$",
    collected_with="LocalQueue",
)


CLUSTER_QUEUE = About("ClusterQueue", lambda found: is_true(found.obj, "Active"), lambda row: False)


def borrows(cluster_queue: Found) -> bool:
    reserved = items(cluster_queue.obj, "status", "flavorsReservation")
    return any(quantity(each.get("borrowed")) for flavor in reserved for each in items(flavor, "resources"))


def in_play(case: Case) -> bool:
    return case.mentions(KUEUE) or any(table.kind == "Workload" for table in case.dump.tables)


def workloads(case: Case) -> list[Found]:
    return case.dump.of_kind("Workload", GROUP)


def holds_quota(workload: Found) -> bool:
    return has_quota(workload.obj) and not is_true(workload.obj, "Finished") and not is_deleting(workload.obj)


def workloads_by_owner(case: Case) -> dict[tuple[str, str, str], Found]:
    return {(each.namespace, *owner(each)): each for each in sorted(workloads(case), key=holds_quota)}


def holders_by_queue(case: Case) -> dict[str, list[Found]]:
    holders = defaultdict(list)
    for workload in filter(holds_quota, workloads(case)):
        holders[queue_of(case, workload)].append(workload)
    return holders


def queue_of(case: Case, workload: Found) -> str:
    """Its ClusterQueue's name; or its LocalQueue's, with the namespace, if the dump does not link the two."""
    name = word(workload.obj, "spec", "queueName")
    local = case.named("LocalQueue", workload.namespace, name)
    return word(local.obj, "spec", "clusterQueue") if local else name and f"{workload.namespace}/{name}"


def flavors_of(cluster_queue: Found) -> list[Obj]:
    groups = items(cluster_queue.obj, "spec", "resourceGroups")
    return [flavor for group in groups for flavor in items(group, "flavors")]
