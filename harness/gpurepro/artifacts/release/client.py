"""Downloads that follow redirects with care, and try again."""

import base64
import hashlib
import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import responses
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urljoin, urlsplit

import requests
import tenacity
import urllib3

from gpurepro.artifacts.parallel import pause
from gpurepro.artifacts.progress import say
from gpurepro.artifacts.release.hosts import Hosts, Transient
from gpurepro.artifacts.release.settings import Settings
from gpurepro.concealing import without_credentials
from gpurepro.errors import Unavailable

ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 60
_MOST_REDIRECTS = 10
_LARGEST_DOCUMENT = 64 << 20
_LARGEST_FILE = 4 << 30
_BACK_OFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.5)


class Challenge(Unavailable):
    """The host that was asked wants credentials, and its WWW-Authenticate header says how."""

    def __init__(self, message: str, header: str) -> None:
        super().__init__(message)
        self.header = header


@dataclass(frozen=True)
class Received:
    digest: str
    headers: Mapping[str, str]
    next_page: str | None


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._hosts = Hosts(settings.authorities)

    def login(self, url: str) -> dict[str, str]:
        """The header that carries the user's credentials for that host, if there are any."""
        secret = self.settings.credentials_for(url)
        return {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"} if secret else {}

    def read(self, url: str, headers: Mapping[str, str]) -> tuple[bytes, Received]:
        body = io.BytesIO()
        received = self._transfer(url, headers, body, _LARGEST_DOCUMENT)
        return body.getvalue(), received

    def parse_json(self, url: str, body: bytes) -> Any:
        try:
            return json.loads(body)
        except ValueError:
            raise Unavailable(f"{self.settings.shown(url)}: the answer is not JSON") from None

    def download(self, url: str, headers: Mapping[str, str], target: Path) -> Received:
        with target.open("wb") as file:
            return self._transfer(url, headers, file, _LARGEST_FILE)

    def _transfer(self, url: str, headers: Mapping[str, str], sink: BinaryIO, limit: int) -> Received:
        shown = self.settings.shown(url)

        def attempt() -> Received:
            sink.seek(0)
            sink.truncate()
            with self._open(url, headers) as response:
                return _copy(shown, response, sink, limit)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_wait,
            before_sleep=lambda state: say(f"  {shown}: {_failure(state)}; again in {state.upcoming_sleep:.0f} s"),
            sleep=pause,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Transient as error:
            raise self._hosts.give_up(error.url, f"failed {ATTEMPTS} times in a row: {error}") from None

    @contextmanager
    def _open(self, asked: str, headers: Mapping[str, str]) -> Iterator[requests.Response]:
        url = asked
        for _ in range(_MOST_REDIRECTS):
            at_home = urlsplit(url)[:2] == urlsplit(asked)[:2]
            sent = {name: value for name, value in headers.items() if at_home or name != "Authorization"}
            with self._hosts.request(
                url, {"User-Agent": "gpurepro", "Accept-Encoding": "identity", **sent}
            ) as response:
                if not response.is_redirect:
                    self._check(asked, response, at_home)
                    yield response
                    return
            url = next_hop(url, response.headers["Location"])
        raise Unavailable(f"{self.settings.shown(asked)}: too many redirects")

    def _check(self, asked: str, response: requests.Response, at_home: bool) -> None:
        code, shown = response.status_code, self.settings.shown(asked)
        status = f"{code} {responses.get(code, '')}".strip()  # the server's own words may repeat what it was sent
        retry_after = seconds_to_wait(response.headers.get("Retry-After", ""))
        # GitHub reports some of its rate limits as 403.
        if code in (408, 429, 500, 502, 503, 504) or (code == 403 and retry_after is not None):
            if retry_after is not None and retry_after > _LONGEST_WAIT_SECONDS:
                raise self._hosts.give_up(response.url, f"answers {status}, and asks to wait {retry_after:.0f} s")
            raise Transient(response.url, status, retry_after)
        if code == 401 and at_home:
            advice = "were refused" if self.login(asked) else "can be set in GPUREPRO_CREDENTIALS"
            message = f"{shown}: {status}; credentials for {urlsplit(asked).netloc} {advice}"
            raise Challenge(message, response.headers.get("WWW-Authenticate", ""))
        if code != 200:
            raise Unavailable(f"{shown}: {status}")
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise Unavailable(f"{shown}: the answer is a web page, perhaps a proxy's or a login page")


def _copy(shown: str, response: requests.Response, sink: BinaryIO, limit: int) -> Received:
    digest = hashlib.sha256()
    # Some servers call a .tgz file gzip-encoded, and decoding would then change it.
    for chunk in response.raw.stream(1 << 16, decode_content=not shown.endswith("gz")):
        pause(0)
        digest.update(chunk)
        sink.write(chunk)
        if sink.tell() > limit:
            raise Unavailable(f"{shown}: larger than the limit of {limit >> 20} MiB")
    if not sink.tell():
        raise Unavailable(f"{shown}: the answer is empty")
    return Received(f"sha256:{digest.hexdigest()}", response.headers, response.links.get("next", {}).get("url"))


def _failure(state: tenacity.RetryCallState) -> Transient:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Transient)
    return error


def _wait(state: tenacity.RetryCallState) -> float:
    return max(_failure(state).retry_after or 0, _BACK_OFF(state))


def seconds_to_wait(retry_after: str) -> float | None:
    try:
        return urllib3.Retry().parse_retry_after(retry_after)
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return None


def next_hop(url: str, location: str) -> str:
    """An address that a server sends us to. It may not be less protected than the server's own."""
    try:
        target = urljoin(url, location)
        parts = urlsplit(target)
        if parts.scheme in ("https", urlsplit(url).scheme) and parts.hostname and parts.port != 0:
            return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # a login in it is never sent
    except ValueError:
        pass
    where = without_credentials(location)[:200] if re.match(r"\w+://\S*$", location) else "something"
    raise Unavailable(f"{without_credentials(url)} points to {where}, which is not an HTTPS address")
