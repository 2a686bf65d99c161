"""Takes secrets out of free text: logs, events, errors."""

import bisect
import functools
import json
import re
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

REDACTED = "[redacted]"

# A value is sought by its words, so it is found however it was quoted, escaped or folded.
_WORD = re.compile(r"(?<!\\)\\+(?:u[0-9a-fA-F]{4}|x[0-9a-f]{2}|[nrt])|%[0-9A-F]{2}|\x1b\[[0-9;]*m|([^\W_]+)")
_CUT_SHORT = re.compile(r"[^\w\n]{0,4}(?:\.\.\.|…|$)", re.MULTILINE)
_SHORTEST_CUT = 12
# Kubernetes' own words. A value made only of these is no credential, and hiding it would garble every message.
_VOCABULARY = frozenset(
    """
    a all an and any are as at auto be by ca can cannot cluster config configuration container containers controller cpu
    create created crt debug default delete deleted deployment disabled do does enabled error exec fail failed false
    field for forbidden found from get gpu has have healthz http https image immutable in info invalid is it job jobs
    kubernetes label labels list manager memory metadata metrics name namespace never no node nodes none not null of off
    on or patch pending pod pods port queue quota ready readyz redacted required run running runs selector server
    service spec start status template the to token true update upgrade value version wait waiting warn warning watch
    webhook with workload yes
    """.split()  # noqa: SIM905
)
_WHOLE_OBJECTS = (
    # A refusal quotes the field that it refuses, as a Go value or as JSON.
    re.compile(
        r"(?P<lead>(?:Invalid|Duplicate|Unsupported) value: )(?:&?(?:\[\]|map\[\w+\])?\*?[\w.]*\{|map\[|\[(?!redacted))"
        r"(?:.*?[}\]](?=: (?:[a-z`]|[A-Z]\w+\.[a-z]))|.*)"
    ),
    # Or it ends with a diff, whose long strings are cut into pieces.
    re.compile(r"(?P<lead>\n)(?:@@ -\d.*|[ \xa0]+&?\w+\.\w+\{)(?:\n[-+@ \xa0].*)+"),
    re.compile(r"(?P<lead>\\n)(?:@@ -\d|(?:[ \xa0]|\\+u00a0)+&?\w+\.\w+\{)(?:[^\"\\\n]|\\.)*"),
)
# What the cluster itself issues is in no manifest.
_ISSUED = re.compile(
    r"eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END[A-Z ]*-----)?"
    r"|(?<=://)[^\s/@\"']+(?=@)"
)


def redacted(text: str, secrets: Set[str]) -> str:
    return _redacted(text, _index_of(frozenset(secrets)))


def redacted_values(data: Any, secrets: Set[str], *, but: Set[str] = frozenset()) -> Any:
    """JSON data with each of its strings redacted, except under the keys in `but`."""
    clean = functools.cache(functools.partial(_redacted, index=_index_of(frozenset(secrets))))

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inner if key in but else walk(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [walk(inner) for inner in value]
        return clean(value) if isinstance(value, str) else value

    return walk(data)


def redacted_quotes(data: Any, secrets: Set[str], quoting: Callable[[dict[str, Any]], Set[str]]) -> Any:
    """Only under the keys that `quoting` gives for each mapping, so that names and gpurepro's own words stay whole."""
    if isinstance(data, list):
        return [redacted_quotes(each, secrets, quoting) for each in data]
    if not isinstance(data, dict):
        return data
    keys = quoting(data)
    return {
        key: redacted_values(value, secrets) if value and key in keys else redacted_quotes(value, secrets, quoting)
        for key, value in data.items()
    }


@contextmanager
def secrets_hidden(secrets: Set[str]) -> Iterator[None]:
    """Redacts the message of an error that passes, and of those that a traceback would show before it."""
    try:
        yield
    except Exception as error:
        link: BaseException | None = error
        while link:
            link.args = tuple(redacted(each, secrets) if isinstance(each, str) else each for each in link.args)
            link = link.__cause__ or link.__context__
        raise


def words_of(text: str) -> list[str]:
    return list(filter(None, _WORD.findall(text)))


@dataclass
class _Node:
    """Of a tree of the secrets' words."""

    following: dict[str, "_Node"] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)
    """For each secret that ends here, its punctuation before the first word and after the last."""

    @functools.cached_property
    def _in_order(self) -> list[str]:
        return sorted(self.following)

    def goes_on_with(self, beginning: str) -> bool:
        place = bisect.bisect_left(self._in_order, beginning)
        return any(word.startswith(beginning) for word in self._in_order[place : place + 1])


@dataclass
class _Index:
    root: _Node = field(default_factory=_Node)
    literals: dict[str, str] = field(default_factory=dict)


@functools.lru_cache(maxsize=4)
def _index_of(secrets: frozenset[str]) -> _Index:
    index = _Index()
    for secret in secrets | {json.dumps(each)[1:-1] for each in secrets if not each.isascii()}:
        secret = secret.strip()
        words = [match for match in _WORD.finditer(secret) if match[1]]
        if not words:
            index.literals |= {secret: REDACTED} if len(secret) > 3 else {}
        elif len(secret) == 1 or (secret.isdecimal() and len(secret) <= 3):
            # Bare, these are every count and time.
            index.literals |= {f'"{secret}"': f'"{REDACTED}"', f"Value:{secret}}}": f"Value:{REDACTED}}}"}
        elif len(secret) > sum(len(word[1]) + 1 for word in words) or any(
            word[1].lower() not in _VOCABULARY for word in words
        ):
            node = index.root
            for word in words:
                node = node.following.setdefault(word[1], _Node())
            node.edges.append((secret[: words[0].start()], secret[words[-1].end() :]))
    return index


def _redacted(text: str, index: _Index) -> str:
    firsts = index.root.following
    # Splitting a log into words takes far longer than a few searches.
    if len(firsts) > 200 or any(word[:_SHORTEST_CUT] in text for word in firsts):
        text = _without_words(text, index.root)
    for literal, replacement in index.literals.items():
        text = text.replace(literal, replacement)
    for pattern in _WHOLE_OBJECTS:
        text = pattern.sub(rf"\g<lead>{REDACTED}", text)
    return _ISSUED.sub(REDACTED, text)


def _without_words(text: str, root: _Node) -> str:
    words = [match for match in _WORD.finditer(text) if match[1]]
    parts, done = [], 0
    for place, word in enumerate(words):
        if len(word[1]) < _SHORTEST_CUT and word[1] not in root.following:
            continue  # nearly every word of a log
        if (span := _secret_at(text, words, place, root)) and span[1] > done:
            parts += [text[done : span[0]], REDACTED] if span[0] >= done else []
            done = span[1]
    return "".join(parts) + text[done:]


def _secret_at(text: str, words: list[re.Match[str]], first: int, node: _Node) -> tuple[int, int] | None:
    """The longest that begins with this word: whole, or as much of it as a line that was cut short still has."""
    start, span = words[first].start(), None
    for place in range(first, len(words)):
        word, end = words[place][1], words[place].end()
        cut_short = end - start >= _SHORTEST_CUT and _CUT_SHORT.match(text, end)
        if cut_short and node.goes_on_with(word):
            span = start, end
        if word not in node.following:
            break
        node = node.following[word]
        if node.edges:
            before = max(len(head) * text.endswith(head, 0, start) for head, _ in node.edges)
            after = max(len(tail) * text.startswith(tail, end) for _, tail in node.edges)
            span = start - before, end + after
    return span
