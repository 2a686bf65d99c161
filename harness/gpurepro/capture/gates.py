"""Kubernetes' own feature gates and runtime-config, from wherever a dump shows them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gpurepro.capture.flags import command_line, feature_gates, runtime_config
from gpurepro.capturing.fields import filled
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.notes import Notes
from gpurepro.capturing.rules import parsed_json
from gpurepro.dump import Dump
from gpurepro.errors import BadInput
from gpurepro.kube.templates import pod_specs
from gpurepro.model.fields import items, mapping
from gpurepro.model.kinds import GANG_WORKLOAD, POD_GROUP
from gpurepro.objects import Obj, dig
from gpurepro.yamlfile import parse_documents

LOG_PHRASES = ("feature-gates", "runtime-config", "kubernetes_feature_enabled")

# Where they disagree, the first is believed.
_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet")
_PROGRAM = re.compile("|".join(_PROGRAMS))
_IN_KUBEADM = dict(zip(("apiServer", "controllerManager", "scheduler"), _PROGRAMS, strict=False))
_IN_CONFIG_MAPS = ("ClusterConfiguration", "kubelet")
_PASSED_ON = re.compile(rf"({_PROGRAM.pattern})-arg[= ](\S+)")
_COMMAND = re.compile(rf"({_PROGRAM.pattern})((?: (?:\\ |- )?-[^\s]{{1,4096}})+)")
_EXTRA_ARG = re.compile(r"(feature-gates|runtime-config)(?::| value:) (\S+)")
_ALPHA_METRIC = re.compile(r'kubernetes_feature_enabled\{name="(\w{1,63})",stage="ALPHA"\} 1\b')


class _Flags(NamedTuple):
    program: str
    line: str
    in_prose: bool = False


def kubernetes_settings(inventory: Inventory) -> Obj:
    dump, notes = inventory.dump, inventory.notes
    sources = [*_of_objects(inventory, notes), *(each for found in dump.objects for each in _of_file(found.obj))]
    sources += _of_text(dump)
    gates: dict[str, bool] = {}
    apis: dict[str, bool] = {}
    for source in sorted(dict.fromkeys(sources), key=lambda each: (each.in_prose, _PROGRAMS.index(each.program))):
        for kept, found in ((gates, feature_gates(source.line)), (apis, runtime_config(source.line))):
            for name, on in found.items():
                what = f"Kubernetes' {name}"
                if source.in_prose and name not in kept:
                    notes.assume(what, "a guess: it is from the dump's free text")
                if kept.setdefault(name, on) != on:
                    notes.assume(what, "the dump shows it both on and off, and the replay has one setting for all")
    for obj in (inventory.of_kind(POD_GROUP) | inventory.of_kind(GANG_WORKLOAD)).values():
        gates.setdefault("GenericWorkload", True)
        apis.setdefault(obj["apiVersion"], True)
    return filled({"featureGates": gates, "runtimeConfig": {api: str(on).lower() for api, on in apis.items()}})


def _of_objects(inventory: Inventory, notes: Notes) -> Iterator[_Flags]:
    for key, obj in inventory.objects.items():
        if key.kind in ("Pod", "Deployment", "StatefulSet", "DaemonSet"):
            containers = (each for spec in pod_specs(obj.get("spec")) for each in items(spec, "containers"))
            for container in containers:
                if program := _program_of(container):
                    yield _Flags(program, line := command_line({"spec": {"containers": [container]}}))
                    if key in inventory.partial and not line:
                        notes.assume(f"{program}'s flags", "its pod was read in part; add it with `-o yaml`")
        elif key.kind == "Node":
            for distribution in ("k3s", "rke2"):
                words = parsed_json(dig(obj, "metadata", "annotations", f"{distribution}.io/node-args"))
                line = " ".join(map(str, words)) if isinstance(words, list) else ""
                yield from (_Flags(*passed) for passed in _PASSED_ON.findall(line))
        elif key.kind == "ConfigMap" and key.namespace == "kube-system":
            for text in filter(None, map(mapping(obj, "data").get, _IN_CONFIG_MAPS)):
                with suppress(BadInput):
                    yield from _of_file(mapping(parse_documents(str(text), key.name), 0))


def _program_of(container: Obj) -> str:
    image = re.split("[:@]", str(container.get("image")).rpartition("/")[2])[0].removesuffix("-amd64")
    names = (container.get("name"), str(dig(container, "command", 0)).rpartition("/")[2], image)
    return next((name for name in names if name in _PROGRAMS), "")


def _of_file(config: Obj) -> Iterator[_Flags]:
    """The configuration of kubeadm, of a kubelet or of kind."""
    if config.get("kind") == "ClusterConfiguration":
        for section, program in _IN_KUBEADM.items():
            listed = [(each.get("name"), each.get("value")) for each in items(config, section, "extraArgs")]
            pairs = [*mapping(config, section, "extraArgs").items(), *listed]
            yield _Flags(program, " ".join(f"--{name}={value}" for name, value in pairs))
    elif config.get("kind") == "KubeletConfiguration":
        yield _Flags("kubelet", _as_flag("feature-gates", config.get("featureGates")))
    elif str(config.get("apiVersion")).startswith("kind.x-k8s.io/"):
        yield _Flags("kube-apiserver", _as_flag("feature-gates", config.get("featureGates")))
        yield _Flags("kube-apiserver", _as_flag("runtime-config", config.get("runtimeConfig")))


def _as_flag(flag: str, switches: Any) -> str:
    return f"--{flag}={','.join(f'{name}={on}' for name, on in mapping(switches).items())}"


def _of_text(dump: Dump) -> Iterator[_Flags]:
    """The flags that a program logs as it starts, its metrics, and command lines such as `ps` prints."""
    for passage in (*dump.logs, *dump.text):
        if any(phrase in passage.text for phrase in LOG_PHRASES):
            if "FLAG: --" in passage.text and (program := _PROGRAM.search(passage.place.file)):
                yield _Flags(program[0], passage.text)
            # A gate of a later stage may be on or off by default, so its metric does not show a choice.
            yield from (_Flags(_PROGRAMS[0], f"feature-gates={x}=true") for x in _ALPHA_METRIC.findall(passage.text))
            if "extraArgs:" in passage.text:  # kubeadm's configuration, where it was not read as an object
                found = _EXTRA_ARG.findall(passage.text)
                yield from (_Flags(_PROGRAMS[0], f"{flag}={value}", in_prose=True) for flag, value in found)
            for pattern in (_COMMAND, _PASSED_ON):
                yield from (_Flags(name, line, in_prose=True) for name, line in pattern.findall(passage.text))
