"""Making the same change to a copy of an object, which lacks some fields and has others."""

import json
from collections.abc import Mapping
from typing import Any

from gpurepro.causes.records import Patch
from gpurepro.objects import Obj, merged


class CannotCarry(Exception):
    """The copy has nothing that the change could be made to. That says nothing against the fix."""


def patched(obj: Obj, change: Patch) -> Obj:
    import jsonpatch

    # A dump's objects share their equal parts, which `deepcopy` would keep.
    own: Obj = json.loads(json.dumps(obj, default=str))
    if isinstance(change.patch, dict):
        return merged(own, change.patch)
    try:
        return dict(jsonpatch.apply_patch(own, change.patch, in_place=True))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
        raise CannotCarry(f"the input does not show the part of {change.target} that the fix changes") from None


def carried(before: Any, after: Any, onto: Any, renamed: Mapping[str, str] = {}) -> Any:
    """`onto`, with only what differs between the two. `renamed` gives the copy's words for new texts."""
    if before == after:
        return onto
    if isinstance(after, dict):
        before, onto = (each if isinstance(each, dict) else {} for each in (before, onto))
        kept = {key: value for key, value in onto.items() if key in after or key not in before}
        changed = (key for key, value in after.items() if before.get(key) != value)
        return kept | {key: carried(before.get(key), after[key], onto.get(key), renamed) for key in changed}
    if isinstance(after, list):
        before, onto = (each if isinstance(each, list) else [] for each in (before, onto))
        if len(before) == len(after) == len(onto):
            return [carried(*each, renamed) for each in zip(before, after, onto, strict=True)]
        removed = [each for each in before if each not in after]
        if onto == before or not all(each in onto for each in removed):
            return [carried(None, each, None, renamed) for each in after]
        added = [carried(None, each, None, renamed) for each in after if each not in before]
        return [*(each for each in onto if each not in removed), *added]
    return renamed.get(after, after) if isinstance(after, str) else after
