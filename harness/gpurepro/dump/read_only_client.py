"""GET requests to the one cluster that a kubeconfig names."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError, MaxRetryError

from gpurepro.dump.kubeconfig import SHORTEST_SECRET, Kubeconfig
from gpurepro.model.fields import items, word
from gpurepro.objects import Obj, dig

_TIMEOUTS = (10, 60)
_PAGED_ATTEMPTS = 2
_ONLY_A_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


class Refused(Exception):
    """The server gave no answer (status 0), or not the one that was asked for."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class ReadOnlyClient:
    def __init__(self, kubeconfig: Kubeconfig) -> None:
        self._client = kubeconfig.client
        self.namespace = kubeconfig.namespace
        self.origin = kubeconfig.origin

    def read(self, path: str, **query: object) -> bytes:
        return self._read(path, query, {})

    def _read(self, path: str, query: Obj, headers: dict[str, str]) -> bytes:
        request = self._client.param_serialize(
            "GET", path, query_params=list(query.items()), header_params=headers, auth_settings=["BearerToken"]
        )
        try:
            response = self._client.call_api(*request, _request_timeout=_TIMEOUTS)
            body = bytes(response.read())
        except (HTTPError, ApiException, OSError) as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            raise Refused(0, f"no answer: {self._shareable(cause)}") from None
        if response.status != 200:
            message = dig(_parsed(body), "message", default=response.reason)
            raise Refused(response.status, f"HTTP {response.status}: {self._shareable(message)}")
        return body

    def get(self, path: str, **query: object) -> Obj:
        value = _parsed(self.read(path, **query))
        if not isinstance(value, dict):
            raise Refused(200, "the answer is not from a Kubernetes API")
        return value

    def names(self, path: str) -> frozenset[str]:
        """Asks for a table with no objects in it. Even their metadata would not do: an annotation can copy the data."""
        table = _parsed(self._read(path, {"includeObject": "None"}, {"Accept": _ONLY_A_TABLE}))
        if dig(table, "kind") != "Table":
            raise Refused(200, "the answer is not a table of names")
        return frozenset(word(row, "cells", 0) for row in items(table, "rows"))

    def items(self, path: str, page_size: int) -> Iterator[Obj]:
        """A list that expires between two pages starts again, so an object can come more than once."""
        for _ in range(_PAGED_ATTEMPTS):
            try:
                yield from self._pages(path, limit=page_size)
                return
            except Refused as error:
                if error.status != HTTPStatus.GONE:
                    raise
        # One that is asked for whole cannot expire.
        yield from self._pages(path)

    def _pages(self, path: str, **size: int) -> Iterator[Obj]:
        tokens: set[str] = set()
        query: dict[str, str] = {}
        while True:
            page = self.get(path, **size, **query)
            yield from items(page, "items")
            if not (token := str(dig(page, "metadata", "continue", default=""))):
                return
            if token in tokens:
                raise Refused(200, "the server sent the same page twice")
            tokens.add(token)
            query = {"continue": token}

    def _shareable(self, message: object) -> str:
        """A gateway may repeat the credential that it refuses."""
        credential = self._client.configuration.api_key.get("BearerToken", "").partition(" ")[2]
        text = str(message).replace(credential, "...") if len(credential) >= SHORTEST_SECRET else str(message)
        return " ".join(text.split())[:500]


@contextmanager
def connect(kubeconfig: Path) -> Iterator[ReadOnlyClient]:
    loaded = Kubeconfig(kubeconfig)
    with loaded.client:
        yield ReadOnlyClient(loaded)


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
