"""The Job class, rule by rule: its file, ticket, datasets, family, trail and fonts."""

import os

import pytest

from flows import column, files_in, flow, stored_files, submit, submit_file, variable
from print_files import FORMATS, sample
from project import messages
from stepwell.metadata.dataset import Dataset

TWO_STEPS = "s: {script: s.py, to: t}\nt: {script: t.py, to: out}\nout: {deliver: out}"
ORDER = "data = job.create_dataset('XML'); step.write_text(data.path, '<n>7</n>'); job.set_dataset('Order', data)\n"
TICKET = """[job.hierarchy_path, job.email_addresses, job.email_body, job.job_state, job.user_name,
    job.get_private_data("tag"), job.private_data_tags, job.priority]"""


def attempt(project, body, file="a.txt", *options):
    flow(project, "s: {script: s.py}", s=body)
    if not (project.root / file).exists():
        project.write(file, "old")
    return project.attempt("s.py", "--file", file, *options)


def seen(project, expression, file="a.txt", before=""):
    result = attempt(project, f"{before}\njob.set('seen', {expression})", file)
    assert result["outcome"] == "success", result["error"]
    return result["variables"]["seen"]


def through_two_steps(project, first, second, name="a.txt", content="old", top=""):
    flow(project, TWO_STEPS, top, s=first, t=second)
    submit_file(project, name, content)
    jobs = project.run()
    assert column(jobs, "error") == [None] * len(jobs)
    return jobs


def test_the_path_is_absolute_and_has_the_prefix_which_the_name_lacks(project):
    path, prefix, name = seen(project, "[job.path, job.unique_name_prefix, job.name]")
    assert (os.path.isabs(path), os.path.basename(path), len(prefix), name) == (True, f"_{prefix}_a.txt", 5, "a.txt")


@pytest.mark.parametrize(("name", "proper", "extension"), [("a.b.PDF", "a.b", "PDF"), ("README", "README", "")])
def test_a_name_splits_at_its_last_dot(project, name, proper, extension):
    assert seen(project, "[job.name_proper, job.extension]", name) == [proper, extension]


def test_mac_codes_are_empty(project):
    assert seen(project, "[job.mac_type, job.mac_creator]") == ["", ""]


def test_a_file_has_its_own_type_size_and_a_count_of_one(project):
    facts = "[job.is_file(), job.is_folder(), job.is_type('TXT'), job.is_type('pdf'), job.file_count, job.byte_count]"
    assert seen(project, facts) == [True, False, True, False, 1, 3]


def test_a_folder_has_the_types_at_its_top_and_the_files_at_any_depth(project):
    for name in ("a.pdf", "links.tif/b.jpg", "links.tif/deep/c.jpg"):
        project.write(f"job.zip/{name}", "12")
    types = "[job.is_type(each) for each in ('pdf', 'jpg', 'tif')]"
    facts = f"[job.is_file(), job.is_folder(), {types}, job.file_count, job.byte_count]"
    assert seen(project, facts, "job.zip") == [False, True, [True, False, False], 3, 6]


def test_a_temporary_path_is_new_each_time_and_only_its_parent_exists(project):
    before = "one, two = job.create_path_with_name('x.pdf'), job.create_path_with_name('x.pdf')"
    facts = "[one != two, os.path.basename(one), os.path.exists(one), os.path.isdir(os.path.dirname(one))]"
    assert seen(project, facts, before=before) == [True, "x.pdf", False, True]


def test_a_temporary_folder_is_made_on_request(project):
    made = "[job.create_path_with_name('x', True), job.create_path_with_extension('d', True)]"
    assert seen(project, f"[os.listdir(each) for each in {made}]") == [[], []]


def test_a_temporary_path_can_take_the_jobs_name_with_another_extension_or_none(project):
    names = "[os.path.basename(job.create_path_with_extension(each)) for each in ('xml', '')]"
    assert seen(project, names, "my.report.txt") == ["my.report.xml", "my.report"]


def test_temporary_files_are_gone_after_the_step(project):
    body = """
        job.set("left", os.path.exists(step.get_shared("last", "/none")))
        step.write_text(path := job.create_path_with_name("x"), "x")
        step.set_shared("last", path)
        """
    flow(project, "s: {script: s.py, parallel: 1}", s=body)
    submit(project, {}, {})
    assert variable(project.run(), "left") == [False, False]


def test_a_new_ticket_is_empty_and_never_null(project):
    assert seen(project, TICKET) == [[], [], "", "", "", "", [], 0]


