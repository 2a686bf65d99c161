"""A drill's page."""

import shlex
from functools import partial
from pathlib import Path

from gpurepro.experiment import RULES
from gpurepro.report import drill_chart, drill_words
from gpurepro.report.evidence import link_to
from gpurepro.report.page import templates
from gpurepro.results.drill import Difference, Drill, Finding
from gpurepro.text import count


def render_drill(root: Path, drill: Drill) -> str:
    environment = templates()
    environment.filters["zip"] = zip
    environment.globals.update(
        drill=drill,
        count=count,
        facts=drill_words.facts,
        chart_of=partial(drill_chart.chart_of, root),
        link_to=partial(link_to, root),
        command_for=_command_for,
    )
    page = environment.get_template("drill.html.j2")
    return page.render(headline=drill_words.headline(drill), looks=drill_chart.LOOKS, rules=RULES)


def _command_for(each: Finding | Difference) -> str:
    return shlex.join(["gpurepro", "run", each.scenario_id, "--scenarios", each.scenario or ""])
