from gpurepro.addons import lws
from gpurepro.addons.lws.signs import subgroups_rolled_unasked
from gpurepro.scenario import Affected, Observation, Scenario, UpgradeFrom, pages, remedy, replaced

NEW_KEY = f"{lws.PREFIX}/subgroup-size"


class UpgradeRollsSubgroups(Scenario):
    """Upgrading LWS from 0.5 restarts every LeaderWorkerSet that has subgroups.

    LWS 0.6 renamed the pod annotation `leaderworkerset.gke.io/subgroup-size` to
    `leaderworkerset.sigs.k8s.io/subgroup-size`. That changes the leaders' pod template, which starts a rolling update.
    """

    id = "lws/upgrade-rolls-subgroups"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (subgroups_rolled_unasked,)
    upgrade_from = UpgradeFrom("lws", "0.5.0", affected=">=0.3,<0.6")
    affected = (Affected("lws", ">=0.6"),)
    heals_itself = True
    confirm = (
        "kubectl get leaderworkersets -A -o yaml | grep subGroupSize  # beforehand: any line means restarts",
        "kubectl get pods  # afterwards: no older than the upgrade",
        "kubectl get pods -o yaml | grep subgroup-size  # new pods have the sigs.k8s.io key",
    )
    corrections = ("Workers are replaced along with their leaders, so each group loses all that it held in memory.",)

    def arrange(self) -> None:
        self.cluster.create(lws.leader_worker_set("sharded", size=4, subgroup_size=2, gpus=1))
        self.cluster.create(lws.leader_worker_set("plain", gpus=1))
        self.expect(
            lambda: lws.available(self.cluster, "sharded") & lws.available(self.cluster, "plain"), "both to run"
        )
        self.plain_pods = self.cluster.pods("plain")

    def trigger(self) -> None:
        lws.attach_pods(self.cluster, "before-the-upgrade.json")
        self.cluster.upgrade_to(self.target)

    def symptom(self) -> Observation:
        """Soon after the new controller starts, all pods of a LeaderWorkerSet with `subGroupSize` are replaced."""
        return replaced(self.cluster, "sharded", pods=4)

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "sharded") & lws.spared(self.cluster, "plain", self.plain_pods)

    @remedy("Watch the rolling update until it ends")
    def wait_it_out(self) -> None:
        """It happens once, and LeaderWorkerSets without subgroups keep their pods."""
        self.expect(lambda: lws.pods_annotated(self.cluster, "sharded", NEW_KEY), "the pods to carry the new key")
