"""What differs between two folders, and will not differ on their clusters."""

from dataclasses import replace

from gpurepro.addons.registry import known_kinds
from gpurepro.repository.loading import Loaded
from gpurepro.repository.rendering import Weight
from gpurepro.stack.model import Assumption


def untested_changes(first: Loaded, last: Loaded) -> list[Assumption]:
    if not (first.is_from_folder and last.is_from_folder):
        return []
    before, after = (
        {each for each in side.platform.unread if each.weight is Weight.IF_CHANGED} for side in (first, last)
    )
    reasons = {each.what: f"the change touches it, but {each.reason}" for each in before ^ after}
    for name in first.platform.installed - last.platform.installed:
        reasons[f"the removal of {name}"] = f"nothing in {last.name} installs it, and removing an add-on is not tried"
    workloads = {each.kind.kind for each in known_kinds().workloads}
    had, has = set(first.platform.kinds), set(last.platform.kinds)
    if (had and not has) or (had & workloads and not has & workloads):
        gone = "workload" if has else "manifest"
        reasons[f"the removal of every {gone}"] = f"{last.name} holds none, and that deletion is not tried"
    return [Assumption(what=what, reason=reason) for what, reason in sorted(reasons.items())]


def with_untested_changes(first: Loaded, last: Loaded) -> Loaded:
    assumed = (*last.stack.assumed, *untested_changes(first, last))
    return replace(last, stack=last.stack.model_copy(update={"assumed": assumed}))
