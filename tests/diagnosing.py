"""Diagnosing in this process, which is quicker than the command."""

import re
from pathlib import Path

from gpurepro.diagnose import diagnose, lines_of_interest
from gpurepro.scenario.catalogue import load_catalogue
from reading import read_dump

CATALOGUE = load_catalogue()


def diagnosis_of(*paths):
    return diagnose(read_dump(paths, lines_of_interest(CATALOGUE.values())), CATALOGUE.values())


def found_in(*paths):
    return [finding.scenario.id for finding in diagnosis_of(*paths).findings]


def tickets():
    """Each ticket's place, the ids expected of it, and its text."""
    for file in sorted((Path(__file__).parent / "diagnose/tickets").glob("*.txt")):
        text = file.read_text(encoding="utf-8")
        for match in re.finditer(r"^=== (.*)\n((?:(?!=== ).*\n)*)", text, re.MULTILINE):
            line = text.count("\n", 0, match.start()) + 1
            yield f"{file.name}:{line}", [] if match[1] == "none" else match[1].split(), match[2]
