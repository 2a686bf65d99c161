"""What was read from a folder, as a stack file to keep and edit."""

import os
from pathlib import Path

from gpurepro.errors import BadInput
from gpurepro.kube.manifests import parse_objects
from gpurepro.model.fields import mapping
from gpurepro.objects import Obj
from gpurepro.repository.loading import Loaded
from gpurepro.results.folder import ResultsFolder
from gpurepro.yamlfile.writing import as_yaml

_HEAD = """\
# What gpurepro read from {name}. It is a copy, and does not follow that folder.
# A stack file with `platform: FOLDER` does, and its other keys win over what is read.
"""


def save_stack(loaded: Loaded, out: Path) -> None:
    """What was rendered goes in a folder beside it. Nothing that exists is replaced."""
    beside = out.with_name(f"{out.stem}-manifests")
    for path in (out, beside):
        if os.path.lexists(path):
            raise BadInput(f"{path}: exists, and stays as it is; choose another --out")
    folder, data = ResultsFolder.begin(beside), loaded.stack.as_data()

    def kept(name: str, content: str | bytes) -> str:
        return Path(os.path.relpath(folder.write(name, content), out.absolute().parent)).as_posix()

    for name, spec in data.get("addons", {}).items():
        if "manifests" in spec:
            spec["manifests"] = kept(f"{name}.yaml", _manifests([Path(spec["manifests"])]))
        if "configFile" in spec:
            spec["configFile"] = kept(f"{name}-config.yaml", Path(spec["configFile"]).read_bytes())
        if chart := mapping(spec, "helm").get("chart"):
            for file in filter(Path.is_file, Path(chart).rglob("*")):
                kept(f"{name}-chart/{file.relative_to(chart)}", file.read_bytes())
            spec["helm"]["chart"] = f"{beside.name}/{name}-chart"
    if rendered := loaded.platform.data["manifests"]:
        others = [path for path in data["manifests"] if path not in rendered]
        data["manifests"] = [kept("platform.yaml", _manifests(list(map(Path, rendered)))), *others]
    head = _HEAD.format(name=" ".join(loaded.name.splitlines()))
    head += "".join(
        f"# The folder does not say the version of {name}: check it.\n" for name in sorted(loaded.platform.unsaid)
    )
    with out.open("x", encoding="utf-8") as opened:
        opened.write(head + as_yaml(data, indent_lists=True))


def _manifests(files: list[Path]) -> str:
    objects = [obj for file in files for obj in parse_objects(file.read_text("utf-8"), str(file))]
    return as_yaml(*map(_without_secrets, objects))


def _without_secrets(obj: Obj) -> Obj:
    if obj["kind"] != "Secret":
        return obj
    keys = [*mapping(obj, "data"), *mapping(obj, "stringData")]
    # An annotation may repeat the data, as that of `kubectl apply` does.
    metadata = {key: value for key, value in mapping(obj, "metadata").items() if key in ("name", "namespace", "labels")}
    emptied = {"data": dict.fromkeys(keys, "")} if keys else {}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, **emptied}
