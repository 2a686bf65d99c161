"""Upgrading the control plane and the add-ons in place."""

from collections.abc import Iterator
from http import HTTPStatus

from gpurepro.cluster import Cluster
from gpurepro.cluster.rest import HORIZON_SECONDS
from gpurepro.errors import (
    CommandTimedOut,
    ComponentDied,
    GpureproError,
    NotApplicable,
    NotWritten,
    Unavailable,
    WaitTimedOut,
)
from gpurepro.kube.api import ApiError
from gpurepro.model import Kind
from gpurepro.model.builders import REAL_NODE_LABEL
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DEPLOYMENT, EVENT, POD
from gpurepro.objects import Obj, condition, describe, is_deleting, is_true, uid_of
from gpurepro.replay.inert import is_inert
from gpurepro.results.rehearsal import Action
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import Moment
from gpurepro.upgrade.steps.stage import Stage

_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")
# A mount may fail once or twice while the kubelet's cache catches up.
_FAILED_MOUNTS = 3


class UpgradeFailed(GpureproError):
    """By a component's own refusal, crash or reason, and never by time alone."""


def upgrade(stage: Stage, stack: Stack) -> None:
    """A failure goes into the history, with what the cluster then looks like."""
    cluster, history = stage.cluster, stage.history
    if not (step := step_name(cluster.stack, stack)):
        return
    stage.timeline.add("trigger", f"upgrading: {step}")
    served, by_hand = {kind.group_kind for kind in cluster.api.discovered()}, len(cluster.manual_steps)
    try:
        history.moments.append(move_to(stage, stack, step))
        history.noted += _left_out_of_addons(cluster, served, step)
    except UpgradeFailed as failure:
        history.failure = str(failure)
        stage.timeline.add("symptom", f"the upgrade failed: {failure}")
        with cluster.backend.containers_may_exit():  # a broken controller may keep it from ever resting
            history.moments.append(stage.at_rest(step, patience=HORIZON_SECONDS))
    finally:
        history.noted += steps_by_hand(cluster, by_hand, step)
        history.advice += [
            Action(what=f"Take a step by hand for {each.what}", reason=each.reason, command=each.command)
            for each in cluster.manual_steps[by_hand:]
        ]


def move_to(stage: Stage, stack: Stack, step: str) -> Moment:
    """Raises UpgradeFailed, or the error of a rehearsal that broke."""
    try:
        stage.cluster.upgrade_to(stack)
        return stage.at_rest(step)
    except GpureproError as error:
        if failure := _failure(stage.cluster, error):
            raise UpgradeFailed(failure) from None
        raise


def step_name(before: Stack, after: Stack) -> str:
    """Empty if no component changes."""
    specs = [{KUBERNETES: each.kubernetes, **each.addons} for each in (before, after)]
    return ", ".join(
        f"settings of {name}" if before.versions.get(name) == version else f"{name} {version}"
        for name, version in after.versions.items()
        if specs[0].get(name) != specs[1][name]
    )


def steps_by_hand(cluster: Cluster, since: int, step: str) -> list[Finding]:
    return [
        Finding(listed=Listed.REJECTED, what=each.what, reason=f"{each.reason}; it takes `{each.command}`", step=step)
        for each in cluster.manual_steps[since:]
    ]


def _failure(cluster: Cluster, error: GpureproError) -> str:
    match error:
        case NotApplicable() | NotWritten() | Unavailable():
            return ""
        case ComponentDied():
            return str(error) if error.gave_up else ""
        case ApiError() if HTTPStatus.BAD_REQUEST <= error.status < HTTPStatus.TOO_MANY_REQUESTS:
            return str(error)
        case ApiError() | WaitTimedOut() | CommandTimedOut():
            return next(_reasons_of_controllers(cluster), "")
    return str(error)


def _reasons_of_controllers(cluster: Cluster) -> Iterator[str]:
    """What Kubernetes says of an add-on's pod that does not run."""
    for deployment in cluster.api.list(DEPLOYMENT):
        if _is_an_addons(mapping(deployment, "spec", "template")) and is_true(deployment, "ReplicaFailure"):
            yield f"{describe(deployment)}: {condition(deployment, 'ReplicaFailure')['message']}"
    mounts = {
        word(event, "involvedObject", "uid"): event
        for event in cluster.api.list(EVENT, fields="reason=FailedMount")
        if number(event, "count") >= _FAILED_MOUNTS
    }
    for pod in cluster.api.list(POD):
        if _is_an_addons(pod) and word(pod, "status", "phase") == "Pending" and not is_deleting(pod):
            waiting = [mapping(each, "state", "waiting") for each in items(pod, "status", "containerStatuses")]
            said = [*waiting, mounts.get(uid_of(pod)), condition(pod, "PodScheduled")]
            for each in (each for each in said if word(each, "reason") not in _ON_ITS_WAY):
                yield f"{describe(pod)}: {word(each, 'reason')}: {word(each, 'message')}"


def _is_an_addons(pod_or_template: Obj) -> bool:
    return REAL_NODE_LABEL.keys() <= mapping(pod_or_template, "spec", "nodeSelector").keys()


def _left_out_of_addons(cluster: Cluster, served_before: set[tuple[str, str]], step: str) -> Iterator[Finding]:
    """An add-on's own objects that `kubectl apply` would refuse here."""
    for addon in cluster.addons:
        for obj in addon.unserved(cluster):
            reason = f"of {addon.name}'s manifests; nothing here serves {obj['apiVersion']} {obj['kind']}"
            foreign = Listed.INERT if is_inert(obj) else Listed.UNTESTED
            listed = Listed.REJECTED if Kind.of(obj).group_kind in served_before else foreign
            yield Finding(listed=listed, what=describe(obj), reason=reason, step=step)
