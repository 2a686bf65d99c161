"""Sets of nodes as the bits of an integer, so that a question about 5,000 nodes takes a few operations."""

from collections.abc import Iterable, Iterator, Sequence

NodeSet = int
"""Bit N stands for the fleet's Nth node."""


def set_of(indexes: Iterable[int]) -> NodeSet:
    nodes = 0
    for index in indexes:
        nodes |= 1 << index
    return nodes


def members(nodes: NodeSet) -> Iterator[int]:
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


class Column:
    """A number for each node, none negative. It is also held as one set for each binary digit, highest first."""

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values
        width = max(values, default=0).bit_length()
        rows = [format(value, f"0{width}b") for value in reversed(values)] if width else []
        self._digits = [int("".join(digits), 2) for digits in zip(*rows, strict=True)]

    def total(self, nodes: NodeSet) -> int:
        total = 0
        for digit in self._digits:
            total = 2 * total + (digit & nodes).bit_count()
        return total

    def at_least(self, least: int, nodes: NodeSet) -> NodeSet:
        if least.bit_length() > len(self._digits):
            return 0
        greater, equal = 0, nodes
        for place, digit in enumerate(self._digits, 1):
            if least >> (len(self._digits) - place) & 1:
                equal &= digit
            else:
                greater |= equal & digit
                equal &= ~digit
        return greater | equal

    def equal_to_count(self, sets: Iterable[NodeSet], nodes: NodeSet) -> NodeSet:
        """The nodes whose number is how many of these sets they are in. None may be in more."""
        digits = [0] * len(self._digits)
        for carry in sets:
            for place in reversed(range(len(digits))):
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
        for ours, counted in zip(self._digits, digits, strict=True):
            nodes &= ~(ours ^ counted)
        return nodes

    def descending(self, nodes: NodeSet) -> Iterator[int]:
        """The nodes, from the one with the most."""
        while nodes:
            most = nodes
            for digit in self._digits:
                most = most & digit or most
            yield from members(most)
            nodes &= ~most

    def most(self, nodes: NodeSet) -> int:
        return next((self.values[index] for index in self.descending(nodes)), 0)
