import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpurepro.backends.nodes import nodes_of
from gpurepro.errors import BadInput
from gpurepro.stack import NodePool, load_stack
from gpurepro.stack.model import BLOCK_LABEL, RACK_LABEL
from gpurepro.versions import Version


def nodes(**pool):
    return nodes_of(NodePool.model_validate({"name": "p", **pool}), Version.parse("1.34.3"))


def of_nvidia(**pool):
    [node] = nodes(**pool)
    parts = node["status"]["allocatable"], node["metadata"]["labels"]
    return [
        {key.removeprefix("nvidia.com/"): value for key, value in each.items() if "nvidia" in key} for each in parts
    ]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=3, max_size=3).map(sorted))
def test_every_rack_and_block_is_filled_and_a_rack_lies_in_one_block(sizes):
    blocks, racks, count = sizes
    labels = [node["metadata"]["labels"] for node in nodes(count=count, racks=racks, blocks=blocks)]
    assert len({each[BLOCK_LABEL] for each in labels}) == blocks
    assert len({each[RACK_LABEL] for each in labels}) == racks
    assert len({(each[RACK_LABEL], each[BLOCK_LABEL]) for each in labels}) == racks


def test_mixed_mig_offers_each_profile_by_its_name_and_no_whole_gpu():
    offered, labels = of_nvidia(gpu="A100", gpus=2, mig={"profiles": {"1g.10gb": 3, "4g.40gb": 1}})
    assert offered == {"gpu": "0", "mig-1g.10gb": "6", "mig-4g.40gb": "2"}
    assert (labels["mig.strategy"], labels["gpu.count"], labels["mig-1g.10gb.count"]) == ("mixed", "2", "6")


def test_single_mig_offers_instances_as_gpus():
    offered, labels = of_nvidia(gpu="A100", gpus=1, mig={"strategy": "single", "profiles": {"1g.10gb": 7}})
    assert offered == {"gpu": "7"}
    assert (labels["gpu.product"], labels["gpu.count"]) == ("NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", "7")


@pytest.mark.parametrize(
    ("renamed", "expected", "product"),
    [(False, {"gpu": "4"}, "NVIDIA-L4-SHARED"), (True, {"gpu": "0", "gpu.shared": "4"}, "NVIDIA-L4")],
)
def test_time_slicing_multiplies_what_is_offered_and_not_what_is_counted(renamed, expected, product):
    offered, labels = of_nvidia(gpu="L4", timeSlicing={"replicas": 4, "renameByDefault": renamed})
    assert offered == expected
    assert (labels["gpu.product"], labels["gpu.count"], labels["gpu.replicas"]) == (product, "1", "4")


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        ("count: 2, racks: 3", "2 nodes cannot fill 3 racks"),
        ("count: 4, racks: 2, blocks: 3", "2 racks cannot fill 3 blocks"),
        ("gpu: T4, mig: {profiles: {1g.5gb: 1}}", "the T4 has no MIG"),
        ("gpu: A100, mig: {profiles: {4g.40gb: 2}}", "8 slices"),
        ("gpu: A100, mig: {profiles: {small: 2}}", "such as"),
        ("gpu: A100, mig: {strategy: single, profiles: {1g.10gb: 1, 2g.20gb: 1}}", "takes one profile"),
        ("timeSlicing: {replicas: 2}", "needs GPUs"),
    ],
)
def test_a_pool_that_cannot_be_is_refused_with_the_cause(tmp_path, pool, cause):
    (file := tmp_path / "stack.yaml").write_text(f"kubernetes: 1.34.3\nnodes:\n- {{name: p, {pool}}}\n")
    with pytest.raises(BadInput, match=cause):
        load_stack(file, ())
