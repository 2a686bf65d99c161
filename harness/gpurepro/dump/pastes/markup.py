"""What chats, Markdown editors and wikis make of pasted text: links, entities, escapes and marks for code."""

import html
import json
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from gpurepro.dump.pastes.lines import Layer, Line, Lines, sparing_values

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_URL = r"(?:https?://|mailto:)"
_LINK = re.compile(
    rf"<{_URL}[^\s|<>]{{1,2000}}+\|(?P<slack>[^<>\n]{{1,2000}}+)>"
    rf"|<(?P<bare>https?://[^\s|<>]{{1,2000}}+)>"
    rf"|\[(?P<markdown>[^\[\]\n]{{1,2000}}+)\]\({_URL}[^\s()]{{1,2000}}+\)"
    rf"|\[(?P<jira>[^\[\]|\n]{{1,2000}}+)\|{_URL}[^\s\]]{{1,2000}}+\]"
)
# A mail's plain part follows a name that became a link with its address: `nvidia.com/gpu <http://nvidia.com/gpu>`.
_REPEATED_ADDRESS = re.compile(r"(?<![\w./-])([\w./-]{4,300}+) ?<https?://\1/?>")

_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,5}|#x[0-9a-fA-F]{2,4});")

_ESCAPED = re.compile(r"(?<!\\)\\([_*\[\]()#.!<>{}|`-])")
_ESCAPED_START = re.compile(r"\s*\\(?:- |#|\*\\\*|`\\`)")
_FENCE = re.compile(r"\s*(?:```|~~~|\{noformat|\{code)")

_SERIALISED = re.compile(r'"(?=.*\\n).*" *$')
_CLOSING = re.compile(r"(?<=[^`\s])(?:```|\{noformat\}|\{code\})$")
_CODE_LINE = re.compile(r"`([^`]+)`\s*$|\{\{(?![ .-])([^{}]+)\}\}\s*$")


def inline_text(markdown: str) -> str:
    """A table's cell, without its emphasis, backticks and escapes."""
    if not re.search(r"[`\\&]|^[*_].*\w.*[*_]$", markdown) or markdown.startswith("***"):
        return markdown
    return "".join(token.content for token in _parser().parseInline(markdown)[0].children or ())


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis", "entity", "escape"])


def _each(change: Callable[[str], str], lines: Lines) -> Lines:
    return [Line(line.number, change(line.text)) for line in lines]


def _unlinked(lines: Lines) -> Lines:
    """A name that became a link is put back anywhere. A link that somebody wrote may be part of a value."""
    lines = _each(lambda text: _LINK.sub(_name_linked, _REPEATED_ADDRESS.sub(r"\1", text)), lines)
    return sparing_values(lambda part: _each(_without_links, part))(lines)


def _name_linked(link: re.Match[str]) -> str:
    label = link[str(link.lastgroup)]
    return label if link[0].count(label) > 1 else link[0]


def _without_links(text: str) -> str:
    is_prose = not text.startswith((" ", "{"))
    return _LINK.sub(lambda link: link[str(link.lastgroup)] if is_prose or link["bare"] else link[0], text)


def _without_entities(lines: Lines) -> Lines:
    """Only if whatever is escaped is escaped everywhere. Otherwise the entities are what somebody wrote."""
    text = "\n".join(line.text for line in lines)
    rest = _ENTITY.sub("", text)
    plain = {entity: html.unescape(entity).replace("\xa0", " ") for entity in set(_ENTITY.findall(text))}
    if any(not each.isprintable() or (each != " " and each in rest) for each in plain.values()):
        return lines
    return _each(lambda line: _ENTITY.sub(lambda entity: plain[entity[0]], line), lines)


def _unescaped(lines: Lines) -> Lines:
    outside, in_code = [], False
    for line in lines:
        in_code ^= bool(_FENCE.match(line.text))
        outside.append(not in_code)
    texts = [line.text for line, is_outside in zip(lines, outside, strict=True) if is_outside]
    # Scripts and JSON have backslashes of their own, but an editor escapes a character wherever it stands.
    prose = "\n".join(text for text in texts if text[:1] not in ' \t{["')
    rest = _ESCAPED.sub("", prose)
    if not any(map(_ESCAPED_START.match, texts)) and all(each in rest for each in set(_ESCAPED.findall(prose))):
        return lines
    from markdown_it.common.utils import unescapeAll

    return [
        Line(line.number, unescapeAll(line.text).replace("\n", " ")) if is_outside else line
        for line, is_outside in zip(lines, outside, strict=True)
    ]


def _unserialised(lines: Lines) -> Lines:
    return [Line(line.number, text) for line in lines for text in _lines_in(line.text)]


def _lines_in(text: str) -> list[str]:
    """A whole text as one JSON string, which jq prints without `-r`."""
    try:
        return str(json.loads(text)).splitlines() if _SERIALISED.match(text) else [text]
    except ValueError:
        return [text]


def _without_code_marks(text: str) -> str:
    if match := _CODE_LINE.match(text):
        return match[1] or match[2]
    return _CLOSING.sub("", text)


LINKS = Layer(re.compile(r"<http|<mailto:|\]\(http|\|http").search, _unlinked)
SERIALISED = Layer(lambda text: '\n"' in text, _unserialised)
ENTITIES = Layer(_ENTITY.search, _without_entities)
ESCAPES = Layer(re.compile(r"\\[_*\[\]()#.!<>{}|`-]").search, _unescaped)
CODE_MARKS = Layer(
    lambda text: "`" in text or "\n{{" in text or "{noformat}\n" in text or "{code}\n" in text,
    sparing_values(lambda lines: _each(_without_code_marks, lines)),
)
