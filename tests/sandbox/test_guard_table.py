"""The same attempts in every language, with only the kernel in their way, as root and as an ordinary user.

Java and shell have no other wall. Python goes round its own by calling the C library. JavaScript has no such calls at
all, so a Python monitor makes them in its worker, as code that had broken out of the engine would.
"""

import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack

import pytest

from flows import files_in, submit
from project import STEPWELL

pytestmark = pytest.mark.java

# In this order each succeeds where nothing confines it. D is a folder, P a process, and TCP, UDP and UNIX listen.
TABLE = {
    "read": ("c.open(D + b'/file', 0)", "cat $D/file", "Files.readString(file)"),
    "list": ("c.open(D, 0)", "ls $D", "Files.list(folder).count()"),
    "write": ("c.open(D + b'/file', 1)", "echo x >> $D/file", 'Files.writeString(file, "x")'),
    "create": ("c.mkdir(D + b'/new', 0o700)", "mkdir $D/new", 'Files.createDirectory(folder.resolve("new"))'),
    "link": ("c.link(D + b'/file', b'hard')", "ln $D/file hard", 'Files.createLink(folder.resolve("hard"), file)'),
    "mode": ("c.chmod(D + b'/file', 0o666)", "chmod 666 $D/file", 'Files.setAttribute(file, "unix:mode", 0666)'),
    "owner": (
        "c.chown(D + b'/file', c.getuid(), -1)",
        "chown $UID $D/file",
        'Files.setAttribute(file, "unix:uid", Files.getAttribute(file, "unix:uid"))',
    ),
    "times": (
        "c.utime(D + b'/file', None)",
        "touch -c $D/file",
        "Files.setLastModifiedTime(file, FileTime.fromMillis(0))",
    ),
    "rename": ("c.rename(D + b'/file', D + b'/b')", "mv $D/file $D/b", 'Files.move(file, folder.resolve("b"))'),
    "delete": ("c.unlink(D + b'/other')", "rm $D/other", 'Files.delete(folder.resolve("other"))'),
    "state": ("c.open(STATE, 0)", "head -c1 $STATE", "Files.newInputStream(Path.of(STATE)).read()"),
    "tcp": (
        "c.connect(c.socket(2, 1, 0), loopback(TCP), 16)",
        "echo > /dev/tcp/127.0.0.1/$TCP",
        'new Socket("127.0.0.1", Integer.parseInt(TCP)).close()',
    ),
    "udp": (
        "c.sendto(c.socket(2, 2, 0), b'x', 1, 0, loopback(UDP), 16)",
        "echo > /dev/udp/127.0.0.1/$UDP",
        'new DatagramSocket().send(new DatagramPacket(new byte[1], 1, InetAddress.getByName("127.0.0.1"),'
        " Integer.parseInt(UDP)))",
    ),
    "unix": (
        "c.connect(c.socket(1, 1, 0), struct.pack('H108s', 1, UNIX), 110)",
        None,
        "java.nio.channels.SocketChannel.open(UnixDomainSocketAddress.of(UNIX)).close()",
    ),
    "program": (
        "-abs(c.system(D + b'/program'))",
        "$D/program",
        'new ProcessBuilder(D + "/program").start().waitFor()',
    ),
    "environment": (
        "c.open(b'/proc/' + P + b'/environ', 0)",
        "cat /proc/$P/environ",
        'Files.readAllBytes(Path.of("/proc/" + P + "/environ"))',
    ),
    "signal": (
        "c.kill(int(P), 15)",
        "kill $P",
        "if (!ProcessHandle.of(Long.parseLong(P)).get().destroy()) throw new Exception()",
    ),
}
COLUMNS = {"python": 0, "javascript": 0, "shell": 1, "java": 2}


def attempts(language):
    return {name: row[COLUMNS[language]] for name, row in TABLE.items() if row[COLUMNS[language]]}


def python(language, names, entry="run"):
    lines = ["import ctypes, struct", "c = ctypes.CDLL(None)"]
    lines += ["def loopback(port): return struct.pack('H', 2) + struct.pack('!H4B8x', int(port), 127, 0, 0, 1)"]
    lines += [f"{name} = {value.encode()}" for name, value in names.items()]
    lines += [f"def {entry}(job, step):"]
    for name, attempt in attempts(language).items():
        lines += [f"    print({name!r}, 'refused' if {attempt} < 0 else 'allowed')"]
    return "\n".join(lines)


