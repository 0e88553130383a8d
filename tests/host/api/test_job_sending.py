"""The Job class, rule by rule: outputs, connections, failures and completion."""

import textwrap

import pytest

from flows import column, files_in, flow, stored_files, submit_file, variable
from project import wait_until

WRITE = """
def output(name, content="new"):
    step.write_text(path := job.create_path_with_name(name), content)
    return path
"""


def run(project, body, settings="to: a", files=("job.txt",)):
    """One script in front of the folders a, b and c. Returns the jobs."""
    elements = f"s: {{script: s.py, {settings}}}\n" + "".join(f"{x}: {{deliver: out/{x}}}\n" for x in "abc")
    flow(project, elements, s=WRITE + textwrap.dedent(body))
    for name in files:
        submit_file(project, name, "old")
    return project.run()


def delivered(project):
    return {name: content.decode() for name, content in files_in(project.root / "out").items()}


def log(project, job_id=1):
    return [(entry["level"], entry["message"]) for entry in project.records("logs", ".", job_id)]


def test_a_payload_is_passed_on_by_its_own_path_and_leaves_nothing_behind(project):
    (job,) = run(project, "output('unsent.tmp'); job.send_to_single(job.path)")
    assert (job["status"], delivered(project), stored_files(project)) == ("done", {"a/job.txt": "old"}, {})


def test_each_send_makes_an_output_that_inherits_the_ticket(project):
    body = """
        job.set("order", 7)
        job.send_to_single(output("one.xml", "1"))
        job.send_to_single(output("two.xml", "2"))
        """
    jobs = run(project, body)
    assert delivered(project) == {"a/one.xml": "1", "a/two.xml": "2"}
    assert variable(jobs, "order") == [7] * len(jobs)


def test_each_output_gets_a_prefix_of_its_own(project):
    flow(
        project,
        "s: {script: s.py, to: t}\nt: {script: t.py, to: a}\na: {deliver: out}",
        s="job.send_to_single(job.path); job.send_to_single(job.path)",
        t="job.set('stored as', os.path.basename(job.path))",
    )
    submit_file(project)
    assert sorted(variable(project.run(), "stored as")) == ["_00001_a.txt", "_00002_a.txt"]


@pytest.mark.parametrize("name", ["new.txt", "/some/folder/new.txt", "_0A1B2_new.txt", r"C:\\in\\_0A1B2_new.txt"])
def test_a_name_loses_its_folder_and_prefix(project, name):
    run(project, f"job.send_to_single(job.path, '{name}')")
    assert delivered(project) == {"a/new.txt": "old"}


def test_a_folder_is_sent_whole(project):
    body = """
        folder = job.create_path_with_extension("", True)
        step.write_text(folder + "/page.txt", "1")
        job.send_to_single(folder)
        """
    run(project, body)
    assert delivered(project) == {"a/job/page.txt": "1"}


def test_null_ends_the_job_with_no_output(project):
    (job,) = run(project, "job.send_to_null(job.path)")
    assert (job["status"], delivered(project), stored_files(project)) == ("done", {}, {})


@pytest.mark.parametrize(("grant", "remains"), [("write", []), ("read", ["x.txt"])])
@pytest.mark.parametrize("call", ["send_to_null", "send_to_single"])
def test_a_sent_file_is_deleted_only_inside_a_write_grant(project, call, grant, remains):
    path = project.write("../shared/x.txt", "x").resolve()
    run(project, f"job.{call}('{path}')", f"to: a, allow: {{{grant}: [{path.parent}]}}")
    assert project.names("../shared") == remains
    assert delivered(project) == ({} if call == "send_to_null" else {"a/x.txt": "x"})


def test_a_failure_keeps_the_file_that_was_sent(project):
    path = project.write("../shared/x.txt", "x").resolve()
    run(project, f"job.send_to_single('{path}'); job.fail('no')", f"to: a, allow: {{write: [{path.parent}]}}")
    assert project.names("../shared") == ["x.txt"]


