"""Carries out the renames that commits have promised. Only the host does this, and doing it twice is harmless."""

import os
from contextlib import suppress
from functools import cache

from stepwell.files import durable
from stepwell.store.database import Database


class Mover:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._done_up_to = 0
        self._unsynced: set[str] = set()

    def catch_up(self) -> list[str]:
        """Make the promised moves. Return what is now rubbish, for the caller to delete at leisure."""
        folder = self._database.folder
        rubbish = []
        ensure_folder = cache(durable.ensure_folder)
        query = "SELECT id, source, target FROM moves WHERE id > ? ORDER BY id"
        for move, *paths in self._database.connection.execute(query, (self._done_up_to,)).fetchall():
            source, target = (path and os.path.join(folder.path, os.fsdecode(path)) for path in paths)
            if target is None:
                rubbish.append(target := folder.new_staging_path())
            self._unsynced.update((os.path.dirname(source), os.path.dirname(target)))
            if os.path.lexists(source):
                ensure_folder(os.path.dirname(target))
                try:
                    durable.rename_new(source, target)
                except FileExistsError:
                    rubbish.append(folder.new_staging_path())
                    os.rename(target, rubbish[-1])
                    os.rename(source, target)
            self._done_up_to = move
        return rubbish

    def settle(self) -> None:
        """In a transaction, before it promises anything: make the finished moves last, and strike them off."""
        if self._done_up_to:
            for folder in self._unsynced:
                with suppress(FileNotFoundError):  # emptied and discarded since
                    durable.sync([folder])
            self._database.connection.execute("DELETE FROM moves WHERE id <= ?", (self._done_up_to,))
            self._unsynced.clear()
            self._done_up_to = 0
