"""Whether a pod's tolerations let it onto any of many nodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from gpurepro.model.fields import word
from gpurepro.objects import Obj

_Tree = dict[str, "_Tree"]
# An effect, a key and a value. None stands for any.
_Toleration = tuple[str | None, str | None, str | None]


class TaintSets:
    """The nodes' sets of taints as a tree, so that a pod meets only those that it tolerates, however many there are."""

    def __init__(self, sets: Iterable[Sequence[Obj]]) -> None:
        distinct = {frozenset((word(t, "effect"), word(t, "key"), word(t, "value")) for t in each) for each in sets}
        uses = Counter(chain.from_iterable(distinct))
        self._root: _Tree = {}
        self._ends: set[int] = set()
        for taints in distinct:
            tree = self._root
            # With the common taints first, one that is not tolerated cuts off all the sets that have it.
            for part in chain.from_iterable(sorted(taints, key=lambda taint: (-uses[taint], taint))):
                tree = tree.setdefault(part, {})
            self._ends.add(id(tree))
        self._reaches_an_end = cache(self._walk)

    def any_tolerated(self, tolerations: Iterable[Obj]) -> bool:
        return self._reaches_an_end(frozenset(map(_parsed, tolerations)))

    def _walk(self, tolerations: frozenset[_Toleration]) -> bool:
        # Lazily, so that a pod that tolerates everything stops at the first set.
        branches: list[Iterator[_Tree]] = [iter([self._root])]
        seen: set[int] = set()
        while branches:
            if (tree := next(branches[-1], None)) is None:
                branches.pop()
            elif id(tree) in self._ends:
                return True
            elif id(tree) not in seen:
                seen.add(id(tree))
                branches.append(chain.from_iterable(map(partial(_under, tree), tolerations)))
        return False


def _parsed(toleration: Obj) -> _Toleration:
    value = None if toleration.get("operator") == "Exists" else word(toleration, "value")
    return word(toleration, "effect") or None, word(toleration, "key") or None, value


def _under(tree: _Tree, path: Sequence[str | None]) -> Iterator[_Tree]:
    if not path:
        yield tree
    elif path[0] is None:
        for child in tree.values():
            yield from _under(child, path[1:])
    elif path[0] in tree:
        yield from _under(tree[path[0]], path[1:])
