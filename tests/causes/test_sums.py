"""The sums of node fit and of quota, against plain ways of doing them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exported import GPU, KUEUE, exported, node, pod, pod_spec
from gpurepro.addons.kueue.causes.quota import ledger
from gpurepro.addons.snapshots import snapshot_of
from gpurepro.causes.amounts import amount, pod_requests, spelled
from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.causes.nodes.sets import Column, members, set_of
from gpurepro.causes.nodes.taints import TaintIndex
from gpurepro.causes.selectors import Requirement, Taint, labels_meeting, tolerates
from gpurepro.model import Graph

WORDS = st.sampled_from(["", "a", "b", "1", "2"])
EFFECTS = st.sampled_from(["NoSchedule", "NoExecute"])


@given(st.lists(st.tuples(st.integers(0, 2**70), st.booleans()), max_size=12), st.integers(0, 2**71))
def test_a_column_sums_compares_and_sorts(rows, least):
    column, chosen = Column([value for value, _ in rows]), [at for at, (_, is_in) in enumerate(rows) if is_in]
    nodes = set_of(chosen)
    assert column.total(nodes) == sum(rows[at][0] for at in chosen)
    for bound in (least, *(value for value, _ in rows)):
        assert list(members(column.at_least(bound, nodes))) == [at for at in chosen if rows[at][0] >= bound]
    assert list(column.descending(nodes)) == sorted(chosen, key=lambda at: -rows[at][0])


@given(
    st.lists(st.dictionaries(st.tuples(st.sampled_from("abc"), EFFECTS), WORDS), max_size=6),
    st.lists(
        st.fixed_dictionaries(
            {},
            optional={
                "key": st.sampled_from("abc"),
                "value": WORDS,
                "effect": EFFECTS,
                "operator": st.sampled_from(["Exists", "Equal", "Gt"]),
            },
        ),
        max_size=4,
    ),
)
def test_the_index_of_taints_agrees_with_trying_each(nodes, tolerations):
    on = [[Taint(key, value, effect) for (key, effect), value in each.items()] for each in nodes]
    allowed = [at for at, taints in enumerate(on) if all(tolerates(tolerations, each) for each in taints)]
    assert list(members(TaintIndex(on).tolerated(tolerations))) == allowed


@given(
    st.lists(st.none() | WORDS, max_size=6),
    st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]),
    st.lists(WORDS, max_size=2),
)
def test_the_index_of_labels_agrees_with_trying_each(labels, operator, values):
    nodes = [node(f"n{at}", labels={} if value is None else {"k": value}) for at, value in enumerate(labels)]
    requirement = Requirement("k", operator, tuple(values))
    meeting = [at for at, value in enumerate(labels) if requirement.accepts(value)]
    assert list(members(Fleet(nodes, []).meeting(requirement))) == meeting


@given(st.sampled_from(["cpu", "memory", GPU]), st.integers(0, 2**50), st.sampled_from([1, 1000, 1000 << 20]))
def test_an_amount_is_spelled_so_that_it_reads_back(resource, count, unit):
    value = count * unit % 2**62
    assert amount(spelled(resource, value)) == value


def cpus(count, **fields):
    return {"resources": {"requests": {"cpu": count}}, **fields}


@pytest.mark.parametrize(
    ("spec", "total"),
    [
        ({"containers": [cpus(1), {"resources": {"limits": {"cpu": 2}}}]}, 3),
        ({"containers": [cpus(1)], "initContainers": [cpus(4), cpus(2)]}, 4),
        ({"containers": [cpus(1)], "initContainers": [cpus(2, restartPolicy="Always"), cpus(4)]}, 6),
        ({"containers": [cpus(3)], "initContainers": [cpus(4), cpus(2, restartPolicy="Always")]}, 5),
        ({"containers": [cpus(1)], "overhead": {"cpu": 1}, **cpus(8)}, 9),
    ],
)
def test_a_pod_asks_for_what_the_scheduler_counts(spec, total):
    assert pod_requests(spec) == {"cpu": total * 1000}


def test_pods_are_placed_together_and_ended_ones_hold_nothing():
    pods = [pod("runs", pod_spec(6, nodeName="a")), pod("ended", pod_spec(8, nodeName="b"), "Succeeded")]
    fleet = Fleet([node("a", "H100"), node("b", "H100")], pods)
    assert fleet.can_place([(pod_spec(4), 2), (pod_spec(2), 1)])
    assert fleet.placeable([(pod_spec(4), 3), (pod_spec(2), 2)]) == 3


def account(kind, name, parent, used=0, **quota):
    flavors = [{"name": "f", "resources": [{"name": GPU, **quota}]}]
    spec = {"resourceGroups": [{"flavors": flavors}], "cohortName" if kind == "ClusterQueue" else "parentName": parent}
    status = {"flavorsReservation": [{"name": "f", "resources": [{"name": GPU, "total": used}]}]}
    return exported(KUEUE, kind, name, namespace="", spec=spec, status=status)


def queue(name, cohort, used=0, **quota):
    return account("ClusterQueue", name, cohort, used, **quota)


@pytest.mark.parametrize(
    ("objects", "available", "reach"),
    [
        ([queue("a", None, 3, nominalQuota=4)], 1, 4),
        ([queue("a", None, 6, nominalQuota=4)], -2, 4),
        ([queue("a", "c", 1, nominalQuota=4), queue("b", "c", 2, nominalQuota=8)], 9, 12),
        ([queue("a", "c", 1, nominalQuota=4, borrowingLimit=2), queue("b", "c", nominalQuota=8)], 5, 6),
        ([queue("a", "c", nominalQuota=4), queue("b", "c", 6, nominalQuota=8, lendingLimit=3)], 6, 7),
        ([queue("a", "c", nominalQuota=4, lendingLimit=1), queue("b", "c", 9, nominalQuota=8)], 3, 12),
        (
            [
                queue("a", "left", nominalQuota=1),
                account("Cohort", "left", "root", nominalQuota=2, borrowingLimit=3),
                queue("b", "root", 7, nominalQuota=8),
            ],
            4,
            6,
        ),
        ([queue("a", "x", nominalQuota=1), account("Cohort", "x", "y"), account("Cohort", "y", "x")], 1, 1),
    ],
)
def test_what_a_queue_can_have_now_and_at_most(objects, available, reach):
    sums = ledger(snapshot_of(Graph(objects), listed=set()))
    ours, key = sums.queues["a"], ("f", GPU)
    assert (sums.available(ours, key), sums.reach(ours, key)) == (available * 1000, reach * 1000)
    assert [each.name for each, _, _ in sums.overdrawn()] == ["a"] * (available < 0)


def test_labels_meet_every_selector_at_once():
    def asking(operator, *values):
        return {"matchExpressions": [{"key": "team", "operator": operator, "values": list(values)}]}

    selectors = asking("In", "a", "b", "c"), asking("Exists"), asking("NotIn", "a"), {"matchLabels": {"gpu": "yes"}}
    assert labels_meeting(*selectors, None) == {"team": "b", "gpu": "yes"}
