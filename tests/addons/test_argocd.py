import base64
from types import SimpleNamespace

import pytest
import yaml
from dulwich.repo import Repo

from gpurepro.addons import argocd
from gpurepro.addons.argocd import repository
from gpurepro.addons.argocd.install import definitions_in
from gpurepro.errors import WaitTimedOut
from gpurepro.kube.waiting import wait_until
from gpurepro.model.kinds import CRD, Kind

HEAD, OLDER = "a" * 40, "b" * 40
WEBHOOK = 'failed calling webhook "m.kb.io": Post "x": no endpoints available for service "kueue-webhook-service"'


def mounted(config_map, folder):
    """As the kubelet lays the volume out."""
    contents = {key: text.encode() for key, text in config_map["data"].items()}
    contents |= {key: base64.b64decode(text) for key, text in config_map["binaryData"].items()}
    assert contents.keys() == repository.LAYOUT.keys()
    for key, path in repository.LAYOUT.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents[key])
    return Repo(str(folder / "platform.git"))


def site_with(
    *, status="OutOfSync", at=HEAD, phase="Succeeded", to=HEAD, message="", heals=0, finished=True, differing=("team",)
):
    state = {
        "phase": phase,
        "message": message,
        "finishedAt": "2025-01-01T00:00:00Z" if finished else None,
        "syncResult": {"revision": to},
        "operation": {"sync": {"autoHealAttemptsCount": heals}},
    }
    resources = [{"kind": "ClusterQueue", "name": name, "status": status} for name in differing]
    app = {
        "metadata": {"name": "kueue-config"},
        "status": {"sync": {"status": status, "revision": at}, "operationState": state, "resources": resources},
    }
    return SimpleNamespace(
        api=SimpleNamespace(find=lambda *_: app, get=lambda *_: {"data": {"main": f"{HEAD}\n"}}),
        wait_for=lambda check, what: wait_until(check, what, guard=lambda: None, timeout=0),
    )


def test_the_mounted_config_map_is_a_repository_with_its_whole_history(tmp_path):
    first = repository.with_commit(None, {"app/a.yaml": "one"}, "First")
    second = repository.with_commit(first, {"app/a.yaml": "twö"}, "Second")
    with mounted(second, tmp_path) as repo:
        commits = [entry.commit for entry in repo.get_walker()]
        texts = [repo[repo[each.tree].lookup_path(repo.get_object, b"app/a.yaml")[1]].data for each in commits]
    assert [each.id.decode() for each in commits] == [repository.head_of(second), repository.head_of(first)]
    assert texts == ["twö".encode(), b"one"]


def test_committing_the_same_files_again_makes_a_new_revision():
    first = repository.with_commit(None, {"a": "same"}, "Same")
    assert repository.head_of(repository.with_commit(first, {"a": "same"}, "Same")) != repository.head_of(first)


@pytest.mark.parametrize("file", ["manifests.yaml", "manifests/crds/all-crd.yaml"])
def test_only_the_controllers_own_crds_are_taken_from_a_release(tmp_path, file):
    crds = [CRD.new(kind, spec={"names": {"kind": kind}}) for kind in ("Application", "AppProject", "ApplicationSet")]
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(yaml.safe_dump_all([*crds, Kind("v1", "Service").new("argocd-redis")]))
    assert definitions_in(tmp_path) == crds[:2]


def test_being_synced_to_an_older_commit_is_not_health():
    assert argocd.synced(site_with(status="Synced"))
    assert not argocd.synced(site_with(status="Synced", at=OLDER))


@pytest.mark.parametrize(
    ("phase", "message", "expected"),
    [("Running", WEBHOOK, (True, False)), ("Failed", WEBHOOK, (False, True)), ("Failed", "forbidden", (False, False))],
)
def test_retrying_and_giving_up_are_told_apart_and_need_the_webhooks_error(phase, message, expected):
    cluster = site_with(phase=phase, message=message)
    assert tuple(bool(check(cluster, argocd.NO_ENDPOINTS)) for check in (argocd.retrying, argocd.gave_up)) == expected


def test_an_attempt_under_way_gives_no_answer():
    with pytest.raises(WaitTimedOut, match="finish a sync attempt"):
        argocd.retrying(site_with(phase="Running", message="Retrying", finished=False), argocd.NO_ENDPOINTS)


def test_drift_is_a_difference_that_outlasts_a_second_sync():
    assert argocd.drifts(site_with(heals=1), "ClusterQueue/team")


@pytest.mark.parametrize(
    "change",
    [{"heals": 0}, {"phase": "Failed"}, {"to": OLDER}, {"at": OLDER}, {"status": "Synced"}, {"differing": ("other",)}],
)
def test_other_ways_of_being_out_of_sync_are_not_drift(change):
    assert not argocd.drifts(site_with(**{"heals": 1, **change}), "ClusterQueue/team")
