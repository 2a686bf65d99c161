"""What controllers do by design, and so breaks no rule. Each has its near neighbour that does."""

from dataclasses import replace

import pytest

from exported import GPU, KUEUE, QUEUED, deployment, exported, job, node, pod, pod_spec, workload
from gpurepro.addons.kueue.install import INSTALLER
from gpurepro.addons.kueue.operations.sums import Sums
from gpurepro.addons.lws import leader_worker_set
from gpurepro.experiment import Act, History, Outcome, Toolkit, plan, violations
from gpurepro.experiment.history import Moment, PodState, PodView, RepeatedError, Round, Snapshot, WorkloadView
from gpurepro.experiment.observing import Observer
from gpurepro.experiment.resting import long_timers
from gpurepro.experiment.tallies import kubernetes_tallies
from gpurepro.kube.timers import Timer, kubernetes_timers
from gpurepro.model import Graph, State
from gpurepro.model.kinds import PRIORITY_CLASS
from gpurepro.model.operations import Entry, Fit, Queue, Step
from gpurepro.objects import merged, timestamp
from gpurepro.stack import Stack

TOOLKIT = Toolkit.of(Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": "0.19.1", "lws": "0.10.0"}}))
MINE, OTHER = "Job ml/mine", "Job ml/other"
RUNS = WorkloadView("", "u", needs=1, may_need=1, pods=(PodView("p", "1", PodState.READY),))
HAS_NO_POD = replace(RUNS, pods=())
ADMITTED = (Entry("w", "q", 1, reserved_pods=1, admitted=True),)


def view_of(root, *others, timers=()):
    observer = Observer(TOOLKIT, TOOLKIT.workloads_among([root]))
    [view] = observer.snapshot(Graph([root, *others]), timers).workloads.values()
    return view


def broken(before, after, *, evicts=False, **moment):
    start, act = Moment(Snapshot(before)), Act(Step("any", MINE), Outcome.DONE, touched=(MINE,), evicts=evicts)
    history = History([Round([start]), Round([start, Moment(Snapshot(after), (act,), **moment)])])
    return {each.rule for each in violations(history)}


def wrong_fields(root, *pods):
    return [each.field for each in kubernetes_tallies(root, Graph([root, *pods])) if not each.agrees]


def indexed(owner, index, phase):
    marks = {"annotations": {"batch.kubernetes.io/job-completion-index": str(index)}}
    return merged(pod(f"{phase}-{index}", phase=phase, owner=owner), {"metadata": marks})


@pytest.mark.parametrize(
    ("spec", "phases", "status", "is_wrong"),
    [
        ({"backoffLimitPerIndex": 1}, ["Failed"], {}, False),
        ({"backoffLimitPerIndex": 1}, ["Failed", "Running"], {}, True),
        ({"backoffLimitPerIndex": 0}, ["Failed"], {"failedIndexes": "0"}, True),
        ({}, ["Failed"], {}, True),
    ],
)
def test_a_failure_that_is_limited_per_index_counts_once_its_pod_is_replaced(spec, phases, status, is_wrong):
    train = job("train", spec={"completionMode": "Indexed", "completions": 2, **spec}, status=status)
    assert ("failed" in wrong_fields(train, *(indexed(train, 0, each) for each in phases))) == is_wrong


@pytest.mark.parametrize(("edited_at", "wrong"), [("12:00:09", []), ("11:59:00", ["succeeded"])])
def test_an_indexed_job_does_not_count_again_when_it_is_edited_after_its_end(edited_at, wrong):
    end = {"type": "Complete", "status": "True", "lastTransitionTime": "2026-01-01T12:00:00Z"}
    spec, status = {"completionMode": "Indexed", "completions": 2}, {"succeeded": 1, "conditions": [end]}
    writes = [{"time": f"2026-01-01T{edited_at}Z"}, {"time": "2026-01-01T12:00:01Z", "subresource": "status"}]
    train = merged(job("train", ready=0, spec=spec, status=status), {"metadata": {"managedFields": writes}})
    assert wrong_fields(train, indexed(train, 0, "Succeeded"), indexed(train, 1, "Succeeded")) == wrong


@pytest.mark.parametrize(("nodes", "wrong"), [("aa", []), ("ab", ["numberReady"])])
def test_a_daemon_set_counts_nodes(nodes, wrong):
    agent = exported("apps/v1", "DaemonSet", "agent", spec={}, status={"numberReady": 1})
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    pods = [merged(pod(f"p{at}", pod_spec(nodeName=name), owner=agent), ready) for at, name in enumerate(nodes)]
    assert wrong_fields(agent, *pods) == wrong


@pytest.mark.parametrize(("namespace", "used", "is_full"), [("ml", 2, True), ("ml", 1, False), ("other", 2, False)])
def test_a_full_resource_quota_is_seen(namespace, used, is_full):
    key = f"requests.{GPU}"
    fields = {"spec": {"hard": {key: "2"}}, "status": {"used": {key: str(used)}}}
    quota = exported("v1", "ResourceQuota", "gpus", namespace=namespace, **fields)
    assert view_of(deployment("web", pod_spec()), quota).is_at_namespace_quota == is_full


@pytest.mark.parametrize(
    ("is_full", "needs", "rules"), [(True, 2, set()), (False, 2, {"controllers-live"}), (True, 1, {"controllers-live"})]
)
def test_asking_a_full_resource_quota_again_is_waiting(is_full, needs, rules):
    after = {MINE: replace(RUNS, is_at_namespace_quota=is_full, needs=needs, may_need=needs)}
    assert broken({MINE: RUNS}, after, errors=(RepeatedError("a", "no", 9, MINE),)) == rules


@pytest.mark.parametrize(
    ("key", "other", "rules"),
    [(OTHER, RUNS, set()), (OTHER, HAS_NO_POD, {"recovers"}), ("Job x/o", RUNS, {"recovers"})],
)
def test_a_resource_quota_excuses_only_if_a_neighbour_has_taken_the_room(key, other, rules):
    after = {MINE: replace(HAS_NO_POD, is_at_namespace_quota=True), key: other}
    assert broken({MINE: RUNS, key: HAS_NO_POD}, after) == rules


@pytest.mark.parametrize(
    ("queue", "evicts", "rules"), [("", True, set()), ("q", True, {"recovers"}), ("", False, {"recovers"})]
)
def test_a_job_whose_pods_are_queued_one_by_one_may_fail_of_an_eviction(queue, evicts, rules):
    before = {MINE: replace(RUNS, entries=ADMITTED, queue=queue)}
    assert broken(before, {MINE: replace(HAS_NO_POD, state=State.FAILED, needs=0)}, evicts=evicts) == rules


@pytest.mark.parametrize(("limit", "used", "is_near"), [(300, 0, True), (86400, 0, False), (86400, 86390, True)])
def test_a_queues_limit_on_running_time_is_a_deadline(limit, used, is_near):
    mine = job("mine")
    place = workload(mine, admitted="01", spec={"maximumExecutionTimeSeconds": limit})
    place["status"]["accumulatedPastExecutionTimeSeconds"] = used
    place["status"]["conditions"][1]["lastTransitionTime"] = timestamp()
    assert view_of(mine, place, timers=[*INSTALLER.timers([place])]).has_deadline == is_near


@pytest.mark.parametrize(("gone_after", "may_have_fired"), [(2, False), (8, True), (40, True)])
def test_a_back_off_that_is_called_off_was_not_missed(gone_after, may_have_fired):
    seen = long_timers({}, [Timer("the back-off", due=10, about="job")], now=0)
    assert ("job" in long_timers(seen, [], now=gone_after)) == may_have_fired


def test_a_time_to_live_is_no_deadline():
    failed = {"conditions": [{"type": "Failed", "status": "True", "lastTransitionTime": timestamp()}]}
    mine = job("mine", spec={"ttlSecondsAfterFinished": 300}, status=failed)
    [timer] = kubernetes_timers([mine])
    assert not view_of(mine, timers=[timer]).has_deadline


@pytest.mark.parametrize(
    ("reason", "rules"), [("DeactivatedDueToMaximumExecutionTimeExceeded", set()), ("Deactivated", {"recovers"})]
)
def test_a_queue_ends_work_whose_time_is_up(reason, rules):
    mine = job("mine")
    evicted = {"status": {"conditions": [{"type": "Evicted", "status": "True", "reason": reason}]}}
    entries = view_of(mine, merged(workload(mine, spec={"active": False}), evicted)).entries
    ended = replace(HAS_NO_POD, is_suspended=True, entries=entries)
    assert broken({MINE: replace(RUNS, has_deadline=True)}, {MINE: ended}) == rules


def test_work_that_uses_nothing_overdraws_no_quota():
    queue = Queue("q", excess="too much", overdrawn=(("a100", GPU),))
    assert not queue.is_overdrawn_by(ADMITTED[0])
    assert queue.is_overdrawn_by(replace(ADMITTED[0], usage={"a100": {GPU: 1000}}))


@pytest.mark.parametrize(("pods", "may_need"), [(2, 2), (3, 4)])
def test_a_surge_group_may_need_all_its_pods(pods, may_need):
    group = merged(leader_worker_set("llama", size=2), {"metadata": {"namespace": "ml", "uid": "u"}})
    assert view_of(group, *(pod(f"p{at}", owner=group) for at in range(pods))).may_need == may_need


@pytest.mark.parametrize(("labels", "copies"), [(QUEUED, {""}), ({}, {"", "high"})])
def test_a_queued_pod_is_not_copied_at_another_priority(labels, copies):
    exercises = plan(TOOLKIT, [pod("rank", labels=labels), PRIORITY_CLASS.new("high", value=1)])
    assert {step.value for each in exercises for step in each.steps if step.operation == "submit-copy"} == copies


BY_USE = {"queueingStrategy": "StrictFIFO", "admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
GROWS = {"kueue.x-k8s.io/workload-slice-replacement-for": "ml/earlier"}


@pytest.mark.parametrize(
    ("flavors", "annotations", "policy", "fit"),
    [
        ("ab", {}, {}, Fit.FITS),
        ("a", GROWS, {}, Fit.FITS),
        ("ab", GROWS, {}, Fit.UNKNOWN),
        ("a", {}, BY_USE, Fit.UNKNOWN),
    ],
)
def test_the_sums_are_silent_where_a_limit_is_hidden(flavors, annotations, policy, fit):
    quotas = [{"name": name, "resources": [{"name": GPU, "nominalQuota": "8"}]} for name in flavors]
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": quotas}], **policy}
    first, later = job("first"), job("later")
    behind = merged(workload(later), {"metadata": {"creationTimestamp": timestamp()}})
    waiting = merged(workload(first), {"metadata": {"annotations": annotations}})
    objects = [
        *(exported(KUEUE, "ResourceFlavor", name, namespace="") for name in flavors),
        exported(KUEUE, "ClusterQueue", "pool", namespace="", spec=spec),
        exported(KUEUE, "LocalQueue", "team", spec={"clusterQueue": "pool"}),
        *(node("n", "H100"), first, later, waiting, behind),
    ]
    assert Sums(Graph(objects)).fit(waiting) is fit
