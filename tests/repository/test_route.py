"""From the arguments of `upgrade`, `init` and `--stack` to stacks."""

from pathlib import Path

import pytest
import yaml

from commands import gpurepro
from gpurepro.artifacts import Artifacts
from gpurepro.cli.route import route_of
from gpurepro.errors import BadInput
from gpurepro.repository.loading import Loader, objects_in
from gpurepro.repository.samples import with_sample_work
from gpurepro.repository.saving import save_stack
from gpurepro.runner.request import Target
from gpurepro.upgrade.plan import plan_of
from gpurepro.upgrade.route import ignored_along
from platforms import (
    application,
    commit,
    git,
    helm_release,
    job,
    managing,
    manifest,
    platform,
    queued_job,
    queues,
    write,
)


def route(*paths, git=None, sets=(), froms=()):
    return route_of(paths, Artifacts(), revisions=git, kubeconfig=None, sets=sets, froms=froms, variables=())


def versions(stops, component="lws"):
    return [stop.stack.versions[component] for stop in stops]


def at(version):
    return platform("flux", "lws", version, [job()])


@pytest.fixture
def history(tmp_path):
    """main has 0.5.0 and then 0.6.0; `topic` parts from the first with 0.7.0; the working tree has 0.8.0."""
    root = commit(tmp_path / "platform", at("0.5.0"))
    git(root, "branch", "topic")
    commit(root, at("0.6.0"))
    git(root, "checkout", "topic")
    return write(commit(root, at("0.7.0")), at("0.8.0"))


def test_a_link_leads_where_it_did_at_that_revision(tmp_path):
    releases = {f"{name}/all.yaml": [*helm_release("lws", name), job()] for name in ("0.7.0", "0.10.0")}
    link = write(tmp_path / "platform", releases) / "prod"
    link.symlink_to("0.7.0")
    commit(link.parent, {})
    link.unlink()
    link.symlink_to("0.10.0")
    assert versions(route(link, git="main")) == ["0.7.0", "0.10.0"]


def test_a_submodule_that_is_not_checked_out_is_untested(tmp_path):
    root = commit(tmp_path / "platform", {"prod/job.yaml": job(), "other/job.yaml": job()})
    (root / "prod/queues").mkdir()
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},prod/queues")
    git(root, "commit", "--message=submodule")
    for folder, untested in (("prod", ["prod/queues"]), ("other", [])):
        assert [[each.what for each in stop.stack.assumed] for stop in route(root / folder, git="main")] == [
            untested
        ] * 2


def test_a_folders_own_stack_file_counts_with_a_byte_order_mark(read):
    assert (
        read({"job.yaml": job(), "stack.yaml": "\ufeffplatform: .\nkubernetes: 1.33.4\n"}).stack.kubernetes.version
        == "1.33.4"
    )


@pytest.mark.parametrize(
    ("revisions", "expected"),
    [("main", ["0.6.0", "0.8.0"]), ("main..topic", ["0.6.0", "0.7.0"]), ("main...", ["0.5.0", "0.7.0"])],
)
def test_git_compares_revisions_and_writes_nothing(history, revisions, expected):
    def everything():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in history.rglob("*") if path.is_file()}

    before = everything()
    stops = route(history / "prod", git=revisions, sets=["kubernetes=1.33"])
    assert (versions(stops), versions(stops, "kubernetes")) == (expected, ["1.33", "1.33"])
    assert [stop.origin.modified for stop in stops] == [False, revisions == "main"]
    assert stops[1].origin.commit == git(history, "rev-parse", "HEAD")
    assert stops[0].origin.files == ["apps/work.yaml", "infra/release.yaml", "prod/sync.yaml"]
    assert everything() == before


def test_git_runs_no_filter_or_hook(history):
    ran = f"touch {history}/ran"
    write(history, {".git/info/attributes": "* filter=mark\n"})
    for key in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"):
        git(history, "config", key, ran)
    route(history / "prod", git="main")
    assert not (history / "ran").exists()


@pytest.mark.parametrize("revision", ["mian", "--all", "main..nowhere", "main:prod", ""])
def test_an_unknown_revision_is_named(history, revision):
    with pytest.raises(BadInput, match="--git: unknown revision"):
        route(history / "prod", git=revision)


def test_a_folder_that_is_new_has_nothing_to_be_compared_with(history):
    with pytest.raises(BadInput, match="does not exist at main"):
        route(write(history, {"new/job.yaml": job()}) / "new", git="main")


