"""What the files alone show."""

from types import SimpleNamespace

import pytest
import yaml

from gpurepro.addons.kueue.component import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from gpurepro.addons.lws import leader_worker_set
from gpurepro.model import Kind, kinds
from gpurepro.model.builders import deployment, job, stateful_set
from gpurepro.objects import merged
from gpurepro.upgrade.history import Asked
from gpurepro.upgrade.names import key_of
from gpurepro.upgrade.plan import plan_of
from gpurepro.upgrade.route import stop_from_file
from gpurepro.upgrade.steps import applying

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


@pytest.mark.parametrize(
    ("spec", "rolls", "has_new_strategy"),
    [
        ({"revisionHistoryLimit": 3}, False, False),
        ({"strategy": {"type": "Recreate"}}, False, True),
        ({"template": {"metadata": {"annotations": {"restarted": "now"}}}}, True, False),
    ],
)
def test_only_what_replaces_pods_excuses_a_restart(planned, spec, rolls, has_new_strategy):
    change = planned([web()], [merged(web(), {"spec": spec})]).change
    assert (change.asked()[WEB] is Asked.ROLL, WEB in change.with_new_strategy) == (rolls, has_new_strategy)


def mounting(name, **more):
    return web(volumes=[{"name": "v", "configMap": {"name": name, **more}}])


def reading(key):
    return web({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "conf", "key": key}}}]})


def with_secret(name):
    return web({"envFrom": [{"secretRef": {"name": name}}]})


def with_scratch(storage_class):
    return web(
        volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": storage_class}}}}]
    )


FAST = kinds.STORAGE_CLASS.new("fast")
CONF = kinds.CONFIG_MAP.new("conf", data={"a": "1"})
OLD = deployment("old")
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
        ([CONF, web()], [CONF, reading("b")], "stuck"),
        ([CONF, OLD], [CONF, OLD, reading("a")], None),
        ([CONF, OLD], [CONF, OLD, reading("b")], "stuck"),
        ([OLD], [CONF | {"data": {}}, OLD, reading("filled-in")], "untested"),
        ([OLD], [OLD, mounting("forgotten")], "untested"),
        ([OLD], [OLD, with_secret("elsewhere")], None),
        ([OLD], [OLD, kinds.SECRET.new("token"), with_secret("tokenn")], "untested"),
        ([HIGH, web(priorityClassName="high")], [HIGH, web(priorityClassName="hihg")], "stuck"),
        ([HIGH, web(priorityClassName="high")], [web(priorityClassName="system-node-critical")], None),
        ([kinds.SECRET.new("token"), with_secret("token")], [VAULT, with_secret("token")], None),
        ([VAULT, with_secret("token")], [with_secret("token")], "stuck"),
        ([web(nodeSelector={"pool": "a"})], [web(nodeSelector={"pol": "a"})], "stuck"),
        ([web()], [web(nodeSelector={"zone": "z"})], "untested"),
        ([web(nodeSelector={"pool": "a"})], [web()], None),
        ([deployment("web", gpus=1)], [deployment("web", resources={"nvidia.com/gpus": 1})], "stuck"),
        ([web()], [deployment("web", resources={"rdma/hca": 1})], "untested"),
        ([FAST, with_scratch("fast")], [with_scratch("fast")], "stuck"),
        ([FAST, with_scratch("fast")], [FAST, with_scratch("fats")], "stuck"),
        ([with_scratch("elsewhere")], [with_scratch("elsewhere")], None),
    ],
)
@pytest.mark.parametrize("stack", [{}, {"nodes": NODES}], ids=["derived", "given"])
def test_what_nothing_meets_is_harm_if_it_replaces_what_was_met(planned, before, after, listed, stack):
    assert found(planned(before, after, **stack)) == ([(listed, WEB)] if listed else [])


@pytest.mark.parametrize(
    ("pruned", "user"),
    [
        (
            FAST,
            merged(stateful_set("db"), {"spec": {"volumeClaimTemplates": [{"spec": {"storageClassName": "fast"}}]}}),
        ),
        (kinds.SERVICE.new("peers"), merged(stateful_set("db"), {"spec": {"serviceName": "peers"}})),
        (kinds.SECRET.new("pull"), kinds.SERVICE_ACCOUNT.new("runner", imagePullSecrets=[{"name": "pull"}])),
        (kinds.VOLUME.new("disk"), kinds.CLAIM.new("data", spec={"volumeName": "disk"})),
    ],
)
def test_references_from_outside_a_pod_count_too(planned, pruned, user):
    assert found(planned([pruned, user, web()], [user, web()])) == [("stuck", str(key_of(user)))]


def tolerating(*keys, **fields):
    return [{"key": key, "operator": "Exists", **fields} for key in keys]


@pytest.mark.parametrize(
    ("before", "after", "listed"),
    [
        (tolerating("gpu"), tolerating("gup"), "stuck"),
        (tolerating("gpu"), [], "untested"),
        (tolerating("gpu"), tolerating("gpu", operator="Equal", value="present"), "untested"),
        (tolerating("gpu"), tolerating("spot", "gpu", effect="NoSchedule"), None),
        (tolerating("gpu"), [{"operator": "Exists"}], None),
        (tolerating("node.kubernetes.io/not-ready"), [], None),
        (tolerating("node-role.kubernetes.io/master"), tolerating("node-role.kubernetes.io/control-plane"), None),
    ],
)
def test_a_toleration_shows_a_taint_unless_the_nodes_are_given(planned, before, after, listed):
    sides = [web(tolerations=before)], [web(tolerations=after)]
    assert found(planned(*sides)) == ([(listed, WEB)] if listed else [])
    assert found(planned(*sides, nodes=NODES)) == []


