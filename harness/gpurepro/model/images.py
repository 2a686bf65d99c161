"""The names of container images."""

from typing import NamedTuple


class Image(NamedTuple):
    repository: str
    tag: str

    @classmethod
    def named(cls, text: str) -> "Image":
        """A registry's port, a login and a digest all have colons too."""
        place, slash, last = text.rpartition("/")
        name, _, tag = last.partition("@")[0].partition(":")
        return cls(place.rpartition("@")[2] + slash + name, tag)
