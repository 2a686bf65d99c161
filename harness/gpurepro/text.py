"""Text as people save it, and text that is safe to show."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from gpurepro.errors import BadInput

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def encoding_of(head: bytes) -> str:
    """The codec for a file that begins with these bytes."""
    import chardet

    guess = chardet.detect(head, max_bytes=len(head) + 1, include_encodings=_ENCODINGS, no_match_encoding=None)
    return guess["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Text with plain newlines, whatever editor wrote it."""
    return data.decode(encoding_of(data), "replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, *, limit_mib: int) -> str:
    limit = limit_mib << 20
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit_mib} MiB")
    return decode(data)


def printable(text: str) -> str:
    """The text with nothing that a terminal would obey or XML would refuse."""
    return _UNPRINTABLE.sub("\ufffd", _COLOUR_CODE.sub("", text))


def tail(text: str, lines: int = 12) -> str:
    return "\n".join(line[:400] for line in text.strip().splitlines()[-lines:])


def last_words(log: str) -> str:
    """The end of a dead program's log. Its error is in the last lines or, before a page of usage, in the first."""
    lines = log.strip().splitlines()
    first = lines[:1] if any(line.startswith("Usage") for line in lines[1:3]) else []
    return "\n".join(filter(None, [*first, tail("\n".join(lines[len(first) : -3]), lines=9), *lines[-3:]]))


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A complaint about a name that offers the nearest known one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5 if len(choices) <= 12 else 0.0)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"known: {', '.join(choices) or 'none'}"
    return f"unknown {what} {name!r}; {hint}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
