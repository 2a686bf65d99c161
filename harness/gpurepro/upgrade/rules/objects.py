"""What one step did to all else: objects, Services, stored versions and quota."""

from collections.abc import Iterator
from functools import partial

from gpurepro.text import count
from gpurepro.upgrade.findings import Finding, Listed, no_answer
from gpurepro.upgrade.history import Asked, Moment, StoredVersions


def effects(before: Moment, after: Moment) -> Iterator[Finding]:
    finding = partial(Finding, step=after.step)
    if after.unrest:
        yield no_answer(after.step, after.unrest, after.step)
    for name, error in after.unreadable.items():
        if name in before.objects or name in before.workloads:
            listed = Listed.UNTESTED if after.unrest else Listed.STUCK
            yield finding(listed=listed, what=name, reason=f"it can no longer be read: {error}")
    for name, uid in before.objects.items():
        if after.objects.get(name) != uid and name not in after.unreadable and after.asked.get(name) is not Asked.PRUNE:
            yield finding(listed=Listed.DELETED, what=name, reason="it was deleted")
    for name, ready in before.endpoints.items():
        if ready and after.endpoints.get(name) == 0 and not after.unrest:
            reason = f"it had {count(ready, 'endpoint')}, and now no ready pod matches its selector and ports"
            yield finding(listed=Listed.STUCK, what=name, reason=reason)
    for name, versions in after.definitions.items():
        for stored in sorted(_unserved(versions) - _unserved(before.definitions.get(name))):
            reason = f"objects may be stored as {stored}, which is no longer served"
            yield finding(listed=Listed.REJECTED, what=f"CustomResourceDefinition {name}", reason=reason)
    earlier = {(each.rule, each.what) for each in before.breaches}
    for each in () if after.unrest else after.breaches:
        if (each.rule, each.what) not in earlier:
            yield finding(listed=Listed.REGRESSED, what=each.what, reason=each.seen, rule=each.rule)


def _unserved(versions: StoredVersions | None) -> set[str]:
    return set(versions.stored) - set(versions.served) if versions else set()
