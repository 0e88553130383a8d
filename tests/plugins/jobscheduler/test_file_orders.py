import os
import threading

import pytest

from flows import files_in
from project import wait_until
from stepwell.files import trees
from stepwell.files.durable import remove_unless_changed

FILE = '"$SCHEDULER_PARAM_SCHEDULER_FILE_PATH"'
REMOVE = '<file_order_sink state="sink" remove="yes"/>'


@pytest.fixture
def data(tmp_path):
    for name in ("in", "out", "work"):
        (tmp_path / "data" / name).mkdir(parents=True)
    (tmp_path / "data/in/a.txt").write_text("old")
    return tmp_path / "data"


def chain(live, data, script, *nodes, writable="work"):
    live.write("stepwell.yaml", f"allow: {{write: [{data / writable}]}}\nworkdir: {data}")
    live.job("job", f"cat {FILE} >> work/seen; {script}", "shell")
    live.chain('<file_order_source directory="in"/>', 'state="first" job="job"', *nodes)


def by_rename(data):
    (data / "new").write_text("newer")
    os.replace(data / "new", data / "in/a.txt")


def in_place(data):
    (data / "in/a.txt").write_text("newer")


@pytest.mark.parametrize(
    ("replace", "pause", "sink", "archived"),
    [
        (by_rename, 0, REMOVE, []),
        (by_rename, 2.5, REMOVE, []),  # it settles while the first order is under way
        (in_place, 0, '<file_order_sink state="sink" move_to="out"/>', ["newer"]),
    ],
)
def test_a_file_that_replaces_one_in_process_gets_its_own_order(live, data, replace, pause, sink, archived):
    script = f"[ -e work/go ] && exit; touch work/read; until [ -e work/go ]; do sleep 0.05; done; sleep {pause}"
    chain(live, data, script, sink)

    def sender():
        wait_until((data / "work/read").exists)
        replace(data)
        (data / "work/go").touch()

    (thread := threading.Thread(target=sender)).start()
    jobs = live.run()
    thread.join()
    assert (data / "work/seen").read_text() == "oldnewer"
    assert [(job["element"], job["status"]) for job in jobs] == [("sink", "done")] * 2
    assert "no longer the file" in live.log(jobs[0])[-1]
    assert (os.listdir(data / "in"), [file.read_text() for file in (data / "out").iterdir()]) == ([], archived)


@pytest.mark.parametrize("parameters", [{}, {"file": "in", "file_spec": "txt"}])
def test_remove_file_spares_a_replacement(live, data, parameters):
    chain(live, data, "", 'state="wait" job="job" suspend="yes"', 'state="remove" job="remove"', writable="")
    live.job("remove", "sos.scheduler.file.JobSchedulerRemoveFile", "java", live.params(**parameters))
    (job,) = live.run()
    by_rename(data)
    live.project.cli("retry", "live", job["id"])
    assert [job["status"] for job in live.run()] == ["done", "held"]
    assert (data / "in/a.txt").read_text() == "newer"


def test_remove_file_keeps_what_may_be_a_replacement(live, data):
    """Whoever replaces the file during a job that may write it looks the same as that job."""
    chain(live, data, f"echo newer > work/new; mv work/new {FILE}", 'state="remove" job="remove"', writable="")
    live.job("remove", "sos.scheduler.file.JobSchedulerRemoveFile", "java")
    assert [job["status"] for job in live.run()] == ["done"]
    assert files_in(data / "in") == {".stepwell-changed/a.txt": b"newer\n"}


def test_a_file_that_is_replaced_at_the_last_moment_is_not_removed(data):
    seen = trees.fingerprint(path := str(data / "in/a.txt"))
    by_rename(data)
    assert not remove_unless_changed(path, seen)
    assert files_in(data / "in") == {"a.txt": b"newer"}
    assert remove_unless_changed(path, trees.fingerprint(path))
    assert files_in(data / "in") == {}


@pytest.mark.parametrize(("nodes", "left"), [((REMOVE,), ".stepwell-changed/a.txt"), ((), "a.txt")])
def test_a_job_that_rewrites_its_file_makes_no_second_order(live, data, nodes, left):
    chain(live, data, f"sed -i s/old/edited/ {FILE}", *nodes, writable="")
    assert [job["status"] for job in live.run()] == ["done"]
    assert (len(live.run()), (data / "in" / left).read_text()) == (1, "edited")


def test_the_sink_takes_a_name_that_is_not_utf_8(live, data):
    os.rename(data / "in/a.txt", os.fsencode(data) + b"/in/M\xfcller.txt")
    chain(live, data, "true", '<file_order_sink state="sink" move_to="out"/>')
    assert (len(live.run()), os.listdir(os.fsencode(data / "out"))) == (1, [b"M\xfcller.txt"])
