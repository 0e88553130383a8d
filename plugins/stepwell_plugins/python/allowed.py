"""The modules that a script may import without naming them."""

MODULES = frozenset(
    """
    __future__ abc array base64 binascii bisect bz2 calendar cmath codecs collections colorsys compression concurrent
    configparser contextlib copy csv dataclasses datetime decimal difflib email enum errno filecmp fnmatch fractions
    functools glob graphlib gzip hashlib heapq hmac html io ipaddress itertools json keyword locale logging lxml lzma
    math mimetypes numbers operator os pathlib plistlib pprint queue quopri random re secrets shlex shutil sqlite3 stat
    statistics string struct tarfile tempfile textwrap threading time tomllib traceback types typing unicodedata urllib
    uuid warnings weakref xml zipfile zlib zoneinfo
    """.split()  # noqa: SIM905
)
NETWORK_MODULES = frozenset(("ftplib", "http", "imaplib", "poplib", "select", "smtplib", "socket", "ssl"))
STANDARD = MODULES | NETWORK_MODULES | {"stepwell", "subprocess", "sys"}
