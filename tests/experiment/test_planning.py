"""From manifests to steps, and from many steps to few."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpurepro.addons.registry import known_kinds
from gpurepro.errors import BadInput
from gpurepro.experiment import Toolkit, plan, shape
from gpurepro.experiment.operations import KUBERNETES_HOOKS
from gpurepro.experiment.planning import narrowed, walk
from gpurepro.experiment.shrinking import fewest, fewest_steps, likeliest_steps, needed_by
from gpurepro.model import Component, Graph, Kind, KnownKinds, PodSet, State, WorkloadType
from gpurepro.model.builders import deployment, job, pod_template
from gpurepro.model.copies import copy_of
from gpurepro.model.operations import Scene, Step, Topic
from gpurepro.objects import describe, merged
from gpurepro.stack import Stack

PLATFORM = Path(__file__).parents[2] / "docs" / "example" / "platform"
MANIFESTS = [
    obj for name in ("queues", "workloads") for obj in yaml.safe_load_all((PLATFORM / f"{name}.yaml").read_text())
]
TRAIN = next(obj for obj in MANIFESTS if obj["metadata"]["name"] == "train")
TOOLKIT = Toolkit.of(Stack.model_validate({"kubernetes": "1.34.3", "addons": {"kueue": "0.19.1", "lws": "0.10.0"}}))
PLAN = plan(TOOLKIT, MANIFESTS)


def operations(exercises):
    return {step.operation for each in exercises for step in each.steps}


@pytest.mark.parametrize("queue", ["default", "research"])
def test_a_queue_is_drilled_that_a_workload_gets_by_default_or_for_its_pods(queue):
    local = Kind("kueue.x-k8s.io/v1beta2", "LocalQueue").new(queue, "other", spec={"clusterQueue": "research"})
    labels = {"kueue.x-k8s.io/queue-name": queue} if queue != "default" else {}
    web = merged(deployment("web", namespace="other"), {"spec": {"template": {"metadata": {"labels": labels}}}})
    surroundings = [obj for obj in MANIFESTS if not known_kinds().is_workload(obj)]
    assert "drain-queue" in operations(plan(TOOLKIT, [*surroundings, local, web]))
    assert "drain-queue" not in operations(plan(TOOLKIT, [*surroundings, web]))


@pytest.mark.parametrize(("cohort", "queues", "turns"), [(None, 40, 1), ("all", 3, 3), ("all", 40, 6)])
def test_a_rehearsal_resubmits_by_turns_only_what_shares_quota(cohort, queues, turns):
    def team(name):
        yield Kind("kueue.x-k8s.io/v1beta2", "ClusterQueue").new(name, spec={"cohortName": cohort})
        yield Kind("kueue.x-k8s.io/v1beta2", "LocalQueue").new(name, "default", spec={"clusterQueue": name})
        yield job(name, labels={"kueue.x-k8s.io/queue-name": name})

    brief = plan(TOOLKIT, [obj for number in range(queues) for obj in team(f"team-{number}")], brief=True)
    resubmitting = [each for each in brief if each.steps[0].operation == "delete"]
    assert (len(resubmitting), sum(len(each.steps) for each in resubmitting)) == (turns, 2 * queues)


def test_a_rehearsal_rolls_what_serves_and_preempts_once_in_each_queue():
    priorities = Kind("kueue.x-k8s.io/v1beta2", "WorkloadPriorityClass"), Kind("scheduling.k8s.io/v1", "PriorityClass")
    classes = [kind.new(name, value=value) for kind in priorities for name, value in (("top", 10**6), ("least", -1))]
    steps = [str(step) for each in plan(TOOLKIT, [*MANIFESTS, *classes], brief=True) for step in each.steps]
    assert [each for each in steps if each.startswith("roll") or each.endswith((" top", " least"))] == [
        "submit-copy serve/llama top",
        "roll serve/llama",
        "submit-copy-at batch/train top",
    ]


def test_a_rehearsal_preempts_with_work_that_asks_for_a_device():
    manifests = [
        deployment("web"),
        job("train", gpus=1),
        Kind("scheduling.k8s.io/v1", "PriorityClass").new("top", value=9),
    ]
    steps = [step for each in plan(TOOLKIT, manifests, brief=True) for step in each.steps]
    assert [step.target for step in steps if step.value == "top"] == ["Job default/train"]


def test_like_workloads_add_no_step():
    more = [
        merged(TRAIN, {"metadata": {"name": f"train-{n}"}, "spec": {"parallelism": n, "completions": n}})
        for n in range(2, 300)
    ]
    assert plan(TOOLKIT, [*MANIFESTS, *more]) == PLAN


@pytest.mark.parametrize(
    "change",
    [
        {"spec": {"completions": 5}},
        {"spec": {"completions": 0}},
        {"spec": {"completionMode": "Indexed"}},
        {"spec": {"backoffLimit": 0}},
        {"spec": {"template": {"spec": {"restartPolicy": "OnFailure"}}}},
        {"spec": {"template": {"spec": {"resourceClaims": [{"name": "gpu"}]}}}},
        {"spec": {"template": {"spec": {"topologySpreadConstraints": [{"maxSkew": 1}]}}}},
        {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "other"}}},
        {"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}},
    ],
)
def test_a_field_that_a_controller_reads_makes_another_shape(change):
    assert shape(merged(TRAIN, change), TOOLKIT) != shape(TRAIN, TOOLKIT)


def test_the_example_gets_operations_of_every_topic_and_those_on_pods_first():
    assert [*dict.fromkeys(each.topic for each in PLAN)] == [*Topic]
    assert PLAN[0].steps == (Step("delete-pod", "Job batch/train"),)
    assert operations(PLAN) <= TOOLKIT.operations.keys() | TOOLKIT.undoing


def test_a_queued_workload_is_deactivated_and_another_is_suspended():
    assert operations(PLAN) & {"suspend", "deactivate"} == {"deactivate"}
    assert operations(plan(TOOLKIT, [job("alone")])) & {"suspend", "deactivate"} == {"suspend"}


@pytest.mark.parametrize(
    ("options", "applies"), [({"gpus": 1, "real_node": True}, True), ({"gpus": 1}, False), ({"real_node": True}, False)]
)
def test_gpus_fail_only_under_a_workload_that_has_them_from_the_real_kubelet(options, applies):
    planned = operations(plan(TOOLKIT, [job("alone", **options)]))
    assert ("fail-gpu" in planned, "stop-device-plugin" in planned) == (applies, applies)


def test_a_check_is_retried_only_in_a_queue_that_has_one():
    checked = {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "capacity"}]}}}
    manifests = [merged(obj, checked) if obj["kind"] == "ClusterQueue" else obj for obj in MANIFESTS]
    assert operations(plan(TOOLKIT, manifests)) - operations(PLAN) == {"retry-check"}


def test_a_third_partys_kind_is_drilled_by_its_type_alone():
    kind = Kind("example.test/v1", "Sweep")
    sweep = WorkloadType(
        kind=kind,
        pod_sets=lambda obj, _: [PodSet.at(obj, ("spec", "trial"), obj["spec"]["width"])],
        state=lambda _: State.UNKNOWN,
        sample=lambda name: kind.new(name, spec={"width": 2, "trial": pod_template(name)}),
        suspend=("spec", "paused"),
        counts=(("spec", "width"),),
    )
    toolkit = Toolkit(KnownKinds([Component(name="sweeps", workloads=(sweep,))]), [KUBERNETES_HOOKS])
    steps = {str(step) for each in plan(toolkit, [sweep.sample("grid")]) for step in each.steps}
    assert steps >= {
        "scale-up default/grid width",
        "suspend default/grid",
        "fail-pod default/grid",
        "drain default/grid",
    }


def test_a_rehearsals_plan_shares_its_rests():
    first = plan(TOOLKIT, MANIFESTS, brief=True)[0].steps
    assert first == (
        Step("delete-pod", "Job batch/train", with_next=True),
        Step("delete-pod", "LeaderWorkerSet serve/llama"),
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(), st.integers(1, 60))
def test_a_walk_repeats_with_its_seed_and_undoes_all_that_it_does(seed, steps):
    rounds = walk(PLAN, steps, seed)
    assert rounds == walk(PLAN, steps, seed)
    assert sum(len(each.steps) for each in rounds) >= steps
    for each in rounds:
        open_steps = []
        for step in each.steps:
            if step.operation in TOOLKIT.undoing:
                assert open_steps.pop() == (step.operation, step.target)
            elif undo := TOOLKIT.operations[step.operation].undo:
                open_steps.append((undo, step.target))
        assert not open_steps


def test_another_seed_is_another_walk():
    assert walk(PLAN, 30, 0) != walk(PLAN, 30, 1)


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["fail-pod"], {"fail-pod"}),
        (["scale-down"], {"scale-down", "scale-back"}),
        (["activate"], {"deactivate", "activate"}),
        (["delete"], {"delete", "submit"}),
        (["taint-flavors"], {"taint-flavors", "delete", "submit", "untaint-flavors"}),
    ],
)
def test_only_keeps_an_operation_with_what_it_cannot_do_without(names, kept):
    assert operations(narrowed(PLAN, names, TOOLKIT)) == kept


def test_an_unknown_operation_gets_the_nearest_name():
    with pytest.raises(BadInput, match=r"delete-pdo.*delete-pod"):
        TOOLKIT.check_names(["delete-pdo"], "--only")


def test_a_copy_selects_none_of_the_originals_pods_and_its_name_is_no_longer():
    original = deployment("a-name-that-is-as-long-as-its-controller-allows")
    copy = copy_of(Scene(original, Graph(), known_kinds(), manifest=original))
    selected = copy["spec"]["selector"]["matchLabels"]
    assert selected == copy["spec"]["template"]["metadata"]["labels"] != original["spec"]["selector"]["matchLabels"]
    assert len(copy["metadata"]["name"]) <= len(original["metadata"]["name"])


@settings(max_examples=50, derandomize=True)
@given(st.sets(st.integers(0, 19), max_size=4))
def test_shrinking_keeps_exactly_what_is_needed(needed):
    assert fewest(range(20), lambda kept: needed <= set(kept), tries=200) == sorted(needed)


def test_a_step_is_shrunk_away_together_with_its_undoing():
    steps = [Step(name, "Job a/b") for name in ("relabel", "suspend", "delete-pod", "resume", "unlabel")]
    left = fewest_steps(steps, TOOLKIT, lambda taken: steps[3] in taken, tries=8)
    assert [each.operation for each in left] == ["suspend", "resume"]


@pytest.mark.parametrize(
    ("taken", "likeliest"),
    [
        ([], []),
        (["suspend a/b", "relabel a/b", "resume a/b"], ["suspend a/b", "resume a/b"]),
        (["relabel a/b", "lose-node a/neighbour"], ["lose-node a/b"]),
        (["delete-pod a/b", "submit-copy a/neighbour"], ["submit-copy a/neighbour"]),
    ],
)
def test_the_last_step_is_tried_alone_and_needs_no_chance_neighbour(taken, likeliest):
    steps = [Step(operation, f"Job {name}") for operation, name in map(str.split, taken)]
    assert [*map(str, likeliest_steps(steps, "Job a/b", TOOLKIT))] == likeliest


def test_a_workload_needs_only_what_it_names():
    assert [*map(describe, needed_by([TRAIN], [], MANIFESTS, TOOLKIT))] == [
        "ResourceFlavor h100",
        "ClusterQueue research",
        "LocalQueue batch/research",
        "Job batch/train",
    ]
