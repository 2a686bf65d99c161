"""The process around the SDK, with a stand-in for the SDK. The scenarios run the real one."""

import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gpurepro.addons import codeflare
from gpurepro.addons.registry import installer_of
from gpurepro.errors import ComponentDied, GpureproError

SDK = """
import json, os, types

def ClusterConfiguration(**arguments):
    return types.SimpleNamespace(**{"labels": {}, "local_queue": None, **arguments})

def Cluster(config):
    print("Yaml resources loaded")
    if config.local_queue:
        raise ValueError(f"no queue {config.local_queue}")
    kubeconfig = open(os.path.expanduser("~/.kube/config")).read()
    found = {"pid": os.getpid(), "env": list(os.environ), "kubeconfig": kubeconfig}
    return types.SimpleNamespace(app_wrapper_yaml=json.dumps(found))
"""


@pytest.fixture
def packages(tmp_path):
    (tmp_path / "kubeconfig").write_text("the cluster's")
    (folder := tmp_path / "site").mkdir()
    (folder / "codeflare_sdk.py").write_text(SDK)
    (folder / "yaml.py").write_text("from json import loads as safe_load")
    return folder


def kernel(packages):
    return codeflare.Kernel(Path(sys.executable), packages, packages.parent / "home", packages.parent / "kubeconfig")


def test_the_sdk_sees_the_clusters_kubeconfig_and_not_the_users(packages, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(packages / "ambient"))
    with kernel(packages) as running:
        found = running.build_cluster({})["manifest"]
    assert found["kubeconfig"] == "the cluster's"
    assert "KUBECONFIG" not in found["env"]


def test_one_process_makes_every_call_and_is_gone_afterwards(packages):
    with kernel(packages) as running:
        pid = running.build_cluster({})["manifest"]["pid"]
        assert running.build_cluster({"local_queue": "x"})["error"] == "ValueError: no queue x"
        assert running.build_cluster({})["manifest"]["pid"] == pid
    assert not psutil.pid_exists(pid)


def test_an_sdk_that_does_not_import_is_a_death_with_its_output(packages):
    (packages / "codeflare_sdk.py").write_text("import pkg_that_is_missing")
    with kernel(packages) as running:
        for _ in range(2):
            with pytest.raises(ComponentDied, match="No module named 'pkg_that_is_missing'"):
                running.build_cluster({})


def test_only_the_expected_error_is_the_symptom_and_another_is_no_answer(packages, monkeypatch):
    monkeypatch.setattr(codeflare.notebook, "interpreter", lambda _: Path(sys.executable))
    monkeypatch.setattr(installer_of("codeflare"), "packages", lambda _: packages)
    attached, backend = {}, SimpleNamespace(kubeconfig=packages.parent / "kubeconfig")
    with ExitStack() as cleanup:
        cluster = SimpleNamespace(folder=packages.parent, backend=backend, cleanup=cleanup, attach=attached.__setitem__)
        notebook = codeflare.Notebook(cluster)
        assert not notebook.raises("no queue")
        notebook.configure(local_queue="x")
        assert notebook.raises("no queue")
        assert "Traceback" in attached["codeflare-sdk.txt"]
        with pytest.raises(GpureproError, match="another error: ValueError: no queue x"):
            notebook.raises("Default Local Queue")
