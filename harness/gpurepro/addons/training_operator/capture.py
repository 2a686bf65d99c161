"""What the training operator tells `capture`."""

from gpurepro.addons.training_operator.builders import FRAMEWORKS, Framework
from gpurepro.capturing.controllers import ControllerRules
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.pods import TEMPLATE
from gpurepro.capturing.rules import FLAG, NAME, NUMBER, RESOURCES, Entries, Rule, each, inert, like, one_of
from gpurepro.capturing.shown import Shown

_ROLES = "Master Worker PS Chief Evaluator Launcher Scheduler Server Tuner TunerTracker TunerServer"
_ROLE_NAME = like(f"(?i:{'|'.join(_ROLES.split())})")
_ROLE: Rule = {"replicas": NUMBER, "restartPolicy": one_of("Always OnFailure Never ExitCode"), "template": TEMPLATE}
_CLEANS = one_of("All Running None")
_SPEC: dict[str, Rule] = {
    "runPolicy": {
        "suspend": FLAG,
        "cleanPodPolicy": _CLEANS,
        "backoffLimit": NUMBER,
        "schedulingPolicy": {
            **each("minAvailable scheduleTimeoutSeconds", NUMBER),
            **each("queue priorityClass", NAME),
            "minResources": RESOURCES,
        },
        **each("ttlSecondsAfterFinished activeDeadlineSeconds managedBy", inert),
    },
    "elasticPolicy": {
        **each("minReplicas maxReplicas maxRestarts nProcPerNode", NUMBER),
        "rdzvBackend": one_of("c10d etcd etcd-v2"),
        "standalone": FLAG,
        **each("rdzvPort rdzvHost rdzvId rdzvConf", inert),
    },
    "nprocPerNode": like(r"\d{1,4}|auto|cpu|gpu"),
    "successPolicy": one_of("AllWorkers"),
    "enableDynamicWorker": FLAG,
    "slotsPerWorker": NUMBER,
    "cleanPodPolicy": _CLEANS,
    "mainContainer": NAME,
    "jobMode": one_of("MXTrain MXTune"),
}


def _fields(framework: Framework) -> Fields:
    return {"spec": _SPEC | {framework.roles_field: Entries(_ROLE_NAME, _ROLE)}}


class _TrainingOperator(CaptureHooks):
    workloads = {each.kind: _fields(each) for each in FRAMEWORKS}
    controller = ControllerRules(weighty_flags=("gang-scheduler-name", "enable-scheme", "namespace"))
    shown = Shown(
        fields=" ".join((_ROLES, "runPolicy cleanPodPolicy", *(each.roles_field for each in FRAMEWORKS))),
        marks=r"training\.kubeflow\.org/(job-(name|role)|replica-(type|index)|operator-name)",
    )
    own_names = "training-operator$"
    added_labels = r"training\.kubeflow\.org/.*"


CAPTURE = _TrainingOperator()