def test_each_send_captures_the_ticket_as_it_is_then(project):
    first = """
        job.send_to_single(job.path, "before")
        job.hierarchy_path = ["b"]; job.add_bottom_hierarchy_segment("c"); job.add_top_hierarchy_segment("a")
        job.email_addresses = ["x@example.com"]; job.add_email_address("y@example.com")
        job.append_email_body("one"); job.append_email_body("two")
        job.job_state, job.user_name, job.priority = "proofed", "ana", 4.5
        job.set_private_data("tag", 12); job.set_private_data("blank", "")
        job.send_to_single(job.path, "after")
        job.hierarchy_path = job.email_addresses = []
        job.email_body = job.job_state = job.user_name = "late"
        job.set_private_data("tag", "late"); job.priority = 9
        """
    jobs = through_two_steps(project, first, f"job.set('seen', {TICKET})")
    assert {job["name"]: job["variables"]["seen"] for job in jobs} == {
        "before": [[], [], "", "", "", "", [], 0],
        "after": [["a", "b", "c"], ["x@example.com", "y@example.com"], "one\ntwo", "proofed", "ana", "12", ["tag"], 5],
    }


def test_setters_replace_and_getters_return_copies(project):
    before = """
job.hierarchy_path, job.email_addresses, job.email_body = ["a"], ["a"], "a"
job.hierarchy_path, job.email_addresses, job.email_body = ["b"], ["b"], "b"
job.hierarchy_path.append("c")"""
    assert seen(project, f"{TICKET}[:3]", before=before) == [["b"], ["b"], "b"]


@pytest.mark.parametrize(("users", "warnings"), [("users: [ana]", 1), ("users: [ana, bob]", 0), ("", 0)])
def test_an_unknown_user_is_set_with_a_warning(project, users, warnings):
    jobs = through_two_steps(project, "job.user_name = 'bob'", "job.set('user', job.user_name)", top=users)
    assert variable(jobs, "user") == ["bob"]
    assert column(project.records("logs", ".", 1), "level") == ["warning"] * warnings


def test_priority_and_then_the_arrival_stamp_decide_the_order(project):
    first = """
        if len(waiting := step.held_jobs()) < 3:
            return job.hold()
        waiting[0].refresh_arrival_stamp()
        job.priority = 1
        for each in (*waiting, job):
            each.send()
        """
    second = "job.set('turn', step.count('turn'))"
    flow(project, "s: {script: s.py, to: t}\nt: {script: t.py, parallel: 1}", s=first, t=second)
    submit(project, {}, {}, {}, {})
    assert variable(project.run(), "turn") == [4, 2, 3, 1]


def test_the_arrival_stamp_travels_with_the_job(project):
    jobs = through_two_steps(project, "job.set('a', job.arrival_stamp)", "job.set('b', job.arrival_stamp)")
    assert variable(jobs, "a") == variable(jobs, "b") != [0]


def test_a_new_dataset_has_a_model_and_a_path_but_no_file_and_is_not_writable(project):
    facts = "[each.model, os.path.exists(each.path), each.is_writable(), each.is_embedded()]"
    models = ["XML", "JDF", "XMP", "Opaque"]
    found = seen(project, f"[{facts} for each in map(job.create_dataset, {models})] + [job.create_dataset('CSV')]")
    assert found == [*([model, False, False, False] for model in models), None]


@pytest.mark.parametrize("call", ["send_to_single(job.path)", "send_to_null(job.path)", "fail('no')"])
def test_datasets_cannot_be_added_after_a_send_or_failure(project, call):
    body = f"""
        early = job.create_dataset("XML")
        job.{call}
        step.logger.info(job.create_dataset("XML") is None)
        try:
            job.set_dataset("Late", early)
        except ValueError as error:
            step.logger.info(error)
        """
    assert messages(attempt(project, body))[:2] == ["true", "set_dataset must come before the job is sent or failed"]


def test_a_dataset_travels_with_every_output_and_goes_with_the_last(project):
    second = "job.set('seen', [job.dataset_tags, job.get_dataset('Order').eval_to_number('/n'), job.get_dataset('x')])"
    jobs = through_two_steps(project, ORDER + "job.send(name='1'); job.send(name='2')", second)
    assert (variable(jobs, "seen"), stored_files(project)) == ([[["Order"], 7, None]] * 2, {})


