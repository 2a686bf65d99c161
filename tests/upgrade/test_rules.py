"""The rules, on small histories."""

from datetime import date

import pytest

from gpurepro.results import Acceptance
from gpurepro.results.rehearsal import Rehearsal
from gpurepro.upgrade.findings import no_answer
from gpurepro.upgrade.history import Drains, History, Moment, PodSeen, Turns, WayBack, WorkloadSeen
from gpurepro.upgrade.verdict import judged

WEB, JOB = "Deployment a/web", "Job a/train"
KEYS = ("restarted", "deleted", "rejected", "stuck", "regressed", "blocked", "untested", "intended", "warnings")


def runs(*pods, pending=(), **fields):
    placed = [PodSeen(name=f"a/{name}", uid=name, node="n") for name in pods]
    waiting = [PodSeen(name=f"a/{name}", uid=name) for name in pending]
    return WorkloadSeen(**{"uid": "u", "state": "running", "wanted": len(pods), "pods": (*placed, *waiting)} | fields)


def waits(cause, *pods, **fields):
    return runs(*pods, **{"state": "waiting", "wanted": 1, "cause": cause, "why": str(cause)} | fields)


def at(step, workloads=(), **fields):
    return Moment(step=step, workloads={name: seen for name, seen in dict(workloads).items() if seen}, **fields)


def verdict(*moments, accept=(), **fields):
    return Rehearsal(stacks=[], **judged(History(moments=[*moments], **fields), accept))


def listed(rehearsal):
    return [key for key in KEYS if getattr(rehearsal, key)]


@pytest.mark.parametrize(
    ("was", "now", "asked", "keys"),
    [
        (runs("1"), runs("1"), None, []),
        (runs("1"), runs("2"), None, ["restarted"]),
        (runs("1"), runs("2"), "roll", ["intended"]),
        (runs("1"), runs("1", pending="2", cause="rollout-blocked"), "roll", ["stuck"]),
        (runs("1"), runs("1", outdated=True, cause="namespace-quota"), "roll", ["stuck"]),
        (runs("1"), runs("1", outdated=True), "roll", ["untested"]),
        (runs("1", "2"), runs("1"), "scale", ["intended"]),
        (runs("1", "2"), runs("3"), "scale", ["restarted"]),
        (runs("1"), runs("2", "3"), "scale", ["restarted"]),
        (runs("1"), waits("no-capacity", "1", wanted=2), "scale", ["stuck"]),
        (runs("1"), waits("quota-in-use", "1", wanted=2), "scale", []),
        (runs("1"), waits(None, wanted=0), "stop", ["intended"]),
        (waits(None, wanted=0), waits("no-capacity"), "scale", ["stuck"]),
        (runs("1"), None, None, ["deleted"]),
        (runs("1"), runs("2", uid="another"), None, ["deleted"]),
        (runs("1"), None, "prune", ["deleted"]),
        (waits("quota-in-use"), None, "prune", []),
        (runs("1"), waits(None, state="failed"), None, ["deleted"]),
        (runs("1"), waits(None, state="failed", has_deadline=True), None, ["untested"]),
        (None, runs("1"), "add", []),
        (None, waits("quota-in-use"), "add", []),
        (None, waits("no-capacity"), "add", ["stuck"]),
        (None, waits("quota-too-small"), "add", ["stuck"]),
        (None, waits("admission-check"), "add", ["untested"]),
        (waits("quota-in-use"), runs("1"), None, ["warnings"]),
    ],
)
def test_what_a_step_does_is_judged_by_what_it_asks(was, now, asked, keys):
    assert listed(verdict(at("FROM", {WEB: was}), at("next", {WEB: now}, asked={WEB: asked} if asked else {}))) == keys


def test_a_roll_excuses_no_other_workloads_pods():
    before, after = {WEB: runs("1"), JOB: runs("j")}, {WEB: runs("2"), JOB: runs("k")}
    found = verdict(at("FROM", before), at("manifests", after, asked={WEB: "roll"}))
    assert (found.intended, found.restarted) == (["a/1"], ["a/j"])


def test_work_that_is_stuck_only_on_a_step_is_found_and_the_step_named():
    found = verdict(at("FROM", {WEB: runs("1")}), at("x 2", {WEB: waits(None, "1")}), at("x 3", {WEB: runs("1")}))
    assert [(each.what, each.step) for each in found.stuck] == [(WEB, "x 2")]


def test_time_alone_is_unknown():
    found = verdict(at("FROM", {WEB: runs("1")}), at("x 2", {WEB: waits(None, "1")}, unrest="no rest in 180 s"))
    assert (found.verdict, found.stuck) == ("unknown", [])


def stored(*served):
    return {"definitions": {"things": {"stored": ("v1", "v2"), "served": served, "storage": "v2"}}}


BREACH = {"breaches": [{"rule": "within-quota", "what": JOB, "seen": "over"}]}


@pytest.mark.parametrize(
    ("before", "after", "keys"),
    [
        ({"endpoints": {"Service a/s": 2}}, {"endpoints": {"Service a/s": 0}}, ["stuck"]),
        ({"endpoints": {"Service a/s": 0}}, {"endpoints": {"Service a/s": 0}}, []),
        ({"objects": {"Thing x": "1"}}, {}, ["deleted"]),
        ({"objects": {"Thing x": "1"}}, {"asked": {"Thing x": "prune"}}, []),
        ({"objects": {"Thing x": "1"}}, {"unreadable": {"Thing x": "its webhook is down"}}, ["stuck"]),
        (stored("v1", "v2"), stored("v2"), ["rejected"]),
        (stored("v2"), stored("v2"), []),
        ({}, BREACH, ["regressed"]),
        (BREACH, BREACH, []),
    ],
)
def test_only_what_is_new_is_harm(before, after, keys):
    assert listed(verdict(at("FROM", **before), at("next", **after))) == keys


