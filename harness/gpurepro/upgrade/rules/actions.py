"""What to do before or after the upgrade, the weightiest first."""

import shlex
from collections.abc import Iterator

from gpurepro.results.rehearsal import Action, Rollback
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.history import History


def actions_of(history: History, findings: list[Finding], rollback: Rollback | None) -> list[Action]:
    first = [*_budgets(history), *history.advice, *_backup(rollback), *_room(findings)]
    found = [*first, *_deprecations(history), *_migrations(history)]
    return list({each.what: each for each in found}.values())


def _budgets(history: History) -> Iterator[Action]:
    refusals = [each for each in history.drains.refusals if not each.timer] if history.drains else []
    for budget in dict.fromkeys(budget for each in refusals for budget in each.budgets):
        namespace, _, name = budget.partition(" ")[2].partition("/")
        patch = '{"spec": {"minAvailable": null, "maxUnavailable": 1}}'
        yield Action(
            what=f"Let {budget} allow an eviction",
            reason="A drain waits for it without end. Add a replica that has room to run, or loosen the budget.",
            workloads=sorted({each.workload for each in refusals if budget in each.budgets}),
            command=shlex.join(["kubectl", "-n", namespace, "patch", "pdb", name, "--type=merge", "-p", patch]),
        )


def _backup(rollback: Rollback | None) -> Iterator[Action]:
    if rollback and rollback.outcome == "fails":
        yield Action(
            what="Plan the way back, since applying FROM again is not enough, and save the custom resources first",
            reason=rollback.reason,
            command='kubectl get "$(kubectl get crd -o name | cut -d/ -f2 | paste -sd, -)" -A -o yaml > backup.yaml',
        )


def _room(findings: list[Finding]) -> Iterator[Action]:
    if tight := [each for each in findings if each.listed is Listed.NO_ROOM]:
        yield Action(
            what="Add nodes or quota, if you count on the room that this change uses up",
            reason="\n".join(f"{each.what}: {each.reason}" for each in tight),
            workloads=list(dict.fromkeys(each.what for each in tight)),
            command="kubectl describe nodes | grep -A 12 'Allocated resources'",
        )


def _deprecations(history: History) -> Iterator[Action]:
    for warning, names in history.deprecations.items():
        yield Action(
            what=f"Update the manifests of which the API server warns: {warning}",
            reason="They still apply, and a later release may refuse them.",
            when="after",
            workloads=names,
            command="kubectl apply --dry-run=server --warnings-as-errors -R -f .  # in your manifests' folder",
        )


def _migrations(history: History) -> Iterator[Action]:
    definitions = history.moments[-1].definitions if history.moments else {}
    if several := {name: each for name, each in sorted(definitions.items()) if len(each.stored) > 1}:
        older = sorted({version for each in several.values() for version in each.stored if version != each.storage})
        yield Action(
            what=f"Migrate the objects that may still be stored as {' or '.join(older)}",
            reason=f"A release that drops that version cannot be applied until then. It concerns {', '.join(several)}.",
            when="after",
            command="\n".join(_migration(name, each.storage) for name, each in several.items()),
        )


def _migration(definition: str, storage: str) -> str:
    name, patch = shlex.quote(definition), shlex.quote(f'{{"status": {{"storedVersions": ["{storage}"]}}}}')
    return (
        f"kubectl get {name} -A -o json | kubectl replace -f - && "
        f"kubectl patch crd {name} --subresource=status --type=merge -p {patch}"
    )