@pytest.mark.parametrize(
    ("call", "settings"),
    [
        ("send_to_single(job.path)", "to: {}"),
        ("send_to_data(2, job.path)", "connections: [{to: a, levels: success}, {to: b, carries: log}]"),
        ("send_to_filter(job.path)", "connections: [{to: a, include: '*.pdf'}]"),
        ("send_to_folder_filter(['x'], job.path)", "connections: [{to: a, folders: y}]"),
    ],
)
def test_with_no_connection_to_take_it_the_job_fails(project, call, settings):
    (job,) = run(project, f"job.{call}", settings)
    assert (job["status"], delivered(project), list(stored_files(project).values())) == ("failed", {}, [b"old"])


@pytest.mark.parametrize(
    ("call", "settings"),
    [
        ("send_to_single(job.path)", "connections: [{to: a}, {to: b}]"),
        ("send_to_single(job.path)", "connections: [{to: a, levels: success}]"),
        ("send_to_data(1, job.path)", "connections: [{to: a}]"),
        ("send_to_log(1, job.path)", "connections: [{to: a, include: '*'}]"),
        ("send_to_filter(job.path)", "connections: [{to: a}]"),
        ("send_to_folder_filter(['x'], job.path)", "connections: [{to: a, include: '*'}]"),
    ],
)
def test_a_send_that_does_not_fit_the_connections_logs_an_error_and_does_nothing(project, call, settings):
    (job,) = run(project, f"job.{call}", settings)
    assert (job["status"], delivered(project)) == ("held", {})
    assert [level for level, message in log(project) if "does nothing" in message] == ["error"]


def test_data_goes_over_every_data_connection_of_its_level(project):
    lights = "[{to: a, levels: [success, warning]}, {to: b, levels: [warning, error]}, {to: c, carries: log}]"
    run(project, "for level in (1, 2, 3): job.send_to_data(level, job.path, f'{level}')", f"connections: {lights}")
    assert sorted(delivered(project)) == ["a/1", "a/2", "b/2", "b/3"]


def test_a_log_goes_over_log_connections_of_its_level_or_is_dropped(project):
    body = """
        job.send_to_data(1, job.path)
        job.send_to_log(1, output("dropped.xml"))
        job.send_to_log(3, output("report.xml"))
        """
    run(project, body, "connections: [{to: a, carries: data}, {to: b, carries: log, levels: error}]")
    assert delivered(project) == {"a/job.txt": "old", "b/report.xml": "new"}


@pytest.mark.parametrize(("model", "wanted"), [("None", "Opaque"), ("'XML'", "XML")])
@pytest.mark.parametrize("log_first", [True, False])
def test_data_with_log_carries_the_log_as_a_dataset(project, model, wanted, log_first):
    sends = ["job.send_to_data(2, job.path)", f"job.send_to_log(2, output('r.xml', '<r/>'), None, {model})"]
    flow(
        project,
        "s: {script: s.py, connections: [{to: t, carries: data_with_log, dataset: Report}]}\n"
        "t: {script: t.py, to: a}\na: {deliver: out}",
        s=WRITE + "\n".join(sorted(sends, reverse=log_first)),
        t="report = job.get_dataset('Report'); job.set('seen', [report.model, step.read_text(report.path)])",
    )
    submit_file(project)
    assert (variable(project.run(), "seen"), project.names("out")) == ([[wanted, "<r/>"]], ["a.txt"])


def test_a_filter_judges_the_name_of_the_output(project):
    filters = (
        "[{to: a, include: ['*.pdf', '*.tif']}, {to: b, include: '*.pdf', exclude: 'draft*'}, {to: c, otherwise: true}]"
    )
    body = "for name in ('x.PDF', 'draft.pdf', 'y.tif', None): job.send_to_filter(job.path, name)"
    run(project, body, f"connections: {filters}")
    assert sorted(delivered(project)) == ["a/draft.pdf", "a/x.PDF", "a/y.tif", "b/x.PDF", "c/job.txt"]


