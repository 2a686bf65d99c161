from gpurepro.addons import lws
from gpurepro.addons.lws.signs import groups_rolled_unasked
from gpurepro.scenario import Affected, Observation, Scenario, UpgradeFrom, pages, prevention, replaced


class UpgradeRollsAll(Scenario):
    """Upgrading LWS to 0.8 restarts every group of every LeaderWorkerSet.

    LWS compares a template with its stored revision byte by byte. The libraries in 0.8 no longer write
    `"creationTimestamp": null`, so every older LeaderWorkerSet looks changed. The rollout cannot be undone.
    """

    id = "lws/upgrade-rolls-all"
    needs = (lws,)
    source = pages.github("kubernetes-sigs/lws", 797)
    signs = (groups_rolled_unasked,)
    upgrade_from = UpgradeFrom("lws", "0.7.0", affected=">=0.5,<0.8")
    affected = (Affected("lws", lws.ROLLS_EVERY_GROUP),)
    pins = {"lws": "0.8.0"}
    heals_itself = True
    confirm = (
        "kubectl get pods -L leaderworkerset.sigs.k8s.io/template-revision-hash  # young pods, with a new hash",
        "kubectl get events --field-selector reason=CreatingRevision  # `for updated LWS`, though nobody updated it",
    )

    def arrange(self) -> None:
        self.cluster.create(lws.leader_worker_set("serving", groups=2, size=2, gpus=1))
        self.expect(self.healthy, "both groups to run")

    def trigger(self) -> None:
        lws.attach_pods(self.cluster, "before-the-upgrade.json")
        self.cluster.upgrade_to(self.target)

    def symptom(self) -> Observation:
        """Soon after the new controller starts, one group after another is replaced, with no change of spec."""
        return replaced(self.cluster, "serving", pods=4)

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving") & ~replaced(self.cluster, "serving")

    @prevention("Skip 0.8, and upgrade straight to 0.10.0", upgrade={"lws": "0.10.0"})
    def skip_the_release(self) -> None:
        """The fix came in 0.9.0. Without Helm, first delete the Deployment `lws-controller-manager`: its selector
        changed in 0.8, and `kubectl apply` refuses that."""
