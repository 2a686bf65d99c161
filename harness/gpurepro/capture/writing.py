"""A capture's files. Their names and comments are gpurepro's own; a dump's text goes only into YAML values."""

import textwrap
from pathlib import Path

from gpurepro.capture.folder import replace_capture
from gpurepro.capture.mirror import Mirror
from gpurepro.capturing.controllers import Installation
from gpurepro.capturing.fields import filled
from gpurepro.objects import Obj
from gpurepro.results.folder import CAPTURED_STACK
from gpurepro.stack import KUBERNETES
from gpurepro.yamlfile.writing import as_yaml

_QUEUES, _WORKLOADS, _README = "queues.yaml", "workloads.yaml", "README.txt"
_ABOUT_ASSUMED = "# A rehearsal lists each of these as untested. Check one against the real cluster, then delete it.\n"


def write_mirror(mirror: Mirror, out: Path) -> Path:
    """Replaces an earlier capture that was not edited, and nothing else. Returns the stack file."""
    manifests = filled({_QUEUES: mirror.surroundings, _WORKLOADS: mirror.workloads})
    files = {name: as_yaml(*objects) for name, objects in manifests.items()}
    sections = {}
    for name, component in mirror.components.items():
        settings = dict(component.settings)
        if component.configuration:
            settings["configFile"] = file = f"{name}-config.yaml"
            files[file] = as_yaml(component.configuration)
        sections[name] = _section(name, component, settings)
    files[CAPTURED_STACK] = _stack_file(mirror, sections, list(manifests))
    lead = [f"Written by gpurepro capture. To replay it: gpurepro up --stack {CAPTURED_STACK}", ""]
    files[_README] = "\n".join([*lead, *mirror.summary(), *mirror.notes.lines(), ""])
    replace_capture(out, files)
    return out / CAPTURED_STACK


def _stack_file(mirror: Mirror, sections: dict[str, str], manifests: list[str]) -> str:
    text = f"# Captured by gpurepro. {_README} says what was dropped, and where a replay differs.\nschema: 1\n"
    text += sections[KUBERNETES]
    if addons := "".join(section for name, section in sections.items() if name != KUBERNETES):
        text += "addons:\n" + textwrap.indent(addons, "  ")
    missing = [filled({"kind": key.kind, "namespace": key.namespace, "name": key.name}) for key in mirror.missing]
    keys = {"nodes": mirror.pools, "manifests": manifests, "missing": missing, "storedVersions": mirror.stored_versions}
    if rest := filled(keys):
        text += as_yaml(rest)
    assumed = [each.model_dump() for each in mirror.notes.assumed]
    return text + (_ABOUT_ASSUMED + as_yaml({"assumed": assumed}) if assumed else "")


def _section(name: str, component: Installation, settings: Obj) -> str:
    version = as_yaml({"version": component.version}).rstrip() + "  # a guess; see `assumed`" * bool(component.guess)
    return f"{name}:\n" + textwrap.indent(f"{version}\n{as_yaml(settings) if settings else ''}", "  ")
