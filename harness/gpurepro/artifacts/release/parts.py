"""Fetching the files and images that make up one release."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gpurepro.artifacts.recipe import Platform
from gpurepro.artifacts.release.checksums import FirstSeen, published_digest
from gpurepro.artifacts.release.client import Client
from gpurepro.artifacts.release.layers import Layer, Layers
from gpurepro.artifacts.release.origins import ReleaseFile, ReleaseFolder, ReleaseImage
from gpurepro.artifacts.release.registry import Repository
from gpurepro.errors import ChecksumMismatch, Unavailable
from gpurepro.text import decode
from gpurepro.versions import Version


@dataclass(frozen=True)
class Assembly:
    client: Client
    first_seen: FirstSeen
    version: Version
    platform: Platform
    into: Path

    def add(self, part: ReleaseFile | ReleaseFolder | ReleaseImage) -> None:
        with TemporaryDirectory(dir=self.into) as scratch:
            if isinstance(part, ReleaseFile):
                self._add_file(part, Path(scratch) / "download")
            elif isinstance(part, ReleaseFolder):
                self._add_folder(part, Path(scratch) / "download")
            else:
                self._add_image(part, Path(scratch))

    def _add_file(self, part: ReleaseFile, download: Path) -> None:
        with self._downloaded(part.url, part.sha256, download) as shown:
            target = self._target(part.save_as)
            if part.member:
                _extract(shown, Layers([functools.cache(lambda: Layer(download))]), self._filled(part.member), target)
            else:
                download.rename(target)

    def _add_folder(self, part: ReleaseFolder, download: Path) -> None:
        with self._downloaded(part.url, None, download) as shown:
            try:
                Layer(download).copy_folder(part.folder, self.into / part.save_as)
            except Unavailable as error:
                raise Unavailable(f"{shown}: {error}") from None

    @contextmanager
    def _downloaded(self, address: str, sha256: str | None, download: Path) -> Iterator[str]:
        """Gives the address as it may be shown. Its digest is remembered only once the file has proved usable."""
        upstream = self._filled(address)
        url = self.client.settings.file_url(upstream)
        shown = self.client.settings.shown(url)
        expected = sha256 and self._published(self._filled(sha256, url=upstream), upstream)
        received = self.client.download(url, self.client.login(url), download)
        if not expected:
            if "Content-Length" not in received.headers and "Transfer-Encoding" not in received.headers:
                raise Unavailable(f"{shown} came with no length and has no checksum, so it may be cut short")
        elif received.digest != expected:
            raise ChecksumMismatch(f"{shown} should have {expected}, but what came has {received.digest}")
        yield shown
        self.first_seen.compare(upstream, received.digest)  # a checksum can be replaced along with its file

    def _published(self, sums: str, upstream: str) -> str:
        url, name = self.client.settings.file_url(sums), upstream.rpartition("/")[2]
        if digest := published_digest(decode(self.client.read(url, self.client.login(url))[0]), name):
            return digest
        raise Unavailable(f"{self.client.settings.shown(url)} has no checksum for {name}")

    def _add_image(self, part: ReleaseImage, scratch: Path) -> None:
        reference = self._filled(part.reference)
        name, _, tag = reference.rpartition(":")
        repository = Repository(self.client, name)
        image = repository.image(tag, self.platform)

        @functools.cache
        def layer(digest: str) -> Layer:
            repository.download(digest, scratch / digest)
            return Layer(scratch / digest)

        layers = Layers([functools.partial(layer, digest) for digest in image.layers])
        for program, path in part.programs.items():
            _extract(reference, layers, self._filled(path), self._target(f"bin/{program}"))
        # Digests prove that an image is whole, but a tag can be moved to another image.
        self.first_seen.compare(f"{reference} for {self.platform}", image.digest)

    def _filled(self, template: str, **more: str) -> str:
        return template.format(version=self.version, os=self.platform.os, arch=self.platform.arch, **more)

    def _target(self, path: str) -> Path:
        (self.into / path).parent.mkdir(parents=True, exist_ok=True)
        return self.into / path


def _extract(address: str, layers: Layers, path: str, target: Path) -> None:
    try:
        layers.copy(path, target)
    except Unavailable as error:
        raise Unavailable(f"{address}: {error}") from None
