"""Makes a QuickJS engine, with the settings that dukpy does not offer."""

import ctypes
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_size_t, c_void_p, py_object

from dukpy import _dukpy

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_open_capsule = PYFUNCTYPE(POINTER(c_void_p), py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_set_memory_limit = PYFUNCTYPE(None, c_void_p, c_size_t)(("JS_SetMemoryLimit", ctypes.PyDLL(_dukpy.__file__)))
_tune_allocator = getattr(ctypes.CDLL(None), "mallopt", None)  # glibc's


def create_engine(memory: int) -> object:
    """dukpy alone stops at 128 MiB. The engine's runtime comes first in the struct that its capsule points to."""
    capsule = _dukpy.create_context()
    _set_memory_limit(_open_capsule(capsule, b"DUKPY_CONTEXT_CAPSULE")[0], memory)
    if _tune_allocator:  # `text += line` copies the text, and fresh pages for each copy cost ten times as much
        _tune_allocator(_M_MMAP_THRESHOLD, 8 << 20)
        _tune_allocator(_M_TRIM_THRESHOLD, 16 << 20)
    return capsule
