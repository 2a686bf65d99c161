"""The add-ons that a stack may name."""

from collections.abc import Collection, Iterable

from gpurepro.text import unknown


class AddonNames(list[str]):
    def __init__(self, names: Iterable[str], only_in_dumps: Iterable[str]) -> None:
        super().__init__(sorted(names))
        self.only_in_dumps = frozenset(only_in_dumps)


def refusal(what: str, name: str, addons: Collection[str], *others: str) -> str:
    """For a name that is none of the add-ons, or of the others."""
    if isinstance(addons, AddonNames) and name in addons.only_in_dumps:
        return f"gpurepro knows {name} in dumps, and cannot install it"
    return unknown(what, name, [*others, *addons])
