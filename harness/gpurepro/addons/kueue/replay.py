"""What a replay has to know of Kueue: where it sends pods, and who passes its admission checks."""

from collections import defaultdict

from gpurepro.addons.kueue import provisioning
from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.component import (
    ADDON,
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    FLAVOR,
    LOCAL_QUEUE,
    TOPOLOGY,
    WORKLOAD,
)
from gpurepro.artifacts import Artifacts
from gpurepro.causes.selectors import NAMESPACE_NAME, labels_meeting
from gpurepro.install.gates import configured
from gpurepro.install.replay_hooks import ReplayHooks
from gpurepro.kube.api import Api
from gpurepro.model import Graph
from gpurepro.model.fields import items, word
from gpurepro.objects import Obj, dig, is_true, name_of, namespace_of, timestamp
from gpurepro.stack import Stack
from gpurepro.stack.captured import listed_in

PASSED_CHECKS = "gpurepro.io/passed-checks"
"""On a captured workload: the admission checks that were Ready for it."""


class _KueueReplay(ReplayHooks):
    def node_labels(self, workload: Obj, manifests: Graph) -> list[dict[str, str]]:
        flavors = manifests.of_kind(FLAVOR) if QUEUE_LABEL in str(workload) else []
        return [dict(dig(flavor, "spec", "nodeLabels", default={})) for flavor in flavors]

    def topology_labels(self, manifests: Graph) -> list[str]:
        levels = [level for each in manifests.of_kind(TOPOLOGY) for level in items(each, "spec", "levels")]
        return [word(level, "nodeLabel") for level in levels]

    def namespace_labels(self, manifests: Graph, stack: Stack, artifacts: Artifacts) -> dict[str, dict[str, str]]:
        local, spec = manifests.of_kind(LOCAL_QUEUE), stack.addons.get(ADDON.name)
        managed = configured(spec, artifacts, "managedJobsNamespaceSelector") if spec and local else None
        selectors = {name_of(each): dig(each, "spec", "namespaceSelector") for each in manifests.of_kind(CLUSTER_QUEUE)}
        asked = defaultdict(list)
        for queue in local:
            asked[namespace_of(queue) or "default"].append(selectors.get(word(queue, "spec", "clusterQueue")))
        return {
            namespace: {key: value for key, value in labels_meeting(managed, *own).items() if key != NAMESPACE_NAME}
            for namespace, own in asked.items()
        }

    def play_absent_controllers(self, api: Api, live: Graph) -> None:
        if live.of_kind(ADMISSION_CHECK) and provisioning.is_stood_in_for(api):
            provisioning.grant_all(api)
        for workload in live.of_kind(WORKLOAD):
            passed = {name for owner in live.lineage(workload) for name in listed_in(owner, PASSED_CHECKS)}
            checks = items(workload, "status", "admissionChecks")
            due = [each for each in checks if each["name"] in passed and each["state"] == "Pending"]
            if due and is_true(workload, "QuotaReserved"):
                now = timestamp()
                ready = {"state": "Ready", "message": "as it was captured", "lastTransitionTime": now}
                states = [each | ready if each in due else each for each in checks]
                api.patch(workload, {"status": {"admissionChecks": states}}, subresource="status")


HOOKS = _KueueReplay()
