"""What comes of reading a part of a repository, and what the readers of every format share."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Self

from gpurepro.artifacts import Artifacts
from gpurepro.model.fields import mapping, word
from gpurepro.objects import Obj, merged, namespace_of
from gpurepro.repository.tree import Tree
from gpurepro.stack import KUBERNETES, default_stack


@dataclass(frozen=True)
class Found:
    obj: Obj
    file: str
    addon: str = ""
    """The add-on from whose release it was rendered."""

    def in_namespace(self, namespace: str) -> "Found":
        """Unless it names its own. An add-on's objects get theirs as it is installed."""
        if self.addon or not namespace or namespace_of(self.obj):
            return self
        return replace(self, obj=merged(self.obj, {"metadata": {"namespace": namespace}}))


@dataclass(frozen=True)
class Install:
    """How a file installs an add-on."""

    addon: str
    version: str | None
    """None where the file does not say."""
    file: str
    how: str
    namespace: str = ""
    helm: Obj | None = None
    """As a stack file has it."""
    unpatched: tuple[Obj, ...] | None = None
    """What the stack would install from the above alone. None for a Helm release, which is not rendered."""


class Weight(IntEnum):
    LISTED = 0
    IF_CHANGED = 1
    """Untested if the change under rehearsal touches it."""
    UNTESTED = 2


@dataclass(frozen=True)
class Unread:
    what: str
    reason: str
    weight: Weight = Weight.LISTED
    digest: str = ""
    """Of what it holds, to tell whether a change touches it."""


@dataclass
class Rendering:
    found: list[Found] = field(default_factory=list)
    installs: list[Install] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    """Files and folders."""

    def add(self, other: "Rendering") -> Self:
        self.found += other.found
        self.installs += other.installs
        self.unread += other.unread
        self.used |= other.used
        return self


@dataclass
class Reader:
    tree: Tree
    artifacts: Artifacts
    scratch: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    changes: Obj = field(default_factory=dict)
    """In the shape of a stack file. They win over the repository, so charts are rendered with them."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Versions for the components of which the repository says none."""
    rendered: dict[str, Rendering] = field(default_factory=dict)
    """By the digest of what was asked: a folder can be reached in several ways."""

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def changed_version(self, addon: str) -> str | None:
        return word(self.changes, "addons", addon, "version") or None

    def changed_values(self, addon: str) -> Obj:
        return mapping(self.changes, "addons", addon, "helm", "values")

    @property
    def kubernetes(self) -> str:
        given = word(self.changes, KUBERNETES, "version") or self.defaults.get(KUBERNETES)
        return given or default_stack().kubernetes.version


def not_read(what: str, reason: str, weight: Weight, content: object = None) -> Rendering:
    return Rendering(unread=[Unread(what, reason, weight, digest_of(content))])


def pinned(what: str, revision: object) -> Rendering:
    """For a source in this repository. Its usual branch goes without saying."""
    if revision in ("", "HEAD", "main", "master", "refs/heads/main", "refs/heads/master"):
        return Rendering()
    reason = "it names a revision of this repository, and the files at hand were read in its place"
    return not_read(what, reason, Weight.IF_CHANGED, revision)


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
