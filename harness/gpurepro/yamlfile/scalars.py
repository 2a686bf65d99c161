"""What a scalar without quotes means. The rules are go-yaml v2's, which kubectl, Helm and the add-ons all use."""

import json
import math
import re
from typing import Any

import yaml

_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in (
        (True, "y yes true on"),
        (False, "n no false off"),
        (None, "~ null"),
        (math.inf, ".inf +.inf"),
        (-math.inf, "-.inf"),
    )
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None, ".nan": math.nan, ".NaN": math.nan, ".NAN": math.nan}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NUMBER_STARTS = frozenset("+-.0123456789")


class Spelled(str):
    """A scalar such as 1.30, 010 or `on`, whose value would not be written the same way again."""


def resolve(text: str) -> Any:
    """As kubectl reads it. Dates and 12:30 stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or (text[0] == "." and re.search(r"\D_|_(?!\d)", text)):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if match["octal"] else 0)
        if -(1 << 63) <= whole < 1 << 64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # On its way through JSON, 1.0 or 1e3 becomes a whole number.
        return int(number) if number.is_integer() and abs(number) < 1 << 63 else number
    return text


def keeping_spelling(text: str) -> Any:
    """For a reader that knows whether it wants text or a number."""
    value = resolve(text)
    return value if value is None or isinstance(value, str) or json.dumps(value) == text else Spelled(text)


def as_pyyaml_wrote(text: str) -> Any:
    """PyYAML leaves the texts `y`, `08` and `1e3` without quotes."""
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return text if tag.endswith(":str") else resolve(text)


def needs_quotes(text: str) -> bool:
    """Whether kubectl would read it as something other than text."""
    return not isinstance(resolve(text), str)
