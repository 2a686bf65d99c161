"""Working a thing out once for all that ask."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """A base for what does not change, and is asked the same by many."""

    def once(self, work: Callable[..., Value], *arguments: Hashable) -> Value:
        """`work(self, *arguments)`, worked out for the first that asks."""
        if (key := (work, *arguments)) not in self._worked_out:
            self._worked_out[key] = work(self, *arguments)
        value: Value = self._worked_out[key]
        return value

    @cached_property
    def _worked_out(self) -> dict[object, Any]:
        return {}
