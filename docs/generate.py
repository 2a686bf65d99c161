"""Writes the pages that come from the code: the catalogue, and the reference of the public API."""

import dataclasses
import inspect
import itertools
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpurepro.model.builders import PodOptions
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.scenario.runbook import runbook

DOCS = Path(__file__).resolve().parent
_WRITTEN = "`./nox -s docs` writes this page."
_MODULES = (
    "gpurepro.scenario",
    "gpurepro.signs",
    *(f"gpurepro.addons.{name}" for name in ("kueue", "lws", "jobset", "kuberay", "training_operator", "trainer")),
    "gpurepro.drill",
    "gpurepro.model",
)
_METHODS = {
    "gpurepro.scenario:Cluster": """
        create start apply patch label set_field delete resubmit finish fail pods refusal
        add_nodes drain lose_node start_device_plugin stop_device_plugin fail_device restart_kubelet
        upgrade upgrade_to begin_upgrade_to restart await_addon settle await_rest await_next_second wait_for attach
    """,
    "gpurepro.scenario:Scenario": "arrange trigger symptom healthy processed expect",
    "gpurepro.backends.base:Backend": "set_paused slow_pull",
}
_OTHERS = (
    "gpurepro.replay:settle",
    "gpurepro.install.base:Canary",
    "gpurepro.install.canaries:suspended_canary",
    "gpurepro.install.layout:Layout",
    "gpurepro.install.project:Project",
)
# As the source has them, and alike on every Python.
_SPELLINGS = {
    r"dict\[str, Any\]": "Obj",
    r"Callable\[\[\], Observation\]": "Check",
    r"\b(ClusterAccess|Observed)\b": "Cluster",
    r"\*<class '(\w+)'>|Unpack\[(\w+)\]": r"\1\2",
    r"Optional\[(Literal\[.*?\])\]": r"\1 | None",
}


def pages() -> dict[str, str]:
    """By path under docs/."""
    return dict(_catalogue()) | {"api.md": _reference()}


def _catalogue() -> Iterator[tuple[str, str]]:
    index = ["# The catalogue\n", f"Each known failure has a runbook, which `gpurepro show ID` also prints. {_WRITTEN}"]
    scenarios = sorted(load_catalogue().values(), key=lambda each: each.id)
    for group, members in itertools.groupby(scenarios, lambda each: each.id.partition("/")[0]):
        page, runbooks = f"catalogue/{group}.md", []
        index.append(f"\n## [{group}]({page})\n\n| id | category | failure |\n|---|---|---|")
        for each in members:
            title = each.title() + " (not yet run)" * bool(each.not_yet_run)
            index.append(f"| [{each.id}]({page}#{each.id.replace('/', '')}) | {each.category()} | {title} |")
            runbooks.append(runbook(each, level=2))
        yield page, "\n".join([f"# {group}\n\nA group of [the catalogue](../catalogue.md). {_WRITTEN}\n", *runbooks])
    yield "catalogue.md", "\n".join(index) + "\n"


def _reference() -> str:
    parts = [
        "# The public API",
        "Scenarios, tests and components may use these names, which are kept from release to release.\n"
        f"All else may change. {_WRITTEN}",
        "`Obj` is a Kubernetes object as a plain dictionary. `NodePool` and `Taint` take a [stack file's keys]"
        f"(stack-files.md#nodes).\n`PodOptions` are {', '.join(f'`{each}`' for each in PodOptions.__annotations__)}.",
    ]
    for name in _MODULES:
        module = pkgutil.resolve_name(name)
        parts += [f"## {name}", _listed({each: getattr(module, each) for each in module.__all__})]
    for name, methods in _METHODS.items():
        owner = pkgutil.resolve_name(name)
        parts += [f"## Methods of {owner.__name__}", _listed({each: getattr(owner, each) for each in methods.split()})]
    parts += ["## Elsewhere", _listed({name.replace(":", "."): pkgutil.resolve_name(name) for name in _OTHERS})]
    return "\n\n".join(parts) + "\n"


def _listed(members: dict[str, Any]) -> str:
    return "\n".join(f"- `{name}{_signature(each)}`{_summary(each)}" for name, each in members.items())


def _signature(member: Any) -> str:
    if not (inspect.isfunction(member) or (inspect.isclass(member) and dataclasses.is_dataclass(member))):
        return ""
    signature = inspect.signature(member)
    parameters = [
        each.replace(default=_Ellipsis()) if " at 0x" in repr(each.default) else each
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    returns = signature.empty if inspect.isclass(member) else signature.return_annotation
    text = str(signature.replace(parameters=parameters, return_annotation=returns))
    text = re.sub(r"\b(?:gpurepro|collections|typing|contextlib|pathlib)(?:\.[a-z_]\w*)*\.", "", text)
    for written, shown in _SPELLINGS.items():
        text = re.sub(written, shown, text)
    return text


def _summary(member: Any) -> str:
    has_own = inspect.isfunction(member) or inspect.ismodule(member) or inspect.isclass(member)
    text = " ".join(((member.__doc__ or "") if has_own else "").strip().partition("\n\n")[0].split())
    # A dataclass with no docstring is given its signature as one.
    return f": {text}" if text and not text.startswith(f"{getattr(member, '__name__', '')}(") else ""


class _Ellipsis:
    def __repr__(self) -> str:
        return "..."


if __name__ == "__main__":
    for path, text in pages().items():
        (DOCS / path).parent.mkdir(exist_ok=True)
        (DOCS / path).write_text(text, encoding="utf-8")
