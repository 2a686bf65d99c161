"""Kustomizations. kustomize gets a copy that holds only local files and no plugin, so it fetches and runs nothing."""

import copy
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpurepro.artifacts import tools
from gpurepro.errors import BadInput
from gpurepro.kube.manifests import kustomize
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj
from gpurepro.repository import releases
from gpurepro.repository.charts import CHART, Release, local_chart, published_chart
from gpurepro.repository.files import is_of_interest, text_of
from gpurepro.repository.relevance import weight_of_project
from gpurepro.repository.rendering import Found, Reader, Rendering, Weight, digest_of, not_read
from gpurepro.repository.tree import is_address, kustomization_in, shown_address
from gpurepro.repository.values import layered, read_values
from gpurepro.yamlfile import parse_documents

_ORIGIN = "config.kubernetes.io/origin"
_PLUGINS = ("generators", "transformers", "validators")
# The keys that name files, in a kustomization and in the configuration of a built-in plugin.
_FILE_KEYS = {
    "path",
    "paths",
    "files",
    "envs",
    "env",
    "crds",
    "configurations",
    "patchesStrategicMerge",
    "targetFilePath",
}
_INLINE_KEYS = {
    "target",
    "targets",
    "source",
    "fields",
    "fieldSpecs",
    "metadata",
    "commonLabels",
    "commonAnnotations",
    "labels",
    "annotations",
    "options",
    "generatorOptions",
}


def build(
    reader: Reader, folder: Path, overlay: Obj, referrer: str, parts: Sequence[Path | Found] | None = None
) -> Rendering:
    """The kustomization in `folder`, or else `parts`, under what a GitOps tool adds. That has paths from `folder`."""
    key = digest_of([folder, overlay, parts])
    if key not in reader.rendered:
        reader.rendered[key] = _Build(reader).run(folder, overlay, referrer, [folder] if parts is None else parts)
    return Rendering().add(reader.rendered[key])


