"""Metadata lies in chunks of its own. All others are copied as they are."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from stepwell.metadata.formats import Found, Statistic, Texts, copy_range, exif, inflate, read_exactly
from stepwell.metadata.formats.pixels import ColorMode, Pixels, profile_name, resolution
from stepwell.metadata.limits import check_size
from stepwell.metadata.xmp import rdf
from stepwell.metadata.xmp.model import Packet, Property

_KEYWORD = b"XML:com.adobe.xmp\0"
_XMP = b"XMP"  # our name for a text chunk with that keyword
_WANTED = (b"IHDR", b"eXIf", b"iCCP", b"pHYs", b"sRGB", _XMP)
_COLOR_TYPES = {
    0: (1, ColorMode.GRAY),
    2: (3, ColorMode.RGB),
    3: (1, ColorMode.INDEXED),
    4: (2, ColorMode.GRAY),
    6: (4, ColorMode.RGB),
}


class Chunk(NamedTuple):
    kind: bytes
    start: int
    end: int


def read(file: BinaryIO) -> Found:
    chunks = _wanted_chunks(file)
    text = chunks.get(_XMP, b"")[len(_KEYWORD) :]
    content = text[2:].split(b"\0", 2)[-1]  # after the compression, the language and the translated keyword
    packet = rdf.parse(inflate(content) if text.startswith(b"\1") else content, "XMP")
    tags = exif.from_block(chunks.get(b"eXIf", b"").removeprefix(b"Exif\0\0"))
    return Found(packet, _density(chunks) | tags, _pixels(chunks).facts())


def statistics(file: BinaryIO, name: str) -> dict[str, Statistic]:
    return _pixels(_wanted_chunks(file)).statistics()


def write(source: BinaryIO, target: BinaryIO, packet: Packet, fields: dict[str, Property]) -> None:
    header, *old = (chunk for chunk in _chunks(source) if chunk.kind in (b"IHDR", _XMP))
    body = b"iTXt" + _KEYWORD + bytes(4) + rdf.serialize(packet, fields)
    copy_range(source, target, 0, position := header.end)
    target.write(struct.pack(">L", len(body) - 4) + body + struct.pack(">L", zlib.crc32(body)))
    for chunk in old:
        copy_range(source, target, position, chunk.start)
        position = chunk.end
    copy_range(source, target, position)


def _chunks(file: BinaryIO) -> Iterator[Chunk]:
    start, kind = 8, b""
    while kind != b"IEND":
        file.seek(start)
        size, kind = struct.unpack(">L4s", read_exactly(file, 8))
        if not kind.isalpha() or (kind == b"IHDR") != (start == 8):
            raise ValueError(f"the PNG file is damaged at byte {start}")
        is_xmp = kind == b"iTXt" and file.read(len(_KEYWORD)) == _KEYWORD
        yield Chunk(_XMP if is_xmp else kind, start, start + size + 12)
        start += size + 12


def _wanted_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    found = {}
    for kind, start, end in _chunks(file):
        if kind in _WANTED and kind not in found:
            check_size(end - start, kind.decode())
            file.seek(start + 8)
            found[kind] = read_exactly(file, end - start - 12)
    return found


def _density(chunks: dict[bytes, bytes]) -> Texts:
    horizontal, vertical, per_metre = struct.unpack(">LLB", chunks.get(b"pHYs", bytes(9)))
    return resolution(horizontal, vertical, per_centimetre=True, divisor=100) if per_metre else {}


def _pixels(chunks: dict[bytes, bytes]) -> Pixels:
    width, height, depth, color_type = struct.unpack_from(">LLBB", chunks[b"IHDR"])
    samples, mode = _COLOR_TYPES.get(color_type, (1, ColorMode.MULTICHANNEL))
    mode = ColorMode.BITMAP if mode == ColorMode.GRAY and depth == 1 else mode
    profile = inflate(chunks.get(b"iCCP", b"").partition(b"\0")[2][1:])
    return Pixels(width, height, samples, mode, profile_name(profile), b"sRGB" in chunks)
