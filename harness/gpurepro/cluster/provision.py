"""From a stack to a cluster that is ready for work."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpurepro.addons.registry import installer_of, installers, recipe_of
from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.tools import Need
from gpurepro.backends.base import Backend
from gpurepro.backends.nodes import DEFAULT_POOLS
from gpurepro.cluster.cluster import Cluster
from gpurepro.cluster.folders import scratch_folder
from gpurepro.errors import BadInput
from gpurepro.kube.waiting import START_SECONDS, seen
from gpurepro.model.kinds import SERVICE_ACCOUNT
from gpurepro.objects import describe
from gpurepro.stack import KUBERNETES, Stack, with_settings

_FEW_ADDONS = 3
_FEW_NODES = 100


def resolved(stack: Stack, artifacts: Artifacts, *, quick: bool = False) -> Stack:
    """The stack with an exact release in place of each version as it was written. Raises BadInput."""
    exact = {name: str(artifacts.resolve(recipe_of(name), stack.version(name), quick=quick)) for name in stack.versions}
    stack = with_settings(stack, exact)
    for name, spec in stack.addons.items():
        installer_of(name).check_release(spec, artifacts)
    return stack


def conflicts_in(stack: Stack, artifacts: Artifacts) -> str:
    """Why its releases cannot work together, if they cannot."""
    return "; ".join(each for addon in installers(stack.addons) for each in addon.conflicts(stack, artifacts))


def needs_of(stack: Stack, backend: type[Backend]) -> list[Need]:
    return backend.needs(stack.version(KUBERNETES)) + [
        need
        for name, spec in stack.addons.items()
        for need in installer_of(name).needs(spec, programs=backend.runs_artifacts)
    ]


def fetched(stacks: Sequence[Stack], backend: type[Backend], artifacts: Artifacts) -> list[Stack]:
    """The stacks with exact versions, once all that they need is at hand. Raises BadInput before it fetches."""
    exact = [resolved(stack, artifacts) for stack in stacks]
    for stack in exact:
        if conflicts := conflicts_in(stack, artifacts):
            raise BadInput(conflicts)
    needs = [need for stack in exact for need in needs_of(stack, backend)]
    artifacts.prefetch(needs)
    artifacts.get_all(needs)
    return exact


def check_addons(stack: Stack, artifacts: Artifacts, origin: str) -> None:
    """Refuses settings that an add-on would silently ignore, and files of the user's that cannot work."""
    for name, spec in stack.addons.items():
        addon = installer_of(name)
        if ignored := set(spec.model_dump(by_alias=True, exclude_defaults=True)) - addon.settings - {"version"}:
            raise BadInput(f"{origin}: addons.{name} does not take {' or '.join(sorted(ignored))}")
        addon.check_spec(spec, artifacts)


@contextmanager
def provisioned(
    stack: Stack, backend: type[Backend], artifacts: Artifacts, folder: Path | None = None
) -> Iterator[Cluster]:
    """A cluster that is yet to be started with `start`, so that a failed start leaves its logs to be read."""
    with scratch_folder(backend.name) as scratch:
        cluster = Cluster(stack, backend(folder or scratch, artifacts), artifacts)
        try:
            with cluster.cleanup:
                yield cluster
        finally:
            if not cluster.detached:
                cluster.backend.stop()


def start(cluster: Cluster, *, real_node: bool = False, progress: Callable[[str], None] = lambda _: None) -> None:
    stack, addons = cluster.stack, cluster.addons
    if stack.real_node:
        cluster.backend.topology_policy = stack.real_node.topology_manager_policy
    cluster.backend.is_large = len(addons) > _FEW_ADDONS or sum(pool.count for pool in stack.nodes or ()) > _FEW_NODES
    cluster.backend.start(
        stack.kubernetes,
        definitions=[crd for addon in addons for crd in addon.definitions(cluster)],
        real_node=real_node or bool(stack.real_node) or any(addon.runs_in_cluster for addon in addons),
    )
    progress(f"Kubernetes {stack.kubernetes.version} is up, on the {cluster.backend.name} backend")
    nodes = cluster.create_nodes(*(DEFAULT_POOLS if stack.nodes is None else stack.nodes))
    _install_addons(cluster)
    cluster.await_nodes(nodes)
    cluster.wait_for(
        lambda: seen(describe(cluster.api.get(SERVICE_ACCOUNT, "default"))), "the controller manager", START_SECONDS
    )
    if stack.real_node:
        cluster.offer_gpus(stack.real_node)
    for addon in addons:
        cluster.await_addon(addon)
        progress(f"{addon.name} {stack.version(addon.name)} is ready")


def _install_addons(cluster: Cluster) -> None:
    """The controller manager makes their pods, and its garbage collector has to start after the last CRD."""
    cluster.backend.restart_controller_manager()
    known = cluster.api.discovered()
    for addon in cluster.addons:
        addon.install(cluster)
    if cluster.api.discovered() - known:  # a chart brings its CRDs with it
        cluster.backend.restart_controller_manager()
