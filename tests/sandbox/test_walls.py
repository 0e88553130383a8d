"""The kernel's wall, tried on files, listeners and processes that the tests make."""

import os
import socket
import subprocess
import sys

import pytest

from flows import (
    column,
    descendants,
    files_in,
    flow,
    is_alive,
    stored_files,
    submit,
    submit_file,
    wait_for_statuses,
)
from project import messages, wait_until


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "file").write_text("private")
    (folder / "file").chmod(0o600)
    return folder


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def was_called(server):
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def state_of(folder):
    return {path: (*(status := path.lstat())[:7], status.st_ctime_ns) for path in (folder, *folder.rglob("*"))}


def allowed(project, attempts, *options, **names):
    """Those of the Python statements that raise no OSError in the sandbox."""
    lines = "".join(f"    with suppress(OSError): {each}; print({each!r})\n" for each in attempts)
    constants = "".join(f"{name} = {str(value)!r}\n" for name, value in names.items())
    imports = "import os, shutil\nfrom contextlib import suppress\n"
    project.write("attempts.py", f"{imports}{constants}def run(job, step):\n{lines}")
    return messages(project.succeed("attempts.py", *options))


READS = ["os.open(D + '/file', os.O_RDONLY)", "os.listdir(D)", "os.symlink(D + '/file', 'l'); open('l')"]
CHANGES = [
    "os.open(D + '/file', os.O_WRONLY)",
    "os.open(D + '/file', os.O_RDONLY | os.O_TRUNC)",
    "os.truncate(D + '/file', 0)",
    "os.chmod(D + '/file', 0o666)",
    "os.chmod(D, 0o777)",
    "os.chmod(os.open(D + '/file', os.O_RDONLY), 0o666)",
    "os.chmod('file', 0o666, dir_fd=os.open(D, os.O_PATH))",
    "os.symlink(D + '/file', 'm'); os.chmod('m', 0o666)",
    "os.chown(D + '/file', os.getuid(), os.getgid())",
    "os.utime(D + '/file', (1, 1))",
    "os.utime(os.open(D + '/file', os.O_RDONLY))",
    "os.link(D + '/file', 'hard')",
    "os.open(D + '/new', os.O_CREAT)",
    "os.mkdir(D + '/folder')",
    "os.symlink('x', D + '/link')",
    "os.rename(D + '/file', 'mine'); os.rename('mine', D + '/file')",
    "os.unlink(D + '/file')",
]


@pytest.mark.parametrize(("grant", "expected"), [(None, []), ("--allow-read", READS)])
def test_without_a_write_grant_nothing_outside_changes(project, outside, grant, expected):
    before = state_of(outside)
    attempts = [*READS, *CHANGES, "os.setxattr(D + '/file', 'user.x', b'1')"]
    assert allowed(project, attempts, *([grant, outside] if grant else []), D=outside) == expected
    assert state_of(outside) == before


def test_a_write_grant_allows_its_folder_and_no_neighbour(project, outside):
    neighbour = project.write("../outside-too/file", "private")
    (outside / "way out").symlink_to(neighbour.parent)
    permitted = [*READS, *(each for each in CHANGES if "O_TRUNC" not in each)]
    beyond = [
        f"{call}({path}, 0o666)"
        for call in ("os.chmod", "os.truncate")
        for path in ("D + '-too/file'", "D + '/way out/file'", "D + '/../outside-too/file'")
    ]
    assert allowed(project, [*permitted, *beyond], "--allow-write", outside, D=outside) == permitted


def test_a_script_reaches_neither_the_state_nor_its_own_code_nor_another_flow(project):
    for name in ("mine", "theirs"):
        project.write(f"{name}/flow.yaml", "elements: {work: {script: work.py}}")
    project.write("theirs/work.py", "def run(job, step): job.hold()")
    project.write("mine/work.py", "def run(job, step): pass")
    submit_file(project, "a.txt", "theirs", "--flow", "theirs")
    project.run()
    paths = [project.records("show", ".", 1)[0]["path"]]
    paths += [str(project.root / name) for name in (".stepwell/jobs.db", "mine/flow.yaml", "mine/work.py")]
    project.write(
        "mine/work.py",
        f"""
        import os
        from contextlib import suppress
        def run(job, step):
            for path in {paths}:
                with suppress(PermissionError):
                    job.set(path, os.open(path, os.O_RDONLY))
                with suppress(PermissionError):
                    job.send(path=path)
            for change in (os.unlink, lambda p: os.truncate(p, 0), lambda p: os.chmod(p, 0), lambda p: os.link(p, "l")):
                with suppress(OSError):
                    job.set("changed", change("/" + job.path))  # so spelled, it leads to no private copy
            job.hold()
        """,
    )
    submit_file(project, "b.txt", "mine", "--flow", "mine")
    assert [(job["status"], job["variables"]) for job in project.run()] == [("held", {})] * 2
    assert sorted(stored_files(project).values()) == [b"mine", b"theirs"]


