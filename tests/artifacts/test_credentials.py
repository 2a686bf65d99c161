"""No error of a source or of Helm repeats a credential."""

import base64
import json
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.artifacts import Artifacts, Recipe, Release, ReleaseFile, ReleaseImage
from gpurepro.artifacts.conda import CondaSource
from gpurepro.artifacts.go import GoSource
from gpurepro.artifacts.pypi import PypiSource
from gpurepro.artifacts.recipe import PythonPackage
from gpurepro.artifacts.tools import HELM, KWOK
from gpurepro.concealing import without_credentials, without_values
from gpurepro.errors import BadInput, GpureproError
from gpurepro.install.edits import Edits, with_config
from gpurepro.install.helm import helm_release
from gpurepro.install.layout import CONFIG_KEY, Layout
from gpurepro.stack import Helm
from gpurepro.versions import Version
from mirror import answer

V = Version(1, 2, 3)
FILE = Recipe("file", (), (Release((ReleaseFile("https://files.test/a", "file"),)),))
SUMMED = Recipe("summed", (), (Release((ReleaseFile("https://files.test/a", "file", sha256="{url}.sum"),)),))
IMAGE = Recipe("image", ("tool",), (Release((ReleaseImage("images.test/x:v{version}", {"tool": "/tool"}),)),))
LOGINS = ["me:MARKER", "MARKER", "me:MARKER/MARKER2", "me:MARKER#MARKER2", "me:MARKER@MARKER2", "me:MARKER%2FMARKER2"]


@pytest.fixture
def failure(capsys, waits):
    """All that is printed for an attempt that fails."""

    def of(attempt):
        with pytest.raises(GpureproError) as raised:
            attempt()
        return str(raised.value) + capsys.readouterr().err

    return of


@pytest.mark.parametrize("recipe", [FILE, SUMMED, IMAGE], ids=lambda recipe: recipe.name)
@pytest.mark.parametrize(
    "reply",
    [answer(404), answer(401), answer(503), answer(200), answer(200, b"0" * 64, {"Content-Length": None})],
    ids=["404", "401", "503", "empty", "wrong"],
)
def test_a_token_in_a_mirrors_path_is_not_shown(files, monkeypatch, failure, recipe, reply):
    monkeypatch.setenv("GPUREPRO_MIRRORS", f"*={files.url}/t/MARKER/")
    for path in ("t/MARKER/files.test/a", "t/MARKER/files.test/a.sum", "v2/t/MARKER/images.test/x/manifests/v1.2.3"):
        files.script(path, *[reply] * 4)
    said = failure(lambda: Artifacts().get(recipe, V))
    assert files.host in said
    assert "MARKER" not in said


@pytest.mark.parametrize(
    "location",
    [
        "http://{closed}/MARKER/a?signature=MARKER",
        "http://me:MARKER@{closed}/a",
        "http://me:MARKER/x@{closed}/a",
        "ftp://me:MARKER@{closed}/MARKER",
        "http://[MARKER",
        "{home}/MARKER?signature=MARKER",
    ],
)
def test_a_signed_redirect_is_not_shown(files, closed_port, failure, location):
    files.script("files.test/a", answer(302, headers={"Location": location.format(closed=closed_port, home=files.url)}))
    assert "MARKER" not in failure(lambda: Artifacts().get(FILE, V))


def test_a_server_that_repeats_the_login_is_not_quoted(files, monkeypatch, failure):
    monkeypatch.setenv("GPUREPRO_CREDENTIALS", f"{files.host}=me:MARKER")
    files.script("files.test/a", lambda handler: handler.send_error(403, "no access for me:MARKER"))
    assert failure(lambda: Artifacts().get(FILE, V)).count("403 Forbidden)") == 1


