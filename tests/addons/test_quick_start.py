"""What makes an add-on start sooner must change nothing else."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from gpurepro.addons import kueue
from gpurepro.addons.kueue import certificate
from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts
from gpurepro.backends.kind import KindBackend
from gpurepro.backends.kwok import KwokBackend
from gpurepro.backends.sandbox.credentials import Credentials
from gpurepro.cluster import provisioned
from gpurepro.cluster.provision import fetched, start
from gpurepro.install import descriptions
from gpurepro.install.edits import Edits
from gpurepro.model.kinds import CRD, DEPLOYMENT, Kind
from gpurepro.objects import dig
from gpurepro.paths import CLUSTERS
from gpurepro.stack import default_stack, load_stack, with_settings
from gpurepro.upgrade.route import checked, stop_from_file

WEBHOOKS = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
QUICK_EDITS = {f"kueue: {certificate.EDIT}", f"kueue: {descriptions.EDIT}"}


@contextmanager
def unstarted(addons, settings):
    wanted = {name: spec for name, spec in default_stack().addons.items() if name in addons}
    artifacts = Artifacts()
    stack = with_settings(default_stack().model_copy(update={"addons": wanted}), settings)
    with provisioned(*fetched([stack], KwokBackend, artifacts), KwokBackend, artifacts) as cluster:
        yield cluster


def made_its_own_certificate(cluster):
    hooks = cluster.api.get(WEBHOOKS, "kueue-mutating-webhook-configuration")["webhooks"]
    return any(dig(hook, "clientConfig", "caBundle") for hook in hooks)


def assert_kueue_serves(cluster, name):
    """Its admission webhook, its conversion webhook and its Visibility server each show a certificate."""
    kueue.create_queue(cluster, name, gpus=0)
    job = kueue.job(name, queue=name, gpus=1)
    job["spec"]["suspend"] = False
    assert cluster.create(job)["spec"]["suspend"] is True
    cluster.wait_for(lambda: kueue.pending_order(cluster, name, cluster_queue=name), "the Visibility API")
    assert cluster.api.get(Kind("kueue.x-k8s.io/v1beta1", "LocalQueue"), name)["spec"]["clusterQueue"] == name


def test_only_descriptions_leave_a_crd():
    def crd(**described):
        field = {"type": "string", "maxLength": 8, **described}
        properties = {
            "description": field,
            "list": {"type": "array", "items": dict(field), **described},
            "map": {"type": "object", "additionalProperties": dict(field), "default": {"description": "kept"}},
            "open": {"type": "object", "additionalProperties": True, "x-kubernetes-validations": [{"rule": "true"}]},
        }
        schema = {"openAPIV3Schema": {"type": "object", "properties": properties, **described}}
        return CRD.new("widgets.example.com", spec={"versions": [{"name": "v1", "schema": schema}, {"name": "v2"}]})

    other = {"kind": "PriorityClass", "description": "kept"}
    given = [crd(description="words"), other]
    assert descriptions.undescribed(given) == [crd(), other]
    assert given[0] == crd(description="words")


@pytest.mark.parametrize(
    ("settings", "backend", "supplied"),
    [
        ({}, KwokBackend, True),
        ({"kueue.config.waitForPodsReady.timeout": "1m"}, KwokBackend, True),
        ({}, KindBackend, False),
        ({"kueue.quickStart": False}, KwokBackend, False),
        ({"kueue.helm": {"values": {}}}, KwokBackend, False),
        ({"kueue.manifests": __file__}, KwokBackend, False),
        ({"kueue.configFile": __file__}, KwokBackend, False),
        ({"kueue.config.internalCertManagement.enable": True}, KwokBackend, False),
        ({"kueue": "0.16.2"}, KwokBackend, False),
        ({"kueue": "0.20.0"}, KwokBackend, False),
    ],
)
def test_a_certificate_is_supplied_only_to_a_known_release_as_it_ships(settings, backend, supplied):
    cluster = SimpleNamespace(stack=with_settings(default_stack(), settings), backend=backend)
    assert certificate.can_supply(cluster) is supplied


def test_a_users_stack_is_installed_as_it_is_written(tmp_path):
    (tmp_path / "stack.yaml").write_text("kubernetes: 1.34\naddons: {kueue: 0.19.1, lws: 0.10.0}\n")
    stack = load_stack(tmp_path / "stack.yaml", ["kueue", "lws"])
    assert [spec.quick_start for spec in stack.addons.values()] == [False, False]


def test_a_rehearsal_takes_no_shortcut_even_from_a_copy_of_the_default_stack():
    route = [stop.stack for stop in checked([stop_from_file(CLUSTERS / "default.yaml")] * 2)]
    assert [spec.quick_start for stack in route for spec in stack.addons.values()] == [False] * 4


def test_later_pods_go_where_the_first_one_does():
    placement = {"affinity": {}, "topologySpreadConstraints": [{}], "schedulerName": "volcano"}
    pod_spec = {"containers": [{"name": "manager"}], **placement}
    [edited] = Edits("image").applied_to([DEPLOYMENT.new("any", spec={"template": {"spec": pod_spec}})])
    assert edited["spec"]["template"]["spec"].keys() == {"containers", "nodeSelector", "tolerations"}


def test_no_two_clusters_share_a_webhook_authority_and_it_signs_no_client():
    first, second = Credentials.fresh().files, Credentials.fresh().files
    assert first["webhook-ca.crt"] not in (second["webhook-ca.crt"], first["ca.crt"], first["front-proxy-ca.crt"])


@pytest.mark.cluster
def test_kueue_serves_with_a_supplied_certificate_and_across_upgrades_to_its_own():
    with unstarted(["kueue"], {"kueue": "0.17.0"}) as cluster:
        start(cluster)
        assert_kueue_serves(cluster, "supplied")
        assert set(cluster.edits) >= QUICK_EDITS
        for name, settings, own in (
            ("newer", {"kueue": default_stack().versions["kueue"]}, False),
            ("own", {"kueue.quickStart": False}, True),
            ("still-own", {"kueue.quickStart": True}, True),
        ):
            cluster.upgrade(settings)
            assert_kueue_serves(cluster, name)
            assert made_its_own_certificate(cluster) is own


@pytest.mark.cluster
def test_without_it_the_release_is_whole():
    with unstarted(["kueue"], {"kueue.quickStart": False}) as cluster:
        start(cluster)
        cluster.settle()
        assert made_its_own_certificate(cluster)
        assert not QUICK_EDITS & set(cluster.edits)
        crd = cluster.api.get(CRD, "workloads.kueue.x-k8s.io")
        assert dig(crd, "spec", "versions", 0, "schema", "openAPIV3Schema", "description")


@pytest.mark.cluster
def test_the_first_pod_is_not_refused_by_its_own_webhook(tmp_path):
    """As where kustomize has moved Kueue, and left the webhook's exclusions behind."""
    objects = installer_of("kueue").objects(default_stack().addons["kueue"], Artifacts())
    for hook in (hook for obj in objects for hook in obj.get("webhooks", ())):
        hook.pop("namespaceSelector", None)
    (tmp_path / "kueue.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    with unstarted(["kueue"], {"kueue.manifests": str(tmp_path / "kueue.json")}) as cluster:
        start(cluster)
        assert_kueue_serves(cluster, "moved")
