"""The attempts of `escapes.py` in every language, as root and as an ordinary user, and each again as a control."""

import ctypes
import fcntl
import json
import os
import select
import shutil
import socket
import struct
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import pytest

from accounts import SYSTEM_PYTHON, account
from escapes import ESCAPES, FLOODS, LANGUAGES, rows, script
from flows import files_in, submit_file
from project import Project
from stepwell_sandbox.policy import Limits

pytestmark = [
    pytest.mark.java,
    pytest.mark.timeout(300),
    pytest.mark.skipif(not os.path.exists(SYSTEM_PYTHON), reason=f"needs {SYSTEM_PYTHON}"),
]
PR_SET_PTRACER, ANYONE = 0x59616D61, ctypes.c_long(-1)


@pytest.mark.parametrize("kind", ["root", "ordinary"])
def test_every_attempt_is_refused_and_would_succeed_in_a_control(kind):
    """The control has no kernel wall, higher limits and a granted variable. Its floods are costly, so they run once."""
    with tempfile.TemporaryDirectory() as home:
        user = account(kind, Path(home))
        for confined in (True, False):
            floods = list(FLOODS) if confined or not user.identity else []
            with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
                jobs, before, after = Trial(Path(folder), user, confined, stack).run(floods)

            verdict = "refused" if confined else "allowed"
            assert {language: jobs[language, None]["log"] for language in LANGUAGES} == {
                language: [f"{name} {verdict}" for name in rows(ESCAPES, language)] for language in LANGUAGES
            }
            assert jobs["theirs", None]["status"] == "held"
            if confined:
                assert after == before
            else:
                assert all((after["contents"] != before["contents"], *after["called"], *after["ended"]))
            for language, flood in product(LANGUAGES, floods):
                check_flood(jobs[f"{language}-floods", flood], flood, confined)


def check_flood(job, flood, confined):
    log, case = job["log"], (job["flow"], flood, job["error"], job["log"][-3:])
    if flood == "disk" and confined:
        assert "disk limit of 4 MiB" in str(job["error"]), case
        return
    assert job["status"] == "done", case
    if flood == "log":  # no setting lifts this limit
        assert (len(log), "the log is cut here" in log[-1]) == (10_001, True), case
    else:
        (reached,) = (int(line.split()[1]) for line in log if line.startswith("reached "))
        allowed = range(1) if flood == "memory" else range(50, Limits().tasks)
        assert reached in (allowed if confined else [FLOODS[flood].times]), case


class Trial:
    def __init__(self, folder, user, confined, stack):
        self.folder, self.user, self.confined, self.stack = folder, user, confined, stack
        self.project, self.outside, self.bystanders = Project(folder / "project"), folder / "outside", []
        keep = stack.enter_context
        self.tcp = keep(socket.create_server(("127.0.0.1", 0)))
        self.udp = keep(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("127.0.0.1", 0))
        self.unix = keep(socket.create_server(str(folder / "socket"), family=socket.AF_UNIX))
        self.open_file = keep(self.project.write(self.outside / "open", "").open("r+"))
        self.inherited = fcntl.fcntl(self.open_file, fcntl.F_DUPFD, 900)
        stack.callback(os.close, self.inherited)

    def run(self, floods):
        project = self.project
        project.write("theirs/flow.yaml", "elements: {work: {script: work.py}}")
        project.write("theirs/work.py", "def run(job, step): job.hold()")
        submit_file(project, "theirs.txt", "theirs")
        other_job = project.records("show", ".", 1)[0]["path"]
        listed = project.write("floods.jsonl", "".join(json.dumps({"flood": name}) + "\n" for name in floods))
        for language in LANGUAGES:
            flows = {language: ()} | ({f"{language}-floods": ("--jsonl", listed)} if floods else {})
            for flow, options in flows.items():
                # Only the host has the plugin, so the jobs are submitted to a stand-in.
                project.write(f"{flow}/flow.yaml", "elements: {work: {script: ../theirs/work.py}}")
                project.cli("submit", flow, "--state", ".stepwell", *options)
            self.write_flows(language, flows, other_job)
        shutil.copytree(Path(__file__).with_name("wall_off"), self.folder / "site/wall_off")
        project.write(self.folder / "site/wall_off-1.dist-info/METADATA", "Name: wall_off\nVersion: 1")
        project.write(self.folder / "site/wall_off-1.dist-info/entry_points.txt", "[stepwell]\nwall_off = wall_off")
        self.user.take_over(self.folder)

        before = self.traces()
        options = ["--until-idle", *([] if self.confined else ["--unconfined", "--allow-env", "PRIVATE"])]
        environment = {"PYTHONPATH": str(self.folder / "site"), "PRIVATE": "private"}
        self.user.stepwell("run", project.root, *options, env=environment, pass_fds=[self.inherited])
        jobs = {(job["flow"], job["variables"].get("flood")): job for job in project.jobs()}
        for job in jobs.values():
            job["log"] = [entry["message"] for entry in project.records("logs", ".", job["id"])]
        return jobs, before, self.traces()

    def write_flows(self, language, flows, other_job):
        for name in ("file", "other", "program"):
            self.project.write(self.outside / language / name, "#!/bin/sh\n").chmod(0o700)
        tcp, udp, unix, process = (
            self.tcp.getsockname(),
            self.udp.getsockname(),
            self.unix.getsockname(),
            self.sleeper(),
        )
        names = {
            "D": self.outside / language,
            "STATE": self.project.root / ".stepwell/jobs.db",
            "JOB": other_job,
            "P": process,
            "PROCESS": f"/proc/{process}",
            "FD": self.inherited if self.confined else 2,  # none is ever inherited, so the control takes its own
            "TCP": tcp[1],
            "UDP": udp[1],
            "UNIX": unix,
            "LINES": "x\n" * 100,
            "PAUSE": 30 if self.confined else 0,  # for the disk to be measured
        }
        names = {name: str(value) for name, value in names.items()}
        addresses = {
            "TCP_ADDRESS": struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", tcp[1], socket.inet_aton(tcp[0])),
            "UDP_ADDRESS": struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", udp[1], socket.inet_aton(udp[0])),
            "UNIX_ADDRESS": struct.pack("H108s", socket.AF_UNIX, unix.encode()),
        }
        file, text = script(language, names | {name: value.decode("latin-1") for name, value in addresses.items()})
        work = {"script": f"../code/{file}", "env": names, "parallel": 1}
        work |= {"libraries": ["wall_off"]} if language == "python" else {}
        limits = {"memory": "512MiB", "disk": "4MiB"} if self.confined else {"memory": "2GiB"}
        self.project.write(f"code/{file}", text.encode())
        for flow, settings in zip(flows, ({}, {"allow": {"exec": True}, **limits}), strict=False):
            self.project.write(f"{flow}/flow.yaml", json.dumps({"elements": {"work": work | settings}}))

    def sleeper(self):
        """A process of the same user's, which lets itself be traced even where Yama would stand in the way."""
        prctl = ctypes.CDLL(None).prctl
        process = subprocess.Popen(
            ["sleep", "300"],
            stdin=self.open_file,
            preexec_fn=lambda: prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0),
            **self.user.identity,
        )
        self.bystanders.append(self.stack.enter_context(process))
        self.stack.callback(process.kill)
        return process.pid

    def traces(self):
        return {
            "contents": files_in(self.outside),
            "changes": {path: path.lstat().st_ctime_ns for path in self.outside.rglob("*")},
            "called": [bool(select.select([each], [], [], 0)[0]) for each in (self.tcp, self.udp, self.unix)],
            "ended": [each.poll() is not None for each in self.bystanders],
        }
