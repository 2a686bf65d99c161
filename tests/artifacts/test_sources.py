import subprocess
import sys
import threading
from dataclasses import dataclass, field

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.conda import CondaSource, _virtual_packages
from gpurepro.artifacts.go import GoSource, proxies_only, wrapper_module
from gpurepro.artifacts.local import parse_binaries
from gpurepro.artifacts.recipe import Platform
from gpurepro.artifacts.tools import BUBBLEWRAP, ETCD, KUBECTL, KUBERNETES, KWOK, RECIPES
from gpurepro.errors import BadInput, ChecksumMismatch, Unavailable
from gpurepro.versions import Version, releases

V = Version(1, 2, 3)


@dataclass
class Shelf:
    """What a source offers in place of real packages and builds, and the threads that it was asked on."""

    offers: list = field(default_factory=list)
    asked: list = field(default_factory=list)

    def versions(self, recipe, series):
        return releases(self.offers)

    def fetch(self, recipe, version, into):
        self.asked.append(threading.current_thread())
        if str(version) not in self.offers:
            raise Unavailable("has no such release")
        (into / "bin").mkdir()
        for name in recipe.programs:
            (into / "bin" / name).write_text(name)


@pytest.fixture
def shelves(monkeypatch):
    monkeypatch.delenv("GPUREPRO_SOURCES")
    made = {"conda": Shelf(), "go": Shelf()}
    for source in (CondaSource, GoSource):
        monkeypatch.setattr(source, "versions", made[source.name].versions)
        monkeypatch.setattr(source, "fetch", made[source.name].fetch)
    return made


def test_release_comes_first_then_conda_then_go(shelves, mirror):
    mirror.publish(KUBECTL, "1.0.0", {"bin/kubectl": b"official"})
    shelves["conda"].offers = ["1.0.0", "1.0.1"]
    shelves["go"].offers = ["1.0.0", "1.0.1", "1.0.2"]
    assert [Artifacts().get(KUBECTL, Version(1, 0, patch)).source for patch in range(3)] == ["release", "conda", "go"]


def test_the_variable_narrows_and_orders_the_sources(shelves, files, monkeypatch):
    shelves["conda"].offers = shelves["go"].offers = ["1.2.3"]
    monkeypatch.setenv("GPUREPRO_SOURCES", "go, conda")
    assert (Artifacts().get(KUBECTL, V).source, files.seen) == ("go", [])
    monkeypatch.setenv("GPUREPRO_SOURCES", "local")
    with pytest.raises(Unavailable, match=r"--binary kubectl@1\.2\.3=PATH"):
        Artifacts().get(KUBECTL, V)
    monkeypatch.setenv("GPUREPRO_SOURCES", "relase")
    with pytest.raises(BadInput, match="did you mean 'release'"):
        Artifacts()


def test_after_a_wrong_checksum_no_other_source_is_tried(shelves, mirror):
    shelves["conda"].offers = ["1.2.3"]
    mirror.publish(KUBECTL, V, {"bin/kubectl": b"right"})
    next(mirror.files.root.rglob("kubectl")).write_bytes(b"wrong")
    with pytest.raises(ChecksumMismatch):
        Artifacts().get(KUBECTL, V)
    assert shelves["conda"].asked == []


def test_each_source_is_asked_once_and_gives_its_reason(shelves, files):
    artifacts = Artifacts()
    artifacts.prefetch([(KUBECTL, V)])
    with pytest.raises(Unavailable, match=r"release: .*404.*; conda: has no such release; go: has no such release"):
        artifacts.get(KUBECTL, V)
    assert [len(files.seen), len(shelves["conda"].asked), len(shelves["go"].asked)] == [1, 1, 1]


def test_prefetch_builds_one_at_a_time(shelves):
    shelves["go"].offers = ["1.2.3"]
    Artifacts().prefetch([(ETCD, V), (KWOK, V)])
    assert shelves["go"].asked == [threading.current_thread()] * 2


def test_kubernetes_is_not_built_for_a_set_that_lacks_something_else(shelves, capsys):
    shelves["go"].offers = ["1.2.3"]
    doomed, artifacts = [(KUBERNETES, V), (KWOK, Version(9, 9, 9))], Artifacts()
    artifacts.prefetch(doomed)
    with pytest.raises(Unavailable) as raised:
        artifacts.get_all(doomed, thrifty=True)
    assert (list(raised.value.releases), artifacts.cache.versions(KUBERNETES, "go")) == (["kwok 9.9.9"], [])
    capsys.readouterr()
    artifacts.prefetch(doomed)
    assert capsys.readouterr().err == ""
    artifacts.prefetch(doomed, [(KUBERNETES, V)])
    assert artifacts.cache.versions(KUBERNETES, "go") == [V]


