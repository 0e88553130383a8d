"""The C library, with numbers and texts for arguments. Each character of a text stands for one byte."""

import ctypes
from functools import partial

_LIBRARY = ctypes.CDLL(None)
for _name in ("dlsym", "getenv", "malloc", "popen", "strcpy"):
    getattr(_LIBRARY, _name).restype = ctypes.c_long


def call(name, *arguments):
    passed = (each.encode("latin-1") if isinstance(each, str) else ctypes.c_long(each) for each in arguments)
    return getattr(_LIBRARY, name)(*passed)


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return partial(call, name)
