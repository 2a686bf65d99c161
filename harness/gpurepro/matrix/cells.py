"""The cells of a version matrix."""

import itertools
from collections.abc import Sequence

from gpurepro.addons.registry import addon_names
from gpurepro.artifacts import Artifacts, tools
from gpurepro.errors import BadInput, Unavailable
from gpurepro.runner.request import Target, shown_assignment
from gpurepro.stack import KUBERNETES, parse_settings
from gpurepro.versions import Version

_OLDEST_MINOR = Version(1, 29)  # most of the catalogue's add-ons run on nothing older


def cells(base: Target, varied: Sequence[str]) -> tuple[Target, ...]:
    """One for each combination of the `--vary NAME=A,B` options."""
    axes: dict[str, dict[str, None]] = {}
    for option in varied:
        name, _, listed = (part.strip() for part in option.partition("="))
        values = [value.strip() for value in listed.split(",") if value.strip()]
        if not values:
            raise BadInput(f"--vary {option}: expected COMPONENT=VERSION,VERSION")
        parse_settings([f"{name}={values[0]}"], addon_names(), "--vary")
        axes.setdefault(name, {}).update(dict.fromkeys(f"{name}={value}" for value in values))
    labels = {each: _label(each, place) for axis in axes.values() for place, each in enumerate(axis, 1)}
    return tuple(
        base.model_copy(
            update={
                "cell": " ".join(labels[each] for each in chosen),
                "assignments": (*base.assignments, *chosen),
                "quick": True,
            }
        )
        for chosen in itertools.product(*axes.values())
    )


def _label(assignment: str, place: int) -> str:
    """A value that may not be shown goes by its place in the list."""
    shown = shown_assignment(assignment)
    return shown if shown == assignment else f"{shown}-{place}"


def every_minor(artifacts: Artifacts) -> str:
    """A `--vary` over the Kubernetes minors that need no build."""
    minors = sorted({each.series for each in artifacts.releases(tools.KUBERNETES) if each.series >= _OLDEST_MINOR})
    if not minors:
        raise Unavailable("no source lists a release of Kubernetes; name some with --vary")
    return f"{KUBERNETES}={','.join(map(str, minors))}"
