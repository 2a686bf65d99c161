import json
from contextlib import ExitStack

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.backends.kwok import KwokBackend
from gpurepro.replay import prepare, replay
from gpurepro.stack import load_stack


@pytest.fixture
def stack_of(tmp_path):
    """A stack file with these keys, and these objects as its manifests."""

    def write(objects=(), **keys):
        (tmp_path / "manifests.json").write_text(json.dumps(list(objects)))
        stack = {"kubernetes": "1.34.3", "manifests": ["manifests.json"] if objects else [], **keys}
        (tmp_path / "stack.yaml").write_text(json.dumps(stack))
        return load_stack(tmp_path / "stack.yaml", None)

    return write


@pytest.fixture
def replayed():
    with ExitStack() as held:
        yield lambda stack: held.enter_context(replay(prepare(stack, KwokBackend, Artifacts())))
