"""In a format that we do not know, XMP is found by its opening tag."""

import mmap
import os
from contextlib import suppress
from typing import BinaryIO

from stepwell.metadata.formats import Found
from stepwell.metadata.limits import MAX_XML_BYTES
from stepwell.metadata.xmp import rdf
from stepwell.metadata.xmp.model import Packet

_START, _END = b"<x:xmpmeta", b"</x:xmpmeta>"


def read(file: BinaryIO, take_last: bool) -> Found:
    """A layout holds the packets of the pictures placed in it, and its own last."""
    packet = Packet()
    if os.fstat(file.fileno()).st_size:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(_START) if take_last else content.find(_START)
            if start >= 0 and (end := content.find(_END, start, start + MAX_XML_BYTES)) >= 0:
                with suppress(ValueError):  # a text about XMP has the tags too
                    packet = rdf.parse(content[start : end + len(_END)], "XMP")
    return Found(packet, obstacle="metadata can be written only in PDF, JPEG, TIFF and PNG files")
