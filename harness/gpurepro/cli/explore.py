"""`up`, `down` and `clusters`."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from gpurepro.artifacts import Artifacts, tools
from gpurepro.cli import options, output
from gpurepro.cluster import Cluster, provisioned
from gpurepro.cluster.named import NamedCluster
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import BadInput, Exit, GpureproError, Unavailable
from gpurepro.objects import describe
from gpurepro.results import Outcome
from gpurepro.runner.request import Request, Target
from gpurepro.runner.session import Session
from gpurepro.runner.trial import judge_on
from gpurepro.scenario.catalogue import load_catalogue, one
from gpurepro.scenario.declaration import Scenario
from gpurepro.stack import KUBERNETES
from gpurepro.text import unknown

_MOST_REASONS = 20

Name = Annotated[str, typer.Option("--name", metavar="NAME", help="Tells several clusters apart.")]


def up(
    scenario_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Stop at this scenario's symptom.")] = None,
    name: Name = "default",
    stack: options.StackFile = None,
    sets: options.Sets = None,
    backend: options.BackendName = "auto",
    binaries: options.Binaries = None,
    offline: options.Offline = False,
    own: options.OwnScenarios = None,
) -> None:
    """Start a cluster to explore: at a scenario's symptom, or with a stack's nodes and manifests."""
    named = NamedCluster(name)
    scenario = one(load_catalogue(own or ()), scenario_id) if scenario_id else None
    targets = (Target(stack_file=stack, assignments=tuple(sets or ()), offline=offline),)
    request = Request.of(backend, binaries, offline, None, own)
    session = Session(request.model_copy(update={"targets": targets, "symptom_only": True}))
    code = _up_at_symptom(named, scenario, session) if scenario else _up_with_stack(named, session)
    raise typer.Exit(code)


def down(name: Name = "default", every: Annotated[bool, typer.Option("--all", help="Every cluster.")] = False) -> None:
    """Stop a cluster that `up` started, or clear one that died."""
    known = NamedCluster.all()
    if not every and known and NamedCluster(name) not in known:
        raise BadInput(unknown("cluster", name, [each.name for each in known]))
    for cluster in known if every or not known else [NamedCluster(name)]:
        cluster.remove(Artifacts())
        output.show(f"{cluster.name} is down.")
    if not known:
        output.show("No cluster is up.")


def clusters() -> None:
    """List the clusters that `up` started."""
    for each in NamedCluster.all():
        state = "running" if each.is_running(Artifacts()) else "dead"
        output.show(f"{each.name:<16} {state:<8} {each.about.get('holds', ''):<36} {each.folder / 'kubeconfig'}")


def _up_at_symptom(named: NamedCluster, scenario: type[Scenario], session: Session) -> Exit:
    from gpurepro.cluster.redaction import redacted, secrets_hidden, stack_secrets

    [plan] = session.plans([scenario])
    if plan.blank.skipped:
        raise GpureproError(f"{scenario.id} is {plan.blank.outcome}: {plan.blank.reason}")
    secrets = stack_secrets(plan.start, session.artifacts)
    with (
        secrets_hidden(secrets),
        named.claimed(session.backend.name, scenario.id, session.artifacts) as folder,
        provisioned(plan.start, session.backend, session.artifacts, folder) as cluster,
    ):
        finding = judge_on(cluster, plan, Timeline(scenario.id)).provoke()
        lead = "stopped at its symptom" if finding.failing else "did not show its symptom on these versions"
        lines = [f"{scenario.id} {lead}:", f"  {redacted(finding.text, secrets)}"]
        lines += [f"Modelled: {each}" for each in scenario.modelled]
        _hand_over(cluster, named, lines, list(scenario.confirm))
    return Exit.OK if finding.failing == (plan.blank.expected is Outcome.REPRODUCED) else Exit.SURPRISE


def _up_with_stack(named: NamedCluster, session: Session) -> Exit:
    from gpurepro.cluster.redaction import redacted
    from gpurepro.replay import replay
    from gpurepro.replay.reasons import reasons

    [target] = session.request.targets
    prepared = session.prepare(target.whole_stack())
    with (
        named.claimed(session.backend.name, str(target.stack_file or "the default stack"), session.artifacts) as folder,
        replay(prepared, folder=folder, progress=Timeline(named.name).note) as live,
    ):
        cluster, workloads, waiting = live.cluster, live.manifests.workloads, live.deployed.waiting
        lines = [f"Up: {', '.join(f'{name} {version}' for name, version in cluster.stack.versions.items())}."]
        lines += [f"{len(live.deployed.running)} of {len(workloads)} workloads run."] if workloads else []
        for each, reason in zip(waiting, reasons(cluster, waiting[:_MOST_REASONS]), strict=False):
            lines.append(f"  {describe(each)}: {redacted(reason, cluster.secrets)}")
        if (more := len(waiting) - _MOST_REASONS) > 0:
            lines.append(f'  and {more:,} more: gpurepro diagnose --kubeconfig "$KUBECONFIG"')
        lines += live.notes()
        if refusal := live.refusal():
            lines.append(f"{refusal}. The cluster stays up.")
        _hand_over(cluster, named, lines, ["kubectl get nodes", "kubectl get pods -A"])
    return Exit.SURPRISE if refusal else Exit.OK


def _hand_over(cluster: Cluster, named: NamedCluster, lines: list[str], commands: list[str]) -> None:
    kubectl = _kubectl_for(cluster)
    shell = [f"export KUBECONFIG={shlex.quote(str(cluster.backend.kubeconfig))}"]
    shell += [f'export PATH={shlex.quote(str(kubectl.parent))}:"$PATH"'] if kubectl else []
    stop = "gpurepro down" + ("" if named.name == "default" else f" --name {named.name}")
    cluster.detach()
    output.show("\n".join(["", *lines, "", *shell, *commands, "", f"To stop it: {stop}"]))


def _kubectl_for(cluster: Cluster) -> Path | None:
    """The cluster's own version if it can be had, else the one that renders manifests."""
    for need in ((tools.KUBECTL, cluster.stack.version(KUBERNETES)), tools.NEED_KUBECTL):
        with suppress(Unavailable):
            return cluster.artifacts.get(*need).program("kubectl")
    return None
