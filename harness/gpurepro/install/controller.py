"""An add-on laid out as Kubebuilder does: one /manager program, config/default, and a chart."""

import json
import re
from contextlib import suppress
from pathlib import Path

import yaml

from gpurepro.artifacts import Artifacts, Recipe, tools
from gpurepro.backends.base import Image
from gpurepro.errors import BadInput, GpureproError
from gpurepro.install import descriptions
from gpurepro.install.base import ClusterAccess, Installer
from gpurepro.install.edits import SUMMARY, Edits, manager_container
from gpurepro.install.helm import chart_definitions, helm_release
from gpurepro.install.pods import ensure_first_pod, pods_of
from gpurepro.kube.api import ApiError
from gpurepro.kube.manifests import kustomize, read_manifests
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, DEPLOYMENT, LEASE, NAMESPACE, POD, Kind
from gpurepro.objects import Obj, describe, dig, is_deleting, name_of, namespace_of, uid_of
from gpurepro.stack import AddonSpec
from gpurepro.text import read_text
from gpurepro.versions import Version
from gpurepro.yamlfile import parse_documents

_DEFINITIONS = (CRD.kind, CLUSTER_ROLE.kind, CLUSTER_ROLE_BINDING.kind)
_METRICS_PORT = 8443
SELECTOR_REFUSED = "`kubectl apply` refuses the new release's selector"


