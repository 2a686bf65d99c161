"""The stacks that an upgrade passes through, and the steps that cannot be rehearsed."""

import filecmp
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpurepro.addons.registry import addon_names, components
from gpurepro.errors import BadInput
from gpurepro.results.rehearsal import Concern, Origin
from gpurepro.stack import KUBERNETES, NodePool, Stack, load_stack
from gpurepro.stack.model import Assumption
from gpurepro.upgrade.assumptions import standing_assumptions
from gpurepro.upgrade.origins import origin_of


@dataclass(frozen=True)
class Stop:
    """FROM, a STEP or TO."""

    stack: Stack
    origin: Origin
    untested: tuple[Concern, ...] = ()
    """What could not be read, and may hold a workload, a queue or an add-on."""
    unread: tuple[Concern, ...] = ()
    """What could not be read, and is only listed."""
    file: Path | None = None
    """A stack file that gives this stack, if there is one."""
    is_from_folder: bool = False
    """Then it has just the objects that the folder holds, even if that is none."""


def stop_from_file(file: Path, stack: Stack | None = None) -> Stop:
    """`stack` is what the file gave, if it has been read."""
    stack = stack or load_stack(file, addon_names())
    stack = stack.model_copy(update={"assumed": standing_assumptions(file, stack)})
    return Stop(stack, origin_of(file, stack), file=file)


def checked(stops: Sequence[Stop]) -> list[Stop]:
    """As they are rehearsed. Raises BadInput."""
    if len(stops) < 2:
        raise BadInput("name at least two stack files: FROM and TO")
    for before, after in itertools.pairwise(stops):
        if problem := _problem(before.stack, after.stack):
            raise BadInput(f"{after.origin.name}: {problem}")
    return [replace(stop, stack=_without_shortcuts(stop.stack)) for stop in stops]


def pools_along(route: Sequence[Stop]) -> tuple[NodePool, ...] | None:
    return next((stop.stack.nodes for stop in route if stop.stack.nodes is not None), None)


def ignored_along(route: Sequence[Stop]) -> list[Concern]:
    """What the stacks assume, or ask for and a rehearsal does not do. Neither must pass for tested."""
    first, last, pools = route[0].stack, route[-1].stack, pools_along(route)
    ignored: list[Concern] = []
    assumed: set[Assumption] = set()  # TO often begins as a copy of FROM
    for stop in route:
        stack, name = stop.stack, stop.origin.name
        ignored += stop.untested
        for each in stack.assumed:
            if each not in assumed:
                ignored.append(Concern(what=each.what, reason=f"{each.reason} (assumed by {name})"))
        assumed.update(stack.assumed)
        if any(set(now) - set(first.stored_versions.get(crd, ())) for crd, now in stack.stored_versions.items()):
            ignored.append(Concern(what=f"storedVersions of {name}", reason="only FROM's are given to the cluster"))
        if stack.nodes not in (None, pools):
            ignored.append(Concern(what=f"nodes of {name}", reason="a rehearsal keeps the nodes that it starts with"))
        if stack.manifests not in ((), first.manifests, last.manifests):
            ignored.append(Concern(what=f"manifests of {name}", reason="only FROM's and TO's are applied"))
    reason = "its `manifests` are installed, and they stay the same; render them again, or name the folder"
    for name in () if route[-1].is_from_folder else _with_unused_values(first, last):
        ignored.append(Concern(what=f"the changed Helm values of {name}", reason=reason))
    return list(dict.fromkeys(ignored))


def _with_unused_values(before: Stack, after: Stack) -> list[str]:
    return [
        name
        for name, now in after.addons.items()
        if (was := before.addons.get(name)) and was.helm and now.helm and was.helm.values != now.helm.values
        if was.manifests and now.manifests and was.manifests.is_file() and filecmp.cmp(was.manifests, now.manifests)
    ]


def _without_shortcuts(stack: Stack) -> Stack:
    """A file may begin as a copy of the default stack, but the real upgrade has no quick start."""
    addons = {name: spec.model_copy(update={"quick_start": False}) for name, spec in stack.addons.items()}
    return stack.model_copy(update={"addons": addons})


def _problem(before: Stack, after: Stack) -> str:
    old, new = before.version(KUBERNETES), after.version(KUBERNETES)
    if new.series < old.series:
        return f"Kubernetes cannot go back a minor, from {old} to {new}"
    if new.major != old.major or new.minor > old.minor + 1:
        skipped = ", ".join(f"{old.major}.{minor}" for minor in range(old.minor + 1, new.minor)) or "a major"
        return f"Kubernetes goes a minor at a time, and {old} to {new} skips {skipped}; add a STEP file for each"
    for name, was in before.addons.items():
        if not (now := after.addons.get(name)):
            return f"{name} is missing; removing an add-on is not rehearsed, so list it in both files"
        if was.method != now.method:
            return f"{name} changes from {was.method} to {now.method}, which is a migration, not an upgrade"
        usual = components()[name].namespace if name in components() else ""
        if (was.namespace or usual) != (now.namespace or usual):
            return f"{name} changes its namespace, which is a migration, not an upgrade"
    return ""
