"""From a cluster's objects to a snapshot."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpurepro.causes.amounts import is_device, pod_requests
from gpurepro.causes.nodes.fleet import Fleet
from gpurepro.causes.stages.namespace_quotas import is_too_full
from gpurepro.cluster.rest import HORIZON_SECONDS
from gpurepro.experiment.fitting import pod_fit
from gpurepro.experiment.history import LIVE, PodState, PodView, Snapshot, WorkloadView
from gpurepro.experiment.shapes import shape
from gpurepro.experiment.tallies import is_job, job_needs
from gpurepro.experiment.toolkit import Toolkit
from gpurepro.kube.status import restarts
from gpurepro.kube.timers import Timer, seconds_of
from gpurepro.model import Graph, Key
from gpurepro.model.copies import COPY_OF
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import NODE, POD, RESOURCE_QUOTA
from gpurepro.model.operations import Entry, Fit, Subject
from gpurepro.objects import Obj, describe, dig, is_deleting, is_true, name_of, namespace_of, uid_of

# They count writes, and not pods.
_BOOKKEEPING = ("observedGeneration", "collisionCount")
_LONGEST_ROUND_SECONDS = 600


class Observer:
    """It remembers whose each object was, so that what outlives a workload is still known as that workload's."""

    def __init__(self, toolkit: Toolkit, workloads: Mapping[str, Obj]) -> None:
        self._toolkit, self._workloads = toolkit, workloads
        self._shapes = {key: shape(manifest, toolkit) for key, manifest in workloads.items()}
        self._copies: dict[str, str] = {}
        self._owner: dict[str, str] = {}

    def workload_of(self, obj: Obj) -> str:
        return self._owner.get(uid_of(obj), "")

    def remains_of(self, keys: Iterable[str], graph: Graph) -> list[Obj]:
        """Those workloads, and all that they own or once did."""
        self._roots(graph)
        wanted = set(keys)
        return [obj for obj in graph if self.workload_of(obj) in wanted]

    def snapshot(self, graph: Graph, timers: Sequence[Timer] = ()) -> Snapshot:
        roots, members = self._roots(graph), defaultdict(list)
        for obj in graph:
            members[self.workload_of(obj)].append(obj)
        scene = _Surroundings(self._toolkit, graph, timers)
        views = {}
        for key in (*self._workloads, *self._copies):
            original = self._copies.get(key, "")
            blank = WorkloadView(self._shapes[original or key], copy_of=original)
            family = [roots[key], *graph.descendants(roots[key])] if key in roots else []
            if members[key] or family or not original:
                views[key] = scene.with_leftovers(scene.view(blank, family) if family else blank, members[key], family)
        queues = {queue.key: queue for hooks in self._toolkit.hooks for queue in hooks.queues(graph)}
        return Snapshot(views, queues)

    def _roots(self, graph: Graph) -> dict[str, Obj]:
        roots = {}
        for obj in (obj for known in self._toolkit.kinds.workloads for obj in graph.of_kind(known.kind)):
            key, name = Key.of(obj), word(obj, "metadata", "annotations", COPY_OF)
            # Some controllers hand a workload's annotations down to what they make.
            if (original := str(key._replace(name=name))) in self._workloads and not graph.owners(obj):
                self._copies.setdefault(str(key), original)
            if str(key) in self._workloads or str(key) in self._copies:
                roots[str(key)] = obj
        remembered = [(self.workload_of(obj), obj) for obj in graph if self.workload_of(obj) and not graph.owners(obj)]
        for key_text, obj in (*remembered, *roots.items()):
            self._owner.update(dict.fromkeys(map(uid_of, (obj, *graph.descendants(obj))), key_text))
        return roots


