"""A whole rehearsal: the workloads, then the known bugs."""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpurepro.artifacts.progress import never_silent
from gpurepro.cluster.provision import fetched
from gpurepro.cluster.redaction import redacted_quotes, secret_values, stack_secrets
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import GpureproError, NotWritten
from gpurepro.replay.replaying import Prepared
from gpurepro.results import Run
from gpurepro.results.files import save_run
from gpurepro.results.folder import UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import DRAINS, DRILLS, NOT_COMPARED, Concern, Rehearsal
from gpurepro.runner.accepting import accept_warnings, acceptance_of
from gpurepro.runner.request import Request
from gpurepro.runner.running import run_scenarios
from gpurepro.runner.session import Session
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.upgrade.bugs import FROM, bugs_of_other_patches, compare, targets_along
from gpurepro.upgrade.change.settings import changed_settings
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import History
from gpurepro.upgrade.plan import Plan, plan_of, with_releases
from gpurepro.upgrade.rehearsal import EVIDENCE, Parts, perform
from gpurepro.upgrade.route import Stop, checked, ignored_along
from gpurepro.upgrade.verdict import judged

LIMITS = (
    "No workload's image was pulled or run, so nothing is known of drivers, CUDA, probes or the programs themselves.",
    "There was no real network, storage, autoscaler or cloud provider, and one API server rather than several.",
    "Your own webhooks and operators did not run, and nothing that takes minutes or days had time to happen.",
)
# What came from a cluster, and may repeat a value of the user's. All else is a name, or gpurepro's own word.
_QUOTING = {"failure", "reason", "text", "warnings", "patch"}
_QUOTING |= {"why", "seen", "message", "unrest", "unreadable", "no_answer", "detail", "line"}


@dataclass(frozen=True)
class Options:
    scenarios: bool = True
    workers: int | None = None
    drills: bool = True
    drain: bool | None = None
    """None drains the nodes for a new minor of Kubernetes."""
    prune: bool = True


def rehearse(
    stops: Sequence[Stop], request: Request, begin: Callable[[], ResultsFolder], options: Options
) -> tuple[Rehearsal, Run]:
    """upgrade.json says `unknown` from the moment that `begin` gives the folder until there is an answer."""
    route, timeline = checked(stops), Timeline("upgrade")
    with never_silent(timeline.reminder), tempfile.TemporaryDirectory() as scratch:
        written = [stop.stack for stop in route]
        session = Session(request.model_copy(update={"targets": targets_along(route), "symptom_only": True}))
        plan = plan_of(route, session.artifacts, prune=options.prune)
        catalogue = load_catalogue(request.scenario_paths)
        bugs = [each for each in catalogue.values() if options.scenarios and each.affected]
        parts = Parts(options.drills, _has_new_minor(written) if options.drain is None else options.drain)
        outline = _outline(route, plan, parts, options, compares_bugs=bool(bugs))
        folder = begin()
        folder.save(UPGRADE, outline.ended_early("it ended before it had an answer"))
        exact = fetched(plan.stacks, session.backend, session.artifacts)
        session.plans(bugs)

        timeline.secrets = {*plan.secrets, *secret_values([*plan.change.before.values(), *plan.change.after.values()])}
        timeline.secrets.update(*(stack_secrets(stack, session.artifacts) for stack in exact))
        plan = with_releases(plan, exact, session.artifacts, Path(scratch))
        prepared = Prepared(exact[0], plan.today, session.backend, session.artifacts, frozenset(timeline.secrets))
        unanswered = [
            Finding(listed=Listed.UNTESTED, what=each.what, reason=each.reason) for each in ignored_along(route)
        ]
        history = History(noted=[*plan.findings, *unanswered], advice=[*plan.advice])
        for_bugs = [each for each in written[-1].accept if each.what.strip() in catalogue]
        accept = [acceptance_of(each.what.strip(), written[-1]) for each in written[-1].accept if each not in for_bugs]
        ended_early: str | None = "it ended before it had an answer"
        try:
            perform(plan, prepared, parts, history, folder, timeline)
            ended_early = None
        except NotWritten:
            raise
        except GpureproError as error:
            ended_early = str(error) if history.moments else f"FROM did not start: {error}"
        finally:
            found = judged(history, [*filter(None, accept)])
            rehearsal = _written_up(outline, plan, prepared, history, found, ended_early, timeline)
            folder.write(f"{EVIDENCE}/history.json", json.dumps(_clean(history.model_dump(mode="json"), timeline)))
            folder.save(UPGRADE, rehearsal)

        run = Run(results=[])
        if bugs and history.moments:
            folder.save(UPGRADE, rehearsal.ended_early("it ended before the known bugs were tried"))
            timeline.add("trigger", "trying the known bugs on both sides")
            run = run_scenarios(session, bugs, folder, options.workers)
            rehearsal = _with(
                rehearsal, **compare(run.results, {each.id for each in bugs if each.upgrade_from}, exact[-1])
            )
    categories = {each.id: each.category() for each in catalogue.values()}
    of_bugs = exact[-1].model_copy(update={"accept": tuple(for_bugs)})
    warnings = accept_warnings(of_bugs, categories, [row for row in run.results if row.cell != FROM])
    rehearsal = _with(rehearsal, warnings=[*warnings, *bugs_of_other_patches(written, exact, catalogue)])
    if run.interrupted:
        rehearsal = rehearsal.ended_early("it was interrupted", interrupted=True)
    timeline.add("verdict", rehearsal.verdict)
    rehearsal = rehearsal.model_copy(update={"timeline": timeline.steps, "seconds": timeline.seconds})
    folder.write(f"{EVIDENCE}/timeline.txt", timeline.as_text())
    folder.save(UPGRADE, rehearsal)
    save_run(folder, run, [rehearsal])
    return rehearsal, run


