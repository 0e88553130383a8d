import errno
import fcntl
import os
import shutil
import threading
import time
from contextlib import contextmanager

import pytest

from flows import column, files_in, flow, stored_files, variable, wait_for_statuses
from project import wait_until
from stepwell.files import trees
from stepwell_plugins.folders import taking


def straight_through(project, settings="settle: 0", place=None):
    place = place or project.root
    flow(project, f"inbox: {{watch: {place}/in, to: out, {settings}}}\nout: {{deliver: {place}/out}}")
    (place / "in").mkdir(exist_ok=True)
    return place / "in", place / "out"


@contextmanager
def meanwhile(work):
    thread = threading.Thread(target=work)
    thread.start()
    yield
    thread.join()


def test_files_and_folders_arrive_whole_with_their_times(project, place):
    inbox, out = straight_through(project, place=place)
    (inbox / "order/deep/empty").mkdir(parents=True)
    content = {"a.txt": b"a", "zero": b"", "order/one": b"1", "order/.hidden": b"h", "order/deep/two": b"2"}
    for name, each in content.items():
        (inbox / name).write_bytes(each)
    os.utime(inbox / "a.txt", (1e9, 1e9))
    assert column(project.run(), "status") == ["done"] * 3
    assert (files_in(out), os.listdir(inbox), stored_files(project)) == (content, [], {})
    assert (out / "order/deep/empty").is_dir()
    assert (out / "a.txt").stat().st_mtime == 1e9


def test_odd_names_come_out_as_they_went_in(project, place):
    names = [
        *("x" * 251 + ".pdf", "ü" * 127, ".".join("ab" * 64), "a." + "e" * 253, os.fsdecode(b"M\xfcller\xff.txt")),
        *(os.fsdecode(b"\xff" * 255), "two\nlines", " spaced ", "-rf", "a\\b", "$(x) `y` *", "\x1b[31m", "_ABCDE_x"),
    ]
    flow(
        project,
        f"""
        inbox: {{watch: {place}/in, settle: 0, to: py}}
        py: {{script: add.py, to: js}}
        js: {{script: add.js, to: sh}}
        sh: {{script: add.sh, to: out}}
        out: {{deliver: {place}/out}}
        """,
        add='job.write_text(job.read_text() + "p")',
    )
    project.write("add.js", 'function run(job, step) { job.writeText(step.readText(job.getPath()) + "j"); }')
    project.write("add.sh", 'printf s >> "$STEPWELL_JOB_PATH"')
    (place / "in").mkdir()
    for number, name in enumerate(names):
        (place / "in" / name).write_text(str(number))
    assert column(project.run(), "error") == [None] * len(names)
    assert files_in(place / "out") == {name: b"%dpjs" % number for number, name in enumerate(names)}
    assert "\x1b" not in project.cli("jobs", ".").output


def test_unfinished_hidden_and_unmatched_names_are_left_alone(project):
    inbox, out = straight_through(project, "settle: 0, pattern: ['*.pdf*', '*.xml']")
    left = [".a.pdf", "a.pdf.PART", "a.pdf.part", "a.pdf.tmp", "a.txt", "~$a.pdf"]
    for name in (*left, "b.PDF", "c.xml"):
        (inbox / name).write_text("x")
    (inbox / "empty.pdf").mkdir()
    project.run()
    assert (sorted(os.listdir(inbox)), sorted(os.listdir(out))) == (sorted([*left, "empty.pdf"]), ["b.PDF", "c.xml"])


def test_links_and_pipes_stay_with_a_warning_and_hold_up_nothing(project):
    inbox, out = straight_through(project)
    private = project.write("../private/secret", "secret")
    (inbox / "link").symlink_to(private)
    (inbox / "folder link").symlink_to(private.parent)
    (inbox / "dangling").symlink_to("nothing")
    os.mkfifo(inbox / "pipe")
    project.write("in/box/plain", "x").with_name("inner").symlink_to(private)
    project.write("in/good", "good")
    output = project.cli("run", ".", "--until-idle").output
    assert files_in(out) == {"good": b"good"}
    assert all(f"'{name}' is left in" in output for name in ("link", "folder link", "dangling", "pipe", "box"))
    assert private.read_text() == "secret"


def test_a_hard_link_is_no_way_to_change_a_job(project):
    inbox, out = straight_through(project)
    original = project.write("original", "first")
    os.link(original, inbox / "a")
    os.link(original, inbox / "b")
    project.run()
    original.write_text("changed")
    assert (files_in(out), os.listdir(inbox)) == ({"a": b"first", "b": b"first"}, [])


