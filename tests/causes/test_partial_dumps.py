"""What a dump lacks proves nothing, and what was said long ago is no cause."""

import copy
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breakages import BREAKAGES, EXPECTED
from gpurepro.causes.words import Cause, Confidence
from gpurepro.diagnose import diagnose
from gpurepro.diagnose.output import as_json, as_text
from gpurepro.dump.trimming import trimmed
from saved_causes import as_live, causes_in, changed, part, saved

NAMESPACES = [each.namespace for each in BREAKAGES]
KINDS = [
    *("Node", "Pod", "Event", "Namespace", "Job", "Deployment", "ReplicaSet", "Workload", "LocalQueue", "ClusterQueue"),
    *("ResourceFlavor", "ConfigMap", "PriorityClass", "ServiceAccount", "ResourceClaim", "ResourceSlice"),
    *("PersistentVolumeClaim", "EndpointSlice", "ResourceQuota"),
]


def false_alarms(dump):
    """Causes of healthy workloads, and sure causes that are wrong."""
    return [
        (*workload, str(each.cause), str(each.confidence))
        for workload, each in causes_in(dump).items()
        if each.cause != (expected := EXPECTED.get(workload, each.cause))
        if expected is None or each.confidence is Confidence.CERTAIN
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_kind(kind):
    assert false_alarms(part(without=[kind])) == []


@settings(max_examples=100)
@given(st.data())
def test_without_some_objects_of_a_namespace(data):
    namespace = data.draw(st.sampled_from(NAMESPACES))
    own = [(each.kind, each.name) for each in saved().objects if namespace in each.namespace or namespace in each.name]
    without = data.draw(st.lists(st.sampled_from(own) | st.sampled_from(KINDS), max_size=4))
    assert false_alarms(part(namespace, without=without)) == []


def test_with_no_events_the_objects_still_tell():
    causes = causes_in(as_live(part("references", "webhook", "limit-range", without=["Event"])))
    assert {key: each.cause for key, each in causes.items()} == {
        key: cause for key, cause in EXPECTED.items() if key[0] in ("references", "webhook", "limit-range") and cause
    }


def test_one_namespace_s_pods_cannot_show_that_others_leave_room():
    assert causes_in(part("room"))["room", "four"].confidence is Confidence.LIKELY
    assert causes_in(part("room"))["room", "five"].confidence is Confidence.CERTAIN


def test_with_a_node_left_out_the_scheduler_is_believed():
    found = causes_in(part("taints", without=[("Node", "taints-0")]))["taints", "intolerant"]
    assert found.confidence < Confidence.CERTAIN
    assert "PodScheduled" in found.evidence[-1]


def with_events(dump, **changes):
    return replace(dump, events=tuple(replace(each, **changes) for each in dump.events))


@pytest.mark.parametrize("changes", [{"last_seen": "2001-01-01T00:00:00Z"}, {"uid": "of-an-earlier-job"}])
def test_a_refusal_that_is_old_or_of_a_namesake_is_no_cause(changes):
    assert causes_in(part("policy"))["policy", "privileged"].cause is Cause.REJECTED
    assert causes_in(with_events(part("policy"), **changes)) == {}


def test_a_webhook_that_missed_the_job_itself_is_no_cause():
    race = 'Error creating: admission webhook "mpod.kb.io" denied the request: Job.batch "privileged" not found'
    assert causes_in(with_events(part("policy"), message=race)) == {}


def test_a_refusal_for_what_has_since_been_made_is_no_cause():
    dump = changed(part("references"), "ServiceAccount", "late", {"metadata": {"name": "trainer"}})
    assert ("references", "account") not in causes_in(dump)


def test_a_refusal_by_a_quota_that_has_since_been_raised_is_no_cause():
    raised = {"spec": {"hard": {"requests.nvidia.com/gpu": "9"}}}
    assert ("namespace-quota", "late") not in causes_in(changed(part("namespace-quota"), "ResourceQuota", "", raised))


def test_a_pod_that_would_fit_now_does_not_keep_the_scheduler_s_last_word():
    freed = changed(part("room"), "Pod", "holder", {"status": {"phase": "Succeeded"}})
    assert ("room", "four") not in causes_in(as_live(freed))


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


ODD = st.sampled_from([None, "", "x", "\x1b[2J<b>", -1, 0, 10**30, 0.5, True, [], {}, [None], [[]], {"a": None}, ["x"]])


@settings(max_examples=120)
@given(
    st.sampled_from([*NAMESPACES, "argocd"]),
    st.randoms(use_true_random=False),
    st.booleans(),
    st.lists(ODD, max_size=8),
)
def test_fields_of_any_shape_give_an_answer(namespace, random, is_live, odd):
    dump = part(namespace)
    own = [each for each in dump.objects if namespace in each.namespace or namespace in each.name]
    objects = [json.loads(json.dumps(each.obj)) for each in own]
    places = [(holder, key) for holder, key in slots(objects) if holder is not objects and key != "kind"]
    for value in odd * 4:
        holder, key = random.choice(places)
        holder[key] = copy.deepcopy(value)
    dump = replace(dump, objects=tuple(replace(each, obj=trimmed(obj)) for each, obj in zip(own, objects, strict=True)))
    diagnosis = diagnose(as_live(dump) if is_live else dump, [])
    assert len(json.loads(json.dumps(as_json(diagnosis)))["causes"]) == len(diagnosis.causes)
    assert as_text(diagnosis)


def test_a_queue_that_counts_no_workload_shows_that_one_was_never_made():
    assert causes_in(part("unmanaged", without=["Workload"]))["unmanaged", "train"].cause is Cause.NOT_QUEUED
