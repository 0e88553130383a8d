import json
import os
import signal
import subprocess

import pytest

from flows import flow, stored_files, submit_file
from project import STEPWELL, messages, wait_until


def test_a_failed_job_is_replayed_against_the_edited_script_and_left_untouched(project):
    flow(
        project,
        """
        first: {script: first.py, to: second}
        second: {script: second.py, args: {rate: 2}, retry: 1, to: {big: out}}
        out: {deliver: out}
        """,
        "timezone: Asia/Tokyo",
        first="job.set('n', 20); job.set_note('note', 'kept'); step.count('seen'); job.write_text('changed')",
        second="job.set('key', step.key); raise ValueError('bug')",
    )
    submit_file(project, "other.txt")
    submit_file(project)
    jobs, files = project.run(), stored_files(project)
    project.write(
        "second.py",
        """
        def run(job, step):
            print(job.id, job.read_text(), job.get_note("note"), step.count("seen"), step.now.isoformat()[:16])
            job.set("n", job.get("n") * step.argument("rate"))
            job.set("key", step.key)
            job.write_text("again")
            job.send("big")
        """,
    )
    shown = project.cli("try", "--job", ".", 2, "--at", "2030-01-02T03:04", "--out", "../kept").stdout
    assert shown.splitlines() == [
        "info    2 changed kept 3 2030-01-02T03:04",
        "set     n = 40",
        "sent    a.txt to big, kept as ../kept/big/a.txt",
        "success",
    ]
    assert project.read("../kept/big/a.txt") == "again"
    assert (project.jobs(), stored_files(project), project.names("out")) == (jobs, files, [])


def test_a_waiting_job_is_replayed_with_another_script_before_any_host_has_run(project):
    flow(project, "s: {script: s.py, to: out}\nout: {deliver: out}", s="pass")
    submit_file(project, "a.txt", "content", "--var", "a=1")
    project.write("../other.js", 'function run(job) { job.set("text", job.readText()); job.hold(); }')
    result = project.attempt("../other.js", "--job", "flow.yaml", 1, "--var", "b=2")
    assert (result["outcome"], result["variables"]) == ("held", {"a": "1", "b": "2", "text": "content"})
    assert project.jobs()[0]["status"] == "waiting"


def test_a_replay_has_the_datasets_and_warns_of_real_effects(project):
    project.write("../shared/keep", "")
    flow(
        project,
        "a: {script: a.py, to: b}\nb: {script: b.py, allow: {write: ../shared}}",
        a="data = job.create_dataset('XML'); step.write_text(data.path, '<n>7</n>'); job.set_dataset('order', data)",
        b="print(job.get_dataset('order').eval_to_string('/n')); job.hold()",
    )
    submit_file(project)
    project.run()
    shown = project.cli("try", "--job", ".", 1)
    assert shown.stdout.splitlines() == ["info    7", "held"]
    assert "'b' keeps its grants" in shown.stderr


def test_a_timer_does_not_cover_up_a_replayed_failure(project):
    flow(project, "s: {script: s.py}")
    project.write("s.py", "def run(job, step): job.fail('no')\ndef tick(step): print('tick')")
    project.cli("submit", ".")
    result = project.attempt("--job", ".", 1)
    assert (result["outcome"], result["log"]) == ("failed", [])


def test_what_cannot_be_replayed(project):
    flow(project, "s: {script: s.py}", s="pass")
    assert "no job has been here" in project.refusal("try", "--job", ".", 1)
    project.cli("submit", ".")
    project.run()
    assert "job 1 is done" in project.refusal("try", "--job", ".", 1)
    assert "there is no job 2" in project.refusal("try", "--job", ".", 2)
    assert "name a SCRIPT" in project.refusal("try")
    assert "1970 to 2200" in project.refusal("try", "s.py", "--at", "0001-01-01")
    assert "there is no file" in project.refusal("try", "x" * 300 + "/s.py")


def test_at_sets_every_clock(project):
    project.write("m.js", "function before() { console.log(new Date().getFullYear(), Date.now() > 1.9e12); }")
    project.write(
        "s.py",
        "import datetime, time\ndef run(job, step): print(datetime.date.today(), time.strftime('%Y %H'), step.now.day)",
    )
    result = project.succeed("s.py", "--before", "m.js", "--at", "2031-05-06T07:08")
    assert messages(result) == ["2031 true", "2031-05-06 2031 07 6"]


@pytest.mark.java
def test_at_sets_javas_own_clock(project):
    project.write(
        "S.java",
        """
        public class S implements stepwell.Script {
            public void run(stepwell.Job job, stepwell.Step step) {
                var today = java.time.LocalDate.now();
                System.out.printf("%s %tF %s%n", today, new java.util.Date(), step.getNow().getYear());
            }
        }
        """,
    )
    assert messages(project.succeed("S.java", "--at", "2031-05-06T07:08")) == ["2031-05-06 2031-05-06 2031"]


