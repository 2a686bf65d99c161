"""Reading etcd's keys, and putting a copy of them back, through its JSON gateway. Keys and values stay in base64."""

import base64
import http.client
import json
from typing import Any

from gpurepro.backends.supervisor.layout import ETCD_PORT

_EVERYTHING: dict[str, object] = {
    "key": base64.b64encode(b"/registry/").decode(),
    "range_end": base64.b64encode(b"/registry0").decode(),
}
_KEYS_A_TRANSACTION = 100
_BYTES_A_TRANSACTION = 1 << 20
# These tell of one API server's life, or hold its certificate authorities.
_NOT_COPIED = (b"/registry/leases/", b"/registry/masterleases/", b"/registry/events/", b"/registry/configmaps/")


def tallies(leaving_out: str) -> dict[str, tuple[int, int]]:
    """For each resource's folder, how many objects it holds and the latest revision among them."""
    found: dict[str, tuple[int, int]] = {}
    for pair in _post("range", _EVERYTHING | {"keys_only": True})["kvs"]:
        first, *rest = base64.b64decode(pair["key"]).decode().split("/")[2:]
        if rest and leaving_out not in rest[-1]:
            folder = f"{first}/{rest[0]}" if "." in first else first
            count, latest = found.get(folder, (0, 0))
            found[folder] = count + 1, max(latest, int(pair["mod_revision"]))
    return found


def export_keys() -> list[dict[str, str]]:
    pairs = _post("range", _EVERYTHING)["kvs"]
    kept = (pair for pair in pairs if not base64.b64decode(pair["key"]).startswith(_NOT_COPIED))
    return [{"key": pair["key"], "value": pair["value"]} for pair in kept]


def import_keys(pairs: list[dict[str, str]]) -> None:
    batches: list[list[dict[str, str]]] = [[]]
    size = 0
    for pair in pairs:
        size += len(pair["value"])
        if len(batches[-1]) == _KEYS_A_TRANSACTION or size > _BYTES_A_TRANSACTION:
            batches.append([])
            size = len(pair["value"])
        batches[-1].append(pair)
    for batch in batches:
        _post("txn", {"success": [{"requestPut": pair} for pair in batch]})


def _post(call: str, request: object) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", ETCD_PORT, timeout=50)
    try:
        connection.request("POST", f"/v3/kv/{call}", json.dumps(request))
        reply = connection.getresponse()
        if reply.status != http.client.OK:
            raise RuntimeError(f"etcd answered {reply.status}: {reply.read(300)!r}")
        return json.load(reply)
    finally:
        connection.close()
