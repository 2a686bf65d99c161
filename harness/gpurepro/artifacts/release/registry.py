"""Reading from an image registry, with no Docker."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

from requests.utils import parse_dict_header

from gpurepro.artifacts.recipe import Platform
from gpurepro.artifacts.release.client import Challenge, Client, Received, next_hop
from gpurepro.concealing import without_credentials
from gpurepro.errors import ChecksumMismatch, Unavailable
from gpurepro.objects import dig

_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_MOST_PAGES = 200
Value = TypeVar("Value")


@dataclass(frozen=True)
class Image:
    digest: str
    layers: tuple[str, ...]
    """Their digests, lowest first."""


class Repository:
    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._url = client.settings.repository_url(name)
        self._shown = client.settings.shown(self._url)
        self._authorization: dict[str, str] = {}

    def tags(self) -> list[str]:
        tags: list[str] = []
        query = ""
        for _ in range(_MOST_PAGES):
            page, received = self._document(f"tags/list{query}")
            tags += [tag for tag in _listed(page, "tags") if isinstance(tag, str)]
            if not received.next_page:
                return tags
            # The link's path may be that of the registry behind a mirror or a redirect.
            query = "?" + received.next_page.partition("?")[2]
        raise Unavailable(f"{self._shown}: its list of tags does not end")

    def image(self, tag: str, platform: Platform) -> Image:
        manifest, received = self._document(f"manifests/{tag}")
        if (announced := received.headers.get("Docker-Content-Digest", "")).startswith("sha256:"):
            self._verify(f"manifests/{tag}", announced, received)
        if choices := _listed(manifest, "manifests"):
            fitting = [choice for choice in choices if _fits(dig(choice, "platform"), platform)]
            manifest, received = self._addressed("manifests", fitting[0]) if fitting else (None, received)
        if manifest is None or not _fits(self._addressed("blobs", dig(manifest, "config"))[0], platform):
            raise Unavailable(f"{self._shown}: {tag} has no image for {platform}")
        return Image(received.digest, tuple(self._digest_in(layer) for layer in _listed(manifest, "layers")))

    def download(self, digest: str, target: Path) -> None:
        path = f"blobs/{digest}"
        received = self._authorized(lambda login: self._client.download(f"{self._url}/{path}", login, target))
        self._verify(path, digest, received)

    def _addressed(self, kind: str, descriptor: Any) -> tuple[Any, Received]:
        digest = self._digest_in(descriptor)
        return self._document(f"{kind}/{digest}", digest)

    def _document(self, path: str, digest: str | None = None) -> tuple[Any, Received]:
        url, accept = f"{self._url}/{path}", {"Accept": ", ".join([*_MANIFEST_TYPES, "*/*"])}
        body, received = self._authorized(lambda login: self._client.read(url, accept | login))
        if digest:
            self._verify(path, digest, received)
        return self._client.parse_json(url, body), received

    def _digest_in(self, descriptor: Any) -> str:
        digest = str(dig(descriptor, "digest"))
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
            raise Unavailable(f"{self._shown}: a manifest lacks a SHA-256 digest for one of its parts")
        return digest

    def _verify(self, path: str, digest: str, received: Received) -> None:
        if received.digest != digest:
            raise ChecksumMismatch(f"{self._shown}/{path} should have {digest}, but what came has {received.digest}")

    def _authorized(self, request: Callable[[dict[str, str]], Value]) -> Value:
        """Any request may be challenged, since a token can expire in the middle of a pull."""
        try:
            return request(self._authorization)
        except Challenge as challenge:
            self._authorization = self._answer(challenge)
        return request(self._authorization)

    def _answer(self, challenge: Challenge) -> dict[str, str]:
        scheme, _, rest = challenge.header.partition(" ")
        asked, login = parse_dict_header(rest), self._client.login(self._url)  # type: ignore[no-untyped-call]
        if scheme.lower() == "basic" and login:
            return login
        if scheme.lower() != "bearer" or not (realm := asked.get("realm")):
            raise challenge
        scope = asked.get("scope") or f"repository:{urlsplit(self._url).path.removeprefix('/v2/')}:pull"
        query = urlencode({"service": asked.get("service") or "", "scope": scope})
        url = f"{next_hop(self._url, realm)}{'&' if '?' in realm else '?'}{query}"
        try:
            answer = self._client.parse_json(url, self._client.read(url, login)[0])
        except Challenge:
            raise challenge from None  # it names the registry, which is the host that credentials are set for
        token = dig(answer, "token") or dig(answer, "access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise Unavailable(f"{without_credentials(realm)} gave no token")
        return {"Authorization": f"Bearer {token}"}


def _listed(document: Any, key: str) -> list[Any]:
    found = dig(document, key)
    return found if isinstance(found, list) else []


def _fits(described: Any, platform: Platform) -> bool:
    baseline = dig(described, "variant") in (None, "", "v1", "v8")
    return baseline and (dig(described, "os"), dig(described, "architecture")) == (platform.os, platform.arch)
