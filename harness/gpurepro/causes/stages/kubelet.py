"""Why a pod that has a node does not run there."""

import re

from gpurepro.causes.edits import containers_of
from gpurepro.causes.family import Family, created
from gpurepro.causes.nodes.fleet import is_lost, node_of
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.stages.references import missing_at_start
from gpurepro.causes.statements import complaints, current_warnings, said, weighed
from gpurepro.causes.wording import absent
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import NODE
from gpurepro.objects import Obj, condition, is_true, name_of

_PULL_FAILS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_START_FAILS = ("CrashLoopBackOff", "RunContainerError", "CreateContainerError", "CreateContainerConfigError")
_REFUSED = re.compile(r"UnexpectedAdmissionError|TopologyAffinityError|SMTAlignmentError|OutOf.*")
_NODE_WENT = ("NodeLost", "NodeShutdown", "Terminated", "Shutdown")
_ON_A_NODE = (Cause.MISSING_REFERENCE, Cause.VOLUME, Cause.DEVICE_CLAIM, Cause.IMAGE_PULL, Cause.CONTAINER_FAILS)
_ENDED_BY = ("Started",)
_SLOW_START_SECONDS = 300
_ASK_EVENTS = "kubectl get events -A -o yaml"


def on_lost_node(family: Family, pod: Obj) -> Explanation | None:
    """A pod stays Running in the API for as long as its kubelet cannot say otherwise."""
    snapshot, name = family.snapshot, node_of(pod)
    node = snapshot.graph.find(NODE, name)
    if not name or (not is_lost(node) if node else not snapshot.lists(NODE)):
        return None
    state = "is not ready" if node else absent(Confidence.CERTAIN)
    since = word(condition(node, "Ready"), "lastTransitionTime")
    return family.explain(
        Cause.NODE_LOST,
        Confidence.CERTAIN,
        f"Its node {name} {state}.",
        facts=[("since", since)],
        evidence=[snapshot.cite(pod, f"is on {name}"), *([snapshot.cite(node, state)] if node else [])],
        fixes=[Fix(f"bring {name} back; or, once it is surely off, delete the node so that its pods are replaced")],
        where=Subject(NODE.kind, "", name),
    )


def not_started(family: Family, pod: Obj) -> Explanation | None:
    """For a pod that has not ended, and is not ready."""
    for status in _statuses(pod):
        if not status.get("ready") and (found := _by_container(family, pod, status)):
            return found
    told = next(complaints(family, pod, ended_by=_ENDED_BY), None)
    if word(pod, "status", "phase") == "Pending":
        on_its_node = told if told and told.cause in _ON_A_NODE else None
        return weighed(next(missing_at_start(family, pod), None), on_its_node) or _still_pulling(family, pod)
    return _never_ready(family, pod)


def failed(family: Family, pod: Obj) -> Explanation | None:
    reason = word(pod, "status", "reason")
    disruption = word(condition(pod, "DisruptionTarget"), "reason") if is_true(pod, "DisruptionTarget") else ""
    node = Subject(NODE.kind, "", node_of(pod))
    again = Fix(f"delete Pod {name_of(pod)} and submit it again, under a controller that replaces it")
    if _REFUSED.fullmatch(reason):
        cause, summary = Cause.DEVICE_ADMISSION, f"The kubelet of {node.name} refused its pod: {reason}."
        fixes = [Fix(f"check the device plugin and the kubelet's resource managers on {node.name}"), again]
    elif reason in _NODE_WENT or disruption in ("DeletionByTaintManager", "DeletionByPodGC"):
        cause, summary, fixes = Cause.NODE_LOST, f"Its pod ended when the node {node.name} went away.", [again]
    elif reason == "Evicted" or disruption:
        cause, summary, fixes = Cause.EVICTED, f"Its pod was evicted from {node.name}: {disruption or reason}.", [again]
    else:
        return next(filter(None, (_by_container(family, pod, each) for each in _statuses(pod))), None)
    evidence = family.snapshot.cite(pod, f"has failed: {reason or disruption}")
    told = said(family, pod, word(pod, "status", "message"), "has the message")
    detail = told.summary if told and told.cause is cause else ""
    return family.explain(
        cause, Confidence.CERTAIN, summary, facts=[("it says", detail)], evidence=[evidence], fixes=fixes, where=node
    )


def _statuses(pod: Obj) -> list[Obj]:
    return items(pod, "status", "initContainerStatuses") + items(pod, "status", "containerStatuses")