def test_git_takes_a_stack_file_and_leaves_out_what_it_ignores(history):
    commit(history, {"stack.yaml": "platform: prod\nkubernetes: 1.33\n", ".gitignore": "scratch/\n"})
    write(history, {"stack.yaml": "platform: prod\nkubernetes: 1.34\n", "prod/scratch/job.yaml": job(other="a")})
    assert versions(route(history / "stack.yaml", git="HEAD"), "kubernetes") == ["1.33", "1.34"]


@pytest.mark.parametrize(("chart", "untested"), [("gpu-operator", True), ("grafana", False)])
def test_a_change_to_what_is_modelled_is_untested(history, chart, untested):
    commit(history, {"infra/other.yaml": helm_release(chart, "1.0.0")})
    assert not route(history / "prod", git="HEAD")[1].untested
    write(history, {"infra/other.yaml": helm_release(chart, "2.0.0")})
    assert bool(route(history / "prod", git="HEAD")[1].untested) == untested


def test_set_changes_to_and_fills_in_what_from_does_not_say(history):
    stops = route(history / "prod", sets=["lws=0.10.0", "kubernetes=1.33"])
    assert (versions(stops), versions(stops, "kubernetes")) == (["0.8.0", "0.10.0"], ["1.33", "1.33"])
    with pytest.raises(BadInput, match="--from kubernetes=VERSION"):
        route(history / "prod", sets=["kubernetes=1.34"])
    stops = route(history / "prod", sets=["kubernetes=1.34"], froms=["kubernetes=1.33"])
    assert versions(stops, "kubernetes") == ["1.33", "1.34"]


def test_set_changes_a_stack_file(tmp_path):
    write(tmp_path, {"today.yaml": "kubernetes: 1.34\naddons: {lws: 0.7.0}\n"})
    assert versions(route(tmp_path / "today.yaml", sets=["lws=0.8.0"])) == ["0.7.0", "0.8.0"]


def test_the_keys_beside_platform_win(history):
    own = {"platform": "prod", "addons": {"lws": {"helm": {"values": {"a": 1}}}}, "manifests": ["more.yaml"]}
    write(history, {"stack.yaml": own, "more.yaml": [job(size="large"), job("other")]})
    stack = Target(stack_file=history / "stack.yaml").user_stack()
    assert (stack.versions["lws"], stack.addons["lws"].helm.values) == ("0.8.0", {"a": 1})
    assert stack.addons["lws"].helm.upgrade_crds == "create"
    assert objects_in(stack.manifests, Artifacts()) == [job(size="large"), job("other")]


def test_a_mistake_beside_platform_has_its_line(history):
    with pytest.raises(BadInput, match=r"unknown key 'node'.*line 2"):
        Target(stack_file=write(history, {"stack.yaml": "platform: prod\nnode: []\n"}) / "stack.yaml")


def test_stack_takes_a_folder(history):
    target = Target(stack_file=history / "prod", assignments=("lws=0.10.0", "kubernetes=1.33"))
    assert target.whole_stack().versions == {"kubernetes": "1.33", "lws": "0.10.0"}


def test_init_writes_a_stack_that_reads_the_same_without_secrets(history):
    values = {"tag": "1.10", "on": "on", "text": "a: 1\nb: 2\n", "gone": None}
    secret = manifest("v1", "Secret", "token", "team", stringData={"key": "hunter2"})
    secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": '{"key": "hunter2"}'}
    write(history, platform("flux", "lws", "0.8.0", [job(), secret], values))
    read = Loader(Artifacts()).load(history, {})
    save_stack(read, history / "stack.yaml")
    saved = Loader(Artifacts()).load(history / "stack.yaml", {}).stack
    assert saved.addons == read.stack.addons
    assert objects_in(saved.manifests, Artifacts()) == [
        job(),
        manifest("v1", "Secret", "token", "team", data={"key": ""}),
    ]
    assert Loader(Artifacts()).load(history, {}).platform.kinds == read.platform.kinds
    with pytest.raises(BadInput, match="exists, and stays"):
        save_stack(read, history / "stack.yaml")


def test_init_shows_what_was_read(history):
    done = gpurepro("init", "prod", cwd=history)
    assert "lws 0.8.0: infra/release.yaml, a Flux HelmRelease" in done.stdout


def test_version():
    assert gpurepro("--version").stdout.startswith("gpurepro 0.")


