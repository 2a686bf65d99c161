"""A diagnosis as one page that needs no other file."""

from collections import Counter
from pathlib import Path

import jinja2

from gpurepro.causes.wording import counted, listed
from gpurepro.diagnose.cause_forms import grouped
from gpurepro.diagnose.drawing import node_bars, queue_bars
from gpurepro.diagnose.findings import Diagnosis
from gpurepro.diagnose.output import as_json, what_was_read
from gpurepro.errors import BadInput
from gpurepro.text import printable

PAGE = "diagnosis.html"


def write_page(diagnosis: Diagnosis, out: Path) -> Path:
    """`out` is the page if it is named like one, and otherwise its folder."""
    path = out if out.suffix.lower() in (".html", ".htm") else out / PAGE
    page = render_page(diagnosis)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"--out {out}: {error.strerror}") from None
    return path


def render_page(diagnosis: Diagnosis) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpurepro.diagnose"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("diagnosis.html.j2").render(
        diagnosis=diagnosis,
        answer=as_json(diagnosis),
        groups=grouped(diagnosis.causes),
        tally=Counter(each.cause for each in diagnosis.causes).most_common(),
        queues=queue_bars(diagnosis.snapshot),
        nodes=node_bars(diagnosis.snapshot),
        read=what_was_read(diagnosis.dump),
        counted=counted,
        listed=listed,
    )
    return printable(page)
