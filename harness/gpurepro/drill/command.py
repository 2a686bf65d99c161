"""A whole drill: from stacks to an order, through pytest, to the rows of its items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gpurepro.artifacts.progress import say
from gpurepro.cluster.folders import scratch_folder
from gpurepro.cluster.provision import check_addons
from gpurepro.drill import plugin
from gpurepro.drill.order import Order, Side, items_of
from gpurepro.errors import BadInput
from gpurepro.experiment import Toolkit, plan
from gpurepro.experiment.planning import narrowed
from gpurepro.model.builders import selects_real_node
from gpurepro.model.operations import Exercise
from gpurepro.replay import prepare
from gpurepro.replay.loading import OwnManifests, identity, load_manifests
from gpurepro.replay.pools import with_fitting_nodes
from gpurepro.replay.samples import sample_objects
from gpurepro.replay.size import check_size
from gpurepro.results import Run
from gpurepro.results.drill import PART, Part
from gpurepro.results.files import save_run
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import Concern
from gpurepro.runner.request import Request
from gpurepro.runner.running import run_pytest
from gpurepro.runner.session import Session
from gpurepro.runner.workers import default_workers
from gpurepro.stack import NodePool, Stack
from gpurepro.text import count

# Half of what scenarios get: a drill's cluster is seldom idle, and has to come to rest before a back-off ends.
_CLUSTERS_A_CORE = 3
_ON_REAL_NODE = "runs under the real kubelet, so its pods were not made to fail, finish or stall, nor its node to go"


@dataclass(frozen=True)
class Named:
    name: str
    stack: Stack
    notes: Sequence[str] = ()
    """Of how it was read."""


@dataclass(frozen=True)
class Options:
    steps: int = 0
    seed: int = 0
    only: Sequence[str] = ()
    workers: int | None = None


def drill(
    stacks: Sequence[Named],
    request: Request,
    begin: Callable[[], ResultsFolder],
    options: Options,
    *,
    report: Callable[[Run], object],
    identify: Callable[[Path], Sequence[str]],
) -> Run:
    """The rows, which are also in the folder. Ctrl-C gives those so far. Bad input is refused before `begin`.

    `report` is told of the rows whenever they change. `identify` names the catalogued failures in some evidence.
    """
    session, toolkit = Session(request), Toolkit.of(*(each.stack for each in stacks))
    toolkit.check_names(options.only, "--only")
    for each in stacks:
        check_addons(each.stack, session.artifacts, each.name)
    manifests = _manifests(stacks, session)
    everything = OwnManifests([obj for own in manifests for obj in own.objects])
    exercises = _exercises(toolkit, everything, options.only, stacks)
    nodes = _shared_nodes(stacks, manifests)
    folder = begin()
    prepared = [
        prepare(each.stack.model_copy(update={"nodes": pools}), session.backend, session.artifacts, own)
        for each, own, pools in zip(stacks, manifests, nodes, strict=True)
    ]
    items = items_of(exercises, options.steps, options.seed)
    in_shard = request.in_shard([item.name for item in items])
    order = Order(
        request,
        session.memory,
        folder.path,
        [
            Side(each.name, ready.stack.as_data(), ready.manifests.objects)
            for each, ready in zip(stacks, prepared, strict=True)
        ],
        [item for item in items if item.name in in_shard],
        options.seed,
        _untested(stacks, manifests),
        [
            *(note for each in stacks for note in each.notes),
            *(f"Modelled: {text}" for own in manifests for text in own.modelled),
            *(f"{key} {_ON_REAL_NODE}" for key in _on_real_node(toolkit, everything)),
        ],
    )
    return _run(order, session, options.workers, report, identify)


def _manifests(stacks: Sequence[Named], session: Session) -> list[OwnManifests]:
    """A stack that names none has the other's, and if neither does, samples."""
    loaded = {paths: load_manifests(paths, session.artifacts) for each in stacks if (paths := each.stack.manifests)}
    if not loaded:
        note = "the stack has no manifests, so sample workloads stand in for yours"
        return [
            OwnManifests(
                sample_objects(each.stack),
                modelled=[note],
            )
            for each in stacks
        ]
    manifests = [loaded.get(each.stack.manifests) or next(iter(loaded.values())) for each in stacks]
    for each, own in zip(stacks, manifests, strict=True):
        check_size(own.objects, each.stack.nodes or ())
    return manifests


