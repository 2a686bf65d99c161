"""A whole scenario from the `release` source alone, with real programs laid out as upstream publishes them."""

import os
import shutil

import pytest

from commands import gpurepro, rows_in
from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts, tools
from gpurepro.programs import run
from gpurepro.stack import default_stack
from mirror import serve_mirror

pytestmark = pytest.mark.cluster

SCENARIO = "kueue/quota-in-use"


def publish_default_stack(mirror, artifacts):
    stack = default_stack()
    version = stack.version("kueue")
    kubernetes = (tools.KUBERNETES, stack.version("kubernetes"))
    for recipe, release in (
        kubernetes,
        (installer_of("kueue").recipe, version),
        tools.NEED_ETCD,
        tools.NEED_KWOK,
        tools.NEED_KUBECTL,
    ):
        built = artifacts.get(recipe, release)
        mirror.publish(recipe, release, {f"bin/{name}": built.program(name) for name in recipe.programs})
    source = artifacts.get(installer_of("kueue").manifests, version).root
    if (source / "manifests.yaml").exists():
        manifests = (source / "manifests.yaml").read_text()
    else:
        kubectl = artifacts.get(*tools.NEED_KUBECTL).program("kubectl")
        manifests = run([kubectl, "kustomize", "."], cwd=source / "config" / "default")
    mirror.publish(installer_of("kueue").manifests, version, {"manifests.yaml": manifests.encode()})


def test_a_scenario_runs_from_a_mirror_and_then_offline_from_a_copy_of_the_cache(tmp_path):
    artifacts = Artifacts()
    path = f"{artifacts.get(*tools.NEED_BUBBLEWRAP).program('bwrap').parent}{os.pathsep}{os.environ['PATH']}"
    with serve_mirror(tmp_path / "mirror") as mirror:
        publish_default_stack(mirror, artifacts)
        env = mirror.environment | {"GPUREPRO_CACHE": str(tmp_path / "cache"), "PATH": path}
        done = gpurepro("run", SCENARIO, "--out", tmp_path / "out", env=env)

    assert done.returncode == 0, done.stdout + done.stderr
    used = rows_in(tmp_path / "out")[SCENARIO]["artifacts"]
    assert {each["source"] for each in used if each["name"] != "bubblewrap"} == {"release"}

    shutil.move(tmp_path / "cache", tmp_path / "elsewhere")
    done = gpurepro(
        "run",
        SCENARIO,
        "--offline",
        "--out",
        tmp_path / "out",
        env=env | {"GPUREPRO_CACHE": str(tmp_path / "elsewhere")},
    )
    assert done.returncode == 0, done.stdout + done.stderr