@pytest.mark.parametrize("scheme", ["http://", "socks5://", "htp://", ""])
@pytest.mark.parametrize("login", LOGINS)
def test_a_proxys_login_is_not_shown_even_if_it_is_not_escaped(monkeypatch, closed_port, failure, scheme, login):
    monkeypatch.setenv("http_proxy", f"{scheme}{login}@{closed_port}")
    monkeypatch.delenv("no_proxy")
    assert "MARKER" not in failure(lambda: Artifacts().get(FILE, V))


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
@pytest.mark.parametrize("proxy", ["https://me:MARKER/MARKER2@{host}", "https://MARKER@{host}", "http://{host}/MARKER"])
def test_goproxy_is_not_shown(files, monkeypatch, failure, proxy):
    monkeypatch.setenv("GOPROXY", proxy.format(host=files.host))
    source = GoSource(lambda: pytest.skip("the installed Go is too old"))
    assert "MARKER" not in failure(lambda: source.fetch(KWOK, V, files.root.parent))


def test_a_python_index_is_not_shown(files, monkeypatch, failure):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://MARKER:x@{files.host}/MARKER/simple")
    files.script("MARKER/simple/sdk/", *[answer(400)] * 4)
    said = failure(lambda: PypiSource().versions(Recipe("sdk", (), (PythonPackage("sdk", "3.11"),)), None))
    assert files.host in said
    assert "MARKER" not in said


def test_a_conda_channel_is_not_shown(files, tmp_path, failure):
    source = CondaSource(tmp_path / "index", f"{files.url}/MARKER/channel")
    for subdir in ("linux-64", "linux-aarch64", "osx-64", "osx-arm64"):
        files.script(f"MARKER/channel/{subdir}/repodata.json", *[answer(403)] * 8)
    said = failure(lambda: source.versions(HELM, None))
    assert files.host in said
    assert "MARKER" not in said


def test_an_address_keeps_its_host_and_the_sentence_around_it():
    said = 'reading https://me:pw@proxy.test:8443/tok/x/@v/list: 401; Get "http://[::1]:80?sig=1" (https://b.test).'
    shown = 'reading https://proxy.test:8443/...: 401; Get "http://[::1]:80/..." (https://b.test).'
    assert without_credentials(said) == shown


@given(st.from_regex(r"[A-Z0-9]{4,20}", fullmatch=True), st.sampled_from(["{}", "a\n{}\n", 'say "{}"', "é {} <b>"]))
def test_a_value_is_hidden_however_a_message_quotes_it(secret, around):
    value = around.format(secret)
    encoded = base64.b64encode(value.encode()).decode()
    for quoted in (value, json.dumps(value), json.dumps(json.dumps(value)), encoded):
        shown = without_values(f"invalid value: {quoted}: field is immutable", {"env": [{"value": value}]})
        assert secret not in shown
        assert encoded not in shown
        assert shown.endswith(": field is immutable")


def test_a_failed_helm_command_shows_neither_values_nor_configuration(tmp_path, failure):
    helm = tmp_path / "helm"
    helm.write_text('#!/bin/sh\necho "Error: kueue cannot be patched: $(cat) $*" >&2; exit 1\n')
    helm.chmod(0o755)
    artifacts = SimpleNamespace(get=lambda *_: SimpleNamespace(program=lambda _: helm))
    cluster = SimpleNamespace(folder=tmp_path, artifacts=artifacts, api=SimpleNamespace(kubeconfig=tmp_path / "config"))
    values = {"fullnameOverride": "kueue", "padding": "x " * 160, "token": "MARKER" * 30}
    edits = Edits("image", "password: MARKER2", {"key": "MARKER3"})
    said = failure(lambda: helm_release(cluster, "kueue", tmp_path, "kueue-system", Helm(values=values), edits, ()))
    assert "Error: kueue cannot be patched" in said
    assert "MARKER" not in said


@pytest.mark.parametrize("text", ["password: MARKER: [", "MARKER"])
def test_a_configuration_that_cannot_be_merged_is_not_quoted(text):
    with pytest.raises(BadInput, match=f"^{CONFIG_KEY} is not a YAML mapping"):
        with_config({"kind": "ConfigMap", "data": {CONFIG_KEY: text}}, {"a": 1}, Layout())
