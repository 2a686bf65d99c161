import re
from collections.abc import Iterator

from gpurepro.addons import lws
from gpurepro.addons.lws.signs.objects import LWS, belongs
from gpurepro.objects import is_deleting
from gpurepro.scenario import Affected, Check, Observation, Scenario, pages, remedy, wrong_remedy
from gpurepro.signs import Basis, Case, Hit, sign
from gpurepro.signs.error_messages import error_messages
from gpurepro.signs.fields import cite, cite_row

GATE = "StatefulSetStartOrdinal"
GATE_ON = {f"kubernetes.featureGates.{GATE}": True}
HAS_GATE = {"kubernetes": ">=1.26"}
SERVING = lws.leader_worker_set("serving", size=2, gpus=1)


class StatefulSetLoop(Scenario):
    """A LeaderWorkerSet's pods chain: serving-0, serving-0-0, serving-0-0-0.

    LWS starts the workers' ordinals at 1. An API server without StatefulSetStartOrdinal drops that field, so the
    first worker gets index 0, and LWS takes it for a leader that needs workers of its own.
    """

    id = "lws/statefulset-loop"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    affected = (
        Affected("kubernetes", "<1.27", unless_gate_on=GATE),
        Affected("kubernetes", ">=1.27,<1.31", if_gate_off=GATE),
    )
    pins = {"kubernetes": "1.30.3", f"kubernetes.featureGates.{GATE}": False}
    confirm = ("kubectl get pods,statefulsets", "kubectl get events --field-selector reason=FailedCreate")

    def trigger(self) -> None:
        self.cluster.create(SERVING)

    def symptom(self) -> Observation:
        """Before LWS 0.6 the chain grows until names get too long. Later releases stop it at `NAME-0-0`, with the
        event `contains mistake annotation`, and the group still has no proper worker."""
        return lws.workers_lead_groups(self.cluster, "serving")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving")

    @remedy("Turn the gate on, then recreate the LeaderWorkerSet", upgrade=GATE_ON, requires=HAS_GATE)
    def gate_on_and_recreate(self) -> None:
        self.cluster.resubmit(SERVING)

    @remedy("Upgrade Kubernetes, then recreate the LeaderWorkerSet", upgrade={"kubernetes": "1.31.4", **GATE_ON})
    def upgrade_and_recreate(self) -> None:
        self.cluster.resubmit(SERVING)

    @wrong_remedy(
        "Only turn the gate on", because="LWS never updates a worker StatefulSet.", upgrade=GATE_ON, requires=HAS_GATE
    )
    def gate_on_alone(self) -> Check:
        return lambda: lws.ordinals_are_kept(self.cluster)

    @sign("contains mistake annotation")
    @staticmethod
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


_ENDLESS = (
    r"\b(?:infinite|endless|keeps? (?:on )?(?:creat|mak|spawn)|more and more|lots of"
    r"|hundreds of)[^.]{0,30}(?:statefulset|pods|workers)"
)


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
