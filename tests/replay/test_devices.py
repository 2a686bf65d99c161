"""DRA: what pools publish, and what derived nodes offer to claims."""

import pytest

from gpurepro.backends.devices import devices_of, nvidia_classes, slices_of, with_dra
from gpurepro.backends.nodes import nodes_of
from gpurepro.errors import BadInput
from gpurepro.model.builders import GPU, deployment
from gpurepro.model.kinds import NODE, Kind
from gpurepro.objects import dig, name_of
from gpurepro.replay import load_manifests, with_fitting_nodes
from gpurepro.replay.settling import settle
from gpurepro.stack import load_stack, with_settings
from gpurepro.versions import Version

NVIDIA = "device.attributes['gpu.nvidia.com']"
H100S = {"name": "h100", "gpu": "H100", "dra": True}


def claiming(name, *, count=1, cel="", device_class="gpu.nvidia.com", version="v1", replicas=1):
    request = {"deviceClassName": device_class, "count": count, "selectors": [{"cel": {"expression": cel}}] * bool(cel)}
    request = {"name": "gpu"} | (request if version == "v1beta1" else {"exactly": request})
    kind = Kind(f"resource.k8s.io/{version}", "ResourceClaimTemplate")
    workload = deployment(name, replicas=replicas)
    workload["spec"]["template"]["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": name}]
    return [kind.new(name, spec={"spec": {"devices": {"requests": [request]}}}), workload]


def published(stack, version="1.34.3"):
    [pool] = stack.nodes
    node = nodes_of(pool, Version.parse(version))[0]
    return node, slices_of(node, devices_of(pool), Version.parse(version))


def fitted(stack):
    return with_fitting_nodes(stack, load_manifests(stack.manifests, None))


def test_a_dra_pool_has_devices_in_place_of_the_extended_resource(stack_of):
    node, [only] = published(stack_of(nodes=[H100S]))
    assert GPU not in node["status"]["allocatable"]
    assert only["spec"]["pool"] == {"name": "h100-0", "generation": 1, "resourceSliceCount": 1}
    devices = only["spec"]["devices"]
    assert [each["name"] for each in devices] == [f"gpu-{index}" for index in range(8)]
    assert len({each["attributes"]["uuid"]["string"] for each in devices}) == 8
    assert devices[0]["attributes"]["cudaComputeCapability"] == {"version": "9.0.0"}
    assert devices[0]["capacity"] == {"memory": {"value": "81559Mi"}}


def test_the_beta_api_has_its_own_shape(stack_of):
    _, [only] = published(stack_of(nodes=[H100S]), "1.33.4")
    assert only["apiVersion"] == "resource.k8s.io/v1beta1"
    assert only["spec"]["devices"][0].keys() == {"name", "basic"}
    extended = [nvidia_classes(Version(1, minor))[0]["spec"].get("extendedResourceName") for minor in (33, 34)]
    assert extended == [None, GPU]


def test_a_slice_holds_128_devices_of_one_driver(stack_of):
    groups = [{"count": 100}, {"count": 100, "attributes": {"type": "mig"}}, {"driver": "dra.net", "count": 2}]
    _, slices = published(stack_of(nodes=[{"name": "a", "devices": groups}]))
    shapes = [
        (spec["driver"], len(spec["devices"]), spec["pool"]["resourceSliceCount"])
        for spec in (each["spec"] for each in slices)
    ]
    assert shapes == [("gpu.nvidia.com", 128, 2), ("gpu.nvidia.com", 72, 2), ("dra.net", 2, 1)]