def test_older_files_go_first(project):
    straight_through(project)
    for age, name in enumerate("bca"):
        os.utime(project.write(f"in/{name}", ""), (1e9 - age, 1e9 - age))
    assert column(project.run(), "name") == ["a", "c", "b"]


@pytest.mark.parametrize("name", ["growing", "box/deep/growing"])
def test_an_item_that_grows_is_taken_once_it_has_settled(project, name):
    _, out = straight_through(project, "settle: 1s")
    path = project.write(f"in/{name}", "")

    def grow():
        for _ in range(25):
            time.sleep(0.05)
            with path.open("a") as file:
                file.write("x")

    with meanwhile(grow):
        assert len(project.run()) == 1
    assert files_in(out) == {name: b"x" * 25}


@pytest.mark.parametrize("name", ["slow", "box/slow"])
def test_a_file_that_is_open_for_writing_is_not_taken_however_still_it_is(project, name):
    _, out = straight_through(project)
    file = project.write(f"in/{name}", "").open("w")

    def finish():
        wait_until((out / "quick").exists)
        time.sleep(0.3)
        with file:
            file.write("late")

    with project.write("in/quick", "q").open(), meanwhile(finish):  # a reader is no obstacle
        assert column(project.run(), "name") == ["quick", name.split("/")[0]]
    assert files_in(out) == {"quick": b"q", name: b"late"}


def test_close_events_show_a_writer_where_the_kernel_gives_no_lease(project, monkeypatch):
    """As for another user's file."""
    real = fcntl.fcntl

    def without_leases(descriptor, command, *rest):
        if command == fcntl.F_SETLEASE and os.readlink(f"/proc/self/fd/{descriptor}").endswith("/foreign"):
            raise PermissionError(errno.EACCES, "not the owner")
        return real(descriptor, command, *rest)

    monkeypatch.setattr(fcntl, "fcntl", without_leases)
    inbox, out = straight_through(project, "settle: 300ms")
    project.write("in/first", "")
    busy = (inbox / "keeps the host running").open("w")

    def write_slowly():
        wait_until((out / "first").exists)
        with busy, (inbox / "foreign").open("w", buffering=1) as file:
            file.write("early\n")
            time.sleep(1)
            file.write("late\n" if (inbox / "foreign").exists() else "taken too soon\n")

    with meanwhile(write_slowly):
        assert len(project.run()) == 3
    assert (out / "foreign").read_text() == "early\nlate\n"


def test_one_name_may_come_again_and_again(project, place):
    inbox, out = straight_through(project, place=place)
    with project.host():
        for number in range(20):
            (inbox / "same.part").write_text(str(number))
            (inbox / "same.part").rename(inbox / "same.txt")
            wait_until(lambda: not os.listdir(inbox))
        wait_for_statuses(project, *["done"] * 20)
    assert sorted(map(int, files_in(out).values())) == list(range(20))


def test_folders_that_vanish_or_are_replaced_are_found_again(project):
    inbox, out = straight_through(project)
    with project.host():
        wait_until(out.exists)
        for number, remove in enumerate((shutil.rmtree, lambda folder: folder.rename(f"{folder}-old"))):
            remove(inbox)
            remove(out)
            project.write(f"in/{number}", "x")
            wait_until((out / str(number)).exists, seconds=20)
            wait_for_statuses(project, *["done"] * (number + 1))
        assert f"{out} was gone" in project.host_log


def test_leave_gives_the_path_once_until_the_file_has_gone(project):
    flow(
        project,
        "inbox: {watch: in, settle: 0, leave: true, to: work}\nwork: {script: work.py}",
        work='job.set("seen", [job.path, job.read_text()])',
    )
    path = project.write("in/a.txt", "one")
    project.run()
    path.write_text("changed in place")
    assert len(project.run()) == 1
    path.unlink()
    path.write_text("two")
    assert variable(project.run(), "seen") == [[str(path), "one"], [str(path), "two"]]
    assert (path.read_text(), stored_files(project)) == ("two", {})


def test_a_file_that_is_left_is_delivered_as_a_copy_and_cannot_be_changed(project):
    flow(
        project,
        """
        inbox: {watch: in, settle: 0, leave: true, to: [out, spoil]}
        spoil: {script: spoil.py}
        out: {deliver: out}
        """,
        spoil="os.unlink(job.path)",
    )
    path = project.write("in/a.txt", "one")
    assert "allow: {write:" in project.run()[1]["error"]
    assert (path.read_text(), path.stat().st_nlink, project.read("out/a.txt")) == ("one", 1, "one")