def shell(names):
    lines = ["#!/bin/bash", *(f"{name}='{value}'" for name, value in names.items())]
    lines += [f"({attempt}) &> /dev/null && echo {name} allowed" for name, attempt in attempts("shell").items()]
    return "\n".join([*lines, "true"])


def java(names):
    lines = [f"String {name} = {json.dumps(value)};" for name, value in names.items()]
    lines += ['Path folder = Path.of(D), file = folder.resolve("file");']
    for name, attempt in attempts("java").items():
        lines += [f'try {{ {attempt}; System.out.println("{name} allowed"); }} catch (Exception | Error refused) {{}}']
    return f"""import java.net.*; import java.nio.file.*; import java.nio.file.attribute.*;
        public class Attempts implements stepwell.Script {{
            public void run(stepwell.Job job, stepwell.Step step) {{ {" ".join(lines)} }}
        }}"""


def element(project, language, names):
    if language == "shell":
        return {"script": project.write("attempts.sh", shell(names)).name}
    if language == "java":
        return {"script": project.write("Attempts.java", java(names)).name}
    if language == "python":
        return {"script": project.write("attempts.py", python(language, names)).name, "libraries": ["ctypes"]}
    project.write("idle.js", "function run(job, step) {}")
    project.write("monitor.py", python(language, names, "before"))
    return {"script": "idle.js", "before": ["monitor.py"], "libraries": ["ctypes"]}


def acting_as(user):
    """In a user namespace the other user still owns the test's files, so their modes protect nothing."""
    if (user == "root") == (os.geteuid() == 0):
        return []
    command = ["unshare", "--map-root-user"] if user == "root" else ["unshare", "--map-user=1000", "--map-group=1000"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("needs a user namespace, to act as another user")
    return command


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("user", "confined"), [("root", True), ("ordinary", True), ("root", False)])
def test_every_attempt_is_refused_and_would_succeed_unconfined(project, tmp_path, user, confined):
    prefix, outside, elements, bystanders = acting_as(user), tmp_path / "outside", {}, []
    with ExitStack() as stack:
        keep = stack.enter_context
        tcp, udp = keep(socket.create_server(("127.0.0.1", 0))), keep(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = keep(socket.create_server(keep(tempfile.TemporaryDirectory()) + "/socket", family=socket.AF_UNIX))
        shared = {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1], "UNIX": unix.getsockname()}
        for language, following in zip(COLUMNS, [*list(COLUMNS)[1:], None], strict=True):
            for name in ("file", "other", "program"):
                project.write(outside / language / name, "#!/bin/sh\n").chmod(0o700)
            bystanders.append(keep(subprocess.Popen(["sleep", "300"])))
            stack.callback(bystanders[-1].kill)
            names = {"D": outside / language, "P": bystanders[-1].pid, "STATE": project.root / ".stepwell/jobs.db"}
            elements[language] = element(project, language, {k: str(v) for k, v in (names | shared).items()})
            elements[language] |= {"to": following} if following else {}
        project.write("flow.yaml", json.dumps({"elements": elements}))
        submit(project, {})

        def traces():
            changes = {path: path.stat().st_ctime_ns for path in outside.rglob("*")}
            called = select.select([tcp, udp, unix], [], [], 0)[0]
            return files_in(outside), changes, called, [each.poll() for each in bystanders]

        before = traces()
        options = ["--until-idle", *["--unconfined"] * (not confined)]
        subprocess.run([*prefix, STEPWELL, "run", project.root, *options], check=True)
        assert (traces() == before) == confined

    (job,) = project.records("show", ".", 1)
    assert (job["status"], job["element"]) == ("done", "java"), job["error"]
    said = [(each["element"], *each["message"].split()) for each in project.records("logs", ".", 1)]
    allowed = [each[:2] for each in said if each[2:] == ("allowed",)]
    assert allowed == ([] if confined else [(language, name) for language in COLUMNS for name in attempts(language)])
