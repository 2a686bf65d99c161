"""Checks that need no add-on. Workloads are named as their builder was, and are in the default namespace."""

import re
from http import HTTPStatus
from typing import Protocol

from gpurepro.backends.base import Backend
from gpurepro.cluster.history import Mark
from gpurepro.cluster.names import Names, sought_name
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.evictions import evictable
from gpurepro.kube.status import condition_state, is_running, pod_state
from gpurepro.kube.waiting import COMPONENT, OBJECT, WORKLOAD, Observation, absent, occurred, seen
from gpurepro.model.fields import items
from gpurepro.model.kinds import NODE, POD
from gpurepro.objects import Obj, condition, describe, dig, is_deleting, name_of, uid_of


class Observed(Protocol):
    """A cluster, as the checks see it."""

    backend: Backend
    mark: Mark
    names: Names

    @property
    def api(self) -> Api: ...

    def pods(self, name: str) -> list[Obj]: ...

    def refusal(self, obj: Obj) -> str: ...

    def new_events(self) -> list[Obj]: ...


def running(cluster: Observed, name: str, *, pods: int = 1) -> Observation:
    found = cluster.pods(name)
    if (count := sum(map(is_running, found))) >= pods:
        return seen(f"{name} runs" + (f" {count} pods" if count > 1 else ""))
    text = "; ".join([pod_state(pod) for pod in found if not is_running(pod)][:2]) or f"{name} has {count} pods"
    return absent(text).unless_found(found, WORKLOAD, name)


def pending(cluster: Observed, name: str, because: str, *, pods: int = 1) -> Observation:
    """The scheduler has not placed that many of its pods, for a reason that matches the regular expression."""
    found = [pod for pod in cluster.pods(name) if not is_deleting(pod)]
    stuck = [pod for pod in found if not dig(pod, "spec", "nodeName") and re.search(because, pod_state(pod))]
    text = pod_state((stuck or found)[0]) if found else f"{name} has no pod"
    return Observation(len(stuck) >= pods, text).unless_found(found, WORKLOAD, name)


def gated(cluster: Observed, name: str, gate: str, *, pods: int = 1) -> Observation:
    """That many of its pods are kept from the scheduler by a gate whose name ends so."""
    found = [pod for pod in cluster.pods(name) if not is_deleting(pod)]
    held = [pod for pod in found if any(each["name"].endswith(gate) for each in items(pod, "spec", "schedulingGates"))]
    text = f"{len(held)} of {name}'s {len(found)} pods have the gate {gate}"
    return Observation(len(held) >= pods, text).unless_found(found, WORKLOAD, name)


def terminating(cluster: Observed, name: str) -> Observation:
    """It has pods, and every one is being deleted."""
    found = cluster.pods(name)
    text = "; ".join(map(pod_state, found[:2])) or f"{name} has no pod"
    return Observation(bool(found) and all(map(is_deleting, found)), text).unless_found(found, WORKLOAD, name)


def blocks_drain(cluster: Observed, name: str) -> Observation:
    """One of its pods is on a cordoned node, and the Eviction API would refuse to remove it now."""
    cordoned = {name_of(node) for node in cluster.api.list(NODE, fields="spec.unschedulable=true")}
    found = cluster.pods(name)
    for pod in (pod for pod in found if dig(pod, "spec", "nodeName") in cordoned and not is_deleting(pod)):
        try:
            cluster.api.evict(pod, dry_run=True)
        except ApiError as error:
            if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                raise
            return seen(f"pod {name_of(pod)} stays on {pod['spec']['nodeName']}: {error}")
    return absent(f"no pod of {name} is held on a cordoned node").unless_found(found, WORKLOAD, name)


def drained(cluster: Observed, node: str) -> Observation:
    """It is cordoned, and has no pod that a drain would evict."""
    left = evictable(cluster.api.list(POD, fields=f"spec.nodeName={node}"), node)
    is_cordoned = bool(dig(cluster.api.get(NODE, node), "spec", "unschedulable"))
    return Observation(
        is_cordoned and not left, f"{node} is {'' if is_cordoned else 'not '}cordoned, with {len(left)} pods"
    )