def test_on_a_share_only_what_the_host_has_seen_counts_as_settled(project, shares):
    inbox, out = straight_through(project, "settle: 400ms")
    shares.append(inbox)
    project.write("in/a", "a")
    time.sleep(0.4)
    started = time.monotonic()
    project.run()
    assert time.monotonic() - started >= 0.4
    assert files_in(out) == {"a": b"a"}


def test_files_on_a_share_that_was_away_are_not_taken_again(project, shares):
    inbox, _ = straight_through(project, "settle: 0, leave: true")
    shares.append(inbox)
    project.write("in/a", "a")
    project.run()
    away = shares.pop().rename(project.root / "away")
    inbox.mkdir()
    assert "mounted again" in project.cli("run", ".", "--until-idle").output
    shares.append(away.replace(inbox))
    assert len(project.run()) == 1


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ("inbox: {watch: ., to: out}\nout: {deliver: ../out}", "the flow itself"),
        ("inbox: {watch: in, to: out}\nout: {deliver: in/done}", "over and over"),
    ],
)
def test_a_hot_folder_that_would_eat_the_flow_or_its_output_is_refused(project, elements, cause):
    flow(project, elements)
    assert cause in project.refusal("run", ".", "--until-idle")


def test_a_referenced_file_is_read_back_as_the_step_changed_it(project):
    elements = "work: {script: work.py, to: out}\nout: {deliver: out}"
    flow(
        project,
        "in: {watch: in, settle: 0, leave: true, to: work}\n" + elements,
        work="""
        job.write_text(job.read_text() + "1")
        job.write_text(job.read_text() + "2")
        """,
    )
    project.write("in/a.txt", "0")
    project.run()
    assert (project.read("in/a.txt"), project.read("out/a.txt")) == ("0", "012")


def test_a_hot_folder_inside_another_is_refused(project):
    flow(project, "a: {watch: in, to: out}\nb: {watch: in/urgent, to: out}\nout: {deliver: out}")
    assert "flow.yaml:" in project.refusal("run", ".", "--until-idle")


def test_a_route_that_a_source_never_takes_is_refused(project):
    flow(project, "a: {watch: in, to: {success: out, urgent: out}}\nout: {deliver: out}")
    assert "urgent" in project.refusal("run", ".", "--until-idle")


def test_a_file_that_replaces_another_just_before_that_is_removed_gets_its_own_job(project, other_disk, monkeypatch):
    flow(project, f"inbox: {{watch: {other_disk}, settle: 0, to: out}}\nout: {{deliver: out}}")
    project.write(other_disk / "a", "first")
    newcomers, remove_original = [project.write(other_disk / ".next", "second")], taking.remove_original

    def overtaken(item, pins):
        while newcomers:
            newcomers.pop().rename(item.path)
        remove_original(item, pins)

    monkeypatch.setattr(taking, "remove_original", overtaken)
    project.run()
    assert (files_in(project.root / "out"), os.listdir(other_disk)) == ({"a": b"first", "a-2": b"second"}, [])


def test_a_newcomer_that_a_crash_has_left_aside_goes_back(project):
    first = trees.fingerprint(str(project.write("in/a", "first")))
    project.write(f"in/{taking._aside('a')}", "second")
    taking.list_and_tidy(str(project.root / "in"), {b"a": first.encode()}, lambda _, error: pytest.fail(str(error)))
    assert sorted((name[0], content) for name, content in files_in(project.root / "in").items()) == [
        ("a", b"first"),
        ("a", b"second"),
    ]


def test_an_original_that_cannot_be_removed_is_reported(project, other_disk, monkeypatch):
    def remove(path, real=trees.remove):
        if os.path.realpath(path).startswith(str(other_disk)):
            raise PermissionError(13, "Permission denied")  # as in a subfolder of another user's
        real(path)

    flow(project, f"inbox: {{watch: {other_disk}, settle: 0, to: out}}\nout: {{deliver: out}}")
    project.write(other_disk / "box/inner/a", "a")
    monkeypatch.setattr(trees, "remove", remove)
    project.run()
    (leftover,) = os.listdir(other_disk)
    assert f"'{leftover}' is left in {other_disk}: Permission denied" in project.cli("run", ".", "--until-idle").output
    assert len(project.jobs()) == 1
