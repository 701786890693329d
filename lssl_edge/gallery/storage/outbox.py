"""Changes that wait for the database, on this device's disk, where they survive a restart."""

import glob
import json
import os
import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lssl_edge.base.files import OWNER_ONLY, state_folder
from lssl_edge.gallery.records import content_key
from lssl_edge.gallery.storage.changes import Change, Footage, Look, Merge, RecordingStart, Seen
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.delivery import apply
from lssl_edge.gallery.storage.old_changes import apply_old
from lssl_edge.gallery.storage.schema import FORMAT
from lssl_edge.gallery.storage.writes import Writer, writing

_PLAIN = {kind.__name__: kind for kind in (Footage, Merge, RecordingStart)}


class Outbox:
    """One file of JSON lines for each process. It exists only while changes are held up.

    The files' names are part of the gallery's format.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        if db.path:
            self._folder, self._prefix = db.path.parent, f"{db.path.name}-waiting"
        else:
            self._folder, self._prefix = state_folder(), f"{content_key(db.name.encode()):016x}"
        self._path = self._new_path()

    def append(self, changes: Iterable[Change]) -> None:
        """Add changes to the file. They are on the disk when this returns."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, OWNER_ONLY)
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            for change in changes:
                fields = {"format": FORMAT, "type": type(change).__name__, **asdict(change)}
                # Each line starts afresh, in case the last one was cut off by a full disk.
                file.write("\n" + json.dumps(fields, default=lambda raw: b64encode(raw).decode()))
            file.flush()
            os.fsync(descriptor)

    def clear(self) -> None:
        """Delete the file, once the database has all its changes."""
        with suppress(OSError):
            self._path.unlink()

    def replace(self, changes: Iterable[Change]) -> None:
        """Keep only these, once the database has the others. If that fails, nothing changes."""
        old, self._path = self._path, self._new_path()
        try:
            self.append(changes)
        except OSError:
            self.clear()
            self._path = old
            raise
        old.unlink(missing_ok=True)

    def left_behind(self) -> list[Path]:
        """The files of every process."""
        return sorted(self._folder.glob(f"{glob.escape(self._prefix)}-*.jsonl"))

    def _new_path(self) -> Path:
        return self._folder / f"{self._prefix}-{secrets.token_hex(4)}.jsonl"


def deliver_left_behind(db: Database) -> None:
    """Send other processes' files. Sending those of one that still runs does no harm."""
    for path in Outbox(db).left_behind() if db.remote or db.path else []:
        with suppress(OSError):
            content = path.read_bytes()
            with writing(db) as writer:
                for line in content.splitlines():
                    _apply_line(writer, line)
            if path.stat().st_size == len(content):
                path.unlink()


def _apply_line(writer: Writer, line: bytes) -> None:
    try:
        fields: dict[str, Any] = json.loads(line)
    except ValueError:  # A kill cut the line off, before its change was reported as saved.
        return
    kind = fields.pop("type")
    if fields.pop("format", None) is None:
        apply_old(writer, kind, fields)
    elif kind == "Seen":
        if look := fields["look"]:
            look.update(
                jpegs=tuple(map(b64decode, look["jpegs"])), vector=b64decode(look["vector"])
            )
            fields["look"] = Look(**look)
        fields.update(spans=b64decode(fields["spans"]), path=b64decode(fields["path"]))
        apply(writer, Seen(**fields))
    else:
        apply(writer, _PLAIN[kind](**fields))
