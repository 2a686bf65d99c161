"""Where two values differ."""

from collections.abc import Iterator
from typing import Any

from gpurepro.model import Path
from gpurepro.objects import dig


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """By their leaves. Lists are entered only where both hold the same number of mappings."""
    if all(isinstance(side, dict) or side is None for side in (before, after)):
        for key in sorted({*(before or {}), *(after or {})}, key=str):
            yield from differences(dig(before, key), dig(after, key), (*path, key))
    elif _are_alike_lists(before, after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, (*path, index))
    elif before != after:
        yield path, before, after


def dotted(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")


def _are_alike_lists(before: Any, after: Any) -> bool:
    both = isinstance(before, list) and isinstance(after, list) and len(before) == len(after)
    return both and all(isinstance(each, dict) for each in (*before, *after))
