import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import yaml

from gpurepro.addons.registry import addon_names
from gpurepro.capture import capture_dump, dump_of_paths
from gpurepro.replay import load_manifests
from gpurepro.stack import Stack, load_stack


@dataclass
class Captured:
    folder: Path
    stack: Stack
    objects: list
    """As `up --stack` reads them."""

    @property
    def text(self):
        return "".join(file.read_text() for file in self.folder.iterdir())

    @property
    def assumed(self):
        return {each.what: each.reason for each in self.stack.assumed}

    @property
    def missing(self):
        return {f"{each.kind} {each.name}" for each in self.stack.missing}

    @property
    def written(self):
        """Its objects as they are in its files, by kind and name."""
        objects = (obj for file in self.stack.manifests for obj in yaml.safe_load_all(file.read_text()))
        return {f"{obj['kind']} {obj['metadata']['name']}": obj for obj in objects}

    def of_kind(self, kind):
        return {obj["metadata"]["name"]: obj for obj in self.objects if obj["kind"] == kind}


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """Captures objects and texts, and reads the result back as `up --stack` would."""
    home, numbers = tmp_path_factory.mktemp("captures"), itertools.count()

    def captured(*parts, listed=(), shrink_to=None):
        """`listed` are the kinds that the dump holds in full, as if a live cluster had listed them."""
        dump = home / f"dump-{next(numbers)}"
        dump.mkdir()
        for number, part in enumerate(parts):
            (dump / f"{number:03}.txt").write_text(part if isinstance(part, str) else json.dumps(part, indent=1))
        out = dump.with_suffix(".out")
        read = replace(dump_of_paths([str(dump)]), listed=frozenset(listed))
        stack = load_stack(capture_dump(read, out, shrink_to=shrink_to).stack, addon_names())
        return Captured(out, stack, load_manifests(stack.manifests, None).objects)

    return captured
