"""Where Argo CD comes from, and how it is known to work."""

import json
from pathlib import Path
from typing import ClassVar

from gpurepro.addons.argocd import manifests, repository
from gpurepro.addons.argocd.application import application, pods
from gpurepro.addons.argocd.checks import summary
from gpurepro.addons.argocd.repository import NAMESPACE
from gpurepro.artifacts import (
    CondaPackages,
    GitHubReleases,
    GoBuild,
    GoFiles,
    Recipe,
    Release,
    ReleaseFile,
    VersionCommand,
    github_asset,
)
from gpurepro.artifacts.tools import Need
from gpurepro.backends.base import Image
from gpurepro.install import descriptions
from gpurepro.install.base import Canary, ClusterAccess, Installer
from gpurepro.install.pods import ensure_first_pod
from gpurepro.kube.manifests import parse_objects
from gpurepro.kube.status import rolled_out
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import CRD, DEPLOYMENT
from gpurepro.objects import Obj, dig
from gpurepro.stack import AddonSpec
from gpurepro.text import read_text
from gpurepro.versions import Version

_PROJECT, _MODULE = "argoproj/argo-cd", "github.com/argoproj/argo-cd/v3"
_PROGRAM = ReleaseFile(
    github_asset(_PROJECT, "argocd-{os}-{arch}"), "bin/argocd", sha256=github_asset(_PROJECT, "cli_checksums.txt")
)
_CORE_INSTALL = ReleaseFile(
    f"https://raw.githubusercontent.com/{_PROJECT}/v{{version}}/manifests/core-install.yaml", "manifests.yaml"
)
_MANIFESTS = Recipe(
    "argocd-manifests",
    (),
    (Release((_CORE_INSTALL,), (GitHubReleases(_PROJECT),)), GoFiles(_MODULE, ("manifests/crds",))),
)
_REDIS = Recipe("redis", ("redis-server",), (CondaPackages(("redis-server",), whole_prefix=True),))
_GIT = Recipe("git", ("git",), (CondaPackages(("git",), whole_prefix=True),))
_NEED_REDIS: Need = (_REDIS, Version(7, 2, 11))
_NEED_GIT: Need = (_GIT, Version(2, 52, 0))
_REDIS_IMAGE = f"public.ecr.aws/docker/library/redis:{_NEED_REDIS[1]}-alpine"
_KINDS = ("Application", "AppProject")


class ArgoCd(Installer):
    name = "argocd"
    heartbeats: ClassVar = {"Application": {"status": {"reconciledAt": None}}}
    recipe = Recipe(
        "argocd",
        ("argocd",),
        (
            Release((_PROGRAM,), (GitHubReleases(_PROJECT),)),
            GoBuild(_MODULE, {"argocd": "cmd"}, {f"{_MODULE}/common.version": "{version}"}),
        ),
        version_command=VersionCommand(("version", "--client", "--short"), "argocd: "),
    )

    def needs(self, spec: AddonSpec, *, programs: bool) -> list[Need]:
        version = Version.parse(spec.version)
        return [(_MANIFESTS, version), *([_NEED_REDIS, _NEED_GIT, (self.recipe, version)] if programs else [])]

    def definitions(self, cluster: ClusterAccess) -> list[Obj]:
        release = cluster.artifacts.get(_MANIFESTS, cluster.stack.version(self.name))

        def extract(into: Path) -> None:
            (into / "crds.json").write_text(json.dumps(descriptions.undescribed(definitions_in(release.root))))

        extracted = cluster.artifacts.cache.derived(
            "manifests", f"{release.digest} {_KINDS} {descriptions.EDIT}", extract
        )
        crds: list[Obj] = json.loads((extracted / "crds.json").read_text())
        return crds

    def install(self, cluster: ClusterAccess) -> None:
        for obj in (*manifests.settings(), repository.with_commit(None, {"README": ""}, "Start")):
            cluster.api.apply(obj)
        cluster.edits.append(f"{self.name}: {manifests.SUMMARY}")
        ensure_first_pod(cluster, self._deploy(cluster))

    def upgrade(self, cluster: ClusterAccess) -> None:
        cluster.backend.define(self.definitions(cluster))
        self._deploy(cluster)

    def ready(self, cluster: ClusterAccess) -> Observation:
        return rolled_out(cluster.api.get(DEPLOYMENT, manifests.NAME, NAMESPACE), pods(cluster))

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        """An Application of no manifests. To call it Synced takes the controller, the repo server and git."""
        empty = application(name, path=".")

        def compared() -> Observation:
            current = cluster.api.current(empty) or empty
            return Observation(dig(current, "status", "sync", "status") == "Synced", summary(current))

        return Canary([empty], compared)

    def metrics_ports(self, cluster: ClusterAccess) -> list[tuple[Obj, int]]:
        return [(pod, manifests.CONTROLLER_PORT) for pod in pods(cluster)]

    def _deploy(self, cluster: ClusterAccess) -> Obj:
        image = f"quay.io/argoproj/argocd:v{cluster.stack.version(self.name)}"
        if cluster.backend.runs_artifacts:
            self._load_images(cluster, image)
        return cluster.api.apply(manifests.deployment(image, _REDIS_IMAGE))

    def _load_images(self, cluster: ClusterAccess, image: str) -> None:
        argocd = cluster.artifacts.get(self.recipe, cluster.stack.version(self.name)).program("argocd")
        git, redis = cluster.artifacts.get(*_NEED_GIT), cluster.artifacts.get(*_NEED_REDIS)
        # conda builds git for the folder where it was unpacked, which is not where the container has it.
        env = {"PATH": "/usr/local/bin:/opt/git/bin", "GIT_EXEC_PATH": "/opt/git/libexec/git-core"}
        cluster.backend.load_image(
            Image(image, NAMESPACE, {manifests.PROGRAM: argocd}, {"/opt/git": git.root}, env, shell=True)
        )
        server = {"/opt/redis/bin/redis-server": redis.program("redis-server")}
        cluster.backend.load_image(Image(_REDIS_IMAGE, NAMESPACE, server, {"/opt/redis": redis.root}))


INSTALLER = ArgoCd()


def definitions_in(release: Path) -> list[Obj]:
    """The CRDs that the controller needs, from a release's one file or from the source tree's folder."""
    files = [*release.glob("manifests.yaml"), *sorted(release.glob("manifests/crds/*-crd.yaml"))]
    objects = [obj for file in files for obj in parse_objects(read_text(file, limit_mib=16), str(file))]
    return [obj for obj in objects if obj["kind"] == CRD.kind and obj["spec"]["names"]["kind"] in _KINDS]