def test_a_dataset_can_be_given_to_another_job_which_outlives_the_first(project):
    second = """
        if job.name == "a.txt":
            new = step.create_job()
            new.set_dataset("Copy", job.get_dataset("Order"))
            new.send("again", job.path, "b.txt")
        else:
            job.set("seen", job.get_dataset("Copy").eval_to_number("/n"))
        """
    flow(project, TWO_STEPS.replace("to: out", "to: {success: out, again: t}"), s=ORDER, t=second)
    submit_file(project)
    assert variable(project.run(), "seen") == [None, 7]


def test_a_stored_dataset_that_is_rewritten_reads_as_rewritten(project):
    second = """
        data = job.get_dataset("Order")
        step.write_text(data.path, "<n>8</n>")
        job.set("seen", [data.eval_to_number("/n"), job.get_dataset("Order").eval_to_number("/n")])
        """
    assert variable(through_two_steps(project, ORDER, second), "seen") == [[8, 8]]


def test_a_job_with_no_metadata_has_a_valid_empty_read_only_dataset(project):
    facts = (
        "[data.model, data.has_valid_data(), data.has_property('dc:title'), data.is_writable(), data.path == job.path]"
    )
    assert seen(project, facts, before="data = job.get_embedded_dataset(True)") == ["XMP", True, False, False, True]


@pytest.mark.parametrize("first", [True, False])
def test_the_first_request_decides_whether_the_embedded_dataset_is_writable(project, first):
    project.write("a.pdf", sample("PDF"))
    before = f"one, two = job.get_embedded_dataset({first}), job.get_embedded_dataset({not first})"
    assert seen(project, "[one is two, two.is_writable()]", "a.pdf", before) == [True, first]


@pytest.mark.parametrize("ending", ["data.finish_writing()", "job.send_to_single(path)", "pass"])
def test_embedded_changes_reach_the_output_in_every_format(project, ending):
    body = f"path, data = job.path, job.get_embedded_dataset(True); data.set_string('xmp:Label', None, 'ok'); {ending}"
    flow(project, "s: {script: s.py, to: out}\nout: {deliver: out}", s=body)
    for kind in FORMATS:
        submit_file(project, kind, sample(kind))
    assert column(project.run(), "error") == [None] * 4
    labels = [Dataset.embedded(str(project.root / "out" / kind), None).get_string("xmp:Label") for kind in FORMATS]
    assert labels == ["ok"] * 4


@pytest.mark.parametrize("ending", ["job.fail('no')", "data.finish_writing(); 1 / 0"])
def test_a_failed_step_leaves_the_file_as_it_was(project, ending):
    body = f"data = job.get_embedded_dataset(True); data.set_string('xmp:Label', None, 'ok'); {ending}"
    flow(project, "s: {script: s.py, to: {error: out}}\nout: {deliver: out}", s=body)
    submit_file(project, "a.png", sample("PNG"))
    project.run()
    assert files_in(project.root / "out") == {"a.png": sample("PNG")}


FAMILY = "s: {script: s.py, to: t}\nt: {script: t.py}"
GATHER = """
if len(jobs := [*step.held_jobs(), job]) < 4:
    return job.hold()
a1, a2, b1, b2 = sorted(jobs, key=lambda each: each.name)
"""


def in_families(project, body):
    """Two originals are split in two each, and all four meet in one step."""
    first = "for n in '12': job.job_state = n; job.send_to_single(job.path, job.name + n)"
    flow(project, FAMILY, s=first, t=f"{GATHER}{body}\njob.set('seen', seen); job.hold()")
    submit_file(project, "a")
    submit_file(project, "b")
    jobs = project.run()
    assert column(jobs, "error") == [None] * 4
    return next(filter(None, variable(jobs, "seen")))


def test_outputs_of_one_original_are_a_family(project):
    members = "[[each.name for each in a1.get_jobs_in_family(of)] for of in (a2, b1)]"
    body = f"seen = [a1.is_same_family(a2), a1.is_same_family(b1), {members}]"
    assert in_families(project, body) == [True, False, [["a1", "a2"], ["b1", "b2"]]]


def test_a_job_can_found_or_join_a_family(project):
    body = """
a1.start_new_family(); b2.join_family(a2)
seen = [sorted(each.name for each in job.get_jobs_in_family(of)) for of in (a1, a2, b1)]"""
    assert in_families(project, body) == [["a1"], ["a2", "b2"], ["b1"]]


def test_a_change_of_family_lasts(project):
    first = "job.send(name='1'); job.send(name='2'); job.start_new_family(); job.send(name='3')"
    second = "job.set('seen', [each.name for each in job.get_jobs_in_family(job)]); job.hold()"
    assert variable(through_two_steps(project, first, second), "seen") == [["1", "2"], ["1", "2"], ["3"]]


