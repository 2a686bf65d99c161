"""What kind is asked to create, and what then goes inside."""

import copy

import yaml

from gpurepro.artifacts import Artifacts, tools
from gpurepro.artifacts.release.settings import Settings
from gpurepro.kube.manifests import kustomize, parse_objects
from gpurepro.model.builders import REAL_NODE_LABEL, place_on_real_node
from gpurepro.model.kinds import DEPLOYMENT
from gpurepro.objects import Obj
from gpurepro.paths import CLUSTERS
from gpurepro.stack import KubernetesSpec
from gpurepro.versions import Version

KWOK_IMAGE = f"registry.k8s.io/kwok/kwok:v{tools.NEED_KWOK_MANIFESTS[1]}"
_NODE_REPOSITORY = "docker.io/kindest/node"


def cluster_config(kubernetes: KubernetesSpec) -> Obj:
    config: Obj = yaml.safe_load((CLUSTERS / "kind.yaml").read_text())
    config["nodes"][0] |= {"image": node_image(Version.parse(kubernetes.version)), "labels": dict(REAL_NODE_LABEL)}
    return config | {"featureGates": dict(kubernetes.feature_gates), "runtimeConfig": dict(kubernetes.runtime_config)}


def node_image(version: Version) -> str:
    """From the mirror of docker.io, if there is one."""
    url = Settings.from_environment().repository_url(_NODE_REPOSITORY)
    host, _, name = url.partition("://")[2].partition("/v2/")
    return f"{host.removeprefix('registry-1.')}/{name}:v{version}"


def kwok_objects(artifacts: Artifacts) -> list[Obj]:
    """kwok's own manifests, with its controller on the real node."""
    root = artifacts.get(*tools.NEED_KWOK_MANIFESTS).root
    if (released := root / "kwok.yaml").exists():
        objects = parse_objects(released.read_text(), str(released))
    else:
        objects = kustomize(root / "kustomize" / "kwok", artifacts.get(*tools.NEED_KUBECTL).program("kubectl"))
    return [_controller(obj) if obj["kind"] == DEPLOYMENT.kind else obj for obj in objects]


def kwok_stages() -> list[Obj]:
    file = CLUSTERS / "kwok-stages.yaml"
    return parse_objects(file.read_text(), str(file))


def _controller(deployment: Obj) -> Obj:
    deployment = copy.deepcopy(deployment)
    pod_spec = deployment["spec"]["template"]["spec"]
    place_on_real_node(pod_spec)
    [container] = pod_spec["containers"]
    # kindnet crashes on routing to fake nodes through kwok's pod, and skips nodes that have no address.
    kept = [argument for argument in container["args"] if not argument.startswith("--node-ip")]
    container |= {"image": KWOK_IMAGE, "args": [*kept, "--cidr=10.128.0.1/12", "--v=WARN"]}
    container["readinessProbe"] |= {"initialDelaySeconds": 0, "periodSeconds": 1}
    del container["startupProbe"]
    return deployment
