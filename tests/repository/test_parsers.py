"""Variables, values and versions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.errors import BadInput
from gpurepro.model.images import Image
from gpurepro.objects import dig, merge_patch, merged
from gpurepro.repository import releases
from gpurepro.repository.tree import shown_address
from gpurepro.repository.values import with_value
from gpurepro.repository.variables import filled, unfilled
from gpurepro.versions import Version

NAMES = st.sampled_from(["a", "b", "c_1"])
VALUES = st.dictionaries(NAMES, st.integers(0, 2) | st.dictionaries(NAMES, st.integers(0, 2), min_size=1))


@given(st.text("${}:=-a \n"))
def test_with_no_variables_a_text_stays_as_it_is(text):
    assert filled(text, {}) == text


@given(NAMES, st.text())
def test_a_value_is_put_in_as_it_is_and_once(name, value):
    assert unfilled(f"<${{{name}}}>") == [name]
    assert filled(f"<${{{name}}}>$${{{name}}}", {name: value}, finally_=True) == f"<{value}>${{{name}}}"


@given(VALUES, VALUES)
def test_a_merge_patch_turns_one_set_of_values_into_the_other(base, edited):
    assert merged(base, merge_patch(base, edited)) == edited


@given(VALUES, st.lists(NAMES, min_size=1, max_size=3), st.integers(0, 3))
def test_a_parameter_sets_its_path(values, keys, index):
    changed = with_value(values, ".".join(keys) + rf"[{index}].a\.b", "true", "")
    assert dig(changed, *keys, index, "a.b") is True


@given(st.text("v0123.x*~^>=< -rc+@"))
def test_a_version_is_one_that_a_stack_takes_or_none(text):
    try:
        version = releases.version_in(text)
    except BadInput:
        assert "-rc" in text
    else:
        assert version is None or str(Version.parse(version)) == version


@pytest.mark.parametrize(
    ("text", "version"),
    [
        *[("v0.17.0", "0.17.0"), ("0.17.0@sha256:ab", "0.17.0"), ("0.17.x", "0.17"), ("~0.17.1", "0.17")],
        *[("^0.17.0", "0.17"), ("^1.2.0", None), (">=0.17.0", None), ("0.17.0 - 0.19.0", None), ("*", None)],
    ],
)
def test_a_range_gives_a_minor_only_if_it_holds_one(text, version):
    assert releases.version_in(text) == version


@pytest.mark.parametrize(
    ("address", "addon"),
    [
        ("https://mirror.example/gh/kubernetes-sigs/lws/releases/download/v0.7.0/manifests.yaml", "lws"),
        ("git@github.com:kubernetes-sigs/kueue.git//config/default?ref=v0.17.0", "kueue"),
        ("github.com/kubeflow/training-operator.git/manifests/overlays/standalone?ref=v1.8.1", "training-operator"),
        ("https://github.com/kubeflow/trainer/manifests/overlays/standalone?ref=v1.9.3", "training-operator"),
        ("https://github.com/kubeflow/trainer/manifests/overlays/manager?ref=v2.2.1", "trainer"),
        ("https://github.com/kubernetes-sigs/kueue-extras/config/default?ref=v0.17.0", None),
    ],
)
def test_an_add_on_is_known_by_its_address(address, addon):
    assert releases.addon_at(address) == addon


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://dl.example/A1b2C3d4e5/acme/helm/charts/", "https://dl.example/.../acme/helm/charts/"),
        ("https://dl.example/t/0f3a9c77e1/k8s-jobs-v2.git?ref=v1", "https://dl.example/t/.../k8s-jobs-v2.git?ref=v1"),
        ("https://git.example/ml/h100-pool", "https://git.example/ml/h100-pool"),
        ("https://me:pw@github.com/NVIDIA/k8s-device-plugin", "https://github.com/NVIDIA/k8s-device-plugin"),
    ],
)
def test_an_address_is_shown_without_a_token_in_its_path(address, shown):
    assert shown_address(address) == shown


@given(
    st.sampled_from(["", "me:pw@"]),
    st.sampled_from(["reg.example/a/app", "reg.example:5000/app"]),
    st.sampled_from(["", "v1.2"]),
    st.sampled_from(["", "@sha256:ab"]),
)
def test_an_image_is_split_past_a_login_a_port_and_a_digest(login, repository, tag, digest):
    assert Image.named(login + repository + f":{tag}" * bool(tag) + digest) == (repository, tag)
