"""Changes that wait for the database, on this device's disk, where they survive a restart."""

import base64
import json
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from lssl_edge.base.files import state_folder
from lssl_edge.gallery.records import Sighting, content_key
from lssl_edge.gallery.storage.changes import (
    Change,
    Drop,
    Merge,
    Move,
    RecordingStart,
    SiteCounts,
    StoredTemplate,
    Stretch,
)
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.delivery import deliver
from lssl_edge.gallery.storage.sqlite import OWNER_ONLY, waiting_beside

# These strings, the changes' field names and the files' names are part of the gallery's format.
_TYPES: dict[str, type[Change]] = {
    "StoredLook": StoredTemplate,
    "Sighting": Sighting,
    "Merge": Merge,
    "Move": Move,
    "Drop": Drop,
    "RecordingStart": RecordingStart,
    "Stretch": Stretch,
    "SiteCounts": SiteCounts,
}
_TYPE_NAMES = {kind: name for name, kind in _TYPES.items()}


class Outbox:
    """One file of JSON lines for each process. It exists only while changes are held up."""

    def __init__(self, db: Database) -> None:
        self._db = db
        if db.path:
            self._folder, self._prefix = db.path.parent, f"{db.path.name}-waiting"
        else:
            self._folder = state_folder()
            self._prefix = f"{content_key(db.name.encode()):016x}"
        self.path = self._folder / f"{self._prefix}-{secrets.token_hex(4)}.jsonl"

    def append(self, changes: Iterable[Change]) -> None:
        """Add changes to the file. They are on the disk when this returns."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, OWNER_ONLY)
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            # Each line starts afresh, in case the last one was cut off by a full disk.
            file.writelines("\n" + _encode(change) for change in changes)
            file.flush()
            os.fsync(descriptor)

    def clear(self) -> None:
        """Delete the file, once the database has all its changes."""
        with suppress(OSError):
            self.path.unlink()

    def deliver_left_behind(self) -> None:
        """Send other processes' files. Sending those of one that still runs does no harm."""
        paths = self._folder.glob(f"{self._prefix}-*.jsonl")
        with suppress(OSError):
            for path in waiting_beside(self._db.path) if self._db.path else paths:
                with suppress(OSError):
                    content = path.read_bytes()
                    deliver(self._db, list(filter(None, map(_decode, content.splitlines()))))
                    if path.stat().st_size == len(content):
                        path.unlink()


def _encode(change: Change) -> str:
    fields = {"type": _TYPE_NAMES[type(change)], **asdict(change)}
    return json.dumps(fields, default=lambda content: base64.b64encode(content).decode())


def _decode(line: bytes) -> Change | None:
    try:
        fields = json.loads(line)
    except ValueError:  # A kill cut the line off, before its change was reported as saved.
        return None
    kind = _TYPES[fields.pop("type")]
    if kind is StoredTemplate:
        return _template(fields)
    if fields.get("template"):
        fields["template"] = _template(fields["template"])
    return kind(**fields)


def _template(fields: dict[str, Any]) -> StoredTemplate:
    fields["jpegs"] = tuple(map(base64.b64decode, fields["jpegs"]))
    fields["vector"] = base64.b64decode(fields["vector"])
    return StoredTemplate(**fields)
