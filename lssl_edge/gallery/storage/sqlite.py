"""A gallery in one SQLite file, or in memory."""

import math
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import OWNER_ONLY, PathLike, check_output
from lssl_edge.base.gallery_location import SQLITE_HEADER
from lssl_edge.base.kinds import refuse_other_kind
from lssl_edge.gallery.storage.database import AwayError

_LOCK_WAIT_S = 20.0  # `forget` in another process rewrites the file: seconds for 10,000 people
# A writer that waits for a reader keeps new readers out, so it gives way this often.
_LOCK_TURN_S, _GIVE_WAY_S = 0.1, 0.03
_PASSING_FAULTS = ("locked", "is full", "disk I/O", "unable to open")
_DAMAGE = ("malformed", "not a database", "no such", "file format", "constraint", "decode")
_SPILLING = threading.Lock()


class Sqlite:
    """The journal is SQLite's default one, which is deleted at each commit, so a gallery is whole
    in its one file. A write-ahead log would keep erased people while anyone was reading."""

    remote = False
    blob_type = "BLOB"

    def __init__(self, path: PathLike | None, *, create: bool) -> None:
        self.name = "the gallery in memory" if path is None else os.fspath(path)
        self.blocked, self.asked_at, self.lock_wait_s = False, math.inf, _LOCK_WAIT_S
        self.path = None if path is None else _checked_file(Path(path), create)
        self._file = self.path.stat() if self.path else None
        try:
            # A path and not a URI, because SQLite refuses the URI of a Windows share.
            self._connection = sqlite3.connect(
                self.path or ":memory:",
                timeout=_LOCK_TURN_S,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._explained(error) from error
        self.run("PRAGMA secure_delete = ON")
        self.run("PRAGMA trusted_schema = OFF")
        self.run("PRAGMA temp_store = MEMORY")  # No query may copy people to /tmp.

    def run(self, sql: str, *values: object) -> list[Any]:
        self.asked_at = time.monotonic()
        deadline = self.asked_at + self.lock_wait_s
        try:
            while True:
                try:
                    return self._connection.execute(sql, values).fetchall()
                except sqlite3.Error as error:
                    if "locked" not in str(error) or time.monotonic() > deadline:
                        raise self._explained(error) from error
                self.blocked = True
                time.sleep(_GIVE_WAY_S)
        finally:
            self.blocked, self.asked_at = False, math.inf

    def transaction(self) -> AbstractContextManager[None]:
        self._check_not_deleted()
        return self._within("BEGIN EXCLUSIVE")

    def snapshot(self) -> AbstractContextManager[None]:
        return self._within("BEGIN")

    def tables(self) -> set[str]:
        return {name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def scrub(self, tables: Sequence[str]) -> None:
        # secure_delete zeroes a row where it is, but not copies left by earlier page splits.
        with self._spilling_beside(self.path.parent) if self.path else nullcontext():
            self.run("VACUUM")
        # Another tool may have switched the file to a write-ahead log, which keeps copies too.
        if self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise AwayError(f"{self.name}: another program is reading it. Close that program.")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _within(self, begin: str) -> Iterator[None]:
        self.run(begin)
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    @contextmanager
    def _spilling_beside(self, folder: Path) -> Iterator[None]:
        """VACUUM copies the whole gallery, which may not fit in memory. The copy is a file without
        a name, on the gallery's own disk. That setting is the whole process's."""
        with _SPILLING:
            before = self.run("PRAGMA temp_store_directory") or [("",)]
            self._spill_to("FILE", str(folder))
            try:
                yield
            finally:
                self._spill_to("MEMORY", before[0][0])

    def _spill_to(self, store: str, folder: str) -> None:
        [(literal,)] = self.run("SELECT quote(?)", folder)  # A pragma takes no parameter.
        self.run(f"PRAGMA temp_store_directory = {literal}")
        self.run(f"PRAGMA temp_store = {store}")

    def _check_not_deleted(self) -> None:
        if self.path is None or self._file is None:
            return
        with suppress(OSError):
            if os.path.samestat(self._file, self.path.stat()):
                return
        raise LsslEdgeError(
            f"{self.name}: was deleted, moved or replaced while it was in use, so nothing more "
            "can be saved in it. Start again, with the gallery that you want to use."
        )

    def _explained(self, error: sqlite3.Error) -> LsslEdgeError:
        self._check_not_deleted()
        if any(fault in str(error) for fault in _PASSING_FAULTS):
            return AwayError(
                f"{self.name}: {error}. Check the disk, and other programs that have it open."
            )
        if "readonly" in str(error):
            return LsslEdgeError(f"{self.name}: is read-only. Make it and its folder writable.")
        if any(sign in str(error) for sign in _DAMAGE):
            refuse_other_kind(self.name, "a gallery")
            return InputError(
                f"{self.name}: is damaged or not a gallery ({error}). Restore it from a backup, "
                "or name a new file."
            )
        return LsslEdgeError(
            f"{self.name}: SQLite {sqlite3.sqlite_version} refused a request ({error}). "
            "Try a Python with a newer SQLite."
        )


def _checked_file(path: Path, create: bool) -> Path:
    if not path.exists():
        if not create:
            raise InputError(f"{path}: no such gallery. `watch` and `gallery enroll` make one.")
        os.close(os.open(check_output(path), os.O_CREAT | os.O_WRONLY, OWNER_ONLY))
    if not path.is_file():
        raise InputError(f"{path}: is not a file. Name a gallery file, such as people.db.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: only its owner can read a gallery. Run this as that user.")
    size = path.stat().st_size
    if size == 0 and create:
        with suppress(OSError):  # Some file systems have no modes.
            path.chmod(OWNER_ONLY)
    # SQLite refuses other files itself, but takes one of a single byte for an empty database.
    if 0 < size < len(SQLITE_HEADER):
        raise InputError(f"{path}: is not a gallery. Name a gallery file, or a new file.")
    return path.resolve()
