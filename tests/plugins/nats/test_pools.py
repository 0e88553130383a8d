import json
import os
import subprocess

import pytest

from cluster import marks, write_flow
from project import frozen, wait_until

COUNTS = 'def run(job, step):\n    job.set("n", job.get("n", 0) + 1)\n'
GLANCES = """<job order="yes"><script language="javascript">
function spooler_process() { spooler_log.info("queued " + spooler_job.order_queue.length); return true; }
</script></job>"""


def pooled(script, **settings):
    return {"script": script, "pool": "heavy", **settings}


def submit(project, count):
    project.cli("submit", ".", "--jsonl", project.write("jobs.jsonl", "{}\n" * count))


def test_only_the_pools_elements_leave_the_host_and_they_share_one_slot(project, staffed):
    project.write("where.sh", 'echo "$HOME"\n')
    write_flow(project, a=pooled("where.sh", to="b"), b={"script": "where.sh", "to": "c"}, c=pooled("where.sh"))
    submit(project, 5)
    events = project.records("run", ".", "--until-idle", "--nats", staffed.url)
    places = {
        (event["element"], line["message"].startswith(str(staffed.folder))) for event in events for line in event["log"]
    }
    assert places == {("a", True), ("b", False), ("c", True)}
    assert [job["status"] for job in project.jobs()] == ["done"] * 5


def test_jobs_wait_for_a_worker_and_the_host_says_why(project, cluster):
    project.write("count.py", COUNTS)
    write_flow(project, count=pooled("count.py"))
    submit(project, 300)
    with project.host(".", "--nats", cluster.url):
        (problem,) = wait_until(lambda: marks(project, "problem"))
        assert (
            f"no worker in pool 'heavy'; start one with `stepwell worker --nats {cluster.url} --pool heavy`" in problem
        )
        assert {job["status"] for job in project.jobs()} == {"waiting"}
        assert "no worker in pool 'heavy'" in project.cli("status", ".", codes=(0, 1)).output
        cluster.worker("late", slots=2)
        wait_until(lambda: all(job["status"] == "done" for job in project.jobs()))
        assert "late" in project.cli("status", ".").output
        (listed,) = json.loads(project.cli("status", ".", "--json").stdout)["workers"]
        assert (listed["name"], listed["pool"], listed["slots"]) == ("late", "heavy", 2)
        assert not marks(project, "problem")
    assert [job["variables"] for job in project.jobs()] == [{"n": 1}] * 300


def test_a_host_with_no_job_is_idle_without_a_worker(project, staffed):
    project.write("count.py", COUNTS)
    write_flow(project, count=pooled("count.py", pool="empty", allow={"read": "/only/on/workers"}))
    assert project.run(".", "--nats", staffed.url) == []


def test_a_pool_needs_a_server_to_run_but_not_to_be_checked(project):
    project.write("count.py", COUNTS)
    project.write("flow.yaml", "elements:\n  count: {script: count.py, pool: heavy}\n")
    assert "flow.yaml:2: this element runs in pool 'heavy'" in project.refusal("run", ".", "--until-idle")
    project.cli("check", ".")
    project.write("flow.yaml", "elements:\n  count: {script: count.py, pool: a.>}\n")
    assert "a pool's name has" in project.refusal("run", ".", "--until-idle")


def test_a_broken_script_is_refused_at_the_start(project, staffed):
    project.write("broken.py", "def run(job, step:\n")
    write_flow(project, work=pooled("broken.py"))
    assert "broken.py:1" in project.refusal("run", ".", "--until-idle", "--nats", staffed.url)


def test_a_worker_declines_what_it_does_not_allow_and_another_takes_it(project, cluster, tmp_path):
    (allowed := tmp_path / "allowed").mkdir()
    (wanted := tmp_path / "wanted").mkdir()
    project.write("write.sh", f"echo x >> {wanted}/file\n")
    write_flow(project, work=pooled("write.sh", allow={"write": str(wanted), "net": True}))
    submit(project, 3)
    cluster.worker("strict", "--allow-write", allowed, "--allow-read", wanted)
    with project.host(".", "--nats", cluster.url, "--until-idle") as host:
        (problem,) = wait_until(lambda: marks(project, "problem"))
        assert f"worker strict declines: it was started without --allow-write {wanted} --allow-net" in problem
        assert not os.listdir(wanted)
        cluster.worker("lenient", "--allow-write", wanted, "--allow-net")
        assert host.wait(30) == 0
    assert (wanted / "file").read_text() == "x\n" * 3