def samples(tmp_path, work, values=None):
    folder = write(tmp_path, platform("flux", "kueue", "0.17.0", work, values)) / "prod"
    before, after = (
        [obj for obj in objects_in(stop.stack.manifests, Artifacts()) if obj not in work]
        for stop in route(folder, sets=["kueue=0.19.1"])
    )
    assert before == after
    return before


def test_each_queue_gets_sample_work_of_each_kind_that_the_settings_name(tmp_path):
    second = manifest("kueue.x-k8s.io/v1beta2", "LocalQueue", "more", "other", spec={"clusterQueue": "gpus"})
    made = samples(tmp_path, [*queues(), second], managing("batch/job", "deployment", "ray.io/rayjob"))
    placed = {
        (obj["kind"], obj["metadata"]["namespace"], obj["metadata"]["labels"]["kueue.x-k8s.io/queue-name"])
        for obj in made
    }
    assert placed == {
        (kind, *queue) for kind in ("Job", "Deployment") for queue in (("team", "gpus"), ("other", "more"))
    }


def test_a_cluster_queue_alone_gets_a_namespace_that_it_selects_and_work_that_it_covers(tmp_path):
    work = yaml.safe_load(yaml.safe_dump(queues()[1:3]).replace("nvidia.com/gpu", "google.com/tpu"))
    work[1]["spec"]["namespaceSelector"] = {"matchLabels": {"tenant": "a"}}
    namespace, queue, sample = samples(tmp_path, work)
    assert (namespace["metadata"]["labels"], queue["spec"]) == ({"tenant": "a"}, {"clusterQueue": "gpus"})
    assert sample["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] == {"google.com/tpu": "1"}


def test_a_platform_with_queued_work_gets_no_samples(tmp_path):
    assert samples(tmp_path, [*queues(), queued_job("train")]) == []


def test_arguments_that_name_no_route_are_refused():
    for paths, revisions in (((), None), ((Path("a"),), None), ((Path("a"), Path("b")), "main")):
        with pytest.raises(BadInput, match=r"at least two|takes no other"):
            route(*paths, git=revisions)


def test_git_takes_what_runs_today_apart_from_what_is_to_run(history):
    stops = route(history / "prod", git="main", froms=["kubernetes=1.33"], sets=["kubernetes=1.34"])
    assert versions(stops, "kubernetes") == ["1.33", "1.34"]


def test_a_folders_own_stack_file_is_used_and_is_no_part_of_it(history):
    commit(history, {"prod/stack.yaml": "platform: .\naddons: {lws: 0.7.0}\n"})
    write(history, {"prod/stack.yaml": "platform: .\naddons: {lws: 0.10.0}\n"})
    stops = route(history / "prod", git="HEAD")
    assert (versions(stops), stops[1].untested, stops[1].unread) == (["0.7.0", "0.10.0"], (), ())


def test_samples_are_where_narrowed_webhooks_see_them_and_none_is_a_bare_pod(tmp_path):
    hook = {"name": "mjob.kb.io", "namespaceSelector": {"matchLabels": {"queued": "here"}}}
    patch = manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "any", webhooks=[hook])
    files = platform("helm-charts", "kueue", "0.17.0", queues()[1:3], managing("pod"))
    files["prod/kustomization.yaml"]["patches"] = [{"target": {"kind": patch["kind"]}, "patch": yaml.safe_dump(patch)}]
    [loaded] = with_sample_work([Loader(Artifacts()).load(write(tmp_path, files) / "prod", {})], Artifacts())
    namespace, _, sample = objects_in(loaded.stack.manifests[-1:], Artifacts())
    assert (namespace["metadata"]["labels"], sample["kind"]) == ({"queued": "here"}, "Deployment")
    assert "kueue.x-k8s.io/queue-name" in sample["spec"]["template"]["metadata"]["labels"]


@pytest.mark.parametrize(("left", "gone"), [([manifest("v1", "Namespace", "team")], "workload"), ([], "manifest")])
def test_removing_the_last_workload_is_untested(history, left, gone):
    write(history, {"apps/work.yaml": left})
    assert [each.what for each in route(history / "prod", git="HEAD")[1].untested] == [f"the removal of every {gone}"]


def test_moving_a_wide_range_is_untested_whatever_fills_it_in(history):
    write(commit(history, at(">=0.7.0 <0.9.0")), at(">=0.8.0 <0.11.0"))
    [concern] = route(history / "prod", git="HEAD", sets=["lws=0.7.0"])[1].untested
    assert concern.what == "the version of lws in infra/release.yaml"


