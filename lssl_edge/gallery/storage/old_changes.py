"""The changes that formats 1 and 2 left waiting in an outbox, which must still arrive."""

from base64 import b64decode
from typing import Any

from lssl_edge.gallery.storage import corrections, delivery, reads
from lssl_edge.gallery.storage.changes import Footage, Look, Merge, Seen
from lssl_edge.gallery.storage.writes import Writer, current_id


def apply_old(writer: Writer, kind: str, fields: dict[str, Any]) -> None:
    """Make one change, from its JSON."""
    db = writer.db
    stored = reads.recorded(db, fields["key"]) if "key" in fields else None
    if kind == "Sighting":  # It kept its first person.
        person = (stored and stored.person) or fields["person"]
        delivery.apply(writer, Seen(**fields | {"person": person}, is_new=True))
    elif kind == "StoredLook":
        _store_look(writer, fields, stored and stored.person)
    elif kind == "Move" and stored:
        person = delivery.move(writer, stored.key, stored.person, fields["person"])
        if fields["template"]:
            _store_look(writer, fields["template"], person)
    elif kind == "Drop" and stored:
        if delivery.move(writer, stored.key, stored.person, None) is None:
            writer.drop_sightings([stored.key])
    elif kind == "Merge" and fields.get("by") == "user":
        kept, gone = current_id(db, fields["keep"]), current_id(db, fields["other"])
        if kept and gone and kept != gone:
            corrections.merge(writer, kept, gone)
    elif kind == "Merge":
        delivery.apply(writer, Merge(fields["keep"], fields["other"]))
    elif kind == "Stretch":
        delivery.apply(writer, Footage(**fields))
    elif kind == "SiteCounts":
        db.run("DELETE FROM lssl_site WHERE camera = ?", fields["camera"])
        db.run("INSERT INTO lssl_site VALUES (?, ?)", fields["camera"], fields["counts"])


def _store_look(writer: Writer, fields: dict[str, Any], holder: int | None) -> None:
    if person := holder or delivery.numbered(writer, fields["person"]):
        jpegs, time_s = tuple(map(b64decode, fields["jpegs"])), fields["time_s"]
        look = Look(jpegs, fields["weight"], fields["model"], b64decode(fields["vector"]))
        delivery.store_look(writer, fields["key"], person, time_s, look)
        writer.seen(person, time_s, time_s)
