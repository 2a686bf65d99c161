"""The installer of any operator that is one Go program in one Deployment, from its manifests or its chart."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from gpurepro.artifacts import Artifacts, tools
from gpurepro.backends.base import Image
from gpurepro.errors import BadInput, GpureproError
from gpurepro.install import descriptions
from gpurepro.install.applying import DEFINITIONS, apply_manifests
from gpurepro.install.base import ClusterAccess, Installer
from gpurepro.install.certificates import issue_certificates
from gpurepro.install.edits import SUMMARY, Edits
from gpurepro.install.helm import chart_definitions, chart_objects, helm_release, upgrade_definitions
from gpurepro.install.layout import Layout
from gpurepro.install.pods import ensure_first_pod, pods_of, roll
from gpurepro.install.project import PROGRAM, Project
from gpurepro.install.releases import kubectl_of, moved, release_chart, release_objects
from gpurepro.install.tags import check_tags
from gpurepro.kube.api import ApiError
from gpurepro.kube.manifests import read_manifests
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.model import Component
from gpurepro.model.kinds import CRD, DEPLOYMENT, LEASE, POD, Kind
from gpurepro.objects import Obj, describe, dig, is_deleting, name_of, namespace_of, uid_of
from gpurepro.stack import AddonSpec, Helm, Stack
from gpurepro.text import read_text
from gpurepro.versions import Version


class Controller(Installer):
    project: Project
    layout = Layout()
    own_settings: frozenset[str] = frozenset()
    """Keys of a stack file that only this controller takes."""
    # Several controllers make their first certificate in a manager of its own, which they then stop.
    stopped_queues = frozenset({"cert-rotator-bootstrap"})

    def __init__(self, component: Component) -> None:
        self.name, self.component, self.releases = component.name, component, self.project.releases
        self.recipe = self.project.program_recipe(component)
        self.manifests = self.project.manifests_recipe(component)
        self.chart = self.project.chart_recipe(component)
        self.settings = frozenset(
            {"namespace", "manifests", "quickStart", *self.own_settings}
            | ({"config", "configFile"} if self.layout.config_key else set())
            | ({"helm"} if self.project.chart else set())
        )

    # With no cluster

    def needs(self, spec: AddonSpec, *, programs: bool) -> list[tools.Need]:
        version = Version.parse(spec.version)
        needs = [(self.recipe, version)] if programs else []
        if spec.helm and not spec.manifests:
            chart = [] if spec.helm.chart else [(self.chart, version)]
            return [*chart, tools.NEED_HELM, *([tools.NEED_KUBECTL] if spec.helm.patches else []), *needs]
        return [*([] if spec.manifests else [(self.manifests, version)]), tools.NEED_KUBECTL, *needs]

    def check_spec(self, spec: AddonSpec, artifacts: Artifacts) -> None:
        if spec.config_file:
            documents = spec.config_documents()
            if len(documents) != 1 or dig(documents[0], "kind") != "Configuration":
                raise BadInput(f"{spec.config_file}: expected one document of kind Configuration")
        if spec.manifests:
            objects = self.objects(spec, artifacts)
            try:
                self._edits_for(spec).applied_to(objects)
            except BadInput as error:
                raise BadInput(f"{spec.manifests}: {error}") from None

    def check_release(self, spec: AddonSpec, artifacts: Artifacts) -> None:
        check_tags(self.name, spec, self.project, self.layout, artifacts)

    def conflicts(self, stack: Stack, artifacts: Artifacts) -> Iterator[str]:
        if not (version := stack.version(self.name)).within(self.project.releases):
            yield f"gpurepro installs {self.name} {self.project.releases}, and the stack has {version}"
        yield from super().conflicts(stack, artifacts)

    def rendered(self, spec: AddonSpec, artifacts: Artifacts) -> list[Obj]:
        if spec.helm and not spec.manifests:
            return self._from_chart(spec, spec.helm, artifacts, crds=False)
        return [obj for obj in self.objects(spec, artifacts) if obj["kind"] != CRD.kind]

    def objects(self, spec: AddonSpec, artifacts: Artifacts) -> list[Obj]:
        """The user's own manifests, the chart as it renders, or else the release's in the stack's namespace."""
        if spec.manifests:
            return [manifest.obj for manifest in read_manifests(spec.manifests, kubectl_of(artifacts))]
        if spec.helm:
            return self._from_chart(spec, spec.helm, artifacts, crds=True)
        release = artifacts.get(self.manifests, Version.parse(spec.version))
        objects = release_objects(self.project, release, artifacts, undescribed=spec.quick_start)
        return moved(objects, self.layout.shipped_namespace or self.component.namespace, self.namespace(spec))

    def chart_path(self, version: Version, artifacts: Artifacts) -> Path:
        return release_chart(self.project, artifacts.get(self.chart, version), artifacts)

    def chart_for(self, spec: AddonSpec, artifacts: Artifacts) -> Path:
        """The user's own copy, or else the release's."""
        return (spec.helm and spec.helm.chart) or self.chart_path(Version.parse(spec.version), artifacts)

    def _from_chart(self, spec: AddonSpec, helm: Helm, artifacts: Artifacts, *, crds: bool) -> list[Obj]:
        chart = self.chart_for(spec, artifacts)
        return chart_objects(artifacts, helm.release or self.name, chart, self.namespace(spec), helm, crds=crds)

    def namespace(self, spec: AddonSpec) -> str:
        return spec.namespace or self.component.namespace

    # Installing

    def definitions(self, cluster: ClusterAccess) -> list[Obj]:
        spec = cluster.stack.addons[self.name]
        objects = [] if spec.method == "helm" else self.objects(spec, cluster.artifacts)
        return [obj for obj in objects if obj["kind"] in DEFINITIONS]

    def install(self, cluster: ClusterAccess) -> None:
        cluster.edits.append(f"{self.name}: {SUMMARY}")
        if self.project.bundled and not cluster.stack.addons[self.name].manifests:
            cluster.edits.append(f"{self.name}: left out the add-ons that its release bundles, for the stack's own")
        self._deploy(cluster, None)

    def upgrade(self, cluster: ClusterAccess) -> None:
        before = self.deployment(cluster)
        cluster.backend.define(self.definitions(cluster))
        self._deploy(cluster, before)
        after = self.deployment(cluster)
        if (uid_of(after), after["metadata"]["generation"]) == (uid_of(before), before["metadata"]["generation"]):
            roll(cluster, after)  # only its configuration changed, which it reads once

    def restart(self, cluster: ClusterAccess) -> None:
        roll(cluster, self.deployment(cluster))

    def edits(self, cluster: ClusterAccess) -> Edits:
        return self._edits_for(cluster.stack.addons[self.name])

    def further_edits(self, cluster: ClusterAccess, objects: list[Obj], replacing: Obj | None) -> list[Obj]:
        """This add-on's own, to manifests only. In an upgrade, `replacing` is the Deployment that runs."""
        return objects

    def _deploy(self, cluster: ClusterAccess, replacing: Obj | None) -> None:
        spec, edits = cluster.stack.addons[self.name], self.edits(cluster)
        if spec.helm and not spec.helm.template:
            self._release(cluster, spec, spec.helm, edits, is_upgrade=replacing is not None)
            return
        if spec.quick_start and not (spec.manifests or spec.helm):
            cluster.edits.append(f"{self.name}: {descriptions.EDIT}")
        objects = self.further_edits(cluster, edits.applied_to(self.objects(spec, cluster.artifacts)), replacing)
        controller = self.layout.deployment_in(objects) or {}
        namespace = namespace_of(controller) or self.namespace(spec)
        self._load_image(cluster, edits.image, namespace)
        issue_certificates(cluster, self.name, objects, namespace)
        apply_manifests(cluster, self.name, objects, controller, namespace)

    def _release(self, cluster: ClusterAccess, spec: AddonSpec, helm: Helm, edits: Edits, *, is_upgrade: bool) -> None:
        namespace, chart = self.namespace(spec), self.chart_for(spec, cluster.artifacts)
        self._load_image(cluster, edits.image, namespace)
        # Helm refuses a whole release for one ServiceMonitor or Certificate that nothing here serves.
        served = {"", *(kind.group for kind in (*cluster.api.discovered(), *self.component.all_kinds))}
        rendered = self.rendered(spec, cluster.artifacts) if helm.values or helm.chart else []
        foreign = [obj for obj in rendered if Kind.of(obj).group not in served]
        cluster.edits += [f"{self.name}: left out {describe(obj)}, as nothing here serves that kind" for obj in foreign]
        if is_upgrade:
            upgrade_definitions(cluster, chart, helm.upgrade_crds)
        helm_release(
            cluster, helm.release or self.name, chart, namespace, helm, edits, [obj["kind"] for obj in foreign]
        )
        # Helm does not wait for the CRDs among its templates.
        cluster.backend.await_discovery([crd for crd in cluster.api.list(CRD) if not is_deleting(crd)])
        issue_certificates(cluster, self.name, foreign, namespace)  # only now: its pod waits for them, not for its CRDs
        ensure_first_pod(cluster, self.deployment(cluster))

    def _load_image(self, cluster: ClusterAccess, image: str, namespace: str) -> None:
        if cluster.backend.runs_artifacts:
            program = cluster.artifacts.get(self.recipe, cluster.stack.version(self.name)).program(PROGRAM)
            cluster.backend.load_image(Image(image, namespace, {self.project.entrypoint: program}))

    def _edits_for(self, spec: AddonSpec) -> Edits:
        config_text = read_text(spec.config_file, limit_mib=1) if spec.config_file else None
        image = self.project.image(self.component, Version.parse(spec.version))
        return Edits(image, config_text, spec.config, self.layout)

    # Once it is installed

    def deployment(self, cluster: ClusterAccess) -> Obj:
        spec = cluster.stack.addons[self.name]
        for deployment in cluster.api.list(DEPLOYMENT, None if spec.manifests else self.namespace(spec)):
            if self.layout.container(deployment).get("image", "").rpartition(":")[0] in self.component.images:
                return deployment
        raise GpureproError(f"{self.name}'s Deployment is gone")

    def container(self, cluster: ClusterAccess) -> Obj:
        return self.layout.container(self.deployment(cluster))

    def pods(self, cluster: ClusterAccess) -> list[Obj]:
        return pods_of(cluster, self.deployment(cluster))

    def log(self, cluster: ClusterAccess) -> str:
        return cluster.api.logs(self.pods(cluster)[0], self.container(cluster)["name"])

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
        return [(pod, self.layout.metrics_port) for pod in self.pods(cluster)]

    def effective_config(self, cluster: ClusterAccess) -> Obj | None:
        for line in self.log(cluster).splitlines():
            if re.search(r"loaded configuration|Configuration loaded", line) and "{" in line:
                config: Obj = yaml.safe_load(json.loads(line[line.index("{") :])["config"])
                return config
        return None

    def warnings(self, cluster: ClusterAccess) -> list[str]:
        if (spec := cluster.stack.addons[self.name]).method != "helm":
            return []
        stale, artifacts = [], cluster.artifacts
        for crd in chart_definitions(artifacts, self.chart_for(spec, artifacts)):
            live = cluster.api.current(crd)
            if not live or cluster.api.apply(crd, dry_run=True)["spec"]["versions"] != live["spec"]["versions"]:
                stale.append(f"Helm never upgrades crds/, so {name_of(crd)} is {'stale' if live else 'missing'}")
        return stale

    def unserved(self, cluster: ClusterAccess) -> list[Obj]:
        spec = cluster.stack.addons[self.name]
        objects = [] if spec.method == "helm" else self.objects(spec, cluster.artifacts)
        return [obj for obj in objects if not cluster.api.serves(Kind.of(obj))]
