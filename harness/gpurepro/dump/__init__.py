"""One reader for whatever a customer sends: a pasted error, a folder, an archive or a live cluster.

It knows Kubernetes' own kinds, and the components of the `kinds` that it is handed.
Scenarios import the model, so the parsers are imported only when something is read.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from gpurepro.dump.model import (
    ComponentVersion,
    Dump,
    Event,
    Excerpt,
    Found,
    Goroutine,
    GoroutineDump,
    LineFilter,
    Passage,
    Place,
    Row,
    Table,
    Unread,
    mentioning,
)
from gpurepro.model import KnownKinds

__all__ = [
    "ComponentVersion",
    "Dump",
    "Event",
    "Excerpt",
    "Found",
    "Goroutine",
    "GoroutineDump",
    "LineFilter",
    "Passage",
    "Place",
    "Row",
    "Table",
    "Unread",
    "mentioning",
    "read_cluster",
    "read_dump",
]


def read_dump(
    paths: Iterable[str | Path],
    keep_line: LineFilter = bool,
    wanted: Callable[[Path], bool] = lambda _: True,
    *,
    kinds: KnownKinds | None = None,
) -> Dump:
    """Reads files, folders and archives; `-` is standard input. Files on disk that are not `wanted` are passed over.

    What cannot be read is listed in `Dump.unread`. BadInput means that a path is wrong or a limit is passed.
    """
    from gpurepro.dump.collector import Collector
    from gpurepro.dump.files import files_in
    from gpurepro.dump.scanner import scan

    collector = Collector(keep_line, kinds or KnownKinds())
    for file in files_in(list(paths), collector.skip, wanted):
        scan(file, collector)
    return collector.dump()


def read_cluster(kubeconfig: str | Path, keep_line: LineFilter = bool, *, kinds: KnownKinds | None = None) -> Dump:
    """Reads the cluster of that kubeconfig's current context, with GET requests only.

    What is denied is listed in `Dump.unread`. BadInput means that the kubeconfig leads to no cluster.
    """
    from gpurepro.dump.collector import Collector
    from gpurepro.dump.live import survey

    collector = Collector(keep_line, kinds or KnownKinds())
    survey(Path(kubeconfig), collector)
    return collector.dump()
