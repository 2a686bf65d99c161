"""`gpurepro drill` and its files, with no cluster."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from commands import gpurepro
from gpurepro.addons import lws
from gpurepro.drill import Broken, Step
from gpurepro.drill.earning import Case
from gpurepro.drill.emitting import Emitted, scenario_files
from gpurepro.drill.item import ItemRun
from gpurepro.drill.order import Item, Order
from gpurepro.drill.sharing import shareable
from gpurepro.errors import Exit
from gpurepro.experiment import Act, Outcome
from gpurepro.model.builders import job
from gpurepro.model.kinds import CONFIG_MAP, CRD, SECRET
from gpurepro.objects import merged
from gpurepro.replay.deploying import Deployed
from gpurepro.report import merge_folders, write_reports
from gpurepro.results import Run
from gpurepro.results.drill import Finding, Part, Saved, StackUsed
from gpurepro.results.files import save_run
from gpurepro.results.folder import ResultsFolder
from gpurepro.scenario.catalogue import scenarios_in
from gpurepro.stack import Stack, with_settings

HISTORIES = Path(__file__).parents[1] / "experiment" / "histories"
STALE, SOUND = (HISTORIES / f"resumed-on-{version}.json" for version in ("1.33.4", "1.31.4"))
MARKUP = "<script>alert(1)</script>"
FINDING = Finding(
    rule="status-agrees", stack="a.yaml", object="Job default/train", steps=["suspend default/train"], seen=MARKUP
)


def drill_json(folder):
    return json.loads((folder / "drill.json").read_text())


def written(path, name="item", *, findings=(), finished=True, **run):
    """A folder as one shard of a drill leaves it."""
    folder, evidence = ResultsFolder.begin(path), f"evidence/drill/{name}"
    part = Part(
        name=name,
        title=name,
        seed=7,
        stacks=[StackUsed(name="a.yaml", versions={"kubernetes": "1.33.4"})],
        is_finished=finished,
        operations={"suspend": 1},
        findings=[each.model_copy(update={"evidence": "trial-1"}) for each in findings],
        histories=[Saved(stack="a.yaml", file="history-a.json")],
    )
    folder.save(f"{evidence}/part.json", part)
    folder.write(f"{evidence}/history-a.json", STALE.read_text())
    folder.write(f"{evidence}/trial-1/scenario.py", f"# {name}\n")
    save_run(folder, results := Run(results=[part.row(evidence, "kwok")], **run))
    write_reports(folder, results)
    return path


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["stack.yaml", "--only", "delete-pdo"], "delete-pod"),
        (["stack.yaml", "--only", "unsuspend"], "applies to nothing"),
        (["stack.yaml", "stack.yaml", "stack.yaml"], "one stack to drill, or two"),
        (["idle.yaml"], "no workload to drill"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_verdict(tmp_path, arguments, complaint):
    for name, obj in (("stack", job("train")), ("idle", CONFIG_MAP.new("settings"))):
        (tmp_path / f"{name}.json").write_text(json.dumps(obj))
        (tmp_path / f"{name}.yaml").write_text(f"{{kubernetes: 1.34.3, manifests: {name}.json}}")
    done = gpurepro("drill", *arguments, "--offline", "--out", "out", cwd=tmp_path)
    assert (done.returncode, complaint in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert drill_json(tmp_path / "out")["verdict"] == "unknown"


def test_saved_histories_are_judged_and_compared_again():
    done = gpurepro("drill", "--history", STALE, "--history", SOUND)
    assert done.returncode == 1
    assert "status-agrees: Job default/train" in done.stdout
    assert "differs: Job default/train" in done.stdout


def test_histories_of_other_steps_do_not_pass_for_alike(tmp_path):
    (other := tmp_path / "other.json").write_text(SOUND.read_text().replace('"suspend"', '"relabel"'))
    done = gpurepro("drill", "--history", SOUND, "--history", other)
    assert (done.returncode, "could not be compared" in done.stdout) == (3, True)


def test_an_object_whose_operator_does_not_run_is_untested(tmp_path):
    versions = [{"name": "v1", "served": True, "storage": True}]
    names = {"kind": "Sweep", "plural": "sweeps"}
    crd = CRD.new("sweeps.a.test", spec={"group": "a.test", "names": names, "scope": "Cluster", "versions": versions})
    deployed = Deployed(
        applied=[job("train"), crd, {"apiVersion": "a.test/v1", "kind": "Sweep", "metadata": {"name": "grid"}}]
    )
    item = Item("item", "item", (), judges_start=True)
    run = ItemRun(Order(None, {}, ResultsFolder.begin(tmp_path / "out").path, [], [item]), item, None, None)
    run._note_start(
        "a.yaml", SimpleNamespace(experiment=SimpleNamespace(deployed=deployed), cluster=SimpleNamespace(addons=[]))
    )
    assert [each.what for each in run.part.untested] == ["Sweep grid"]


def test_an_interrupted_drill_keeps_its_findings_and_is_never_clean(tmp_path):
    assert drill_json(written(tmp_path / "done"))["verdict"] == "clean"
    assert drill_json(written(tmp_path / "killed", finished=False))["verdict"] == "unknown"
    assert drill_json(written(tmp_path / "stopped", interrupted=True))["verdict"] == "unknown"
    kept = drill_json(written(tmp_path / "kept", findings=[FINDING], finished=False, interrupted=True))
    assert (kept["verdict"], kept["findings"][0]["scenario"]) == ("found", "findings/1/scenario.py")


def test_shards_merge_into_one_drill_with_each_fault_once(tmp_path):
    longer = FINDING.model_copy(update={"steps": ["relabel default/train", *FINDING.steps]})
    shards = [
        written(tmp_path / "1", "long", findings=[longer], shard=(1, 2)),
        written(tmp_path / "2", "short", findings=[FINDING], shard=(2, 2)),
    ]
    assert merge_folders(shards, tmp_path / "all").exit_code is Exit.SURPRISE
    merged_drill = drill_json(tmp_path / "all")
    assert (merged_drill["operations"], len(merged_drill["findings"])) == ({"suspend": 2}, 1)
    assert (tmp_path / "all" / "findings" / "1" / "scenario.py").read_text() == "# short\n"


@pytest.mark.cluster
def test_a_shard_with_no_item_is_no_error(tmp_path):
    (stack := tmp_path / "stack.yaml").write_text("kubernetes: 1.34.3\n")
    done = gpurepro("drill", stack, "--shard", "99/99", "--out", tmp_path / "out")
    assert (done.returncode, drill_json(tmp_path / "out")["shard"]) == (0, [99, 99]), done.stderr
    assert "only shard 99 of 99" in done.stdout


def test_a_missing_shard_makes_a_merge_unknown(tmp_path):
    assert merge_folders([written(tmp_path / "1", shard=(1, 2))], tmp_path / "all").exit_code is Exit.NO_ANSWER
    assert drill_json(tmp_path / "all")["verdict"] == "unknown"


def test_the_page_draws_the_history_and_keeps_text_as_text(tmp_path):
    page = (written(tmp_path / "out", findings=[FINDING]) / "report.html").read_text()
    assert MARKUP not in page
    assert page.index(">start<") < page.index(">suspend<") < page.index(">resume<")
    assert 'target broken" title="1 pod is ready' in page


def test_a_findings_manifests_hold_no_credential_and_all_that_controllers_read():
    container = {"name": "main", "image": "user:marker-1@registry.test/a:1", "args": ["--key=marker-2"]}
    container |= {"env": [{"name": "TOKEN", "value": "marker-3"}], "resources": {"limits": {"nvidia.com/gpu": 1}}}
    marks = {
        "annotations": {"note": "marker-4", "kueue.x-k8s.io/job-min-parallelism": "2"},
        "labels": {"k": "marker-5"},
    }
    template = {"metadata": marks, "spec": {"containers": [container], "restartPolicy": "Never"}}
    policy = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}]}
    jobs = {"name": "workers", "template": {"spec": {"template": template, "podFailurePolicy": policy}}}
    custom = {"apiVersion": "example.test/v1", "kind": "Sweep", "metadata": {"name": "grid"}}
    objects = [
        merged(job("train"), {"metadata": marks, "spec": {"template": template, "podFailurePolicy": policy}}),
        custom | {"spec": {"jobs": [jobs], "entrypoint": "run --key marker-6", "order": "InOrder"}},
        lws.leader_worker_set("llama", groups=2, size=2, gpus=1),
        SECRET.new("key", stringData={"key": "marker-7"}),
        CONFIG_MAP.new("settings", data={"key": "marker-8"}),
    ]
    train, sweep, llama, *_ = shared = shareable(objects)
    assert "marker" not in yaml.safe_dump(shared)
    assert train["metadata"]["annotations"] == {"kueue.x-k8s.io/job-min-parallelism": "2"}
    assert (
        train["spec"]["podFailurePolicy"] == sweep["spec"]["jobs"][0]["template"]["spec"]["podFailurePolicy"] == policy
    )
    assert (sweep["spec"]["order"], sweep["spec"]["jobs"][0]["name"]) == ("InOrder", "workers")
    assert llama == objects[2]


def test_an_emitted_scenario_loads_whatever_text_it_quotes(tmp_path):
    config = {"waitForPodsReady": {"timeout": "5m"}, "token": "marker"}
    addons = {"kueue": {"version": "0.17.0", "config": config}}
    stack = Stack.model_validate({"kubernetes": "1.34.3", "addons": addons, "nodes": [{"name": "a", "gpu": "H100"}]})
    steps = (Step("delete", "Job a/b", with_next=True), Step("submit", "Job a/b"))
    watched = Broken("recovers", "Job a/b", "pods")
    emitted = Emitted("finding/recovers", "It breaks", 'it said """\nraise SystemExit \\', "It holds.", watched)
    acts = [Act(step, Outcome.DONE) for step in steps]
    files = scenario_files(emitted, stack, Case(frozenset(), steps), [job("b")], acts, 0, set())
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    [scenario] = scenarios_in(tmp_path / "scenario.py")
    assert (scenario.steps, scenario.watched, scenario.nodes) == (steps, watched, stack.nodes)
    assert (scenario.addon_names(), scenario.setup) == (
        ["kueue"],
        {"kueue.config": {"waitForPodsReady": {"timeout": "5m"}}},
    )
    [affected] = scenario.affected
    assert affected.covers(stack)
    assert not affected.covers(with_settings(stack, {"kueue": "0.19.1"}))
