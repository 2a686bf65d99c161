"""E-mail files and mailboxes: each message's words, and its attachments."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpurepro.dump.model import Place
from gpurepro.dump.pages import text_of_page
from gpurepro.dump.streams import BLOCK, Skip, Stream
from gpurepro.errors import BadInput
from gpurepro.text import decode, encoding_of

if TYPE_CHECKING:
    from email.message import Message

# A message is parsed in memory. Mail servers stop at about this size.
MAX_MAIL = 48 << 20

_SEPARATOR = rb"From \S+ +\w{3},? [^\r\n]{10,60}\r?\n(?=[\w-]+:)"
_MAILBOX = re.compile(_SEPARATOR)
_NEXT_MESSAGE = re.compile(rb"\n" + _SEPARATOR)
_HEADERS = re.compile(r"\s*+(?:[!-9;-~]++:.*+\n(?:[ \t].*+\n)*+)++")
_FIRST_HEADER = re.compile(rb"\s*+[A-Z][\w-]++:|\xef\xbb\xbf|\xff\xfe|\xfe\xff")
_OF_MIME = re.compile(r"^(?:mime-version|content-type|content-transfer-encoding):", re.IGNORECASE | re.MULTILINE)
_OF_MAIL = re.compile(r"^(?:from|to|subject|received|mime-version):", re.IGNORECASE | re.MULTILINE)
_LONGEST_HEADERS = 1 << 16


def is_mail(stream: Stream) -> bool:
    """A message with no MIME headers is plain text as it stands."""
    if _MAILBOX.match(stream.head):
        return True
    if not _FIRST_HEADER.match(stream.head):
        return False
    headers = _HEADERS.match(decode(stream.peek(_LONGEST_HEADERS)))
    return bool(headers and _OF_MIME.search(headers[0]) and _OF_MAIL.search(headers[0]))


def parts_of(stream: Stream, skip: Skip) -> Iterator[tuple[str, bytes]]:
    """The name and content of each attachment, and then of the words, which are one text as a ticket's are."""
    from email import message_from_bytes

    words: list[str] = []
    size = 0
    subjects: dict[str, None] = {}
    for data in _messages(stream):
        if (codec := encoding_of(data[:4096])).lower().startswith(("utf-8-sig", "utf-16", "utf-32")):
            data = data.decode(codec, "replace").encode()
        for part in _leaves(message_from_bytes(data.lstrip()), stream.name, subjects, skip):
            if not _is_words(part):
                name = _header(part.get_filename() or part.get_content_type())
                yield f"{stream.name}!{name}", _content(part)
            else:
                words.append(_words(part, stream.name, skip))
                size += len(words[-1])
            _note_defects(part, stream.name, skip)
        if size > MAX_MAIL:
            size = 0
            yield from _text(stream.name, words)
    # Last, so that the lines cited are those of the body.
    words += [f"Subject: {subject}" for subject in subjects]
    yield from _text(stream.name, words)


def _text(name: str, words: list[str]) -> Iterator[tuple[str, bytes]]:
    text = "\n\n".join(each.rstrip("\n") for each in words if each.strip())
    words.clear()
    if text:
        yield f"{name}!body", f"{text}\n".encode(errors="replace")


def _messages(stream: Stream) -> Iterator[bytes]:
    """The standard library's `mailbox` reads only from a path."""
    is_mailbox = _MAILBOX.match(stream.head)
    held = bytearray()
    while block := stream.read(BLOCK):
        searched = max(0, len(held) - 1024)
        held += block
        while is_mailbox and (separator := _NEXT_MESSAGE.search(held, searched)):
            end = separator.start() + 1
            yield bytes(held[:end]).replace(b"\n>From ", b"\nFrom ")
            del held[:end]
            searched = 0
        if len(held) > MAX_MAIL:
            raise BadInput(f"{Place(stream.name)}: past the limit of {MAX_MAIL >> 20} MiB for one e-mail")
    yield bytes(held)


def _leaves(message: "Message", name: str, subjects: dict[str, None], skip: Skip) -> Iterator["Message"]:
    """The parts with content, of forwarded messages too, and of alternatives only one."""
    if subject := message["subject"]:
        subjects[_header(str(subject))] = None
    if not message.is_multipart():
        if message.get_content_maintype() == "multipart":
            message.set_type("text/plain")
        yield message
        return
    _note_defects(message, name, skip)
    parts: list[Message] = message.get_payload()  # type: ignore[assignment]
    if message.get_content_type() == "message/rfc822" and _is_encoded(message):
        # The standard forbids this, so the parser took the encoded message for a body with no headers.
        (inner,) = parts
        inner["Content-Transfer-Encoding"] = message["Content-Transfer-Encoding"]
        inner.add_header("Content-Disposition", "attachment", filename=message.get_filename() or "forwarded")
        yield inner
        return
    choices = [list(_leaves(part, name, subjects, skip)) for part in parts]
    if message.get_content_subtype() != "alternative" or not choices:
        yield from (leaf for leaves in choices for leaf in leaves)
        return
    # The plain one is first, and keeps indentation best. It may only say that the mail is in HTML.
    sizes = [sum(len(_words(leaf, name, skip).split()) for leaf in leaves if _is_words(leaf)) for leaves in choices]
    chosen = next(leaves for leaves, size in zip(choices, sizes, strict=True) if 3 * size >= 2 * max(sizes))
    yield from (leaf for leaves in choices for leaf in leaves if leaves is chosen or not _is_words(leaf))


def _is_words(part: "Message") -> bool:
    return not part.get_filename() and part.get_content_type() in ("text/plain", "text/html")


def _is_encoded(message: "Message") -> bool:
    return str(message["Content-Transfer-Encoding"]).strip().lower() == "base64"


def _header(value: str) -> str:
    from email.policy import default

    return " ".join(str(default.header_factory("subject", value[:1000])).split())


def _content(part: "Message") -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _words(part: "Message", name: str, skip: Skip) -> str:
    content = _content(part)
    try:
        text = content.decode(part.get_content_charset() or encoding_of(content), "replace")
    except (LookupError, ValueError):
        skip(Place(name), "a part names an unknown character set: letters outside ASCII may be wrong")
        text = decode(content)
    text = text.replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        return text_of_page(text, Place(name), skip)
    if str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, keep_space=str(part.get_param("delsp")).lower() != "yes")
    return text


def _unflowed(text: str, *, keep_space: bool) -> str:
    """RFC 3676: a space is put before a line that begins with one, and after a line that goes on."""
    text = re.sub(r"(?m)^>* ?", "", text)
    return re.sub(r"(?<!^--) \n(?=.)", " " if keep_space else "", text, flags=re.MULTILINE)


def _note_defects(part: "Message", name: str, skip: Skip) -> None:
    for defect in part.defects:
        if "Boundary" in type(defect).__name__ or "Base64" in type(defect).__name__:
            skip(Place(name), "the e-mail is cut short or damaged")
