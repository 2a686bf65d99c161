"""YAML, cut into top-level entries and list items by indentation, so that it may be huge, cut short or amid prose."""

import re
from collections.abc import Iterator
from functools import lru_cache

from gpurepro.dump.cleaning import indent_of, wraps
from gpurepro.dump.collector import Collector
from gpurepro.dump.cursor import Cursor
from gpurepro.dump.documents import KEY_TWICE, Items, take
from gpurepro.dump.masks import MASK
from gpurepro.dump.yaml_values import Parsed, YamlValues
from gpurepro.objects import Obj, dig

_FIRST_KEYS = (
    "apiVersion|kind|metadata|items|spec|status|conditions|data|stringData|clientVersion|serverVersion"
    "|lastTransitionTime|lastProbeTime|lastHeartbeatTime|lastUpdateTime|message|type|reason"
    "|action|count|eventTime|involvedObject|addressType|aggregationRule|allowVolumeExpansion"
)
START = rf"(?:-[ ]+)?(?:(?:{_FIRST_KEYS}):(?:\s|$)|[\w-]{{1,60}}:[ ]&\w)"

_LOST_INDENTATION = "the YAML has lost its indentation, so its objects could not be read: ask for it as a file"

_KEY = re.compile(r" *([a-z][\w-]{0,60}):(?:\s|$)")
_ITEM = re.compile(r" *-(?: +[\w\"'{&]| *$)")
_ITEMS = re.compile(r" *items: *\n")
_FILLER = re.compile(r"(?:[ \t]*(?:#.*)?\n)+")
_ELISION = re.compile(rf"\n[ \t]*+(?:\.\.\.+|\u2026|[\[(<](?:\.\.\.|snip)[\])>]|(?=[*\[<]){MASK})[ \t]*(?=\n)")
_OF_AN_OBJECT = re.compile(r"^\s*+(?:- )?(?:apiVersion|kind|metadata):", re.MULTILINE)
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status", "items", "data", "stringData", "type"}
_MANAGED_FIELDS = re.compile(r"\n( {1,8})managedFields:(?:\n\1[ -].*)++")


def read_yaml(cursor: Cursor, collector: Collector) -> Iterator[tuple[int, str]]:
    """Collects one document, and yields the text that is still free, each piece with its line."""
    return _Document(cursor, collector).read()