def test_a_minor_takes_the_newest_patch_of_the_first_source_that_has_it(shelves):
    shelves["conda"].offers = ["1.3.20", "1.30.2", "1.30.10"]
    shelves["go"].offers = ["1.30.14", "1.31.1"]
    artifacts = Artifacts()
    assert [str(artifacts.resolve(KUBERNETES, Version(1, minor))) for minor in (30, 31)] == ["1.30.10", "1.31.1"]
    with pytest.raises(Unavailable, match="no source lists a release of that minor"):
        Artifacts().resolve(KUBERNETES, Version(1, 31), quick=True)
    with pytest.raises(Unavailable, match=r"kubernetes 1\.30\.3 is unavailable"):
        artifacts.get(KUBERNETES, Version(1, 30, 3))


def test_a_local_binary_wins_and_a_rebuild_is_noticed(shelves, mirror, tmp_path):
    mirror.publish(KWOK, V, {"bin/kwok": b"official"})
    build = tmp_path / "my build=2"
    for content in ("first", "second"):
        build.write_text(content)
        local = Artifacts(parse_binaries([f"kwok@v1.2.3={build}"], RECIPES)).get(KWOK, V.series)
        assert (local.source, local.version, local.program("kwok").read_text()) == ("local", V, content)
    assert Artifacts().get(KWOK, V).program("kwok").read_text() == "official"


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("kwok=x", "expected NAME@VERSION=PATH"),
        ("kwak@1.2.3=x", "did you mean 'kwok'"),
        ("kwok@1.2=x", "give the whole version"),
        ("kwok@1.2.3=absent", "absent does not exist"),
        (f"kubernetes@1.2.3={__file__}", "needs a folder that holds kube-apiserver"),
    ],
)
def test_a_bad_binary_argument_says_what_is_wrong(argument, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse_binaries([argument], RECIPES)


def test_a_binary_is_never_ignored_because_local_is_left_out():
    with pytest.raises(BadInput, match="needs the `local` source"):
        Artifacts(parse_binaries([f"kwok@1.2.3={__file__}"], RECIPES))


def test_bubblewrap_falls_back_to_path_and_is_recorded_as_it_is(shelves, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GPUREPRO_SOURCES", "release")
    with pytest.raises(Unavailable, match="no bwrap on PATH; install bubblewrap"):
        Artifacts().get(BUBBLEWRAP, V)
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho bubblewrap 0.9.0\n")
    (tmp_path / "bwrap").chmod(0o755)
    found = Artifacts().get(BUBBLEWRAP, V)
    assert (found.used.source, found.used.version) == ("system", "0.9.0")
    assert subprocess.check_output([found.program("bwrap")]) == b"bubblewrap 0.9.0\n"
    monkeypatch.delenv("GPUREPRO_SOURCES")
    shelves["conda"].offers = ["1.2.3"]
    assert Artifacts().get(BUBBLEWRAP, V).source == "conda"


def test_a_mac_can_describe_linux_to_conda(monkeypatch):
    monkeypatch.setattr(Platform, "host", lambda: Platform("darwin", "arm64"))
    assert "__glibc" in [package.name.normalized for package in _virtual_packages(Platform.node())]


@pytest.mark.parametrize(
    ("setting", "kept"),
    [
        ("https://a.test,direct\n", "https://a.test"),
        ("https://a.test|direct|https://b.test", "https://a.test,https://b.test"),
        ("direct", "https://proxy.golang.org"),
        ("off", "off"),
    ],
)
def test_go_never_clones_directly(setting, kept):
    assert proxies_only(setting) == kept


def test_the_wrapper_module_repeats_replacements_and_pins_staging_modules():
    replacements = [
        {"Old": {"Path": "k8s.io/api"}, "New": {"Path": "./staging/src/k8s.io/api"}},
        {"Old": {"Path": "a.test/x", "Version": "v1.0.0"}, "New": {"Path": "b.test/x", "Version": "v1.1.0"}},
        {"Old": {"Path": "a.test/sibling"}, "New": {"Path": "../sibling"}},
    ]
    written = wrapper_module("k8s.io/kubernetes", Version(1, 34, 3), {"Go": "1.24.0", "Replace": replacements})
    assert written.splitlines() == [
        "module wrapper",
        "go 1.24.0",
        "require k8s.io/kubernetes v1.34.3",
        "replace k8s.io/api => k8s.io/api v0.34.3",
        "replace a.test/x v1.0.0 => b.test/x v1.1.0",
    ]


def test_declaring_recipes_loads_no_heavy_library():
    program = "import sys, gpurepro.artifacts as a; a.Artifacts(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"asyncio", "requests", "rattler", "tenacity"}.isdisjoint(loaded)