def test_what_a_worker_allows_is_not_granted_unasked(project, staffed):
    project.write("write.sh", f"echo x > {staffed.granted}/unasked\n")
    write_flow(project, work=pooled("write.sh"))
    submit(project, 1)
    assert project.run(".", "--nats", staffed.url)[0]["status"] == "failed"
    assert not (staffed.granted / "unasked").exists()


def test_secrets_reach_the_script_and_no_disk(project, staffed, monkeypatch):
    monkeypatch.setenv("TOKEN", secret := "s3cret-of-the-host")
    project.write("use.py", 'def run(job, step):\n    print(token := step.secret("t"))\n    job.set("n", len(token))\n')
    write_flow(project, work=pooled("use.py", secrets={"t": {"env": "TOKEN"}}))
    submit(project, 1)
    assert project.run(".", "--nats", staffed.url)[0]["variables"] == {"n": len(secret)}
    assert "********" in project.cli("logs", ".", 1).output
    files = (path for folder in (staffed.folder, project.root) for path in folder.rglob("*") if path.is_file())
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_content_travels_once_and_leaves_nothing_behind(project, staffed):
    content = os.urandom(9 << 20)
    project.write("size.py", 'def run(job, step):\n    job.set("size", len(open(job.path, "rb").read()))\n')
    write_flow(project, a=pooled("size.py", to="b"), b=pooled("size.py", to="out"), out={"deliver": "out"})
    project.cli("submit", ".", project.write("one", content), project.write("two", content))
    before = staffed.bytes_in()
    assert [job["variables"]["size"] for job in project.run(".", "--nats", staffed.url)] == [len(content)] * 2
    assert len(content) < staffed.bytes_in() - before < 1.1 * len(content)
    assert staffed.streams() == {"STEPWELL": 0}
    assert not list((staffed.folder / "one").glob("*/*/payloads/*/*"))


def test_a_folder_comes_back_with_its_odd_names_empty_parts_and_times(project, staffed):
    odd = project.write("order/" + os.fsdecode(b"M\xfcller \n.txt"), b"")
    (project.root / "order/empty").mkdir()
    os.utime(odd, (1e9, 1e9))
    project.write("add.py", 'def run(job, step):\n    step.write_text(job.writable_path() + "/new", "new")\n')
    write_flow(project, work=pooled("add.py", to="out"), out={"deliver": "out"})
    project.cli("submit", ".", "order")
    project.run(".", "--nats", staffed.url)
    assert project.names("out/order") == sorted([odd.name, "empty", "new"])
    assert (project.root / "out/order" / odd.name).stat().st_mtime == 1e9


def test_a_link_among_the_outputs_fails_the_step_as_it_does_at_home(project, staffed):
    project.write("link.sh", 'ln -s /etc/passwd "$STEPWELL_JOB_PATH/link"\n')
    write_flow(project, work=pooled("link.sh", to="out"), out={"deliver": "out"})
    project.write("order/a", "a")
    project.cli("submit", ".", "order")
    assert "'link' in it is a link" in project.run(".", "--nats", staffed.url)[0]["error"]
    assert project.names("out") == []


def test_a_file_that_is_watched_by_reference_travels_too(project, staffed):
    project.write("in/a.txt", "content")
    project.write("read.py", 'def run(job, step):\n    job.set("text", job.read_text())\n')
    write_flow(project, inbox={"watch": "in", "leave": True, "settle": "0s", "to": "work"}, work=pooled("read.py"))
    assert project.run(".", "--nats", staffed.url)[0]["variables"]["text"] == "content"


