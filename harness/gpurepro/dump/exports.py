"""What people wrote in a ticket system's or a chat's export, whichever vendor's it is."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from gpurepro.dump.model import Place
from gpurepro.dump.pages import is_page, text_of_page
from gpurepro.dump.streams import Skip
from gpurepro.errors import BadInput
from gpurepro.objects import dig

MAX_EXPORT = 64 << 20

_WRITTEN = re.compile(r"body|description|text|comment|content|subject|summary|title|note|message", re.IGNORECASE)
# Exports give one text in several forms, such as `body`, `html_body` and `plain_body`.
_FORM = re.compile(r"html|plain|rendered|markdown|stripped|(?<=.)text$|_", re.IGNORECASE)
_VERSION = re.compile(r"v?\d+\.\d+(?:\.\d+\S*)?$")
_OF_KUBERNETES = {"apiVersion", "spec", "conditions", "involvedObject", "lastTransitionTime", "reason", "stringData"}
_CSV_HEADER = re.compile(r'(?:[^\n]{0,4000}[,;])?"?(?:Description|Body|Comments?)"?(?:[,;][^\n]*)?\n', re.IGNORECASE)
_CSV_TITLE = re.compile(r'(?:^|[,;])"?(?:Summary|Subject|Title|Issue key|(?:Ticket )?Id)"?[,;]', re.IGNORECASE)
_SAID = re.compile(r'"(?:text|body|content|description)": ?"')
_LOGGED = re.compile(r'"(?:level|severity|msg|log|caller|stage)":')
_DEEPEST = 40
_TEXT_OVERHEAD = 100


class Export:
    """Gathers the texts of one file. Each is kept once, since a ticket's description is also its first comment."""

    def __init__(self, file: str, skip: Skip) -> None:
        self._file = file
        self._skip = skip
        self._seen: set[int] = set()
        self._size = 0
        self.texts: list[str] = []

    def add(self, value: Any, *, is_alone: bool) -> bool:
        """False if the value is no export. Amid prose, one must hold a text of several lines."""
        if not isinstance(value, dict) or _is_of_kubernetes(value):
            return False
        fields = list(_fields("", value, 0))
        if not any(text.count("\n") > 2 or (is_alone and _WRITTEN.search(key)) for key, text in fields):
            return False
        for key, text in fields:
            if is_page(text):
                text = text_of_page(text, Place(self._file), self._skip)
            # A single word is an id, a link or a state, such as a ticket's own `pending`.
            if _VERSION.match(text):
                self._keep(f"{key.replace('_', ' ')} {text}")
            elif len(text.split(None, 1)) > 1:
                self._keep(text)
        return True

    def add_rows(self, text: str) -> None:
        delimiter = max(",;", key=text.partition("\n")[0].count)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        header, *rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        for row in rows:
            # Jira repeats a title for each comment.
            self.add({"row": [{title: cell} for title, cell in zip(header, row, strict=False)]}, is_alone=True)

    def _keep(self, text: str) -> None:
        if (key := hash(tuple(text.split()))) not in self._seen:
            self._seen.add(key)
            self.texts.append(text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n\n")
            self._size += len(text) + _TEXT_OVERHEAD
        if self._size > MAX_EXPORT:
            raise BadInput(f"{Place(self._file)}: past the limit of {MAX_EXPORT >> 20} MiB of text in an export")


def is_chat_message(line: str) -> bool:
    """One may begin with its time, as a log's line does."""
    return line.startswith("{") and bool(_SAID.search(line)) and not _LOGGED.search(line)


def is_csv_export(head: str) -> bool:
    header = _CSV_HEADER.match(head)
    return bool(header and _CSV_TITLE.search(header[0]))


def _is_of_kubernetes(value: dict[str, Any]) -> bool:
    return bool(
        not _OF_KUBERNETES.isdisjoint(value)
        or dig(value, "metadata", "name")
        or dig(value, "status", "conditions")
        or dig(value, "object", "kind")
        or dig(value, "items", 0, "metadata", "name")
        or value.get("kind") in ("Secret", "ConfigMap")
        or value.get("status") in ("True", "False", "Unknown")
    )


def _fields(key: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif depth > _DEEPEST:
        return
    elif isinstance(value, list):
        for item in value:
            yield from _fields(key, item, depth + 1)
    elif isinstance(value, dict) and value.get("type") == "doc" and "content" in value:
        yield key, _document(value, depth)
    elif isinstance(value, dict):
        for name, item in value.items():
            stem = _FORM.sub("", name).lower()
            is_another_form = stem != name.lower() and value.get(stem)
            # Slack's blocks are its text again, in pieces.
            if not is_another_form and not (name == "blocks" and value.get("text")):
                yield from _fields(name, item, depth + 1)


def _document(node: Any, depth: int) -> str:
    """Atlassian's document format, which is how Jira Cloud gives a description."""
    if not isinstance(node, dict) or depth > _DEEPEST:
        return ""
    kind, content = node.get("type"), node.get("content")
    parts = [_document(child, depth + 1) for child in content] if isinstance(content, list) else []
    if kind == "tableRow":
        return "\t".join(" ".join(part.split()) for part in parts) + "\n"
    if kind == "hardBreak":
        return "\n"
    text = "".join(parts) or str(node.get("text") or dig(node, "attrs", "text") or dig(node, "attrs", "url") or "")
    if kind == "codeBlock":
        return f"```\n{text}\n```\n"
    return text + ("\n\n" if kind in ("paragraph", "heading") else "\n" if kind == "table" else "")
