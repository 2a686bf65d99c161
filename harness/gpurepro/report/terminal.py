"""A rehearsal for a terminal, where the last lines are read first."""

from gpurepro.report.board import board_of
from gpurepro.report.findings import Listing
from gpurepro.results import Run
from gpurepro.results.rehearsal import Action, Rehearsal
from gpurepro.results.summary import sections


def rehearsal_text(rehearsal: Rehearsal, run: Run) -> str:
    board = board_of(rehearsal, run)
    stories = [
        "\n".join([", ".join(story.names), *(": ".join(filter(None, (e.step, e.text))) for e in story.events)])
        for story in board.stories
    ]
    titled = {
        **_titled([*board.method, *board.changes, *board.notes]),
        "Actions": list(map(_action, rehearsal.actions)),
        **_titled(board.casualties),
        "Workloads": stories[::-1],
        **_titled(board.harm),
        "The upgrade itself failed": [rehearsal.failure] if rehearsal.failure else [],
    }
    answers = [" ".join(filter(None, (f"{each.question:<21}", each.words, each.detail))) for each in board.answers]
    route = ", ".join(f"{name} {' -> '.join(path)}" for name, path in board.versions.items())
    return "\n".join([*sections(titled), *answers, "", route, f"Verdict:  {rehearsal.verdict}"])


def _titled(listings: list[Listing]) -> dict[str, list[str]]:
    return {
        listing.title: [": ".join(filter(None, (each.name, each.text))) for each in listing.findings]
        for listing in listings
    }


def _action(action: Action) -> str:
    touched = f"It touches {', '.join(action.workloads)}" if action.workloads else ""
    lines = (f"{action.what} ({action.when} the upgrade)", action.reason, touched, action.patch, action.command)
    return "\n".join(line.rstrip() for line in lines if line)
