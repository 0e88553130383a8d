"""ZIP archives, including those that Switch writes."""

import io
import struct
import zipfile
from pathlib import Path

_ENTRY, _END = b"PK\x01\x02", b"PK\x05\x06"
_ZIP64, _UNKNOWN_FIELD = b"\x01\x00", 0xD7D3


def open_archive(path: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        if "extra field" not in str(error):
            raise
    return open_content(Path(path).read_bytes())


def open_content(content: bytes) -> zipfile.ZipFile:
    """Switch gives entries an extra field with a wrong length. Relabel each as one field, for `zipfile` to skip."""
    mended = bytearray(content)
    if (end := content.rfind(_END)) >= 0:
        at = end - struct.unpack_from("<I", content, end + 12)[0]
        while at >= 0 and content.startswith(_ENTRY, at):
            name, extra, comment = struct.unpack_from("<3H", content, at + 28)
            at += 46 + name
            if extra >= 4 and not content.startswith(_ZIP64, at):
                struct.pack_into("<2H", mended, at, _UNKNOWN_FIELD, extra - 4)
            at += extra + comment
    return zipfile.ZipFile(io.BytesIO(mended))


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without the resource forks that a Mac adds."""
    return [member for member in archive.infolist() if not member.filename.startswith("__MACOSX/")]
