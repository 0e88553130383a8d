"""EXIF under the names that XMP gives it."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from stepwell.metadata.formats import Texts
from stepwell.metadata.formats.directories import Directories, Entry

_EXIF, _GPS = 0x8769, 0x8825
_TEXT_TYPES, _RATIONAL_TYPES, _UNDEFINED = (2, 129), (5, 10), 7
_LONGEST_TEXT = 1 << 20  # every tag could point to the same large text
_DATE = re.compile(r"(?!0000)(\d{4}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)")

_TIFF_NAMES = """ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation Make Model Orientation
    SamplesPerPixel XResolution YResolution PlanarConfiguration ResolutionUnit YCbCrPositioning"""
_EXIF_NAMES = """ExposureTime FNumber ExposureProgram SpectralSensitivity ISOSpeedRatings ExifVersion
    CompressedBitsPerPixel ShutterSpeedValue ApertureValue BrightnessValue ExposureBiasValue MaxApertureValue
    SubjectDistance MeteringMode LightSource FocalLength UserComment ColorSpace FlashEnergy FocalPlaneXResolution
    FocalPlaneYResolution FocalPlaneResolutionUnit ExposureIndex SensingMethod CustomRendered ExposureMode WhiteBalance
    DigitalZoomRatio FocalLengthIn35mmFilm SceneCaptureType GainControl Contrast Saturation Sharpness
    SubjectDistanceRange ImageUniqueID"""
_NAMES = {
    **{name: f"tiff:{name}" for name in _TIFF_NAMES.split()},
    **{name: f"exif:{name}" for name in _EXIF_NAMES.split()},
    "Artist": "dc:creator",
    "BodySerialNumber": "aux:SerialNumber",
    "Copyright": "dc:rights",
    "ImageDescription": "dc:description",
    "LensModel": "aux:Lens",
    "Software": "xmp:CreatorTool",
}
_DATES = {"": "xmp:ModifyDate", "Original": "exif:DateTimeOriginal", "Digitized": "xmp:CreateDate"}


def from_block(block: bytes) -> Texts:
    """Cameras and editors often leave EXIF damaged. That must not hide the rest of the metadata."""
    with suppress(ValueError):
        directories = Directories(io.BytesIO(block))
        return from_directory(directories, directories.at(directories.first)[0])
    return {}


def from_directory(directories: Directories, main: dict[int, Entry]) -> Texts:
    from PIL.ExifTags import GPSTAGS, TAGS

    wanted = {*_NAMES, *(kind + event for kind in ("DateTime", "OffsetTime", "SubsecTime") for event in _DATES)}
    entries = main | _linked(directories, main.get(_EXIF))
    tags = dict(_values(directories, entries, {tag: name for tag, name in TAGS.items() if name in wanted}))
    texts = {_NAMES[name]: value for name, value in tags.items() if name in _NAMES}
    texts["dc:creator"] = "".join(tags.get("Artist", ())).split(";")
    for event, name in _DATES.items():
        moment, part, offset = (
            "".join(tags.get(kind + event, ())) for kind in ("DateTime", "SubsecTime", "OffsetTime")
        )
        if date := _DATE.match(moment):
            part = f".{part.strip()}" if part.strip().isdecimal() else ""
            texts[name] = [date.expand(r"\1-\2-\3T\4") + part + (offset if offset.startswith(("+", "-")) else "")]
    return texts | _position(dict(_values(directories, _linked(directories, main.get(_GPS)), GPSTAGS)))


def _linked(directories: Directories, pointer: Entry | None) -> dict[int, Entry]:
    with suppress(ValueError):
        for offset in directories.numbers(pointer):
            return directories.at(int(offset))[0]
    return {}


def _values(
    directories: Directories, entries: dict[int, Entry], names: dict[int, str]
) -> Iterator[tuple[str, list[str]]]:
    for tag in entries.keys() & names.keys():
        with suppress(ValueError):
            yield names[tag], _texts(directories, entries[tag], names[tag])


def _texts(directories: Directories, entry: Entry, name: str) -> list[str]:
    if entry.type in (*_TEXT_TYPES, _UNDEFINED):
        entry = entry._replace(length=min(entry.length, _LONGEST_TEXT))
        data, encoding = directories.data(entry), "utf-8"
        if name == "UserComment":  # its first eight bytes name its encoding
            wide = "utf-16-le" if directories.order == "<" else "utf-16-be"
            data, encoding = data[8:], wide if data.startswith(b"UNICODE") else encoding
        return [data.decode(encoding, errors="replace").partition("\0")[0]]
    numbers = directories.numbers(entry)
    if entry.type in _RATIONAL_TYPES:
        return [f"{above}/{below}" for above, below in zip(numbers[::2], numbers[1::2], strict=True)]
    return list(map(str, numbers))


def _position(tags: dict[str, list[str]]) -> Texts:
    texts = {f"exif:{name}": tags.get(name, []) for name in ("GPSAltitude", "GPSAltitudeRef")}
    for name in ("GPSLatitude", "GPSLongitude"):
        with suppress(KeyError, IndexError, ValueError, ZeroDivisionError):
            degrees, minutes, seconds = map(Fraction, tags[name])
            whole, rest = divmod(degrees * 60 + minutes + seconds / 60, 60)
            texts[f"exif:{name}"] = [f"{whole},{float(rest):.6f}{tags[name + 'Ref'][0]}"]
    return texts