@pytest.mark.parametrize(
    ("now", "keys", "again"),
    [
        (runs("2"), [], 1),
        (waits(None, timer="its back-off"), [], 1),
        (waits("fragmentation"), ["warnings"], 1),
        (waits("missing-reference"), ["stuck"], 1),
        (waits(None, state="failed"), ["deleted"], 0),
        (None, ["deleted"], 0),
    ],
)
def test_work_that_comes_back_is_the_cost_of_a_drain(now, keys, again):
    before = at("FROM", {JOB: runs("1")})
    found = verdict(before, drains=Drains(before=before, after=at("drains", {JOB: now}), evictions={JOB: 1}))
    assert (listed(found), found.drained[0].starts_again) == (keys, again)


@pytest.mark.parametrize(("timer", "key"), [("", "blocked"), ("a back-off", "untested")])
def test_a_budget_blocks_a_drain_unless_time_would_end_that(timer, key):
    refusal = {"node": "n", "pod": "a/1", "workload": WEB, "budgets": ["PodDisruptionBudget a/b"], "message": "no"}
    before = at("FROM", {WEB: runs("1")})
    found = verdict(before, drains=Drains(before=before, refusals=[refusal | {"timer": timer}]))
    assert ([each.what for each in getattr(found, key)], len(found.actions)) == (["PodDisruptionBudget a/b"], not timer)


@pytest.mark.parametrize(
    ("control", "idle", "keys"),
    [
        (Turns(ran={JOB}), (), ["stuck"]),
        (Turns(), (), ["untested"]),
        (None, (), ["untested"]),
        (Turns(), {JOB}, ["warnings"]),
    ],
)
def test_work_that_never_starts_is_harm_only_if_it_starts_on_the_control(control, idle, keys):
    never = Turns(never={JOB: waits("quota-too-small")})
    assert (
        listed(verdict(at("FROM", {JOB: waits("quota-in-use")}), fresh=never, control_fresh=control, idle=idle)) == keys
    )


@pytest.mark.parametrize(
    ("back", "outcome"),
    [
        ({"after": at("back", {WEB: runs("2")})}, "works"),
        ({"after": at("back", asked={WEB: "prune"})}, "works"),
        ({"after": at("back")}, "fails"),
        ({"after": at("back", {WEB: waits("rejected")})}, "fails"),
        ({"failure": "the CRD is refused"}, "fails"),
        ({"after": at("back", {WEB: runs("1")}, unrest="slow")}, None),
    ],
)
def test_the_way_back_is_reported_and_is_never_harm(back, outcome):
    found = verdict(way_back=WayBack(before=at("TO", {WEB: runs("1")}), **back))
    assert (found.rollback and found.rollback.outcome, found.verdict, len(found.skipped)) == (
        outcome,
        "safe",
        not outcome,
    )


def entry(what, **fields):
    return Acceptance(what=what, because="known", **fields)


@pytest.mark.parametrize(
    ("accept", "keys"),
    [
        ([entry(WEB), entry("Service a/s")], []),
        ([entry("deployment  a/web")], ["stuck"]),
        ([entry("Deployment a/we"), entry("Service a/s")], ["deleted", "warnings"]),
        ([entry("Pod a/1"), entry("Service a/s")], ["deleted", "warnings"]),
        ([entry(WEB, until=date(2020, 1, 1), expired=True), entry("Service a/s")], ["deleted", "warnings"]),
    ],
)
def test_an_entry_clears_only_what_it_names(accept, keys):
    before = at("FROM", {WEB: runs("1")}, endpoints={"Service a/s": 1})
    after = at("manifests", asked={WEB: "prune"}, endpoints={"Service a/s": 0})
    assert listed(verdict(before, after, accept=accept)) == keys


def test_no_entry_clears_a_failure_or_a_missing_answer():
    accept = [entry("the control"), entry("failure")]
    assert verdict(failure="it exited", accept=accept).verdict == "harmful"
    assert verdict(noted=[no_answer("the control", "it died")], accept=accept).verdict == "unknown"


def test_each_workload_has_a_story():
    before, after = {WEB: runs("1"), JOB: runs("j")}, {WEB: runs("1"), JOB: runs("k")}
    stories = {each.what: each.events for each in verdict(at("FROM", before), at("x 2", after)).workloads}
    assert [(each.step, each.counts_as) for each in (*stories[WEB], *stories[JOB])] == [
        ("", "safe"),
        ("x 2", "harmful"),
    ]


@pytest.mark.parametrize(
    ("now", "keys"),
    [
        (runs("2"), []),
        (None, ["deleted"]),
        (waits(None, state="failed"), ["deleted"]),
        (waits("missing-reference"), ["stuck"]),
        (waits("quota-in-use"), ["warnings"]),
        (waits(None, state="failed", has_deadline=True), ["untested"]),
    ],
)
def test_a_drain_answers_for_work_that_it_did_not_evict_itself(now, keys):
    """Such as that which an evicted pod's replacement preempts."""
    before, after = at("FROM", {WEB: runs("w"), JOB: runs("1")}), at("drains", {WEB: runs("x"), JOB: now})
    assert listed(verdict(before, drains=Drains(before=before, after=after, evictions={WEB: 1}))) == keys


def test_a_deadline_that_passes_during_the_drains_is_not_their_doing():
    before, after = at("FROM", {JOB: runs("1")}), at("drains", {JOB: waits(None, state="failed", has_deadline=True)})
    assert listed(verdict(before, drains=Drains(before=before, after=after, evictions={JOB: 1}))) == ["untested"]
