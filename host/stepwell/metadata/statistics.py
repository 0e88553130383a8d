"""Facts about a file's content: pages, boxes, pixels and colour."""

import os

from stepwell.errors import did_you_mean
from stepwell.metadata import formats
from stepwell.metadata.formats import PAGE_BOXES, Statistic

TYPES: dict[str, type] = {
    **dict.fromkeys(("FileFormat", "ICCProfile", "PDFVersion"), str),
    **dict.fromkeys(("NumberOfPages", "PixelXDimension", "PixelYDimension", "SamplesPerPixel"), int),
    **dict.fromkeys(("ColorMode", "ColorSpace"), int),
    **{box + side: float for box in ("Page", *PAGE_BOXES) for side in ("Width", "Height")},
    **{f"{box}Defined{side}": float for box in PAGE_BOXES for side in ("Width", "Height")},
    **dict.fromkeys(("Colorants", "Fonts", "PageLabels"), list),
    "PageBoxesEqual": bool,
}


class Statistics:
    """Reads no more of the file than a question needs, and keeps the answers."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._known: dict[str, Statistic] = {}

    def get(self, name: str) -> Statistic:
        """None if there is no such file, or its format has no such statistic. A damaged file raises ValueError."""
        if name not in TYPES:
            raise LookupError(f"there is no statistic '{name}'{did_you_mean(name, TYPES)}")
        if name not in self._known and os.path.isfile(self._path):
            with formats.opened(self._path) as (file, format_name, module):
                self._known |= {name: None, "FileFormat": format_name}
                if module and name != "FileFormat":
                    self._known |= module.statistics(file, name)
                elif format_name in ("EPS", "PSD"):
                    self._known["NumberOfPages"] = 1
        return self._known.get(name)