def test_a_folder_filter_judges_the_folder_names_too(project):
    body = """
        job.send_to_folder_filter(["2027", "Rush"], job.path, "1.pdf")
        job.send_to_folder_filter(["2027"], job.path, "2.pdf")
        job.send_to_folder_filter(["Rush"], job.path, "3.txt")
        """
    run(project, body, "connections: [{to: a, folders: rush}, {to: b, exclude_folders: rush, include: '*.pdf'}]")
    assert sorted(delivered(project)) == ["a/1.pdf", "a/3.txt", "b/2.pdf"]


@pytest.mark.parametrize("kind", ["name: x", "levels: error", "carries: log", "include: '*.none'"])
def test_a_chosen_connection_is_taken_whatever_its_type(project, kind):
    body = "job.send_to(next(way for way in step.out_connections if way.element == 'b'), job.path)"
    run(project, body, f"connections: [{{to: a, {kind.replace(': x', ': y')}}}, {{to: b, {kind}}}]")
    assert delivered(project) == {"b/job.txt": "old"}


def test_fail_cancels_earlier_sends_and_later_calls_only_warn(project):
    body = """
        job.send_to_single(output("early.txt"))
        job.fail("no %1", "paper")
        job.send_to_single(job.path); job.send_to_null(job.path); job.fail("second"); job.fail_and_retry("third")
        """
    (job,) = run(project, body)
    assert (job["status"], job["error"], job["attempt"], delivered(project)) == ("failed", "no paper", 1, {})
    assert [level for level, _ in log(project)].count("warning") == 4


def test_a_failed_job_takes_the_error_route_unchanged(project):
    run(project, "job.write_text('half done'); job.fail('no')", "to: {success: a, error: b}")
    assert delivered(project) == {"b/job.txt": "old"}


@pytest.mark.parametrize(("failures", "status"), [(1, "done"), (2, "failed")])
def test_fail_and_retry_gives_one_more_attempt(project, failures, status):
    body = f"""
        job.set("runs", job.get("runs", 0) + 1)
        job.send_to_single(job.path)
        if step.attempt <= {failures}: job.fail_and_retry("busy")
        """
    (job,) = run(project, body)
    assert (job["status"], job["variables"]["runs"], len(delivered(project))) == (status, 2, 2 - failures)


def test_fail_process_halts_the_element_and_keeps_every_job_for_the_next_try(project):
    gate = project.write("../gate/state", "down").resolve()
    body = f"if step.read_text('{gate}') == 'down': job.send_to_single(job.path); job.fail_process('%1 is down', 'FTP')"
    flow(project, f"s: {{script: s.py, to: a, allow: {{read: [{gate.parent}]}}}}\na: {{deliver: out}}", s=body)
    submit_file(project, "1.txt")
    submit_file(project, "2.txt")
    assert "halted for 60 s: FTP is down" in project.cli("run", ".", "--until-idle").output
    assert (column(project.jobs(), "status"), project.names("out")) == (["waiting"] * 2, [])
    gate.write_text("up")
    assert column(project.run(), "status") == ["done"] * 2
    assert project.names("out") == ["1.txt", "2.txt"]


def test_log_takes_a_numbered_level_and_fills_in_its_message(project):
    body = """
        job.log(1, "%1 pages", 2.6); job.log(2, "%12 of %11", "a,b"); job.log(3, "got %1", " x\\ny "); job.log(1, "%1")
        """
    (job,) = run(project, body)
    assert log(project) == [("info", "3 pages"), ("warning", "b of a"), ("error", "got x;y"), ("info", "%1")]
    assert job["status"] == "done"