def _has_new_minor(stacks: Sequence[Stack]) -> bool:
    return stacks[0].version(KUBERNETES).series != stacks[-1].version(KUBERNETES).series


def _outline(route: Sequence[Stop], plan: Plan, parts: Parts, options: Options, *, compares_bugs: bool) -> Rehearsal:
    """What is known before anything runs."""
    why_not = (
        "--no-drain was given" if options.drain is False else "Kubernetes keeps its minor, and --drain was not given"
    )
    skipped = [
        *([] if compares_bugs else [NOT_COMPARED]),
        *([] if parts.drills else [Concern(what=DRILLS, reason="--no-drills was given")]),
        *([] if parts.drains else [Concern(what=DRAINS, reason=why_not)]),
        *([] if options.prune else [Concern(what="pruning", reason="--no-prune was given")]),
    ]
    unread = dict.fromkeys(each for stop in route for each in stop.unread)
    return Rehearsal(
        stacks=[stop.stack.versions for stop in route],
        origins=[stop.origin for stop in route],
        began=datetime.now(UTC).replace(microsecond=0),
        changed_manifests=plan.changed_manifests,
        changed_settings=changed_settings(route[0].stack, route[-1].stack),
        skipped=skipped,
        modelled=[f"{each.what} was not read: {each.reason}" for each in unread],
        limits=list(LIMITS),
        evidence=EVIDENCE,
    )


def _written_up(
    outline: Rehearsal,
    plan: Plan,
    prepared: Prepared,
    history: History,
    found: dict[str, Any],
    ended_early: str | None,
    timeline: Timeline,
) -> Rehearsal:
    rehearsal = outline.model_copy(
        update=found
        | {
            "stacks": [stack.versions for stack in plan.stacks],
            "backend": prepared.backend.name,
            "modelled": list(dict.fromkeys([*plan.modelled, *history.modelled, *outline.modelled])),
            "edits": history.edits,
            "skipped": [*outline.skipped, *found["skipped"]],
        }
    )
    rehearsal = rehearsal.ended_early(ended_early) if ended_early else rehearsal
    clean = _clean(rehearsal.model_dump(), timeline)
    return Rehearsal.model_validate(clean | {"timeline": timeline.steps, "seconds": timeline.seconds})


def _clean(data: Any, timeline: Timeline) -> Any:
    return redacted_quotes(
        data, timeline.secrets, lambda each: _QUOTING | {"before", "after"} if "setting" in each else _QUOTING
    )


def _with(rehearsal: Rehearsal, **more: Sequence[object]) -> Rehearsal:
    return rehearsal.model_copy(update={name: [*getattr(rehearsal, name), *added] for name, added in more.items()})
