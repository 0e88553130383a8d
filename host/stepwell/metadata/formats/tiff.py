"""New XMP and a new first directory go at the end. Nothing moves, so offsets in private tags stay right."""

from typing import BinaryIO

from stepwell.metadata.formats import Found, Statistic, Texts, copy_range, exif, iptc
from stepwell.metadata.formats.directories import Directories, Entry
from stepwell.metadata.formats.pixels import ColorMode, Pixels, declares_srgb, profile_name
from stepwell.metadata.xmp import rdf
from stepwell.metadata.xmp.model import Packet, Property

_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES = 254, 256, 257, 258, 262, 277
_XMP, _IPTC, _PHOTOSHOP, _PROFILE = 700, 33723, 34377, 34675
_BYTES = 1
_PREVIEW_OR_MASK = 0b101
_MAX_PAGES = 100_000
_MODES = {
    **dict.fromkeys((0, 1), ColorMode.GRAY),
    **dict.fromkeys((2, 6), ColorMode.RGB),
    **dict.fromkeys((8, 9, 10), ColorMode.LAB),
    3: ColorMode.INDEXED,
    5: ColorMode.CMYK,
}


def read(file: BinaryIO) -> Found:
    directories = Directories(file)
    entries, _ = directories.at(directories.first)
    tags = exif.from_directory(directories, entries)
    records = iptc.from_records(directories.data(entries.get(_IPTC)))
    records = records or iptc.from_resources(directories.data(entries.get(_PHOTOSHOP)))
    packet = rdf.parse(directories.data(entries.get(_XMP)), "XMP")
    return Found(packet, tags | records, _pixels(directories, entries, tags).facts())


def statistics(file: BinaryIO, name: str) -> dict[str, Statistic]:
    directories = Directories(file)
    entries, _ = directories.at(directories.first)
    found = _pixels(directories, entries, exif.from_directory(directories, entries)).statistics()
    del found["NumberOfPages"]
    return found | {name: _count_pages(directories)} if name == "NumberOfPages" else found


def write(source: BinaryIO, target: BinaryIO, packet: Packet, fields: dict[str, Property]) -> None:
    directories = Directories(source)
    entries, following = directories.at(directories.first)
    content = rdf.serialize(packet, fields)
    content += b" " * (len(content) % 2)  # offsets must be even
    start = directories.size + directories.size % 2
    if start + len(content) + (len(entries) + 2) * directories.entry.size >= 256**directories.offset.size:
        raise ValueError("with the metadata, the file would pass the 4 GiB that a TIFF can hold")
    old, entries[_XMP] = entries.get(_XMP), Entry(_XMP, _BYTES, len(content), directories.offset.pack(start))
    copy_range(source, target, 0)
    target.write(bytes(start - directories.size) + content + directories.counter.pack(len(entries)))
    target.writelines(directories.entry.pack(*entry) for entry in sorted(entries.values()))
    target.write(directories.offset.pack(following))
    target.seek(directories.root_pointer)
    target.write(directories.offset.pack(start + len(content)))
    offset, size = directories.extent(old) if old else (None, 0)
    if offset and b"<" in directories.data(old):  # what a script removed must not stay behind
        target.seek(offset)
        target.write(b" " * size)


def _count_pages(directories: Directories) -> int:
    seen: set[int] = set()
    pages, tags, offset = 0, 0, directories.first
    while offset:
        if offset in seen or len(seen) >= _MAX_PAGES:
            raise ValueError(f"the TIFF file's pages run in a circle, or are more than {_MAX_PAGES:,}")
        seen.add(start := offset)
        entries, offset = directories.at(offset)
        if (tags := tags + directories.count_at(start)) * directories.entry.size > directories.size:
            raise ValueError("the TIFF file's pages overlap")
        pages += not any(int(kind) & _PREVIEW_OR_MASK for kind in directories.numbers(entries.get(_SUBFILE_TYPE)))
    return pages


def _pixels(directories: Directories, entries: dict[int, Entry], tags: Texts) -> Pixels:
    width, height, bits, photometric, samples = (
        next(iter(directories.numbers(entries.get(tag))), 1) for tag in (_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES)
    )
    mode = _MODES.get(photometric, ColorMode.MULTICHANNEL)
    mode = ColorMode.BITMAP if mode == ColorMode.GRAY and bits == 1 else mode
    profile = profile_name(directories.data(entries.get(_PROFILE)))
    return Pixels(width, height, samples, mode, profile, declares_srgb(tags))
