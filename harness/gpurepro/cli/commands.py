"""The table of commands."""

from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gpurepro.cli import (
    cache,
    capture,
    catalogue,
    diagnose,
    doctor,
    drill,
    explore,
    init,
    output,
    run,
    upgrade,
    versions,
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError, SystemExit) as error:
            # typer ends the first two with 1, and the third brings a code of its own. Either would read as a verdict.
            raise RuntimeError(f"the command was ended by {type(error).__name__}") from error


app = typer.Typer(
    cls=_Commands,
    help="Rehearse changes, explain stuck workloads and drill Kubernetes GPU platforms on throw-away clusters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.show(f"gpurepro {version('gpurepro')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command("list")(catalogue.list_scenarios)
app.command()(catalogue.show)
app.command()(run.run)
app.command()(capture.capture)
app.command()(explore.up)
app.command()(explore.down)
app.command()(explore.clusters)
app.command()(init.init)
app.command()(upgrade.upgrade)
app.command()(drill.drill)
app.command()(versions.matrix)
app.command()(versions.bisect)
app.command()(versions.report)
app.command()(diagnose.diagnose)
app.command()(doctor.doctor)
app.add_typer(cache.app, name="cache")
