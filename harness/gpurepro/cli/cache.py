"""`cache fetch`, `cache list`, `cache prune` and `cache accept`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

import typer

from gpurepro.artifacts import Cache, list_cache, prune_cache
from gpurepro.artifacts.inventory import Cached
from gpurepro.artifacts.release.checksums import FirstSeen
from gpurepro.backends.choice import working_backend
from gpurepro.cli import options, output
from gpurepro.errors import Exit
from gpurepro.results import Outcome
from gpurepro.runner.request import Request, Target
from gpurepro.scenario.catalogue import load_catalogue, select

app = typer.Typer(help="Fill, list or prune the artifact cache.", no_args_is_help=True, rich_markup_mode=None)

Days = Annotated[int, typer.Option("--days", min=0, max=36500, metavar="N", help="Keep what was used this recently.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")]


@app.command()
def fetch(
    ids: options.Ids = None,
    stack: options.StackFile = None,
    sets: options.Sets = None,
    backend: options.BackendName = "auto",
    strict: options.Strict = False,
    own: options.OwnScenarios = None,
) -> None:
    """Download or build all that those scenarios need, without starting a cluster."""
    from gpurepro.runner.session import Session

    scenarios = select(load_catalogue(own or ()), ids or ())
    request = Request(targets=(Target(stack_file=stack, assignments=tuple(sets or ())),), backend=backend)
    checked = Session(request)
    # A named backend is not tried: the cache may be for another machine.
    chosen = working_backend(backend, checked.artifacts).name if backend == "auto" else backend
    session = Session(request, checked.memory | {"backend": chosen})
    session.backend.prepare(session.artifacts)
    rows = [plan.blank for plan in session.plans(scenarios)]
    ready, lacking, failed = 0, [], False
    for row in rows:
        skipped = [f"{row.id}  remedy {each.name!r} {each.detail}" for each in row.remedies if each.unavailable]
        if row.outcome in (Outcome.UNAVAILABLE, Outcome.NOT_APPLICABLE):
            skipped.append(f"{row.id}  {row.outcome}: {row.reason}")
        ready += not skipped
        lacking += skipped
        failed |= row.user_named or (strict and bool(skipped) and row.outcome is not Outcome.NOT_APPLICABLE)
    cache, title = session.artifacts.cache.root, session.backend.title()
    output.show("\n".join([*lacking, f"{cache} is ready for {ready} of {len(rows)} scenarios, on {title}"]))
    raise typer.Exit(Exit.NO_ANSWER if failed else Exit.OK)


@app.command("list")
def list_artifacts() -> None:
    """Show each artifact with its platform, source, size and last use."""
    cache = Cache()
    found = list_cache(cache)
    output.show(f"{_table(found)}{len(found)} artifacts, {_size(sum(each.size for each in found))}, in {cache.root}")


@app.command()
def prune(days: Days = 30, dry_run: DryRun = False) -> None:
    """Remove what has not been used for 30 days, and what interrupted fetches left."""
    cache = Cache()
    pruned = prune_cache(cache, timedelta(days=days), dry_run=dry_run)
    output.show(
        f"{_table(pruned.artifacts)}{'Would free' if dry_run else 'Freed'} {_size(pruned.freed)} in {cache.root}"
    )


@app.command()
def accept(
    address: Annotated[str, typer.Argument(help="The download's address, as the error gave it.")],
    digest: Annotated[str, typer.Argument(help="Its new digest: sha256:HEX.")],
) -> None:
    """Trust a download that has changed since it was first seen."""
    FirstSeen(Cache()).accept(address, digest)
    output.show(f"The next download of {address} must have {digest}")


def _table(entries: Sequence[Cached]) -> str:
    rows = [("NAME", "VERSION", "PLATFORM", "SOURCE", "SIZE", "LAST USED")]
    for each in entries:
        artifact, day = each.artifact, f"{each.last_used.astimezone():%Y-%m-%d}"
        rows.append((artifact.name, str(artifact.version), each.platform, artifact.source, _size(each.size), day))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows) if entries else ""


def _size(size: int) -> str:
    return f"{size / (1 << 20):.1f} MiB"
