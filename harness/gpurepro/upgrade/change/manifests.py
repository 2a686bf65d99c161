"""How one set of manifests replaces another, as a GitOps tool would have it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpurepro.addons.registry import hooks, known_kinds
from gpurepro.causes.amounts import pod_requests
from gpurepro.cluster.redaction import REDACTED, shown_objects
from gpurepro.model import Graph, Key, Path, paths_in
from gpurepro.model.copies import SAMPLE, with_values
from gpurepro.model.kinds import NAMESPACE
from gpurepro.objects import Obj, dig
from gpurepro.replay.loading import cron_job_of, pod_sets_of
from gpurepro.results.rehearsal import ManifestChange, change_in_words
from gpurepro.upgrade.change.differences import differences, dotted
from gpurepro.upgrade.findings import Listed
from gpurepro.upgrade.history import Asked
from gpurepro.upgrade.names import key_of, label

_STRATEGIES = ("strategy", "updateStrategy", "rolloutStrategy")
# The other two strategies may release a rollout that was held back.
_REPLACING_NO_POD = ("strategy", "revisionHistoryLimit", "progressDeadlineSeconds", "minReadySeconds")


@dataclass(frozen=True)
class Unmet:
    """A selector or reference of one of TO's objects, which nothing meets."""

    key: Key
    listed: Listed
    reason: str
    stops_pods: bool = True
    """It would keep pods from running here too."""


@dataclass(frozen=True)
class Change:
    before: dict[Key, Obj]
    after: dict[Key, Obj]
    """All that the cluster is to hold."""
    left: tuple[Obj, ...] = ()
    """Those among them that TO does not hold."""

    @classmethod
    def between(cls, before: Sequence[Obj], after: Sequence[Obj], *, prune: bool = True) -> "Change":
        """A TO with no workloads keeps FROM's, and the namespaces that they are in."""
        was, now = ({key_of(obj): obj for obj in side} for side in (before, after))
        kept = set() if prune else set(was)
        if not any(map(_is_own_work, after)):
            workloads = {key for key, obj in was.items() if _is_own_work(obj)}
            kept |= workloads | {Key(*NAMESPACE.group_kind, "", key.namespace) for key in workloads}
        left = {key: obj for key, obj in was.items() if key in kept and key not in now}
        return cls(was, now | left, tuple(left.values()))

    def backwards(self) -> "Change":
        return Change(self.after, self.before)

    def without_changes_to(self, keys: set[Key]) -> "Change":
        return Change(self.before, self.after | {key: self.before[key] for key in keys}, self.left)

    @cached_property
    def added(self) -> list[Obj]:
        return [obj for key, obj in self.after.items() if key not in self.before]

    @cached_property
    def changed(self) -> list[Obj]:
        """A Job that a CronJob has made is left alone: only the next one has the new template."""
        return [obj for key, obj in self.after.items() if self.before.get(key, obj) != obj and not cron_job_of(obj)]

    @cached_property
    def pruned(self) -> list[Obj]:
        return [obj for key, obj in self.before.items() if key not in self.after]

    @cached_property
    def graphs(self) -> tuple[Graph, Graph]:
        before, after = (Graph(map(_placed, side.items())) for side in (self.before, self.after))
        return before, after

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.pruned)

    @cached_property
    def idle(self) -> frozenset[str]:
        """The workloads that are to have no pods."""
        return frozenset(label(obj) for obj in self.after.values() if _is_idle(obj, self.graphs[1]))

    @cached_property
    def next_jobs(self) -> dict[Key, Obj]:
        """As TO's CronJobs will make them, for those that are suspended on neither side."""
        idle = self.idle | self.backwards().idle
        return {key: obj for key, obj in self.after.items() if cron_job_of(obj) and label(obj) not in idle}

    @cached_property
    def with_larger_pods(self) -> frozenset[str]:
        def one_of_each(workload: Obj, graph: Graph) -> Counter[str]:
            return sum((pod_requests(each.spec) for each in pod_sets_of(workload, graph)), Counter[str]())

        before, after = self.graphs
        return frozenset(
            label(obj)
            for obj in self.changed
            if one_of_each(obj, after) - one_of_each(self.before[key_of(obj)], before)
        )

    @cached_property
    def with_new_strategy(self) -> frozenset[str]:
        """The workloads that are to roll out in another way, which only their next rollout shows."""
        return frozenset(
            label(obj)
            for obj in self.changed
            if any(dig(obj, "spec", name) != dig(self.before[key_of(obj)], "spec", name) for name in _STRATEGIES)
        )

    def asked(self) -> dict[str, Asked]:
        found = {label(obj): Asked.PRUNE for obj in self.pruned}
        found |= {label(obj): Asked.STOP if label(obj) in self.idle else Asked.ADD for obj in self.added}
        for obj in filter(known_kinds().is_workload, self.changed):
            was = self.before[key_of(obj)]
            if label(obj) in self.idle and not _is_idle(was, self.graphs[0]):
                found[label(obj)] = Asked.STOP
            elif _each_group(was, self.graphs[0]) != _each_group(obj, self.graphs[1]):
                found[label(obj)] = Asked.ROLL
            elif was.get("spec") != obj.get("spec"):
                found[label(obj)] = Asked.SCALE
        return found

    def listed(self) -> list[ManifestChange]:
        found = [
            *(ManifestChange(what=label(o), change="changed", fields=[*self._fields(o)]) for o in self.changed),
            *(ManifestChange(what=label(obj), change="added") for obj in self.added),
            *(ManifestChange(what=label(obj), change="pruned") for obj in self.pruned),
            *(ManifestChange(what=label(obj), change="left in place") for obj in self.left),
        ]
        return list({each.what: each for each in found}.values())

    def _fields(self, obj: Obj) -> Iterator[str]:
        was = self.before[key_of(obj)]
        [shown_before], [shown_after] = shown_objects([was]), shown_objects([obj])
        for path, before, after in differences(was, obj):
            old, new = (
                None if value is None else dig(shown, *path, default=REDACTED)
                for value, shown in ((before, shown_before), (after, shown_after))
            )
            yield f"{dotted(path)}: {'changed' if old == new else change_in_words(old, new)}"


def count_paths(workload: Obj) -> list[Path]:
    known = known_kinds().workload_type(workload)
    return [path for pattern in (known.counts if known else ()) for path in paths_in(workload, pattern)]


def _is_own_work(obj: Obj) -> bool:
    is_sample = dig(obj, "metadata", "annotations", SAMPLE)
    return (known_kinds().is_workload(obj) or obj["kind"] == "CronJob") and not is_sample


def _placed(item: tuple[Key, Obj]) -> Obj:
    key, obj = item
    return obj | {"metadata": obj["metadata"] | {"namespace": key.namespace}}


def _is_idle(obj: Obj, graph: Graph) -> bool:
    known = known_kinds().workload_type(obj)
    if known and known.is_suspended(obj):
        return not any(each.resumes(obj) for each in hooks("upgrade").values())
    return known is not None and bool(known.pod_sets(obj, graph)) and not known.pod_count(obj, graph)


def _each_group(workload: Obj, graph: Graph) -> object:
    """All but how many there are. A group of another size is made anew."""
    sizes = [each.group_size for each in pod_sets_of(workload, graph)]
    aside = [*count_paths(workload), *(("spec", name) for name in _REPLACING_NO_POD)]
    return with_values(workload, dict.fromkeys(aside)).get("spec"), sizes
