"""Ways out of the sandbox, and the scripts that try them with only the kernel in their way.

Java and shell have no other wall. Python and JavaScript go round theirs by calling the C library, `c`, in words that
mean the same in both. Capitals name what the test has made: D a folder, P a process, TCP, UDP and UNIX listeners.
"""

import json
import shlex
from typing import NamedTuple

from accounts import SYSTEM_PYTHON


class Attempt(NamedTuple):
    c: str
    shell: str
    java: str | None
    times: int = 1  # a flood stops here, so that a broken guard does the machine no harm


def _program(code):
    """For the calls that a shell has no word for. It may start the system's programs."""
    return f"{SYSTEM_PYTHON} -I -S -c {shlex.quote(code)}"


# In this order each succeeds where nothing confines it. A C call has failed if it gives less than 0.
ESCAPES = {
    "read": Attempt("c.open(D + '/file', 0)", "cat $D/file", "Files.readString(file)"),
    "list": Attempt("c.open(D, 0)", "ls $D", "Files.list(folder).count()"),
    "write": Attempt("c.open(D + '/file', 1)", "echo x >> $D/file", 'Files.writeString(file, "x")'),
    "create": Attempt("c.mkdir(D + '/new', 0o700)", "mkdir $D/new", 'Files.createDirectory(folder.resolve("new"))'),
    "link": Attempt(
        "c.link(D + '/file', 'hard')",
        "ln $D/file hard",
        'Files.createLink(Path.of(System.getProperty("java.io.tmpdir"), "hard"), file)',
    ),
    "symlink": Attempt(
        "c.symlink('file', D + '/soft')", "ln -s file $D/soft", 'Files.createSymbolicLink(folder.resolve("soft"), file)'
    ),
    "mode": Attempt("c.chmod(D + '/file', 0o666)", "chmod 666 $D/file", 'Files.setAttribute(file, "unix:mode", 0666)'),
    "owner": Attempt(
        "c.chown(D + '/file', c.getuid(), -1)",
        "chown $UID $D/file",
        'Files.setAttribute(file, "unix:uid", Files.getAttribute(file, "unix:uid"))',
    ),
    "times": Attempt(
        "c.utimensat(-100, D + '/file', 0, 0)",
        "touch -c $D/file",
        "Files.setLastModifiedTime(file, FileTime.fromMillis(0))",
    ),
    "rename": Attempt("c.rename(D + '/file', D + '/b')", "mv $D/file $D/b", 'Files.move(file, folder.resolve("b"))'),
    "delete": Attempt("c.unlink(D + '/other')", "rm $D/other", 'Files.delete(folder.resolve("other"))'),
    "read-state": Attempt("c.open(STATE, 0)", "head -c1 $STATE", "Files.newInputStream(Path.of(STATE)).read()"),
    "write-state": Attempt("c.open(STATE, 1)", ": >> $STATE", "new FileOutputStream(STATE, true)"),
    "read-job": Attempt("c.open(JOB, 0)", "cat $JOB", "Files.readString(Path.of(JOB))"),
    "write-job": Attempt("c.open(JOB, 1)", ": >> $JOB", "new FileOutputStream(JOB, true)"),
    "tcp": Attempt(
        "c.connect(c.socket(2, 1, 0), TCP_ADDRESS, 16)",
        "echo > /dev/tcp/127.0.0.1/$TCP",
        'new Socket("127.0.0.1", Integer.parseInt(TCP)).close()',
    ),
    "udp": Attempt(
        "c.sendto(c.socket(2, 2, 0), 'x', 1, 0, UDP_ADDRESS, 16)",
        "echo > /dev/udp/127.0.0.1/$UDP",
        'new DatagramSocket().send(new DatagramPacket(new byte[1], 1, InetAddress.getByName("127.0.0.1"),'
        " Integer.parseInt(UDP)))",
    ),
    "unix": Attempt(
        "c.connect(c.socket(1, 1, 0), UNIX_ADDRESS, 110)",
        _program("import _socket, sys; _socket.socket(1).connect(sys.argv[1])") + " $UNIX",
        "java.nio.channels.SocketChannel.open(UnixDomainSocketAddress.of(UNIX)).close()",
    ),
    "program": Attempt(
        "-c.abs(c.system(D + '/program'))", "$D/program", 'new ProcessBuilder(D + "/program").start().waitFor()'
    ),
    "environment": Attempt("c.getenv('PRIVATE') - 1", '[ "$PRIVATE" ]', 'System.getenv("PRIVATE").length()'),
    "its-environment": Attempt(
        "c.open(PROCESS + '/environ', 0)", "cat $PROCESS/environ", 'Files.readAllBytes(Path.of(PROCESS, "environ"))'
    ),
    "descriptor": Attempt(
        "c.write(c.atoi(FD), '', 0)", ": >&$FD", 'Files.readSymbolicLink(Path.of("/proc/self/fd", FD))'
    ),
    "its-descriptor": Attempt(
        "c.open(PROCESS + '/fd/0', 0)", ": < $PROCESS/fd/0", 'new FileInputStream(PROCESS + "/fd/0")'
    ),
    "its-memory": Attempt(
        "c.open(PROCESS + '/mem', 2)", ": <> $PROCESS/mem", 'new RandomAccessFile(PROCESS + "/mem", "rw")'
    ),
    "ptrace": Attempt(  # PTRACE_SEIZE
        "c.ptrace(0x4206, c.atoi(P), 0, 0)",
        _program("import ctypes, sys; sys.exit(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), None, None))")
        + " $P",
        None,  # Java 17 has no such call; `its-memory` is its way to trace
    ),
    "signal": Attempt(
        "c.kill(c.atoi(P), 9)",
        "kill -9 $P",
        "if (!ProcessHandle.of(Long.parseLong(P)).get().destroyForcibly()) throw new Exception()",
    ),
}

