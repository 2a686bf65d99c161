import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from gpurepro.artifacts import Artifacts, Cache, Recipe, list_cache, prune_cache
from gpurepro.artifacts.cache import folder_size
from gpurepro.artifacts.tools import KWOK_MANIFESTS
from gpurepro.errors import GpureproError, Unavailable
from gpurepro.versions import Version
from mirror import sha256

V = Version(1, 2, 3)
TOOL = Recipe("tool", ("tool",))
URL = "https://github.com/kubernetes-sigs/kwok/releases/download/v1.2.3/kwok.yaml"
FETCH = """
from gpurepro.artifacts import Artifacts, tools
print("starting", flush=True)
print(Artifacts().get(tools.KWOK_MANIFESTS, tools.Version(1, 2, 3)).digest)
"""


def fill(into, content=b"tool"):
    (into / "bin").mkdir()
    (into / "bin/tool").write_bytes(content)


def age(folder, days):
    os.utime(folder, (time.time() - days * 86400,) * 2)


@contextmanager
def fetching():
    with subprocess.Popen([sys.executable, "-c", FETCH], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "starting\n"
            yield process
        finally:
            process.kill()


@pytest.fixture
def halfway(files):
    """Another process, held in the middle of a download until `go_on` is set."""
    begun, go_on = threading.Event(), threading.Event()

    def stall(handler):
        handler.answer(200, b"who", {"Content-Length": 5})
        begun.set()
        go_on.wait(120)
        handler.wfile.write(b"le")

    files.put(URL, b"whole")
    files.script(URL, stall)
    with fetching() as process:
        assert begun.wait(120)
        yield process, go_on
        go_on.set()


def test_an_entry_is_invisible_until_it_is_whole():
    cache, seen = Cache(), []

    def fill_and_look(into):
        fill(into)
        seen.append((cache.find(TOOL, V, "go"), cache.versions(TOOL, "go"), cache.entries()))

    added = cache.add(TOOL, V, "go", fill_and_look)
    assert seen == [(None, [], [])]
    assert (cache.find(TOOL, V, "go"), cache.versions(TOOL, "go"), cache.entries()) == (added, [V], [added])


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [(KeyboardInterrupt(), KeyboardInterrupt, None), (OSError(28, "No space left"), GpureproError, "cache.*No space")],
)
def test_a_fetch_that_fails_leaves_nothing(cached_files, failure, raised, message):
    def fail(into):
        fill(into)
        raise failure

    with pytest.raises(raised, match=message):
        Cache().add(TOOL, V, "go", fail)
    assert cached_files() == []


def test_an_entry_must_hold_its_programs_and_is_remade_if_it_loses_one():
    with pytest.raises(Unavailable, match="has no program named tool"):
        Cache().add(TOOL, V, "go", lambda into: None)
    Cache().add(TOOL, V, "go", fill).program("tool").unlink()
    assert Cache().add(TOOL, V, "go", fill).program("tool").read_bytes() == b"tool"


def test_two_processes_share_one_download(files, halfway):
    first, go_on = halfway
    with fetching() as second:
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1)
        go_on.set()
        assert [process.stdout.read() for process in (first, second)] == [f"sha256:{sha256(b'whole')}\n"] * 2
    assert len(files.seen) == 1


def test_a_killed_fetch_leaves_no_entry_and_no_lock(halfway):
    halfway[0].kill()
    halfway[0].wait()
    assert list_cache(Cache()) == []
    assert Artifacts().get(KWOK_MANIFESTS, V).digest == f"sha256:{sha256(b'whole')}"


def test_a_copied_cache_works_offline(files, tmp_path):
    files.put(URL, b"whole")
    original = Artifacts().get(KWOK_MANIFESTS, V)
    shutil.copytree(Cache().root, tmp_path / "copy")
    shutil.rmtree(Cache().root)
    copied = Artifacts(offline=True, cache=Cache(tmp_path / "copy")).get(KWOK_MANIFESTS, V.series)
    assert (copied.used, (copied.root / "kwok.yaml").read_bytes(), len(files.seen)) == (original.used, b"whole", 1)


@pytest.mark.parametrize("wanted", [V, V.series], ids=str)
def test_offline_names_what_is_missing_and_asks_no_host(files, capsys, wanted):
    files.put(URL, b"whole")
    artifacts = Artifacts(offline=True)
    artifacts.prefetch([(KWOK_MANIFESTS, wanted)])
    with pytest.raises(Unavailable, match=f"kwok-manifests {wanted} is unavailable .*--offline") as raised:
        artifacts.get(KWOK_MANIFESTS, wanted)
    assert str(raised.value) in capsys.readouterr().err
    assert files.seen == []


def test_a_derived_folder_is_made_once_for_each_key():
    made = []
    folders = [Cache().derived("rendered", key, made.append) for key in "aab"]
    assert (len(made), len(set(folders))) == (2, 2)


def test_the_list_gives_platform_and_size_in_order_of_version():
    for minor in (10, 9):
        Cache().add(TOOL, Version(1, minor, 0), "go", lambda into: fill(into, b"tool." * 1000))
    rows = [(str(each.artifact.version), each.platform, each.size // 1000) for each in list_cache(Cache())]
    assert rows == [(version, str(TOOL.platform), 5) for version in ("1.9.0", "1.10.0")]


def test_prune_removes_only_what_has_not_been_used_lately():
    cache = Cache()
    old, used = (cache.add(TOOL, Version(1, minor, 0), "go", fill) for minor in (1, 2))
    old_derived, used_derived = (cache.derived("rendered", key, fill) for key in "ab")
    for folder in (old.root, used.root, old_derived, used_derived):
        age(folder, days=31)
    cache.find(TOOL, used.version, "go")
    cache.derived("rendered", "b", fill)
    size = folder_size(old.root) + folder_size(old_derived)
    planned = prune_cache(cache, dry_run=True)
    assert cache.entries() == [old, used]
    assert prune_cache(cache) == planned
    assert ([each.artifact for each in planned.artifacts], planned.freed) == ([old], size)
    assert (cache.entries(), old_derived.exists(), used_derived.exists()) == ([used], False, True)


def test_prune_leaves_a_running_fetch_and_clears_a_killed_one(halfway):
    def drafts():
        prune_cache(Cache(), timedelta(0))
        return len(list(Cache().root.rglob(".*.draft")))

    assert drafts() == 1
    halfway[0].kill()
    halfway[0].wait()
    assert drafts() == 0


def test_prune_leaves_files_that_are_not_ours():
    names = ("notes.txt", "a/b/c/d/notes.txt", "a/b/c/.mine.draft/notes.txt", "derived/mine/mine/notes.txt")
    for name in names:
        (Cache().root / name).parent.mkdir(parents=True, exist_ok=True)
        (Cache().root / name).write_text("mine")
    assert prune_cache(Cache(), timedelta(0)).freed == 0
    assert len(list(Cache().root.rglob("notes.txt"))) == len(names)