def test_a_watched_file_is_not_fetched_through_a_link_that_leads_out(project, cluster):
    project.write("in/a.txt", "content")
    project.write("private/a.txt", "private")
    project.write("read.py", 'def run(job, step):\n    job.set("text", job.read_text())\n')
    write_flow(project, inbox={"watch": "in", "leave": True, "settle": "0s", "to": "work"}, work=pooled("read.py"))
    with project.host(".", "--nats", cluster.url) as host:
        wait_until(project.jobs)
        with frozen(host):  # or it would make the folder again
            (project.root / "in").rename(project.root / "was-in")
            (project.root / "in").symlink_to("private")
        cluster.worker("one")
        wait_until(lambda: project.jobs()[0]["status"] in ("done", "failed"))
    job = project.jobs()[0]
    assert (job["status"], job["variables"].get("text")) == ("failed", None)


def test_a_script_whose_globals_persist_keeps_its_sandbox_but_not_the_slot(project, staffed):
    project.write(
        "serial.js", "var n = 0;\nfunction spooler_process() { spooler_log.info('n=' + ++n); return true; }\n"
    )
    project.write("count.py", COUNTS)
    write_flow(project, serial=pooled("serial.js", to="other"), other=pooled("count.py"))
    with project.host(".", "--nats", staffed.url) as host:
        for job in (1, 2):
            submit(project, 1)
            wait_until(lambda: project.jobs()[-1]["status"] == "done")
            assert f"n={job}" in project.cli("logs", ".", job).output
        host.terminate()
        assert host.wait(30) == 0


def test_a_timer_fires_in_the_pool(project, staffed):
    project.write("tick.py", f'def tick(step):\n    step.write_text("{staffed.granted}/tick", "ticked")\n')
    write_flow(project, work=pooled("tick.py", allow={"write": str(staffed.granted)}))
    project.run(".", "--nats", staffed.url)
    assert (staffed.granted / "tick").read_text() == "ticked"


def test_a_crash_is_charged_to_its_own_job(project, staffed):
    project.write("crash.py", "def run(job, step):\n    if job.id == 30:\n        pow(7, 10**10)\n")
    write_flow(project, work=pooled("crash.py", timeout="0.2s"))
    submit(project, 60)
    assert [job["id"] for job in project.run(".", "--nats", staffed.url) if job["status"] != "done"] == [30]


@pytest.mark.java
def test_jars_travel(project, cluster, tmp_path):
    source = "public class Hi implements stepwell.Script { public void run(stepwell.Job j, stepwell.Step s) {"
    project.write("src/Hi.java", source + ' j.set("from", Hi.class.getResource("Hi.class").toString()); } }')
    api = project.cli("classpath").output.strip()
    for command in (
        ["javac", "-cp", api, "-d", "classes", "src/Hi.java"],
        ["jar", "cf", "hi.jar", "-C", "classes", "."],
    ):
        subprocess.run(command, cwd=project.root, check=True)
    write_flow(project, work={"class": "Hi", "classpath": "hi.jar", "pool": "heavy"})
    submit(project, 1)
    cluster.worker("bare", env={"XDG_CACHE_HOME": str(tmp_path / "empty")})
    origin = project.run(".", "--nats", cluster.url)[0]["variables"]["from"]
    assert origin.startswith(f"jar:file:{cluster.folder}/bare/")
    assert origin.endswith("/hi.jar!/Hi.class")


def test_a_watched_folder_that_the_worker_shares_is_used_in_place(project, staffed):
    (watched := staffed.granted / "in").mkdir()
    (watched / "a.txt").write_text("content")
    project.write("read.py", 'def run(job, step):\n    job.set("seen", [job.path, job.read_text()])\n')
    inbox = {"watch": str(watched), "leave": True, "settle": "0s", "to": "work"}
    write_flow(project, inbox=inbox, work=pooled("read.py"))
    assert project.run(".", "--nats", staffed.url)[0]["variables"]["seen"] == [f"{watched}/a.txt", "content"]


def test_a_glance_at_the_host_is_relayed(project, staffed):
    project.write("work.job.xml", GLANCES)
    project.write("chain.job_chain.xml", '<job_chain><job_chain_node state="a" job="work"/></job_chain>')
    project.write("stepwell.yaml", "allow: {}\npool: heavy\n")
    submit(project, 1)
    assert project.run(".", "--nats", staffed.url)[0]["status"] == "done"
    assert "queued 1" in project.cli("logs", ".", 1).output
