"""Which work is replayed, in what form and in what order."""

import itertools
import sys

from exported import GPU, QUEUED, deployment, exported, job, pod, pod_spec, workload
from gpurepro.capture import mirror_of
from gpurepro.capturing.stand_ins import requests_of
from gpurepro.dump import Dump, Found, Place
from gpurepro.objects import name_of
from gpurepro.stack.captured import captured_state

SPARK = exported("sparkoperator.k8s.io/v1beta2", "SparkApplication", "bert")
"""Of a kind that no component knows."""
SPOT = {"key": "spot", "operator": "Exists"}


def waits(obj):
    return captured_state(obj) == "waiting"


def sizes(captured):
    return [
        (each["spec"]["parallelism"], each["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"])
        for each in captured.of_kind("Job").values()
    ]


def test_what_ran_goes_first_then_what_held_quota_then_what_waited(capture):
    stuck, held = job("stuck", ready=0, labels=QUEUED), job("held", ready=0, labels=QUEUED)
    late, early = job("late", labels=QUEUED), job("early", labels=QUEUED, created="05")
    records = workload(stuck), workload(held, admitted="06"), workload(late, admitted="30")
    jobs = capture(stuck, held, late, early, *records, workload(early, admitted="10")).of_kind("Job")
    assert [(name, captured_state(each)) for name, each in jobs.items()] == [
        ("early", "running"),
        ("late", "running"),
        ("held", "admitted"),
        ("stuck", "waiting"),
    ]


def test_what_kueue_injected_is_undone_and_what_the_user_wrote_stays(capture):
    asked = pod_spec(nodeSelector={"zone": "a"})
    admitted = pod_spec(nodeSelector={"zone": "a", "flavor": "spot"}, tolerations=[SPOT])
    train = job("train", admitted, labels=QUEUED, spec={"suspend": False})
    gates = [{"name": "kueue.x-k8s.io/admission"}, {"name": "example.com/mine"}]
    gated = pod("gated", pod_spec(schedulingGates=gates), "Pending", labels=QUEUED | {"kueue.x-k8s.io/managed": "true"})
    captured = capture(train, workload(train, (1, asked), admitted="01"), gated)
    assert captured.of_kind("Job")["train"]["spec"]["template"]["spec"] == asked | {"restartPolicy": "Never"}
    assert captured.of_kind("Pod")["gated"]["spec"]["schedulingGates"] == gates[1:]
    assert captured.of_kind("Pod")["gated"]["metadata"]["labels"] == QUEUED


def test_a_job_stays_suspended_only_if_its_owner_suspended_it(capture):
    mine, queued = (
        job(name, ready=0, spec={"suspend": True}, labels=labels) for name, labels in (("a", {}), ("b", QUEUED))
    )
    jobs = capture(mine, queued, workload(queued)).of_kind("Job")
    assert {name: each["spec"].get("suspend") for name, each in jobs.items()} == {"a": True, "b": None}


def test_a_job_near_its_end_asks_only_for_what_is_left(capture):
    ending = job("ending", spec={"parallelism": 4, "completions": 10}, status={"succeeded": 9})
    [replayed] = capture(ending).objects
    assert (replayed["spec"]["parallelism"], waits(replayed)) == (1, False)


def test_finished_deactivated_owned_and_system_objects_are_dropped(capture):
    live, off = job("live"), job("off", ready=0, labels=QUEUED)
    captured = capture(
        live,
        pod("live-x", owner=live),
        job("done", status={"conditions": [{"type": "Complete", "status": "True"}]}),
        pod("failed", phase="Failed"),
        off,
        workload(off, spec={"active": False}),
        deployment("coredns", pod_spec(0), namespace="kube-system"),
        deployment("manager", pod_spec(0, "registry.k8s.io/lws/lws:v0.7.0")),
        pod("gpu-user", namespace="ranking-system"),
    )
    assert {obj["metadata"]["name"] for obj in captured.objects} == {"live", "gpu-user"}
    assert "finished or being deleted: 1 Job, 1 Pod" in captured.text
    assert "the system's and the add-ons' own: 2 Deployment" in captured.text


