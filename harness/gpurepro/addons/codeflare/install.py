"""Where the SDK comes from."""

from pathlib import Path

from gpurepro.artifacts import PythonPackage, Recipe
from gpurepro.artifacts.tools import Need
from gpurepro.install.base import ClusterAccess, Installer
from gpurepro.kube.waiting import Observation
from gpurepro.stack import AddonSpec
from gpurepro.versions import Version

PACKAGE = PythonPackage("codeflare-sdk", "3.11")


class Codeflare(Installer):
    name = "codeflare"
    recipe = Recipe("codeflare", (), (PACKAGE,), on_host=True)
    runs_in_cluster = False

    def needs(self, spec: AddonSpec, *, programs: bool) -> list[Need]:
        return [(self.recipe, Version.parse(spec.version))]

    def install(self, cluster: ClusterAccess) -> None:
        """It is a client, and puts nothing in the cluster."""

    def ready(self, cluster: ClusterAccess) -> Observation:
        folder = self.packages(cluster) / "codeflare_sdk"
        return Observation(folder.is_dir(), f"the SDK belongs in {folder}")

    def packages(self, cluster: ClusterAccess) -> Path:
        return cluster.artifacts.get(self.recipe, cluster.stack.version(self.name)).root / "site"


INSTALLER = Codeflare()
