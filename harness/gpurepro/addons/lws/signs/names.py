"""Names that chain, and names that leave no room for a revision hash."""

import re
from collections.abc import Iterator

from gpurepro.addons.lws.signs.objects import LWS, belongs
from gpurepro.dump import Excerpt
from gpurepro.model.fields import number, word
from gpurepro.objects import is_deleting
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import STATEFUL_SET, error_messages
from gpurepro.signs.fields import cite, cite_row
from gpurepro.signs.model import Basis, Hit, sign

_LABEL_LENGTH = 63
_LONGEST_SAFE_NAME = 50
_ENDLESS = (
    r"\b(?:infinite|endless|keeps? (?:on )?(?:creat|mak|spawn)|more and more|lots of"
    r"|hundreds of)[^.]{0,30}(?:statefulset|pods|workers)"
)
_TOO_LONG = (
    r"(?:Pod \"(?P<pod>[^\"]{1,253})\" is invalid: \[?)?metadata\.labels: Invalid value: \"?"
    r"(?:(?P<set>[a-z0-9.-]{40,253})-[a-z0-9]{6,10}|[^\"\s]{0,99}?(?:<|\*|xxx|\.\.\.)[^\"]{0,99})"  # or redacted
    r"\"?: must be no more than 63"
)
# What chains is called a loop. One `-0` fewer is a LeaderWorkerSet whose own name ends in -0.
_CHAINED = "-0-0-0"


@sign("contains mistake annotation")
def names_chain(case: Case) -> Iterator[Hit]:
    """A worker has index 0. Three such steps need no other proof that LWS made them."""
    for kind in ("Pod", "StatefulSet"):
        whole = [each for each in case.dump.of_kind(kind) if not is_deleting(each.obj) and belongs(case, each)]
        names = {(each.namespace, each.name) for each in whole}
        for each in whole:
            if _steps(each.namespace, each.name, names, kind) >= 1:
                yield Hit(Basis.SHOWN, (cite(each, f"is a worker with index 0 of {each.name[:-2]}"),))
    if case.surveys("Pod"):
        return
    for table in case.dump.tables:
        names = {(row["NAMESPACE"], row.name) for row in table.rows}
        for row in table.rows:
            steps = _steps(row["NAMESPACE"], row.name, names, table.kind)
            if steps >= 2 or (steps and case.once(_is_about_lws)):
                yield Hit(Basis.QUOTED if steps >= 2 else Basis.TOLD, (cite_row(row),))
    yield from (each.hit() for each in error_messages(case, "contains mistake annotation"))
    kubernetes = case.dump.versions.get("kubernetes")
    endless = case.told(_ENDLESS, LWS) if kubernetes and kubernetes.version.within("<1.27") else None
    if told := case.told(r"[a-z]-\d{1,3}(?:-0){2,}\b(?![-.]\w)", LWS) or endless:
        yield Hit(Basis.TOLD, (told,))


def _is_about_lws(case: Case) -> bool:
    return case.mentions(LWS)


def _steps(namespace: str, name: str, names: set[tuple[str, str]], kind: str) -> int:
    """How many times `-0` was added to the name of a group's leader, with each step on the way present."""
    steps = 0
    while re.search(r"-\d+-0$", name[-20:]) and (namespace, name := name[:-2]) in names:
        steps += 1
    # StatefulSets x-0 and x-0-0 are healthy if the LeaderWorkerSet is called x-0. Then there is no StatefulSet x.
    is_rooted = kind == "Pod" or (namespace, name.rpartition("-")[0]) in names
    return steps if is_rooted else max(0, steps - 1)


@sign("must be no more than 63")
def revision_label_too_long(case: Case) -> Iterator[Hit]:
    """A LeaderWorkerSet's StatefulSet cannot create pods. Any StatefulSet with a long name gets the same error."""
    for each in error_messages(case, _TOO_LONG, STATEFUL_SET):
        # Only LWS has StatefulSets that end in an index and whose first pod is number 1.
        worker = (
            not each.found and re.search(r"-\d+-1$", each.match["pod"] or "") and not case.says(r"-\d+-0\" is invalid")
        )
        if not (each.match["set"] or "").endswith(_CHAINED) and (worker or belongs(case, each.found)):
            yield each.hit()
    for found in case.dump.of_kind("StatefulSet"):
        revision = word(found.obj, "status", "updateRevision")
        empty = number(found.obj, "spec", "replicas") and not number(found.obj, "status", "replicas")
        if len(revision) > _LABEL_LENGTH and empty and not found.name.endswith(_CHAINED) and belongs(case, found):
            fact = f"has no pods, and a revision name of {len(revision)} characters"
            yield Hit(Basis.SHOWN, (cite(found, fact),))
    if (
        not case.is_survey
        and case.mentions(LWS)
        and not case.mentions(r"groupIdentity|ImagePull|CrashLoop|Insufficient")
    ):
        yield from (Hit(Basis.TOLD, (each,)) for each in _long_names_without_workers(case))


def _long_names_without_workers(case: Case) -> Iterator[Excerpt]:
    parents = {row.name.rpartition("-")[0] for row in case.dump.rows("Pod")}
    missing = case.says(
        r"\b(?:no|never|without|missing)\b[^.]{0,30}\bworkers?\b|workers?\b[^.]{0,30}(?:\bnever|\bnot|n't|missing)"
    )
    for table in case.dump.tables:
        for row in table.rows:
            leader = re.fullmatch(r"(.*[^\d])-\d+", row.name)
            if leader and len(leader[1]) > _LONGEST_SAFE_NAME and row.name not in parents:
                has_no_pods = table.kind != "Pod" and row["READY"].startswith("0/") and row["READY"] != "0/0"
                if has_no_pods or (table.kind == "Pod" and missing):
                    yield cite_row(row)
    if missing and (told := case.told(r"must be no more than 63|\bname\b[^.]{0,30}\b(?:5[1-9]|6[0-3])[ -]char")):
        yield told


@sign("groupIdentity")
def hashed_name_refused(case: Case) -> Iterator[Hit]:
    """The webhook's limits, which no other name in Kubernetes has."""
    for each in error_messages(case, r"(?:no more than|at most|exceed) (?:43|54) characters"):
        if "groupIdentity" in each.text or case.mentions(f"groupIdentity|{LWS}"):
            yield each.hit()