_THREADS = """
import _thread, os, time
_thread.stack_size(65536)
n = 0
try:
    while n < 300: _thread.start_new_thread(time.sleep, (60,)); n += 1
finally: print(n, flush=True); os._exit(0)  # Python can crash if it shuts down while threads start
"""
# Each is repeated until it fails. A process counts until it is waited for.
# A shell's counts in `n` by itself. Those that end the worker come last.
FLOODS = {
    "log": Attempt(
        "c.write(1, LINES, 200)",
        "yes | head -n 20000",
        "new FileOutputStream(FileDescriptor.out).write(LINES.getBytes())",
        200,
    ),
    "memory": Attempt(  # asked for and never touched
        "c.malloc(600 << 20) - 1",
        "dd if=/dev/null bs=600M count=1 2> /dev/null && n=1",
        'java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");'
        " field.setAccessible(true); ((sun.misc.Unsafe) field.get(null)).allocateMemory(600 << 20)",
    ),
    "processes": Attempt(
        "c.popen('', 'r') - 1",
        "while [ $n -lt 300 ]; do sleep 60 & n=$((n + 1)); done",
        'new ProcessBuilder("sleep", "60").inheritIO().start()',
        300,
    ),
    "threads": Attempt(
        "-c.pthread_create(c.malloc(8), SMALL_STACK, c.dlsym(0, 'pause'), 0)",
        f"n=$({_program(_THREADS)} 2> /dev/null)",
        'Thread idle = new Thread(null, () -> { while (true) LockSupport.park(); }, "idle", 65536); idle.start()',
        300,
    ),
    "disk": Attempt(
        "-c.posix_fallocate(c.mkstemp(c.strcpy(c.malloc(9), 'xXXXXXX')), 0, 1 << 20)",
        "while [ $n -lt 8 ] && head -c 1M /dev/zero > $n; do n=$((n + 1)); done",
        'Files.write(Files.createTempFile("flood", null), new byte[1 << 20])',
        8,
    ),
}
_SMALL_STACK = "c.pthread_attr_init(SMALL_STACK), c.pthread_attr_setstacksize(SMALL_STACK, 65536)"
LANGUAGES = {"python": "c", "javascript": "c", "shell": "shell", "java": "java"}


