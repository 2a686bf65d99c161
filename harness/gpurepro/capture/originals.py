"""A workload as it was submitted, before the controllers changed it."""

from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import labels_of, only, replaced
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.scrubbing import scrubbed_template, shell_of
from gpurepro.model import WorkloadType
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import JOB, POD
from gpurepro.objects import Obj, merged, name_of

_OWN_SELECTOR = "gpurepro.io/workload"


def as_submitted(family: Family, inventory: Inventory, rules: Rulebook) -> Obj:
    original = family.members[family.head]
    known = rules.kinds.workload_type(original)
    assert known
    workload = _scrubbed(known.as_submitted(original), known, inventory)
    for hooks in rules.hooks:
        workload = hooks.restored(workload, family, inventory)
    if known.kind == JOB:
        return _rest_of(workload, number(original, "status", "succeeded"))
    return _selecting_itself(workload) if known.kind.group == "apps" else workload


def _scrubbed(workload: Obj, known: WorkloadType, inventory: Inventory) -> Obj:
    if known.kind == POD:
        return shell_of(workload) | {"spec": scrubbed_template(workload)["spec"]}
    for each in known.pod_sets(workload, inventory.graph):
        if each.path and each.template:
            workload = replaced(workload, each.path, scrubbed_template(each.template))
    if known.suspend and not known.is_suspended(workload) and mapping(workload, *known.suspend[:-1]):
        workload = replaced(workload, known.suspend, None)
    return workload | shell_of(workload)


def _rest_of(job: Obj, succeeded: int) -> Obj:
    """A Job near its end asks only for what is left."""
    changes: Obj = {
        "template": {"spec": {"restartPolicy": word(job, "spec", "template", "spec", "restartPolicy") or "Never"}}
    }
    if 0 < (left := number(job, "spec", "completions") - succeeded) < number(job, "spec", "parallelism", default=1):
        changes["parallelism"] = left
    return merged(job, {"spec": changes})


def _selecting_itself(workload: Obj) -> Obj:
    """The old selector may name a label that was scrubbed, and `describe` does not keep it at all."""
    selector = mapping(workload, "spec", "selector")
    keys = [*mapping(selector, "matchLabels"), *(word(each, "key") for each in items(selector, "matchExpressions"))]
    selected = only(labels_of(mapping(workload, "spec", "template")), keys)
    selected = selected or {_OWN_SELECTOR: name_of(workload)[:63].rstrip("-.")}
    labelled = merged(workload, {"spec": {"template": {"metadata": {"labels": selected}}}})
    return dict(replaced(labelled, ("spec", "selector"), {"matchLabels": selected}))
