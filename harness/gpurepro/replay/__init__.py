"""A stack's own manifests, brought to run on a cluster that lacks their surroundings."""

from gpurepro.replay.deploying import Deployed, deploy
from gpurepro.replay.loading import OwnManifests, load_manifests
from gpurepro.replay.pools import with_fitting_nodes
from gpurepro.replay.replaying import Prepared, Replay, prepare, replay, started
from gpurepro.replay.settling import settle

__all__ = [
    "Deployed",
    "OwnManifests",
    "Prepared",
    "Replay",
    "deploy",
    "load_manifests",
    "prepare",
    "replay",
    "settle",
    "started",
    "with_fitting_nodes",
]
