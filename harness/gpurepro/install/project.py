"""Where an operator's project publishes its program, manifests and chart."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpurepro.artifacts import (
    GitHubReleases,
    GoBuild,
    GoFiles,
    ImageTags,
    Recipe,
    Release,
    ReleaseFile,
    ReleaseFolder,
    ReleaseImage,
    github_asset,
)
from gpurepro.model import Component
from gpurepro.versions import Version

PROGRAM = "manager"
"""Its name in the cache, whatever its image calls it."""
MANIFESTS_FILE, CHART_FILE = "manifests.yaml", "chart.tgz"


@dataclass(frozen=True, kw_only=True)
class Project:
    """The defaults are Kubebuilder's. A release is the tag vVERSION, of the repository and of the image."""

    github: str
    """OWNER/NAME."""
    module: str
    module_folder: str = ""
    """Where in the repository the Go module lies."""
    main: str = "."
    """The program's package, within the module."""
    version_variable: str = ""
    """Within the module, what the linker sets to the release's tag."""
    entrypoint: str = "/manager"
    """The program's path in its image."""
    releases: str = ""
    """The range that can be installed."""
    release_images: Mapping[str, str] = field(default_factory=dict)
    """By version, where the tags do not name the versions."""
    manifests_asset: str = ""
    """The release's asset that holds all its manifests, if there is one."""
    kustomizations: tuple[str, ...] = ("config/default",)
    """Within the module, the roots that render those manifests."""
    bundled: tuple[str, ...] = ()
    """Kustomizations by which those bring in another add-on. They are left out, as a chart's dependencies are."""
    chart: str = ""
    """Its folder in the repository."""
    chart_assets: Mapping[str, str] = field(default_factory=dict)
    """For ranges of releases, the packaged chart's asset. Without any, the folder is taken from the source."""
    chart_tag: str = "image.tag"
    """The chart's value for the controller's image tag."""

    def image(self, component: Component, version: Version) -> str:
        return self.release_images.get(str(version)) or f"{component.images[0]}:v{version}"

    def program_recipe(self, component: Component) -> Recipe:
        programs = {PROGRAM: self.entrypoint}
        images = [ReleaseImage(image, programs, when=f"=={version}") for version, image in self.release_images.items()]
        official = images or [ReleaseImage(_tagged(component), programs, when=self.releases)]
        stamps = {f"{self.module}/{self.version_variable}": "v{version}"} if self.version_variable else {}
        build = GoBuild(self.module, {PROGRAM: self.main}, stamps)
        return Recipe(component.name, (PROGRAM,), (Release(tuple(official), self._listings(component)), build))

    def manifests_recipe(self, component: Component) -> Recipe:
        # A kustomization may name whatever lies under the same top folder.
        folders = tuple(dict.fromkeys(root.partition("/")[0] for root in self.kustomizations))
        parts = (
            (ReleaseFile(github_asset(self.github, self.manifests_asset), MANIFESTS_FILE),)
            if self.manifests_asset
            else tuple(self._source(f"{self.module_folder}/{folder}".lstrip("/"), folder) for folder in folders)
        )
        origins = Release(parts, self._listings(component)), GoFiles(self.module, folders)
        return Recipe(f"{component.name}-manifests", (), origins)

    def chart_recipe(self, component: Component) -> Recipe:
        assets = self.chart_assets.items()
        packaged = tuple(ReleaseFile(github_asset(self.github, asset), CHART_FILE, when=when) for when, asset in assets)
        release = Release(packaged or (self._source(self.chart, self.chart),), self._listings(component))
        in_module = () if self.module_folder else (GoFiles(self.module, (self.chart,)),)
        return Recipe(f"{component.name}-chart", (), (release, *in_module))

    def _source(self, folder: str, save_as: str) -> ReleaseFolder:
        url = f"https://github.com/{self.github}/archive/refs/tags/v{{version}}.tar.gz"
        return ReleaseFolder(url, folder, save_as, when=self.releases)

    def _listings(self, component: Component) -> tuple[GitHubReleases | ImageTags]:
        return (GitHubReleases(self.github) if self.release_images else ImageTags(_tagged(component)),)


def _tagged(component: Component) -> str:
    return f"{component.images[0]}:v{{version}}"
