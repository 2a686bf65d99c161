"""JSON, read an item at a time, so that a list may be huge or cut short."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from gpurepro.dump.cleaning import indent_of, straightened
from gpurepro.dump.collector import Collector
from gpurepro.dump.cursor import MAX_VALUE, Cursor
from gpurepro.dump.documents import KEY_TWICE, Items, take
from gpurepro.dump.masks import quoted_in_json
from gpurepro.objects import Obj

_QUOTE = '["\u201c]'
_BARE_KEY = rf"{_QUOTE}(?:apiVersion|kind|metadata|spec|status|conditions|serverVersion|clientVersion)[\"\u201d]:"
START = rf"\{{\s*(?:$|{_QUOTE})|\[\s*(?:$|\{{)|{_BARE_KEY}"

_FIELD = r'\s*"(?:apiVersion|kind|metadata)"\s*:\s*(?:"[^"]*"|\{[^{}]*\})\s*'
_LIST_START = re.compile(rf'\s*(?:\{{((?:{_FIELD},){{0,3}})\s*"items"\s*:\s*\[|\[(?=\s*\{{))')
_LIST_END = re.compile(rf"\s*\](?:\s*((?:,{_FIELD}){{0,3}})\}})?")
_NEXT_ITEM = re.compile(r"\s*+,?\s*+(?=\{)")
_LINE_END = re.compile(r",?[ \t]*\n?")
_JSON_LINE = re.compile(r'\s*(?:["{}\[\]]|\.\.\.)')
_SMART_START = re.compile(r"[\s{\[]*\u201c")
_MORE_ITEMS = re.compile(rf'\s*\](?:,{_FIELD}){{0,3}}\s*,\s*"items"\s*:\s*\[')

IsExported = Callable[[Any], bool]


class _KeyTwiceError(Exception):
    pass


def _mapping(pairs: list[tuple[str, Any]]) -> Obj:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _KeyTwiceError
    return mapping


def _number(text: str) -> float:
    """Tools that keep every number as a float write a count as `1.0`."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


# Mail wraps lines inside strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=_number)
_CHECKING_DECODER = json.JSONDecoder(strict=False, parse_float=_number, object_pairs_hook=_mapping)


@dataclass(frozen=True)
class _Value:
    value: Any
    text: str
    problem: str = ""


def read_json(cursor: Cursor, collector: Collector, is_exported: IsExported) -> Iterator[tuple[int, str]]:
    """Collects what is at the cursor, and yields the text that is still free, each piece with its line."""
    indent = indent_of(cursor.peek())
    if start := cursor.match(_LIST_START):
        yield from _read_list(cursor, collector, _fields(start[1]), is_exported)
    else:
        place, number = cursor.place, cursor.line
        cursor.skip(indent)
        item = _decode(cursor, indent)
        if isinstance(item.value, dict) and "msg" in item.value:
            collector.logs.offer(place.file, place.line or 0, item.text)
        elif not item.problem and is_exported(item.value):
            pass
        elif not take(item.value, place, collector, intact=not item.problem):
            yield number, item.text
        if item.problem and item.value and item.text.startswith("{"):
            collector.skip(place, item.problem)
    cursor.match(_LINE_END, 80)


def _read_list(cursor: Cursor, collector: Collector, header: Obj, is_exported: IsExported) -> Iterator[tuple[int, str]]:
    items = Items(collector, header)
    while gap := cursor.match(_NEXT_ITEM, 512):
        place, number = cursor.place, cursor.line
        item = _decode(cursor, len(gap[0].rpartition("\n")[2]))
        if item.problem:
            collector.skip(place, item.problem)
        elif is_exported(item.value):
            continue
        if not items.add(item.value, place, intact=not item.problem):
            yield number, item.text
        if cursor.ahead(64).lstrip().startswith("]") and cursor.match(_MORE_ITEMS):
            collector.skip(cursor.place, KEY_TWICE)
    if end := cursor.match(_LIST_END):
        header.update(_fields(end[1]))
    else:
        collector.skip(cursor.place, "the JSON list is cut short")
    items.close(is_whole=bool(end))


def _fields(text: str | None) -> Obj:
    try:
        return dict(_DECODER.decode("{" + (text or "").strip().strip(",") + "}"))
    except (ValueError, RecursionError):
        return {}


def _decode(cursor: Cursor, indent: int) -> _Value:
    """Moves past one value, or past what is left of it."""
    size, decoder, has_masks = 4096, _CHECKING_DECODER, False
    while True:
        text = window = cursor.ahead(size)
        if _SMART_START.match(text):
            text = straightened(text)
        if has_masks:
            text = quoted_in_json(text)
        opening = "{" if text.startswith('"') else ""
        try:
            value, end = decoder.raw_decode(opening + text)
        except _KeyTwiceError:
            decoder = _DECODER
            continue
        except json.JSONDecodeError as error:
            wants_more = error.pos > len(window) - 16 or error.msg.startswith("Unterminated")
            if wants_more and len(window) == size < MAX_VALUE:
                size *= 8
                continue
            if not has_masks and error.msg == "Expecting value":
                has_masks = True
                continue
            problem = "the JSON is cut short" if wants_more else f"broken JSON: {error.msg}"
            return _salvage(cursor, opening, text[: error.pos - len(opening)], indent, problem)
        except (ValueError, RecursionError):
            cursor.skip(len(window))
            return _Value(None, window, "JSON nested too deep, or with too long a number")
        cursor.skip(end - len(opening))
        problem = "part of an object" if opening else KEY_TWICE if decoder is _DECODER else ""
        return _Value(value, text[: end - len(opening)], problem)


def _salvage(cursor: Cursor, opening: str, good: str, indent: int, problem: str) -> _Value:
    try:
        value = from_json((opening + good.replace("\n", " ")).encode(errors="replace"), allow_partial=True)
    except ValueError:
        value = None
    # The rest of the line is part of the value, unless it is prose that follows a fragment.
    kept = good.rstrip()
    cursor.skip(len(kept))
    lines = [kept, cursor.take()]
    size = len(kept)
    while size < MAX_VALUE and _JSON_LINE.match(line := cursor.peek()):
        if indent_of(line) <= indent and not line.lstrip().startswith(("}", "...")):
            break
        lines.append(cursor.take())
        size += len(line)
        if indent_of(line) <= indent and line.lstrip().startswith("}"):
            break
    return _Value(value, "".join(lines), problem)
