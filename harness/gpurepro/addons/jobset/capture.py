"""What JobSet tells `capture`."""

from collections.abc import Sequence

from gpurepro.addons.jobset.builders import KIND
from gpurepro.capturing.controllers import SITE_VALUES, Controller, ControllerRules, Installation, configuration_rule
from gpurepro.capturing.fields import filled, only
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.pods import CLAIM_TEMPLATE, JOB_SPEC, MARKS, PLACEMENT, REQUIREMENTS
from gpurepro.capturing.rules import FLAG, KEY, NAME, NUMBER, Rule, each, inert, one_of
from gpurepro.capturing.rules import KIND as WORD
from gpurepro.capturing.shown import Shown
from gpurepro.model import Kind
from gpurepro.objects import Obj

_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
_FAILURE_RULE: Rule = {
    "name": KEY,
    "action": one_of(
        "FailJobSet RestartJobSet RestartJobSetAndIgnoreMaxRestarts RestartJob RestartJobAndIgnoreMaxRestarts"
    ),
    "onJobFailureReasons": [WORD],
    "targetReplicatedJobs": [NAME],
}
_JOBS: Rule = {
    **each("name groupName", NAME),
    "replicas": NUMBER,
    "dependsOn": [{"name": NAME, "status": one_of("Ready Complete")}],
    "template": {"metadata": MARKS, "spec": JOB_SPEC},
}
SPEC: Rule = {
    "replicatedJobs": [_JOBS],
    "network": {**each("enableDNSHostnames publishNotReadyAddresses", FLAG), "subdomain": NAME},
    "successPolicy": {"operator": one_of("All Any"), "targetReplicatedJobs": [NAME]},
    "failurePolicy": {
        "maxRestarts": NUMBER,
        "restartStrategy": one_of("Recreate BlockingRecreate InPlaceRestart"),
        "rules": [_FAILURE_RULE],
    },
    "startupPolicy": {"startupPolicyOrder": one_of("AnyOrder InOrder")},
    "suspend": FLAG,
    "coordinator": {"replicatedJob": NAME, **each("jobIndex podIndex", NUMBER)},
    "volumeClaimPolicies": [
        {"templates": [CLAIM_TEMPLATE], "retentionPolicy": {"whenDeleted": one_of("Delete Retain")}}
    ],
    **each("managedBy ttlSecondsAfterFinished", inert),
}
_WORKLOADS: dict[Kind, Fields] = {KIND: {"spec": SPEC}}
_HELM_VALUES: dict[str, Rule] = {
    **SITE_VALUES,
    "controller": {
        **SITE_VALUES,
        **PLACEMENT,
        "replicas": NUMBER,
        "resources": REQUIREMENTS,
        "leaderElection": {"enable": FLAG},
        "clientConnection": each("qps burst", NUMBER),
    },
}
_WRITTEN_BY_THE_CHART = {"apiVersion", "kind", "leaderElection", "metrics", "clientConnection"}


def _shown_values(controller: Controller) -> Obj:
    own = {"replicas": controller.replicas, "resources": controller.resources}
    return filled(
        {"controller": filled(own) | only(controller.configuration, ["clientConnection"]) | controller.placement}
    )


class _JobSet(CaptureHooks):
    workloads = _WORKLOADS
    annotations = {_EXCLUSIVE: KEY}
    controller = ControllerRules(
        configuration=configuration_rule(r"config\.jobset\.x-k8s\.io"),
        configured_in=">=0.8",
        helm_values=_HELM_VALUES,
        shown_values=_shown_values,
    )
    shown = Shown(
        fields="replicatedJobs groupName network startupPolicy startupPolicyOrder restartStrategy",
        sections="dependsOn coordinator",
        marks=(
            r"(alpha\.)?jobset\.sigs\.k8s\.io/(jobset-(name|uid)|replicatedjob-(name|replicas)|group-(name|replicas)"
            r"|job-(key|(global-|group-)?index)|global-replicas|restart-attempt|exclusive-topology)"
        ),
    )
    key_fields = (_EXCLUSIVE,)
    added_labels = r"jobset\.sigs\.k8s\.io/.*"

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        if "helm" in installation.settings and (installation.configuration or {}).keys() <= _WRITTEN_BY_THE_CHART:
            installation.configuration = None


CAPTURE = _JobSet()
