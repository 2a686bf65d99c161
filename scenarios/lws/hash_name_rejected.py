from collections.abc import Iterator

from gpurepro.addons import lws
from gpurepro.addons.lws.signs.objects import LWS
from gpurepro.scenario import Observation, Scenario, pages, rejected, remedy
from gpurepro.signs import Case, Hit, sign
from gpurepro.signs.error_messages import error_messages


class HashNameRejected(Scenario):
    """A LeaderWorkerSet with `groupIdentity: Hash` and a long name is refused.

    Names and labels derived from it hold 63 characters. A leader's host name adds 9 and the workers' revision label
    11 more, which leaves 43, or 54 where groups have no workers.
    """

    id = "lws/hash-name-rejected"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    not_yet_run = (
        "it needs LWS 0.11. Upstream's draft, pull request 987, has no such limit, so only submitting Hash groups and"
        " seeing them run were exercised."
    )
    requires = {"lws": ">=0.11"}
    pins = {"lws": "0.11.0"}
    confirm = ("kubectl apply --dry-run=server -f YOUR-FILE.yaml",)
    name = "short"
    serving = lws.leader_worker_set(name, identity="Hash")

    def trigger(self) -> None:
        self.submit(length=44, size=2)

    def symptom(self) -> Observation:
        """`kubectl apply` fails: `must be no more than 43 characters with groupIdentity Hash`, or 54 for size 1."""
        return rejected(self.cluster, self.serving, "must be no more than (43|54) characters")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, self.name)

    @remedy("Use a name of at most 43 characters")
    def shorten_to_43(self) -> None:
        self.submit(length=43, size=2)

    @remedy("For groups of size 1, use a name of at most 54 characters")
    def shorten_to_54(self) -> None:
        self.submit(length=55, size=1)
        self.expect(self.symptom, "55 characters to be refused")
        self.submit(length=54, size=1)

    def submit(self, *, length: int, size: int) -> None:
        self.name = f"of-{length}-".ljust(length, "n")
        self.serving = lws.leader_worker_set(self.name, size=size, identity="Hash")
        if not self.cluster.refusal(self.serving):
            self.cluster.create(self.serving)

    @sign("groupIdentity")
    @staticmethod
    def hashed_name_refused(case: Case) -> Iterator[Hit]:
        """The webhook's limits, which no other name in Kubernetes has."""
        for each in error_messages(case, r"(?:no more than|at most|exceed) (?:43|54) characters"):
            if "groupIdentity" in each.text or case.mentions(f"groupIdentity|{LWS}"):
                yield each.hit()
