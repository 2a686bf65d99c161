"""What the files alone show."""

import pytest
import yaml

from gpurepro.addons.kueue.component import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from gpurepro.model import Kind, kinds
from gpurepro.model.builders import deployment, job
from gpurepro.objects import merged
from gpurepro.upgrade.names import key_of
from gpurepro.upgrade.plan import plan_of
from gpurepro.upgrade.route import stop_from_file

WEB = "Deployment default/web"
NODES = [{"name": "gpu", "gpu": "H100", "labels": {"pool": "a"}}]


@pytest.fixture
def planned(tmp_path):
    def plan(before, after, prune=True, **stack):
        for side, objects in (("from", before), ("to", after)):
            (tmp_path / f"{side}-objects.yaml").write_text(yaml.safe_dump_all(objects))
            keys = {"kubernetes": "1.34.3", "manifests": [f"{side}-objects.yaml"], **stack}
            (tmp_path / f"{side}.yaml").write_text(yaml.safe_dump(keys))
        return plan_of([stop_from_file(tmp_path / f"{side}.yaml") for side in ("from", "to")], None, prune=prune)

    return plan


def web(container=(), **pod):
    containers = [{"name": "main", "image": "web:1", **dict(container)}]
    return merged(deployment("web"), {"spec": {"template": {"spec": {"containers": containers, **pod}}}})


def found(plan):
    return [(str(each.listed), each.what) for each in plan.findings]


def mounting(name, **more):
    return web(volumes=[{"name": "v", "configMap": {"name": name, **more}}])


def reading(key):
    return web({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "conf", "key": key}}}]})


def with_secret(name):
    return web({"envFrom": [{"secretRef": {"name": name}}]})


CONF = kinds.CONFIG_MAP.new("conf", data={"a": "1"})
HIGH = kinds.PRIORITY_CLASS.new("high", value=1)
VAULT = Kind("external-secrets.io/v1", "ExternalSecret").new("vault", spec={"target": {"name": "token"}})


@pytest.mark.parametrize(
    ("before", "after", "listed"),
    [
        ([CONF, mounting("conf")], [CONF, mounting("cnof")], "stuck"),
        ([CONF, mounting("conf")], [mounting("conf")], "stuck"),
        ([CONF, mounting("conf", optional=True)], [mounting("conf", optional=True)], None),
        ([CONF, reading("a")], [CONF, reading("b")], "stuck"),
        ([CONF, reading("a")], [CONF | {"data": {"b": "1"}}, reading("a")], "stuck"),
        ([mounting("elsewhere")], [mounting("elsewhere")], None),
        ([mounting("elsewhere")], [mounting("other")], "untested"),
        ([web()], [mounting("new")], "untested"),
        ([web()], [CONF, mounting("conf")], None),
        ([HIGH, web(priorityClassName="high")], [HIGH, web(priorityClassName="hihg")], "stuck"),
        ([HIGH, web(priorityClassName="high")], [web(priorityClassName="system-node-critical")], None),
        ([kinds.SECRET.new("token"), with_secret("token")], [VAULT, with_secret("token")], None),
        ([VAULT, with_secret("token")], [with_secret("token")], "stuck"),
        ([web(nodeSelector={"pool": "a"})], [web(nodeSelector={"pol": "a"})], "stuck"),
        ([web()], [web(nodeSelector={"zone": "z"})], "untested"),
        ([web(nodeSelector={"pool": "a"})], [web()], None),
        ([deployment("web", gpus=1)], [deployment("web", resources={"nvidia.com/gpus": 1})], "stuck"),
        ([web()], [deployment("web", resources={"rdma/hca": 1})], "untested"),
    ],
)
@pytest.mark.parametrize("stack", [{}, {"nodes": NODES}], ids=["derived", "given"])
def test_what_nothing_meets_is_harm_if_it_replaces_what_was_met(planned, before, after, listed, stack):
    assert found(planned(before, after, **stack)) == ([(listed, WEB)] if listed else [])


def test_a_component_adds_its_own_references(planned):
    queue, queued = LOCAL_QUEUE.new("team"), job("train", labels={"kueue.x-k8s.io/queue-name": "team"})
    assert (
        "LocalQueue default/team" in planned([queue, queued], [queued], addons={"kueue": "0.19.1"}).findings[0].reason
    )
    assert found(planned([queue, queued], [queued], prune=False, addons={"kueue": "0.19.1"})) == []