class Controller(Installer):
    settings = frozenset({"namespace", "config", "configFile", "manifests", "helm", "quickStart"})
    manifests: Recipe
    chart: Recipe
    repository: str
    """Of its official image."""

    def needs(self, spec: AddonSpec, *, programs: bool) -> list[tools.Need]:
        version = Version.parse(spec.version)
        needs = [(self.recipe, version)] if programs else []
        if spec.helm:
            return [(self.chart, version), tools.NEED_HELM, *needs]
        return [*([] if spec.manifests else [(self.manifests, version)]), tools.NEED_KUBECTL, *needs]

    def check_spec(self, spec: AddonSpec, artifacts: Artifacts) -> None:
        if spec.config_file:
            documents = parse_documents(read_text(spec.config_file, limit_mib=1), str(spec.config_file))
            if len(documents) != 1 or dig(documents[0], "kind") != "Configuration":
                raise BadInput(f"{spec.config_file}: expected one document of kind Configuration")
        if spec.manifests:
            objects = self._objects(spec, artifacts)
            try:
                self._edits(spec).applied_to(objects)
            except BadInput as error:
                raise BadInput(f"{spec.manifests}: {error}") from None

    def definitions(self, cluster: ClusterAccess) -> list[Obj]:
        spec = cluster.stack.addons[self.name]
        return (
            [] if spec.helm else [obj for obj in self._objects(spec, cluster.artifacts) if obj["kind"] in _DEFINITIONS]
        )

    def install(self, cluster: ClusterAccess) -> None:
        cluster.edits.append(f"{self.name}: {SUMMARY}")
        self._deploy(cluster, None)

    def upgrade(self, cluster: ClusterAccess) -> None:
        before = self.deployment(cluster)
        cluster.backend.define(self.definitions(cluster))
        self._clear_old_selector(cluster, before)
        self._deploy(cluster, before)
        after = self.deployment(cluster)
        if (uid_of(after), after["metadata"]["generation"]) == (uid_of(before), before["metadata"]["generation"]):
            for pod in self.pods(cluster):  # only its configuration changed, which it reads once
                cluster.api.delete(pod)

    def ready(self, cluster: ClusterAccess) -> Observation:
        deployment = self.deployment(cluster)
        return rolled_out(deployment, pods_of(cluster, deployment))

    def end_old_lease(self, cluster: ClusterAccess) -> None:
        # Shorter leases would do too, but a loaded machine then costs a live controller its own.
        deployment = self.deployment(cluster)
        namespace = namespace_of(deployment)
        alive = {name_of(pod) for pod in cluster.api.list(POD, namespace)}
        for lease in cluster.api.list(LEASE, namespace):
            holder = dig(lease, "spec", "holderIdentity", default="").partition("_")[0]
            if holder.startswith(f"{name_of(deployment)}-") and holder not in alive:
                with suppress(ApiError):  # a conflict: the new pod has just taken it
                    unchanged = {"resourceVersion": lease["metadata"]["resourceVersion"]}
                    cluster.api.patch(lease, {"metadata": unchanged, "spec": {"holderIdentity": ""}})
                    cluster.edits.append(f"{self.name}: ended the lease of a pod that was gone")

    def metrics_ports(self, cluster: ClusterAccess) -> list[tuple[Obj, int]]:
        return [(pod, _METRICS_PORT) for pod in self.pods(cluster)]

    def effective_config(self, cluster: ClusterAccess) -> Obj | None:
        for line in cluster.api.logs(self.pods(cluster)[0], "manager").splitlines():
            if re.search(r"loaded configuration|Configuration loaded", line) and "{" in line:
                config: Obj = yaml.safe_load(json.loads(line[line.index("{") :])["config"])
                return config
        return None

    def warnings(self, cluster: ClusterAccess) -> list[str]:
        if not cluster.stack.addons[self.name].helm:
            return []
        stale = []
        for crd in chart_definitions(cluster, self.chart_path(cluster.stack.version(self.name), cluster.artifacts)):
            live = cluster.api.current(crd)
            if not live or cluster.api.apply(crd, dry_run=True)["spec"]["versions"] != live["spec"]["versions"]:
                stale.append(f"Helm never upgrades crds/, so {name_of(crd)} is {'stale' if live else 'missing'}")
        return stale

    def unserved(self, cluster: ClusterAccess) -> list[Obj]:
        spec = cluster.stack.addons[self.name]
        objects = [] if spec.helm else self._objects(spec, cluster.artifacts)
        return [obj for obj in objects if not cluster.api.serves(Kind.of(obj))]

    def deployment(self, cluster: ClusterAccess) -> Obj:
        spec = cluster.stack.addons[self.name]
        for deployment in cluster.api.list(DEPLOYMENT, None if spec.manifests else self.namespace(spec)):
            if manager_container(deployment).get("image", "").startswith(f"{self.repository}:"):
                return deployment
        raise GpureproError(f"{self.name}'s Deployment is gone")

    def pods(self, cluster: ClusterAccess) -> list[Obj]:
        return pods_of(cluster, self.deployment(cluster))

    def namespace(self, spec: AddonSpec) -> str:
        return spec.namespace or f"{self.name}-system"

    def chart_path(self, version: Version, artifacts: Artifacts) -> Path:
        root = artifacts.get(self.chart, version).root
        return root / "chart.tgz" if (root / "chart.tgz").exists() else root / "charts" / self.name

    def _clear_old_selector(self, cluster: ClusterAccess, deployment: Obj) -> None:
        """A selector is immutable, so a release that changes it can be applied only once the Deployment is gone."""
        spec = cluster.stack.addons[self.name]
        if spec.helm:
            return
        wanted = next(filter(manager_container, self._objects(spec, cluster.artifacts)))
        if wanted["spec"]["selector"] != deployment["spec"]["selector"]:
            cluster.edits.append(f"{self.name}: deleted {describe(deployment)} to upgrade it, as {SELECTOR_REFUSED}")
            cluster.api.delete(deployment, cascade="Foreground")
            cluster.wait_for(lambda: Observation(not cluster.api.current(deployment), "it is there"), "its deletion")

    def _deploy(self, cluster: ClusterAccess, replacing: Obj | None) -> None:
        spec = cluster.stack.addons[self.name]
        if spec.helm:
            self._load_image(cluster, self.namespace(spec))
            chart = self.chart_path(cluster.stack.version(self.name), cluster.artifacts)
            helm_release(cluster, self.name, chart, self.namespace(spec), spec.helm.values, self._edits(spec))
            # Helm does not wait for the CRDs among its templates.
            cluster.backend.await_discovery([crd for crd in cluster.api.list(CRD) if not is_deleting(crd)])
            ensure_first_pod(cluster, self.deployment(cluster))
            return
        if spec.quick_start and not spec.manifests:
            cluster.edits.append(f"{self.name}: {descriptions.EDIT}")
        objects = self._edits(spec).applied_to(self._objects(spec, cluster.artifacts))
        objects = self._further_edits(cluster, objects, replacing)
        namespace = namespace_of(next(filter(manager_container, objects))) or self.namespace(spec)
        self._load_image(cluster, namespace)
        cluster.api.apply(NAMESPACE.new(namespace))
        for obj in sorted((obj for obj in objects if obj["kind"] not in _DEFINITIONS), key=_install_order):
            if not cluster.api.serves(Kind.of(obj)):
                cluster.edits.append(f"{self.name}: left out {describe(obj)}, as nothing here serves that kind")
                continue
            applied = cluster.api.apply({**obj, "metadata": {"namespace": namespace, **obj["metadata"]}})
            if manager_container(applied):
                ensure_first_pod(cluster, applied)

    def _further_edits(self, cluster: ClusterAccess, objects: list[Obj], replacing: Obj | None) -> list[Obj]:
        """This add-on's own. In an upgrade, `replacing` is the Deployment that runs."""
        return objects

    def _load_image(self, cluster: ClusterAccess, namespace: str) -> None:
        if cluster.backend.runs_artifacts:
            program = cluster.artifacts.get(self.recipe, cluster.stack.version(self.name)).program("manager")
            image = self._edits(cluster.stack.addons[self.name]).image
            cluster.backend.load_image(Image(image, namespace, {"/manager": program}))

    def _edits(self, spec: AddonSpec) -> Edits:
        config_text = read_text(spec.config_file, limit_mib=1) if spec.config_file else None
        return Edits(f"{self.repository}:v{Version.parse(spec.version)}", config_text, spec.config)

    def _objects(self, spec: AddonSpec, artifacts: Artifacts) -> list[Obj]:
        def kubectl() -> Path:
            return artifacts.get(*tools.NEED_KUBECTL).program("kubectl")

        if spec.manifests:
            return [manifest.obj for manifest in read_manifests(spec.manifests, kubectl)]
        release = artifacts.get(self.manifests, Version.parse(spec.version))

        def render(into: Path) -> None:
            if (single := release.root / "manifests.yaml").exists():
                objects = [manifest.obj for manifest in read_manifests(single, kubectl)]
            else:
                objects = kustomize(release.root / "config" / "default", kubectl())
            (into / "objects.json").write_text(
                json.dumps(descriptions.undescribed(objects) if spec.quick_start else objects)
            )

        shape = f"{release.digest} {descriptions.EDIT}" if spec.quick_start else release.digest
        text = (artifacts.cache.derived("manifests", shape, render) / "objects.json").read_text()
        # The name also stands in webhook selectors and service references, so it changes wherever it is a whole value.
        objects: list[Obj] = json.loads(text.replace(f'"{self.name}-system"', f'"{self.namespace(spec)}"'))
        return objects


def _install_order(obj: Obj) -> int:
    """The Deployment finds all that it mounts, and its first pod passes no webhook of its own."""
    if obj["kind"].endswith(("WebhookConfiguration", "APIService")):
        return 2
    return 1 if obj["kind"] == DEPLOYMENT.kind else 0