def failed(cluster: Observed, name: str, because: str, *, pods: int = 1) -> Observation:
    found = [pod for pod in cluster.pods(name) if dig(pod, "status", "phase") == "Failed"]
    matching = [pod for pod in found if re.search(because, pod_state(pod))]
    example = f", such as: {pod_state((matching or found)[0])}" if found else ""
    text = f"{name} has {len(found)} failed pods{example}"
    return Observation(len(matching) >= pods, text).unless_found(found, WORKLOAD, name)


def not_replaced(cluster: Observed, name: str) -> Observation:
    others = [pod for pod in cluster.pods(name) if dig(pod, "status", "phase") != "Failed"]
    text = pod_state(others[0]) if others else "no pod takes its place"
    return Observation(not others, text).unless_found(others, WORKLOAD, name)


def rejected(cluster: Observed, obj: Obj, because: str) -> Observation:
    """The API server would refuse the object now, with a matching error."""
    error = cluster.refusal(obj)
    return Observation(bool(error and re.search(because, error)), error or f"{describe(obj)} is accepted")


def has_condition(cluster: Observed, obj: Obj, kind: str, status: str, because: str = "") -> Observation:
    if not (current := _current(cluster, obj)):
        return absent(f"there is no {describe(obj)}").unless_found(current, obj["kind"], sought_name(obj))
    text = condition_state(current, kind)
    return Observation(condition(current, kind).get("status") == status and bool(re.search(because, text)), text)


def has_field(cluster: Observed, obj: Obj, path: str, value: object) -> Observation:
    """Such as `has_field(cluster, job, "spec.suspend", True)`."""
    current = _current(cluster, obj)
    actual = dig(current, *path.split("."))
    text = f"{describe(obj)} has {path}={actual}" if current else f"there is no {describe(obj)}"
    return Observation(actual == value, text).unless_found(current, obj["kind"], sought_name(obj))


def event(cluster: Observed, reason: str, message: str = "", *, about: str = "") -> Observation:
    """An event since the trigger. `about` is how the name of its object begins."""
    for each in cluster.new_events():
        subject, text = each["involvedObject"], each.get("message", "")
        if (
            re.fullmatch(reason, each.get("reason", ""))
            and re.search(message, text)
            and subject["name"].startswith(about)
        ):
            return occurred(f"{each['reason']} on {subject['kind']} {subject['name']}: {text}")
    return absent(f"no {reason} event").unless_found(not about, OBJECT, about)


def logged(cluster: Observed, component: str, pattern: str) -> Observation:
    """A line since the trigger, in the log of `kube-controller-manager` or of an add-on, by its name."""
    for line in cluster.mark.new_log_lines(cluster.backend, component):
        if match := re.search(pattern, line):
            return occurred(f"{component} logged: ...{line[max(0, match.start() - 120) : match.end() + 60]}")
    return absent(f"{component} has not logged {pattern!r}").unless_found(None, COMPONENT, component)


def replaced(cluster: Observed, name: str, *, pods: int = 1) -> Observation:
    """At least that many of the pods that it had before the trigger are gone."""
    alive = {uid_of(pod) for pod in cluster.pods(name) if not is_deleting(pod)}
    before = [pod for pod in cluster.mark.pods if dig(pod, "metadata", "labels", "app") == name]
    gone = sorted(name_of(pod) for pod in before if uid_of(pod) not in alive)
    text = f"{len(gone)} of {name}'s {len(before)} pods were replaced"
    if len(gone) >= pods:
        return occurred(f"{text}: {', '.join(gone)}")
    return absent(text).unless_found(before, WORKLOAD, name)


def _current(cluster: Observed, obj: Obj) -> Obj | None:
    if current := cluster.api.current(obj):
        cluster.names.add_objects([current])  # its kind may be one that no census lists
    return current
