"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from gpurepro.cli import options, output
from gpurepro.errors import BadInput
from gpurepro.results.summary import sections


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="The current one, if none is named.")] = Path(),
    out: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write it as a stack file.")] = None,
    sets: options.Sets = None,
    variables: options.Variables = None,
    offline: options.Offline = False,
) -> None:
    """Show what gpurepro reads from a folder of your repository, and keep it as a stack file."""
    from collections import Counter

    from gpurepro.addons.registry import addon_names
    from gpurepro.artifacts import Artifacts
    from gpurepro.repository.loading import Loader
    from gpurepro.repository.rendering import Weight
    from gpurepro.repository.saving import save_stack
    from gpurepro.repository.variables import parse_variables
    from gpurepro.stack import parse_settings

    loader = Loader(Artifacts(offline=offline), parse_variables(variables or ()))
    loaded = loader.load(folder, parse_settings(sets or (), addon_names()))
    if not loaded.is_from_folder:
        raise BadInput(f"{folder}: is a stack already; name a folder of manifests, kustomizations or charts")
    platform = loaded.platform
    kinds = Counter(platform.kinds).most_common()
    titled = {
        "Versions": platform.notes,
        "Objects": [", ".join(f"{count} {kind}" for kind, count in kinds)] if kinds else [],
        "Not read, so untested": [
            f"{each.what}: {each.reason}" for each in platform.unread if each.weight is Weight.UNTESTED
        ],
        "Passed over": [
            f"{each.what}: {each.reason}" for each in platform.unread if each.weight is not Weight.UNTESTED
        ],
    }
    if out:
        save_stack(loaded, out)
    ending = f"Stack:  {output.nearby(out)}" if out else "To keep it as a stack file, add --out stack.yaml"
    output.show("\n".join([*sections(titled), ending]))
