"""What KubeRay tells `capture`. Entrypoints, runtime environments, start parameters and Serve's arguments stay out."""

from collections.abc import Sequence

from gpurepro.addons.kuberay.builders import RAY_CLUSTER, RAY_JOB, RAY_SERVICE
from gpurepro.capturing.controllers import SITE_VALUES, Controller, ControllerRules, Installation
from gpurepro.capturing.fields import filled
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.pods import PLACEMENT, REQUIREMENTS, TEMPLATE, image
from gpurepro.capturing.rules import (
    FLAG,
    KIND,
    LABEL_VALUE,
    LABELS,
    NUMBER,
    OTHER,
    Rule,
    always,
    each,
    inert,
    like,
    one_of,
)
from gpurepro.capturing.shown import Shown
from gpurepro.model import Kind
from gpurepro.objects import Obj

_GROUP: dict[str, Rule] = {
    "template": TEMPLATE,
    "rayStartParams": {OTHER: inert},  # older releases require the field
    **each("resources labels", inert),  # Ray's own, which only Ray reads
}
_WORKERS: Rule = {
    **_GROUP,
    "groupName": LABEL_VALUE,
    **each("replicas minReplicas maxReplicas numOfHosts idleTimeoutSeconds priority", NUMBER),
    "suspend": FLAG,
    "scaleStrategy": inert,
}
_CLUSTER: Rule = {
    "headGroupSpec": {**_GROUP, **each("headService serviceType enableIngress ingressOptions", inert)},
    "workerGroupSpecs": [_WORKERS],
    "rayVersion": like(r"\d{1,3}(\.\d{1,3}){1,2}"),
    **each("suspend enableInTreeAutoscaling", FLAG),
    "autoscalerOptions": {
        "resources": REQUIREMENTS,
        "image": image,
        "idleTimeoutSeconds": NUMBER,
        "upscalingMode": one_of("Default Aggressive Conservative"),
        "version": one_of("v1 v2"),
        OTHER: inert,
    },
    "upgradeStrategy": {"type": one_of("Recreate None")},
    **each("managedBy headServiceAnnotations authOptions networkPolicy", inert),
}
_DELETES = one_of("DeleteCluster DeleteWorkers DeleteSelf DeleteNone")
_DELETION_RULE: Rule = {
    "policy": _DELETES,
    "condition": {**each("jobStatus jobDeploymentStatus", one_of("SUCCEEDED FAILED Failed")), "ttlSeconds": NUMBER},
}
_JOB: Rule = {
    "entrypoint": always("true"),
    "rayClusterSpec": _CLUSTER,
    "clusterSelector": LABELS,
    "submitterPodTemplate": TEMPLATE,
    "submitterConfig": {"backoffLimit": NUMBER},
    "submissionMode": one_of("K8sJobMode HTTPMode InteractiveMode SidecarMode"),
    **each("suspend shutdownAfterJobFinishes", FLAG),
    **each("backoffLimit ttlSecondsAfterFinished", NUMBER),
    "deletionStrategy": {**each("onSuccess onFailure", {"policy": _DELETES}), "deletionRules": [_DELETION_RULE]},
    **each("activeDeadlineSeconds preRunningDeadlineSeconds managedBy metadata jobId runtimeEnvYAML", inert),
    **each("entrypointResources entrypointNumCpus entrypointNumGpus", inert),
}
_SERVICE: Rule = {
    "serveConfigV2": always("applications:\n- name: app\n  import_path: app:app\n"),
    "rayClusterConfig": _CLUSTER,
    "upgradeStrategy": {"type": one_of("NewCluster None")},
    **each("suspend excludeHeadPodFromServeSvc", FLAG),
    "rayClusterDeletionDelaySeconds": NUMBER,
    **each("serviceUnhealthySecondThreshold deploymentUnhealthySecondThreshold serveService managedBy", inert),
}
_WORKLOADS: dict[Kind, Fields] = {
    RAY_CLUSTER: {"spec": _CLUSTER},
    RAY_JOB: {"spec": _JOB},
    RAY_SERVICE: {"spec": _SERVICE},
}
_SHIPPED_GATES = {"RayClusterStatusConditions": True}
_HELM_VALUES: dict[str, Rule] = {
    **SITE_VALUES,
    **PLACEMENT,
    "replicas": NUMBER,
    "resources": REQUIREMENTS,
    "featureGates": [{"name": KIND, "enabled": FLAG}],
    "leaderElectionEnabled": FLAG,
}


def _shown_values(controller: Controller) -> Obj:
    switches = [{"name": gate, "enabled": on} for gate, on in controller.gates.items()]
    own = {"replicas": controller.replicas, "resources": controller.resources, "featureGates": switches}
    return filled(own) | controller.placement


class _KubeRay(CaptureHooks):
    workloads = _WORKLOADS
    controller = ControllerRules(
        weighty_flags=("batch-scheduler", "enable-batch-scheduler", "watch-namespace", "config"),
        helm_values=_HELM_VALUES,
        shown_values=_shown_values,
    )
    shown = Shown(
        fields="""
        rayClusterSpec rayClusterConfig headGroupSpec workerGroupSpecs groupName rayVersion submissionMode
        submitterPodTemplate upgradeStrategy
        """,
        marks=r"ray\.io/(cluster|identifier|group|node-type|is-ray-node|originated-from-(cr-name|crd)|serve)",
    )
    own_names = "kuberay-(operator|apiserver)"
    added_labels = r"ray\.io/(cluster|identifier|group|node-type|is-ray-node|originated-from-.*|serve)"

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        """The replay has its gates if they are among Helm's values, or are those of the release's manifests."""
        if "helm" in installation.settings or installation.gates == _SHIPPED_GATES:
            installation.gates = {}


CAPTURE = _KubeRay()
