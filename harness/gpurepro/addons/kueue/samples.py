"""Sample work in each queue, of each kind that Kueue's settings name."""

from collections.abc import Iterator, Sequence

from gpurepro.addons.kueue.builders import QUEUE_LABEL
from gpurepro.addons.kueue.component import ADDON, CLUSTER_QUEUE, FLAVOR, GROUP, LOCAL_QUEUE
from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts
from gpurepro.causes.selectors import NAMESPACE_NAME, labels_meeting
from gpurepro.install.gates import configured
from gpurepro.model import Graph, Kind, KnownKinds, WorkloadType
from gpurepro.model.builders import GPU
from gpurepro.model.fields import items, mapping, quantity, word
from gpurepro.model.kinds import DEPLOYMENT, JOB, LIMIT_RANGE, NAMESPACE, group_kind_of
from gpurepro.objects import Obj, dig, name_of, namespace_of
from gpurepro.stack import AddonSpec, Stack
from gpurepro.versions import Version

_SAMPLE = "gpurepro-sample"
_SMALL = {"cpu": "10m", "memory": "1Mi", "ephemeral-storage": "1Mi"}
# The strictest Pod Security Standard, so that any namespace takes a sample.
_RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def sample_work(
    objects: Sequence[Obj], stack: Stack, version: Version, kinds: KnownKinds, artifacts: Artifacts
) -> list[Obj]:
    """Nothing, if a workload among the objects is queued. A queue that has to be made is written for `version`."""
    if any(kinds.is_workload(obj) and QUEUE_LABEL in str(obj) for obj in objects):
        return []
    api_version = f"{GROUP}/{'v1beta1' if version.within('<0.15') else 'v1beta2'}"
    made = [] if _of_kind(objects, CLUSTER_QUEUE) else _cluster_queue(api_version)
    flavors = {name_of(each): each for each in _of_kind(objects, FLAVOR)}
    types, work = _managed_types(stack, kinds, artifacts), []
    for index, queue in enumerate(_of_kind([*objects, *made], CLUSTER_QUEUE)):
        local = [
            each for each in _of_kind(objects, LOCAL_QUEUE) if word(each, "spec", "clusterQueue") == name_of(queue)
        ]
        if not local:
            managed = _managed_namespaces(stack.addons[ADDON.name], artifacts)
            labels = labels_meeting(dig(queue, "spec", "namespaceSelector"), *managed)
            namespace = labels.pop(NAMESPACE_NAME, f"{_SAMPLE}-{index}")
            if not any(name_of(each) == namespace for each in _of_kind([*objects, *made], NAMESPACE)):
                made.append(NAMESPACE.new(namespace, None, labels))
            local = [
                Kind(api_version, LOCAL_QUEUE.kind).new(
                    f"{_SAMPLE}-{index}", namespace, spec={"clusterQueue": name_of(queue)}
                )
            ]
            made += local
        for number, each in enumerate(local):
            ranges = [obj for obj in _of_kind(objects, LIMIT_RANGE) if namespace_of(obj) == namespace_of(each)]
            rules = [
                rule
                for obj in ranges
                for rule in items(obj, "spec", "limits")
                if rule.get("type") in ("Container", "Pod")
            ]
            floors = {name: least for rule in rules for name, least in mapping(rule, "min").items()}
            work += [_sample(known, f"{index}-{number}", each, queue, flavors, floors) for known in types]
    return [*made, *work]


def _managed_namespaces(spec: AddonSpec, artifacts: Artifacts) -> list[object]:
    """The selectors of those whose work Kueue sees: by its settings, and by webhooks that the user has narrowed."""
    patched = spec.manifests or (spec.helm and spec.helm.patches)
    rendered = installer_of(ADDON.name).rendered(spec, artifacts) if patched else []
    selectors = [hook.get("namespaceSelector") for obj in rendered for hook in items(obj, "webhooks")]
    return [configured(spec, artifacts, "managedJobsNamespaceSelector"), *selectors]


