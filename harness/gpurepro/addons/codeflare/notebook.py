"""The SDK in a process of its own, called as a notebook's cell would call it."""

import json
import select
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpurepro.addons.codeflare.install import INSTALLER, PACKAGE
from gpurepro.artifacts.pypi import interpreter
from gpurepro.errors import ComponentDied, GpureproError
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.waiting import START_SECONDS, Observation, absent, seen
from gpurepro.model.builders import IMAGE, job
from gpurepro.objects import Obj, dig
from gpurepro.text import decode, tail

DEFAULT_QUEUE_ANNOTATION = "kueue.x-k8s.io/default-queue"
NO_KUBERAY = (
    "No KubeRay runs here. Once the SDK has built its RayCluster, a GPU Job with that RayCluster's labels "
    "is submitted in its place."
)

_NAME = "training"

# The SDK takes seconds to import, so one process makes a fresh call for each line, until its input closes.
_KERNEL = """\
import json, site, sys, traceback
site.addsitedir(sys.argv[1])
replies, sys.stdout = sys.stdout, sys.stderr
import yaml
from codeflare_sdk import Cluster, ClusterConfiguration

for line in sys.stdin:
    reply = {}
    try:
        config = ClusterConfiguration(**json.loads(line))
        reply["labels"] = dict(config.labels)
        reply["manifest"] = yaml.safe_load(Cluster(config).app_wrapper_yaml)
    except Exception as error:
        reply.update(error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
    print(json.dumps(reply), file=replies, flush=True)
"""


class Kernel:
    """A Python process with the SDK imported. It sees one kubeconfig, and none of our environment."""

    def __init__(self, python: Path, packages: Path, home: Path, kubeconfig: Path) -> None:
        (home / ".kube").mkdir(parents=True)
        (home / ".kube" / "config").symlink_to(kubeconfig)
        self._log = home / "output.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, "-I", "-S", "-c", _KERNEL, packages],
                cwd=home,
                env={"HOME": str(home)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __enter__(self) -> "Kernel":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass

    def build_cluster(self, configuration: Obj) -> Obj:
        """The `labels` that the SDK was given, and its `manifest`, or else its `error` and `traceback`."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with suppress(BrokenPipeError):
            requests.write(json.dumps(configuration).encode() + b"\n")
            requests.flush()
        if not select.select([replies], [], [], START_SECONDS)[0]:
            self._process.kill()  # or its late reply would answer the next call
            raise ComponentDied(f"codeflare-sdk gave no answer in {START_SECONDS:.0f} s")
        if not (line := replies.readline()):
            log = tail(decode(self._log.read_bytes()))
            raise ComponentDied(f"codeflare-sdk exited with code {self._process.wait()}; its output ends:\n{log}")
        reply: Obj = json.loads(line)
        return reply


class Notebook:
    """One cell, `Cluster(ClusterConfiguration(name, namespace, image, ...))`. Every check runs it anew."""

    def __init__(self, cluster: ClusterAccess, **arguments: Any) -> None:
        self._cluster = cluster
        kernel = Kernel(
            interpreter(PACKAGE), INSTALLER.packages(cluster), cluster.folder / "notebook", cluster.backend.kubeconfig
        )
        self._kernel = cluster.cleanup.enter_context(kernel)
        self.configure(**arguments)

    def configure(self, **arguments: Any) -> None:
        """Replaces the cell's other arguments, such as `local_queue`."""
        self._configuration = {"name": _NAME, "namespace": "default", "image": IMAGE, "num_gpus": 1, **arguments}

    def raises(self, message: str) -> Observation:
        reply = self._run()
        if "error" not in reply:
            return absent("the SDK raises nothing")
        if message not in reply["error"]:
            raise GpureproError(f"the SDK raised another error: {reply['error']}")
        return seen(reply["error"])

    def submits(self) -> Observation:
        """The SDK builds its RayCluster. The first time, a Job named `training` is created with its labels."""
        reply = self._run()
        if "error" in reply:
            return absent(reply["error"])
        stand_in = job(_NAME, gpus=1, labels=reply["manifest"]["metadata"]["labels"])
        if not self._cluster.api.current(stand_in):
            self._cluster.create(stand_in)
        return seen("the SDK builds its RayCluster")

    def has_label(self, key: str) -> Observation:
        value = dig(self._run(), "labels", key)
        return Observation(value is not None, f"the SDK's configuration has the label {key}={value}")

    def _run(self) -> Obj:
        reply = self._kernel.build_cluster(self._configuration)
        arguments = ", ".join(f"{key}={value!r}" for key, value in self._configuration.items())
        output = reply.get("traceback") or json.dumps(reply["manifest"], indent=1) + "\n"
        self._cluster.attach("codeflare-sdk.txt", f">>> Cluster(ClusterConfiguration({arguments}))\n{output}")
        return reply


def make_default(cluster: ClusterAccess, queue: Obj) -> None:
    cluster.api.patch(queue, {"metadata": {"annotations": {DEFAULT_QUEUE_ANNOTATION: "true"}}})