def _exercises(toolkit: Toolkit, own: OwnManifests, only: Sequence[str], stacks: Sequence[Named]) -> list[Exercise]:
    if not own.workloads:
        kinds = ", ".join(sorted({obj["kind"] for obj in own.objects})[:8]) or "nothing"
        raise BadInput(f"{stacks[0].name}: its manifests hold no workload to drill, only {kinds}")
    exercises = plan(toolkit, own.objects)
    for name in only:
        if not narrowed(exercises, [name], toolkit):
            raise BadInput(f"--only {name}: it applies to nothing in these manifests")
    return narrowed(exercises, only, toolkit) if only else exercises


def _on_real_node(toolkit: Toolkit, own: OwnManifests) -> list[str]:
    subjects = {key: toolkit.subject(each, own.graph) for key, each in toolkit.workloads_among(own.objects).items()}
    return [key for key, subject in subjects.items() if any(selects_real_node(each.spec) for each in subject.pod_sets)]


def _shared_nodes(stacks: Sequence[Named], manifests: Sequence[OwnManifests]) -> list[tuple[NodePool, ...] | None]:
    """A stack that names none has the other's, so that nodes are no cause of a difference."""
    given = next((each.stack.nodes for each in stacks if each.stack.nodes is not None), None)
    both = OwnManifests([*{identity(obj): obj for own in manifests for obj in own.objects}.values()])
    both.modelled = manifests[0].modelled
    shared = given if given is not None else with_fitting_nodes(stacks[0].stack, both).nodes
    return [shared if each.stack.nodes is None else each.stack.nodes for each in stacks]


def _untested(stacks: Sequence[Named], manifests: Sequence[OwnManifests]) -> list[Concern]:
    assumed = [
        Concern(what=assumption.what, reason=f"{assumption.reason} (assumed by {each.name})")
        for each in stacks
        for assumption in each.stack.assumed
    ]
    return [*assumed, *(each for own in manifests for each in own.left_out)]


def _run(
    order: Order,
    session: Session,
    workers: int | None,
    report: Callable[[Run], object],
    identify: Callable[[Path], Sequence[str]],
) -> Run:
    folder = ResultsFolder(order.folder)

    def saved(*, interrupted: bool = False) -> Run:
        parts = [(item, folder.load(f"{item.evidence}/{PART}", Part)) for item in order.items]
        rows = [part.row(item.evidence, session.backend.name) for item, part in parts]
        fixed = order.sides[0].stack.versions
        save_run(folder, run := Run(results=rows, shard=order.request.shard, interrupted=interrupted, fixed=fixed))
        report(run)
        return run

    class Recording:
        def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
            if report.when == "call":
                saved()

    # Every item is on disk from the start, as unfinished, so a killed drill can never read as clean.
    for item in order.items:
        folder.save(f"{item.evidence}/{PART}", order.blank(item))
    run = saved()
    if not order.items:
        return run
    steps = sum(len(each.steps) for item in order.items for each in item.exercises)
    say(f"Drilling: {count(steps, 'step')} in {count(len(order.items), 'item')}, with seed {order.seed}")
    with scratch_folder() as scratch:
        (file := scratch / plugin.ORDER).write_bytes(TypeAdapter(Order).dump_json(order, by_alias=True))
        at_once = min(default_workers(_CLUSTERS_A_CORE) if workers is None else workers, len(order.items))
        status = run_pytest([str(file)], plugin.__name__, at_once, [Recording()])
    for item in order.items:
        _name_known_failures(folder, item.evidence, identify)
    return saved(interrupted=status == pytest.ExitCode.INTERRUPTED)


def _name_known_failures(folder: ResultsFolder, under: str, identify: Callable[[Path], Sequence[str]]) -> None:
    part = folder.load(f"{under}/{PART}", Part)
    known = [next(iter(identify(folder.path / under / str(each.evidence))), None) for each in part.findings]
    findings = [each.model_copy(update={"known": name}) for each, name in zip(part.findings, known, strict=True)]
    folder.save(f"{under}/{PART}", part.model_copy(update={"findings": findings}))
