"""A whole rehearsal: the workloads, then the known bugs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from gpurepro.cluster import provisioned
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.provision import fetched, start
from gpurepro.cluster.redaction import redacted, redacted_values, secret_values, secrets_hidden, stack_secrets
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import GpureproError
from gpurepro.replay import OwnManifests, load_manifests, with_fitting_nodes
from gpurepro.replay.size import check_size
from gpurepro.results import Run
from gpurepro.results.files import save_run
from gpurepro.results.folder import UPGRADE, ResultsFolder
from gpurepro.results.rehearsal import NOT_COMPARED, Rehearsal
from gpurepro.runner.accepting import accept_warnings
from gpurepro.runner.request import Request
from gpurepro.runner.running import run_scenarios
from gpurepro.runner.session import Session
from gpurepro.scenario.catalogue import load_catalogue
from gpurepro.stack import NodePool, Stack
from gpurepro.upgrade.bugs import FROM, bugs_of_other_patches, compare, targets_along
from gpurepro.upgrade.rehearsal import EVIDENCE, LIMITS, Rehearser
from gpurepro.upgrade.route import Stop, checked, ignored_along
from gpurepro.upgrade.samples import sample_objects

# What came from the cluster, and may repeat a value of the user's.
_QUOTING = {"failure", "deleted", "rejected", "stuck", "untested", "changed_defaults", "warnings"}


@dataclass(frozen=True)
class Options:
    scenarios: bool = True
    workers: int | None = None


def rehearse(
    stops: Sequence[Stop], request: Request, begin: Callable[[], ResultsFolder], options: Options
) -> tuple[Rehearsal, Run]:
    """upgrade.json says `unknown` from the moment that `begin` gives the folder until there is an answer."""
    route, began = checked(stops), datetime.now(UTC).replace(microsecond=0)
    written = [stop.stack for stop in route]
    session = Session(request.model_copy(update={"targets": targets_along(route), "symptom_only": True}))
    today = load_manifests(written[0].manifests or written[-1].manifests, session.artifacts)
    afterwards = load_manifests(written[-1].manifests, session.artifacts) if written[-1].manifests else today
    for own in (today, afterwards):
        check_size(own.objects, _pools_of(written) or ())
    catalogue = load_catalogue(request.scenario_paths)
    bugs = [each for each in catalogue.values() if options.scenarios and each.affected]
    folder = begin()
    folder.save(UPGRADE, _unfinished(written))
    stacks = fetched(written, session.backend, session.artifacts)
    session.plans(bugs)

    secrets = today.secrets | afterwards.secrets | secret_values([*today.objects, *afterwards.objects])
    secrets = secrets.union(*(stack_secrets(stack, session.artifacts) for stack in stacks))
    timeline = Timeline("upgrade")
    timeline.secrets = secrets
    with secrets_hidden(secrets):
        rehearsal = _on_a_cluster(stacks, today, afterwards, session, folder, timeline)
    quoted = redacted_values(rehearsal.model_dump(include=_QUOTING), secrets, but={"what", "addon", "setting"})
    rehearsal = Rehearsal.model_validate(rehearsal.model_dump() | quoted)
    rehearsal = _with(rehearsal, untested=ignored_along(route), skipped=[] if bugs else [NOT_COMPARED])
    rehearsal = rehearsal.model_copy(update={"origins": [stop.origin for stop in route], "began": began})
    run = Run(results=[])
    if bugs:
        folder.save(UPGRADE, rehearsal.ended_early("it ended before the known bugs were tried"))
        run = run_scenarios(session, bugs, folder, options.workers)
        rehearsal = _with(
            rehearsal, **compare(run.results, {each.id for each in bugs if each.upgrade_from}, stacks[-1])
        )
    categories = {each.id: each.category() for each in catalogue.values()}
    warnings = accept_warnings(stacks[-1], categories, [row for row in run.results if row.cell != FROM])
    rehearsal = _with(rehearsal, warnings=[*warnings, *bugs_of_other_patches(written, stacks, catalogue)])
    timeline.add("verdict", rehearsal.verdict)
    rehearsal = rehearsal.model_copy(update={"timeline": timeline.steps, "seconds": timeline.seconds})
    folder.write(f"{EVIDENCE}/timeline.txt", timeline.as_text())
    folder.save(UPGRADE, rehearsal)
    save_run(folder, run, [rehearsal])
    return rehearsal, run


def _with(rehearsal: Rehearsal, **more: Sequence[object]) -> Rehearsal:
    return rehearsal.model_copy(update={name: [*getattr(rehearsal, name), *added] for name, added in more.items()})


def _on_a_cluster(
    stacks: list[Stack],
    today: OwnManifests,
    afterwards: OwnManifests,
    session: Session,
    folder: ResultsFolder,
    timeline: Timeline,
) -> Rehearsal:
    both = OwnManifests(
        today.objects + (afterwards.objects if afterwards is not today else []), modelled=today.modelled
    )
    first = with_fitting_nodes(stacks[0].model_copy(update={"nodes": _pools_of(stacks)}), both)
    with provisioned(first, session.backend, session.artifacts) as cluster:
        cluster.secrets = timeline.secrets  # one set, so that what the evidence learns is hidden everywhere
        try:
            start(cluster, real_node=any(stack.addons for stack in stacks), progress=timeline.note)
            if not (stacks[0].manifests or stacks[-1].manifests):
                today.objects += sample_objects(cluster)
                today.modelled.append("The stack has no manifests, so sample workloads stand in for yours")
            return Rehearser(cluster, folder, timeline).rehearse(stacks[1:], today, afterwards)
        except GpureproError as error:
            save_evidence(cluster, folder, f"{EVIDENCE}/last-seen")
            return _unfinished(stacks, redacted(str(error), cluster.secrets))


def _pools_of(stacks: Sequence[Stack]) -> tuple[NodePool, ...] | None:
    return next((stack.nodes for stack in stacks if stack.nodes is not None), None)


def _unfinished(stacks: Sequence[Stack], reason: str = "it ended before it had an answer") -> Rehearsal:
    versions = [stack.versions for stack in stacks]
    return Rehearsal(stacks=versions, limits=list(LIMITS), evidence=EVIDENCE).ended_early(reason)