def test_a_leader_worker_set_is_replayed_without_its_children(capture):
    spec = {"replicas": 1, "leaderWorkerTemplate": {"size": 2, "workerTemplate": {"spec": pod_spec()}}}
    lws = exported("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "vllm", spec=spec, status={"readyReplicas": 1})
    leaders = exported("apps/v1", "StatefulSet", "vllm", owner=lws, spec={"template": {"spec": pod_spec()}})
    leader = pod("vllm-0", owner=leaders)
    workers = exported("apps/v1", "StatefulSet", "vllm-0", owner=leader, spec={"template": {"spec": pod_spec()}})
    children = leaders, leader, workers, pod("vllm-0-1", owner=workers)
    whole = capture(lws, *children)
    assert [(obj["kind"], waits(obj)) for obj in whole.objects] == [("LeaderWorkerSet", False)]
    assert "lws" in whole.stack.addons
    assert sizes(capture(*children)) == [(2, {GPU: "1"})]


def test_a_workload_alone_gets_a_stand_in_with_its_queue_and_priority(capture):
    priority = {"priority": 700, "priorityClassRef": {"kind": "WorkloadPriorityClass", "name": "high"}}
    captured = capture(workload(SPARK, (1, pod_spec(8)), (3, pod_spec(8, "other:1")), admitted="01", spec=priority))
    stand_in = captured.of_kind("Job")["bert"]
    assert sizes(captured) == [(4, {GPU: "8"})]
    assert stand_in["metadata"]["labels"] == QUEUED | {"kueue.x-k8s.io/priority-class": "high"}
    assert not waits(stand_in)
    assert captured.of_kind("WorkloadPriorityClass")["high"]["value"] == 700
    assert "Job ml/bert stands in for SparkApplication bert" in captured.text
    assert "not in the dump" in captured.assumed["LocalQueue ml/team"]


def test_unlike_pod_sets_that_wait_are_one_job_so_that_no_part_is_admitted_alone(capture):
    pod_sets = (1, pod_spec(0, cpu="1")), (2, pod_spec(8, cpu="10"))
    assert sizes(capture(workload(SPARK, *pod_sets))) == [(2, {GPU: "8", "cpu": "10500m"})]
    assert sizes(capture(workload(SPARK, *pod_sets, admitted="01"))) == [
        (1, {"cpu": "1"}),
        (2, {GPU: "8", "cpu": "10"}),
    ]


def test_the_jobs_of_a_queued_kind_that_is_not_known_are_counted_once(capture):
    sweep = exported("batch.example.com/v1", "Sweep", "sweep")
    child = job("sweep-0", owner=sweep)
    captured = capture(sweep, child, pod("sweep-0-x", owner=child), workload(sweep, admitted="01"))
    assert list(captured.of_kind("Job")) == ["sweep"]


def test_pods_whose_owner_is_missing_get_a_stand_in_that_takes_no_other_jobs_name(capture):
    captured = capture(job("bert", pod_spec(2)), pod("bert-0", owner=SPARK), pod("bert-1", owner=SPARK))
    assert list(captured.of_kind("Job")) == ["bert", "bert-2"]
    assert sizes(capture(pod("bert-0", owner=SPARK), pod("bert-1", owner=SPARK))) == [(2, {GPU: "1"})]


def test_what_yunikorns_admission_controller_added_to_pods_goes_into_their_template(capture):
    train = job("train")
    routed = pod("train-x", pod_spec(schedulerName="yunikorn"), owner=train, labels={"applicationId": "auto"})
    template = capture(train, routed).of_kind("Job")["train"]["spec"]["template"]
    assert (template["spec"]["schedulerName"], template["metadata"]["labels"]) == (
        "yunikorn",
        {"applicationId": "auto"},
    )


def test_an_orphaned_workload_and_its_pod_are_counted_once(capture):
    orphan = workload(job("gone"), admitted="01")
    del orphan["metadata"]["ownerReferences"]
    left = pod("gone-x", metadata={"annotations": {"kueue.x-k8s.io/workload": "wl-gone"}})
    assert [obj["kind"] for obj in capture(orphan, left).objects] == ["Job"]


def test_jobs_with_only_a_generate_name_each_get_a_name_of_their_own(capture):
    unnamed = {"name": None, "uid": None, "generateName": "sweep-"}
    jobs = capture(*(job("x", pod_spec(gpus), metadata=unnamed) for gpus in (1, 2)), job("sweep-1")).of_kind("Job")
    assert sorted(jobs) == ["sweep-1", "sweep-2", "sweep-3"]


def test_the_work_of_capturing_grows_in_step_with_the_dump():
    def steps(size):
        """Lines run, which unlike seconds are the same on any machine."""
        long_named = [exported("ray.io/v1", "RayJob", f"{'x' * 60}-{number}") for number in range(size)]
        objects = [pod(f"p{number}", owner=owner) for number, owner in enumerate(long_named)]
        objects += [pod(f"unlike-{number}", pod_spec(number + 1), owner=SPARK) for number in range(size)]
        dump = Dump(objects=tuple(Found(each, Place("dump")) for each in objects))
        lines = itertools.count()

        def trace(*_):
            next(lines)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            assert len({name_of(each) for each in mirror_of(dump, "dump").workloads}) == 2 * size
        finally:
            sys.settrace(before)
        return next(lines)

    steps(1)  # imports and caches
    assert steps(200) < 10.2 * steps(20)


def test_a_pod_of_an_owner_that_was_made_again_goes_with_the_new_one(capture):
    serve = deployment("serve", pod_spec())
    replicas = exported("apps/v1", "ReplicaSet", "serve-1", owner=serve, spec=serve["spec"])
    earlier = replicas | {"metadata": replicas["metadata"] | {"uid": "deleted"}}
    assert list(capture(serve, replicas, pod("serve-1-old", owner=earlier)).written) == ["Deployment serve"]


def test_pods_take_of_their_nodes_what_the_scheduler_counts():
    spec = {"containers": [{"resources": {"requests": {"cpu": "1"}}}], "overhead": {"cpu": "250m"}}
    assert requests_of(spec) == {"cpu": 1.25}
    assert requests_of(spec | {"resources": {"requests": {"cpu": "4"}}}) == {"cpu": 4.25}
