"""The pytest plugin's entry point.

It loads in every project where gpurepro is installed, so it imports and writes nothing until there is a scenario,
or a test asks for `gpu_cluster`.
"""

import functools
import shutil
import sys
import tempfile
import uuid
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from gpurepro.cluster import Cluster
    from gpurepro.results.folder import ResultsFolder
    from gpurepro.runner.collection import Collection
    from gpurepro.runner.fixture import Replays
    from gpurepro.runner.session import Session

SESSION: "pytest.StashKey[Session]" = pytest.StashKey()
FOLDER: "pytest.StashKey[ResultsFolder]" = pytest.StashKey()
"""`gpurepro run` stashes these two before pytest starts. Bare pytest makes them once it meets a scenario."""

STACK_MARKER = "gpu_stack"
_FOLDERS = "gpurepro_folders"
_OPTIONS: dict[str, dict[str, Any]] = {
    "stack": {"type": Path, "metavar": "FILE", "help": "run on exactly this stack file"},
    "set": {"action": "append", "metavar": "COMPONENT=VERSION", "help": "override one component"},
    "backend": {"metavar": "NAME", "help": "auto, kwok, container or kind"},
    "binary": {"action": "append", "metavar": "NAME@VERSION=PATH", "help": "use your own build"},
    "offline": {"action": "store_true", "help": "use only the cache"},
    "out": {"type": Path, "metavar": "DIR", "help": "the results folder"},
    "repeat": {"type": int, "metavar": "N", "help": "run each scenario this many times"},
    "shard": {"metavar": "I/N", "help": "run one part of the scenarios"},
    "strict-pins": {"action": "store_true", "help": "fail, rather than skip, where a pinned version is unavailable"},
    "fail-on-affected": {"action": "store_true", "help": "fail where a bug reproduces"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, settings in _OPTIONS.items():
        parser.getgroup("gpurepro").addoption(f"--gpurepro-{name}", default=None, **settings)
    parser.addini(_FOLDERS, "names of folders whose Python files hold scenarios", type="args", default=["scenarios"])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{STACK_MARKER}(path): the stack file that the gpu_cluster fixture replays")
    config.pluginmanager.register(_Discovery(config))


class _Discovery:
    """Looks for scenarios, and starts the rest of the plugin at the first."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._from_controller: dict[str, Any] = getattr(config, "workerinput", {}).get("gpurepro", {})
        self._exchange: Path | None = None

    @functools.cached_property
    def _collection(self) -> "Collection":
        from gpurepro.runner.collection import Collection
        from gpurepro.runner.recording import Recording

        collection = Collection(self._config, self._from_controller, self._exchange)
        self._config.pluginmanager.register(collection)
        if not hasattr(self._config, "workerinput"):
            self._config.pluginmanager.register(Recording(collection))
        return collection

    @functools.cached_property
    def _replays(self) -> "Replays":
        from gpurepro.runner.fixture import Replays

        self._config.pluginmanager.register(replays := Replays(self._collection))
        return replays

    @pytest.fixture
    def gpu_cluster(self, request: pytest.FixtureRequest) -> "Iterator[Cluster]":
        """A new cluster at rest, with the nodes, add-ons and manifests of the stack file that `gpu_stack` names."""
        with self._replays.cluster_for(request.node) as cluster:
            yield cluster

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, Any, Any]:
        collectors = yield
        named = SESSION in self._config.stash or self._from_controller.get("named")
        if file_path.suffix == ".py" and (named or self._may_hold_scenarios(file_path)):
            return self._collection.file_collectors(file_path, parent) or collectors
        return collectors

    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: object) -> list[pytest.Item] | None:
        """A scenario may also stand in an ordinary test module, which has then imported its base."""
        base = getattr(sys.modules.get("gpurepro.scenario"), "Scenario", None)
        if base and issubclass(type(obj), type) and base in obj.__mro__:  # type: ignore[attr-defined]
            return self._collection.items_of(obj, collector)
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """xdist's controller collects nothing, so it cannot yet know whether there is a scenario."""
        stash = self._config.stash
        if SESSION in stash or any(self._config.getoption(f"--gpurepro-{name}") is not None for name in _OPTIONS):
            node.workerinput["gpurepro"] = self._collection.for_workers() | {"named": SESSION in stash}
            return
        if not self._exchange:
            self._exchange = Path(tempfile.gettempdir(), f"gpurepro-pytest-{uuid.uuid4().hex}")
            self._config.add_cleanup(functools.partial(shutil.rmtree, self._exchange, ignore_errors=True))
        node.workerinput["gpurepro"] = {"exchange": str(self._exchange)}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._exchange and self._exchange.exists():  # a worker that met a scenario has made it
            _ = self._collection.exchange

    def _may_hold_scenarios(self, file: Path) -> bool:
        """Importing a file runs it, and other projects have folders named `scenarios` too."""
        root = self._config.rootpath
        folders = (file.relative_to(root) if file.is_relative_to(root) else file).parts[:-1]
        if set(self._config.getini(_FOLDERS)).isdisjoint(folders):
            return False
        return not any(map(file.match, self._config.getini("python_files"))) and b"gpurepro" in file.read_bytes()
