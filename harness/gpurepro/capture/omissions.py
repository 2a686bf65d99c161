"""What the dump has or refers to, a replay lacks, and an upgrade could depend on."""

import re

from gpurepro.capture.allowed.kinds import SURROUNDINGS
from gpurepro.capture.families import Family
from gpurepro.capture.inventory import Inventory, Key
from gpurepro.capture.originals import QUEUE_LABEL
from gpurepro.capturing.fields import is_kind, labels_of, mappings
from gpurepro.capturing.notes import Notes
from gpurepro.dump import Dump, Unread
from gpurepro.kube.templates import WORKLOAD_KINDS, pod_specs
from gpurepro.objects import Obj, dig, is_true

_REPLAYED = {*SURROUNDINGS, *WORKLOAD_KINDS}
_NEEDED = {kind for _, kind in _REPLAYED} - {"Namespace", "Pod", "ReplicaSet"} | {"Node"}
_OTHER_WORK = {"CronJob", "JobSet", "PyTorchJob", "TrainJob", "MPIJob", "RayCluster", "RayJob", "AppWrapper"}
_OWN_WEBHOOK = re.compile(r"(kueue|lws)-(webhook-service|(mutating|validating)-webhook-configuration)\Z")
_HOLD_NO_OBJECT = re.compile(r"empty\Z|not text\Z|too many log lines|only the logs of")
_UNUSED_PATH = re.compile(r"/api.*/(log|events|services|endpoints|endpointslices|persistentvolumeclaims)(\?.*)?")


def unread_objects(dump: Dump) -> list[Unread]:
    """The parts that were not read, and that could hold something to capture."""
    return [
        each
        for each in dump.unread
        if not (_HOLD_NO_OBJECT.match(each.reason) or _UNUSED_PATH.fullmatch(each.place.file))
    ]


def note_omissions(dump: Dump, inventory: Inventory, notes: Notes) -> None:
    """Comes last: an object that nothing has used or explained by now is not replayed."""
    if unread_objects(dump):
        reason = "they could not be read, so objects may be missing; `gpurepro diagnose` names them"
        notes.assume("parts of the dump", reason)
    for kind in sorted(inventory.nameless & {*_NEEDED, *_OTHER_WORK, "Pod"}):
        notes.assume(f"{kind} objects", "some have no usable name or API version, and are dropped")
    shown = {(key.kind, key.name) for key in inventory.objects}
    for kind in sorted(_NEEDED | _OTHER_WORK):
        if any((kind, row.name) not in shown for row in dump.rows(kind)):
            notes.assume(f"{kind} objects", "some are only rows of a table, and are dropped; add them with `-o yaml`")
    for key, obj in inventory.unexplained().items():
        if is_kind(key.kind) and (reason := _why_it_matters(key, obj, inventory)):
            notes.assume(key.described, reason)
        inventory.leave_out(key, "not replayed")


def _why_it_matters(key: Key, obj: Obj, inventory: Inventory) -> str:
    if key.kind.endswith("WebhookConfiguration"):
        return "it is dropped, so nothing that it changes or refuses is tried" if _may_intercept(key, obj) else ""
    if key.kind.endswith("AdmissionPolicy"):
        rules = mappings(obj, "spec", "matchConstraints", "resourceRules")
        return "it is dropped, so nothing that it changes or refuses is tried" if _may_match(rules) else ""
    if key[:2] == ("argoproj.io", "Application"):
        return "it is dropped, so Argo CD applies nothing in the replay"
    is_work = key.kind in _OTHER_WORK or QUEUE_LABEL in labels_of(obj) or any(pod_specs(obj.get("spec")))
    if not is_work or key in inventory.heads or len(inventory.lineage(key)) > 1:
        return ""
    has_ended = any(is_true(obj, end) for end in ("Succeeded", "Failed", "Complete", "Completed")) or dig(
        obj, "status", "jobDeploymentStatus"
    ) in ("Complete", "Failed")
    if has_ended or Family(key, replayable=False, members={key: obj}).is_system:
        return ""
    return "it is dropped: its kind is not replayed, and it has no Workload or pod for a Job to stand in for"


def _may_intercept(key: Key, configuration: Obj) -> bool:
    """Kueue's and LWS's own come with their releases."""
    webhooks = mappings(configuration, "webhooks")
    names = (key.name, *(str(dig(each, "clientConfig", "service", "name")) for each in webhooks))
    if any(map(_OWN_WEBHOOK.search, names)):
        return False
    return not webhooks or any(_may_match(mappings(each, "rules")) for each in webhooks)


def _may_match(rules: list[Obj]) -> bool:
    """Whether admission rules could apply to what is replayed. With none shown, they could."""
    return not rules or any(
        _covers(rule.get("apiGroups"), group) and _covers(rule.get("resources"), kind.lower())
        for rule in rules
        for group, kind in _REPLAYED
    )


def _covers(listed: object, name: str) -> bool:
    spellings = ("*", name, f"{name}s", f"{name}es", f"{name[:-1]}ies")
    return not isinstance(listed, list) or any(str(each).partition("/")[0] in spellings for each in listed)
