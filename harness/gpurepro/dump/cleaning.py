"""Undoes what editors, terminals, mail and serialisers do to text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator

from gpurepro.dump.streams import BLOCK, Stream
from gpurepro.text import encoding_of

_CONTROL = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\(B)")
_LINE = re.compile(r"^.++\n++(?=.)", re.MULTILINE)
_ODD = re.compile("[\xa0\u2007\u2009\u202f\u200b\ufeff\xad]")
_PLAIN = dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u201e", '\'\'"""')
_ESCAPE = re.compile(
    r"\\{1,7}(?:[\"']|u003[ce]|u0026)|\\[n_*\[\]]|&(?:quot|lt|gt|amp|#39|#34|#x27);|(?<=\w)''(?=\w)|''(?=[^\s,])"
)
_WIKI_CODE = re.compile(r"\{\{(?![ .-])([^{}]{1,400})\}\}")
_UNESCAPED = {"u003c": "<", "u003e": ">", "u0026": "&", "n": " ", "''": "'"} | {
    f"&{name};": plain
    for name, plain in zip(("quot", "#34", "#39", "#x27", "lt", "gt", "amp"), "\"\"''<>&", strict=True)
}
_NOT_A_CONTINUATION = re.compile(r"\s*(?:$|```|~~~|\{noformat|\{code|\.\.\.|---|\$ |\*\*|#|</)")


def codec_of(stream: Stream) -> str:
    # A crash can leave a text file padded with zeros.
    return encoding_of(stream.peek(BLOCK).partition(bytes(16))[0])


def is_binary(head: bytes, codec: str) -> bool:
    sample = head.decode(codec, "replace").rstrip("\0")
    return not sample or len(_CONTROL.findall(sample)) > 2 + len(sample) // 30


def decoded(stream: Stream, codec: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)("replace"), translate=True)
    while data := stream.read(BLOCK):
        yield decoder.decode(data)
    yield decoder.decode(b"", final=True)


def blocks_of(pieces: Iterable[str]) -> Iterator[str]:
    """The text in blocks of whole lines, with no colour codes or odd spaces. A short text is one block."""
    text = ""
    for piece in pieces:
        if piece and len(text) > BLOCK // 2:
            end = _end_of_block(text)
            yield _cleaned(text[:end])
            text = text[end:]
        text += piece
    if text:
        yield _cleaned(text if text.endswith("\n") else text + "\n")


def _end_of_block(text: str) -> int:
    """After the shortest of the last lines, which no terminal wrapped, and after any empty ones that follow it."""
    lines = list(_LINE.finditer(text, text.find("\n", max(0, len(text) - 4096)) + 1 or len(text)))
    return min(lines, key=lambda line: len(line[0])).end() if lines else text.rfind("\n") + 1 or len(text)


def _cleaned(text: str) -> str:
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if not text.isascii():
        text = _ODD.sub(lambda match: _PLAIN.get(match[0], ""), text)
    return text.replace("\0", "")


def straightened(text: str) -> str:
    """With plain quotes, and the same length."""
    return text if text.isascii() else text.translate(_STRAIGHT)


def normalised(text: str) -> str:
    """One line, as the program first wrote it."""
    text = _WIKI_CODE.sub(r"`\1`", text) if "{{" in text else text
    return " ".join(_ESCAPE.sub(_unescape, straightened(text)).split())


def _unescape(match: re.Match[str]) -> str:
    escaped = match[0].lstrip("\\")
    return _UNESCAPED.get(escaped, escaped)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def wraps(line: str, following: str) -> bool:
    """Whether the following line could be the rest of one that was too long for a mail or a terminal."""
    return not _NOT_A_CONTINUATION.match(following) and len(line) + len(following.split(None, 1)[0]) >= 58
