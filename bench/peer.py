"""The peer: `kwokctl create cluster --runtime=binary` on the same programs, to one Ready node."""

import os
import tempfile
import time

from gpurepro.artifacts import Artifacts, GoBuild, Recipe, tools
from gpurepro.programs import run
from gpurepro.stack import KUBERNETES, default_stack

_KWOKCTL = Recipe("kwokctl", ("kwokctl",), (GoBuild("sigs.k8s.io/kwok", {"kwokctl": "cmd/kwokctl"}),), on_host=True)


def peer_seconds() -> float:
    """One start. A machine's speed drifts, so take it next to what it is compared with."""
    artifacts, version = Artifacts(), default_stack().version(KUBERNETES)
    kubernetes, kubectl = (
        artifacts.get(tools.KUBERNETES, version),
        artifacts.get(*tools.NEED_KUBECTL).program("kubectl"),
    )
    kwokctl = artifacts.get(_KWOKCTL, tools.NEED_KWOK[1]).program("kwokctl")
    programs = {
        name: kubernetes.program(name) for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
    }
    programs["etcd"] = artifacts.get(*tools.NEED_ETCD).program("etcd")
    programs["kwok-controller"] = artifacts.get(*tools.NEED_KWOK).program("kwok")
    # In memory, as gpurepro's own state is.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as home:
        env = {
            "KWOK_WORKDIR": home,
            "KWOK_KUBE_VERSION": f"v{version}",
            "KWOK_BIND_ADDRESS": "127.0.0.1",
            "KUBECONFIG": f"{home}/kubeconfig",
            "HOME": home,
            "PATH": f"{kubectl.parent}{os.pathsep}{os.environ['PATH']}",
        }
        binaries = [f"--{name}-binary={path}" for name, path in programs.items()]
        began = time.monotonic()
        try:
            run([kwokctl, "create", "cluster", "--runtime=binary", *binaries], env=env)
            run([kwokctl, "scale", "node", "--replicas=1"], env=env)
            run([kubectl, "wait", "--for=condition=Ready", "node", "--all"], env=env)
            return time.monotonic() - began
        finally:
            run([kwokctl, "delete", "cluster"], env=env)
