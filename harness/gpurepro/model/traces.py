"""How a component shows in what customers send, beyond its images and its kinds' names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpurepro.model.kinds import Kind


@dataclass(frozen=True)
class Shape:
    """How to know a kind where nothing names it. Any one of these marks is enough."""

    kind: Kind
    fields: tuple[str, ...] = ()
    """That only this kind has, at the top or one level down: `spec.podSets`."""
    conditions: tuple[str, ...] = ()
    columns: tuple[tuple[str, ...], ...] = ()
    """Titles that together show its table."""
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where its own tool prints `Label: value` lines, each label's field. The first label shows the kind."""


@dataclass(frozen=True)
class Ask:
    """What to ask a customer for."""

    what: str
    command: str
    kind: Kind | None = None
    """It is not asked for if the dump surveys this kind."""


@dataclass(frozen=True, kw_only=True)
class Traces:
    """All of it is optional. In a pattern that finds a version, `{version}` stands for it."""

    called: str = ""
    """A pattern for its name, where people write that before a version."""
    mentioned: str = ""
    """A pattern for any words that show it to be involved, if there are more than `called`."""
    releases: str = ""
    """The range of its own numbers, which keeps out those of charts and vendors' operators: `<1.0`."""
    tag_prefix: str = ""
    """A pattern for what its images' tags have before the version."""
    tags: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The release of each image tag that is no version."""
    chart: str = ""
    """Its Helm chart's name, if that is not its own. Its number then says nothing: only its app version counts."""
    logged: str = ""
    """A pattern for the line with its version that it logs as it starts."""
    reported: str = ""
    """A pattern for its version as its server tells it."""
    packaged: str = ""
    """A pattern for its version as a package manager lists it."""
    client: str = ""
    """A pattern for its client's version, which says nothing of the cluster."""
    controller: str = ""
    """A pattern for the names of its controller's pods, if other pods run its image too."""
    config_maps: str = ""
    """A pattern for the names of its ConfigMaps, if not all that hold its name are wanted."""
    shapes: tuple[Shape, ...] = ()
    lists: tuple[str, ...] = ()
    """Fields that are lists. `kubectl describe` does not mark one with a single item."""
    titles: tuple[str, ...] = ()
    """Its tables' titles of several words."""
    version_command: str = ""
    """If its version is not in an image's tag."""
    asks: tuple[Ask, ...] = ()
    goroutines: Ask | None = None
    """If its goroutine dumps tell whether it hangs."""
