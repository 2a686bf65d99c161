import re
from collections.abc import Iterator

from gpurepro.addons import lws
from gpurepro.addons.lws.signs.objects import LWS, belongs
from gpurepro.dump import Excerpt
from gpurepro.model.fields import number, word
from gpurepro.scenario import Check, Observation, Scenario, event, pages, remedy, wrong_remedy
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import STATEFUL_SET, error_messages
from gpurepro.signs.fields import cite, cite_row


class NameTooLong(Scenario):
    """A LeaderWorkerSet with a long name gets leaders and no workers.

    Each worker pod carries a label made of the name, the group's index and a revision hash of up to 10 characters.
    A label value holds 63, so the name may have 51 minus the digits of the highest group index.
    """

    id = "lws/name-too-long"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    confirm = (
        "kubectl get statefulsets  # those of the workers have no ready pod",
        "kubectl get events --field-selector reason=FailedCreate",
    )
    corrections = ("The limit is not `51 - int(replicas / 10)`: it is 50 for up to 10 groups, and 49 for up to 100.",)
    name = "of-52-".ljust(52, "n")

    def trigger(self) -> None:
        # Most hashes have 10 characters, so among 10 groups luck does not decide.
        self.serving = self.cluster.create(lws.leader_worker_set(self.name, groups=10))

    def symptom(self) -> Observation:
        """The object is accepted. A worker StatefulSet has `FailedCreate` events: `must be no more than 63`."""
        return event(self.cluster, "FailedCreate", "must be no more than 63", about=f"{self.name}-")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, self.name)

    @remedy("Use a name of at most 50 characters, for up to 10 groups", documented=False)
    def shorten_to_50(self) -> None:
        self.rename(50)

    @wrong_remedy("Use a name of 51 characters", because="Only groups whose hash happens to be short get workers.")
    def shorten_to_51(self) -> Check:
        self.rename(51)
        return lambda: event(self.cluster, "SuccessfulCreate", about=self.name)

    def rename(self, length: int) -> None:
        self.cluster.delete(self.serving)
        self.name = f"of-{length}-".ljust(length, "n")
        self.trigger()

    @sign("must be no more than 63")
    @staticmethod
    def revision_label_too_long(case: Case) -> Iterator[Hit]:
        """A LeaderWorkerSet's StatefulSet cannot create pods. Any StatefulSet with a long name gets the same error."""
        for each in error_messages(case, _TOO_LONG, STATEFUL_SET):
            # Only LWS has StatefulSets that end in an index and whose first pod is number 1.
            worker = (
                not each.found
                and re.search(r"-\d+-1$", each.match["pod"] or "")
                and not case.says(r"-\d+-0\" is invalid")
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


_LABEL_LENGTH = 63
_LONGEST_SAFE_NAME = 50
_TOO_LONG = (
    r"(?:Pod \"(?P<pod>[^\"]{1,253})\" is invalid: \[?)?metadata\.labels: Invalid value: \"?"
    r"(?:(?P<set>[a-z0-9.-]{40,253})-[a-z0-9]{6,10}|[^\"\s]{0,99}?(?:<|\*|xxx|\.\.\.)[^\"]{0,99})"  # or redacted
    r"\"?: must be no more than 63"
)
# What chains is called a loop. One `-0` fewer is a LeaderWorkerSet whose own name ends in -0.
_CHAINED = "-0-0-0"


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