def test_attributes_keep_their_types_through_a_change_of_settings(tmp_path):
    attributes = "{a: x, b: 0, c: false, d: {version: 8.0.0}, e: '3', f: 1.10, g: {int: '4'}}"
    (tmp_path / "s.yaml").write_text(
        f"kubernetes: 1.34\nnodes: [{{name: a, devices: {{driver: d.io, attributes: {attributes}}}}}]"
    )
    _, [only] = published(with_settings(load_stack(tmp_path / "s.yaml", None), {"kubernetes": "1.35"}))
    assert list(only["spec"]["devices"][0]["attributes"].values()) == [
        {"string": "x"}, {"int": 0}, {"bool": False}, {"version": "8.0.0"}, {"string": "3"},
        {"string": "1.10"}, {"int": 4},
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"nodes": [H100S], "kubernetes": "1.31"}, "need Kubernetes 1.32 or later"),
        (
            {"nodes": [H100S], "kubernetes": {"version": "1.33", "featureGates": {"DynamicResourceAllocation": False}}},
            "gate off",
        ),
        ({"nodes": [{"name": "a", "dra": True}]}, "no GPUs to publish"),
        ({"nodes": [{"name": "a", "devices": [{"attributes": {"v": {"version": "8.0"}}}]}]}, "three numbers"),
        ({"nodes": [{"name": "a", "devices": [{"attributes": {"v": {"int": 1, "bool": True}}}]}]}, "give one of"),
        ({"nodes": [{"name": "a", "devices": [{"attributes": {"product-name": "x"}}]}]}, "such as productName"),
        ({"nodes": [{"name": "a", "count": 5000, "devices": [{"count": 1000}]}]}, "more than the limit of 500,000"),
    ],
)
def test_devices_that_cannot_be_published_are_bad_input(stack_of, keys, cause):
    with pytest.raises(BadInput, match=cause):
        with_dra(stack_of(**keys))


@pytest.mark.parametrize(("version", "apis"), [("1.32", 1), ("1.33.4", 2), ("1.34", 0)])
def test_the_beta_api_is_turned_on_only_for_pools_with_devices(stack_of, version, apis):
    spec = with_dra(stack_of(kubernetes=version, nodes=[H100S])).kubernetes
    assert (len(spec.runtime_config), bool(spec.feature_gates)) == (apis, bool(apis))
    plain = stack_of(kubernetes=version, nodes=[{"name": "a", "gpu": "H100"}])
    assert with_dra(plain) == plain


def test_derived_nodes_meet_a_claims_equalities(stack_of):
    claim = claiming("a", count=2, replicas=3, device_class="mig.nvidia.com", cel=f'{NVIDIA}.profile == "1g.5gb"')
    [[group]] = [pool.devices for pool in fitted(stack_of(claim)).nodes]
    assert (group.count, group.attributes["type"].string, group.attributes["profile"].string) == (8, "mig", "1g.5gb")


def test_no_devices_are_derived_before_the_beta_api(stack_of):
    assert [pool.devices for pool in fitted(stack_of(claiming("a"), kubernetes="1.31")).nodes] == [()]


@pytest.mark.long
@pytest.mark.parametrize(("kubernetes", "version"), [("1.33.4", "v1beta1"), ("1.34.3", "v1")])
def test_the_scheduler_allocates_what_a_pool_publishes(stack_of, replayed, kubernetes, version):
    objects = [
        *claiming("six", count=6, cel=f"{NVIDIA}.productName.lowerAscii().matches('h100')", version=version),
        *claiming("too-many", count=9, version=version),
        *claiming("ampere", cel=f"{NVIDIA}.architecture == 'Ampere'", version=version),
        *claiming("mig", device_class="mig.nvidia.com", version=version),
    ]
    live = replayed(stack_of(objects, kubernetes=kubernetes, nodes=[H100S]))
    assert (list(map(name_of, live.deployed.running)), live.notes()) == (["six"], [])
    api = live.cluster.api
    claims = api.list(Kind(f"resource.k8s.io/{version}", "ResourceClaim"))
    assert sorted(len(dig(each, "status", "allocation", "devices", "results", default=[])) for each in claims) == [
        0,
        0,
        0,
        6,
    ]
    api.delete(NODE.new("h100-0"))
    settle(live.cluster, [])
    assert api.list(Kind(f"resource.k8s.io/{version}", "ResourceSlice")) == []


@pytest.mark.long
def test_every_claim_is_allocated_on_derived_nodes(stack_of, replayed):
    objects = [
        *claiming("plain", count=8, replicas=20),
        *claiming("model", cel=f"{NVIDIA}.productName.lowerAscii().matches('^.*t4.*$')"),
        *claiming("memory", cel="device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('140Gi')) >= 0"),
        *claiming("mig", device_class="mig.nvidia.com", cel=f"{NVIDIA}.profile == '1g.5gb'"),
        *claiming("nic", device_class="dra.net", cel='device.attributes["dra.net"].rdma == true'),
        *claiming("channel", device_class="compute-domain-default-channel.nvidia.com"),
        claiming("no-template")[1],
    ]
    live = replayed(stack_of(objects))
    assert live.deployed.waiting == []
    assert "Modelled: ResourceClaimTemplate default/no-template" in live.notes()