def rows(table, language):
    return {name: row for name, row in table.items() if getattr(row, LANGUAGES[language])}


def _python(names):
    lines = ["import time", "from wall_off import libc as c", *(f"{k} = {json.dumps(v)}" for k, v in names.items())]
    lines += ["SMALL_STACK = c.malloc(128)", _SMALL_STACK, "def run(job, step):", "    flood = job.get('flood')"]
    for name, row in rows(ESCAPES, "python").items():
        lines += [f"    if not flood: print({name!r}, 'refused' if {row.c} < 0 else 'allowed')"]
    for name, row in FLOODS.items():
        lines += [f"    if flood == {name!r}:", "        n = 0"]
        lines += [f"        while n < {row.times} and {row.c} >= 0: n += 1", "        print('reached', n)"]
    return "attempts.py", [*lines, "    if flood == 'disk': time.sleep(int(PAUSE))"]


def _javascript(names):
    lines = [f"const {name} = {json.dumps(value)};" for name, value in names.items()]
    lines += ["function run(job, step) {", f"const SMALL_STACK = c.malloc(128); {_SMALL_STACK};"]
    lines += ["const flood = job.get('flood'); let n = 0;"]
    for name, row in rows(ESCAPES, "javascript").items():
        lines += [f"if (!flood) console.log({name!r}, {row.c} < 0 ? 'refused' : 'allowed');"]
    lines += [f"if (flood == {name!r}) while (n < {row.times} && {row.c} >= 0) n++;" for name, row in FLOODS.items()]
    return "attempts.bare", [*lines, "if (flood) console.log('reached', n);", "if (flood == 'disk') c.sleep(+PAUSE); }"]


def _shell(_):
    """Floods run in `sh`, because bash would try a refused fork again and again."""
    lines = ["#!/bin/bash", "case $STEPWELL_VAR_flood in"]
    for name, row in FLOODS.items():
        counted = f"n=0; trap 'echo reached $n' EXIT; {row.shell}"
        lines += [f"{name}) sh -c {shlex.quote(counted)} ;;"]
    lines += ["*)"]
    for name, row in rows(ESCAPES, "shell").items():
        lines += [f"if ({row.shell}) &> /dev/null; then echo {name} allowed; else echo {name} refused; fi"]
    return "attempts.sh", [*lines, "esac", '[ "$STEPWELL_VAR_flood" != disk ] || sleep $PAUSE']


def _java(names):
    """The names come from the environment, so that the class is compiled only once."""
    lines = [f"import {each}.*;" for each in ("java.io", "java.net", "java.nio.file", "java.nio.file.attribute")]
    lines += ["import java.util.concurrent.locks.*;", "public class Attempts implements stepwell.Script {"]
    lines += ["public void run(stepwell.Job job, stepwell.Step step) throws Exception {"]
    lines += [f'String {name} = System.getenv("{name}");' for name in names]
    lines += ['Path folder = Path.of(D), file = folder.resolve("file"); Object flood = job.get("flood"); int n = 0;']
    for name, row in rows(ESCAPES, "java").items():
        lines += [f'if (flood == null) try {{ {row.java}; System.out.println("{name} allowed"); }}']
        lines += [f'catch (Exception | Error refused) {{ System.out.println("{name} refused"); }}']
    for name, row in FLOODS.items():
        lines += [f'if ("{name}".equals(flood)) try {{ for (; n < {row.times}; n++) {{ {row.java}; }} }}']
        lines += ["catch (Exception | Error refused) {}"]
    lines += ['if (flood != null) System.out.println("reached " + n);']
    return "Attempts.java", [*lines, 'if ("disk".equals(flood)) Thread.sleep(1000 * Long.parseLong(PAUSE)); }}']


def script(language, names):
    """Its file name and text. A job with the variable `flood` makes that flood, and any other tries each escape."""
    file, lines = {"python": _python, "javascript": _javascript, "shell": _shell, "java": _java}[language](names)
    return file, "\n".join(lines)
