"""The user's own manifests, brought to run on a cluster that lacks their surroundings."""

from gpurepro.replay.deploying import Deployed, deploy
from gpurepro.replay.loading import OwnManifests, load_manifests
from gpurepro.replay.pools import with_fitting_nodes

__all__ = ["Deployed", "OwnManifests", "deploy", "load_manifests", "with_fitting_nodes"]
