"""Finding out which releases there are."""

import re

from gpurepro.artifacts.release.client import Client
from gpurepro.artifacts.release.origins import GitHubReleases, ImageTags, Listing, NewestPatch
from gpurepro.artifacts.release.registry import Repository
from gpurepro.errors import Unavailable
from gpurepro.objects import dig
from gpurepro.text import decode
from gpurepro.versions import Version, releases

_MOST_GITHUB_PAGES = 20


def listed(client: Client, listing: Listing, series: Version | None) -> list[Version]:
    match listing:
        case ImageTags(reference):
            repository, _, form = reference.rpartition(":")
            return tagged(Repository(client, repository).tags(), form)
        case GitHubReleases(repository):
            return _on_github(client, repository, series)
        case NewestPatch(upstream):
            if series is None:
                return []
            url = client.settings.file_url(upstream.format(series=series))
            return releases(decode(client.read(url, client.login(url))[0]).split())


def tagged(tags: list[str], form: str) -> list[Version]:
    """The releases among the tags that have a form such as `scheduler-{version}`."""
    before, _, after = form.partition("{version}")
    pattern = re.compile(rf"{re.escape(before)}(\d[\d.]*){re.escape(after)}")
    return releases([match[1] for tag in tags if (match := pattern.fullmatch(tag))])


def _on_github(client: Client, repository: str, series: Version | None) -> list[Version]:
    found: list[Version] = []
    for page in range(1, _MOST_GITHUB_PAGES + 1):
        url = client.settings.file_url(f"https://api.github.com/repos/{repository}/releases?per_page=100&page={page}")
        body, received = client.read(url, client.login(url))
        if not isinstance(entries := client.parse_json(url, body), list):
            raise Unavailable(f"GitHub's answer for {repository} is not a list of releases")
        published = [entry for entry in entries if not dig(entry, "draft") and not dig(entry, "prerelease")]
        found += releases([str(dig(entry, "tag_name")) for entry in published])
        # The newest come first, and GitHub allows only 60 anonymous calls an hour.
        if not received.next_page or any(version.series == series for version in found):
            break
    return sorted(found)
