"""What Kueue's Workloads say of a piece of work: where it stands, and what it asked for before admission."""

from gpurepro.addons.kueue.builders import PRIORITY_LABEL, QUEUE_LABEL
from gpurepro.addons.kueue.component import GROUP, WORKLOAD
from gpurepro.addons.kueue.replay import PASSED_CHECKS
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import filled, is_name, labels_of, only, replaced
from gpurepro.capturing.hooks import Admission
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.scrubbing import scrubbed_template
from gpurepro.capturing.stand_ins import Shape, averaged, job_of, merged_shapes
from gpurepro.model import PodSet
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.objects import Obj, condition, dig, is_true


def records_of(family: Family) -> list[Obj]:
    """Those that have not ended."""
    return [each for each in family.of_kind(WORKLOAD) if not is_true(each, "Finished")]


def admission(family: Family) -> Admission | None:
    if not (records := records_of(family)):
        return None
    reserved = [each for each in records if is_true(each, "QuotaReserved")]
    times = (word(condition(each, "QuotaReserved"), "lastTransitionTime") for each in reserved)
    checks = [check for each in reserved for check in items(each, "status", "admissionChecks")]
    passed = {word(each, "name") for each in checks} - {word(x, "name") for x in checks if x.get("state") != "Ready"}
    deactivated = all(dig(each, "spec", "active") is False for each in records)
    return Admission(
        reserved=bool(reserved),
        whole=len(reserved) == len(records),
        since=min(filter(None, times), default=""),
        runs=all(is_true(x, "Admitted") and condition(x, "PodsReady").get("status") != "False" for x in records),
        left_out="deactivated in Kueue, which a replay would undo" * deactivated,
        annotations=filled({PASSED_CHECKS: ",".join(sorted(filter(is_name, passed)))}),
    )


def before_admission(workload: Obj, family: Family, inventory: Inventory) -> Obj:
    known = inventory.kinds.workload_type(workload)
    assert known
    asked = [each for record in records_of(family) for each in items(record, "spec", "podSets")]
    for pod_set in known.pod_sets(workload, inventory.graph):
        if pod_set.path is not None and pod_set.template:
            workload = replaced(workload, pod_set.path, _unassigned(pod_set, asked))
    if asked and QUEUE_LABEL in labels_of(workload) and known.suspend and known.is_suspended(workload):
        workload = replaced(workload, known.suspend, None)  # Kueue's doing, not its owner's
    if workload["kind"] == "Job" and asked and "minCount" in asked[0]:  # partial admission lowers it
        workload = replaced(workload, ("spec", "parallelism"), number(asked[0], "count", default=1))
    if patches := items(workload, "spec", "runtimePatches"):
        # Where the templates lie in another object, it writes what it would add to them here.
        others = [each for each in patches if not word(each, "manager").startswith(f"{GROUP}/")]
        workload = replaced(workload, ("spec", "runtimePatches"), others or None)
    return workload


def _unassigned(pod_set: PodSet, asked: list[Obj]) -> Obj:
    """Without the flavor's node labels and tolerations, which would tie the replay to that flavor."""
    template = _ungated(pod_set.template)
    if dig(template, "metadata", "annotations", f"{GROUP}/pod-suspending-parent"):
        # Kueue made these pods a group, under a name that it will derive anew.
        return _without_marks(template, f"{GROUP}/pod-group-")
    named = [each for each in asked if word(each, "name") == pod_set.name.lower()]
    # A pod group has a pod set for each shape of pod. This pod's is the most exact one that it extends.
    specs = [scrubbed_template(mapping(each, "template"))["spec"] for each in named or asked]
    if not (fitting := [each for each in specs if _extends(pod_set.spec, each)]):
        return template
    original = max(fitting, key=lambda each: len(mapping(each, "nodeSelector")) + len(items(each, "tolerations")))
    placement = {key: original.get(key) for key in ("nodeSelector", "tolerations")}
    return template | {"spec": filled(template["spec"] | placement)}


def _extends(spec: Obj, asked: Obj) -> bool:
    selector, tolerations = mapping(spec, "nodeSelector"), items(spec, "tolerations")
    return (
        "containers" in asked
        and all(selector.get(key) == value for key, value in mapping(asked, "nodeSelector").items())
        and all(each in tolerations for each in items(asked, "tolerations"))
    )


def _ungated(template: Obj) -> Obj:
    gates = [
        each for each in items(template, "spec", "schedulingGates") if not word(each, "name").startswith(f"{GROUP}/")
    ]
    return dict(replaced(template, ("spec", "schedulingGates"), gates or None))


def _without_marks(template: Obj, prefix: str, but: tuple[str, ...] = ()) -> Obj:
    for part in ("labels", "annotations"):
        marks = mapping(template, "metadata", part).items()
        kept = {key: value for key, value in marks if not str(key).startswith(prefix) or key.startswith(but)}
        template = replaced(template, ("metadata", part), kept or None)
    return template


def stand_ins(family: Family) -> list[Obj]:
    if jobs := [job for record in records_of(family) for job in _from_record(record)]:
        return jobs
    labels = only(labels_of(family.pods[0]), (QUEUE_LABEL, PRIORITY_LABEL)) if family.pods else {}
    return [job_of(shape, labels) for shape in _shapes([(pod, 1) for pod in family.pods])]


def _from_record(record: Obj) -> list[Obj]:
    done = {word(each, "name"): number(each, "count") for each in items(record, "status", "reclaimablePods")}
    shapes = _shapes(
        [
            (mapping(each, "template"), number(each, "count", default=1) - done.get(word(each, "name"), 0))
            for each in items(record, "spec", "podSets")
        ]
    )
    if len(shapes) > 1 and not is_true(record, "QuotaReserved"):
        shapes = [averaged(shapes)]
    labels = {QUEUE_LABEL: dig(record, "spec", "queueName"), PRIORITY_LABEL: workload_priority_class(record)}
    return [job_of(shape, {key: name for key, name in labels.items() if is_name(name)}) for shape in shapes]


def _shapes(sources: list[Shape]) -> list[Shape]:
    """Kueue has to take these pods for the Job's, not for a group of their own."""
    but = (f"{GROUP}/podset-",)
    return merged_shapes((_without_marks(_ungated(template), f"{GROUP}/", but), count) for template, count in sources)


def workload_priority_class(record: Obj) -> str:
    spec = mapping(record, "spec")
    if dig(spec, "priorityClassRef", "kind") == "WorkloadPriorityClass":
        return word(spec, "priorityClassRef", "name")
    return word(spec, "priorityClassName") * (spec.get("priorityClassSource") == f"{GROUP}/workloadpriorityclass")