def test_family_members_are_read_only_snapshots(project):
    body = """
view = job.get_jobs_in_family(a2)[1]
a2.job_state = "changed"; a2.write_text("longer than before")
seen = [view.name, view.job_state, view.byte_count, view.is_same_family(a1), len(view.get_jobs_in_family(a1))]
for call in (
    lambda: view.send_to_null(view.path), lambda: view.fail("x"), lambda: view.set_private_data("a", "b"),
    lambda: view.create_path_with_name("x"), lambda: view.get_dataset("x"), lambda: view.log(1, "x"),
    lambda: view.get_variable_as_string("[Job.Name]"), lambda: view.set_auto_complete(False),
    view.start_new_family, view.get_occurrences, view.activate_fonts, view.refresh_arrival_stamp,
):
    try:
        call()
        seen.append("allowed")
    except ValueError:
        pass"""
    assert in_families(project, body) == ["a2", "2", 7, True, 2]


def test_occurrences_tell_the_way_so_far_oldest_first(project):
    look = """
        job.set("all", [[each.type, each.element] for each in job.get_occurrences()])
        job.set("processed", [each.element for each in job.get_occurrences("Processed")])
        job.set("last", [job.get_most_recent_occurrence(kind).element for kind in (None, "Processed")])
        job.set("none", [job.get_most_recent_occurrence("Duplicated"), job.get_occurrences("Duplicated")])
        times = [each.time_stamp for each in job.get_occurrences()]
        job.set("in order", times == sorted(times) and times[-1] <= step.now)
        job.set("why", [job.get_variable_as_string(f"[Job.Fail{x}]") for x in ("Element", "Flow", "Message", "Module")])
        job.set("when", job.get_variable_as_date("[Job.FailTime]") is not None)
        """
    elements = """
        inbox: {watch: in, settle: 0s, to: a}
        a: {script: ok.py, to: b}
        b: {script: ok.py, to: c}
        c: {script: bad.py, to: {error: look}}
        look: {script: look.py, to: out}
        out: {deliver: out}
        """
    flow(project, elements, "name: shop", ok="pass", bad="job.fail('no paper')", look=look)
    project.write("in/a.txt", "old")
    assert project.run()[0]["variables"] == {
        "all": [["Detected", "inbox"], ["Processed", "a"], ["Processed", "b"], ["Failed", "c"]],
        "processed": ["a", "b"],
        "last": ["c", "b"],
        "none": [None, []],
        "in order": True,
        "why": ["c", "shop", "no paper", "bad.py"],
        "when": True,
    }


def test_an_output_inherits_the_trail_and_a_created_job_names_its_origin(project):
    first = "job.send(); job.send(name='copy'); step.create_job(None, 'the web shop').send(None, job.path, 'new')"
    second = "job.set('seen', [job.get_occurrences()[0].type, job.get_variable_as_string('[Job.Origin]')])"
    assert {job["name"]: job["variables"]["seen"] for job in through_two_steps(project, first, second)} == {
        "a.txt": ["Detected", None],
        "copy": ["Detected", None],
        "new": ["Produced", "the web shop"],
    }


@pytest.mark.parametrize("ending", ["job.deactivate_fonts()", "pass", "1 / 0"])
def test_fonts_are_active_until_deactivated_or_the_step_ends(project, ending):
    project.write("job/Fonts/a.otf", "font")
    target = project.write("../fonts/own.ttf", "font").parent.resolve()
    body = f"job.activate_fonts('{target}'); job.set('seen', sorted(os.listdir('{target}'))); {ending}"
    assert attempt(project, body, "job", "--allow-write", target)["variables"]["seen"] == ["a.otf", "own.ttf"]
    assert project.names("../fonts") == ["own.ttf"]


@pytest.mark.parametrize(("file", "fonts"), [("job", ["a.otf"]), ("job/a.otf", False)])
def test_fonts_go_to_the_users_folder_by_default_and_a_single_file_has_none(project, file, fonts):
    project.write("job/a.otf", "font")
    before = "job.activate_fonts(''); home = os.path.expanduser('~/.fonts')"
    assert seen(project, "os.path.isdir(home) and os.listdir(home)", file, before) == fonts


def test_fonts_need_a_grant_for_any_other_folder(project):
    project.write("job/a.otf", "font")
    assert "--allow-write" in attempt(project, f"job.activate_fonts('{project.root}/fonts')", "job")["error"]
