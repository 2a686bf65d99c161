"""The order of a rehearsal's steps. What they see goes into a history, which verdict.py reads."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from gpurepro.addons.registry import known_kinds
from gpurepro.cluster import Cluster
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import ComponentDied, GpureproError
from gpurepro.model import Graph
from gpurepro.replay.deploying import Deployed
from gpurepro.replay.replaying import Prepared, Replay, replay
from gpurepro.results.folder import ResultsFolder
from gpurepro.text import count
from gpurepro.upgrade.change.manifests import Change
from gpurepro.upgrade.findings import Finding, Listed, no_answer
from gpurepro.upgrade.history import DrillRun, Drills, History, Turns
from gpurepro.upgrade.names import key_of, label
from gpurepro.upgrade.plan import MANIFESTS, Plan
from gpurepro.upgrade.rules.turns import FRESH
from gpurepro.upgrade.steps import applying
from gpurepro.upgrade.steps.control import Control
from gpurepro.upgrade.steps.draining import drain_all
from gpurepro.upgrade.steps.drilling import begun, drill, drills_for
from gpurepro.upgrade.steps.going_back import go_back, why_no_way_back
from gpurepro.upgrade.steps.settings import compare_settings, settings_of
from gpurepro.upgrade.steps.stage import Stage
from gpurepro.upgrade.steps.turns import TakingTurns
from gpurepro.upgrade.steps.upgrading import step_name, upgrade

EVIDENCE = "evidence/upgrade"
Result = TypeVar("Result")


@dataclass(frozen=True)
class Parts:
    drills: bool
    drains: bool


def perform(
    plan: Plan, prepared: Prepared, parts: Parts, history: History, folder: ResultsFolder, timeline: Timeline
) -> None:
    """Whatever ends it early, the history holds what was seen until then."""

    def save_last_seen(cluster: Cluster) -> None:
        save_evidence(cluster, folder, f"{EVIDENCE}/last-seen")
        timeline.secrets |= cluster.secrets

    real_node = any(stack.addons for stack in plan.stacks)
    with closing(Control(prepared)) as control:
        if parts.drills:
            control.start()
        with replay(prepared, real_node=real_node, progress=timeline.note, on_error=save_last_seen) as live:
            timeline.secrets = live.cluster.secrets
            stage = Stage(live.cluster, history, timeline, {key_of(obj): obj for obj in live.deployed.applied})
            try:
                _record_start(stage, live)
                _steps(stage, plan, parts, control, folder)
            except ComponentDied as error:
                if error.gave_up and len(history.moments) > 1:
                    history.failure = history.failure or str(error)
                raise
            finally:
                history.edits = list(dict.fromkeys(live.cluster.edits))


def _steps(stage: Stage, plan: Plan, parts: Parts, control: Control, folder: ResultsFolder) -> None:
    cluster, history, change, first = stage.cluster, stage.history, plan.change, plan.stacks[0]
    history.no_way_back = why_no_way_back(first, plan.stacks[-1])
    as_deployed, exercises = dict(stage.held), drills_for(stage, change) if parts.drills else []
    history.nothing_to_drill = parts.drills and not exercises
    on_control = exercises and control.submit(lambda live: drill(begun(live.cluster, live.deployed.applied), exercises))
    settings, objects = settings_of(cluster), Graph(cluster.census().objects)
    save_evidence(cluster, folder, f"{EVIDENCE}/before")

    for stack in plan.stacks[1:]:
        if not history.failure:
            upgrade(stage, stack)
    if history.failure:
        control.dismiss()
        save_evidence(cluster, folder, f"{EVIDENCE}/after")
        if not history.no_way_back:
            go_back(stage, first, Change(as_deployed, as_deployed), history.moments[0])
        return
    compare_settings(stage, settings, change.graphs[1], objects)
    _apply_manifests(stage, change)
    save_evidence(cluster, folder, f"{EVIDENCE}/after")
    running = frozenset(name for name, seen in history.moments[-1].workloads.items() if seen.is_whole)

    if on_control:
        stage.timeline.add("trigger", f"{count(len(exercises), 'round')} of drills, here and on the control")
        to_submit = [change.next_jobs.get(key, obj) for key, obj in stage.held.items()]
        experiment = begun(cluster, to_submit, stage.timeline.note, patient=True)
        history.drills = Drills(
            subject=DrillRun(history=experiment.history),  # which fills, so that an early end loses nothing
            names={str(key_of(obj)): label(obj) for obj in stage.workloads if str(key_of(obj)) != label(obj)},
            changes_manifests=bool(change),
            adds_demand=plan.adds_demand,
            tightens_namespaces=plan.tightens_namespaces,
            yet_to_grow=change.with_larger_pods & _with_their_first_pods(history),
            with_new_strategy=change.with_new_strategy,
        )
        history.drills.subject = drill(experiment, exercises)
        history.drills.control = _from_control(stage, on_control.result)
    if parts.drains:
        drain_all(stage, plan.pools)
    turns = _take_turns(stage, plan, control, running)
    control.dismiss()
    history.deprecations = applying.deprecations(stage)

    if not history.no_way_back:
        # What ran on FROM and does not on TO has to come back too.
        lost = {name for name, seen in history.moments[0].workloads.items() if seen.is_whole} - running - change.idle
        if Change(stage.held, as_deployed) or step_name(cluster.stack, first):
            turns.leave_only(running)
            stage.held = {
                key: obj
                for key, obj in stage.held.items()
                if not (known_kinds().is_workload(obj) and label(obj) in lost)
            }
            go_back(stage, first, Change(dict(stage.held), as_deployed), stage.at_rest(FRESH))
        else:
            history.nothing_to_undo = True


def _with_their_first_pods(history: History) -> set[str]:
    first, last = history.moments[0].workloads, history.moments[-1].workloads
    return {name for name, seen in first.items() if seen.is_whole and not seen.lost_by(last.get(name))}


def _record_start(stage: Stage, live: Replay) -> None:
    history, deployed = stage.history, live.deployed
    history.moments.append(before := stage.look("FROM"))
    history.modelled += _stand_ins(deployed)
    history.modelled += [note for addon in live.cluster.addons for note in addon.modelled(live.cluster)]
    history.noted += [
        each if each.listed is Listed.INERT else each.model_copy(update={"listed": Listed.UNTESTED})
        for each in applying.refusals(deployed.refused, set(), "FROM itself", "")
    ]
    history.noted += [
        Finding(listed=Listed.UNTESTED, what=each.what, reason=each.reason) for each in deployed.not_stored
    ]
    history.noted += applying.unattended(deployed.applied)
    stage.served = {kind.group_kind for kind in stage.cluster.api.discovered()} | {key[:2] for key in stage.held}
    whole = sum(seen.is_whole for seen in before.workloads.values())
    stage.timeline.add("arrange", f"workloads that run: {whole} of {len(before.workloads)}")


def _apply_manifests(stage: Stage, change: Change) -> None:
    history = stage.history
    stage.cluster.api.warnings.clear()
    refused_today = {
        key for key, obj in change.before.items() if key not in stage.held and change.after.get(key) == obj
    }
    unchanged = applying.refused_unchanged(stage, change)
    if change:
        stage.timeline.add("trigger", "replacing FROM's manifests by TO's")
    done = applying.replace_manifests(stage, change)
    refused = [(obj, error) for obj, error in (*done.refused, *unchanged) if key_of(obj) not in refused_today]
    history.noted += applying.refusals(refused, stage.served, "TO", MANIFESTS)
    history.noted += applying.unattended([*stage.held.values()])
    history.modelled += _stand_ins(done)
    if change or done.applied or len(history.moments) == 1:
        history.moments.append(stage.at_rest(MANIFESTS, change.asked()))
    if not any(moment.workloads for moment in history.moments):
        history.noted.append(no_answer("workloads", "the manifests hold none that could be created"))


def _take_turns(stage: Stage, plan: Plan, control: Control, running: frozenset[str]) -> TakingTurns:
    history, change = stage.history, plan.change
    stage.timeline.add("trigger", "giving waiting work its turn, and then making fresh copies")
    history.idle = change.idle
    # A CronJob's next Job, and a workload whose change was refused, are now made as TO has them.
    stage.held |= {key: obj for key, obj in change.after.items() if key in stage.held}
    turns = TakingTurns(stage.cluster, [*stage.held.values()], change.idle)
    waiting, fresh = turns.of_waiting_work(), turns.of_fresh_copies(running)
    history.noted += applying.refusals(turns.refused, stage.served, "TO", FRESH)

    def on_control(live: Replay) -> tuple[Turns, Turns]:
        there = TakingTurns(live.cluster, live.deployed.applied, change.backwards().idle)
        return there.of_waiting_work(), there.of_fresh_copies(running)

    if (waiting.never.keys() | fresh.never.keys()) & history.moments[0].workloads.keys():
        stage.timeline.note("some work does not start, so it is tried on the control")
        if answer := _from_control(stage, control.submit(on_control).result):
            history.control_waiting, history.control_fresh = answer
    history.waiting, history.fresh = waiting, fresh
    return turns


def _stand_ins(deployed: Deployed) -> list[str]:
    return [f"{each} is an empty stand-in" for each in deployed.supplied]


def _from_control(stage: Stage, result: Callable[[], Result]) -> Result | None:
    try:
        return result()
    except GpureproError as error:
        stage.history.noted.append(no_answer("the control", str(error)))
        return None
