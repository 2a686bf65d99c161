"""The `gpu_cluster` fixture: a replay of the stack that a test's `gpu_stack` marker names."""

import re
import warnings
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from gpurepro.cluster import Cluster
from gpurepro.cluster.evidence import save_evidence
from gpurepro.errors import BadInput, GpureproError
from gpurepro.replay import Prepared, Replay, replay
from gpurepro.runner.collection import Collection
from gpurepro.runner.plugin import STACK_MARKER
from gpurepro.runner.request import Target

_CLUSTER: pytest.StashKey[Cluster] = pytest.StashKey()


class UntestedWarning(UserWarning):
    """Part of the stack was left out or assumed, so a test that passes says nothing of it."""


class Replays:
    """A pytest plugin, registered when a test first asks for a cluster."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._prepared: dict[Path | None, Prepared] = {}

    @contextmanager
    def cluster_for(self, item: pytest.Item) -> Iterator[Cluster]:
        saved: list[str] = []
        with ExitStack() as held:
            try:
                prepared = self._prepare(_stack_file_of(item))
                live = held.enter_context(replay(prepared, on_error=lambda it: saved.append(self._save(it, item))))
            except (GpureproError, pytest.UsageError) as error:
                raise pytest.fail.Exception("\n".join([f"gpurepro: {error}", *saved]), pytrace=False) from None
            item.stash[_CLUSTER] = live.cluster
            held.callback(item.stash.__delitem__, _CLUSTER)
            _tell_of(live)
            yield live.cluster

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Now, since the teardown of other fixtures may delete what would explain the failure."""
        report = yield
        if report.failed and _CLUSTER in item.stash:
            report.sections.append(("gpurepro", self._save(item.stash[_CLUSTER], item)))
        return report

    def _prepare(self, file: Path | None) -> Prepared:
        if file not in self._prepared:
            session = self._collection.session
            target = session.request.targets[0]
            if file:
                target = Target(stack_file=file, assignments=target.assignments, offline=target.offline)
                target.check(session.artifacts)
            self._prepared[file] = session.prepare(target.whole_stack())
        return self._prepared[file]

    def _save(self, cluster: Cluster, item: pytest.Item) -> str:
        """Says where. The name has no parameters, which may be long or secret."""
        name = re.sub(r"\W+", "-", item.name.partition("[")[0], flags=re.ASCII)[:80]
        under = f"evidence/tests/{name}-{zlib.crc32(item.nodeid.encode(errors='replace')):08x}"
        try:
            save_evidence(cluster, self._collection.folder, under)
        except GpureproError as error:
            return f"no evidence: {error}"
        return f"evidence: {self._collection.folder.path / under}"


def _stack_file_of(item: pytest.Item) -> Path | None:
    marker = item.get_closest_marker(STACK_MARKER)
    if not marker:
        return None
    if len(marker.args) != 1 or marker.kwargs or not isinstance(marker.args[0], str | Path):
        raise BadInput(f'{STACK_MARKER} takes the path of one stack file, as in {STACK_MARKER}("platform/stack.yaml")')
    given = Path(marker.args[0]).expanduser()
    places = list(dict.fromkeys(folder / given for folder in (item.path.parent, item.config.rootpath)))
    if not (found := next(filter(Path.exists, places), None)):
        raise BadInput(f"{STACK_MARKER}: there is no {' or '.join(map(str, places))}")
    return found


def _tell_of(live: Replay) -> None:
    notes = "\n".join(live.notes())
    if refusal := live.refusal():
        pytest.fail(f"gpurepro: {refusal}.\n{notes}", pytrace=False)
    if live.left_out() or live.cluster.stack.assumed:
        warnings.warn(UntestedWarning(notes), stacklevel=1)
    elif notes:
        print(notes)