def test_a_flavor_that_its_finalizer_would_keep_is_missed_all_the_same(planned):
    queue = CLUSTER_QUEUE.new("pool", spec={"resourceGroups": [{"flavors": [{"name": "h100"}]}]})
    plan = planned([FLAVOR.new("h100"), queue, web()], [queue, web()], addons={"kueue": "0.19.1"})
    assert (found(plan), "ResourceFlavor h100" in plan.findings[0].reason) == ([("stuck", "ClusterQueue pool")], True)


def test_stacks_with_no_workloads_both_get_the_samples(planned):
    plan = planned([CONF], [HIGH])
    assert (len(plan.today.workloads), sorted(plan.change.asked().values())) == (3, ["add", "prune"])


def test_only_a_change_that_would_stop_pods_is_held_back(planned):
    assert not planned([web()], [web(serviceAccountName="new")]).change
    assert planned([web()], [mounting("new")]).change


def test_a_service_needs_pods_of_to(planned):
    service = kinds.SERVICE.new("api", spec={"selector": {"app": "web"}})
    assert found(planned([service, web()], [service, deployment("other")])) == [("stuck", "Service default/api")]
    assert found(planned([service, web()], [deployment("other")])) == []


def test_derived_nodes_grow_with_to_and_get_no_label_from_it(planned):
    flavors = [FLAVOR.new("f", spec={"nodeLabels": {key: "x"}}) for key in ("right", "wrong")]
    queued = job("train", labels={"kueue.x-k8s.io/queue-name": "team"})
    before = [flavors[0], queued, deployment("web", gpus=1), deployment("typo", node_selector={"pool": "a"})]
    after = [flavors[1], queued, deployment("web", gpus=1, replicas=30), deployment("typo", node_selector={"pol": "a"})]
    pools = planned(before, [*after, deployment("new", node_selector={"zone": "z"})]).pools
    assert {key for pool in pools for key in pool.labels} == {"right", "pool", "zone"}
    assert int(pools[0].resources["nvidia.com/gpu"]) > 30


def cron(image):
    return kinds.CRON_JOB.new(
        "night", spec={"schedule": "@daily", "jobTemplate": {"spec": job("x", image=image)["spec"]}}
    )


@pytest.mark.parametrize(
    ("before", "after", "asked"),
    [
        (deployment("web"), deployment("web", image="new"), ["roll"]),
        (deployment("web"), deployment("web", replicas=3), ["scale"]),
        (deployment("web"), deployment("web", replicas=0), ["stop"]),
        (job("web"), merged(job("web"), {"spec": {"suspend": True}}), ["stop"]),
        (deployment("web"), merged(deployment("web"), {"metadata": {"labels": {"a": "b"}}}), []),
        (deployment("web"), merged(deployment("web"), {"metadata": {"namespace": None}}), []),
        (deployment("web"), deployment("other"), ["prune", "add"]),
        (cron("old"), cron("new"), []),
    ],
)
def test_what_a_change_asks(planned, before, after, asked):
    assert list(planned([before], [after]).change.asked().values()) == asked


def test_a_to_with_no_workloads_keeps_them_and_their_namespace(planned):
    before = [kinds.NAMESPACE.new("a"), deployment("web", namespace="a"), CONF]
    assert [*map(key_of, planned(before, [HIGH]).change.pruned)] == [key_of(CONF)]


def test_a_changed_field_is_listed_and_a_value_only_if_it_may_be_shown(planned):
    before, after = (web({"image": f"web:{n}", "args": [f"LEAK-{n}"]}) for n in (1, 2))
    assert planned([before], [after]).changed_manifests[0].fields == [
        "spec.template.spec.containers[0].args: changed",
        'spec.template.spec.containers[0].image: "web:1" → "web:2"',
    ]


@pytest.mark.parametrize(
    ("before", "after", "listed"),
    [
        (web(nodeName="gpu-0"), web(nodeName="gpu-0"), []),
        (web(nodeName="gpu-0"), web(), []),
        (web(nodeName="gpu-0"), web(nodeName="gpu-o"), [("untested", WEB)]),
        (web(), web(nodeName="gpu-0"), [("untested", WEB)]),
    ],
)
def test_a_new_node_name_does_not_pass_because_it_is_taken_out_here(planned, before, after, listed):
    assert found(planned([before], [after])) == listed
