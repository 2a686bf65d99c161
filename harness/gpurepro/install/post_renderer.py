"""Helm's post-renderer, run as a program: the user's patches, and then gpurepro's edits."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from gpurepro.errors import GpureproError
from gpurepro.install.edits import Edits, documents_in, is_of_kind
from gpurepro.install.layout import Layout
from gpurepro.objects import Obj
from gpurepro.programs import run


def patched(rendered: str, patches: Sequence[Obj], kubectl: Path) -> str:
    """By kustomize, as Flux's `postRenderers` do it. A patch is given in place, so no file is read."""
    inline = [{key: each[key] for key in ("patch", "target", "options") if key in each} for each in patches]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "chart.yaml").write_text(rendered, "utf-8")
        Path(folder, "kustomization.yaml").write_text(json.dumps({"resources": ["chart.yaml"], "patches": inline}))
        return run([kubectl, "kustomize", "."], cwd=Path(folder), env={"KUBECONFIG": os.devnull})


def post_render(rendered: str, edits: Edits, left_out: Sequence[str] = ()) -> str:
    """`left_out` are kinds."""
    documents = [text for text in documents_in(rendered) if not (left_out and is_of_kind(text, *left_out))]
    editable = [text for text in documents if is_of_kind(text, "Deployment", "ConfigMap")]
    edited = edits.applied_to([yaml.safe_load(text) for text in editable])
    return "---\n".join([*(text for text in documents if text not in editable), *map(yaml.safe_dump, edited)])


def _main(given: Obj) -> None:
    rendered = sys.stdin.read()
    if given["patches"]:
        rendered = patched(rendered, given["patches"], Path(given["kubectl"]))
    edits = Edits(**given["edits"] | {"layout": Layout(**given["edits"]["layout"])})
    sys.stdout.write(post_render(rendered, edits, given["left_out"]))


if __name__ == "__main__":
    try:
        _main(json.loads(Path(sys.argv[1]).read_bytes()))
    except GpureproError as error:
        sys.exit(str(error))