def _by_container(family: Family, pod: Obj, status: Obj) -> Explanation | None:
    name, waiting = word(status, "name"), mapping(status, "state", "waiting")
    reason = word(waiting, "reason")
    if reason in _PULL_FAILS:
        image = _image(pod, name)
        return family.explain(
            Cause.IMAGE_PULL,
            Confidence.CERTAIN,
            f"The image {image} cannot be pulled.",
            evidence=[family.snapshot.cite(pod, f"has the container {name} in {reason}")],
            fixes=[Fix("check the image's name and tag, the pull secret, and that the node can reach the registry")],
            shared=image,
        )
    if reason in _START_FAILS and reason != "CrashLoopBackOff":
        told = said(family, pod, word(waiting, "message"), f"has the container {name} waiting")
        if told and told.cause is not Cause.CONTAINER_FAILS:
            return weighed(next(missing_at_start(family, pod), None), told)
    ended = mapping(status, "state", "terminated") or mapping(status, "lastState", "terminated")
    code, restarts = number(ended, "exitCode"), number(status, "restartCount")
    # One restart long ago, as after a reboot, is no reason why it is not ready now.
    is_running = bool(mapping(status, "state", "running"))
    if reason not in _START_FAILS and (not code or (is_running and restarts < 2)):
        return None
    is_killed = word(ended, "reason") == "OOMKilled"
    how = (
        "is killed for using more memory than its limit"
        if is_killed
        else f"exits with {code}"
        if ended
        else "cannot start"
    )
    return family.explain(
        Cause.CONTAINER_FAILS,
        Confidence.CERTAIN,
        f"Its container {name} {how}.",
        facts=[("restarts", str(restarts or ""))],
        evidence=[
            family.snapshot.cite(pod, f"has the container {name} in {reason or word(ended, 'reason') or 'Error'}")
        ],
        fixes=[
            Fix("raise its memory limit")
            if is_killed
            else Fix(f"read the {'previous ' * bool(restarts)}log of the container {name} in Pod {name_of(pod)}")
        ],
        shared=f"{_image(pod, name)} {how}",
    )


def _still_pulling(family: Family, pod: Obj) -> Explanation | None:
    latest = next((each for each in family.snapshot.events_of(pod) if each.reason in ("Pulling", "Pulled")), None)
    if not latest or latest.reason == "Pulled":
        return None
    return family.explain(
        Cause.IMAGE_PULL,
        Confidence.LIKELY,
        "Its image is still being pulled.",
        facts=[("node", node_of(pod))],
        evidence=[family.snapshot.cite(pod, "has the event Pulling, and no Pulled after it")],
        fixes=[Fix("wait for the pull; a smaller image, or one that is pulled ahead, starts sooner", waits=True)],
        ask=_ASK_EVENTS,
        shared=_image(pod, ""),
    )


def _never_ready(family: Family, pod: Obj) -> Explanation | None:
    """A pod that is only slow to start has no cause, so its probes' own allowance must have run out."""
    snapshot = family.snapshot
    alive = (each for each in _statuses(pod) if not mapping(each, "state", "terminated"))
    unready = next((each for each in alive if each.get("ready") is False), None)
    if not unready:
        return None
    name = word(unready, "name")
    container = next((each for each in containers_of(mapping(pod, "spec")) if word(each, "name") == name), {})
    waited = snapshot.age(word(condition(pod, "Ready"), "lastTransitionTime") or created(pod))
    probed = any(each.reason == "Unhealthy" for each in current_warnings(snapshot, pod))
    allowance = sum(_allowance(mapping(container, probe)) for probe in ("startupProbe", "readinessProbe"))
    if waited < allowance + (0 if probed else _SLOW_START_SECONDS):
        return None
    return family.explain(
        Cause.CONTAINER_FAILS,
        Confidence.CERTAIN if probed and waited > _SLOW_START_SECONDS else Confidence.LIKELY,
        f"Its container {name} runs, and does not become ready.",
        facts=[("for", f"{waited / 60:.0f} minutes" if waited >= 120 else "")],
        evidence=[snapshot.cite(pod, "fails its probe" if probed else "is not ready")],
        fixes=[Fix(f"read the log of the container {name} in Pod {name_of(pod)}, and check its probe's path and port")],
        ask=_ASK_EVENTS,
        shared=_image(pod, name),
    )


def _allowance(probe: Obj) -> int:
    tries = number(probe, "failureThreshold", default=3) * number(probe, "periodSeconds", default=10)
    return number(probe, "initialDelaySeconds") + tries if probe else 0


def _image(pod: Obj, container: str) -> str:
    """Without a login, which some people write before the registry's name."""
    images = (
        word(each, "image") for each in containers_of(mapping(pod, "spec")) if container in ("", each.get("name"))
    )
    return re.sub(r"^.*@(?!sha\d)", "", next(images, ""))
