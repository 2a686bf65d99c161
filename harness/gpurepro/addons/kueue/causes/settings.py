"""Kueue's configuration, where a snapshot has it."""

from contextlib import suppress

from gpurepro.addons.kueue.component import GROUP
from gpurepro.causes.snapshot import Snapshot
from gpurepro.errors import BadInput
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import CONFIG_MAP
from gpurepro.objects import Obj
from gpurepro.yamlfile import parse_documents


def settings(snapshot: Snapshot) -> Obj:
    """Empty if it is not shown."""
    return snapshot.once(_settings)


def _settings(snapshot: Snapshot) -> Obj:
    for config_map in snapshot.graph.of_kind(CONFIG_MAP):
        for text in map(str, mapping(config_map, "data").values()):
            if f"config.{GROUP}" in text:
                with suppress(BadInput):
                    return mapping(list(parse_documents(text, "Kueue's configuration")), 0)
    return {}
