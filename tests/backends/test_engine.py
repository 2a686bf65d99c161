"""The Docker engine's client, against a stand-in for the engine's API on loopback."""

import json

import pytest

from gpurepro.backends.container.engine import Engine, EngineError
from mirror import answer, serve_files


def test_a_published_port_is_found_and_a_container_with_none_has_ended(tmp_path, monkeypatch):
    def inspected(bindings):
        return answer(200, json.dumps({"NetworkSettings": {"Ports": {"7000/tcp": bindings}}}).encode())

    with serve_files(tmp_path) as api:
        api.put("version", b'{"ApiVersion": "1.41"}')
        api.script("v1.41/containers/box/json", inspected([{"HostPort": "40001"}]), inspected(None))
        for name, value in {"DOCKER_HOST": f"tcp://{api.host}", "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_AUTH_CONFIG"):
            monkeypatch.delenv(name, raising=False)
        with Engine(f"tcp://{api.host}") as engine:
            assert engine.published("box", 7000) == 40001
            with pytest.raises(EngineError, match="the container ended"):
                engine.published("box", 7000)