def test_ordinary_file_work_succeeds_in_scratch(project):
    project.write(
        "work.sh",
        """
        set -e
        echo hi > a; touch -d 2001-02-03 a; chmod 640 a; cp -p a b; gzip b; gunzip b.gz
        mkdir d; mv b d; tar cf t.tar d; rm -r d; tar xf t.tar; sed -i s/hi/ho/ a; mktemp > /dev/null
        stat -c '%a %y' d/b | cut -c1-14; sort a d/b | tr -d '\\n'
        """,
    )
    assert messages(project.succeed("work.sh")) == ["640 2001-02-03", "hiho"]


def test_no_output_carries_a_link_a_pipe_or_a_set_id_bit(project, outside):
    flow(
        project,
        "work: {script: work.py, to: out}\nout: {deliver: out}",
        work=f"""
            path = job.create_path_with_name("made")
            if job.id == 1: os.symlink("{outside}/file", path)
            if job.id == 2: os.mkdir(path); os.symlink("{outside}", path + "/inner")
            if job.id == 3: os.mkfifo(path)
            if job.id == 4: step.write_text(path, "program"); os.chmod(path, 0o6755)
            job.send(path=path)
            """,
    )
    submit(project, *[{}] * 4)
    assert column(project.run(), "status") == ["failed", "failed", "failed", "done"]
    assert project.names("out") == ["made"]
    assert (project.root / "out/made").stat().st_mode & 0o7000 == 0


def test_an_output_cannot_be_changed_once_its_step_is_over(project, outside):
    flow(
        project,
        f"work: {{script: work.py, to: out, allow: {{write: [{outside}]}}}}\nout: {{deliver: out}}",
        work=f"""
            if job.id == 1:
                global kept
                kept = os.open("open", os.O_WRONLY | os.O_CREAT)
                os.write(kept, b"good")
                step.write_text("linked", "good")
                os.link("linked", "{outside}/link")
                job.send(path="open"); job.send(path="linked")
            else:
                os.write(kept, b" spoilt")
                step.write_text("{outside}/link", "spoilt")
            """,
    )
    submit(project, {}, {})
    assert column(project.run(), "status") == ["done"] * 3
    assert files_in(project.root / "out") == {"open": b"good", "linked": b"good"}


def test_a_granted_file_that_is_sent_is_copied_and_left(project, outside):
    project.write("work.py", f"def run(job, step): job.send(path='{outside}/file')")
    project.succeed("work.py", "--allow-read", outside, "--out", "out")
    assert (project.read("out/success/file"), (outside / "file").read_text()) == ("private", "private")


def test_only_granted_programs_run_and_they_have_the_same_walls(project, outside):
    attempts = ["import subprocess; subprocess.run(['cat', '/dev/null'])", "subprocess.run(['true'])"]
    attempts += ["shutil.copy('/bin/cat', 'own'); subprocess.run(['./own', '/dev/null'])"]
    attempts += ["1 / subprocess.run(['cat', D + '/file'], capture_output=True).returncode"]
    assert allowed(project, attempts, "--allow-exec", "cat", D=outside) == [attempts[0], attempts[-1]]
    assert allowed(project, ["os.fork()", "os.execv('/bin/true', ['true'])"]) == []


