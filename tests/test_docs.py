import re
import runpy

import pytest

from commands import ROOT

DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), *sorted(DOCS.rglob("*.md"))]


def test_the_generated_pages_are_those_that_the_code_gives():
    pages = runpy.run_path(DOCS / "generate.py")["pages"]()
    assert [path for path, text in pages.items() if (DOCS / path).read_text("utf-8") != text] == [], "./nox -s docs"
    assert {f"catalogue/{each.name}" for each in (DOCS / "catalogue").iterdir()} <= pages.keys()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
