"""Mirrors, a private CA and credentials, from the environment."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from gpurepro.errors import BadInput
from gpurepro.text import read_text

_DOCKER_HUB = "registry-1.docker.io"
_HOST = r"(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d{1,5})?"
_MIRROR = re.compile(rf"(\*|{_HOST})=(https?://{_HOST}(?:/[^?#]*)?)", re.ASCII | re.IGNORECASE)
_CREDENTIAL = re.compile(rf"({_HOST})=([^:]+:.+)", re.ASCII | re.IGNORECASE)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", re.ASCII)


@dataclass(frozen=True)
class Settings:
    mirrors: Mapping[str, str] = field(repr=False)
    credentials: Mapping[str, str] = field(repr=False)
    """Host to USER:PASSWORD."""
    authorities: str = field(repr=False)
    """PEM certificates, trusted besides the usual ones."""

    @classmethod
    def from_environment(cls) -> "Settings":
        mirrors = os.environ.get("GPUREPRO_MIRRORS", "").replace(",", " ").split()
        credentials = os.environ.get("GPUREPRO_CREDENTIALS", "").split()
        bundle = os.environ.get("GPUREPRO_CA_BUNDLE")
        return cls(
            _by_host("GPUREPRO_MIRRORS", mirrors, _MIRROR, "HOST=https://MIRROR[/PATH], with no password in it"),
            _by_host("GPUREPRO_CREDENTIALS", credentials, _CREDENTIAL, "HOST=USER:PASSWORD"),
            _authorities(Path(bundle).expanduser()) if bundle else "",
        )

    def file_url(self, upstream: str) -> str:
        host, _, path = upstream.removeprefix("https://").partition("/")
        return f"{self._base(host)}/{path}"

    def repository_url(self, repository: str) -> str:
        """A mirror's path is a prefix of the repository's name, so it goes after /v2."""
        host, _, name = repository.partition("/")
        base = urlsplit(self._base(host))
        return f"{base.scheme}://{base.netloc}/v2{base.path}/{name}"

    def credentials_for(self, url: str) -> str | None:
        return self.credentials.get(_canonical(urlsplit(url).netloc))

    def shown(self, url: str) -> str:
        """For a message. A query or a mirror's path may hold a token, so only upstream's path is kept."""
        url = url.partition("?")[0]
        for mirror in sorted(self.mirrors.values(), key=len, reverse=True):
            scheme, host, path, *_ = urlsplit(mirror.rstrip("/"))
            for root in (f"{scheme}://{host}", f"{scheme}://{host}/v2"):
                if path and url.startswith(f"{root}{path}/"):
                    return f"{root}/...{url.removeprefix(root + path)}"
        return url

    def _base(self, host: str) -> str:
        if mirror := self.mirrors.get(_canonical(host)):
            return mirror.rstrip("/")
        if mirror := self.mirrors.get("*"):
            return f"{mirror.rstrip('/')}/{host}"
        return f"https://{_canonical(host)}"


def _canonical(host: str) -> str:
    return _DOCKER_HUB if host.lower() == "docker.io" else host.lower()


def _by_host(variable: str, entries: list[str], form: re.Pattern[str], expected: str) -> dict[str, str]:
    found = {}
    for number, entry in enumerate(entries, 1):
        if not (match := form.fullmatch(entry)):
            # The entry is not shown, because it may hold a password.
            raise BadInput(f"{variable}: entry {number} is not of the form {expected}")
        found[_canonical(match[1])] = match[2]
    return found


def _authorities(bundle: Path) -> str:
    import ssl

    try:
        certificates = "\n".join(_CERTIFICATE.findall(read_text(bundle, limit_mib=8)))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
    except BadInput as error:
        raise BadInput(f"GPUREPRO_CA_BUNDLE: {error}") from None
    except (ssl.SSLError, ValueError):
        raise BadInput(f"GPUREPRO_CA_BUNDLE: {bundle}: holds no valid PEM certificate") from None
    return certificates
