"""What the sandbox's container runtime tells a kubelet of itself."""

import pytest


def test_the_runtime_names_its_cgroup_driver():
    pytest.importorskip("cri_api", reason="the supervisor runs only on Linux")
    from gpurepro.backends.supervisor.cri import RuntimeService, cri

    answer = RuntimeService(bridge=None).RuntimeConfig(cri.RuntimeConfigRequest(), context=None)
    assert cri.CgroupDriver.Name(answer.linux.cgroup_driver) == "CGROUPFS"
