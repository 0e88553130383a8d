import sqlite3
import stat
from contextlib import closing

import pytest

from flows import column, flow, stored_files, submit_file
from stepwell.files import mounts
from stepwell.store.database import Database
from stepwell.store.folder import StateFolder


@pytest.fixture
def database_file(project):
    flow(project, "out: {deliver: out}")
    submit_file(project)
    return project.root / ".stepwell/jobs.db"


def test_commits_are_synced_and_the_folder_is_private(database_file):
    with closing(Database(StateFolder(database_file.parent))) as database:
        modes = [database.connection.execute(f"PRAGMA {name}").fetchone() for name in ("journal_mode", "synchronous")]
    assert modes == [("wal",), (2,)]
    assert stat.S_IMODE(database_file.parent.stat().st_mode) == 0o700


def test_a_newer_schema_is_refused_and_left_alone(project, database_file):
    with closing(sqlite3.connect(database_file)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = database_file.read_bytes()
    for command in (["run", ".", "--until-idle"], ["jobs", "."], ["submit", "."]):
        assert "newer Stepwell" in project.refusal(*command)
    assert database_file.read_bytes() == before


@pytest.mark.parametrize("damage", [None, b"", b"no database" * 100], ids=["missing", "empty", "overwritten"])
def test_a_damaged_database_is_reported_and_no_payload_is_swept_away(project, database_file, damage):
    flow(project, "out: {script: hold.py}", hold="job.hold()")
    project.run()
    database_file.unlink()
    if damage is not None:
        database_file.write_bytes(damage)
    assert ".stepwell" in project.refusal("run", ".", "--until-idle")
    assert list(stored_files(project).values()) == [b"content"]


def test_a_state_folder_can_be_moved_with_its_jobs(project, database_file):
    elsewhere = database_file.parent.rename(project.root.parent / "elsewhere")
    project.cli("run", ".", "--until-idle", "--state", elsewhere)
    assert column(project.records("jobs", ".", "--state", elsewhere), "status") == ["done"]
    assert project.read("out/a.txt") == "content"


def test_state_on_a_network_mount_is_refused(project, monkeypatch):
    flow(project, "out: {deliver: out}")
    table = [*mounts.mounted(), mounts.Mount(str(project.root), "nfs4")]
    monkeypatch.setattr(mounts, "mounted", lambda: table)
    assert "--state" in project.refusal("run", ".", "--until-idle")
    assert ".stepwell" not in project.names(".")