def _managed_types(stack: Stack, kinds: KnownKinds, artifacts: Artifacts) -> list[WorkloadType]:
    """Where the settings name none, a Job and one kind of each add-on."""
    spec = stack.addons[ADDON.name]
    own = spec.model_copy(update={"manifests": None}) if spec.helm else spec  # a rendering has the chart's defaults too
    named = configured(own, artifacts, "integrations", "frameworks")
    if isinstance(named, list):
        wanted = {str(each).rpartition("/")[2] for each in named}
        # A drain would end a bare pod for good, and that is no harm to a user who has none.
        wanted = wanted - {"pod"} | ({"deployment"} if "pod" in wanted else set())
        return [each for each in kinds.workloads if each.kind.kind.lower() in wanted]
    return [
        each
        for each in kinds.workloads
        if each.kind == JOB or any(each is own for component in kinds.components for own in component.workloads[:1])
    ]


def _sample(known: WorkloadType, suffix: str, local: Obj, queue: Obj, flavors: dict[str, Obj], floors: Obj) -> Obj:
    workload = known.sample(f"sample-{known.kind.kind.lower()}-{suffix}")
    metadata = workload["metadata"]
    metadata["namespace"] = namespace_of(local) or "default"
    metadata["labels"] = mapping(metadata, "labels") | {QUEUE_LABEL: name_of(local)}
    used = [
        flavors.get(word(each, "name"))
        for group in items(queue, "spec", "resourceGroups")
        for each in items(group, "flavors")
    ]
    taints = {word(taint, "key") for flavor in used for taint in items(flavor, "spec", "nodeTaints")}
    for pods in known.pod_sets(workload, Graph([workload])):
        if known.kind == DEPLOYMENT:  # so that the integration of pods alone will do
            pods.template["metadata"]["labels"][QUEUE_LABEL] = name_of(local)
        for container in items(pods.spec, "containers") if pods.path is not None else ():
            wants_gpu = GPU in str(container.get("resources"))
            amounts = dict(_requests(queue, wants_gpu))
            amounts |= {name: least for name, least in floors.items() if quantity(least) > quantity(amounts.get(name))}
            # Both, or a LimitRange's default request would exceed the limit.
            container["resources"] = {"requests": amounts, "limits": amounts}
            container["securityContext"] = _RESTRICTED
        pods.spec["tolerations"] = [
            *items(pods.spec, "tolerations"),
            *({"key": key, "operator": "Exists"} for key in sorted(taints)),
        ]
    return workload


def _requests(queue: Obj, wants_device: bool) -> Iterator[tuple[str, str]]:
    """A little of what it has quota for, so that the samples fit, and at most one device."""
    quotas = [
        each
        for group in items(queue, "spec", "resourceGroups")
        for flavor in items(group, "flavors")
        for each in items(flavor, "resources")
    ]
    covered = list(dict.fromkeys(word(each, "name") for each in quotas if quantity(each.get("nominalQuota"))))
    covered = covered or [word(each, "name") for each in quotas]  # it only borrows
    yield from ((name, amount) for name, amount in _SMALL.items() if name in covered)
    if devices := [name for name in covered if "/" in name and wants_device]:
        yield GPU if GPU in devices else devices[0], "1"


def _cluster_queue(api_version: str) -> list[Obj]:
    quota = [
        {"name": name, "nominalQuota": amount} for name, amount in ((GPU, "64"), ("cpu", "64"), ("memory", "64Gi"))
    ]
    group = {"coveredResources": [each["name"] for each in quota], "flavors": [{"name": _SAMPLE, "resources": quota}]}
    return [
        Kind(api_version, FLAVOR.kind).new(_SAMPLE),
        Kind(api_version, CLUSTER_QUEUE.kind).new(_SAMPLE, spec={"namespaceSelector": {}, "resourceGroups": [group]}),
    ]


def _of_kind(objects: Sequence[Obj], kind: Kind) -> list[Obj]:
    return [obj for obj in objects if group_kind_of(obj) == kind.group_kind]
