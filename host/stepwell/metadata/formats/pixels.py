"""What every image format says about its pixels."""

import io
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from stepwell.metadata.formats import Statistic, Texts

_SRGB, _UNCALIBRATED = 1, 65535


class ColorMode(IntEnum):
    """As XMP's photoshop:ColorMode counts them."""

    BITMAP = 0
    GRAY = 1
    INDEXED = 2
    RGB = 3
    CMYK = 4
    MULTICHANNEL = 7
    LAB = 9


class Pixels(NamedTuple):
    width: int
    height: int
    samples: int
    mode: ColorMode
    profile: str  # the ICC profile's name, or empty
    declares_srgb: bool

    def statistics(self) -> dict[str, Statistic]:
        is_srgb = self.profile.startswith("sRGB") if self.profile else self.declares_srgb
        return {
            "NumberOfPages": 1,
            "PixelXDimension": self.width,
            "PixelYDimension": self.height,
            "SamplesPerPixel": self.samples,
            "ColorMode": int(self.mode),
            "ColorSpace": _SRGB if is_srgb else _UNCALIBRATED,
            "ICCProfile": self.profile,
        }

    def facts(self) -> Texts:
        known = self.statistics() | {"ImageWidth": self.width, "ImageLength": self.height}
        names = """exif:PixelXDimension exif:PixelYDimension exif:ColorSpace photoshop:ColorMode photoshop:ICCProfile
            tiff:ImageWidth tiff:ImageLength tiff:SamplesPerPixel"""
        return {name: [str(known[name.partition(":")[2]])] for name in names.split()}


def profile_name(profile: bytes) -> str:
    if profile:
        from PIL import ImageCms

        with suppress(OSError):
            return ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.profile_description or ""
    return ""


def declares_srgb(exif: Texts) -> bool:
    return exif.get("exif:ColorSpace") == [str(_SRGB)]


def resolution(horizontal: int, vertical: int, per_centimetre: bool, divisor: int = 1) -> Texts:
    return {
        "tiff:XResolution": [f"{horizontal}/{divisor}"],
        "tiff:YResolution": [f"{vertical}/{divisor}"],
        "tiff:ResolutionUnit": ["3" if per_centimetre else "2"],
    }