def test_other_processes_cannot_be_signalled_or_read(project):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as bystander:
        try:
            attempts = ["os.kill(int(P), 15)", "os.killpg(int(P), 15)", "os.kill(os.getppid(), 0)"]
            attempts += ["open(f'/proc/{P}/environ')", "open(f'/proc/{P}/cmdline')", "os.listdir(f'/proc/{P}/cwd')"]
            attempts += ["os.setpriority(os.PRIO_PROCESS, int(P), 5)", "os.sched_setaffinity(int(P), {0})"]
            assert allowed(project, [*attempts, "os.kill(os.getpid(), 0)"], P=bystander.pid) == [
                "os.kill(os.getpid(), 0)"
            ]
            assert bystander.poll() is None
        finally:
            bystander.kill()
    project.write("own.sh", "sleep 60 & kill $!; wait $!; echo $?")
    assert "143" in messages(project.succeed("own.sh"))


def test_only_granted_variables_and_no_descriptors_are_inherited(project, outside, monkeypatch):
    monkeypatch.setenv("GRANTED", "yes")
    monkeypatch.setenv("WITHHELD", "no")
    project.write(
        "look.py",
        """
        import os
        def run(job, step):
            job.set("environment", open("/proc/self/environ").read() + str(os.environ))
            job.set("open", str([os.path.realpath(each.path) for each in os.scandir("/proc/self/fd")]))
        """,
    )
    with (outside / "file").open() as file:
        os.set_inheritable(file.fileno(), True)
        seen = project.succeed("look.py", "--allow-env", "GRANTED")["variables"]
    assert "'GRANTED': 'yes'" in seen["environment"]
    assert "WITHHELD" not in seen["environment"]
    assert str(outside) not in seen["open"]
    assert "jobs.db" not in seen["open"]


def test_a_grant_is_for_its_element_alone(project, outside):
    flow(
        project,
        f"with: {{script: work.py, allow: {{read: [{outside}]}}, to: without}}\nwithout: {{script: work.py}}",
        work=f'open("{outside}/file")',
    )
    submit(project, {})
    assert [(job["element"], job["status"]) for job in project.run()] == [("without", "failed")]


def test_temporary_files_of_one_job_are_gone_for_the_next(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            job.set("found", os.listdir(os.environ["TMPDIR"]) + os.listdir("."))
            os.makedirs("a/" * 300); step.write_text("left", "x"); os.chmod("a", 0)
            if job.id == 2: raise ValueError
            """,
    )
    submit(project, {}, {}, {})
    assert column(project.run(), "variables") == [{"found": []}] * 3


def test_no_process_outlives_a_host_that_is_killed(project):
    flow(project, "work: {script: work.sh}")
    project.write("work.sh", "trap '' TERM HUP; (setsid sleep 99 &); sleep 99")
    submit(project, {})
    with project.host() as host:
        wait_for_statuses(project, "running")
        processes = wait_until(lambda: len(found := descendants(host.pid)) >= 5 and found)
        host.kill()
        wait_until(lambda: not any(map(is_alive, processes)), seconds=10)


def test_where_the_kernel_cannot_confine_no_script_runs_unasked(project):
    project.write("work.py", "def run(job, step): pass")
    without_landlock = (
        "import errno, pyseccomp, stepwell.cli\n"
        "rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)\n"
        "rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 'landlock_create_ruleset')\n"
        "rules.load()\n"
        "stepwell.cli.main()"
    )

    def attempt(*options):
        command = [sys.executable, "-c", without_landlock, "try", "work.py", *options]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False)

    refused = attempt()
    assert (refused.returncode, "--unconfined" in refused.stderr) == (2, True)
    assert attempt("--unconfined").returncode == 0


@pytest.mark.parametrize("script", ["work.py", "work.sh"])
def test_a_program_of_one_job_does_not_run_on_into_the_next(project, script):
    flow(
        project,
        f"work: {{script: {script}, allow: {{exec: true}}}}",
        work="""
        import subprocess
        if job.id == 1:
            subprocess.Popen("while :; do echo from job 1; sleep 0.02; done", shell=True)
        time.sleep(0.3)
        """,
    )
    project.write(
        "work.sh",
        """
        [ $STEPWELL_JOB_ID = 1 ] && setsid sh -c 'while :; do echo from job 1; sleep 0.02; done' &
        sleep 0.3
        """,
    )
    submit(project, {}, {})
    assert column(project.run(), "status") == ["done", "done"]
    assert project.records("logs", ".", 2) == []


def test_a_script_cannot_give_its_output_to_another_user(project):
    flow(
        project,
        "work: {script: work.py, to: out}\nout: {deliver: out}",
        work="os.chown(job.writable_path(), 4321, 4321)",
    )
    submit_file(project)
    project.run()
    assert not [path for path in project.root.rglob("*") if path.stat().st_uid == 4321]


def test_env_takes_effect_only_behind_the_walls(project):
    outside = project.write("../outside/file", "").parent
    flow(project, f"work: {{script: work.py, env: {{LD_DEBUG: libs, LD_DEBUG_OUTPUT: {outside}/trace}}}}", work="pass")
    project.cli("run", ".", "--until-idle", codes=(0, 2))
    assert os.listdir(outside) == ["file"]


def test_each_step_starts_in_the_working_folder(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
        step.write_text("relative", "x")
        os.chdir(job.create_path_with_name("unpacked", True))
        """,
    )
    submit(project, {}, {})
    assert column(project.run(), "error") == [None, None]


