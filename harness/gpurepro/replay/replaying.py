"""From a stack to a cluster at rest with its manifests: load them, fit nodes, start, deploy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpurepro.artifacts import Artifacts
from gpurepro.backends.base import Backend
from gpurepro.cluster import Cluster, provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.cluster.redaction import secrets_hidden, stack_secrets
from gpurepro.errors import GpureproError
from gpurepro.kube.api import NotServed
from gpurepro.replay.deploying import Deployed, deploy
from gpurepro.replay.loading import OwnManifests, load_manifests
from gpurepro.replay.pools import with_fitting_nodes
from gpurepro.results.rehearsal import Concern
from gpurepro.stack import Stack


@dataclass(frozen=True)
class Prepared:
    """All that a replay needs. It serves for any number of clusters."""

    stack: Stack
    """With exact versions, and with nodes if there are workloads to fit."""
    manifests: OwnManifests
    backend: type[Backend]
    artifacts: Artifacts
    secrets: frozenset[str]


@dataclass(frozen=True)
class Replay:
    cluster: Cluster
    manifests: OwnManifests
    deployed: Deployed

    def left_out(self) -> list[Concern]:
        return [*self.manifests.left_out, *self.deployed.concerns("the cluster", self.cluster.secrets)]

    def notes(self) -> list[str]:
        """Where the cluster differs from the one that the stack stands for."""
        played = [each for addon in self.cluster.addons for each in addon.modelled(self.cluster)]
        return [
            *(f"Left out: {each.what}: {each.reason}" for each in self.left_out()),
            *(f"Modelled: {each}" for each in (*self.manifests.modelled, *self.deployed.supplied, *played)),
            *(f"Assumed: {each.what}: {each.reason}" for each in self.cluster.stack.assumed),
        ]

    def refusal(self) -> str | None:
        """Why the cluster does not hold the stack. A kind that nothing here serves is our lack, not the manifest's."""
        if not self.deployed.applied and (self.manifests.objects or self.manifests.left_out):
            return "None of the manifests was applied"
        if rejected := sum(not isinstance(error, NotServed) for _, error in self.deployed.refused):
            return f"The cluster rejected {rejected} of {len(self.manifests.objects)} manifests"
        return None


def prepare(
    stack: Stack, backend: type[Backend], artifacts: Artifacts, manifests: OwnManifests | None = None
) -> Prepared:
    """Raises BadInput, and starts nothing. `manifests` take the place of the stack's."""
    own = manifests or load_manifests(stack.manifests, artifacts)
    [stack] = fetched([with_fitting_nodes(stack, own)], backend, artifacts)
    return Prepared(stack, own, backend, artifacts, frozenset(own.secrets | stack_secrets(stack, artifacts)))


@contextmanager
def replay(
    prepared: Prepared,
    *,
    folder: Path | None = None,
    real_node: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    on_error: Callable[[Cluster], None] | None = None,
) -> Iterator[Replay]:
    """A new cluster that holds the manifests, and is at rest."""
    with started(prepared, folder=folder, real_node=real_node, progress=progress, on_error=on_error) as cluster:
        yield Replay(cluster, prepared.manifests, deploy(cluster, prepared.manifests))


@contextmanager
def started(
    prepared: Prepared,
    *,
    folder: Path | None = None,
    real_node: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    on_error: Callable[[Cluster], None] | None = None,
    crowded: bool = False,
) -> Iterator[Cluster]:
    """A new cluster with its nodes and add-ons. `on_error` sees it before it is stopped, as to save evidence."""
    secrets = set(prepared.secrets)
    with secrets_hidden(secrets), provisioned(prepared.stack, prepared.backend, prepared.artifacts, folder) as cluster:
        cluster.secrets = secrets  # one set, so that what the evidence learns is hidden in errors too
        cluster.backend.crowded = crowded
        try:
            start(cluster, real_node=real_node, progress=progress)
            yield cluster
        except GpureproError:
            if on_error:
                on_error(cluster)
            raise
