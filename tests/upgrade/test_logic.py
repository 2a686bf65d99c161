import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.matrix.bisection import bisect
from gpurepro.matrix.cells import cells
from gpurepro.results import Result
from gpurepro.runner.request import Target
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import Stack
from gpurepro.upgrade.bugs import bugs_of_other_patches, compare
from gpurepro.upgrade.change.differences import differences
from gpurepro.versions import Version


def row(outcome, cell="", **fields):
    return Result(**{"id": "a/b", "outcome": outcome, "expected": outcome, "cell": cell} | fields)


@given(st.integers(2, 30), st.integers(0, 30), st.sets(st.integers(0, 30)), st.booleans())
def test_bisect_ends_at_the_nearest_releases_that_gave_a_verdict(count, change, silent, fixed_later):
    def try_on(release):
        affected = (release.minor >= change) != fixed_later
        return row("unavailable" if release.minor in silent else "reproduced" if affected else "not-affected")

    found = bisect("a/b", "x", [Version(1, minor, 0) for minor in range(count)], try_on)

    before = [minor for minor in range(count) if minor < change and minor not in silent]
    after = [minor for minor in range(count) if minor >= change and minor not in silent]
    assert (found.before, found.after) == (
        (f"1.{before[-1]}.0", f"1.{after[0]}.0") if before and after else (None, None)
    )
    if found.before:
        assert {f"1.{minor}.0" for minor in range(before[-1] + 1, after[0])} <= {each.what for each in found.skipped}


@pytest.mark.parametrize(
    ("before", "after", "listed"),
    [
        (row("not-affected", "FROM"), row("reproduced", "TO"), "gained"),
        (row("not-applicable", "FROM"), row("reproduced", "TO"), "gained"),
        (row("not-affected", "FROM"), row("reproduced", "TO", expected="not-affected"), "gained"),
        (row("reproduced", "FROM"), row("not-affected", "TO"), "lost"),
        (row("reproduced", "FROM"), row("reproduced", "TO"), None),
        (row("inconclusive", "FROM"), row("reproduced", "TO"), "untested"),
        (row("not-affected", "FROM", expected="reproduced"), row("reproduced", "TO"), "untested"),
        (row("reproduced", "FROM"), row("unavailable", "TO"), "untested"),
        (row("not-affected", "FROM"), row("not-affected", "TO", expected="reproduced"), "untested"),
        (row("not-affected", "FROM"), row("not-applicable", "TO", lacks_capability=True), "untested"),
    ],
)
def test_a_bug_is_gained_or_lost_only_on_two_answers(before, after, listed):
    assert [name for name, found in compare([before, after], set()).items() if found] == ([listed] if listed else [])


def accepting(**entry):
    return Stack.model_validate({"kubernetes": "1.34", "accept": [{"what": "a/b", "because": "known"} | entry]})


@pytest.mark.parametrize(
    ("to", "after", "listed"),
    [
        (accepting(), [row("reproduced", "TO")], ["accepted"]),
        (accepting(what="a/c"), [row("reproduced", "TO")], ["gained"]),
        (accepting(until="2020-01-01"), [row("reproduced", "TO")], ["gained"]),
        (accepting(), [row("reproduced", "TO", expected="not-affected")], ["gained"]),
        (accepting(), [row("inconclusive", "TO")], ["untested"]),
        (accepting(), [row("reproduced", "STEP-1"), row("inconclusive", "TO")], ["accepted", "untested"]),
    ],
)
def test_tos_accept_clears_a_gained_bug_and_nothing_else(to, after, listed):
    compared = compare([row("not-affected", "FROM"), *after], {"a/b"}, to)
    assert [name for name, found in compared.items() if found] == listed


def test_a_rehearsal_on_a_minor_names_the_bugs_of_its_other_patches():
    asked, ran = (Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": v}}) for v in ("0.19", "0.19.1"))
    said = "kueue 0.19 ran as 0.19.1; kueue/flavor-change-not-retried is in kueue 0.19.0"
    assert said in bugs_of_other_patches([asked], [ran], load_catalogue())
    assert bugs_of_other_patches([ran], [ran], load_catalogue()) == []


def test_a_matrix_is_every_combination():
    targets = cells(Target(assignments=("lws=0.7.0",)), ["kubernetes=1.32, 1.30", "kueue=0.17.0"])
    assert [target.cell for target in targets] == ["kubernetes=1.32 kueue=0.17.0", "kubernetes=1.30 kueue=0.17.0"]
    assert targets[1].settings == {"lws": "0.7.0", "kubernetes": "1.30", "kueue": "0.17.0"}


def test_a_new_section_of_settings_is_listed_by_its_leaves():
    assert list(differences({"a": 1, "b": [1]}, {"a": 1, "b": [2], "c": {"d": "30m"}})) == [
        (("b",), [1], [2]),
        (("c", "d"), None, "30m"),
    ]
