"""What an upgrade of LWS does to LeaderWorkerSets that nobody changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gpurepro.addons.lws.signs.objects import LWS, PREFIX
from gpurepro.dump import Excerpt, Found
from gpurepro.model.fields import number, word
from gpurepro.objects import dig, is_deleting, is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import quoted
from gpurepro.signs.fields import annotations, cite, cite_event, cite_row, labels
from gpurepro.signs.model import Basis, Hit, sign

_OLD_KEY = "leaderworkerset.gke.io/subgroup-size"
_CRD = "leaderworkersets.leaderworkerset.x-k8s.io"
_UPGRADE = r"\b(?:upgrad|bump|updat|mov|went|rolled out|install)\w*"
_CONTROLLER_UPGRADED = (
    rf"{_UPGRADE} (?:of |the |our |to )*(?:{LWS}) (?:controller|operator|chart|manager|(?:from |to )?v?0\.\d)"
    rf"|(?:{LWS}) (?:controller |operator |chart )(?:was |got )?{_UPGRADE}|helm upgrade [^.]{{0,40}}lws"
    r"|\b(?:upgrad|bump)\w+ (?:of )?(?:the )?(?:lws|controller|operator)\b|\b(?:lws|controller|operator) upgrade"
    r"|\bnew (?:lws )?controller|\((?:was|previously|up from) v?0\.\d"
)
_ROLLED = (
    r"\b(?:restart|re-?creat|replac|bounc|recycl|redeploy)|\broll(?:ed|ing|out|s)\b|(?:started|came up) again|torn down"
    r"|for updated LWS|GroupsUpdating"
)
_SPEC_CHANGED = (
    r"\b(?:changed|edited|updated|bumped) (?:the |our |its )?(?:model |container |vllm )?(?:image|template|env)\b"
)
_CRD_MISSING = (
    rf"{_CRD}\"? not found|no matches for kind \"?LeaderWorkerSet|have a resource type \"?(?:lws|leaderworkerset)"
    r"|(?i:could not find the requested resource[^.]{0,20}leaderworkerset"
    r"|leaderworkerset.{0,80}could not find the requested)"
)
_VANISHED = (
    rf"(?:\bCRDs?|{LWS}s?)\b(?:(?!pods?\b)[^.]){{0,50}}\b(?:gone|vanished|disappeared"
    r"|(?:were|was|got|been) (?:deleted|removed|wiped))"
    rf"|\b(?:deleted|removed|wiped|lost) (?:out )?(?:all|every|the) (?:\w+ ){{0,2}}(?:CRD|{LWS})"
)


@sign()
def subgroups_rolled_unasked(case: Case) -> Iterator[Hit]:
    """A LeaderWorkerSet with subgroups rolls, where the release before used the old annotation."""
    lws = case.dump.versions.get("lws")
    old_key = case.mentions(_OLD_KEY) or any(_OLD_KEY in annotations(pod) for pod in case.dump.of_kind("Pod"))
    # An upgrade to 0.8 rolls every group anyway, so there it takes the old key or release to blame subgroups.
    from_old = old_key or bool(lws and lws.previous and lws.previous.within("<0.6"))
    for found, hit in case.once(_rollouts):
        policy = dig(found.obj, "spec", "leaderWorkerTemplate", "subGroupPolicy") if found else None
        if (policy or case.mentions(r"sub-?group")) and (from_old or not (lws and lws.version.within("==0.8.*"))):
            denied = not policy and case.says(r"(?:\bno|\bnot|n't|\bnone)\b[^.]{0,30}sub-?group") and not old_key
            if not denied or case.told(r"\b(?:with|has|have|uses?|sets?) (?:a )?`?sub-?group"):
                yield replace(hit, explains=True)
    if not case.is_survey and case.mentions(f"{PREFIX}/subgroup-size") and (diff := case.told(_OLD_KEY)):
        yield Hit(Basis.QUOTED, (diff,), "rollout", explains=True)


@sign()
def groups_rolled_unasked(case: Case) -> Iterator[Hit]:
    """Any LeaderWorkerSet rolls. Many things cause that, so the release must be known."""
    if "lws" in case.dump.versions:
        yield from (hit for _, hit in case.once(_rollouts))


def _rollouts(case: Case) -> list[tuple[Found | None, Hit]]:
    revisions: dict[tuple[str, str], set[str]] = defaultdict(set)
    for pod in case.dump.of_kind("Pod"):
        if revision := word(labels(pod), f"{PREFIX}/template-revision-hash"):
            revisions[pod.namespace, word(labels(pod), f"{PREFIX}/name")].add(revision)
    updates = {(each.namespace, each.name): each for each in case.dump.events if "for updated LWS" in each.message}
    told = _told_of_rollout(case)
    rollouts: list[tuple[Found | None, Hit]] = []
    for found in case.dump.of_kind("LeaderWorkerSet"):
        if number(found.obj, "metadata", "generation") != 1:
            continue
        key, subject = (found.namespace, found.name), f"rollout of {found.namespace}/{found.name}"
        event = tuple(cite_event(each, "is for an updated LWS") for each in filter(None, [updates.get(key)]))
        if len(revisions[key]) > 1 or is_true(found.obj, "UpdateInProgress"):
            fact = cite(found, "has its first spec, generation 1, and its pods move to another revision")
            rollouts.append((found, Hit(Basis.SHOWN, (fact, *event), subject)))
        elif event:
            fact = cite(found, "has its first spec, generation 1, and went through a rolling update")
            rollouts.append((found, Hit(Basis.SHOWN if told else Basis.OVER, (fact, *event), subject)))
    if told and not rollouts and not case.surveys("LeaderWorkerSet"):
        rollouts.append((None, Hit(Basis.TOLD, told, "rollout")))
    return rollouts


def _told_of_rollout(case: Case) -> tuple[Excerpt, ...]:
    lws = case.dump.versions.get("lws")
    upgraded = lws.evidence if lws and lws.previous and not case.is_survey else case.told(_CONTROLLER_UPGRADED, LWS)
    events = (cite_event(each) for each in case.dump.events if each.reason == "GroupsUpdating")
    rolled = case.told(_ROLLED) or (None if case.is_survey else next(events, None))
    other_cause = (
        case.told(_SPEC_CHANGED) or case.mentions(r"CrashLoop|OOMKilled|field is immutable") or _crd_missing(case)
    )
    return (rolled, upgraded) if upgraded and rolled and not other_cause else ()


@sign("could not find the requested resource", "no matches for kind")
def crd_gone_after_helm(case: Case) -> Iterator[Hit]:
    """The CRD is missing after Helm upgraded LWS. A first install that lacks it is another failure."""
    if case.named("CustomResourceDefinition", "", _CRD) or (case.is_survey and case.dump.of_kind("LeaderWorkerSet")):
        return
    if (gone := _crd_missing(case)) and (upgrade := _helm_upgrade(case)):
        yield replace(gone, evidence=(*gone.evidence, upgrade))


def _crd_missing(case: Case) -> Hit | None:
    running = any(f"{PREFIX}/name" in labels(pod) and not is_deleting(pod.obj) for pod in case.dump.of_kind("Pod"))
    for each in quoted([*case.text, *([] if running else case.logs)], _CRD_MISSING):
        return each.hit()
    if (
        case.surveys("CustomResourceDefinition")
        and not running
        and not case.named("CustomResourceDefinition", "", _CRD)
    ):
        return Hit(Basis.SHOWN, ())
    told = case.told(_VANISHED, LWS)
    return Hit(Basis.TOLD, (told,)) if told else None


def _helm_upgrade(case: Case) -> Excerpt | None:
    lws = case.dump.versions.get("lws")
    for found in case.dump.of_kind("Deployment"):
        is_lws = labels(found).get("app.kubernetes.io/name") == "lws" or "lws-controller-manager" in found.name
        upgraded = number(found.obj, "metadata", "generation") > 1 or (lws and lws.previous)
        if is_lws and upgraded and labels(found).get("app.kubernetes.io/managed-by") == "Helm":
            return cite(found, "was upgraded by Helm, and no CRD for LeaderWorkerSets is left")
    for row in case.dump.rows("HelmRelease"):
        if row["CHART"].startswith("lws-") and row["REVISION"] != "1":
            return cite_row(row)
    return case.told(
        r"\bhelm\w*|\bchart\b",
        r"\bupgrad|\bbump|v?0\.\d\S* (?:->|to) v?0\.\d",
        unless=r"helm (?:uninstall|delete)|(?:first|fresh) install",
    )
