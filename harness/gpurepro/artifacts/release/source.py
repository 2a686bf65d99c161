"""The source itself. It loads the HTTP libraries only when something has to be fetched."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from gpurepro.artifacts.cache import Cache
from gpurepro.artifacts.parallel import side_by_side
from gpurepro.artifacts.recipe import Recipe
from gpurepro.artifacts.release.checksums import FirstSeen
from gpurepro.artifacts.release.origins import ImageTags, Release, ReleaseImage
from gpurepro.artifacts.release.settings import Settings
from gpurepro.errors import Unavailable
from gpurepro.versions import Version

if TYPE_CHECKING:
    from gpurepro.artifacts.release.client import Client


class ReleaseSource:
    name = "release"

    def __init__(self, cache: Cache) -> None:
        self._first_seen = FirstSeen(cache)
        self._settings = Settings.from_environment()
        self._shared: Client | None = None
        self._sharing = threading.Lock()

    def carries(self, recipe: Recipe) -> bool:
        return any(isinstance(origin, Release) for origin in recipe.origins)

    def versions(self, recipe: Recipe, series: Version | None) -> list[Version]:
        from gpurepro.artifacts.release.listing import listed

        release = recipe.origin(Release)
        tags = [ImageTags(part.reference) for part in release.parts if isinstance(part, ReleaseImage)]
        reasons = []
        for listing in release.listings or tags:
            try:
                if found := listed(self._client(), listing, series):
                    return [version for version in found if any(version.within(part.when) for part in release.parts)]
            except Unavailable as error:
                reasons.append(str(error))
        raise Unavailable("; ".join(dict.fromkeys(reasons)) or "lists no releases")

    def fetch(self, recipe: Recipe, version: Version, into: Path) -> None:
        from gpurepro.artifacts.release.parts import Assembly

        parts = [part for part in recipe.origin(Release).parts if version.within(part.when)]
        if not parts:
            raise Unavailable("it was not published for that version")
        side_by_side(Assembly(self._client(), self._first_seen, version, recipe.platform, into).add, parts)
        for program in into.glob("bin/*"):
            program.chmod(0o755)

    def _client(self) -> "Client":
        from gpurepro.artifacts.release.client import Client

        with self._sharing:
            self._shared = self._shared or Client(self._settings)
            return self._shared
