"""The text of a file, whether it was saved as text, as a web page or as a spreadsheet of tickets."""

from collections.abc import Iterable, Iterator
from itertools import chain

from gpurepro.dump.cleaning import codec_of, decoded, is_binary
from gpurepro.dump.exports import MAX_EXPORT, Export, is_csv_export
from gpurepro.dump.model import Place
from gpurepro.dump.pages import MAX_PAGE, is_page, text_of_page
from gpurepro.dump.streams import Skip, Stream
from gpurepro.errors import BadInput

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an Outlook or Office file: save it as .eml or as text",
    b"%PDF-": "a PDF: save it as text",
    b"{\\rtf": "rich text: save it as plain text",
}


def text_of(stream: Stream, skip: Skip, *, as_written: bool) -> tuple[str, Iterable[str]]:
    """The name to cite it by, and the text in pieces. Text that was taken out of a file has lines of its own."""
    place, codec = Place(stream.name), codec_of(stream)
    if reason := _why_unreadable(stream.head, codec):
        skip(place, reason)
        return stream.name, ()
    pieces = decoded(stream, codec)
    head = next(pieces)
    pieces = chain([head], pieces)
    if not as_written and is_page(head):
        if not (text := text_of_page(_whole(pieces, MAX_PAGE, place, "HTML"), place, skip)).strip():
            skip(place, "a web page with no text")
        return f"{stream.name}!text", [text]
    if not as_written and is_csv_export(head):
        export = Export(stream.name, skip)
        export.add_rows(_whole(pieces, MAX_EXPORT, place, "an export"))
        return f"{stream.name}!text", export.texts
    return stream.name, pieces


def _why_unreadable(head: bytes, codec: str) -> str:
    if not head.strip(b"\xef\xbb\xbf\xff\xfe \t\r\n") and len(head) < 4096:
        return "empty"
    known = next((reason for magic, reason in _UNREADABLE.items() if head.startswith(magic)), "")
    return known or ("not text" if is_binary(head, codec) else "")


def _whole(pieces: Iterator[str], limit: int, place: Place, what: str) -> str:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) > limit:
            raise BadInput(f"{place}: past the limit of {limit >> 20} MiB for {what}")
    return "".join(held)
