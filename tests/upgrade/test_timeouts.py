"""Time alone is no failure of an upgrade."""

from types import SimpleNamespace

import pytest

from gpurepro.errors import CommandFailed, CommandTimedOut
from gpurepro.install.helm import default_values
from gpurepro.upgrade.steps.upgrading import UpgradeFailed, move_to


@pytest.mark.parametrize(
    ("said", "raised"),
    [
        ("Timeout: request did not complete within requested timeout - context deadline exceeded", CommandTimedOut),
        ("the server was unable to return a response in the time allotted", CommandTimedOut),
        ("etcdserver: request timed out", CommandTimedOut),
        ("Kubernetes cluster unreachable: net/http: TLS handshake timeout", CommandTimedOut),
        ("pre-upgrade hooks failed: timed out waiting for the condition", CommandTimedOut),
        ("webhooks[0].timeoutSeconds: the timeout value must be between 1 and 30 seconds", UpgradeFailed),
        ("spec.selector: field is immutable", UpgradeFailed),
    ],
)
def test_helm_fails_an_upgrade_by_a_refusal_and_not_by_a_timeout(monkeypatch, tmp_path, said, raised):
    def run(*_, **__):
        raise CommandFailed(f"helm upgrade\nexited 1: Error: UPGRADE FAILED: {said}")

    monkeypatch.setattr("gpurepro.install.helm.run", run)
    artifacts = SimpleNamespace(get=lambda *_: SimpleNamespace(program=str))
    cluster = SimpleNamespace(
        upgrade_to=lambda _: default_values(artifacts, tmp_path), api=SimpleNamespace(list=lambda *_, **__: [])
    )
    with pytest.raises(raised):
        move_to(SimpleNamespace(cluster=cluster), None, "step")
