"""A capture's files. Their names and comments are gpurepro's own; a dump's text goes only into YAML values."""

import textwrap
from pathlib import Path

from gpurepro.capture.components import Component
from gpurepro.capture.folder import replace_capture
from gpurepro.capture.mirror import Mirror
from gpurepro.capturing.fields import filled
from gpurepro.objects import Obj, merged
from gpurepro.results.folder import CAPTURED_STACK
from gpurepro.stack import KUBERNETES
from gpurepro.yamlfile.writing import as_yaml

_QUEUES, _WORKLOADS, _README = "queues.yaml", "workloads.yaml", "README.txt"
_ABOUT_ASSUMED = "# A rehearsal lists each of these as untested. Check one against the real cluster, then delete it.\n"
# LWS's chart writes these itself.
_IN_LWS_CHART = {"apiVersion", "kind", "leaderElection", "gangSchedulingManagement"}


def write_mirror(mirror: Mirror, out: Path) -> Path:
    """Replaces an earlier capture that was not edited, and nothing else. Returns the stack file."""
    manifests = filled({_QUEUES: mirror.queues, _WORKLOADS: mirror.workloads})
    files = {name: as_yaml(*objects) for name, objects in manifests.items()}
    sections = {}
    for name, component in mirror.components.items():
        settings, config_files = _with_configuration(name, component)
        sections[name] = _section(name, component, settings)
        files |= config_files
    files[CAPTURED_STACK] = _stack_file(mirror, sections, list(manifests))
    lead = [f"Written by gpurepro capture. To replay it: gpurepro up --stack {CAPTURED_STACK}", ""]
    files[_README] = "\n".join([*lead, *mirror.summary(), *mirror.notes.lines(), ""])
    replace_capture(out, files)
    return out / CAPTURED_STACK


def _with_configuration(name: str, component: Component) -> tuple[Obj, dict[str, str]]:
    """Its keys in the stack file, and the file that they name."""
    settings, configuration = component.settings, component.configuration
    if not configuration or ("helm" in settings and name == "lws" and configuration.keys() <= _IN_LWS_CHART):
        return settings, {}
    text = as_yaml(configuration)
    if "helm" in settings and name == "kueue":  # its chart derives the webhooks from this value
        return merged(settings, {"helm": {"values": {"managerConfig": {"controllerManagerConfigYaml": text}}}}), {}
    file = f"{name}-config.yaml"
    return settings | {"configFile": file}, {file: text}


def _stack_file(mirror: Mirror, sections: dict[str, str], manifests: list[str]) -> str:
    text = f"# Captured by gpurepro. {_README} says what was dropped, and where a replay differs.\nschema: 1\n"
    text += sections[KUBERNETES]
    if addons := "".join(section for name, section in sections.items() if name != KUBERNETES):
        text += "addons:\n" + textwrap.indent(addons, "  ")
    if rest := filled({"nodes": mirror.pools, "manifests": manifests, "storedVersions": mirror.stored_versions}):
        text += as_yaml(rest)
    assumed = [each.model_dump() for each in mirror.notes.assumed]
    return text + (_ABOUT_ASSUMED + as_yaml({"assumed": assumed}) if assumed else "")


def _section(name: str, component: Component, settings: Obj) -> str:
    version = as_yaml({"version": component.version}).rstrip() + "  # a guess; see `assumed`" * bool(component.guess)
    return f"{name}:\n" + textwrap.indent(f"{version}\n{as_yaml(settings) if settings else ''}", "  ")
