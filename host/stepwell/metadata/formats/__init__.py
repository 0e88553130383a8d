"""The file formats whose structure we know, told apart by content and never by name."""

import logging
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module
from typing import BinaryIO, NamedTuple, Protocol, cast

from stepwell.files import durable
from stepwell.metadata.limits import MAX_XML_BYTES, check_size
from stepwell.metadata.xmp.model import Packet, Property, standard
from stepwell.metadata.xmp.paths import NOT_XML
from stepwell.metadata.xmp.schemas import qualified

logging.getLogger("pikepdf").setLevel(logging.WARNING)  # it announces its own import, which would reach the job's log

type Statistic = str | int | float | bool | list[str] | None
type Texts = dict[str, list[str]]  # by a property's usual name, such as dc:title

_SIGNATURES = {
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "PSD": (b"8BPS",),
    "INDD": (bytes.fromhex("0606edf5d81d46e5bd31efe7fe74b71d"),),
    "EPS": (b"\xc5\xd0\xd3\xc6", *(b"%!PS-Adobe-" + version + b" EPSF" for version in (b"2.0", b"3.0", b"3.1"))),
    "PS": (b"%!",),
}
_WRITABLE = ("JPEG", "PDF", "PNG", "TIFF")
PAGE_BOXES = ("MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox")


class Found(NamedTuple):
    packet: Packet
    native: Texts = {}  # EXIF and IPTC, which fill the packet's gaps
    facts: Texts = {}  # from the image itself, which outrank the packet
    obstacle: str | None = None  # to writing


class Format(Protocol):
    def read(self, file: BinaryIO) -> Found: ...

    def write(self, source: BinaryIO, target: BinaryIO, packet: Packet, fields: dict[str, Property]) -> None: ...

    def statistics(self, file: BinaryIO, name: str) -> Mapping[str, Statistic]:
        """Those that come cheaply, and the one named."""


def recognise(file: BinaryIO) -> str:
    """The format's name, or empty text."""
    start = file.read(1024)
    file.seek(0)
    known = next((name for name, signatures in _SIGNATURES.items() if start.startswith(signatures)), "")
    # Readers accept a little text before a PDF's header, such as a printer's commands.
    is_pdf = b"%PDF-" in start and not start.startswith(b"PK") and (start.startswith(b"%PDF-") or ends_as_pdf(file))
    return known or ("PDF" if is_pdf else "")


def ends_as_pdf(file: BinaryIO) -> bool:
    size = os.fstat(file.fileno()).st_size
    return b"%%EOF" in os.pread(file.fileno(), 1024, max(0, size - 1024))


@contextmanager
def opened(path: str) -> Iterator[tuple[BinaryIO, str, Format | None]]:
    """The file, its format's name and, if we know its structure, its module. Damage becomes a ValueError."""
    with open(path, "rb") as file:
        name = recognise(file)
        module = cast(Format, import_module(f"{__name__}.{name.lower()}")) if name in _WRITABLE else None
        try:
            yield file, name, module
        except ValueError as error:
            raise ValueError(f"{os.path.basename(path)}: {error}") from None
        except (struct.error, zlib.error) as error:
            raise ValueError(f"{os.path.basename(path)}: the {name} file is damaged ({error})") from None


def read_metadata(path: str) -> tuple[Packet, str | None]:
    """All of a file's metadata as one packet, and what stands against writing it."""
    from stepwell.metadata.formats import other

    if not os.path.isfile(path):
        return Packet(), "only a job that is a single file can hold metadata"
    with opened(path) as (file, name, module):
        found = module.read(file) if module else other.read(file, take_last=name == "INDD")
    packet, facts = found.packet, properties(found.facts)
    packet.native = properties(found.native) | facts
    packet.borrowed = packet.native.keys() - packet.root.fields.keys()
    packet.root.fields |= {key: deepcopy(packet.native[key]) for key in sorted(packet.borrowed | facts.keys())}
    return packet, found.obstacle


def write_metadata(path: str, packet: Packet) -> None:
    """Replace the file's XMP. The file is either changed wholly or not at all."""
    # A copy of an unchanged EXIF value would go on to hide what another program writes there.
    fields = {
        key: value
        for key, value in packet.root.fields.items()
        if key not in packet.borrowed or value != packet.native[key]
    }
    with durable.beside(path) as staged:
        with opened(path) as (source, _, module), open(staged, "x+b") as target:
            if module is None:
                raise ValueError("the file was replaced with one that cannot hold metadata")
            module.write(source, target, packet, fields)
        os.replace(staged, path)


def properties(texts: Texts) -> dict[str, Property]:
    cleaned = {qualified(name): [NOT_XML.sub("", text).strip() for text in each] for name, each in texts.items()}
    return {key: standard(key, list(filter(None, each))) for key, each in cleaned.items() if any(each)}


def read_exactly(file: BinaryIO, size: int) -> bytes:
    content = file.read(size)
    if len(content) < size:
        raise ValueError("the file is cut short")
    return content


def inflate(compressed: bytes) -> bytes:
    content = zlib.decompressobj().decompress(compressed, MAX_XML_BYTES + 1)
    check_size(len(content), "compressed metadata")
    return content


def copy_range(source: BinaryIO, target: BinaryIO, start: int, end: int | None = None) -> None:
    """Copy inside the kernel, so that a file of any size takes no memory."""
    end = os.fstat(source.fileno()).st_size if end is None else end
    target.flush()
    while start < end:
        if not (sent := os.sendfile(target.fileno(), source.fileno(), start, end - start)):
            raise ValueError("the file is cut short")
        start += sent
    target.seek(0, os.SEEK_END)
