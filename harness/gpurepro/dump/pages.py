"""The text of a saved web page or an HTML mail, laid out as a browser would."""

import re
from typing import Any

from gpurepro.dump.model import Place
from gpurepro.dump.streams import Skip
from gpurepro.errors import BadInput

MAX_PAGE = 16 << 20

_PREAMBLE = r"\s*+(?:<\?xml[^>]*+>\s*+|<!--(?s:.{0,2000}?)-->\s*+){0,5}"
_DOCUMENT = re.compile(rf"{_PREAMBLE}<(?:!doctype html|html|head|body|meta)\b", re.IGNORECASE)
_FRAGMENT = re.compile(rf"{_PREAMBLE}<(?:div|p|pre|table|span|h[1-6]|ul|ol|blockquote|br|font|style)\b", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
# The library would take a run of no-break spaces, which is how mail indents, for a single space.
_KEPT_SPACE = "\ue000"
_WIDEST_CELL = 1000


def is_page(head: str) -> bool:
    """Markdown may begin with a tag too, but then its lines do not end in them."""
    if _DOCUMENT.match(head):
        return True
    if not _FRAGMENT.match(head):
        # With no tag to begin it, a fragment still has a break for each of its lines.
        start = head[:4096]
        is_json = start.lstrip().startswith(("{", "[", '"'))
        return not is_json and len(_BREAK.findall(start)) > max(2, start.count("\n") - 2)
    lines = re.sub(r"(?is)<pre\b.*?(?:</pre>|\Z)", "<pre>", head[:16384]).strip().split("\n")
    return len(lines) == 1 or 2 * sum(line.rstrip().endswith(">") for line in lines) > len(lines) or "<br" in head


def text_of_page(page: str, place: Place, skip: Skip) -> str:
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_engine import Inscriptis
    from inscriptis.model.config import ParserConfig
    from lxml import etree

    if len(page) > MAX_PAGE:
        raise BadInput(f"{place}: past the limit of {MAX_PAGE >> 20} MiB for HTML")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(page.encode(errors="replace"), parser)
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        skip(place, "the HTML is nested too deep or damaged: only its start was read")
    if root is None:
        return ""
    _prepare(root)
    text: str = Inscriptis(root, ParserConfig(css=CSS_PROFILES["strict"], table_cell_separator="\t")).get_text()
    return text.replace(_KEPT_SPACE, " ") + "\n"


def _prepare(root: Any) -> None:
    for element in root.iter():
        for part in ("text", "tail"):
            if "\xa0" in (text := getattr(element, part) or ""):
                setattr(
                    element, part, re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", "", text).replace("\xa0", _KEPT_SPACE)
                )
        # Margins would become empty lines and indentation, and a collapsed part of a ticket is still part of it.
        if "style" in element.attrib:
            element.set("style", "white-space: pre" if re.search(r"white-space: *pre", element.get("style")) else "")
        # Outlook makes a paragraph of every line.
        if element.tag == "p" and element.get("class", "").startswith("Mso"):
            element.tag = "div"
        if element.tag == "textarea":
            element.tag = "pre"
    for table in list(root.iter("table")):
        if _is_layout(table):
            for element in (table, *table.xpath("./tr|./*/tr|./tr/*|./*/tr/*")):
                element.tag = "div"


def _is_layout(table: Any) -> bool:
    """Whether it places whole passages, which must not be set side by side."""
    if table.xpath("boolean(.//table|.//pre|.//td//br|.//td[count(.//p) > 1 or count(.//div) > 1])"):
        return True
    return bool(table.xpath(f"boolean(.//td[string-length() > {_WIDEST_CELL}]|.//tr[count(*) > 40])"))