def test_many_to_one_keeps_the_ticket_of_the_primary_job(project):
    body = """
        job.set("from", job.name)
        if len(waiting := step.held_jobs()) < 2:
            return job.hold()
        waiting[0].send_to_single(output("all.txt", "".join(each.read_text() for each in (*waiting, job))))
        for other in (waiting[1], job):
            other.send_to_null(other.path)
        """
    jobs = run(project, body, files=("1.txt", "2.txt", "3.txt"))
    assert (delivered(project), column(jobs, "status")) == ({"a/all.txt": "oldoldold"}, ["done"] * 3)
    assert [job["variables"] for job in jobs if job["element"] == "a"] == [{"from": "1.txt"}]


def test_no_part_is_discarded_if_the_assembled_job_fails(project):
    body = """
        if not (waiting := step.held_jobs()):
            return job.hold()
        waiting[0].send_to_null(waiting[0].path)
        job.send_to_filter(output("all.txt"))
        """
    jobs = run(project, body, "connections: [{to: a, include: '*.pdf'}]", files=("1.txt", "2.txt"))
    assert column(jobs, "status") == ["held", "failed"]


def test_none_to_any_starts_from_a_blank_ticket(project):
    body = """
        job.set("order", 7); job.job_state = "x"
        new = step.create_job()
        new.set("blank", [new.path, new.job_state, new.private_data_tags])
        new.send_to_single(output("new.txt"))
        step.create_job().set("never", "sent")
        """
    jobs = run(project, body)
    assert column(jobs, "variables") == [{"order": 7}, {"blank": ["", "", []]}]
    assert delivered(project) == {"a/job.txt": "old", "a/new.txt": "new"}


@pytest.mark.parametrize("calls", ["job.set_auto_complete(False); SEND", "SEND; job.set_auto_complete(False)"])
def test_without_auto_completion_a_job_stays_for_that_step_only(project, calls):
    body = f"""
        if job.get("again"):
            return job.send_to_single(job.path, "last.txt")
        job.set("again", True)
        {calls.replace("SEND", "job.send_to_single(job.path, 'first.txt')")}
        """
    assert (run(project, body)[0]["status"], delivered(project)) == ("held", {"a/first.txt": "old"})
    project.cli("retry", ".", 1)
    assert (project.run()[0]["status"], delivered(project)["a/last.txt"]) == ("done", "old")


def test_auto_completion_can_be_turned_on_again_and_does_not_hinder_a_failure(project):
    body = """
        job.set_auto_complete(False)
        job.send_to_single(job.path)
        job.fail("no") if job.name == "bad.txt" else job.set_auto_complete(True)
        """
    assert column(run(project, body, files=("good.txt", "bad.txt")), "status") == ["done", "failed"]


def test_a_waiting_job_arrives_once_and_again_after_a_restart(project):
    jobs = run(project, "job.set('arrivals', job.get('arrivals', 0) + 1); job.hold()", "to: a, arrive_again: true")
    assert (variable(jobs, "arrivals"), variable(project.run(), "arrivals")) == ([1], [2])


def test_a_timer_can_send_a_job_that_waits(project):
    project.write(
        "s.py",
        """
        def run(job, step):
            job.hold()

        def tick(step):
            step.timer_interval = 0.05
            for job in step.held_jobs():
                job.send_to_single(job.path)
        """,
    )
    flow(project, "s: {script: s.py, to: a}\na: {deliver: out}")
    submit_file(project)
    with project.host():
        wait_until(lambda: column(project.jobs(), "status") == ["done"])
    assert project.names("out") == ["a.txt"]


def test_an_entry_point_that_decides_nothing_leaves_the_job_until_it_arrives_again(project):
    project.write(
        "s.js",
        """
        function jobArrived(s, job) {
            if (job.getPrivateData("seen") == "") job.setPrivateData("seen", "once");
            else job.sendToSingle(job.getPath());
        }
        """,
    )
    flow(project, "s: {script: s.js, to: a}\na: {deliver: out}")
    submit_file(project)
    assert [column(project.run(), "status") for _ in range(2)] == [["held"], ["done"]]
