import subprocess
import sys

# Libraries are loaded first, as this system built them; it is gpurepro's own modules that are told of a Mac.
ON_A_MAC = """
import importlib, os, pathlib, select, signal, socket, sys
import filelock, psutil, pytest, rattler, requests, testcontainers.core.docker_client, typer, kubernetes, xdist

for library in ("grpc", "cri_api", "pyroute2", "google.protobuf"):
    sys.modules[library] = None
for module, names in (
    (os, ("sched_getaffinity", "unshare", "setns", "pidfd_open", "memfd_create", "O_PATH", "O_TMPFILE")),
    (select, ("epoll",)),
    (signal, ("SIGRTMIN", "pidfd_send_signal")),
    (socket, ("AF_NETLINK", "SO_PEERCRED")),
):
    for name in names:
        vars(module).pop(name, None)
sys.platform = "darwin"

import gpurepro
package = pathlib.Path(gpurepro.__file__).parent
for file in sorted(package.rglob("*.py")):
    parts = file.relative_to(package).with_suffix("").parts
    if parts[:2] != ("backends", "supervisor") and parts[0] != "bundled" and parts[-1] != "__main__":
        print(importlib.import_module(".".join(("gpurepro", *parts)).removesuffix(".__init__")).__name__)

from gpurepro.artifacts import tools
from gpurepro.scenario.catalogue import load_catalogue
print(*load_catalogue(()), sep="\\n")
print("kubernetes for", tools.KUBERNETES.platform.os, "and kubectl for", tools.KUBECTL.platform.os)
try:
    import gpurepro.backends.supervisor.network
except ImportError:
    print("the supervisor does not import")
"""


def test_the_host_side_imports_on_a_mac():
    done = subprocess.run([sys.executable, "-c", ON_A_MAC], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {
        "gpurepro.cli",
        "gpurepro.runner.plugin",
        "gpurepro.backends.container.engine",
        "kueue/quota-in-use",
        "kubernetes for linux and kubectl for darwin",
        "the supervisor does not import",
    } <= set(done.stdout.splitlines())
