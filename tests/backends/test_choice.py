import sys

import pytest

from gpurepro.artifacts import Artifacts, Cache, tools
from gpurepro.artifacts.local import parse_binaries
from gpurepro.backends.base import BackendUnusable
from gpurepro.backends.choice import backend_named, working_backend
from gpurepro.backends.sandbox.bubblewrap import user_namespace_fix
from gpurepro.errors import BadInput, GpureproError


@pytest.fixture
def on_a_mac(monkeypatch):
    """Only for the kwok backend, so that the cache's Linux programs are still found."""
    monkeypatch.setattr("gpurepro.backends.kwok.sys", type("sys", (), {"platform": "darwin"}))


@pytest.mark.cluster
def test_auto_prefers_the_plain_sandbox(usable, artifacts):
    kwok = usable("kwok")
    assert working_backend("auto", artifacts) is kwok


@pytest.mark.cluster
def test_auto_takes_the_container_on_a_mac(usable, on_a_mac, artifacts):
    container = usable("container")
    assert working_backend("auto", artifacts) is container


def test_when_nothing_works_each_backend_says_why_and_what_to_do(on_a_mac, no_engine, artifacts):
    with pytest.raises(GpureproError) as raised:
        working_backend("auto", artifacts)
    lines = str(raised.value).splitlines()
    assert [line.partition(":")[0] for line in lines[1::2]] == ["kwok", "container", "kind (not yet run)"]
    assert [line.partition(":")[0] for line in lines[2::2]] == ["  fix"] * 3
    assert raised.value.exit_code == 3


def test_auto_says_what_it_passed_over_and_how_to_mend_it(artifacts, monkeypatch, capsys):
    def forbidden(artifacts):
        raise BackendUnusable("the sandbox does not start", "sudo sysctl -w setting=0")

    for name, probe in (("kwok", forbidden), ("container", forbidden), ("kind", lambda artifacts: None)):
        monkeypatch.setattr(backend_named(name), "probe", probe)
    assert working_backend("auto", artifacts).name == "kind"
    said = capsys.readouterr().err
    for name in ("kwok", "container"):
        assert f"Passed over {name}: the sandbox does not start\n  fix: sudo sysctl -w setting=0\n" in said


def test_a_misspelt_backend_gets_a_suggestion(artifacts):
    with pytest.raises(BadInput, match="did you mean 'container'"):
        working_backend("containers", artifacts)


def test_auto_never_falls_to_kind_with_a_binary_that_it_would_ignore(on_a_mac, no_engine, tmp_path):
    binaries = parse_binaries([f"kwok@0.7.0={linux_program()}"], tools.RECIPES)
    with pytest.raises(GpureproError, match=r"kind \(not yet run\): .* cannot use --binary"):
        working_backend("auto", Artifacts(binaries, cache=Cache(tmp_path)))


@pytest.mark.parametrize("option", ["--binary", "--offline"])
def test_kind_refuses_what_it_would_ignore(gpurepro, no_engine, tmp_path, option):
    value = [f"kueue@0.19.1={linux_program()}"] if option == "--binary" else []
    done = gpurepro("run", "kueue/quota-in-use", "--backend", "kind", "--out", "out", option, *value)
    assert done.returncode == 2
    assert done.stderr.startswith("gpurepro: --backend kind: ")
    assert option in done.stderr
    assert option in (tmp_path / "out/summary.md").read_text()


def linux_program():
    if sys.platform != "linux":
        pytest.skip("--binary takes a Linux program")
    return sys.executable


@pytest.mark.parametrize(
    ("setting", "value", "fix"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "kernel.apparmor_restrict_unprivileged_userns=0"),
        ("kernel/apparmor_restrict_unprivileged_userns", 0, None),
        ("kernel/unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "user.max_user_namespaces=15000"),
        ("user/max_user_namespaces", 63000, None),
    ],
)
def test_a_setting_that_forbids_user_namespaces_gets_its_own_fix(tmp_path, setting, value, fix):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    assert user_namespace_fix(tmp_path) == (fix and f"sudo sysctl -w {fix}")