class _Build:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._tree, self._root = reader, reader.tree, reader.new_folder()
        self._rendering = Rendering()
        self._sources: dict[Path, Found] = {}
        """For a staged file or folder, what its objects are to say of where they came from."""

    def run(self, folder: Path, overlay: Obj, referrer: str, parts: Sequence[Path | Found]) -> Rendering:
        (top := self._root / "top").mkdir()
        resources = [self._written([each]) if isinstance(each, Found) else self._folder(each, "") for each in parts]
        remote, components = (
            [self._base(folder, str(each), referrer, "") for each in overlay.get(key) or ()]
            for key in ("resources", "components")
        )
        kustomization = self._with_files(overlay | {"components": []}, folder, top, referrer) | {
            "resources": [os.path.relpath(each, top) for each in (*resources, *remote, self._written([])) if each],
            "components": [os.path.relpath(each, top) for each in components if each],
            "buildMetadata": ["originAnnotations"],
        }
        (top / "kustomization.yaml").write_text(json.dumps(kustomization))
        name = self._tree.name(folder)
        kubectl = self._reader.artifacts.get(*tools.NEED_KUBECTL).program("kubectl")
        try:
            objects = kustomize(top, kubectl, anywhere=True)
        except BadInput as error:
            cause = (
                str(error).replace(f"{self._root}/repository/", "").replace("../repository/", "").removeprefix(f"{top}")
            )
            if not self._rendering.unread:
                raise BadInput(f"{name}{cause}") from None
            self._rendering.installs.clear()  # a patch may be for what was left out
            return self._rendering.add(not_read(name, f"without what was not read{cause}", Weight.UNTESTED))
        self._rendering.found = [self._found(obj, top, referrer) for obj in objects]
        return self._rendering

    def _found(self, obj: Obj, top: Path, referrer: str) -> Found:
        annotations = mapping(obj, "metadata", "annotations")
        origin: Obj = next(iter(parse_documents(annotations.pop(_ORIGIN, ""), referrer)), {})
        if not annotations:
            obj["metadata"].pop("annotations", None)
        path = Path(os.path.normpath(top / (word(origin, "path") or word(origin, "configuredIn"))))
        source = next((self._sources[each] for each in (path, *path.parents) if each in self._sources), None)
        return replace(source, obj=obj) if source else Found(obj, referrer)

    def _staged(self, path: Path) -> Path:
        return self._root / "repository" / self._tree.name(path)

    def _folder(self, folder: Path, namespace: str) -> Path:
        """`namespace` is that of the kustomizations above it."""
        if not (file := kustomization_in(folder)):
            raise BadInput(f"{self._tree.name(folder)}: is used as a kustomization, and has no kustomization.yaml")
        staged, name = self._staged(folder), self._tree.name(file)
        if file in self._rendering.used:
            return staged
        self._rendering.used |= {folder, file}
        staged.mkdir(parents=True, exist_ok=True)
        given = read_values(self._reader, self._tree.get(folder, file.name, name))
        namespace = word(given, "namespace") or namespace
        lists = {key: self._list(given, key, name) for key in ("resources", "bases", "components", *_PLUGINS)}
        rest = {key: value for key, value in given.items() if key not in (*lists, "helmCharts", "helmGlobals")}
        paths = {
            "resources": [
                *(self._base(folder, each, name, namespace) for each in (*lists["resources"], *lists["bases"])),
                *(self._chart(folder, given, each, name, namespace) for each in items(given, "helmCharts")),
            ],
            "components": [self._base(folder, each, name, namespace) for each in lists["components"]],
            **{key: [self._plugin(folder, each, name, staged) for each in lists[key]] for key in _PLUGINS},
        }
        paths["resources"].append(self._written([]))  # kustomize refuses one that is left with nothing
        kustomization = self._with_files(rest, folder, staged, name)
        kustomization |= {
            key: [os.path.relpath(each, staged) for each in found if each] for key, found in paths.items()
        }
        (staged / file.name).write_text(json.dumps(kustomization))
        self._sources[staged / file.name] = Found({}, name)
        return staged

    def _list(self, kustomization: Obj, key: str, name: str) -> list[str]:
        listed = kustomization.get(key) or []
        if not isinstance(listed, list) or not all(isinstance(each, str | None) for each in listed):
            raise BadInput(f"{name}: {key}: expected a list of paths")
        return list(filter(None, listed))

    def _base(self, folder: Path, reference: str, name: str, namespace: str) -> Path | None:
        if not is_address(reference):
            path = self._tree.get(folder, reference, name)
            return self._folder(path, namespace) if path.is_dir() else self._file(path)
        if release := releases.at_address(self._reader, reference, name):
            install, source = release
            self._rendering.installs.append(install)
            if isinstance(source, list):
                return self._written([Found(obj, name, install.addon) for obj in source])
            self._sources[next(each for each in source.parents if each.parent == self._reader.scratch)] = Found(
                {}, name, install.addon
            )
            return source
        project = re.match(r"(?:\S*?//|\S*?@)?[^/:]+[/:][^/]+/([\w-]+)", reference)
        weight = weight_of_project(project[1] if project else "")
        reason = f"a remote base of {name} that is no known add-on, so it was not fetched; copy it in to have it read"
        self._rendering.add(not_read(shown_address(reference), reason, weight, reference))
        return None

    def _chart(self, folder: Path, kustomization: Obj, chart: Obj, name: str, namespace: str) -> Path:
        chart_name, version = word(chart, "name"), word(chart, "version")
        files = [word(chart, "valuesFile"), *map(str, chart.get("additionalValuesFiles") or ())]
        paths = [self._tree.get(folder, each, name) for each in files if each]
        self._rendering.used.update(paths)
        layers, inline = [read_values(self._reader, path) for path in paths], mapping(chart, "valuesInline")
        first = layers.pop(0) if files[0] else {}
        both = {"merge": [inline, first], "replace": [inline or first]}.get(word(chart, "valuesMerge"), [first, inline])
        release = Release(
            name=word(chart, "releaseName") or "release-name",
            namespace=word(chart, "namespace") or namespace,
            values=layered(*both, *layers),
            file=name,
            how="kustomize's helmCharts",
            helm={"template": True} | ({} if chart.get("includeCRDs") is True else {"crds": "skip"}),
        )
        home = word(kustomization, "helmGlobals", "chartHome") or "charts"
        place = (
            f"{home}/{chart_name}-{version}/{chart_name}" if version and chart.get("repo") else f"{home}/{chart_name}"
        )
        local = self._tree.find(folder, f"{place}/{CHART}", name)
        if not chart.get("repo") or (local and not releases.addon_of_chart(chart_name)):
            rendering = local_chart(self._reader, self._tree.get(folder, place, name), release)
        else:
            rendering = published_chart(self._reader, chart_name, version, word(chart, "repo"), release)
        self._rendering.add(replace(rendering, found=[]))
        return self._written(rendering.found)

    def _plugin(self, folder: Path, reference: str, name: str, staged: Path) -> Path | None:
        """Only kustomize's own, which need no program."""
        path = None if "\n" in reference else self._tree.get(folder, reference, name)
        what = self._tree.name(path) if path else f"a plugin in {name}"
        files = [each for each in self._tree.entries(path) if each.is_file()] if path and path.is_dir() else [path]
        texts = [text_of(self._reader, each) if each else reference for each in files]
        self._rendering.used.update(filter(None, files))
        configs = [
            each for text in texts for each in parse_documents(text, what) if word(each, "kind") != "Kustomization"
        ]
        if all(word(each, "apiVersion") == "builtin" and "Helm" not in word(each, "kind") for each in configs):
            return self._written([Found(self._with_files(each, folder, staged, what), what) for each in configs])
        secrets = all(re.search("sops|secret", word(each, "kind"), re.IGNORECASE) for each in configs)
        weight = Weight.LISTED if secrets else Weight.UNTESTED
        self._rendering.add(not_read(what, "a kustomize plugin, and none is run", weight, texts))
        return None

    def _with_files(self, settings: Obj, folder: Path, staged: Path, name: str) -> Obj:
        """With each file that they name staged, and named from `staged`."""
        settings = copy.deepcopy(settings)
        for holder, at in _file_fields(settings):
            key, equals, reference = holder[at].partition("=")
            if not equals or is_address(holder[at]):
                key, reference = "", holder[at]
            path = self._tree.get(folder, reference, name)
            holder[at] = (key and f"{key}=") + os.path.relpath(self._file(path), staged)
        return settings

    def _file(self, path: Path) -> Path:
        self._rendering.used.add(path)
        (staged := self._staged(path)).parent.mkdir(parents=True, exist_ok=True)
        if is_of_interest(path) or path.suffix == ".env":
            staged.write_text(text_of(self._reader, path), "utf-8")
        else:  # a generator may take a picture
            shutil.copyfile(path, staged)
        self._sources[staged] = Found({}, self._tree.name(path))
        return staged

    def _written(self, found: Sequence[Found]) -> Path:
        """A kustomization for objects of several origins, and else a file."""
        origins = list(dict.fromkeys((each.file, each.addon) for each in found))
        path = self._root / f"part-{len(self._sources)}"
        self._sources[path] = Found({}, *origins[0]) if origins else Found({}, "")
        if len(origins) > 1:
            files = [self._written([each for each in found if (each.file, each.addon) == origin]) for origin in origins]
            path.mkdir()
            (path / "kustomization.yaml").write_text(json.dumps({"resources": [f"../{each.name}" for each in files]}))
        else:
            path.write_text("\n---\n".join(json.dumps(each.obj, ensure_ascii=False) for each in found))
        return path


def _file_fields(value: Any, named: bool = False) -> Iterator[tuple[Any, Any]]:
    """Each holder and key of a text that names a file. A patch may be given in place, instead."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        is_file = named if isinstance(key, int) else key in _FILE_KEYS
        if isinstance(inner, str):
            if is_file and inner and "\n" not in inner and not inner.startswith("{"):
                yield value, key
        elif isinstance(inner, dict | list) and key not in _INLINE_KEYS:
            yield from _file_fields(inner, is_file or key == "patches")