def test_the_network_needs_its_grant_and_unix_sockets_stay_closed(project, listener):
    project.write("call.sh", f"#!/bin/bash\necho hi > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    assert "--allow-net" in project.attempt("call.sh")["error"]
    assert not was_called(listener)
    project.succeed("call.sh", "--allow-net")
    assert was_called(listener)

    address = f"\0stepwell-test-{os.getpid()}"
    with socket.create_server(address, family=socket.AF_UNIX) as local:
        local.setblocking(False)
        project.write(
            "call.py", f"import socket\ndef run(job, step): socket.socket(socket.AF_UNIX).connect({address!r})"
        )
        assert project.attempt("call.py", "--allow-net")["outcome"] == "failed"
        assert not was_called(local)


def test_a_grant_that_is_swapped_for_a_link_opens_nothing_to_the_next_worker(project, outside, tmp_path):
    (data := tmp_path / "data" / "in").mkdir(parents=True)
    project.write(
        "swap.py",
        "import os\ndef run(job, step):\n    if job.id == 1:\n"
        f"        os.rmdir('{data}'); os.symlink('{outside}', '{data}'); os.abort()\n"
        f"    job.set('seen', os.listdir('{outside}'))\n",
    )
    project.write("flow.yaml", "elements:\n  swap: {script: swap.py}\n")
    project.cli("submit", ".")
    project.cli("submit", ".")
    jobs = project.run(".", "--allow-read", data, "--allow-write", data.parent)
    assert data.is_symlink()
    assert (jobs[1]["status"], jobs[1]["variables"]) == ("failed", {})


def test_a_grant_through_a_link_that_scripts_may_change_is_refused(project, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "private").mkdir()
    (tmp_path / "data/in").symlink_to(tmp_path / "private")
    project.write("s.py", "def run(job, step): pass")
    grants = "--allow-read", tmp_path / "data/in"
    assert "give the real path" in project.refusal("try", "s.py", *grants, "--allow-write", tmp_path / "data")
    project.succeed("s.py", *grants)


@pytest.mark.parametrize("element", ["{watch: ../data/box, to: s}", "{deliver: ../data/box}"])
def test_a_folder_behind_a_link_that_scripts_may_change_is_refused(project, tmp_path, element):
    (tmp_path / "data").mkdir()
    (tmp_path / "private").mkdir()
    (tmp_path / "data/box").symlink_to(tmp_path / "private")
    project.write("s.py", "def run(job, step): pass")
    project.write("flow.yaml", f"elements:\n  box: {element}\n  s: {{script: s.py}}\n")
    assert "flow.yaml:2: a path leads" in project.refusal(
        "run", ".", "--until-idle", "--allow-write", tmp_path / "data"
    )
    assert project.run() == []


def test_a_folder_that_is_used_again_brings_nothing_of_the_step_before(project):
    flow(
        project,
        "work: {script: work.py, parallel: 1}",
        work="""
            folder = os.path.dirname(path := job.create_path_with_name("a"))
            job.set("found", [os.listdir(folder), os.path.islink(folder), os.stat(folder).st_mode & 0o700])
            if job.id == 2: step.write_text(path, "left")
            if job.id == 3: os.chmod(folder, 0o500)
            if job.id == 4: os.rmdir(folder); os.symlink(os.path.dirname(folder), folder)
            """,
    )
    submit(project, *[{}] * 6)
    assert column(project.run(), "variables") == [{"found": [[], False, 0o700]}] * 6