def test_watch_runs_again_on_each_save(project):
    script = project.write("s.py", "import m\ndef run(job, step): job.set('n', [m.N, job.read_text()])")
    file, log = project.write("a.txt", "a"), project.root.parent / "log"

    def latest(count):
        wait_until(lambda: log.read_text().count("\n") >= count, 30)
        result = json.loads(log.read_text().splitlines()[count - 1])
        return result["variables"].get("n") or result["error"]

    with open(log, "w") as out:
        command = [STEPWELL, "try", "s.py", "--file", "a.txt", "--watch", "--json", "--out", "../kept"]
        process = subprocess.Popen(command, cwd=project.root, stdout=out, stderr=subprocess.DEVNULL)
    try:
        assert "there is no module 'm'" in latest(1)
        os.replace(project.write(".new", "N = 1"), project.root / "m.py")
        assert latest(2) == [1, "a"]
        os.replace(project.write(".new", "b"), file)
        assert latest(3) == [1, "b"]
        assert (project.names("../kept/success"), project.read("../kept/success/a.txt")) == (["a.txt"], "b")
        os.replace(project.write(".new", "def ("), script)
        assert latest(4).startswith("s.py:1: SyntaxError")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    finally:
        process.kill()


SECRET = 'pa"ss/wörd 1'


def test_a_secret_reaches_only_its_element_and_is_never_shown_or_stored(project, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    project.write("../key", b"\xef\xbb\xbffrom-a-file\r\n")
    flow(
        project,
        """
        a: {script: a.py, secrets: {token: {env: TOKEN}, key: {file: ../key}}, to: {error: b}}
        b: {script: b.py}
        """,
        a="""
        token = step.secret("token")
        job.set("lengths", [len(token), len(step.secret("key"))])
        print("token", token, step.secret("key"), {"in": token})
        try: job.set("kept", "Bearer " + token)
        except ValueError as error: print(error)
        raise ValueError(token)
        """,
        b="job.set('env', os.environ.get('TOKEN')); step.secret('token')",
    )
    project.cli("submit", ".")
    shown = project.cli("run", ".", "--until-idle").output
    for command in (("jobs", "."), ("show", ".", 1), ("logs", ".", 1)):
        shown += project.cli(*command).output + project.cli(*command, "--json").output
    (job,) = project.jobs()
    assert job["variables"] == {"lengths": [len(SECRET), 11], "env": None}
    assert "no secret 'token'" in job["error"]
    assert "token ******** ********" in shown
    stored = b"".join(path.read_bytes() for path in (project.root / ".stepwell").rglob("*") if path.is_file())
    for part in ("ss/w", "from-a-file"):
        assert part not in shown
        assert part.encode() not in stored


@pytest.mark.parametrize("option", ["TOKEN", "TOKEN=env:TOKEN", "TOKEN=file:key"])
def test_try_takes_a_secret_from_the_environment_or_a_file(project, monkeypatch, option):
    monkeypatch.setenv("TOKEN", SECRET)
    project.write("key", SECRET + "\n")
    project.write("s.js", 'function run(job, step) { const s = step.secret("TOKEN"); console.log(s, s.length); }')
    assert messages(project.succeed("s.js", "--secret", option)) == [f"******** {len(SECRET)}"]


def test_a_secret_on_the_command_line_is_refused_and_not_repeated(project):
    project.write("s.py", "def run(job, step): pass")
    assert "hunter2" not in project.refusal("try", "s.py", "--secret", "token=hunter2")
    assert "NO_SUCH is not set" in project.refusal("try", "s.py", "--secret", "token=env:NO_SUCH")


def test_a_secret_is_masked_as_bytes_as_ascii_json_and_in_a_url_and_is_no_tag(project, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    project.write(
        "s.py",
        """
        import json, urllib.parse
        def run(job, step):
            token = step.secret("TOKEN")
            print(token.encode(), json.dumps(token), urllib.parse.quote(token))
            job.set_dataset(token, job.create_dataset("Opaque"))
        """,
    )
    result = project.attempt("s.py", "--secret", "TOKEN")
    assert messages(result) == ["b'********' \"********\" ********"]
    assert "s.py:5: ValueError: cannot set 'the dataset's tag': it holds a secret" in result["error"]


def test_each_output_shows_the_variables_in_which_it_differs(project):
    project.write("s.py", "def run(job, step):\n  for who in 'ab': job.set('who', who); job.send()")
    assert project.cli("try", "s.py").stdout.splitlines() == [
        'set     who = "a"',
        *["sent    the job to success"] * 2,
        '        with who = "b"',
        "success",
    ]


@pytest.mark.parametrize(
    ("code", "advice"), [("job.writeText('a')", "createPathWithName"), ("fetch('a')", "this is not Node.js")]
)
def test_a_beginners_mistake_names_the_way_out(project, code, advice):
    project.write("s.js", f"function run(job) {{ {code}; }}")
    error = project.attempt("s.js")["error"]
    assert error.startswith("s.js:1: ")
    assert advice in error
