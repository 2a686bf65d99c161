"""Archives and e-mails, known by their first bytes and unpacked as they are read. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, Self, cast

from gpurepro.dump import mail
from gpurepro.dump.model import Place
from gpurepro.dump.streams import ARCHIVE_DAMAGE, BLOCK, Budget, Skip, Stream, reason_for
from gpurepro.errors import BadInput

# A zip's index is at its end, so one that arrives as a stream is held in memory up to this size.
MAX_ZIP_IN_MEMORY = 64 << 20
MAX_MAIL_DEPTH = 10

_COMPRESSIONS: tuple[tuple[re.Pattern[bytes], Callable[[Any], Any]], ...] = (
    (re.compile(rb"\x1f\x8b"), gzip.open),
    (re.compile(rb"BZh\d1AY&SY"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
)
_ZIP_ENTRY = b"PK\x03\x04"
_LINK = "a link or special file, not followed"
_MAC_METADATA = b"\x00\x05\x16\x07"


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        header = super().frombuf(buf, encoding, errors)
        # tarfile would read a long name or an extended header of any size into memory.
        if header.size < 0 or (header.type in b"LKxXg" and header.size > BLOCK):
            raise tarfile.ReadError("a header of an impossible size")
        return header


class Unpacker:
    def __init__(self, skip: Skip) -> None:
        self._skip = skip
        self._budget = Budget()
        self._mails_open = 0

    def files(self, stream: Stream, depth: int = 0, on_disk: IO[bytes] | None = None) -> Iterator[Stream]:
        """The stream itself, or the files inside it."""
        self._budget.check(stream.name, size=stream.size or 0)
        decompress = next((opener for magic, opener in _COMPRESSIONS if magic.match(stream.head)), None)
        if not (decompress or _is_tar(stream) or stream.head.startswith(_ZIP_ENTRY)):
            yield from self._mail(stream, depth) if mail.is_mail(stream) else self._plain(stream)
            return
        self._budget.check(stream.name, depth=depth + 1)
        try:
            if decompress:
                inner = Stream(stream.name, decompress(stream).read1, self._skip)
                # A compressed tar is one archive, not two.
                yield from self.files(inner, depth if _is_tar(inner) else depth + 1)
            elif _is_tar(stream):
                yield from self._tar(stream, depth + 1)
            else:
                yield from self._zip(stream, depth + 1, on_disk)
        except ARCHIVE_DAMAGE as error:
            self._skip(Place(stream.name), reason_for(error))

    def _plain(self, stream: Stream) -> Iterator[Stream]:
        self._budget.spend(stream.name, size=stream.size or 0, files=1)
        if stream.size is None:
            stream.on_read = lambda size: self._budget.spend(stream.name, size=size)
        if not stream.head.startswith(_MAC_METADATA):
            yield stream
        if stream.size is None:
            stream.drain()

    def _tar(self, stream: Stream, depth: int) -> Iterator[Stream]:
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", tarinfo=_TarHeader) as archive:
            for member in archive:
                name = f"{stream.name}!{member.name}"
                if member.isfile():
                    # tarfile's own reader would discard the last bytes before a cut.
                    source: Any = archive.extractfile(member) if member.issparse() else archive.fileobj
                    yield from self.files(Stream(name, source.read, self._skip, member.size), depth)
                    continue
                self._budget.spend(stream.name, folders=1)
                if not member.isdir():
                    self._skip(Place(name), _LINK)
            # tarfile takes a cut between members for the end. A whole archive ends in blocks of zeros.
            if archive.fileobj.read(1) != b"\0":
                raise EOFError

    def _zip(self, stream: Stream, depth: int, file: IO[bytes] | None) -> Iterator[Stream]:
        if file is None:
            data = stream.read(MAX_ZIP_IN_MEMORY)
            if len(data) == MAX_ZIP_IN_MEMORY:
                yield from self._zip_in_order(stream.name, _chain(data, stream), depth)
                return
            file = io.BytesIO(data)
        try:
            archive = zipfile.ZipFile(file)
        except ARCHIVE_DAMAGE:
            self._skip(Place(stream.name), "cut short")
            file.seek(0)
            yield from self._zip_in_order(stream.name, file.read, depth)
            return
        members = [member for member in archive.infolist() if not member.is_dir()]
        self._budget.check(stream.name, size=sum(member.file_size for member in members), files=len(members))
        for member in members:
            name = f"{stream.name}!{member.filename}"
            if stat.S_ISLNK(member.external_attr >> 16):
                self._skip(Place(name), _LINK)
            elif member.flag_bits & 1:
                self._skip(Place(name), "encrypted")
            else:
                try:
                    with cast(zipfile.ZipExtFile, archive.open(member)) as content:
                        yield from self.files(Stream(name, content.read1, self._skip, member.file_size), depth)
                except ARCHIVE_DAMAGE as error:
                    self._skip(Place(name), reason_for(error))

    def _zip_in_order(self, archive: str, read: Callable[[int], bytes], depth: int) -> Iterator[Stream]:
        """Reads a zip without its index, from the header before each member."""
        from stream_unzip import MissingPasswordError, TruncatedDataError, UnzipError, stream_unzip

        try:
            for path, _, chunks in stream_unzip(iter(lambda: read(BLOCK), b"")):
                name = f"{archive}!{path.decode(errors='replace')}"
                member = Stream(name, partial(_next_chunk, chunks), self._skip)
                if name.endswith("/"):
                    self._budget.spend(archive, folders=1)
                else:
                    yield from self.files(member, depth)
                member.drain()
        except TruncatedDataError:
            self._skip(Place(archive), "cut short")
        except MissingPasswordError:
            self._skip(Place(archive), "encrypted")
        except UnzipError:
            self._skip(Place(archive), "the later files cannot be read without the zip's index")

    def _mail(self, stream: Stream, depth: int) -> Iterator[Stream]:
        if self._mails_open == MAX_MAIL_DEPTH:
            raise BadInput(f"{Place(stream.name)}: past the limit of {MAX_MAIL_DEPTH} e-mails, one inside another")
        self._mails_open += 1
        try:
            for name, data in mail.parts_of(stream, self._skip):
                yield from self.files(Stream(name, io.BytesIO(data).read, self._skip, len(data)), depth)
        except RecursionError:
            raise BadInput(f"{Place(stream.name)}: past the limit on how deep an e-mail's parts may nest") from None
        finally:
            self._mails_open -= 1


def _is_tar(stream: Stream) -> bool:
    return stream.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in stream.head[:257]


def _chain(first: bytes, rest: Stream) -> Callable[[int], bytes]:
    start = io.BytesIO(first)
    return lambda size: start.read(size) or rest.read(size)


def _next_chunk(chunks: Iterator[bytes], _size: int) -> bytes:
    from stream_unzip import TruncatedDataError, UnzipError

    try:
        return next(filter(None, chunks), b"")
    except TruncatedDataError:
        raise EOFError from None
    except UnzipError as error:
        raise zipfile.BadZipFile from error
