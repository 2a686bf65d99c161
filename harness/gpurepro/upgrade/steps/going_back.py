"""Returning the add-ons and the manifests to FROM, on the same cluster."""

from contextlib import nullcontext

from gpurepro.cluster.redaction import redacted
from gpurepro.errors import GpureproError, NotWritten
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import Moment, WayBack
from gpurepro.upgrade.steps.applying import refusals, replace_manifests
from gpurepro.upgrade.steps.stage import Stage
from gpurepro.upgrade.steps.upgrading import UpgradeFailed, move_to, step_name, steps_by_hand

STEP = "the way back"


def why_no_way_back(first: Stack, last: Stack) -> str:
    old, new = first.version(KUBERNETES), last.version(KUBERNETES)
    return "" if old.series == new.series else f"Kubernetes cannot go back a minor, from {new} to {old}."


def go_back(stage: Stage, first: Stack, change: Change, before: Moment) -> None:
    """`change` leads from what the cluster holds to FROM's manifests. Whatever happens here is no harm."""
    cluster, history = stage.cluster, stage.history
    history.way_back = back = WayBack(before=before)
    stage.timeline.add("remedy", "going back to FROM")
    staying = {name: spec for name, spec in cluster.stack.addons.items() if name not in first.addons}
    target, by_hand = first.model_copy(update={"addons": first.addons | staying}), len(cluster.manual_steps)
    back.noted += [Finding(listed=Listed.WARNINGS, what=name, reason="it was left installed") for name in staying]
    try:
        with cluster.backend.containers_may_exit() if history.failure else nullcontext():
            after = move_to(stage, target, STEP) if step_name(cluster.stack, target) else before
            back.noted += steps_by_hand(cluster, by_hand, STEP)
            if change:
                served = {kind.group_kind for kind in cluster.api.discovered()}
                refused = refusals(replace_manifests(stage, change).refused, served, "FROM", STEP)
                back.noted += [each for each in refused if each.listed is Listed.REJECTED]
                after = stage.at_rest(STEP, change.asked())
            back.after = after.model_copy(update={"asked": change.asked()})
    except UpgradeFailed as failure:
        back.failure = str(failure)
    except NotWritten:
        raise
    except GpureproError as error:
        back.no_answer = redacted(str(error), cluster.secrets)
