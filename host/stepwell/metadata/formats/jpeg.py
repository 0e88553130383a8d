"""Metadata lies in segments ahead of the compressed picture, which is copied as it is."""

import struct
from collections.abc import Iterator
from hashlib import md5
from typing import BinaryIO, NamedTuple

from stepwell.metadata.formats import Found, Statistic, Texts, copy_range, exif, iptc, read_exactly
from stepwell.metadata.formats.pixels import ColorMode, Pixels, declares_srgb, profile_name, resolution
from stepwell.metadata.xmp import rdf
from stepwell.metadata.xmp.model import Packet, Property
from stepwell.metadata.xmp.schemas import qualified

_APP0, _APP1, _APP2, _APP13, _SCAN = 0xE0, 0xE1, 0xE2, 0xED, 0xDA
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_XMP, _EXTENSION = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_HAS_EXTENSION = qualified("xmpNote:HasExtendedXMP")
_ROOM = 65_400  # in one segment
_MAX_SEGMENTS = 10_000
_MODES = {1: ColorMode.GRAY, 3: ColorMode.RGB, 4: ColorMode.CMYK}


class Segment(NamedTuple):
    marker: int
    start: int
    end: int
    data: bytes


def read(file: BinaryIO) -> Found:
    segments = list(_segments(file))
    packet = rdf.parse(next(iter(_payloads(segments, _APP1, _XMP)), b""), "XMP")
    if digest := packet.root.fields.pop(_HAS_EXTENSION, None):
        parts = sorted(_payloads(segments, _APP1, _EXTENSION + digest.text.encode()))  # size, offset, data
        extension = rdf.parse(b"".join(part[8:] for part in parts), "extended XMP")
        packet.root.fields |= extension.root.fields
        packet.prefixes |= extension.prefixes
        packet.spellings |= extension.spellings
    tags = _exif(segments)
    records = iptc.from_resources(b"".join(_payloads(segments, _APP13, b"Photoshop 3.0\0")))
    return Found(packet, _density(segments) | tags | records, _pixels(segments, tags).facts())


def statistics(file: BinaryIO, name: str) -> dict[str, Statistic]:
    segments = list(_segments(file))
    return _pixels(segments, _exif(segments)).statistics()


def write(source: BinaryIO, target: BinaryIO, packet: Packet, fields: dict[str, Property]) -> None:
    segments = list(_segments(source))
    position = next(each.start for each in segments if each.marker not in (_APP0, _APP1) or _is_xmp(each))
    copy_range(source, target, 0, position)
    for data in _xmp_payloads(packet, fields):
        target.write(struct.pack(">BBH", 0xFF, _APP1, len(data) + 2) + data)
    for old in filter(_is_xmp, segments):
        copy_range(source, target, position, old.start)
        position = old.end
    copy_range(source, target, position)


def _xmp_payloads(packet: Packet, fields: dict[str, Property]) -> Iterator[bytes]:
    """The largest properties go into an extension, until the rest fits one segment."""
    if len(whole := rdf.serialize(packet, fields)) <= _ROOM:
        yield _XMP + whole
        return
    sizes = {key: len(rdf.serialize(packet, {key: value})) for key, value in fields.items()}
    main, room = {}, _ROOM
    for key in sorted(fields, key=sizes.__getitem__):
        if (room := room - sizes[key]) > 0:
            main[key] = fields[key]
    extension = rdf.serialize(packet, {key: fields[key] for key in fields if key not in main}, wrapped=False)
    digest = md5(extension, usedforsecurity=False).hexdigest().upper()
    yield _XMP + rdf.serialize(packet, main | {_HAS_EXTENSION: Property(text=digest)})
    for offset in range(0, len(extension), _ROOM):
        header = _EXTENSION + digest.encode() + struct.pack(">LL", len(extension), offset)
        yield header + extension[offset : offset + _ROOM]


def _segments(file: BinaryIO) -> Iterator[Segment]:
    """Up to the header of the first scan."""
    file.seek(2)
    for _ in range(_MAX_SEGMENTS):
        start = file.tell()
        lead, marker, size = struct.unpack(">BBH", read_exactly(file, 4))
        if lead != 0xFF or marker in (0, 0xFF) or size < 2:  # decoders pass over stray bytes
            file.seek(start + 1)
            continue
        yield Segment(marker, start, start + 2 + size, read_exactly(file, size - 2))
        if marker == _SCAN:
            return
    raise ValueError(f"the JPEG file is damaged, or has more than {_MAX_SEGMENTS:,} segments")


def _is_xmp(segment: Segment) -> bool:
    return segment.marker == _APP1 and segment.data.startswith((_XMP, _EXTENSION))


def _payloads(segments: list[Segment], marker: int, label: bytes) -> list[bytes]:
    return [each.data[len(label) :] for each in segments if each.marker == marker and each.data.startswith(label)]


def _exif(segments: list[Segment]) -> Texts:
    return exif.from_block(b"".join(_payloads(segments, _APP1, b"Exif\0\0")))


def _density(segments: list[Segment]) -> Texts:
    for header in _payloads(segments, _APP0, b"JFIF\0"):
        unit, horizontal, vertical = struct.unpack_from(">2xBHH", header)
        if unit:
            return resolution(horizontal, vertical, per_centimetre=unit == 2)
    return {}


def _pixels(segments: list[Segment], tags: Texts) -> Pixels:
    frame = next((each.data for each in segments if each.marker in _FRAMES), b"")
    height, width, samples = struct.unpack_from(">xHHB", frame)
    profile = b"".join(part[2:] for part in sorted(_payloads(segments, _APP2, b"ICC_PROFILE\0")))
    mode = _MODES.get(samples, ColorMode.MULTICHANNEL)
    return Pixels(width, height, samples, mode, profile_name(profile), declares_srgb(tags))
