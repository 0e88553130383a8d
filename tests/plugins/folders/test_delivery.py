import os
import tracemalloc

import pytest

from flows import column, files_in, flow, stored_files, submit, submit_file
from stepwell.files import durable
from stepwell_plugins.folders.delivery import Delivery


def test_nothing_is_ever_overwritten(project, place):
    flow(project, f"out: {{deliver: {place}/out}}")
    out, long = place / "out", "x" * 251 + ".txt"
    (out / "box").mkdir(parents=True)
    there = {"a.txt": b"there", "a-1.txt": b"there too", long: b"long"}
    for name, content in there.items():
        (out / name).write_bytes(content)
    (out / "link").symlink_to(place / "target")
    for number, name in enumerate(("a.txt", "a.txt", long, "link")):
        submit_file(project, name, str(number))
    project.cli("submit", ".", project.write("given/box/inner", "4").parent)
    assert column(project.run(), "status") == ["done"] * 5
    assert files_in(out) == {
        **there,
        "a-1-2.txt": b"0",
        "a-2.txt": b"1",
        "x" * 249 + "-3.txt": b"2",
        "link-4": b"3",
        "box-5/inner": b"4",
    }
    assert not (place / "target").exists()


def test_a_job_without_a_payload_just_ends(project):
    flow(project, "out: {deliver: out}")
    submit(project, {})
    assert (column(project.run(), "status"), project.names("out")) == (["done"], [])


def test_jobs_wait_while_the_folder_cannot_be_used(project):
    flow(project, "out: {deliver: out}")
    obstacle = project.write("out", "a file")
    submit_file(project)
    assert "Not a directory" in project.cli("run", ".", "--until-idle").output
    assert column(project.jobs(), "status") == ["waiting"]
    obstacle.unlink()
    project.run()
    assert files_in(project.root / "out") == {"a.txt": b"content"}


def test_the_mount_point_of_a_share_that_is_away_is_not_filled(project, shares):
    flow(project, "out: {deliver: share/out}")
    shares.append(project.root / "share")
    project.run()
    shares.clear()
    (project.root / "share/out").rmdir()
    submit_file(project)
    assert "stepwell resume" in project.cli("run", ".", "--until-idle").output
    assert (project.names("share"), column(project.jobs(), "status")) == ([], ["waiting"])
    project.cli("resume", ".", "out")
    project.run()
    assert project.read("share/out/a.txt") == "content"


def test_a_payload_that_is_gone_fails_its_job_and_no_other(project):
    flow(
        project,
        "work: {script: work.py, to: out}\nout: {deliver: out}",
        work="if not job.get('go'): job.hold(); job.set('go', 1)",
    )
    for name in "ab":
        submit_file(project, name)
    project.run()
    os.unlink(project.records("show", ".", 1)[0]["path"])
    project.cli("retry", ".", 1, 2)
    assert column(project.run(), "status") == ["failed", "done"]


def test_a_payload_that_passes_unchanged_is_never_copied(project):
    flow(
        project,
        """
        inbox: {watch: in, settle: 0, to: look}
        look: {script: look.py, to: rename}
        rename: {script: rename.js, to: out}
        out: {deliver: out}
        """,
        look='with open(job.path, "rb") as file: file.read(10)',
    )
    project.write("rename.js", 'function run(job) { job.send(null, job.getPath(), "new.bin"); }')
    with project.write("in/huge.bin", "").open() as original:
        os.truncate(original.name, 50 << 30)
        project.run()
        assert os.path.samestat(os.fstat(original.fileno()), os.stat(project.root / "out/new.bin"))
    os.unlink(project.root / "out/new.bin")


def test_copies_are_streamed(project, other_disk):
    flow(
        project,
        f"""
        inbox: {{watch: {other_disk}, settle: 0, pattern: "*.bin", to: out}}
        out: {{deliver: {other_disk}/out}}
        """,
    )
    project.run()  # so that no import is measured
    (other_disk / "large.bin").write_bytes(bytes(24 << 20))
    tracemalloc.start()
    try:
        project.run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12 << 20
    assert ((other_disk / "out/large.bin").stat().st_size, stored_files(project)) == (24 << 20, {})


def test_a_folder_that_a_consumer_takes_whole_gets_no_more_files(project, monkeypatch):
    flow(project, "out: {deliver: out}")
    for name in "ab":
        submit_file(project, name)
    rename_new = durable.rename_new

    def then_taken(source, target):
        rename_new(source, target)
        if os.path.basename(target) == "a":
            os.rename(project.root / "out", project.root / "taken")
            os.mkdir(project.root / "out")

    monkeypatch.setattr(durable, "rename_new", then_taken)
    project.run()
    assert (project.names("taken"), project.names("out")) == (["a"], ["b"])


@pytest.mark.parametrize("link", ["backup/a.txt", "out/a.txt"])
def test_after_a_crash_a_second_link_proves_a_delivery_only_in_its_folder(project, monkeypatch, link):
    def die_after_linking(self, parcel, pins):
        (project.root / link).parent.mkdir(exist_ok=True)
        os.link(parcel.staged, project.root / link)
        raise ZeroDivisionError

    flow(project, "out: {deliver: out}")
    submit_file(project)
    with monkeypatch.context() as patches:
        patches.setattr(Delivery, "_rename", die_after_linking)
        with pytest.raises(ZeroDivisionError):
            project.run()
    assert column(project.run(), "status") == ["done"]
    assert files_in(project.root / "out") == {"a.txt": b"content"}
