"""Real upgrades, with no help from scenarios."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from commands import gpurepro
from gpurepro.addons import kueue
from gpurepro.addons.lws import leader_worker_set
from gpurepro.model.builders import deployment, job, stateful_set
from gpurepro.model.kinds import CRON_JOB, Kind
from gpurepro.objects import merged
from gpurepro.stack import default_stack
from gpurepro.stack.captured import STATE

pytestmark = pytest.mark.long

SERVING = str(Path(__file__).parent / "platform" / "serving")
CONTROLLER = "Deployment lws-system/lws-controller-manager"
PLAIN, SPLIT = ["serving/plain-0", "serving/plain-0-1"], ["serving/split-0", "serving/split-0-1"]


def rehearse(tmp_path, before, after, manifests=(), flags=("--no-drills",)):
    for name, stack in (("from", before | {"manifests": list(manifests)}), ("to", after)):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump({"kubernetes": "1.34.3"} | stack))
    done = gpurepro("upgrade", "from.yaml", "to.yaml", "--no-scenarios", *flags, "--out", "out", cwd=tmp_path)
    found = json.loads((tmp_path / "out" / "upgrade.json").read_text())
    assert done.returncode == {"safe": 0, "harmful": 1, "unknown": 3}[found["verdict"]], done.stderr
    return found


def lws(version, **settings):
    return {"addons": {"lws": {"version": version, **settings}}}


@pytest.mark.parametrize(
    ("before", "after", "restarted"),
    [("0.5.0", "0.6.0", SPLIT), ("0.7.0", "0.8.0", PLAIN + SPLIT), ("0.7.0", "0.10.0", []), ("0.10.0", "0.10.0", [])],
)
def test_just_the_pods_that_were_replaced_are_named(tmp_path, before, after, restarted):
    found = rehearse(tmp_path, lws(before), lws(after), [SERVING])
    assert (found["untested"], found["stuck"], found["restarted"]) == ([], [], restarted)
    assert len(found["watched"]) == 2
    by_hand = [CONTROLLER] if before == "0.7.0" else []
    assert [each["what"] for each in found["rejected"]] == by_hand
    assert found["verdict"] == ("harmful" if restarted or by_hand else "safe")
    assert "PersistentVolumeClaim serving/weights is an empty stand-in" in found["modelled"]


def test_a_step_by_hand_is_safe_once_it_is_accepted(tmp_path):
    to = lws("0.10.0") | {"accept": [{"what": CONTROLLER, "because": "our runbook deletes it first"}]}
    found = rehearse(tmp_path, lws("0.7.0"), to, [SERVING], flags=())
    assert (found["verdict"], [each["what"] for each in found["cleared"]]) == ("safe", [CONTROLLER])


def test_a_new_minor_drains_a_stateful_set_and_restarts_nothing(tmp_path):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(stateful_set("db", replicas=2, gpus=1)))
    found = rehearse(tmp_path, {"kubernetes": "1.33.4"}, {}, ["mine.yaml"], flags=())
    assert (found["verdict"], found["restarted"], found["rollback"]["outcome"]) == ("safe", [], "none")
    assert found["drained"] == [{"what": "StatefulSet default/db", "evictions": 2, "starts_again": 2}]


def test_a_group_that_only_a_drill_shows_to_be_broken_is_harm(tmp_path):
    site, group = SimpleNamespace(stack=default_stack()), leader_worker_set("group", gpus=1)
    group["metadata"]["labels"] = {kueue.QUEUE_LABEL: kueue.builders.QUEUE}
    objects = [kueue.flavor(site), kueue.cluster_queue(site, gpus=2), kueue.local_queue(site), group]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump_all(objects))
    before, after = ({"addons": {"kueue": version, "lws": "0.10.0"}} for version in ("0.17.0", "0.19.1"))
    found = rehearse(tmp_path, before, after, ["mine.yaml"], flags=())
    assert ({each["what"] for each in found["regressed"]}, found["restarted"]) == (
        {"LeaderWorkerSet default/group"},
        [],
    )


def regressed_by(tmp_path, was, will_be, **stack):
    for name, objects in (("was", was), ("will-be", will_be)):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump_all(objects))
    stack["nodes"] = [{"name": "gpu", "gpu": "H100", "count": 2, "taints": []}]
    found = rehearse(tmp_path, stack, stack | {"manifests": ["will-be.yaml"]}, ["was.yaml"], flags=())
    assert found["untested"] == []
    return {each["what"]: each["reason"] for each in found["regressed"]}


def test_a_strategy_that_would_wedge_the_next_rollout_is_harm(tmp_path):
    was, will_be = (
        merged(
            deployment("web", replicas=2, gpus=8), {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": most}}}}
        )
        for most in (1, 0)
    )
    assert "its rollout never ends" in regressed_by(tmp_path, [was], [will_be])["Deployment default/web"]


def test_preemption_is_tried_at_a_priority_that_no_manifest_uses(tmp_path):
    site = SimpleNamespace(stack=default_stack())
    urgent = kueue.builders.priority_class(site, "urgent", 1000)
    same, queue = [kueue.flavor(site), kueue.local_queue(site), urgent], kueue.cluster_queue(site, gpus=8)
    preempting, sweep = (
        merged(queue, {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}),
        kueue.job("sweep", gpus=8),
    )
    found = regressed_by(tmp_path, [*same, preempting, sweep], [*same, queue, sweep], addons={"kueue": "0.19.1"})
    assert "submit-copy-at default/sweep urgent" in found["Job default/sweep"]


def test_an_upgrade_that_is_safe_by_manifests_deletes_everything_by_helm(tmp_path):
    found = rehearse(tmp_path, lws("0.7.0", helm={}), lws("0.10.0", helm={}), [SERVING])
    assert found["verdict"] == "harmful"
    assert {"LeaderWorkerSet serving/plain", "Pod serving/split-0-1"} <= set(found["deleted"])


def test_what_never_ran_or_was_never_accepted_is_untested_not_harm(tmp_path):
    monitor = {"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "m"}}
    objects = [job("runs"), deployment("off", replicas=0), job("<b>bad</b>"), monitor]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump_all(objects))

    found = rehearse(tmp_path, {"kubernetes": "1.30.3"}, {"kubernetes": "1.31.4"}, ["mine.yaml"])

    reasons = {each["what"]: each["reason"] for each in found["untested"]}
    assert (found["verdict"], found["watched"], len(reasons)) == ("unknown", ["Job default/runs"], 1)
    assert reasons["Job default/<b>bad</b>"].startswith("FROM itself rejects it")
    assert [each["what"] for each in found["inert"]] == ["ServiceMonitor m"]
    assert "<b>bad" not in (tmp_path / "out" / "report.html").read_text()


def test_what_tos_manifests_change_is_tried_on_the_live_objects_and_afresh(tmp_path):
    rolls, reselected = deployment("rolls", image="new"), deployment("reselected")
    for labels in (reselected["spec"]["selector"]["matchLabels"], reselected["spec"]["template"]["metadata"]["labels"]):
        labels["tier"] = "new"
    nowhere, lacking = {"no": "node"}, job("lacking")
    lacking["spec"]["template"]["spec"]["serviceAccountName"] = "only-in-to"
    was = [deployment("rolls"), deployment("reselected"), job("ahead", gpus=8), job("behind", gpus=8)]
    will_be = [rolls, reselected, job("ahead", gpus=8), job("behind", gpus=8, node_selector=nowhere), lacking]
    for name, objects in (("was", was), ("will-be", will_be)):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump_all(objects))
    nodes = [{"name": "gpu", "gpu": "A100"}, {"name": "cpu"}]

    found = rehearse(tmp_path, {"nodes": nodes}, {"manifests": ["will-be.yaml"]}, ["was.yaml"])

    assert ([name.split("-")[0] for name in found["intended"]], found["restarted"]) == (["default/rolls"], [])
    assert [each["what"] for each in found["rejected"]] == ["Deployment default/reselected"]
    assert [each["what"] for each in found["untested"]] == ["Job default/behind"]
    assert "ServiceAccount default/only-in-to is an empty stand-in" in found["modelled"]


@pytest.mark.parametrize(("key", "verdict"), [(kueue.QUEUE_LABEL, "safe"), ("kueue.x-k8s.io/queue_name", "harmful")])
def test_a_cron_jobs_next_run_is_drilled_beside_idle_and_slow_workloads(tmp_path, key, verdict):
    def cron_job(name, label, image, **spec):
        template = {
            "metadata": {"labels": {label: kueue.builders.QUEUE}},
            "spec": job(name, gpus=1, image=image)["spec"],
        }
        return CRON_JOB.new(name, spec={"schedule": "@daily", "jobTemplate": template, **spec})

    def slow(image):
        return merged(deployment("slow", replicas=2, image=image), {"spec": {"minReadySeconds": 90}})

    site = SimpleNamespace(stack=default_stack())
    queues = [kueue.flavor(site), kueue.cluster_queue(site, gpus=1), kueue.local_queue(site)]
    retired = cron_job("retired", kueue.QUEUE_LABEL, "old", suspend=True)
    was = [*queues, cron_job("night", kueue.QUEUE_LABEL, "old"), retired, slow("old")]
    for name, objects in (("was", was), ("will-be", [*queues, cron_job("night", key, "new"), slow("new")])):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump_all(objects))
    stack = {"addons": {"kueue": "0.19.1"}}
    found = rehearse(tmp_path, stack, stack | {"manifests": ["will-be.yaml"]}, ["was.yaml"], flags=())
    assert (found["verdict"], found["untested"], found["deleted"]) == (verdict, [], [])


def test_a_controller_that_refuses_its_configuration_is_harm(tmp_path):
    found = rehearse(tmp_path, lws("0.10.0"), lws("0.10.0", config={"noSuchSetting": True}))
    assert found["verdict"] == "harmful"
    assert "noSuchSetting" in found["failure"]


def test_kueue_is_upgraded_under_work_that_is_admitted_and_work_that_waits(tmp_path):
    cluster = SimpleNamespace(stack=default_stack())
    queues = [kueue.flavor(cluster), kueue.cluster_queue(cluster, gpus=1), kueue.local_queue(cluster)]
    jobs = [kueue.job("admitted", gpus=1), kueue.job("waiting", gpus=1)]
    jobs[1]["metadata"]["annotations"] = {STATE: "waiting"}  # Jobs of the same second have no order
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump_all([*queues, *jobs]))

    found = rehearse(tmp_path, {"addons": {"kueue": "0.17.0"}}, {"addons": {"kueue": "0.19.1"}}, ["mine.yaml"])

    assert (found["verdict"], found["watched"], found["untested"]) == ("safe", ["Job default/admitted"], [])
    assert (found["actions"][0]["workloads"], "waitForPodsReady" in found["actions"][0]["patch"]) == (
        ["Job default/admitted", "Job default/waiting"],
        True,
    )
    assert any(each["setting"].startswith("waitForPodsReady") for each in found["changed_defaults"])
    after = json.loads((tmp_path / "out" / "evidence" / "upgrade" / "after" / "objects.json").read_text())["items"]
    suspended = {obj["metadata"]["name"]: obj["spec"]["suspend"] for obj in after if obj["kind"] == "Job"}
    assert suspended == {"admitted": False, "waiting": True}


def test_work_that_a_resource_quota_held_back_gets_its_turn(tmp_path):
    limit = Kind("v1", "ResourceQuota").new("one-pod", "default", spec={"hard": {"pods": "1"}})
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump_all([limit, deployment("first"), deployment("second")]))
    found = rehearse(tmp_path, {}, {}, ["mine.yaml"])
    assert (found["verdict"], len(found["watched"]), found["untested"]) == ("safe", 1, [])
