"""A damaged cache entry is fetched again, or is an error that names it."""

import base64
import hashlib
import json
import os
import shutil
import time

import pytest

from gpurepro.artifacts import Artifacts, Cache, CondaPackages, PythonPackage, Recipe, contents
from gpurepro.artifacts.contents import LISTING, RECEIPT, DamagedCache
from gpurepro.artifacts.tools import BUBBLEWRAP, KWOK, NEED_BUBBLEWRAP
from gpurepro.backends.choice import working_backend
from gpurepro.errors import Exit, Unavailable
from gpurepro.versions import Version
from mirror import sha256

V = Version(1, 2, 3)
ELF = b"\x7fELF and the rest"


def truncate(file):
    os.truncate(file, 3)


def flip_a_bit(file):
    """With its size and times as they were."""
    before, data = file.stat(), bytearray(file.read_bytes())
    data[-2] ^= 1
    file.write_bytes(data)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def remove(file):
    file.unlink()


def lose_mode(file):
    file.chmod(0o644)


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        (root / name).chmod(0o755 if content == ELF else 0o644)


def from_conda(into):
    files = {"bin/tool": ELF, "libexec/core/helper": ELF, "lib/libcap.so.2.77": b"library"}
    put(into, files)
    (into / "lib/libcap.so").symlink_to("libcap.so.2.77")
    listed = files | {"bin/other": b"not kept", "include/cap.h": b"not kept"}
    paths = [{"_path": name, "path_type": "hardlink", "sha256": sha256(data)} for name, data in listed.items()]
    paths.append({"_path": "lib/libcap.so", "path_type": "softlink", "sha256": sha256(b"another build")})
    put(into, {"conda-meta/tool.json": json.dumps({"paths_data": {"paths": paths}}).encode()})


def from_pypi(into):
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"import os").digest()).decode().rstrip("=")
    record = f"sdk/api.py,sha256={digest},9\nsdk-1.dist-info/RECORD,,\n"
    put(into, {"site/sdk/api.py": b"import os", "site/sdk-1.dist-info/RECORD": record.encode()})


def from_go(into):
    put(into, {"charts/values.yaml": b"replicas: 1", "charts/templates/all.yaml": b"kind: Deployment"})


CONDA = (Recipe("tool", ("tool",), (CondaPackages(("tool",)),)), "conda", from_conda)
PYPI = (Recipe("sdk", (), (PythonPackage("sdk", "3.11"),)), "pypi", from_pypi)
CHART = (Recipe("chart"), "go", from_go)
SERVERS = (Recipe("servers", ("a", "b")), "go", lambda into: put(into, {"bin/a": ELF, "bin/b": ELF}))
FILES = [
    (CONDA, "bin/tool"),
    (CONDA, "libexec/core/helper"),
    (SERVERS, "bin/b"),
    (CONDA, "lib/libcap.so.2.77"),
    (CONDA, "gpurepro.digest"),
    (PYPI, "site/sdk/api.py"),
    (CHART, "charts/templates/all.yaml"),
]
DAMAGE = [
    *((kind, name, harm) for kind, name in FILES for harm in (truncate, flip_a_bit, remove)),
    *((kind, name, lose_mode) for kind, name in FILES[:3]),
    (CONDA, "lib/libcap.so", remove),
]


@pytest.fixture(params=["listed", "unlisted"])
def add(request):
    """Entries from releases that wrote no listing have only their digest, and their packages' records."""

    def added(recipe, source, fill):
        artifact = Cache().add(recipe, V, source, fill)
        if request.param == "unlisted":
            for name in (LISTING, RECEIPT):
                (artifact.root / name).unlink(missing_ok=True)
        return artifact

    return added


@pytest.fixture
def reads(monkeypatch):
    read, digest = [], contents.file_digest
    monkeypatch.setattr(contents, "file_digest", lambda path: read.append(path.name) or digest(path))
    return read


def await_receipt(find, root):
    """None is written within the clock's tick of a file's last change."""
    (root / RECEIPT).unlink(missing_ok=True)
    while not (root / RECEIPT).exists():
        assert find()


@pytest.mark.parametrize(("kind", "name", "harm"), DAMAGE)
def test_damage_is_found_and_the_entry_is_made_again(add, kind, name, harm):
    recipe, source, fill = kind
    artifact = add(*kind)
    whole = (artifact.root / name).read_bytes()
    harm(artifact.root / name)
    with pytest.raises(DamagedCache, match=r"cached file .* is damaged"):
        Cache().find(recipe, V, source)
    assert Cache().add(recipe, V, source, fill) == artifact == Cache().find(recipe, V, source)
    assert (artifact.root / name).read_bytes() == whole


@pytest.mark.parametrize("harm", [truncate, flip_a_bit, remove, lose_mode])
def test_damage_is_found_after_an_earlier_check_has_passed(add, harm):
    artifact = add(*CONDA)
    await_receipt(lambda: Cache().find(CONDA[0], V, "conda"), artifact.root)
    harm(artifact.program("tool"))
    with pytest.raises(DamagedCache, match=str(artifact.program("tool"))):
        Cache().find(CONDA[0], V, "conda")


