"""A dump, with the questions that signs ask of it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from gpurepro.dump import Dump, Excerpt, Found, Passage, Place, Row
from gpurepro.memo import Memo
from gpurepro.objects import uid_of
from gpurepro.signs.fields import owner

# A file with more free text than this is some program's output, where any words can be found together.
_LONGEST_STORY = 1 << 16
_MOST_PASTED_OBJECTS = 50
_LOG_FILE = r"\.log(?:\.\w+){0,2}$"
_DENIAL = (
    r"(?:\b(?:no|not|never|nobody|none|neither|nor|without|cannot|whether|should|would)|n't)"
    r"(?: (?!but\b|and\b|so\b|until\b|after\b|since\b|when\b|because\b)[\w`'/-]+){0,3} [`'\"]?$"
)


class Case(Memo):
    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        # Signs ask these once for each of thousands of pods.
        self._affirmed_in = cache(lambda pattern, story: _affirmed(pattern, self._stories[story]))
        self._told = cache(self._first_story)
        self._said = cache(self._first_match)
        self._is_pasted = cache(lambda pattern: bool(re.search(pattern, self._pasted, re.IGNORECASE)))

    def named(self, kind: str, namespace: str, name: str) -> Found | None:
        """Pastes often leave the namespace out, so an empty one matches any."""
        candidates = self._by_name.get((kind, name), {})
        if namespace:
            return candidates.get(namespace) or candidates.get("")
        return next(iter(candidates.values()), None)

    def row(self, kind: str, namespace: str, name: str) -> Row | None:
        """The last that fits. An empty namespace, here or in the table, matches any."""
        keys = [(kind, name, each) for each in ((namespace, "") if namespace else (None,))]
        return max((self._rows[key] for key in keys if key in self._rows), default=(0, None))[1]

    def pods_of(self, namespace: str, kind: str, name: str) -> list[Found]:
        return self._pods.get((namespace, kind, name), [])

    @property
    def is_survey(self) -> bool:
        return self.dump.is_survey

    def surveys(self, kind: str, namespace: str = "", *, collected_with: str = "") -> bool:
        """Whether an object of this kind would be here if it existed. Another kind may show that it was asked for."""
        if kind in self.dump.listed:
            return True
        if not self.is_survey:
            return False
        return not self.dump.collected.keys().isdisjoint((kind, collected_with)) and (
            not namespace or namespace in self._namespaces
        )

    def told(self, *patterns: str, unless: str = "") -> Excerpt | None:
        """Where a person's text has the first pattern, if that file has all of them and none is denied."""
        return self._told(patterns, unless)

    def says(self, pattern: str) -> Excerpt | None:
        """Like `told`, for a pattern that holds its own negation."""
        return self._said(pattern)

    def mentions(self, pattern: str) -> bool:
        """Whether a ticket has it anywhere: in its prose and not denied, or in what was pasted into it."""
        return bool(self.told(pattern)) or self._is_pasted(pattern)

    def _first_story(self, patterns: tuple[str, ...], unless: str) -> Excerpt | None:
        for story in range(len(self._stories)):
            if all(self._affirmed_in(each, story) for each in patterns):
                return None if unless and self._affirmed_in(unless, story) else self._affirmed_in(patterns[0], story)
        return None

    def _first_match(self, pattern: str) -> Excerpt | None:
        return next((each for story in self._stories for each in self.dump.search(f"(?i){pattern}", story)), None)

    @cached_property
    def text(self) -> list[Passage]:
        return [each for each in self.dump.text if not self._is_log(each.place)]

    @cached_property
    def logs(self) -> list[Passage]:
        """With the lines of log files that look like no log format."""
        return [*self.dump.logs, *(each for each in self.dump.text if self._is_log(each.place))]

    def _is_log(self, place: Place) -> bool:
        return self.is_survey and bool(re.search(_LOG_FILE, place.file[-80:]))

    @cached_property
    def _stories(self) -> list[list[Passage]]:
        by_file: dict[str, list[Passage]] = defaultdict(list)
        for passage in self.text:
            by_file[passage.place.file].append(passage)
        stories, room = [], 4 * _LONGEST_STORY
        for passages in by_file.values():
            if (size := sum(len(each.text) for each in passages)) <= min(room, _LONGEST_STORY):
                stories.append(passages)
                room -= size
        return stories

    @cached_property
    def _pasted(self) -> str:
        return "" if self.is_survey else "\n".join(self._pasted_parts())[: 4 * _LONGEST_STORY]

    def _pasted_parts(self) -> Iterator[str]:
        dump = self.dump
        yield from (json.dumps(found.obj, default=str) for found in dump.objects[:_MOST_PASTED_OBJECTS])
        yield from (f"{each.kind} {each.name} {each.source} {each.reason} {each.message}" for each in dump.events)
        for table in dump.tables:
            yield " ".join((table.kind, *table.header))
            yield from (" ".join(row.cells.values()) for row in table.rows)
        yield from (line.text for line in dump.logs)

    @cached_property
    def _namespaces(self) -> set[str]:
        return {each.namespace for each in self.dump.events}.union(*self.dump.collected.values())

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], dict[str, Found]]:
        index: dict[tuple[str, str], dict[str, Found]] = defaultdict(dict)
        # What the cluster returned comes last, so that it replaces a manifest of the same name.
        for found in sorted(self.dump.objects, key=lambda each: (bool(uid_of(each.obj)), "status" in each.obj)):
            if found.name:
                index[found.kind, found.name][found.namespace] = found
        return index

    @cached_property
    def _rows(self) -> dict[tuple[str, str, str | None], tuple[int, Row]]:
        """Each with its position, under its namespace and under None."""
        rows = enumerate((table.kind, row) for table in self.dump.tables for row in table.rows)
        return {(kind, row.name, each): (at, row) for at, (kind, row) in rows for each in (row["NAMESPACE"], None)}

    @cached_property
    def _pods(self) -> dict[tuple[str, str, str], list[Found]]:
        index = defaultdict(list)
        for pod in self.dump.of_kind("Pod"):
            index[(pod.namespace, *owner(pod))].append(pod)
        return index


def _affirmed(pattern: str, passages: list[Passage]) -> Excerpt | None:
    find = re.compile(pattern, re.IGNORECASE).finditer
    for passage in passages:
        for match in find(passage.text):
            if not re.search(_DENIAL, passage.text[max(0, match.start() - 60) : match.start()], re.IGNORECASE):
                return passage.excerpt(match)
    return None
