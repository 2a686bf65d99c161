"""A program or an image tag that names another release than the user does is refused."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts, Recipe
from gpurepro.artifacts.identity import contradicts
from gpurepro.artifacts.local import parse_binaries
from gpurepro.artifacts.tools import RECIPES
from gpurepro.cluster.provision import resolved
from gpurepro.errors import BadInput
from gpurepro.model.kinds import DEPLOYMENT
from gpurepro.stack import default_stack, with_settings
from gpurepro.versions import Version

KNOWN = {
    each.name: each
    for each in (*RECIPES, installer_of("kueue").recipe, Recipe("tool", ("tool",), go_module="a.test/t"))
}
PRINTED = {
    "kubernetes": ("--version", "Kubernetes v1.2.3-eks-113cf36"),
    "kubectl": ("version --client --output=yaml", "clientVersion:\n  gitVersion: v1.2.3\n  goVersion: go1.25.5"),
    "etcd": ("--version", "etcd Version: 1.2.3\nGo Version: go1.26.8"),
    "kwok": ("--version", "kwok version v1.2.3 go1.26.8 (linux/amd64)"),
    "helm": ("version --short", "v1.2.3+conda-forge+g5a0d4fe"),
    "kind": ("--version", "kind version 1.2.3"),
    "bubblewrap": ("--version", "bubblewrap 1.2.3"),
}
STAMP = "sigs.k8s.io/kueue/pkg/version.GitVersion"
versions = st.builds(Version, st.integers(1, 3), st.integers(0, 12), st.integers(0, 12))


def parse(name, version, path):
    return parse_binaries([f"{name}@{version}={path}"], KNOWN.values())


def script(path, arguments, output, mode=0o755):
    path.write_text(f'#!/bin/sh\n[ "$*" = "{arguments}" ] && echo "{output}"\n')
    path.chmod(mode)


def go_program(path, info):
    begins, ends = map(bytes.fromhex, ("3077af0c9274080241e1c107e6d618e6", "f932433186182072008242104116d8f2"))
    path.write_bytes(b"\x7fELF" + begins + bytes(9) + begins + f"path\tcmd\n{info}\n".encode() + ends)
    return path


@pytest.mark.parametrize("mode", [0o755, 0o644])
@pytest.mark.parametrize("name", PRINTED)
def test_a_program_that_prints_another_version_is_refused(tmp_path, name, mode):
    for program in KNOWN[name].programs:
        script(tmp_path / program, *PRINTED[name], mode)
    assert parse(name, "1.2.3", tmp_path)
    with pytest.raises(BadInput, match=r"says that it is v?1\.2\.3.*, not 1\.2\.4"):
        parse(name, "1.2.4", tmp_path)


def test_each_of_kubernetes_programs_is_asked(tmp_path):
    for program in KNOWN["kubernetes"].programs:
        script(tmp_path / program, "--version", f"Kubernetes v1.{34 if program == 'kubelet' else 35}.0")
    with pytest.raises(BadInput, match=r"kubelet says that it is v1\.34\.0"):
        parse("kubernetes", "1.35.0", tmp_path)


@pytest.mark.parametrize(
    ("name", "info"),
    [
        ("kueue", "mod\tsigs.k8s.io/kueue\tv0.17.0\th1:x="),
        ("kueue", "mod\tsigs.k8s.io/kueue\tv0.17.0+dirty\t"),
        ("kueue", f'mod\tsigs.k8s.io/kueue\t(devel)\t\nbuild\t-ldflags="-s -X {STAMP}=v0.17.0-3-gabc1234"'),
        ("kueue", f"mod\tsigs.k8s.io/kueue\tv0.17.0\t\nbuild\t-ldflags=\"-X '{STAMP}=abc1234'\""),
        ("etcd", "mod\tgo.etcd.io/etcd/server/v3\tv0.17.0\t"),
        ("tool", "mod\ta.test/t\tv0.17.0\t"),
    ],
)
def test_a_program_that_cannot_be_asked_is_known_by_its_go_build_info(tmp_path, name, info):
    program = go_program(tmp_path / "program", info)
    assert parse(name, "0.17.0", program)
    with pytest.raises(BadInput, match=r"says that it is v0\.17\.0"):
        parse(name, "0.19.1", program)


@pytest.mark.parametrize(
    "info",
    [
        "mod\tsigs.k8s.io/kueue\t(devel)\t\ndep\tsigs.k8s.io/lws\tv0.8.0\t",
        "mod\tsigs.k8s.io/kueue\tv0.17.1-0.20260102030405-0123456789ab+dirty\t",
        "mod\tvendor.test/kueue\tv4.1.0\t",
        f'build\t-ldflags="-X {STAMP}=v0.20.0-devel-12-gabc1234"',
        f'build\t-ldflags="-X {STAMP}=v0.0.0-main"',
    ],
)
def test_a_development_build_says_nothing(tmp_path, info):
    assert parse("kueue", "0.17.0", go_program(tmp_path / "manager", info))


@pytest.mark.parametrize("content", ["", "#!/bin/sh\necho Python 3.11.7", "#!/bin/sh\nexit 2"])
def test_a_program_that_gives_no_version_is_taken_at_the_users_word(tmp_path, content):
    (tmp_path / "kwok").write_text(content)
    assert parse("kwok", "0.7.0", tmp_path)


def test_a_controller_is_never_run_to_ask_it(tmp_path):
    (tmp_path / "manager").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran")
    (tmp_path / "manager").chmod(0o755)
    assert parse("kueue", "0.17.0", tmp_path)
    assert not (tmp_path / "ran").exists()


@given(versions, versions, st.sampled_from(["", "v"]), st.sampled_from(["", "-gke.1200", "+k3s1", "-rc.1", "_fips"]))
def test_only_the_numbers_count(said, ours, prefix, suffix):
    assert contradicts(f"{prefix}{said}{suffix}", ours) == (said != ours)
    assert contradicts(f"{prefix}{said.series}{suffix}", ours) == (said.series != ours.series)


def with_image(tmp_path, image, version="0.19.1"):
    pod_spec = {"containers": [{"name": "proxy", "image": "proxy:v0.8.0"}, {"name": "manager", "image": image}]}
    (tmp_path / "own.json").write_text(json.dumps(DEPLOYMENT.new("any", spec={"template": {"spec": pod_spec}})))
    return with_settings(default_stack(), {"kueue": version, "kueue.manifests": str(tmp_path / "own.json")})


@pytest.mark.parametrize(
    ("image", "tag"),
    [
        ("registry.k8s.io/kueue/kueue:v0.99.0", "v0.99.0"),
        ("me:pw@mirror.test:5000/kueue:0.19.0-acme.1", "0.19.0-acme.1"),
        (f"kueue:v0.18.2@sha256:{'0' * 64}", "v0.18.2"),
        ("kueue:release-0.18", "release-0.18"),
    ],
)
def test_own_manifests_of_another_release_are_refused(tmp_path, image, tag):
    with pytest.raises(BadInput, match=rf"own\.json.* names the image tag {tag}, but kueue's version is 0\.19\.1"):
        resolved(with_image(tmp_path, image), Artifacts())


@pytest.mark.parametrize("end", ["", ":main", ":v0.19.1", ":v0.19.1-acme.2", ":release-0.19", f"@sha256:{'1' * 64}"])
def test_a_tag_that_agrees_or_names_no_release_is_replaced(tmp_path, end):
    stack = with_image(tmp_path, f"10.0.0.1:5000/kueue{end}")
    assert resolved(stack, Artifacts()) == stack


def test_a_minor_may_not_stand_for_another_patch_than_the_tags(tmp_path):
    artifacts = Artifacts()
    artifacts.resolved["kueue 0.19"] = "0.19.1"
    with pytest.raises(BadInput, match=r"v0\.19\.0, but kueue's version is 0\.19\.1"):
        resolved(with_image(tmp_path, "kueue:v0.19.0", "0.19"), artifacts)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("kueue", {"controllerManager": {"manager": {"image": {"tag": "v0.99.0"}}}}),
        ("lws", {"image": {"manager": {"tag": "v0.99.0"}}}),
    ],
)
def test_helm_values_of_another_release_are_refused(name, values):
    other = {"kueueViz": {"backend": {"image": {"tag": "v0.98.0"}}}}
    assert resolved(with_settings(default_stack(), {f"{name}.helm": {"values": other}}), Artifacts())
    with pytest.raises(BadInput, match=rf"addons\.{name}\.helm\.values\..*tag v0\.99\.0, but {name}'s version is"):
        resolved(with_settings(default_stack(), {f"{name}.helm": {"values": values}}), Artifacts())
