"""Where a kubernetes-sigs project keeps its controller, manifests and chart."""

from collections.abc import Mapping

from gpurepro.artifacts import GoBuild, GoFiles, ImageTags, Recipe, Release, ReleaseFile, ReleaseImage, github_asset


def recipes(
    name: str, *, main: str, chart: str, chart_from: str, older_charts: Mapping[str, str] = {}
) -> tuple[Recipe, Recipe, Recipe]:
    """`main` is the Go package, and `chart` the name of the release asset, published since `chart_from`.

    `older_charts` has the asset's name for ranges of earlier releases.
    """
    project, module = f"kubernetes-sigs/{name}", f"sigs.k8s.io/{name}"
    image = f"registry.k8s.io/{name}/{name}:v{{version}}"
    build = GoBuild(module, {"manager": main}, {f"{module}/pkg/version.GitVersion": "v{version}"})
    manifests = ReleaseFile(github_asset(project, "manifests.yaml"), "manifests.yaml")
    charts = {f">={chart_from}": chart, **older_charts}
    packaged = tuple(
        ReleaseFile(github_asset(project, asset), "chart.tgz", when=when) for when, asset in charts.items()
    )
    return (
        Recipe(name, ("manager",), (Release((ReleaseImage(image, {"manager": "/manager"}),)), build)),
        Recipe(f"{name}-manifests", (), (Release((manifests,), (ImageTags(image),)), GoFiles(module, ("config",)))),
        Recipe(f"{name}-chart", (), (Release(packaged, (ImageTags(image),)), GoFiles(module, (f"charts/{name}",)))),
    )
