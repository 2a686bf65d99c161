"""What LWS tells `capture`."""

from collections.abc import Sequence

from gpurepro.addons.lws.builders import KIND
from gpurepro.capturing.controllers import SITE_VALUES, Controller, ControllerRules, Installation, configuration_rule
from gpurepro.capturing.fields import filled, only
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.pods import CLAIM_TEMPLATE, PLACEMENT, REQUIREMENTS, ROLLOUT, TEMPLATE
from gpurepro.capturing.rules import FLAG, KEY, NUMBER, OTHER, Rule, each, inert, one_of
from gpurepro.capturing.shown import Shown
from gpurepro.model import Kind
from gpurepro.objects import Obj

_SPEC: Rule = {
    "replicas": NUMBER,
    "rolloutStrategy": ROLLOUT,
    "startupPolicy": one_of("LeaderCreated LeaderReady"),
    "networkConfig": {"subdomainPolicy": one_of("Shared UniquePerReplica")},
    "leaderWorkerTemplate": {
        "size": NUMBER,
        "restartPolicy": one_of("Default None RecreateGroupOnPodRestart RecreateGroupAfterStart"),
        "subGroupPolicy": {"subGroupPolicyType": one_of("LeaderWorker LeaderExcluded"), "subGroupSize": NUMBER},
        **each("leaderTemplate workerTemplate", TEMPLATE),
        "volumeClaimTemplates": [CLAIM_TEMPLATE],
        OTHER: inert,
    },
    OTHER: inert,
}
_WORKLOADS: dict[Kind, Fields] = {KIND: {"spec": _SPEC}}
_TOPOLOGIES = tuple(
    f"leaderworkerset.sigs.k8s.io/{key}" for key in ("exclusive-topology", "subgroup-exclusive-topology")
)
_GANGS: dict[str, Rule] = {"gangSchedulingManagement": {"schedulerProvider": one_of("volcano kubernetes")}}
_HELM_VALUES: dict[str, Rule] = {
    **SITE_VALUES,
    **PLACEMENT,
    **_GANGS,
    "replicaCount": NUMBER,
    "resources": REQUIREMENTS,
    "enableDisaggregatedSet": FLAG,
}
_WRITTEN_BY_THE_CHART = {"apiVersion", "kind", "leaderElection", *_GANGS}


def _shown_values(controller: Controller) -> Obj:
    own = {"replicaCount": controller.replicas, **only(controller.configuration, _GANGS)}
    return filled(own | {"resources": controller.resources}) | controller.placement


class _Lws(CaptureHooks):
    workloads = _WORKLOADS
    annotations = dict.fromkeys(_TOPOLOGIES, KEY)
    controller = ControllerRules(
        configuration=configuration_rule(r"config\.lws\.x-k8s\.io") | _GANGS,
        configured_in=">=0.6",
        helm_values=_HELM_VALUES,
        shown_values=_shown_values,
    )
    shown = Shown(
        fields="leaderWorkerTemplate leaderTemplate workerTemplate startupPolicy subGroupPolicy subGroupPolicyType",
        sections="rolloutStrategy networkConfig",
        marks=(
            r"leaderworkerset\.(sigs\.k8s|gke)\.io/((leader-)?name|size|replicas|(sub)?group-(index|key|size)"
            r"|worker-index|template-revision-hash|(subgroup-)?exclusive-topology)"
        ),
        settings="schedulerProvider",
    )
    key_fields = _TOPOLOGIES
    added_labels = r"leaderworkerset\.sigs\.k8s\.io/.*"

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        if "helm" in installation.settings and (installation.configuration or {}).keys() <= _WRITTEN_BY_THE_CHART:
            installation.configuration = None


CAPTURE = _Lws()