class _Document:
    def __init__(self, cursor: Cursor, collector: Collector) -> None:
        self._cursor = cursor
        self._collector = collector
        self._values = YamlValues(cursor.place)
        self._indent = indent_of(cursor.peek())
        self._fields: Obj = {}

    def read(self) -> Iterator[tuple[int, str]]:
        if self._cursor.peek().lstrip().startswith("-"):
            items = Items(self._collector, {})
            yield from self._read_items(items, in_list=False)
            items.close()
        else:
            yield from self._read_mapping()

    def _read_mapping(self) -> Iterator[tuple[int, str]]:
        cursor, place = self._cursor, self._cursor.place
        pieces: list[tuple[int, str, Parsed]] = []
        items, previous = None, ""
        while (key := _KEY.match(line := cursor.peek())) and indent_of(line) == self._indent:
            if previous in ("metadata", "spec") and self._fields[previous] is None and key[1] not in _TOP_LEVEL:
                self._lose(_LOST_INDENTATION)
            if (previous := key[1]) in self._fields:
                # The next document begins here, unless this is no way for one to begin.
                if key[1] not in ("apiVersion", "kind") and self._fields.get("apiVersion"):
                    self._lose(KEY_TWICE)
                break
            self._fields[key[1]] = None
            if _ITEMS.match(line):
                cursor.drop(line)
                items = Items(self._collector, self._fields)
                yield from self._read_items(items, in_list=True)
                continue
            number = cursor.line
            text, parsed = self._piece(_boundary(self._indent, items_too=True))
            self._fields[key[1]] = dig(parsed.value, key[1])
            pieces.append((number, text, parsed))
        if items:
            # With sorted keys, the kind comes after the last item.
            items.close(is_whole=[key for key in self._fields if key in ("items", "kind")] == ["items", "kind"])
            if self._fields.get("spec"):
                self._collector.skip(place, "an object runs into this list: is a `---` missing?")
            return
        intact = not any(parsed.problem for _, _, parsed in pieces)
        understood = take(self._fields, place, self._collector, intact=intact)
        for number, text, parsed in pieces:
            yield from self._left_over(number, text, parsed, understood)

    def _lose(self, reason: str) -> None:
        self._collector.skip(self._cursor.place, reason, once=reason == _LOST_INDENTATION)

    def _read_items(self, items: Items, *, in_list: bool) -> Iterator[tuple[int, str]]:
        cursor = self._cursor
        cursor.match(_FILLER)
        indent = indent_of(cursor.peek())
        while _ITEM.match(line := cursor.peek()) and indent_of(line) == indent:
            place, number = cursor.place, cursor.line
            text, parsed = self._piece(_boundary(indent, items_too=False))
            following = cursor.peek()
            # kubectl prints a List's kind after its items, so without one the last item may be incomplete.
            if in_list and "kind" not in self._fields and not (_ITEM.match(following) or _KEY.match(following)):
                parsed = Parsed(parsed.value, "the YAML list is cut short", text.count("\n") + 1)
            understood = items.add(dig(parsed.value, 0), place, intact=not parsed.problem)
            yield from self._left_over(number, text, parsed, understood)

    def _piece(self, boundary: re.Pattern[str]) -> tuple[str, Parsed]:
        """One entry or item, with any lines that mail wrapped to the margin put back."""
        cursor = self._cursor
        parts = [cursor.take_lines_before(boundary)]
        while count := self._wrapped_lines(parts[-1]):
            parts[-1] = parts[-1].rstrip()
            parts += [" " + cursor.take().strip() for _ in range(count - 1)]
            parts.append(" " + cursor.take_lines_before(boundary).lstrip())
        text = "".join(parts)
        source, elisions = _ELISION.subn("\n", text)
        # A line of dots at the very end is YAML's own mark for the end of a document.
        elided = elisions > text.endswith("\n...\n")
        parsed = self._values.parse(_MANAGED_FIELDS.sub(lambda match: "\n" * match[0].count("\n"), source))
        if elided and not parsed.problem:
            parsed = Parsed(parsed.value, "lines were left out", text.count("\n") + 1)
        return text, parsed

    def _wrapped_lines(self, text: str) -> int:
        line = self._cursor.peek()
        if _KEY.match(line) or _ITEM.match(line):
            return 0
        previous = text[text.rfind("\n", 0, -1) + 1 :]
        for count, following in enumerate(self._cursor.upcoming(8)):
            if count and following.strip() and indent_of(following) > self._indent:
                return count
            if not wraps(previous, following):
                break
            previous = following
        return 0

    def _left_over(self, number: int, text: str, parsed: Parsed, understood: bool) -> Iterator[tuple[int, str]]:
        # Prose that begins like YAML is no loss, since it is read as prose.
        if parsed.problem and (understood or "apiVersion" in self._fields or _OF_AN_OBJECT.search(text)):
            self._collector.skip(self._cursor.place_of(number + parsed.line), parsed.problem)
        if not understood:
            yield number, text
        # What follows a mistake was not parsed. The stump of a cut file is no use, nor is a Secret wanted.
        elif parsed.problem and "end of stream" not in parsed.problem and not self._is_secret(text):
            yield number + parsed.stopped_at, "\n".join(text.split("\n")[parsed.stopped_at :])

    def _is_secret(self, text: str) -> bool:
        return self._fields.get("kind") == "Secret" or "kind: Secret" in text


@lru_cache(maxsize=64)
def _boundary(indent: int, *, items_too: bool) -> re.Pattern[str]:
    """The newline before the first line that is not part of what began at this indentation."""
    own_items = rf"| {{{indent}}}-(?: +[\w\"'/.-]+:\s| +\S+\n| *\n)" if items_too else ""
    comment = r" *#(?!#)[^\n]{0,300}\n(?= *[a-z#-]| )"
    return re.compile(rf"\n(?! {{{indent + 1}}}|[ \t]*\n|\t|{comment}| *(?:\.\.\.|\u2026) *\n{own_items})")
