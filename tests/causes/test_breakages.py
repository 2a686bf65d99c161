"""Every cause and its near misses, on objects that a real cluster produced."""

import functools

import pytest

from breakages import BREAKAGES, EXPECTED, WITHOUT_KUEUE, mistakes
from gpurepro.causes.words import Cause, Confidence
from saved_causes import as_live, causes_in, changed, part, saved


@functools.cache
def found(form):
    return causes_in({"live": as_live(saved()), "dump": saved()}[form])


def facts(explanation):
    return {each.label: each.text for each in explanation.facts}


@pytest.mark.parametrize("form", ["live", "dump"])
@pytest.mark.parametrize(("workload", "cause"), EXPECTED.items(), ids=map("/".join, EXPECTED))
def test_a_workload_gets_its_cause_or_none(form, workload, cause):
    explanation = found(form).get(workload)
    assert (explanation and explanation.cause) == cause
    assert not explanation or (explanation.evidence and explanation.fixes)
    assert not explanation or (explanation.confidence is Confidence.CERTAIN) == (not explanation.ask)


@pytest.mark.parametrize("form", ["live", "dump"])
def test_nothing_else_gets_one(form):
    assert found(form).keys() <= EXPECTED.keys()


@pytest.mark.parametrize("cause", Cause)
def test_each_cause_has_a_breakage_with_a_near_miss(cause):
    assert any({cause} < set(each.expected.values()) for each in BREAKAGES)


def test_without_kueue_nothing_is_told_to_wait_for_quota():
    causes = causes_in(saved("kueue-down"))
    assert mistakes(causes.values(), WITHOUT_KUEUE) == []
    assert str(causes["outage", "next"].where) == "Deployment kueue-system/kueue-controller-manager"


@pytest.mark.parametrize(
    ("workload", "sums", "fix"),
    [
        (
            "room/four",
            {"there are": "4 free in all: 2 on room-0, 2 on room-1", "held by": "Deployment room/holder (12)"},
            "ask for 2 nvidia.com/gpu a pod",
        ),
        ("racks/together", {"room for": "2 in rack={}, 1 in rack={}"}, "prefer one rack instead of requiring it"),
        (
            "cohort/greedy",
            {"at most": "3: 0 of its own, and 3 that others lend in the cohort lab"},
            "raise nominalQuota of nvidia.com/gpu in flavor cohort of ClusterQueue cohort-poor to 1",
        ),
        (
            "quota/second",
            {"there are": "0 free of 2", "held by": "Job quota/holder (2)"},
            "wait for Job quota/holder to finish, or end it",
        ),
        ("eviction/low", {"by": "Job eviction/high"}, "wait for Job eviction/high to finish, or end it"),
        ("offers/typo", {"it needs": "a node with pool=offres"}, "ask for pool=offers"),
        ("offers/slice", {"on offer": "8 nvidia.com/gpu, 7 nvidia.com/mig-1g.5gb"}, "ask for nvidia.com/mig-1g.5gb"),
        ("limit-range/large", {"allowed": "at most 4 cpu"}, "set max cpu of LimitRange sizes to 5"),
        ("queues/typo", {}, "label the Job kueue.x-k8s.io/queue-name=research"),
    ],
)
def test_the_sums_and_the_smallest_change(workload, sums, fix):
    explanation = found("live")[tuple(workload.split("/"))]
    for label, text in sums.items():
        assert facts(explanation)[label] in (text.format(*"ab"), text.format(*"ba"))
    assert explanation.fixes[0].text == fix
    assert explanation.fixes[0].changes


@pytest.mark.parametrize(
    ("holder", "waiter"), [("stuck-holder/holder", "waiter"), ("namespace-quota/misplaced", "late")]
)
def test_a_stuck_holder_comes_first_and_nobody_is_told_to_wait_for_it(holder, waiter):
    namespace, name = holder.split("/")
    order, waiting = list(found("live")), found("live")[namespace, waiter]
    assert order.index((namespace, name)) < order.index((namespace, waiter))
    assert str(waiting.blockers[0]) == f"Job {holder}"
    assert not [each for each in waiting.fixes if "wait" in each.text]


def test_one_that_only_waits_its_turn_is_not_called_stuck():
    behind = found("live")["strict-order", "small"]
    assert (list(map(str, behind.blockers)), behind.stuck_behind) == (["Job strict-order/head"], None)


def test_a_chain_of_blockers_is_followed_to_its_end():
    crashing = {"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    unwell = {"status": {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [crashing]}}
    causes = causes_in(changed(part("strict-order"), "Pod", "holder", unwell))
    assert [(name, each.stuck_behind and each.stuck_behind.name) for (_, name), each in causes.items()] == [
        ("holder", None),
        ("head", "holder"),
        ("small", "head"),
    ]


def test_a_workload_is_never_its_own_blocker():
    own = {"metadata": {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "next"}]}}
    waiting = causes_in(changed(part("outage"), "Workload", "job-first", own))["outage", "next"]
    assert (waiting.cause, waiting.blockers) == ("quota-in-use", ())
    assert not [each for each in waiting.fixes if each.waits]
