"""The stacks that an upgrade passes through, and the steps that cannot be rehearsed."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from gpurepro.addons.registry import addon_names
from gpurepro.errors import BadInput
from gpurepro.results.rehearsal import Concern
from gpurepro.stack import KUBERNETES, Stack, load_stack
from gpurepro.stack.model import Assumption
from gpurepro.upgrade.assumptions import standing_assumptions


def load_route(files: Sequence[Path]) -> list[Stack]:
    if len(files) < 2:
        raise BadInput("name at least two stack files: FROM and TO")
    stacks = [_load(file) for file in files]
    for file, (before, after) in zip(files[1:], itertools.pairwise(stacks), strict=True):
        if problem := _problem(before, after):
            raise BadInput(f"{file}: {problem}")
    return stacks


def ignored_along(files: Sequence[Path], stacks: Sequence[Stack]) -> list[Concern]:
    """What the files assume, or ask for and a rehearsal does not do. Neither must pass for tested."""
    pools = next((stack.nodes for stack in stacks if stack.nodes is not None), None)
    ignored = []
    assumed: set[Assumption] = set()  # TO often begins as a copy of FROM
    for index, (file, stack) in enumerate(zip(files, stacks, strict=True)):
        for each in stack.assumed:
            if each not in assumed:
                ignored.append(Concern(what=each.what, reason=f"{each.reason} (assumed by {file})"))
        assumed.update(stack.assumed)
        if any(set(now) - set(stacks[0].stored_versions.get(crd, ())) for crd, now in stack.stored_versions.items()):
            ignored.append(Concern(what=f"storedVersions of {file}", reason="only FROM's are given to the cluster"))
        if stack.nodes not in (None, pools):
            ignored.append(Concern(what=f"nodes of {file}", reason="a rehearsal keeps the nodes that it starts with"))
        if 0 < index < len(stacks) - 1 and stack.manifests not in ((), stacks[0].manifests, stacks[-1].manifests):
            ignored.append(Concern(what=f"manifests of {file}", reason="only FROM's and TO's are applied"))
    return ignored


def _load(file: Path) -> Stack:
    stack = _without_shortcuts(load_stack(file, addon_names()))
    return stack.model_copy(update={"assumed": standing_assumptions(file, stack)})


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
        if (was.namespace or f"{name}-system") != (now.namespace or f"{name}-system"):
            return f"{name} changes its namespace, which is a migration, not an upgrade"
    return ""
