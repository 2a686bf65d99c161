"""A folder's parts: its loose files, and the kustomizations and charts under it."""

from collections.abc import Iterator
from pathlib import Path

from gpurepro.objects import Obj
from gpurepro.repository import kustomize
from gpurepro.repository.charts import CHART
from gpurepro.repository.files import is_of_interest, read_file
from gpurepro.repository.rendering import Found, Reader, Rendering
from gpurepro.repository.tree import Tree, kustomization_in
from gpurepro.results.folder import ResultsFolder


def is_chart(path: Path) -> bool:
    return (path / CHART).is_file() and not kustomization_in(path)


def parts_of(tree: Tree, folder: Path, *, whole: bool = False) -> Iterator[Path]:
    """Each once, whatever links to it. `whole` looks inside kustomizations and charts too, and gives only files."""
    waiting, seen = [folder], set(folder.parents)
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        if not path.is_dir():
            if is_of_interest(path):
                yield path
        elif not whole and (kustomization_in(path) or is_chart(path)):
            yield path
        elif path == folder or not (path.name.startswith(".") or ResultsFolder(path).written()):
            waiting += reversed(list(tree.entries(path)))


def read_parts(reader: Reader, folder: Path, parts: list[Path], overlay: Obj, referrer: str) -> Rendering:
    """Files and kustomizations as one, under what a GitOps tool adds to them."""
    rendering = Rendering(used=set() if "resources" in overlay else {folder})
    for file in filter(Path.is_file, parts):
        rendering.add(read_file(reader, file))
    bases = [each for each in parts if kustomization_in(each)]
    if not overlay:
        for base in bases:
            rendering.add(kustomize.build(reader, base, {}, referrer))
    elif bases or rendering.found or "resources" in overlay:
        loose: list[Path | Found] = [*rendering.found]
        rendering.found = []
        rendering.add(kustomize.build(reader, folder, overlay, referrer, [*loose, *bases]))
    return rendering
