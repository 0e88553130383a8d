"""Copies a job into a state folder that is thrown away afterwards. The original is only read."""

import os

from msgspec.structs import replace

from stepwell.errors import StepwellError
from stepwell.files import durable
from stepwell.protocol import JobRecord
from stepwell.store.database import Database
from stepwell.store.transaction import transaction


def copy_job(job: JobRecord, scope: str, source: Database, target: Database, now: float) -> None:
    """It keeps its id and its `step.key`, finds the flow's shared values, and is ready to run."""
    folder = durable.ensure_folder(target.folder.payloads(job.flow))
    for name in filter(None, (job.payload, *job.attachments.split())):
        try:
            durable.copy(_present_place(source, f"{source.folder.payloads(job.flow)}/{name}"), f"{folder}/{name}")
        except OSError as error:
            raise StepwellError(f"cannot copy the files of job {job.id}: {error.strerror}") from None
    target.state_id = source.state_id
    with transaction(target, now) as changes:
        target.connection.execute("UPDATE identity SET last_job = ?", (job.id - 1,))
        copy = changes.add(replace(job, status="waiting", due=None, attachments=""))
        changes.give_attachments(copy, job.attachments)
        for key, value in source.connection.execute("SELECT key, value FROM shared WHERE flow = ?", (scope,)):
            changes.share(scope, key, value)


def _present_place(database: Database, path: str) -> str:
    """Until a host has run, a submitted file is only promised to its place."""
    root = database.folder.path
    query = "SELECT source FROM moves WHERE target = ? ORDER BY id DESC"
    promised = database.connection.execute(query, (os.fsencode(os.path.relpath(path, root)),))
    return next((place for (each,) in promised if os.path.lexists(place := f"{root}/{os.fsdecode(each)}")), path)
