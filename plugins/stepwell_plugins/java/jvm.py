"""Starts the worker's one JVM, and gives Java a fast way to call Python.

A callback through pyjnius costs about 70 µs. A native method that ctypes implements costs a few, so Java needs no
copy of the job and none of its logic: it calls the same objects as the other languages.
"""

import ctypes
import os
import re
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from pkgutil import resolve_name
from typing import Any

from stepwell import values
from stepwell.api.bridge import Bridge
from stepwell.errors import ScriptError
from stepwell.protocol import Script
from stepwell.worker import Environment
from stepwell.worker.alarm import uninterrupted

_JNI_VERSION = 0x00010008
_Native = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_int, c_void_p, c_int)  # (env, class, member, request, length)
_Milliseconds = CFUNCTYPE(c_int64, c_void_p, c_void_p)
_NanosecondsSince = CFUNCTYPE(c_int64, c_void_p, c_void_p, c_int64)
_NO_BUILT_IN_CLOCK = ("-XX:+UnlockDiagnosticVMOptions", "-XX:DisableIntrinsic=_currentTimeMillis")


class _NativeMethod(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("signature", c_char_p), ("function", c_void_p))


def _table_entry(interface: c_void_p, index: int, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A function of a JNI interface, by the index that the JNI specification gives it."""
    address = ctypes.cast(interface, POINTER(POINTER(c_void_p)))[0][index]
    function: Callable[..., Any] = ctypes.PYFUNCTYPE(result, c_void_p, *parameters)(address)
    return function


def _nanoseconds_since(env: int, owner: int, second: int) -> int:
    nanoseconds = time.time_ns() - second * 10**9
    return nanoseconds if abs(nanoseconds) < 2**32 * 10**9 else -1  # which has Java ask again with a nearer second


class Jvm:
    _running: Jvm | None = None

    @classmethod
    def get(cls, environment: Environment, home: str, api: str) -> Jvm:
        if cls._running is None:
            with uninterrupted():
                cls._running = cls(environment, home, api)
        return cls._running

    def __init__(self, environment: Environment, home: str, api: str) -> None:
        import jnius_config

        self.bridge = Bridge()
        self.functions: dict[str, Callable[..., Any]] = {  # for `Bridge.python(name, ...)`
            "map_path": environment.workspace.mapped,
            "is_overdue": environment.is_overdue,
            "log": environment.log,
            "invoke": self._invoke,
        }
        self.script: Script | None = None  # the one that is running
        self._environment = environment
        self._companions: dict[tuple[str, int], object] = {}
        settings = [
            each.options for element in environment.setup.elements for each in (element.script, *element.monitors)
        ]
        own_options: list[str] = next((each["java_options"] for each in settings if each.get("java_options")), [])
        os.environ["JAVA_HOME"] = home
        jnius_config.set_classpath(
            api, *dict.fromkeys(entry for each in settings for entry in each.get("jvm_classpath", ()))
        )
        jnius_config.set_options(
            f"-Xmx{max(environment.setup.memory // 2, 32 << 20) >> 20}m",  # the JVM itself and Python need the rest
            *([] if any(re.fullmatch(r"-XX:\+Use\w+GC", each) for each in own_options) else ["-XX:+UseSerialGC"]),
            *("-Xms16m", "-XX:-UsePerfData", "-XX:-UseContainerSupport"),
            *("-Xrs", "-XX:+DisableAttachMechanism", "-Xlog:disable", "-Djava.awt.headless=true"),
            "-Djdk.lang.Process.launchMechanism=VFORK",  # the default needs a helper program that is not granted
            "-Dfile.encoding=UTF-8",
            f"-Djava.io.tmpdir={environment.workspace.temporary}",
            f"-Duser.home={os.environ['HOME']}",
            f"-Duser.timezone={environment.setup.timezone}",
            *(_NO_BUILT_IN_CLOCK if environment.clock_shift else ()),
            *own_options,
        )
        try:
            from jnius import autoclass, protocol_map
        except SystemError:
            raise ScriptError(f"the JVM does not start; check `java_options`: {' '.join(own_options)}") from None

        protocol_map["java.lang.Object"] = {"__str__": lambda self: self.toString()}  # for scripts that print one
        self.autoclass: Callable[..., Any] = autoclass
        self.host = autoclass("stepwell.host.Host", include_protected=False, include_private=False)
        self._register_natives(ctypes.CDLL(os.path.join(home, "lib/server/libjvm.so")))
        self.host.start()

    @property
    def seconds_left(self) -> float:
        deadline = self._environment.deadline
        return deadline - time.monotonic() if deadline else 1e9

    def release(self) -> None:
        """Java has returned, and the objects that it was given are no longer valid."""
        self.bridge.release()
        self._companions.clear()

    def _invoke(self, class_name: str, step: int, method: str, arguments: list[Any]) -> Any:
        """For a Java `Companion`."""
        if (companion := self._companions.get((class_name, step))) is None:
            made = self._function(class_name)(self.script, self._environment, self.bridge.target(step))
            companion = self._companions[class_name, step] = made
        return getattr(companion, method)(*arguments)

    def _function(self, name: str) -> Callable[..., Any]:
        if name not in self.functions:
            self.functions[name] = resolve_name(name)
        return self.functions[name]

    def _register_natives(self, library: ctypes.CDLL) -> None:
        vm, env = c_void_p(), c_void_p()
        library.JNI_GetCreatedJavaVMs(ctypes.byref(vm), 1, None)
        _table_entry(vm, 6, c_int, c_void_p, c_int)(vm, ctypes.byref(env), _JNI_VERSION)  # GetEnv
        find_class = _table_entry(env, 6, c_void_p, c_char_p)
        register_natives = _table_entry(env, 215, c_int, c_void_p, c_void_p, c_int)
        self._new_array = _table_entry(env, 176, c_void_p, c_int)
        self._read_array = _table_entry(env, 200, None, c_void_p, c_int, c_int, c_void_p)
        self._write_array = _table_entry(env, 208, None, c_void_p, c_int, c_int, c_char_p)
        self._natives: list[tuple[bytes, bytes, bytes, Any]] = [
            (b"stepwell/host/Bridge", b"exchange", b"(I[BI)[B", _Native(self._exchange))
        ]
        if self._environment.clock_shift:  # all of Java's dates come from these two, and Python's clock is shifted
            self._natives += [
                (b"java/lang/System", b"currentTimeMillis", b"()J", _Milliseconds(lambda *_: time.time_ns() // 10**6)),
                (b"jdk/internal/misc/VM", b"getNanoTimeAdjustment", b"(J)J", _NanosecondsSince(_nanoseconds_since)),
            ]
        for owner, name, signature, function in self._natives:
            method = _NativeMethod(name, signature, ctypes.cast(function, c_void_p))
            if register_natives(env, find_class(env, owner), ctypes.byref(method), 1):
                raise RuntimeError(f"the JVM refused our {name.decode()}")

    def _exchange(self, env: int, _: int, member: int, request: int, length: int) -> int | None:
        """A result goes back wrapped in a list, and an error as bare text. Nothing may be raised into the JVM."""
        try:
            buffer = bytearray(length)
            self._read_array(env, request, 0, length, ctypes.byref(ctypes.c_char.from_buffer(buffer)))
            arguments = values.decode(buffer)
            result = (
                self.bridge.call(member, arguments) if member >= 0 else self._function(arguments[0])(*arguments[1:])
            )
            if result is None:
                return None
            reply = values.encode([result])
        except MemoryError:
            reply = values.encode(self._environment.out_of_memory())
        except BaseException as error:
            reply = values.encode(values.as_text(str(error) or type(error).__name__))
        array: int | None = self._new_array(env, len(reply))
        if array:  # or else Java's own OutOfMemoryError is pending
            self._write_array(env, array, 0, len(reply), reply)
        return array
