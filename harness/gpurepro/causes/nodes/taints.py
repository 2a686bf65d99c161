"""The nodes that a pod's tolerations let it on, in time that does not grow with the taints that it does not name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from gpurepro.causes.nodes.sets import Column, NodeSet
from gpurepro.causes.selectors import Taint, tolerates
from gpurepro.model.fields import word
from gpurepro.objects import Obj

_FIELDS = ("key", "operator", "value", "effect")

_Toleration = tuple[str, ...]
_Slot = tuple[str, str]
"""A key and an effect, of which a node has one taint at most."""


class TaintIndex:
    def __init__(self, on: Sequence[Sequence[Taint]]) -> None:
        self.on = on
        self.nodes: dict[Taint, NodeSet] = defaultdict(int)
        for index, taints in enumerate(on):
            for taint in taints:
                self.nodes[taint] |= 1 << index
        self._named: dict[tuple[str, ...], list[Taint]] = defaultdict(list)
        for taint in self.nodes:
            for name in (("",), (taint.key,), (taint.key, taint.value)):
                self._named[name].append(taint)
        self._slots = Column([len({(each.key, each.effect) for each in taints}) for taints in on])
        self._covered = cache(self._covered_by)
        self._tolerated = cache(self._tolerated_by)

    def tolerated(self, tolerations: Iterable[Obj]) -> NodeSet:
        return self._tolerated(frozenset(tuple(word(each, field) for field in _FIELDS) for each in tolerations))

    def _tolerated_by(self, tolerations: frozenset[_Toleration]) -> NodeSet:
        """A node lets it on if as many of its taints are tolerated as it has."""
        covered: dict[_Slot, NodeSet] = defaultdict(int)
        for toleration in tolerations:
            for slot, nodes in self._covered(toleration).items():
                covered[slot] |= nodes
        return self._slots.equal_to_count(covered.values(), (1 << len(self.on)) - 1)

    def _covered_by(self, toleration: _Toleration) -> dict[_Slot, NodeSet]:
        key, operator, value, _ = toleration
        covered: dict[_Slot, NodeSet] = defaultdict(int)
        for taint in self._named.get((key, value) if key and operator in ("", "Equal") else (key,), ()):
            if tolerates([dict(zip(_FIELDS, toleration, strict=True))], taint):
                covered[taint.key, taint.effect] |= self.nodes[taint]
        return covered
