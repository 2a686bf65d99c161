import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.objects import describe
from gpurepro.repository.loading import Loader, objects_in
from platforms import write


class Read:
    """What a folder gave."""

    def __init__(self, loaded):
        self.loaded, self.stack, self.addons = loaded, loaded.stack, loaded.stack.addons
        self.objects = {describe(obj): obj for obj in objects_in(loaded.stack.manifests, Artifacts())}
        self.untested = {each.what: each.reason for each in loaded.stack.assumed}
        self.listed = {each.what: each.reason for each in loaded.platform.unread if each.what not in self.untested}


@pytest.fixture
def root(tmp_path):
    (path := tmp_path / "platform" / ".git").mkdir(parents=True)
    return path.parent


@pytest.fixture
def read(root):
    def reading(files, folder=".", changes={}, **options):  # noqa: B006
        return Read(Loader(Artifacts(), **options).load(write(root, files) / folder, changes))

    return reading