def test_a_sample_meets_the_limit_range_of_its_namespace(tmp_path):
    limits = manifest("v1", "LimitRange", "a", "team", spec={"limits": [{"type": "Container", "min": {"cpu": "1"}}]})
    [sample] = samples(tmp_path, [*queues(), limits])
    amounts = {"nvidia.com/gpu": "1", "cpu": "1"}
    assert sample["spec"]["template"]["spec"]["containers"][0]["resources"] == {"requests": amounts, "limits": amounts}


def test_a_sample_meets_the_restricted_pod_security_standard(tmp_path):
    [sample] = samples(tmp_path, queues())
    context = sample["spec"]["template"]["spec"]["containers"][0]["securityContext"]
    assert (context["runAsNonRoot"], context["allowPrivilegeEscalation"]) == (True, False)
    assert (context["capabilities"], context["seccompProfile"]) == ({"drop": ["ALL"]}, {"type": "RuntimeDefault"})


def test_a_version_that_is_given_does_not_put_back_an_add_on_that_the_change_removes(history):
    (history / "infra/release.yaml").write_text("")
    stops = route(history / "prod", git="HEAD", froms=["lws=0.7.0"])
    assert [each.what for each in stops[1].untested] == ["the removal of lws"]


def test_with_git_a_setting_only_fills_in(tmp_path):
    def stack(wait):
        return {"stack.yaml": {"kubernetes": "1.34", "addons": {"kueue": {"version": "0.19.1", "config": {"a": wait}}}}}

    root = write(commit(tmp_path / "platform", stack(False)), stack(True))
    stops = route(root / "stack.yaml", git="main", sets=["kueue.config.a=false", "kueue.config.b=1"])
    assert [stop.stack.addons["kueue"].config for stop in stops] == [{"a": False, "b": 1}, {"a": True, "b": 1}]
    with pytest.raises(BadInput, match=r"--set kubernetes=1.35: .* says 1.34; change it there"):
        route(root / "stack.yaml", git="main", froms=["kubernetes=1.34"], sets=["kubernetes=1.35"])


def test_a_folder_that_says_no_kubernetes_leaves_it_as_it_is(history):
    write(history, {"today.yaml": "kubernetes: 1.32\n"})
    assert versions(route(history / "today.yaml", history / "prod"), "kubernetes") == ["1.32", "1.32"]


def with_kueue(kubernetes, *manifests):
    return {"kubernetes": kubernetes, "addons": {"kueue": "0.17.0"}, "manifests": list(manifests)}


def test_samples_neither_prune_froms_work_nor_set_a_step_apart(tmp_path):
    stacks = {
        "a.yaml": with_kueue("1.32", "q.yaml", "job.yaml"),
        "b.yaml": with_kueue("1.33", "q.yaml"),
        "c.yaml": with_kueue("1.34", "q.yaml"),
    }
    write(tmp_path, stacks | {"q.yaml": queues(), "job.yaml": job()})
    stops = route(*(tmp_path / name for name in stacks))
    change = plan_of(stops, Artifacts(), prune=True).change
    assert (ignored_along(stops), change.pruned, change.left) == ([], [], (job(),))


def test_a_folder_with_only_an_add_on_does_not_start_with_tos_objects(tmp_path):
    root = write(commit(tmp_path / "platform", {"lws.yaml": helm_release("lws", "0.7.0")}), {"job.yaml": job()})
    assert plan_of(route(root, git="main"), Artifacts(), prune=True).change.added == [job()]


def test_values_beside_manifests_that_stay_the_same_are_untested(tmp_path):
    addon = {"version": "0.7.0", "helm": {"template": True}, "manifests": "lws.yaml"}
    write(tmp_path, {"stack.yaml": {"kubernetes": "1.34", "addons": {"lws": addon}}, "lws.yaml": job()})
    stops = route(tmp_path / "stack.yaml", sets=["lws.helm.values.replicaCount=0"])
    assert [each.what for each in ignored_along(stops)] == ["the changed Helm values of lws"]


def test_an_add_on_that_two_applications_render_alike_is_one(read):
    source = {"repoURL": "mirror.example/c", "chart": "lws", "targetRevision": "0.7.0", "helm": {"releaseName": "lws"}}
    files = {f"apps/{name}.yaml": application(name, "lws-system", source) for name in "ab"}
    assert (
        read(files | {"prod/all.yaml": application("all", "argocd", {"path": "apps"})}, "prod").addons["lws"].version
        == "0.7.0"
    )
