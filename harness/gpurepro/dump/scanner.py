"""Goes through a text line by line, and hands each part to the reader that knows it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from gpurepro.dump import describe, events, goroutines, json_reader, tables, yaml_reader
from gpurepro.dump.cleaning import blocks_of, normalised, wraps
from gpurepro.dump.collector import Collector
from gpurepro.dump.cursor import Cursor
from gpurepro.dump.described import object_from
from gpurepro.dump.documents import take_fragment
from gpurepro.dump.exports import Export, is_chat_message
from gpurepro.dump.formats import text_of
from gpurepro.dump.logs import LOG_LINE
from gpurepro.dump.model import Found, Passage
from gpurepro.dump.pastes import Paste
from gpurepro.dump.streams import Stream
from gpurepro.dump.trimming import trimmed
from gpurepro.objects import Obj, name_of

# Past these, what is not understood is treated as log lines. Each line also counts for its bookkeeping.
MAX_TEXT_PER_FILE = 1 << 20
MAX_TEXT = 4 << 20
_LINE_OVERHEAD = 20
_MAX_PARAGRAPH_LINES = 200
# A program logs its version as it starts.
_STARTING_LINES = 100
_MOST_NESTED_EXPORTS = 3

_PARTS = {
    "section": r"====[ ]START[ ]logs[ ]for[ ]",
    "goroutines": goroutines.START,
    "fence": r"(?:```++|~~~++)(?:[\w-]{1,12}[ \t]*$)?|\{(?:noformat|code|quote|panel)[^}\n]{0,40}\}|---[ \t]*$",
    "json": json_reader.START,
    "yaml": yaml_reader.START,
    "events": rf"Events:\s*+(?:<none>\s*+)?$|{events.START}",
    "description": describe.START,
    "table": tables.START,
}
# What a program prints is not the cluster's state, and a long log is read quicker if less is looked for.
_IN_POD_LOG = {name: _PARTS[name] for name in ("section", "goroutines")}
_IN_LONG_TEXT = _PARTS | {
    "json": r'[{\[]$|\[?\{[ ]?"(?:apiVersion|kind|metadata)"',
    "yaml": r"(?:-[ ])?(?:apiVersion|kind):[ ]",
    "description": r"Name:[ ][ ]",
}


def _any_of(parts: dict[str, str]) -> re.Pattern[str]:
    return re.compile(r"[ \t]{0,200}+(?:" + "|".join(f"(?P<{name}>{start})" for name, start in parts.items()) + ")")


_ANYTHING, _POD_LOG, _LONG_TEXT = map(_any_of, (_PARTS, _IN_POD_LOG, _IN_LONG_TEXT))
_POD_LOG_FILE = re.compile(r"[/!][^/!]+/logs\.txt$|[/!]pods/(?:[^/!]+/){0,3}logs/")
_LOG_FILE = re.compile(r"\.log(?:\.\w+){0,2}$")
_COMMAND = re.compile(
    r"\b(?:kubectl|oc|k) (?:(?:-n|--namespace|--context)[ =]\S{1,80} )?(get|describe) (?:-n \S{1,80} )?"
    r"\"?([\w.]{1,80})(?![\w.,])\"?(?:[ /]([a-z0-9][a-z0-9.-]{0,252}))?"
)


def scan(stream: Stream, collector: Collector, *, pod_log: bool = False) -> None:
    pod_log = pod_log or bool(_POD_LOG_FILE.search(stream.name[-1024:]))
    name, text = text_of(stream, collector.skip, as_written=pod_log)
    _scan(name, text, collector, pod_log=pod_log, exports_open=0)


def _scan(name: str, text: Iterable[str], collector: Collector, *, pod_log: bool, exports_open: int) -> None:
    """Reads a text, and then what people wrote in it if it is an export."""
    cursor = Cursor(name, Paste(blocks_of(text), as_written=pod_log))
    export = Export(name, collector.skip) if exports_open < _MOST_NESTED_EXPORTS else None
    _Scanner(cursor, collector, pod_log, export).run()
    if export and export.texts:
        _scan(f"{name}!text", export.texts, collector, pod_log=False, exports_open=exports_open + 1)


@dataclass(frozen=True)
class _Command:
    """A kubectl command in the text, which tells what the output after it is."""

    line: int
    verb: str
    kind: str
    name: str


class _Scanner:
    def __init__(self, cursor: Cursor, collector: Collector, pod_log: bool, export: Export | None) -> None:
        self._cursor = cursor
        self._export = export
        self._collector = collector
        self._vocabulary = collector.vocabulary
        self._goroutines = goroutines.GoroutineReader(cursor, collector)
        self._starts = self._outside_sections = _POD_LOG if pod_log else _ANYTHING
        self._named_like_log = bool(_LOG_FILE.search(cursor.file[-80:]))
        self._log_name, self._log_start = cursor.file, 0
        self._text_size = 0
        self._paragraph: list[str] = []
        self._paragraph_line = 0
        self._command = _Command(0, "", "", "")
        self._described: tuple[int, Found] | None = None

    def run(self) -> None:
        cursor = self._cursor
        is_short = len(cursor.ahead(1 << 16)) < 1 << 16
        while line := cursor.peek():
            number = cursor.line
            if "==== END logs for " in line:
                # A log whose last line has no newline runs into the marker.
                self._log(number, cursor.take().partition("==== END")[0])
                self._starts, self._log_name = self._outside_sections, cursor.file
            elif LOG_LINE.match(line) and not (self._starts is _ANYTHING and is_chat_message(line)):
                cursor.drop(line)
                self._log(number, self._unwrapped(line) if is_short and self._starts is _ANYTHING else line)
            elif start := self._starts.match(line):
                before = cursor.consumed
                self._read(str(start.lastgroup), start)
                if cursor.consumed == before:
                    self._free(number, cursor.take())
            else:
                cursor.drop(line)
                self._free_line(number, line)
        self._end_paragraph()
        self._goroutines.close()

    def _read(self, part: str, start: re.Match[str]) -> None:
        cursor, collector = self._cursor, self._collector
        if part == "section":
            self._starts, self._log_start, self._log_name = _POD_LOG, cursor.line, cursor.take()
        elif part == "fence":
            self._end_paragraph()
            cursor.skip(start.end())
        elif part == "goroutines":
            self._goroutines.read()
        elif part == "json":
            self._read_json()
        elif part == "yaml":
            self._free_all(yaml_reader.read_yaml(cursor, collector))
        elif part == "description":
            self._read_description()
        elif part == "events":
            self._read_events()
        elif table := tables.read_table(cursor, self._asked_for("get").get("kind", ""), self._vocabulary):
            collector.tables.append(table)

    def _read_json(self) -> None:
        export = self._export
        is_alone = bool(export and export.texts) or not self._text_size

        def is_exported(value: object) -> bool:
            return bool(export and export.add(value, is_alone=is_alone))

        self._free_all(json_reader.read_json(self._cursor, self._collector, is_exported))

    def _read_description(self) -> None:
        cursor, place, asked_for = self._cursor, self._cursor.place, self._asked_for("describe")
        number = cursor.line
        fields, text = describe.read_description(cursor)
        obj = object_from(fields, self._vocabulary)
        self._described = None
        understood = False
        if obj or ("Name" in fields and "Namespace" in fields):
            obj = obj or {"metadata": {"name": fields["Name"].value, "namespace": fields["Namespace"].value}}
            if asked_for and obj.get("kind", asked_for["kind"]) == asked_for["kind"]:
                obj = (
                    asked_for
                    | obj
                    | ({} if name_of(obj) else {"metadata": asked_for["metadata"] | obj.get("metadata", {})})
                )
            self._described = cursor.line, Found(obj, place)
            understood = take_fragment(obj, place, self._collector) or ("Name" in fields and "Labels" in fields)
        if not understood:
            self._free(number, text)

    def _read_events(self) -> None:
        cursor, asked_for = self._cursor, self._asked_for("describe")
        about = Found(asked_for, cursor.place) if asked_for else None
        if cursor.peek().lstrip().startswith("Events:"):
            if self._described and self._described[0] == cursor.line:
                about = self._described[1]
            place = cursor.place
            if "<none>" in cursor.take():
                self._collector.without_events.append(Found(trimmed(about.obj) if about else {}, place, partial=True))
        for event in events.read_events(cursor, about, self._vocabulary):
            self._collector.add_event(event)

    def _asked_for(self, verb: str) -> Obj:
        """The object that a command just above names."""
        command = self._command
        if command.verb != verb or not command.kind or self._cursor.line - command.line > 4:
            return {}
        return {"kind": command.kind, "metadata": {"name": command.name} if command.name else {}}

    def _unwrapped(self, line: str) -> str:
        """A pasted log line with what may be the rest of it. That stays in the text too, since it may be prose."""
        parts = [line]
        while len(parts) < 12 and wraps(parts[-1], following := self._cursor.peek()):
            if LOG_LINE.match(following) or self._starts.match(following) or len(parts[-1]) > 200:
                break
            self._free_line(self._cursor.line, following)
            parts.append(self._cursor.take())
        return normalised(" ".join(parts))

    def _log(self, number: int, line: str) -> None:
        if (
            ("ersion" in line and number - self._log_start < _STARTING_LINES)
            or "gitVersion" in line
            or '"Starting" v' in line
        ):
            place = self._cursor.place_of(number)
            self._collector.clues.from_log(line, place, self._log_name, self._cursor.ahead)
        if line.strip():
            self._collector.logs.offer(self._cursor.file, self._cursor.origin(number) or 0, line)

    def _free_all(self, pieces: Iterable[tuple[int, str]]) -> None:
        for number, text in pieces:
            self._free(number, text)

    def _free(self, first: int, text: str) -> None:
        for number, line in enumerate(text.removesuffix("\n").split("\n"), first):
            if LOG_LINE.match(line):
                self._log(number, line)
            else:
                self._free_line(number, line)

    def _free_line(self, number: int, line: str) -> None:
        if self._starts is _POD_LOG or not self._has_room(len(line)):
            self._log(number, line)
            return
        if number != self._paragraph_line + len(self._paragraph) or len(self._paragraph) >= _MAX_PARAGRAPH_LINES:
            self._end_paragraph()
        if text := normalised(line):
            self._paragraph_line = number - len(self._paragraph)
            self._paragraph.append(text)
            if command := _COMMAND.search(text):
                self._command = _Command(number, command[1], self._vocabulary.kind_named(command[2]), command[3] or "")

    def _has_room(self, size: int) -> bool:
        totals = self._collector.text_size
        if self._text_size > MAX_TEXT_PER_FILE:
            return False
        self._text_size += size + _LINE_OVERHEAD
        if self._text_size > MAX_TEXT_PER_FILE or totals[self._named_like_log] > MAX_TEXT:
            self._starts = self._outside_sections = _LONG_TEXT
            self._text_size = MAX_TEXT_PER_FILE + 1
            if not self._named_like_log:
                self._collector.skip(self._cursor.place, "too much free text: from here on it was read as a log")
            return False
        totals[self._named_like_log] += size + _LINE_OVERHEAD
        return True

    def _end_paragraph(self) -> None:
        if lines := self._paragraph:
            first = self._paragraph_line
            origins = [self._cursor.origin(first + index) or 0 for index in range(len(lines))]
            starts = accumulate(len(line) + 1 for line in lines[:-1])
            # Where lines of the file were joined or dropped, several begin at one place.
            steps = (min(later - earlier, _MAX_PARAGRAPH_LINES) for earlier, later in pairwise(origins))
            breaks = tuple(start for start, step in zip(starts, steps, strict=True) for _ in range(step))
            self._collector.text.append(Passage(" ".join(lines), self._cursor.place_of(first), breaks))
        self._paragraph = []
