"""Feature gates and API switches on a program's command line."""

import re
from collections.abc import Iterable, Iterator

from gpurepro.kube.templates import pod_specs
from gpurepro.model.fields import items
from gpurepro.objects import Obj

# Go's ParseBool.
_SWITCH = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_GATE = re.compile(r"(?:kube:)?([A-Z][A-Za-z0-9]{1,62})", re.ASCII)
_API = re.compile(r"api/(all|ga|beta|alpha)|([-a-z0-9.]{1,253}/)?v\d{1,3}((alpha|beta)\d{1,3})?(/[a-z]{1,63})?")


def command_line(obj: Obj) -> str:
    """Of all the containers of a pod or a workload."""
    containers = (each for spec in pod_specs(obj.get("spec")) for each in items(spec, "containers"))
    parts = (container.get(field) or [] for container in containers for field in ("command", "args"))
    return " ".join(str(word) for part in parts for word in (part if isinstance(part, list) else [part]))


def feature_gates(line: str) -> dict[str, bool]:
    pairs = ((_GATE.fullmatch(key), value) for key, value in _pairs("feature-gates", line))
    return {gate[1]: _SWITCH[value] for gate, value in pairs if gate and value in _SWITCH}


def runtime_config(line: str) -> dict[str, bool]:
    pairs = ((key, value or "true") for key, value in _pairs("runtime-config", line))
    return {api: _SWITCH[value] for api, value in pairs if _API.fullmatch(api) and value in _SWITCH}


def flags_given(line: str, flags: Iterable[str]) -> list[str]:
    """Those that are there, and are not turned off or left empty."""
    return [f"--{flag}" for flag in flags if re.search(rf"(?<!\S)--?{re.escape(flag)}(?![-\w]|=(false)?(?!\S))", line)]


def _pairs(flag: str, line: str) -> Iterator[tuple[str, str]]:
    """A flag may be repeated, quoted, or parted from its value by a space."""
    for listed in re.findall(rf"(?<!\w){flag}[= ][\"']?((?:, +|[-\w=,./:])+)", line, re.ASCII):
        for pair in listed.split(","):
            key, _, value = pair.strip().partition("=")
            yield key, value.lower()
