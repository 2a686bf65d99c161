"""All that a scenario file needs, besides its add-ons."""

from gpurepro.backends.base import Capability
from gpurepro.cluster import Cluster
from gpurepro.cluster.checks import (
    blocks_drain,
    drained,
    event,
    failed,
    gated,
    has_condition,
    has_field,
    logged,
    not_replaced,
    pending,
    rejected,
    replaced,
    running,
    terminating,
)
from gpurepro.kube.waiting import Check, Observation, absent, occurred, seen
from gpurepro.model.builders import GPU, deployment, disruption_budget, gpu_claim, job, pod, pod_group, pod_limit
from gpurepro.scenario import gangs, pages
from gpurepro.scenario.declaration import Affected, Scenario, UpgradeFrom
from gpurepro.scenario.pages import Page
from gpurepro.scenario.remedies import prevention, remedy, wrong_remedy
from gpurepro.stack import NodePool, Taint

__all__ = [
    "GPU",
    "Affected",
    "Capability",
    "Check",
    "Cluster",
    "NodePool",
    "Observation",
    "Page",
    "Scenario",
    "Taint",
    "UpgradeFrom",
    "absent",
    "blocks_drain",
    "deployment",
    "disruption_budget",
    "drained",
    "event",
    "failed",
    "gangs",
    "gated",
    "gpu_claim",
    "has_condition",
    "has_field",
    "job",
    "logged",
    "not_replaced",
    "occurred",
    "pages",
    "pending",
    "pod",
    "pod_group",
    "pod_limit",
    "prevention",
    "rejected",
    "remedy",
    "replaced",
    "running",
    "seen",
    "terminating",
    "wrong_remedy",
]
