"""Sends by kind of connection, and the removal of what they send."""

from flows import column, files_in, flow, submit, submit_file

ENDS = "".join(f"\n{name}: {{deliver: out/{name}}}" for name in "abc")


def connected(project, connections, body, settings=""):
    flow(project, f"work: {{script: work.py, connections: {connections}, {settings}}}{ENDS}", work=body)


def delivered(project):
    return sorted(files_in(project.root / "out"))


def test_data_and_logs_go_by_level(project):
    connected(
        project,
        "[{to: a, levels: [success, warning]}, {to: b, levels: warning}, {to: c, carries: log, levels: warning}]",
        """
        report = job.create_path_with_extension("log"); step.write_text(report, "report")
        job.send_to_data(int(job.name)); job.send_to_log(int(job.name), report)
        """,
    )
    for level in "123":
        submit_file(project, level)
    assert "no data connection for error" in project.run()[2]["error"]
    assert delivered(project) == ["a/1", "a/2", "b/2", "c/2.log"]


def test_a_script_that_breaks_does_not_pass_its_job_on_as_good_data(project):
    connected(project, "[{to: a, carries: data}]", "1 / 0")
    submit_file(project)
    assert (column(project.run(), "status"), delivered(project)) == (["failed"], [])


def test_filters_take_names_in_any_case_and_the_rest_goes_otherwise(project):
    connections = "[{to: a, include: '*.pdf', exclude: 'draft*'}, {to: b, include: 'x*'}, {to: c, otherwise: true}]"
    connected(project, connections, "job.send_to_filter()")
    for name in ("x.PDF", "y.pdf", "draft.pdf", "z.txt"):
        submit_file(project, name)
    project.run()
    assert delivered(project) == ["a/x.PDF", "a/y.pdf", "b/x.PDF", "c/draft.pdf", "c/z.txt"]


def test_a_send_that_does_not_fit_the_connections_loses_nothing(project):
    connected(project, "[{to: a}, {to: b}]", "job.send_to_single()")
    submit_file(project)
    assert (column(project.run(), "status"), delivered(project)) == (["held"], [])
    assert "2 connections" in project.records("logs", ".", 1)[0]["message"]


def test_a_sent_file_is_deleted_only_in_a_write_grant_and_only_after_success(project):
    outside = project.write("../outside/read/kept", "kept").parents[1]
    for name in ("sent", "failed", "unroutable"):
        project.write(f"../outside/write/{name}", name)
    connected(
        project,
        "[{to: a, name: only}]",
        f"""
        job.send_to_single("{outside}/" + job.get("path"))
        if job.id == 3: raise ValueError
        if job.id == 4: job.send("success", "{outside}/read/kept")
        """,
        f"allow: {{read: {outside}/read, write: {outside}/write}}",
    )
    submit(project, *({"path": path} for path in ("read/kept", "write/sent", "write/failed", "write/unroutable")))
    assert column(project.run(), "status") == ["done", "done", "failed", "failed"]
    assert delivered(project) == ["a/kept", "a/sent"]
    assert sorted(files_in(outside)) == ["read/kept", "write/failed", "write/unroutable"]