class _Surroundings:
    """What the views of one moment share."""

    def __init__(self, toolkit: Toolkit, graph: Graph, timers: Sequence[Timer]) -> None:
        self._toolkit, self._graph = toolkit, graph
        self._fleet = Fleet(graph.of_kind(NODE), graph.of_kind(POD))
        self._entries = {uid_of(obj): entry for hooks in toolkit.hooks for obj, entry in hooks.entries(graph)}
        self._timers = defaultdict(list)
        for timer in timers:
            if timer.delays or timer.due - time.time() < HORIZON_SECONDS:
                self._timers[timer.about].append(timer.what)
        self._ending = {each.about for each in timers if each.is_deadline and _is_near(each.due)}

    def view(self, blank: WorkloadView, family: list[Obj]) -> WorkloadView:
        root, graph, kinds = family[0], self._graph, self._toolkit.kinds
        subject = self._toolkit.subject(root, graph)
        pods = [obj for obj in family if obj["kind"] == POD.kind]
        live = [pod for pod in pods if _state(pod) in LIVE]
        state, whole = subject.type.state(root), subject.type.pod_count(root, graph)
        jobs, succeeded = list(filter(is_job, family)), sum(_state(pod) is PodState.SUCCEEDED for pod in pods)
        if jobs and len(pods) == sum(len(graph.pods(job)) for job in jobs):
            needs, is_done = sum(job_needs(job)[0] for job in jobs), all(is_true(job, "Complete") for job in jobs)
        else:
            needs, is_done = max(0, whole - succeeded), 0 < whole <= succeeded == len(pods)
        devices = sum((pod_requests(mapping(pod, "spec")) for pod in live), Counter[str]())
        makers = [obj for obj in family if kinds.is_workload(obj) and obj["kind"] != POD.kind]
        return replace(
            blank,
            uid=_short(root),
            state=state,
            is_deleting=is_deleting(root),
            is_suspended=subject.type.is_suspended(root),
            is_bare_pod=root["kind"] == POD.kind,
            has_deadline=not self._ending.isdisjoint(map(uid_of, family))
            or any(_nears_its_deadline(each, root) for each in (root, *makers, *pods[:1])),
            is_at_namespace_quota=self._is_at_namespace_quota(subject, live),
            has_done_its_work=is_done,
            needs=0 if state.has_ended else needs,
            may_need=0
            if state.has_ended
            else job_needs(root)[1]
            if is_job(root)
            else _with_surge(whole, subject, live),
            pod_priority=max((number(pod, "spec", "priority") for pod in pods), default=0),
            pods=tuple(map(self._pod, sorted(pods, key=name_of))),
            devices={name: amount for name, amount in devices.items() if is_device(name)},
            counts=dict(_counts(mapping(root, "status"))),
            conditions=true_conditions(root) if root["kind"] != POD.kind else (),
            tallies=tuple(
                each for obj in makers for hooks in self._toolkit.hooks for each in hooks.tallies(obj, graph)
            ),
            queue=subject.queue,
            entries=tuple(self._share_of(obj, bool(live)) for obj in family if uid_of(obj) in self._entries),
            timers=tuple(what for obj in family for what in self._timers[uid_of(obj)]),
        )

    def _is_at_namespace_quota(self, subject: Subject, live: list[Obj]) -> bool:
        """A pod has the defaults that its template lacks."""
        specs = [*(each.spec for each in subject.pod_sets), *(mapping(pod, "spec") for pod in live[:1])]
        quotas = (
            each for each in self._graph.of_kind(RESOURCE_QUOTA) if namespace_of(each) == namespace_of(subject.workload)
        )
        return any(is_too_full(quota, spec) for quota in quotas for spec in specs)

    def with_leftovers(self, view: WorkloadView, members: list[Obj], family: list[Obj]) -> WorkloadView:
        own = set(map(uid_of, family))
        left = [obj for obj in members if uid_of(obj) not in own]
        # Several bare pods may share an entry, which then outlives each but the last.
        left = [obj for obj in left if not (view.uid == "" and uid_of(obj) in self._entries and self._is_shared(obj))]
        strays = (self._entries.get(uid_of(obj)) for obj in left if not self._graph.owners(obj))
        return replace(view, leftovers=tuple(sorted(map(describe, left))), strays=tuple(filter(None, strays)))

    def _is_shared(self, entry: Obj) -> bool:
        return any(owner["kind"] == POD.kind and not self._graph.owners(owner) for owner in self._graph.owners(entry))

    def _share_of(self, obj: Obj, has_live_pod: bool) -> Entry:
        entry = self._entries[uid_of(obj)]
        if not self._is_shared(obj) or (len(self._graph.owners(obj)) == 1 and entry.asked_pods <= 1):
            return entry
        asked = min(entry.asked_pods, int(has_live_pod))
        return replace(
            entry, asked_pods=asked, reserved_pods=min(asked, entry.reserved_pods), devices={}, usage={}, is_shared=True
        )

    def _pod(self, pod: Obj) -> PodView:
        state, node = _state(pod), word(pod, "spec", "nodeName")
        fit = pod_fit(mapping(pod, "spec"), self._fleet) if state is PodState.PENDING and not node else Fit.UNKNOWN
        return PodView(name_of(pod), _short(pod), state, node, restarts(pod), fit)


def true_conditions(obj: Obj) -> tuple[str, ...]:
    return tuple(sorted(word(each, "type") for each in items(obj, "status", "conditions") if each["status"] == "True"))


def _state(pod: Obj) -> PodState:
    phase = word(pod, "status", "phase")
    if is_deleting(pod):
        return PodState.TERMINATING
    if phase in (PodState.SUCCEEDED, PodState.FAILED):
        return PodState(phase)
    if phase == "Running":
        return PodState.READY if is_true(pod, "Ready") else PodState.UNREADY
    return PodState.GATED if dig(pod, "spec", "schedulingGates") else PodState.PENDING


def _counts(status: Any, prefix: str = "") -> Iterator[tuple[str, int]]:
    """Every whole number in a status, at any depth. Items of a list count where they have names."""
    if isinstance(status, list):
        status = {each["name"]: each for each in status if isinstance(each, dict) and "name" in each}
    for name, value in status.items() if isinstance(status, dict) else ():
        if type(value) is int and name not in _BOOKKEEPING:
            yield f"{prefix}{name}", value
        elif name not in ("containerStatuses", "initContainerStatuses"):
            yield from _counts(value, f"{prefix}{name}.")


def _nears_its_deadline(obj: Obj, root: Obj) -> bool:
    sections = [mapping(obj, "spec"), *(each for each in mapping(obj, "spec").values() if isinstance(each, dict))]
    return any(
        _is_near(seconds_of(root["metadata"]["creationTimestamp"]) + seconds)
        for section in sections
        if (seconds := number(section, "activeDeadlineSeconds"))
    )


def _is_near(due: float) -> bool:
    return due - time.time() < _LONGEST_ROUND_SECONDS


def _with_surge(whole: int, subject: Subject, live: list[Obj]) -> int:
    """A rollout's extra group may have only its first pod so far."""
    size = max((each.group_size for each in subject.pod_sets), default=1)
    return math.ceil(len(live) / size) * size if size > 1 and len(live) > whole else whole


def _short(obj: Obj) -> str:
    return uid_of(obj)[:8]
