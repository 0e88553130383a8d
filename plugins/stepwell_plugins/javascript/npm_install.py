"""dukpy's installer within limits, as a program of its own: NAME VERSION FOLDER."""

import resource
import sys
import tarfile
import tempfile

MAX_BYTES = 512 << 20  # with all that the package depends on
MAX_FILES = 100_000
_MEMORY = 1 << 30


def install(name: str, version: str, folder: str) -> None:
    import dukpy

    size = files = 0

    def members(archive: tarfile.TarFile) -> list[tarfile.TarInfo]:
        """Counts as the headers are read, before the data behind them is unpacked."""
        nonlocal size, files
        for member in archive:
            size, files = size + member.size, files + 1
            if size > MAX_BYTES or files > MAX_FILES:
                sys.exit(f"it unpacks to more than {MAX_BYTES >> 20} MiB or {MAX_FILES:,} files")
        return list(archive)

    tarfile.TarFile.getmembers = members  # type: ignore[method-assign, assignment]
    tempfile.tempdir = folder  # so that what is left of a failure goes with it
    dukpy.install_jspackage(name, version, folder)


if __name__ == "__main__":
    for kind, most in ((resource.RLIMIT_DATA, _MEMORY), (resource.RLIMIT_FSIZE, MAX_BYTES)):
        if not 0 <= resource.getrlimit(kind)[0] < most:
            resource.setrlimit(kind, (most, most))
    install(*sys.argv[1:])
