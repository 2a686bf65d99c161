from gpurepro.addons import lws
from gpurepro.addons.lws.signs import crd_gone_after_helm
from gpurepro.scenario import Affected, Observation, Scenario, UpgradeFrom, pages, prevention, remedy

SERVING = lws.leader_worker_set("serving", gpus=1)


class HelmUpgradeDeletesCrd(Scenario):
    """`helm upgrade` deletes LWS's CRD, and with it every LeaderWorkerSet and its pods.

    Up to 0.7 the chart has the CRD among its templates; from 0.8 it is in `crds/`, which is no part of a release.
    Helm deletes whatever leaves a release, and Kubernetes deletes all objects of a deleted CRD.
    """

    id = "lws/helm-upgrade-deletes-crd"
    needs = (lws,)
    source = pages.github("kubernetes-sigs/lws", 880)
    signs = (crd_gone_after_helm,)
    upgrade_from = UpgradeFrom("lws", "0.7.0", affected=">=0.5,<0.8")
    affected = (Affected("lws", ">=0.8", method="helm"),)
    pins = {"lws": "0.8.0", "lws.helm": {}}
    confirm = (
        "helm -n lws-system get manifest lws | grep 'kind: CustomResourceDefinition'  # beforehand: a line means risk",
        f"kubectl get crd {lws.CRD_NAME}  # afterwards: NotFound",
    )

    def arrange(self) -> None:
        self.serving = self.cluster.create(SERVING)
        self.expect(self.healthy, "the group to run")

    def trigger(self) -> None:
        self.cluster.upgrade_to(self.target)

    def symptom(self) -> Observation:
        """Helm reports success. The CRD is gone, and so are all LeaderWorkerSets and their pods."""
        return lws.deleted(self.cluster, self.serving)

    def healthy(self) -> Observation:
        return lws.available(self.cluster, "serving")

    @prevention("Annotate the CRD `helm.sh/resource-policy=keep`, and apply the new chart's CRDs")
    def keep_the_crd(self) -> None:
        """Use `kubectl apply --server-side --force-conflicts -f lws/crds`, and only then `helm upgrade`."""
        lws.annotate_crd(self.cluster, "helm.sh/resource-policy", "keep")
        self.cluster.backend.define(lws.chart_crds(self.cluster, self.target.version("lws")))

    @remedy("Apply the new chart's CRDs, then recreate each LeaderWorkerSet from your own copy", documented=False)
    def recreate(self) -> None:
        self.cluster.backend.define(lws.chart_crds(self.cluster, self.target.version("lws")))
        self.cluster.await_addon(lws.ADDON)
        self.serving = self.cluster.create(SERVING)
