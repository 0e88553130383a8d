"""Members of ZIP archives, which may be damaged, or unpack to far more than they say."""

import struct
import zipfile
import zlib

from stepwell.reading import MAX_FILE_BYTES, too_large

# All that `zipfile` raises for a bad archive.
DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, RuntimeError, ValueError)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Raise KeyError if there is none, and else one of DAMAGE."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # `zipfile` bounds only these
        raise ValueError(f"{name} is packed by another method than Deflate")
    if member.file_size > MAX_FILE_BYTES:
        raise ValueError(f"{name}: {too_large(MAX_FILE_BYTES)}")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
