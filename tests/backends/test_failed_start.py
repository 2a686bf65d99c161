"""Evidence is saved after a failed start too, and saving it must not hide why the start failed."""

import pytest

from gpurepro.backends.choice import backend_named


@pytest.mark.parametrize("name", ["kwok", "container", "kind"])
def test_a_backend_that_never_launched_has_empty_logs(name, tmp_path, artifacts):
    assert not any(backend_named(name)(tmp_path, artifacts).logs().values())


@pytest.mark.parametrize("name", ["kwok", "container"])
def test_a_sandbox_that_failed_to_launch_keeps_its_last_words(name, tmp_path, artifacts):
    (tmp_path / "supervisor.log").write_text("bwrap: no namespace")
    assert backend_named(name)(tmp_path, artifacts).logs() == {"supervisor": "bwrap: no namespace"}
