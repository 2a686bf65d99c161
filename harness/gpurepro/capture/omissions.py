"""What the dump has or refers to, a replay lacks, and an upgrade could depend on."""

import re
from collections.abc import Set

from gpurepro.capture.families import is_system
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capturing.family import Family
from gpurepro.capturing.fields import described, is_kind
from gpurepro.capturing.inventory import Inventory
from gpurepro.dump import Dump, Unread
from gpurepro.kube.templates import pod_specs
from gpurepro.model import Key
from gpurepro.model.fields import items, word
from gpurepro.objects import Obj, is_true
from gpurepro.stack import KUBERNETES

_STORAGE = ("PersistentVolume", "PersistentVolumeClaim", "StorageClass")
"""A replay's volumes are empty stand-ins, whatever the cluster's are."""
_MADE_ANEW = ("Namespace", "Pod", "ReplicaSet")
_HOLD_NO_OBJECT = re.compile(r"empty\Z|not text\Z|too many log lines|only the logs of")
_UNUSED_PATH = re.compile(
    r"/api.*/(log|events|services|endpoints|endpointslices|leases|serviceaccounts|secrets|persistentvolumes|persistentvolumeclaims|storageclasses)(\?.*)?"
)


def unread_objects(dump: Dump) -> list[Unread]:
    """The parts that were not read, and that could hold something to capture."""
    return [
        each
        for each in dump.unread
        if not (_HOLD_NO_OBJECT.match(each.reason) or _UNUSED_PATH.fullmatch(each.place.file))
    ]


def note_omissions(inventory: Inventory, rules: Rulebook, installed: Set[str], heads: Set[Key]) -> None:
    """Comes last: an object that nothing has used or explained by now is not replayed.

    `heads` are the topmost objects of the pieces of work that were looked at.
    """
    dump, notes = inventory.dump, inventory.notes
    if unread_objects(dump):
        reason = "they could not be read, so objects may be missing; `gpurepro diagnose` names them"
        notes.assume("parts of the dump", reason)
    needed = {kind for _, kind in _replayed(rules)} - set(_MADE_ANEW) | {"Node", "CronJob", "ResourceSlice"}
    for kind in sorted(inventory.nameless & {*needed, "Pod"}):
        notes.assume(f"{kind} objects", "some have no usable name or API version, and are dropped")
    shown = {(key.kind, key.name) for key in inventory.objects}
    for kind in sorted(needed):
        if any((kind, row.name) not in shown for row in dump.rows(kind)):
            notes.assume(f"{kind} objects", "some are only rows of a table, and are dropped; add them with `-o yaml`")
    for key, obj in inventory.unexplained().items():
        if (
            is_kind(key.kind)
            and key not in heads
            and (reason := _why_it_matters(key, obj, inventory, rules, installed))
        ):
            notes.assume(described(key), reason)
        inventory.leave_out(key, "not replayed")


def _replayed(rules: Rulebook) -> set[tuple[str, str]]:
    kinds = {*rules.fields, *(each.kind.group_kind for each in rules.kinds.workloads)}
    return {(group, kind) for group, kind in kinds if kind not in _STORAGE}


def _why_it_matters(key: Key, obj: Obj, inventory: Inventory, rules: Rulebook, installed: Set[str]) -> str:
    untried = "it is dropped, so nothing that it changes or refuses is tried"
    if key.kind.endswith("WebhookConfiguration"):
        matches = [_may_match(items(each, "rules"), rules) for each in items(obj, "webhooks")]
        return untried if not _is_an_add_ons(key, obj, installed) and (any(matches) or not matches) else ""
    if key.kind.endswith("AdmissionPolicy"):
        return untried if _may_match(items(obj, "spec", "matchConstraints", "resourceRules"), rules) else ""
    if (hooks := rules.serving(obj)) and (loss := hooks.loss_in(obj)):
        return loss
    is_work = (
        key.kind == "CronJob" or any(each.is_queued(obj) for each in rules.hooks) or any(pod_specs(obj.get("spec")))
    )
    if not is_work or key[:2] in rules.dependencies or len(inventory.lineage(key)) > 1:
        return ""
    has_ended = any(is_true(obj, end) for end in ("Succeeded", "Failed", "Complete", "Completed"))
    if has_ended or is_system(Family(key, replayable=False, members={key: obj}), inventory, rules):
        return ""
    return "it is dropped: its kind is not replayed, and it has no pod for a Job to stand in for"


def _is_an_add_ons(key: Key, configuration: Obj, installed: Set[str]) -> bool:
    """Those come with their releases."""
    endings = "-webhook-service|-controller-manager|-(mutating|validating)-webhook-configuration"
    is_own = re.compile(rf"({'|'.join(map(re.escape, installed))})({endings})\Z").search
    services = [word(each, "clientConfig", "service", "name") for each in items(configuration, "webhooks")]
    return any(map(is_own, (key.name, *services))) or any(each in installed and each != KUBERNETES for each in services)


def _may_match(admission_rules: list[Obj], rules: Rulebook) -> bool:
    """Whether they could apply to what is replayed. With none shown, they could."""
    return not admission_rules or any(
        _covers(rule.get("apiGroups"), group) and _covers(rule.get("resources"), kind.lower())
        for group, kind in _replayed(rules)
        for rule in admission_rules
    )


def _covers(listed: object, name: str) -> bool:
    spellings = ("*", name, f"{name}s", f"{name}es", f"{name[:-1]}ies")
    return not isinstance(listed, list) or any(str(each).partition("/")[0] in spellings for each in listed)