@pytest.mark.parametrize("kind", [CONDA, PYPI, CHART, SERVERS])
@pytest.mark.parametrize("links", [True, False])
def test_a_whole_entry_serves_from_a_copy_with_its_digest_unchanged(add, tmp_path, kind, links):
    recipe, source, _ = kind
    artifact = add(*kind)
    if kind is PYPI:
        put(artifact.root, {"site/sdk/__pycache__/api.pyc": b"written by Python"})
    shutil.copytree(Cache().root, tmp_path / "copy", symlinks=links)
    assert [Cache(tmp_path / "copy").find(recipe, V, source).used for _ in range(2)] == [artifact.used] * 2


@pytest.mark.parametrize("name", [LISTING, RECEIPT])
@pytest.mark.parametrize("harm", [truncate, remove])
def test_losing_our_own_notes_costs_no_fetch(name, harm):
    artifact = Cache().add(CONDA[0], V, "conda", from_conda)
    await_receipt(lambda: Cache().find(CONDA[0], V, "conda"), artifact.root)
    harm(artifact.root / name)
    assert Cache().find(CONDA[0], V, "conda") == artifact


def test_files_are_read_once_a_day(add, reads, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0.0)
    artifact = add(*SERVERS)
    await_receipt(lambda: Cache().find(SERVERS[0], V, "go"), artifact.root)
    reads.clear()
    Cache().find(SERVERS[0], V, "go")
    assert reads == []
    monkeypatch.setattr(time, "time", lambda: 86_400.0)
    Cache().find(SERVERS[0], V, "go")
    assert sorted(reads) == ["a", "b", "gpurepro.digest"]


@pytest.fixture
def damaged_kwok(mirror):
    mirror.publish(KWOK, V, {"bin/kwok": b"official"})
    program = Artifacts().get(KWOK, V).program("kwok")
    truncate(program)
    return program


def test_a_damaged_download_is_fetched_again(damaged_kwok, capsys):
    artifacts = Artifacts()
    artifacts.prefetch([(KWOK, V)])
    assert artifacts.get(KWOK, V).program("kwok").read_bytes() == b"official"
    assert capsys.readouterr().err.count(f"the cached file {damaged_kwok} is damaged") == 1


@pytest.mark.parametrize("offline", [True, False])
def test_what_cannot_be_fetched_again_is_no_mere_skip_and_is_kept(damaged_kwok, files, offline):
    shutil.rmtree(files.root / "github.com")
    with pytest.raises(DamagedCache, match=f"{damaged_kwok} is damaged.*{'--offline' if offline else 404}") as raised:
        Artifacts(offline=offline).prefetch([(KWOK, V)])
    assert (raised.value.exit_code, isinstance(raised.value, Unavailable)) == (Exit.NO_ANSWER, False)
    assert damaged_kwok.exists()


def test_a_minor_does_not_pass_over_a_damaged_patch(mirror):
    for version in (Version(1, 2, 2), V):
        mirror.publish(KWOK, version, {"bin/kwok": b"official"})
        artifact = Artifacts().get(KWOK, version)
    remove(artifact.root / "gpurepro.digest")
    with pytest.raises(DamagedCache):
        Artifacts(offline=True).get(KWOK, V.series)


def test_a_damaged_bubblewrap_is_not_blamed_on_the_kernel(monkeypatch):
    monkeypatch.setenv("GPUREPRO_SOURCES", "conda")
    artifact = Cache().add(BUBBLEWRAP, NEED_BUBBLEWRAP[1], "conda", lambda into: put(into, {"bin/bwrap": ELF}))
    truncate(artifact.program("bwrap"))
    with pytest.raises(DamagedCache, match="bin/bwrap is damaged"):
        working_backend("kwok", Artifacts(offline=True))


@pytest.mark.parametrize("harm", [truncate, flip_a_bit, remove])
@pytest.mark.parametrize("listed", [True, False])
def test_a_damaged_derived_file_is_worked_out_again(harm, listed):
    folder = Cache().derived("rendered", "key", from_go)
    if not listed:
        remove(folder / LISTING)
    harm(folder / "charts/values.yaml")
    assert (Cache().derived("rendered", "key", from_go) / "charts/values.yaml").read_bytes() == b"replicas: 1"


def test_a_derived_folder_that_needs_a_network_serves_if_vouched_for_and_else_is_called_damaged():
    def offline(into):
        raise Unavailable("--offline was given")

    folder = Cache().derived("image", "key", from_go)
    remove(folder / LISTING)
    assert Cache().derived("image", "key", offline, vouch=lambda entry: None) == folder
    truncate(folder / "charts/values.yaml")
    with pytest.raises(DamagedCache, match=r"values\.yaml is damaged.*--offline"):
        Cache().derived("image", "key", offline, vouch=lambda entry: None)
