"""The changes that formats 1 and 2 left waiting in an outbox, which must still arrive."""

from base64 import b64decode
from typing import Any

from lssl_edge.gallery.storage import corrections, delivery, reads
from lssl_edge.gallery.storage.changes import Footage, Look, Merge, RecordingStart, Seen
from lssl_edge.gallery.storage.writes import Writer, current_id


def apply_old(writer: Writer, kind: str, fields: dict[str, Any]) -> None:
    """Make one change, from its JSON. The site's counts are no longer kept."""
    db = writer.db
    stored = reads.recorded(db, fields["key"]) if "key" in fields else None
    holder = stored.person if stored else None
    if kind == "Sighting":  # It kept its first person.
        fields["person"] = holder or fields["person"]
        delivery.apply(writer, Seen(**fields, is_new=True))
    elif kind == "StoredLook":
        _store_look(writer, fields, holder)
    elif kind == "Move" and stored:
        person = delivery.move(writer, stored.key, holder, fields["person"])
        if fields["template"] and person:
            _store_look(writer, fields["template"], person)
    elif kind == "Drop" and stored:
        if delivery.move(writer, stored.key, holder, None) is None:
            writer.drop_sightings([stored.key])
    elif kind == "Merge":
        _merge(writer, fields["keep"], fields["other"], fields.get("by"))
    elif kind == "Stretch":
        delivery.apply(writer, Footage(**fields))
    elif kind == "RecordingStart":
        delivery.apply(writer, RecordingStart(**fields))


def _merge(writer: Writer, keep: int, other: int, by: str | None) -> None:
    """Format 1 did not note who asked for a merge, so it may have been a user."""
    kept, gone = current_id(writer.db, keep), current_id(writer.db, other)
    if by == "revision":
        delivery.apply(writer, Merge(keep, other))
    elif kept and gone and kept != gone:
        corrections.merge(writer, kept, gone) if by == "user" else writer.merge(kept, gone)


def _store_look(writer: Writer, fields: dict[str, Any], holder: int | None) -> None:
    if holder and fields["new"] and delivery.is_unnumbered(writer.db, fields["person"]):
        writer.retire(fields["person"], holder)
    if person := holder or delivery.numbered(writer, fields["person"]):
        jpegs, time_s = tuple(map(b64decode, fields["jpegs"])), fields["time_s"]
        look = Look(jpegs, fields["weight"], fields["model"], b64decode(fields["vector"]))
        delivery.store_look(writer, fields["key"], person, time_s, look)
        writer.seen(person, time_s, time_s)
