"""Finds the output of `kubectl describe`, and reads it into a tree of fields."""

import re
from dataclasses import dataclass, field

from gpurepro.dump import events
from gpurepro.dump.cleaning import indent_of, straightened, wraps
from gpurepro.dump.cursor import MAX_VALUE, Cursor

_FIRST_KEYS = (
    "Name|Namespace|Labels|Annotations|API[ ]Version|Kind|Metadata|Spec|Status|Conditions|Type|Reason|Message"
    "|Last[ ]Transition[ ]Time|Controlled[ ]By|Containers|Taints|Capacity|Allocatable|Sync[ ]Status|Phase"
)
START = rf"(?:{_FIRST_KEYS}):(?:\s|$)"

_OTHER_KEYS = (
    "Priority|Priority Class Name|Runtime Class Name|Service Account|Node|Start Time|IP|IPs|Init Containers|Volumes"
    "|QoS Class|Node-Selectors|Tolerations|Roles|CreationTimestamp|Unschedulable|Selector|Parallelism|Completions"
    "|Completion Mode|Suspend|Backoff Limit|Pods Statuses|Pods Status|Replicas|StrategyType|Update Strategy"
    "|Observed Generation|Health Status|Operation|System Info|Pod Template|Non-terminated Pods|Addresses"
)
_KNOWN_KEY = re.compile(rf"\s*(?:{_FIRST_KEYS}|{_OTHER_KEYS}):(?:\s|$)")
# kubectl aligns values with two spaces or more, which prose such as "Note: this" does not.
_ALIGNED_KEY = re.compile(r"\s*[A-Z][\w -]{0,60}:(?:  |\t)")
_SECTION = re.compile(r"\s*[A-Z][\w -]{0,60}:\s*$")
_KEY = re.compile(r"([\w./-]{1,320}+(?: [\w./-]{1,40}+){0,8}):(?:\s+|$)")
_EVENT = re.compile(rf"\s*+(?:Events:|{events.START})")
_ELISION = re.compile(r"\s*(?:\.\.\.+|\u2026)\s*$")
_SECRET_DATA = re.compile(r"\s*+Data\s++====[ \t]*\n(?: *+\S++ .*\n)*+")
_MAX_LEVELS = 40


@dataclass
class Field:
    """`Key: value` and what is indented below it. A line with no key has an empty one."""

    key: str
    value: str
    line: str = ""
    children: list["Field"] = field(default_factory=list)

    def __getitem__(self, key: str) -> "Field":
        return next((child for child in self.children if child.key == key), None) or Field("", "")

    def __contains__(self, key: str) -> bool:
        return any(child.key == key for child in self.children)

    @property
    def lines(self) -> list[str]:
        """The value, and the lines that go on from it."""
        below = [line for child in self.children for line in (child.line, *child.lines[bool(child.value) :])]
        return [self.value, *below] if self.value and self.value != "<none>" else below


def read_description(cursor: Cursor) -> tuple[Field, str]:
    """One object's fields up to its events, and their text."""
    lines = [cursor.take()]
    indent, size = indent_of(lines[0]), 0
    fields = lines[:]
    spec_end = 0
    while (line := cursor.peek()) and size < MAX_VALUE and not _EVENT.match(line):
        if not spec_end and line.rstrip() == " " * indent + "Spec:":
            spec_end = cursor.line + _spec_length(cursor.ahead(1 << 16), indent)
        if cursor.line < spec_end:
            if line.strip() == "Spec:" or (line.strip() and indent_of(line) > indent):
                fields.append(line)
        elif not line.strip() or _ELISION.match(line):
            following = next((each for each in cursor.upcoming(4)[1:] if each.strip()), "")
            if not (_belongs(following, indent, "") or (line.strip() and _EVENT.match(following))):
                break
        elif _belongs(line, indent, "".join(cursor.upcoming(2)[1:]) if indent_of(line) <= indent else ""):
            fields.append(line)
        elif fields[-1].lstrip().startswith("Message:") and wraps(lines[-1], line) and not _KEY.match(line):
            fields[-1] = f"{fields[-1].rstrip()} {line.strip()}"[:8192]
        else:
            break
        lines.append(cursor.take())
        size += len(line)
    root = _tree(fields)
    if "Type" in root and cursor.match(_SECRET_DATA, 1 << 16):
        root.children.append(Field("Kind", "Secret"))
    return root, "".join(lines)


def _spec_length(text: str, indent: int) -> int:
    """In lines, or 0 if its end is not in sight. kubectl prints a script's later lines at the margin, amid the spec."""
    end = re.search(rf"\n {{{indent}}}(?:(Status:[ \t]*\n|Events:)|Name:  |```|~~~)", text)
    return text.count("\n", 0, end.start() + 1) if end and end[1] else 0


def _belongs(line: str, indent: int, following: str) -> bool:
    if indent_of(line) != indent:
        return indent_of(line) > indent and bool(line.strip())
    if line.lstrip().startswith(("Name:", "Events:")):
        return False
    opens_section = _SECTION.match(line) and (indent_of(following) > indent or _ALIGNED_KEY.match(following))
    return bool(_KNOWN_KEY.match(line) or _ALIGNED_KEY.match(line) or opens_section)


def _tree(lines: list[str]) -> Field:
    root = Field("", "")
    path = [(-1, root)]
    for line in lines:
        indent, text = indent_of(line), straightened(line.strip())
        key = _KEY.match(text)
        node = Field(key[1], text[key.end() :], text) if key else Field("", text, text)
        while path[-1][0] >= indent or len(path) > _MAX_LEVELS:
            path.pop()
        path[-1][1].children.append(node)
        path.append((indent, node))
    return root
