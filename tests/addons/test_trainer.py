"""How a TrainJob is read, and which releases Trainer works with. Statuses are shaped as 2.2.1 writes them."""

import pytest
import yaml

from gpurepro.addons.trainer import ADDON, train_job, training_runtime
from gpurepro.addons.trainer.install import INSTALLER
from gpurepro.addons.trainer.pod_sets import pod_sets
from gpurepro.artifacts import Artifacts
from gpurepro.errors import BadInput
from gpurepro.model import Graph, KnownKinds, State
from gpurepro.model.fields import requests
from gpurepro.model.kinds import CRD, DEPLOYMENT
from gpurepro.objects import merged
from gpurepro.stack import AddonSpec, Stack

RUNTIME = training_runtime("torch", gpus=1, node_selector={"pool": "a"})
JOB = train_job("train", runtime=RUNTIME, nodes=4, gpus=8)
POOL_B = {"nodeSelector": {"pool": "b"}}


def shapes(job, *others):
    return {
        each.name: (each.count, requests(each.spec)["nvidia.com/gpu"] // 1000, each.spec.get("nodeSelector"))
        for each in pod_sets(job, Graph(others))
    }


def test_its_pods_are_the_runtimes_with_its_own_nodes_and_resources():
    assert shapes(JOB, RUNTIME) == {"node": (4, 8, {"pool": "a"})}
    assert shapes(merged(JOB, {"spec": {"trainer": None}}), RUNTIME) == {"node": (1, 1, {"pool": "a"})}


def test_without_its_runtime_it_has_what_it_says_itself():
    assert shapes(JOB, merged(RUNTIME, {"metadata": {"namespace": "another"}})) == {"node": (4, 8, None)}


def patching(name):
    jobs = [{"name": name, "template": {"spec": {"template": {"spec": POOL_B}}}}]
    return [
        {"runtimePatches": [{"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}]},
        {"podTemplateOverrides": [{"targetJobs": [{"name": name}], "spec": POOL_B}]},
        {"podSpecOverrides": [{"targetJobs": [{"name": name}], **POOL_B}]},
    ]


@pytest.mark.parametrize(("name", "pool"), [("node", "b"), ("another", "a")])
def test_each_releases_patches_reach_the_job_that_they_name(name, pool):
    for spec in patching(name):
        assert shapes(merged(JOB, {"spec": spec}), RUNTIME) == {"node": (4, 8, {"pool": pool})}


@pytest.mark.parametrize(("launcher_trains", "nodes"), [(True, (3, 8)), (False, (4, 1))])
def test_under_mpi_the_launcher_may_be_one_of_the_nodes(launcher_trains, nodes):
    [trainer] = RUNTIME["spec"]["template"]["spec"]["replicatedJobs"]
    jobs = [trainer | {"name": "launcher"}, merged(trainer, {"template": {"metadata": None}})]
    spec = {"mlPolicy": {"mpi": {"runLauncherAsNode": launcher_trains}}, "template": {"spec": {"replicatedJobs": jobs}}}
    found = shapes(JOB, merged(RUNTIME, {"spec": spec}))
    assert (found["launcher"][:2], found["node"][:2]) == ((1, 8), nodes)


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ({}, State.WAITING),
        ({"jobsStatus": [{"active": 1, "ready": 0}]}, State.WAITING),
        ({"jobsStatus": [{"active": 1, "ready": 1}, {"active": 0, "ready": 0}]}, State.RUNNING),
        ({"jobsStatus": [{"active": 1, "ready": 1}, {"active": 1, "ready": 0}]}, State.WAITING),
        ({"conditions": [{"type": "Complete", "status": "True"}]}, State.SUCCEEDED),
        ({"conditions": [{"type": "Failed", "status": "True"}]}, State.FAILED),
    ],
)
def test_state(status, state):
    assert KnownKinds([ADDON]).state_of(JOB | {"status": status}) is state


ONLY_JOBS = {"config": {"integrations": {"frameworks": ["batch/job"]}}}


@pytest.mark.parametrize(
    ("addons", "cause"),
    [
        ({"trainer": "2.2.1"}, "trainer 2.2.1 needs jobset >=0.11"),
        ({"trainer": "2.2.1", "jobset": "0.10.1"}, "volumeClaimPolicies, and the stack has 0.10.1"),
        ({"trainer": "2.0.0", "jobset": "0.8.2", "kueue": "0.19.1"}, "through runtimePatches, which trainer 2.0.0"),
        ({"trainer": "2.2.1", "jobset": "0.12", "kueue": "0.16.4"}, "through podTemplateOverrides"),
        ({"trainer": "2.0.0", "jobset": "0.8.2", "kueue": {"version": "0.19.1", **ONLY_JOBS}}, None),
        ({"trainer": "2.0.0", "jobset": "0.8.2", "kueue": "0.13.4"}, None),
        ({"trainer": "2.1.0", "jobset": "0.10.1", "kueue": "0.14"}, None),
        ({"trainer": "2.2", "jobset": "0.12.0", "kueue": "0.17.0"}, None),
    ],
)
def test_releases_that_cannot_work_together(addons, cause):
    found = INSTALLER.conflicts(Stack.model_validate({"kubernetes": "1.34", "addons": addons}), Artifacts())
    assert [cause in each for each in found] == ([True] if cause else [])


def test_manifests_that_bring_their_own_jobset_are_refused(tmp_path):
    defined = {"group": "jobset.x-k8s.io", "names": {"kind": "JobSet"}, "versions": [{"name": "v1", "storage": True}]}
    controller = DEPLOYMENT.new("trainer", spec={"template": {"spec": {"containers": [{"name": "manager"}]}}})
    (file := tmp_path / "all.yaml").write_text(yaml.safe_dump_all([CRD.new("jobsets", spec=defined), controller]))
    with pytest.raises(BadInput, match="holds JobSet too"):
        INSTALLER.check_spec(AddonSpec(version="2.2.1", manifests=file), Artifacts())
