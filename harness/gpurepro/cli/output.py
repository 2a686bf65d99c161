"""Writing to the terminal. Users' text reaches it as text, never as control codes or markup."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import typer

from gpurepro.text import printable

_COLOURS = {
    "green": "reproduced|not-affected|worked|safe|clean|ok",
    "red": "remedy-failed|FAILED|WORKED|harmful|found|.*, but .* was expected",
    "yellow": "inconclusive|unavailable|unknown|no answer|refuted",
}


def show(text: str) -> None:
    lines = printable(text).split("\n")
    typer.echo("\n".join(map(_coloured, lines) if sys.stdout.isatty() else lines))


def show_json(data: Any) -> None:
    typer.echo(json.dumps(data, indent=2))


def nearby(path: Path) -> Path:
    """Relative to the working folder, if it is inside."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _coloured(line: str) -> str:
    """Colours the verdict that follows a row's name or a detail's indent."""
    for colour, words in _COLOURS.items():
        if match := re.match(rf"(\S.*?  |  )({words})\b", line):
            return match[1] + typer.style(match[2], fg=colour, bold=True) + line[match.end() :]
    return line
