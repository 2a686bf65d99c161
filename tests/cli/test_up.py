"""What `up --stack` says, and how it exits, once the cluster has answered."""

import pytest

from commands import gpurepro
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.model.builders import job
from gpurepro.model.kinds import JOB
from gpurepro.replay import Deployed, OwnManifests, Replay
from gpurepro.results.rehearsal import Concern

A, B = job("a"), job("b")
INVALID, UNSERVED = ApiError(422, "invalid"), NotServed(JOB)


@pytest.mark.parametrize(
    ("own", "deployed", "refusal"),
    [
        (OwnManifests(), Deployed(), None),
        (OwnManifests([A, B]), Deployed([A], refused=[(B, UNSERVED)]), None),
        (OwnManifests([A, B]), Deployed([A], refused=[(B, INVALID)]), "The cluster rejected 1 of 2"),
        (OwnManifests([A, B]), Deployed(refused=[(A, UNSERVED), (B, UNSERVED)]), "None of the manifests"),
        (OwnManifests(left_out=[Concern(what="Node a", reason="x")]), Deployed(), "None of the manifests"),
    ],
)
def test_only_a_kind_that_nothing_serves_may_be_missing(own, deployed, refusal):
    found = Replay(None, own, deployed).refusal()
    assert (found and found[: len(refusal or found)]) == refusal


@pytest.mark.cluster
def test_refused_manifests_exit_1_and_leave_the_cluster_up(tmp_path):
    (tmp_path / "job.yaml").write_text("{apiVersion: batch/v1, kind: Job, metadata: {name: a}}")
    (tmp_path / "stack.yaml").write_text(
        "kubernetes: 1.34.3\nmanifests: job.yaml\nassumed: [{what: kubernetes 1.34.3, reason: a guess}]\n"
    )
    env = {"XDG_STATE_HOME": str(tmp_path / "state")}
    try:
        done = gpurepro("up", "--stack", "stack.yaml", cwd=tmp_path, env=env)
        assert done.returncode == 1, done.stderr
        assert "Left out: Job a: the cluster rejects it" in done.stdout
        assert "Assumed: kubernetes 1.34.3: a guess" in done.stdout
        assert gpurepro("clusters", env=env).stdout.split()[:2] == ["default", "running"]
    finally:
        gpurepro("down", env=env)
