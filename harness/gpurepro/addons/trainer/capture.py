"""What Trainer tells `capture`: a TrainJob is replayed with its runtime."""

from collections.abc import Iterable, Iterator, Sequence

from gpurepro.addons.jobset.builders import KIND as JOB_SET
from gpurepro.addons.jobset.capture import SPEC as JOB_SET_SPEC
from gpurepro.addons.trainer.builders import CLUSTER_RUNTIME, RUNTIME, STEP_LABEL, TRAIN_JOB, training_runtime
from gpurepro.capturing.controllers import SITE_VALUES, Controller, ControllerRules, Installation, configuration_rule
from gpurepro.capturing.fields import described, filled, only
from gpurepro.capturing.hooks import CaptureHooks, Fields
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.pods import CONTAINER_RESOURCES, MARKS, PLACEMENT, POD_SPEC, REQUIREMENTS, image
from gpurepro.capturing.rules import FLAG, GATES, KEY, NAME, NUMBER, OTHER, Entries, Rule, each, inert, like, one_of
from gpurepro.capturing.shown import Shown
from gpurepro.model import Key, Kind
from gpurepro.model.fields import mapping, word
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj, name_of, namespace_of

_PROCESSES = like(r"\d{1,4}|auto|cpu|gpu")
_POD_PATCH: dict[str, Rule] = {
    **only(POD_SPEC, ("nodeSelector", "affinity", "tolerations", "schedulingGates", "serviceAccountName", "volumes")),
    OTHER: inert,
}
_TEMPLATE_PATCH: dict[str, Rule] = {"metadata": MARKS, "spec": _POD_PATCH}
_JOBS_PATCH: Rule = {"name": NAME, "template": {"metadata": MARKS, "spec": {"template": _TEMPLATE_PATCH}}}
_TARGETS: dict[str, Rule] = {"targetJobs": [{"name": NAME}]}
_JOB: Rule = {
    "runtimeRef": {"name": NAME, "apiGroup": NAME, "kind": one_of(f"{RUNTIME.kind} {CLUSTER_RUNTIME.kind}")},
    "trainer": {
        "image": image,
        "numNodes": NUMBER,
        "numProcPerNode": _PROCESSES,
        "resourcesPerNode": CONTAINER_RESOURCES,
        **each("command args env", inert),
    },
    "suspend": FLAG,
    # Each minor release has had its own field for these.
    "runtimePatches": [
        {
            "manager": KEY,
            "time": inert,
            "trainingRuntimeSpec": {"template": {"metadata": MARKS, "spec": {"replicatedJobs": [_JOBS_PATCH]}}},
        }
    ],
    "podTemplateOverrides": [_TARGETS | _TEMPLATE_PATCH],
    "podSpecOverrides": [_TARGETS | _POD_PATCH],
    # An initializer's addresses and variables can hold credentials. Its Job is the runtime's, and runs without them.
    **each("initializer labels annotations managedBy activeDeadlineSeconds", inert),
}
_RUNTIME: Rule = {
    "mlPolicy": {
        "numNodes": NUMBER,
        **each("torch flux", {"numProcPerNode": _PROCESSES}),
        **each("jax xgboost", {}),
        "mpi": {
            "numProcPerNode": _PROCESSES,
            "mpiImplementation": one_of("OpenMPI Intel MPICH"),
            "runLauncherAsNode": FLAG,
            "sshAuthMountPath": inert,
        },
    },
    "template": {"metadata": MARKS, "spec": JOB_SET_SPEC},
}
_WORKLOADS: dict[Kind, Fields] = {TRAIN_JOB: {"spec": _JOB}}
_RUNTIMES: dict[Kind, Fields] = {CLUSTER_RUNTIME: {"spec": _RUNTIME}, RUNTIME: {"spec": _RUNTIME}}
_CONFIGURATION: dict[str, Rule] = {
    **configuration_rule(r"config\.trainer\.kubeflow\.org"),
    "controller": {"groupKindConcurrency": Entries(KEY, NUMBER)},
    "statusServer": inert,
}
_HELM_VALUES: dict[str, Rule] = {
    **SITE_VALUES,
    **each("jobset runtimes", inert),  # the stack has JobSet itself, and the runtimes that are used are captured
    "manager": {
        **SITE_VALUES,
        **PLACEMENT,
        "replicas": NUMBER,
        "resources": REQUIREMENTS,
        "config": {"featureGates": GATES, OTHER: inert},
    },
    "webhook": {"failurePolicy": one_of("Fail Ignore")},
}


def _shown_values(controller: Controller) -> Obj:
    gates = filled(only(controller.configuration, ["featureGates"]))
    own = filled({"replicas": controller.replicas, "resources": controller.resources, "config": gates})
    return filled({"manager": own | controller.placement})


def _runtime_key(job: Obj) -> Key:
    kind = RUNTIME if word(job, "spec", "runtimeRef", "kind") == RUNTIME.kind else CLUSTER_RUNTIME
    return Key(*kind.group_kind, namespace_of(job) * kind.namespaced, word(job, "spec", "runtimeRef", "name"))


class _Trainer(CaptureHooks):
    workloads = _WORKLOADS
    dependencies = _RUNTIMES
    shown = Shown(
        fields="trainer runtimePatches manager trainingRuntimeSpec mlPolicy",
        sections="runtimeRef resourcesPerNode",
        marks=r"trainer\.kubeflow\.org/(trainjob-ancestor-step|framework)",
    )
    controller = ControllerRules(
        configuration=_CONFIGURATION, configured_in=">=2.1", helm_values=_HELM_VALUES, shown_values=_shown_values
    )

    def labels_read(self, objects: Sequence[Obj], *, installed: bool) -> Iterable[str]:
        return STEP_LABEL, "trainer.kubeflow.org/framework", "trainer.kubeflow.org/support"

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        if "helm" in installation.settings:
            installation.configuration = None  # its chart writes it

    def references(self, obj: Obj) -> Iterable[Key]:
        return [_runtime_key(obj)] if group_kind_of(obj) == TRAIN_JOB.group_kind else []

    def implied(self, inventory: Inventory) -> Iterator[Obj]:
        """No TrainJob can be made without its runtime. Its JobSet shows what that held, and else a plain one serves."""
        for job in inventory.graph.of_kind(TRAIN_JOB):
            if (key := _runtime_key(job)) not in inventory.objects:
                made = inventory.graph.find(JOB_SET, name_of(job), namespace_of(job))
                plain = training_runtime(key.name)["spec"]
                jobs = only(mapping(made, "spec"), ["replicatedJobs"])
                spec = plain | {"template": {"spec": jobs}} if jobs else plain
                yield Kind(job["apiVersion"], key.kind).new(key.name, key.namespace, spec=spec)

    def for_replay(self, kept: Obj, original: Obj, inventory: Inventory) -> Obj:
        if (key := Key.of(original)) not in inventory.objects:
            reason = f"it is not in the dump, so one stands in; add `kubectl get {key.kind.lower()}s -A -o yaml`"
            inventory.notes.assume(described(key), reason)
        return kept


CAPTURE = _Trainer()