def test_a_toleration_may_move_to_a_flavor_and_is_missed_there(planned):
    plain, lenient = (FLAVOR.new("f", spec={"tolerations": each}) for each in ([], tolerating("gpu")))
    assert found(planned([plain, web(tolerations=tolerating("gpu"))], [lenient, web()])) == []
    newcomer = merged(deployment("new"), {"spec": {"template": {"spec": {"tolerations": tolerating("gpu")}}}})
    assert found(planned([lenient, web()], [plain, web(), newcomer])) == [("untested", "ResourceFlavor f")]


def test_a_toleration_is_missed_beside_a_selector_that_is_only_dropped(planned):
    assert found(planned([web(tolerations=tolerating("gpu"), nodeSelector={"pool": "a"})], [web(tolerations=[])])) == [
        ("untested", WEB)
    ]


def test_a_claim_that_is_bound_outlives_its_class(planned):
    claim = kinds.CLAIM.new("data", spec={"storageClassName": "fast"})
    assert found(planned([FAST, claim, web()], [claim, web()])) == []
    assert found(planned([FAST, web()], [claim, web()])) == [("stuck", "PersistentVolumeClaim default/data")]


def test_a_namespace_that_from_was_given_gets_no_label_from_to(planned):
    def queues(selector):
        pool = CLUSTER_QUEUE.new("pool", spec={"namespaceSelector": selector})
        return [pool, LOCAL_QUEUE.new("q", spec={"clusterQueue": "pool"}), web()]

    plan = planned(queues({}), [*queues({"matchLabels": {"taem": "ml"}}), CONF])
    assert applying._stand_ins(plan.change, SimpleNamespace(stack=plan.stacks[-1], artifacts=None)) == []


@pytest.mark.parametrize(
    ("resource", "before", "after", "listed"),
    [
        ("nvidia.com/gpu", 1, 8, False),
        ("nvidia.com/gpu", 8, 80, True),
        ("memory", "64Gi", "96Gi", False),
        ("memory", "64Gi", "64Ti", True),
    ],
)
def test_derived_nodes_do_not_vouch_for_a_pod_of_any_size(planned, resource, before, after, listed):
    sides = ([deployment("web", resources={resource: amount})] for amount in (before, after))
    assert found(planned(*sides)) == [("untested", WEB)] * listed


def test_a_namespace_that_to_writes_down_keeps_the_label_that_it_gets_elsewhere(planned):
    selecting = CLUSTER_QUEUE.new("pool", spec={"namespaceSelector": {"matchLabels": {"team": "ml"}}})
    before = [selecting, LOCAL_QUEUE.new("q", "ml", spec={"clusterQueue": "pool"}), web()]
    [added] = planned(before, [*before, kinds.NAMESPACE.new("ml", labels={"cost": "42"})]).change.added
    assert added["metadata"]["labels"] == {"team": "ml", "cost": "42"}


@pytest.mark.parametrize(
    ("written", "applied"),
    [({"paused": True}, None), ({"minReadySeconds": 60}, 1), ({"minReadySeconds": 900}, 900)],
)
def test_a_rollout_is_not_put_off_unless_that_would_be_refused(planned, written, applied):
    plan = planned([web()], [merged(web(), {"spec": written})])
    [spec] = [obj["spec"] for obj in plan.change.after.values()]
    assert (spec.get(*written), [each.what for each in plan.changed_manifests]) == (applied, [WEB])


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


def service(name="api", app="web", **targets):
    ports = [{"port": int(port[1:]), "targetPort": target} for port, target in targets.items()]
    return kinds.SERVICE.new(name, spec={"ports": ports} | ({"selector": {"app": app}} if app else {}))


def listening(*names):
    return web({"ports": [{"name": name, "containerPort": 8000 + at} for at, name in enumerate(names)]})


TWO_PORTS = service(p80="http", p90="metrics")


@pytest.mark.parametrize(
    ("before", "after", "stuck"),
    [
        ([TWO_PORTS, listening("http", "metrics")], [TWO_PORTS, listening("api", "metrics")], "api"),
        ([TWO_PORTS, listening("http")], [TWO_PORTS, listening("http", "other")], None),
        ([TWO_PORTS, listening("http")], [service(p80="api"), listening("api")], None),
        ([service(), web()], [service(app=None), web()], "api"),
        ([service(), web()], [service(app=None), kinds.ENDPOINTS.new("api"), web()], None),
        ([service(p80=80), web()], [service("new", "wbe", p80=80), web()], "new"),
        ([service(p80=80), web()], [service("unrelated", "operator", p90=90), web()], None),
        ([service(), web()], [service("new"), service("outside", "operator"), web()], None),
    ],
)
def test_a_service_keeps_pods_behind_each_port(planned, before, after, stuck):
    assert found(planned(before, after)) == ([("stuck", f"Service default/{stuck}")] if stuck else [])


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
        (leader_worker_set("group", size=2), leader_worker_set("group", size=4), ["roll"]),
        (leader_worker_set("group", groups=1), leader_worker_set("group", groups=2), ["scale"]),
    ],
)
def test_what_a_change_asks(planned, before, after, asked):
    assert list(planned([before], [after]).change.asked().values()) == asked


def test_drills_submit_a_cron_jobs_next_job_as_to_has_it(planned):
    [made] = planned([cron("old")], [cron("new")]).change.next_jobs.values()
    assert made["spec"]["template"]["spec"]["containers"][0]["image"] == "new"


def test_a_suspended_cron_job_has_no_pods_to_lose(planned):
    suspended = merged(cron("old"), {"spec": {"suspend": True}})
    change = planned([cron("old")], [suspended]).change
    assert (change.backwards().idle, change.idle, change.next_jobs) == (set(), {"CronJob default/night"}, {})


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
