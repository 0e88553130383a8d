import os
import time
from datetime import date

import pytest

RESULT = "scheduler_SOSFileOperations_ResultSet"


@pytest.fixture
def data(live, tmp_path):
    """A folder that jobs may change, and that they know as d:\\data."""
    folder = tmp_path / "data"
    for name, content in {"a.txt": "a", "B.TXT": "b" * 2000, "c.pdf": "ccc", "sub/d.txt": "d"}.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_text(content)
    os.utime(folder / "in/a.txt", (0, time.time() - 7200))
    (folder / "out").mkdir()
    live.write("stepwell.yaml", f"allow: {{write: [{folder}]}}\nworkdir: {folder}\nmap_path: {{'d:\\data': {folder}}}")
    return folder


def run(live, class_name, *orders):
    live.single(f"sos.scheduler.file.JobScheduler{class_name}", "java")
    return live.process(*orders)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_exists_file(live, data):
    (data / f"{date.today():%Y-%m}.log").touch()
    cases = [
        ({"file": "D:\\data\\in\\a.txt"}, "success", "a.txt"),
        ({"file": "in/none"}, "error", ""),
        ({"file": "in/none", "gracious": "all"}, "success", ""),
        ({"file": "in/none", "on_empty_result_set": "success"}, "success", ""),
        ({"file": "out"}, "error", ""),
        ({"file": "[date:yyyy-MM].log"}, "success", f"{date.today():%Y-%m}.log"),
        ({"file": "${dir}/%name%", "dir": "in", "name": "x", "first/name": " c.pdf"}, "error", ""),
        ({"file": "${dir}/%name%", "dir": "in", "name": "x", "first/name": "c.pdf"}, "success", "c.pdf"),
        ({"file": "in", "file_spec": r"\.txt$"}, "success", "B.TXT a.txt"),
        ({"file": "in", "file_spec": r"^\p{Lower}\.txt", "recursive": "ja"}, "success", "B.TXT a.txt d.txt"),
        ({"file": "in", "min_file_age": "01:00"}, "success", "a.txt"),
        ({"file": "in", "max_file_age": "60", "max_file_size": "1KB"}, "success", "c.pdf"),
        ({"file": "in", "min_file_size": "1", "skip_first_files": "2"}, "success", "B.TXT"),
        ({"file": "in", "sort_criteria": "size", "sort_order": "desc"}, "success", "B.TXT c.pdf a.txt"),
        (
            {"file": "in", "raise_error_if_result_set_is": ">", "expected_size_of_result_set": 2},
            "error",
            "B.TXT a.txt c.pdf",
        ),
        (
            {"file": "in/a.txt", "check_steady_state_of_files": "on", "check_steady_state_interval": "0"},
            "success",
            "a.txt",
        ),
    ]
    jobs = run(live, "ExistsFile", *(order for order, _, _ in cases))
    found = [
        (job["element"], " ".join(map(os.path.basename, job["variables"][RESULT].split(";")[:-1]))) for job in jobs
    ]
    assert found == [case[1:] for case in cases]


def test_what_cannot_be_looked_at_is_not_taken_for_missing(live, data):
    orders = (
        {"file": "in/none"},
        {"file": "in"},
        {"file": "/srv/none"},
        {"file": "e:\\x"},
        {"file": "in", "recursive": "?"},
    )
    missing, there, hidden, unmapped, wrong = run(live, "NotExistsFile", *orders)
    assert [job["element"] for job in (missing, there, hidden, unmapped, wrong)] == ["success"] + ["error"] * 4
    assert "--allow-read" in hidden["error"]
    assert "--map-path" in unmapped["error"]
    assert "recursive='?': expected true or false" in wrong["error"]


def test_exists_file_starts_an_order_for_each_file(live, data):
    live.chain(name="each")
    order = {"file": "in", "file_spec": "txt", "create_orders_for_all_files": "true", "order_jobchain_name": "each"}
    _, *added = run(live, "ExistsFile", order)
    assert [(job["name"], job["variables"]["scheduler_file_path"]) for job in added] == [
        (name, f"{data}/in/{name}") for name in ("B.TXT", "a.txt")
    ]


def test_remove_file(live, data):
    orders = {"file": "in", "file_spec": "txt$|sub", "recursive": "true", "remove_dir": "true"}, {"file": "none"}
    assert [job["element"] for job in run(live, "RemoveFile", *orders)] == ["success", "error"]
    assert os.listdir(data / "in") == ["c.pdf"]


def test_copy_file(live, data):
    (data / "out/c.pdf").write_text("old")
    jobs = run(
        live,
        "CopyFile",
        {"source_file": "in/c.pdf", "target_file": "out", "overwrite": "false"},
        {"source_file": "in", "target_file": "new", "recursive": "true", "create_dir": "true", "file_spec": "[ad].txt"},
        {"source_file": "in/a.txt", "target_file": "nowhere/a.txt"},
    )
    assert [job["element"] for job in jobs] == ["error", "success", "error"]
    assert ((data / "out/c.pdf").read_text(), files_in(data / "new")) == ("old", ["a.txt", "sub/d.txt"])


def test_rename_file_never_lets_two_files_become_one(live, data):
    clash, renamed = run(
        live,
        "RenameFile",
        {"file": "in", "replacing": ".+", "replacement": "same"},
        {
            "file": "in",
            "file_spec": "pdf",
            "target_file": "out",
            "replacing": r"(c)\.(pdf)",
            "replacement": "[filename:uppercase];ok",
        },
    )
    assert ("would both become" in clash["error"], renamed["element"]) == (True, "success")
    assert files_in(data) == ["in/B.TXT", "in/a.txt", "in/sub/d.txt", "out/C.PDF.ok"]


def test_file_orders_and_their_sink(live, data):
    live.write("stepwell.yaml", f"allow: {{}}\nmap_path: {{'d:\\data': {data}}}")
    (data / "out/a.txt").write_text("earlier")
    live.job("job", 'grep -q a "$SCHEDULER_PARAM_SCHEDULER_FILE_PATH" && echo "$SCHEDULER_ORDER_ID"', "shell")
    live.chain(
        r'<file_order_source directory="d:\data\in" regex="^[[:lower:]]\." next_state="first"/>',
        'state="passed over" job="job" next_state="error"',
        'state="first" job="job" error_state="error"',
        r'<file_order_sink state="archive" move_to="d:\data\out"/>',
    )
    jobs = live.run()
    assert [(job["name"], job["element"], job["status"]) for job in jobs] == [
        ("a.txt", "archive", "done"),
        ("c.pdf", "error", "done"),
    ]
    assert live.log(jobs[0])[0] == f"{data}/in/a.txt"
    assert [(data / "out" / name).read_text() for name in ("a.txt", "a-2.txt")] == ["a", "earlier"]
    assert (len(live.run()), files_in(data / "in")) == (2, ["B.TXT", "c.pdf", "sub/d.txt"])


def test_simulate_removes_nothing(live, data):
    live.single("sos.scheduler.file.JobSchedulerRemoveFile", "java")
    live.order("chain,o", live.params(file="in/a.txt"))
    assert [(step["outcome"], step["assumed"]) for step in live.simulate()] == [("success", True)]
    assert (data / "in/a.txt").exists()


def test_a_filter_holds_under_the_other_names_that_the_vendor_reads(live, data):
    run(live, "RemoveFile", {"file": "in", "file_specification": "pdf$"}, {"file": "in", "MinFileAge": "3600"})
    assert files_in(data) == ["in/B.TXT", "in/sub/d.txt"]
