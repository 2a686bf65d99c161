"""Where a project publishes a release. Addresses and paths may use {version}, {os} and {arch}."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class ReleaseFile:
    url: str
    save_as: str
    """Its path in the artifact: bin/NAME for a program."""
    _: KW_ONLY
    sha256: str | None = None
    """The address of its published checksum, a bare one or a `sha256sum` listing. May use {url}."""
    member: str | None = None
    """For a tarball, the path inside it of the file to keep."""
    when: str = ""
    """The releases that are published this way, such as `>=0.12.3`."""


@dataclass(frozen=True)
class ReleaseFolder:
    """A folder of a source archive, for a project that publishes its manifests or chart in no other way."""

    url: str
    folder: str
    """Its path under the archive's one top folder."""
    save_as: str
    _: KW_ONLY
    when: str = ""


@dataclass(frozen=True)
class ReleaseImage:
    reference: str
    """HOST/REPOSITORY:TAG"""
    programs: Mapping[str, str]
    """Program name to its path in the image."""
    _: KW_ONLY
    when: str = ""


@dataclass(frozen=True)
class ImageTags:
    """Lists the releases whose tags fit HOST/REPOSITORY:TAG, where TAG holds {version}."""

    reference: str


@dataclass(frozen=True)
class GitHubReleases:
    """Lists the releases of OWNER/NAME."""

    repository: str


@dataclass(frozen=True)
class NewestPatch:
    """A text file that names the newest patch of the minor {series}."""

    url: str


Listing = ImageTags | GitHubReleases | NewestPatch


@dataclass(frozen=True)
class Release:
    parts: tuple[ReleaseFile | ReleaseFolder | ReleaseImage, ...]
    listings: tuple[Listing, ...] = ()
    """Tried in order. Without any, the tags of its images are listed."""


def github_asset(repository: str, name: str) -> str:
    return f"https://github.com/{repository}/releases/download/v{{version}}/{name}"
