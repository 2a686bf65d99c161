"""What counts as a proof, and how a fix is carried over to a copy."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpurepro.causes.records import Create, Explanation, Fix, Patch, Subject
from gpurepro.causes.words import Cause, Confidence
from gpurepro.diagnose.proving.carrying import CannotCarry, carried, patched
from gpurepro.diagnose.proving.copies import Standing, Trial
from gpurepro.diagnose.proving.judging import MOST_ALIKE, MOST_TRIED, Prover
from gpurepro.errors import ComponentDied
from gpurepro.objects import merge_patch, merged
from gpurepro.replay.settling import NoRest

A, B, HOLDER = (Subject("Job", "team", name) for name in ("a", "b", "holder"))


def fix(text):
    return Fix(text, (Create({"kind": text}),))


def stuck(subject, *fixes, cause=Cause.QUEUE_STOPPED, summary="It waits."):
    return Explanation(subject, cause, Confidence.CERTAIN, summary, fixes=tuple(map(fix, fixes)))


def standing(running=(), *causes):
    return Standing(frozenset(running), {each.subject: each for each in causes})


class ScriptedCopy:
    """Each fix has one outcome, and may be tried only straight after a return to the start."""

    def __init__(self, start, **outcomes):
        self.start, self.outcomes, self.tried, self.is_clean = start, outcomes, [], False

    def standing(self):
        self.is_clean = True
        return self.start

    def try_fix(self, subject, fix):
        assert self.is_clean
        self.is_clean = False
        self.tried.append(fix.text)
        if isinstance(outcome := self.outcomes.get(fix.text, Trial(standing([subject]))), Exception):
            raise outcome
        return outcome

    def close(self):
        self.is_clean = False


def proved(copy, *found):
    return Prover(copy, lambda _: None).prove_all(found)


@pytest.mark.parametrize(
    ("outcome", "verdict", "told"),
    [
        (Trial(standing([A, HOLDER])), True, "it ran"),
        (Trial(standing([A])), True, "it ran, in place of Job team/holder"),
        (Trial(standing([], stuck(A, cause=Cause.NODE_TAINT))), False, "node-taint"),
        (Trial(standing([A], stuck(A, cause=Cause.ROLLOUT_BLOCKED))), False, "rollout-blocked"),
        (Trial(None, "field is immutable"), False, "refused: field is immutable"),
        (Trial(standing([], stuck(A, cause=Cause.CONTROLLER_DOWN))), None, "controller-down"),
        (Trial(standing()), None, "no cause that the copy shows"),
        (CannotCarry("the copy has no Node x"), None, "no Node x"),
        (NoRest("it did not come to rest"), None, "the copy gave no answer"),
    ],
)
def test_only_what_the_copy_shows_counts_for_or_against_a_fix(outcome, verdict, told):
    [result] = proved(ScriptedCopy(standing([HOLDER], stuck(A)), release=outcome), stuck(A, "release"))
    assert result.proved is verdict
    assert told in result.proof


@pytest.mark.parametrize("start", [standing([A]), standing(), standing([], stuck(A, cause=Cause.VOLUME))])
def test_no_fix_is_tried_unless_the_copy_has_the_same_cause(start):
    copy = ScriptedCopy(start)
    assert [each.proved for each in proved(copy, stuck(A, "release"))] == [None]
    assert copy.tried == []


def test_the_fix_that_worked_comes_first_and_the_other_is_named():
    copy = ScriptedCopy(standing([], stuck(A)), wrong=Trial(standing([], stuck(A))))
    [result] = proved(copy, stuck(A, "wrong", "right"))
    assert (result.proved, [each.text for each in result.fixes]) == (True, ["right", "wrong"])
    assert 'after "wrong" it had queue-stopped' in result.proof


def test_a_workload_that_anothers_fix_frees_is_judged_by_its_own():
    both = Trial(standing([A, B]))
    copy = ScriptedCopy(standing([], stuck(A), stuck(B)), release=both, wrong=Trial(standing([], stuck(B))))
    assert [each.proved for each in proved(copy, stuck(A, "release"), stuck(B, "wrong"))] == [True, False]
    copy.tried.clear()
    assert [each.proved for each in proved(copy, stuck(A, "release"), stuck(B, "release"))] == [True, True]
    assert copy.tried == ["release"]


def test_many_that_wait_alike_do_not_use_up_the_trials():
    alike = [stuck(Subject("Job", "x", str(n)), f"alike-{n}") for n in range(100)]
    found = [*alike, stuck(A, "own", summary="Another way.")]
    results = proved(ScriptedCopy(standing([], *found)), *found)
    assert [each.proved for each in results] == [*[True] * MOST_ALIKE, *[None] * (100 - MOST_ALIKE), True]
    unlike = [stuck(each.subject, each.subject.name, summary=each.subject.name) for each in alike]
    assert sum(each.proved is True for each in proved(ScriptedCopy(standing([], *unlike)), *unlike)) == MOST_TRIED


def test_a_copy_that_keeps_failing_is_given_up():
    found = [stuck(Subject("Job", "x", str(n)), "any", summary=str(n)) for n in range(10)]
    copy = ScriptedCopy(standing([], *found), any=ComponentDied("etcd exited; its log ends:\nlines"))
    assert {(each.proved, each.proof) for each in proved(copy, *found)} == {
        (None, "not proved: the copy gave no answer: etcd exited")
    }
    assert len(copy.tried) == 2


def test_what_a_capture_dropped_does_not_come_back_with_a_fix():
    def spec(gpus, tolerations, **private):
        return {"containers": [{"limits": {"gpu": gpus}, **private}], "tolerations": tolerations}

    before, after = spec(4, ["a"], env=["password"]), spec(2, ["a", "b"], env=["password"]) | {"host": "theirs"}
    assert carried(before, after, spec(4, []), {"theirs": "ours"}) == spec(2, ["b"]) | {"host": "ours"}


def test_a_patch_changes_one_of_two_shared_parts():
    limits = {"gpu": 4}
    change = Patch("v1", A, [{"op": "add", "path": "/limits/gpu", "value": 2}])
    assert patched({"limits": limits, "requests": limits}, change) == {"limits": {"gpu": 2}, "requests": {"gpu": 4}}
    with pytest.raises(CannotCarry):
        patched({}, change)


KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(2, 4) | KEYS, lambda inner: st.dictionaries(KEYS, inner) | st.lists(inner, max_size=3)
)
OBJECTS = st.dictionaries(KEYS, VALUES)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(OBJECTS, OBJECTS)
def test_a_change_carried_to_an_equal_copy_gives_the_changed_object(before, after):
    assert carried(before, after, before) == after
    assert merged(before, merge_patch(before, after)) == after
