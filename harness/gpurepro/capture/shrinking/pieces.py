"""A dump as pieces that can be left out, and the dump that is left with some of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gpurepro.capture.references import references
from gpurepro.capture.rulebook import Rulebook
from gpurepro.capture.surroundings import claims_of_pods
from gpurepro.capture.workloads import Work
from gpurepro.capturing.fields import replaced
from gpurepro.capturing.inventory import Inventory
from gpurepro.model import EACH, Key, kinds
from gpurepro.model.fields import items, word
from gpurepro.model.workload import without_status
from gpurepro.objects import Obj

_DIVISIBLE = (kinds.DAEMON_SET, kinds.DEPLOYMENT, kinds.JOB, kinds.REPLICA_SET, kinds.STATEFUL_SET)
_ON_A_NODE = (kinds.POD.group_kind, kinds.RESOURCE_SLICE.group_kind)


def _sets_defaults(obj: Obj) -> bool:
    """The pods have them already, so the sums would never miss it."""
    limits = items(obj, "spec", "limits") if obj["kind"] == kinds.LIMIT_RANGE.kind else []
    return obj.get("globalDefault") is True or any(each.get("default") or each.get("defaultRequest") for each in limits)


@dataclass(frozen=True)
class Choice:
    """What is kept besides the workload itself. What these cannot do without comes with them."""

    nodes: Sequence[str]
    work: Sequence[Key]
    others: Sequence[Key]


class Pieces:
    def __init__(self, target: Work, work: list[Work], nodes: Sequence[str], inventory: Inventory, rules: Rulebook):
        """`nodes` are those that a capture of the whole dump has."""
        self._inventory, self._rules, self._target = inventory, rules, target.family.head
        self._work = {each.family.head: each for each in work}
        self._nodes = set(nodes)
        self._made: dict[Key, list[Obj]] = {}
        for head, each in self._work.items():
            members = list(each.family.members.values())
            owners = inventory.graph.lineage(each.family.members[head])[1:] if head in each.family.members else []
            self._made[head] = [*owners, *members, *inventory.graph.descendants(*members)]
        taken = {Key.of(obj) for made in self._made.values() for obj in made}
        optional = {*rules.surroundings, *rules.dependencies} - {kinds.NAMESPACE.group_kind}
        others = [
            key
            for key, obj in inventory.objects.items()
            if key[:2] in optional and key not in taken and not _sets_defaults(obj)
        ]
        self.whole = Choice(nodes, [head for head in self._work if head != self._target], others)
        self._sort_the_rest(taken.union(others))

    def _sort_the_rest(self, sorted_already: set[Key]) -> None:
        """Into what goes with a node, what goes with a namespace of users' work, and what always stays."""
        self._on_node: dict[str, list[Obj]] = defaultdict(list)
        self._in_namespace: dict[str, list[Obj]] = defaultdict(list)
        self._always: list[Obj] = []
        self.elsewhere: list[Obj] = []
        """The system's pods, on any node. They show its flags."""
        users = {head.namespace for head in self._work}
        users -= {key.namespace for key, obj in self._inventory.objects.items() if self._inventory.components_in(obj)}
        for key, obj in self._inventory.objects.items():
            if key in sorted_already or key.kind == kinds.EVENT.kind:
                continue
            if key[:2] == kinds.NODE.group_kind:
                self._on_node[key.name].append(obj)
            elif (
                key[:2] in _ON_A_NODE
                and (node := word(obj, "spec", "nodeName"))
                and not self._inventory.components_in(obj)
            ):
                self._on_node[node].append(obj)
                self.elsewhere += [obj] * (key.kind == kinds.POD.kind and key.namespace not in users)
            elif (namespace := key.name if key[:2] == kinds.NAMESPACE.group_kind else key.namespace) in users:
                self._in_namespace[namespace].append(obj)
            else:
                self._always.append(obj)

    def on(self, nodes: Sequence[str]) -> Choice:
        """The whole, but for the other nodes and the work that runs only there."""
        kept = set(nodes)
        placed = {head: self._work[head].family.nodes for head in self.whole.work}
        work = [head for head, names in placed.items() if not names or not kept.isdisjoint(names)]
        return replace(self.whole, nodes=nodes, work=work)

    def nodes_of(self, choice: Choice) -> set[str]:
        whole = (self._work[head] for head in (self._target, *choice.work) if not self._is_divisible(head))
        return self._nodes & {*choice.nodes, *(name for each in whole for name in each.family.nodes)}

    def objects(self, choice: Choice) -> list[Obj]:
        nodes = self.nodes_of(choice)
        made = {head: self._as_far_as(nodes, head) for head in (self._target, *choice.work)}
        heads = [head for head, objects in made.items() if objects]
        naming = [obj for head in heads for obj in (*self._work[head].objects, *claims_of_pods(self._work[head]))]
        kept = [*(obj for head in heads for obj in made[head]), *self._with_all_named(naming, choice.others)]
        namespaces = dict.fromkeys(Key.of(obj).namespace for obj in kept)
        kept += (obj for namespace in namespaces for obj in self._in_namespace.get(namespace, ()))
        return [*self._always, *kept, *(obj for node in sorted(nodes) for obj in self._on_node[node])]

    def _with_all_named(self, naming: list[Obj], chosen: Iterable[Key]) -> Iterator[Obj]:
        keys = [*chosen, *(key for obj in naming for key in references(obj, self._rules))]
        seen = set()
        for key in keys:  # it grows
            if key not in seen and (obj := self._inventory.objects.get(key)):
                seen.add(key)
                keys += references(obj, self._rules)
                yield obj

    def _is_divisible(self, head: Key) -> bool:
        """Whether its pods are alike and come one by one, so that fewer of them are the same workload."""
        work = self._work[head]
        is_queued = any(key[:2] in self._rules.records for key in work.family.members)
        has_claims = head.kind == kinds.STATEFUL_SET.kind and any(claims_of_pods(work))
        return (
            work.family.replayable
            and head[:2] in (each.group_kind for each in _DIVISIBLE)
            and not (is_queued or has_claims)
        )

    def _as_far_as(self, nodes: set[str], head: Key) -> list[Obj]:
        """With only the pods on these nodes, and those that have none."""
        family, made = self._work[head].family, self._made[head]
        if not (gone := self._nodes.intersection(family.nodes) - nodes):
            return made
        workload = family.members[head]
        known = self._inventory.kinds.workload_type(workload)
        assert known
        if (left := known.pod_count(workload, self._inventory.graph) - sum(name in gone for name in family.nodes)) <= 0:
            return []

        def scaled(obj: Obj) -> Obj:
            own = self._inventory.kinds.workload_type(obj)
            if not own or own.kind == kinds.POD or not own.pod_count(obj, self._inventory.graph):
                return obj
            for path in (path for path in own.counts if EACH not in path):
                obj = replaced(obj, path, left)
            return without_status(obj)

        return [scaled(obj) for obj in made if word(obj, "spec", "nodeName") not in gone]
