"""Release numbers as vendors and people write them."""

import re
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

_VERSION = re.compile(r"[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?([-+][0-9A-Za-z.+_-]*)?", re.ASCII)
_PRE_RELEASE = re.compile(r"-(alpha|beta|rc|devel)\b|-(alpha|beta|rc)\d")


@dataclass(frozen=True)
class Version:
    major: int
    minor: int
    patch: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Reads `1.30`, `v1.30.3` or `v1.33.4-eks-113cf36`. A vendor's suffix is dropped."""
        match = _VERSION.fullmatch(text.strip())
        if not match:
            raise ValueError(f"{text!r} is not a version; write it like 1.34 or 1.34.3")
        major, minor, patch, suffix = match.groups()
        if _PRE_RELEASE.match(suffix or ""):
            # Dropping this suffix would swap it for a different release.
            raise ValueError(
                f"{text!r} is a pre-release; name it {major}.{minor}.{patch or 0}, and pass your build with --binary"
            )
        return cls(int(major), int(minor), None if patch is None else int(patch))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}" + ("" if self.patch is None else f".{self.patch}")

    def __lt__(self, other: "Version") -> bool:
        return self._order < other._order

    def __le__(self, other: "Version") -> bool:
        return self._order <= other._order

    @property
    def _order(self) -> tuple[int, int, int]:
        return (self.major, self.minor, -1 if self.patch is None else self.patch)

    @property
    def series(self) -> "Version":
        return Version(self.major, self.minor)

    def within(self, specifiers: str) -> bool:
        """Whether it meets a range such as `>=1.32,<1.34.2`, or one of several with ` or ` between them."""
        return any(SpecifierSet(each).contains(str(self)) for each in specifiers.split(" or "))


def releases(tags: list[str]) -> list[Version]:
    """The exact releases among a registry's tags, oldest first."""
    plain = (tag for tag in tags if re.fullmatch(r"v?\d{1,4}\.\d{1,4}\.\d{1,4}", tag, re.ASCII))
    return sorted({Version.parse(tag) for tag in plain})
