"""Single HTTP requests, and what this run has learned of each host."""

import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError, MaxRetryError

from gpurepro.concealing import without_credentials
from gpurepro.errors import Unavailable

CONNECT_SECONDS = 4.0
SILENCE_SECONDS = 30.0


class Transient(Exception):
    """A failure that is worth another try."""

    def __init__(self, url: str, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.url = url
        self.retry_after = retry_after


class Hosts:
    def __init__(self, authorities: str) -> None:
        self._authorities = authorities
        self._answered: set[str] = set()
        self._given_up: dict[str, str] = {}

    @contextmanager
    def request(self, url: str, headers: Mapping[str, str]) -> Iterator[requests.Response]:
        """One GET, with no redirect followed. A failure while the body is read is translated too."""
        host = urlsplit(url).netloc
        if host in self._given_up:
            raise Unavailable(self._given_up[host])
        if host not in self._answered and not _proxied(url) and (problem := _cannot_connect(url)):
            raise self.give_up(url, f"cannot be reached: {problem}")
        try:
            with self._session() as session:
                timeout = (CONNECT_SECONDS, SILENCE_SECONDS)
                with session.get(url, headers=headers, timeout=timeout, stream=True) as response:
                    self._answered.add(host)
                    yield response
        except (requests.RequestException, HTTPError) as error:
            if isinstance(error, ValueError):  # an address that cannot be parsed, which the error would quote
                whose = "its proxy's address, or its own," if _proxied(url) else "its address"
                raise self.give_up(url, f"cannot be reached: {whose} is not valid") from None
            never_connected = isinstance(error, requests.Timeout) or isinstance(_first(error), MaxRetryError)
            if never_connected and host not in self._answered:
                raise self.give_up(url, f"cannot be reached: {_reason(error)}") from None
            raise Transient(url, _reason(error)) from None

    def give_up(self, url: str, reason: str) -> Unavailable:
        """The host is not asked again in this run."""
        host = urlsplit(url).netloc
        return Unavailable(self._given_up.setdefault(host, f"{host} {reason}"))

    def _session(self) -> requests.Session:
        session = _OneHop()
        session.auth = lambda request: request  # else a ~/.netrc entry would replace a registry's token
        if self._authorities:
            session.mount("https://", _AlsoTrusting(self._authorities))
        return session


class _OneHop(requests.Session):
    def get_redirect_target(self, response: requests.Response) -> None:
        return None


class _AlsoTrusting(HTTPAdapter):
    def __init__(self, authorities: str) -> None:
        super().__init__()
        self._context = ssl.create_default_context()
        self._context.load_verify_locations(cadata=authorities)

    def build_connection_pool_key_attributes(self, *arguments: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **named)
        return host, {**pool, "ssl_context": self._context}


def _proxied(url: str) -> bool:
    return bool(requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url)))


def _cannot_connect(url: str) -> str | None:
    """Bounds the whole wait. A socket's timeout leaves out DNS, and starts anew for each of a host's addresses."""
    parts = urlsplit(url)
    outcomes: list[str | None] = ["no answer"]

    def connect() -> None:
        try:
            port = parts.port or (443 if parts.scheme == "https" else 80)
            socket.create_connection((parts.hostname, port), CONNECT_SECONDS).close()
            outcomes.append(None)
        except (OSError, ValueError) as error:
            outcomes.append(_reason(error))

    thread = threading.Thread(target=connect, daemon=True)
    thread.start()
    thread.join(2.5 * CONNECT_SECONDS)
    return outcomes[-1]


def _first(error: BaseException) -> object:
    return error.args[0] if error.args else None


def _reason(error: BaseException) -> str:
    """The innermost cause. The outer ones repeat the address, whose query may hold a signature."""
    through = " (through the proxy)" if isinstance(error, requests.exceptions.ProxyError) else ""
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        if isinstance(error, OSError) and not isinstance(error, requests.RequestException):
            break
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"{error.verify_message}; to trust a private CA, set GPUREPRO_CA_BUNDLE"
    return without_credentials(getattr(error, "strerror", None) or str(error))[:200] + through
