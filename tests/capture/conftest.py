import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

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

    def of_kind(self, kind):
        return {obj["metadata"]["name"]: obj for obj in self.objects if obj["kind"] == kind}


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """Captures objects and texts, and reads the result back as `up --stack` would."""
    home, numbers = tmp_path_factory.mktemp("captures"), itertools.count()

    def captured(*parts, shrink_to=None):
        dump = home / f"dump-{next(numbers)}"
        dump.mkdir()
        for number, part in enumerate(parts):
            (dump / f"{number:03}.txt").write_text(part if isinstance(part, str) else json.dumps(part, indent=1))
        out = dump.with_suffix(".out")
        stack = load_stack(capture_dump(dump_of_paths([str(dump)]), out, shrink_to=shrink_to).stack, addon_names())
        return Captured(out, stack, load_manifests(stack.manifests, None).objects)

    return captured
