"""Recipes for Kubernetes itself and for the tools around it. Each add-on has its own."""

from gpurepro.artifacts.recipe import CondaPackages, GoBuild, GoFiles, OnPath, Recipe, VersionCommand
from gpurepro.artifacts.release.origins import (
    GitHubReleases,
    ImageTags,
    NewestPatch,
    Release,
    ReleaseFile,
    github_asset,
)
from gpurepro.versions import Version

Need = tuple[Recipe, Version]

_SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet")
_KUBERNETES_STAMPS = {
    f"{package}/version.{variable}": value
    for package in ("k8s.io/component-base", "k8s.io/client-go/pkg")
    for variable, value in (("gitVersion", "v{version}"), ("gitMajor", "{major}"), ("gitMinor", "{minor}"))
}

_KWOK_TAGS = ImageTags("registry.k8s.io/kwok/kwok:v{version}")


def _kubernetes_release(*programs: str) -> Release:
    folder = "https://dl.k8s.io/release/v{version}/bin/{os}/{arch}"
    return Release(
        tuple(ReleaseFile(f"{folder}/{name}", f"bin/{name}", sha256="{url}.sha256") for name in programs),
        (
            NewestPatch("https://dl.k8s.io/release/stable-{series}.txt"),
            ImageTags("registry.k8s.io/kube-apiserver:v{version}"),
        ),
    )


_ETCD_TARBALL = ReleaseFile(
    github_asset("etcd-io/etcd", "etcd-v{version}-{os}-{arch}.tar.gz"),
    "bin/etcd",
    sha256=github_asset("etcd-io/etcd", "SHA256SUMS"),
    member="etcd-v{version}-{os}-{arch}/etcd",
)
_HELM_TARBALL = ReleaseFile(
    "https://get.helm.sh/helm-v{version}-{os}-{arch}.tar.gz",
    "bin/helm",
    sha256="{url}.sha256",
    member="{os}-{arch}/helm",
)
_KIND_PROGRAM = ReleaseFile(
    github_asset("kubernetes-sigs/kind", "kind-{os}-{arch}"), "bin/kind", sha256="{url}.sha256sum"
)

KUBERNETES = Recipe(
    "kubernetes",
    _SERVERS,
    (
        _kubernetes_release(*_SERVERS),
        CondaPackages(("kubernetes-server",)),
        GoBuild("k8s.io/kubernetes", {name: f"cmd/{name}" for name in _SERVERS}, _KUBERNETES_STAMPS, slow=True),
    ),
    version_command=VersionCommand(("--version",), "Kubernetes "),
)
KUBECTL = Recipe(
    "kubectl",
    ("kubectl",),
    (
        _kubernetes_release("kubectl"),
        CondaPackages(("kubernetes-client",)),
        GoBuild("k8s.io/kubernetes", {"kubectl": "cmd/kubectl"}, _KUBERNETES_STAMPS, slow=True),
    ),
    on_host=True,
    version_command=VersionCommand(("version", "--client", "--output=yaml"), "gitVersion: "),
)
# conda-forge's etcd is 3.4, which misbehaves with recent API servers.
ETCD = Recipe(
    "etcd",
    ("etcd",),
    (Release((_ETCD_TARBALL,), (GitHubReleases("etcd-io/etcd"),)), GoBuild("go.etcd.io/etcd/server/v3", {"etcd": "."})),
    version_command=VersionCommand(("--version",), "etcd Version: "),
)
KWOK = Recipe(
    "kwok",
    ("kwok",),
    (
        Release((ReleaseFile(github_asset("kubernetes-sigs/kwok", "kwok-{os}-{arch}"), "bin/kwok"),), (_KWOK_TAGS,)),
        GoBuild("sigs.k8s.io/kwok", {"kwok": "cmd/kwok"}),
    ),
    version_command=VersionCommand(("--version",), "kwok version "),
)
KWOK_MANIFESTS = Recipe(
    "kwok-manifests",
    (),
    (
        Release((ReleaseFile(github_asset("kubernetes-sigs/kwok", "kwok.yaml"), "kwok.yaml"),), (_KWOK_TAGS,)),
        GoFiles("sigs.k8s.io/kwok", ("kustomize",)),
    ),
)
"""Holds kwok.yaml, or else kustomize/, whose folder kwok/ renders to it."""
BUBBLEWRAP = Recipe(
    "bubblewrap",
    ("bwrap",),
    (CondaPackages(("bubblewrap",)), OnPath()),
    version_command=VersionCommand(("--version",), "bubblewrap "),
)
HELM = Recipe(
    "helm",
    ("helm",),
    (Release((_HELM_TARBALL,), (GitHubReleases("helm/helm"),)), CondaPackages(("kubernetes-helm",))),
    on_host=True,
    version_command=VersionCommand(("version", "--short"), ""),
)
KIND = Recipe(
    "kind",
    ("kind",),
    (
        Release((_KIND_PROGRAM,), (GitHubReleases("kubernetes-sigs/kind"),)),
        CondaPackages(("kubernetes-kind",)),
        GoBuild("sigs.k8s.io/kind", {"kind": "."}),
    ),
    on_host=True,
    version_command=VersionCommand(("--version",), "kind version "),
)
GO = Recipe("go", ("go",), (CondaPackages(("go-nocgo",), whole_prefix=True),), on_host=True)

# The tools' versions are gpurepro's choice, not part of a stack.
NEED_KUBECTL: Need = (KUBECTL, Version(1, 34, 3))
NEED_ETCD: Need = (ETCD, Version(3, 6, 17))
NEED_KWOK: Need = (KWOK, Version(0, 7, 0))
NEED_KWOK_MANIFESTS: Need = (KWOK_MANIFESTS, NEED_KWOK[1])
NEED_BUBBLEWRAP: Need = (BUBBLEWRAP, Version(0, 11, 1))
NEED_HELM: Need = (HELM, Version(3, 19, 0))
NEED_KIND: Need = (KIND, Version(0, 33, 0))  # 0.32 is the first that can configure Kubernetes 1.37
NEED_GO: Need = (GO, Version(1, 26))

RECIPES = (KUBERNETES, KUBECTL, ETCD, KWOK, KWOK_MANIFESTS, BUBBLEWRAP, HELM, KIND)
