"""Erase what is older than the retention period, and keep anonymous totals of it."""

import time
from contextlib import suppress

from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery.storage import footage, schema
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import Writer, writing
from lssl_edge.gallery.tallies import add_to_totals
from lssl_edge.gallery.visits import VISIT_GAP_S, read_visits

# Whoever has lost their name lasts for as long as that can be undone.
_RENAMED = (
    "SELECT person FROM lssl_edited JOIN lssl_edits ON id = edit "
    "WHERE kind = 'rename' AND time_s >= ?"
)
_DUE_PEOPLE = (
    "SELECT id FROM lssl_people WHERE name IS NULL AND COALESCE(last_s, 0) < ? "
    f"AND id NOT IN ({_RENAMED})"
)
# Someone who is still remembered keeps their newest template, however old.
_DUE_TEMPLATES = (
    "SELECT id, person FROM lssl_looks l WHERE time_s < ? AND enrolled = 0 AND EXISTS "
    "(SELECT 1 FROM lssl_looks o WHERE o.person = l.person "
    f"AND (o.enrolled = 1 OR o.time_s > l.time_s)) AND person NOT IN ({_RENAMED})"
)
_DUE_SIGHTINGS = "SELECT {} FROM lssl_sightings WHERE start_s < ? AND end_s < ? LIMIT 1"
# A dismissal says nothing about anyone, and can be undone for as long as it lasts.
_DUE_EDITS = "SELECT id FROM lssl_edits WHERE time_s < ? AND kind != 'dismiss'"


def period_s(db: Database) -> float | None:
    """The retention period; None keeps everything."""
    stored = schema.setting(db, "retention_s")
    return None if stored is None else float(stored)


def expire(db: Database, now_s: float) -> None:
    """Apply the retention period. Nothing is written unless something is due."""
    if (retention_s := period_s(db)) is not None:
        _delete_before(db, now_s - retention_s)


def due(db: Database, cutoff_s: float) -> tuple[int, int]:
    """How many people and sightings are older than a time, and would be erased."""
    sightings = db.run(_DUE_SIGHTINGS.format("COUNT(*)"), cutoff_s, cutoff_s)
    return len(db.run(_DUE_PEOPLE, cutoff_s, cutoff_s)), sightings[0][0]


def scrub_if_due(db: Database) -> None:
    """Scrub once a day at most: it is slow, and wears flash memory. If it fails, it stays due."""
    wanted = schema.setting(db, "unscrubbed")
    if wanted and abs(time.time() - float(schema.setting(db, "scrubbed_s") or 0)) > DAY_S:
        with suppress(LsslEdgeError):
            scrub(db)


def scrub(db: Database) -> None:
    """Leave no trace of deleted rows in the storage."""
    db.scrub(schema.PERSONAL_TABLES)
    with db.transaction():
        schema.set_setting(db, "scrubbed_s", time.time())
        schema.set_setting(db, "unscrubbed", None)


def scrub_soon(db: Database) -> None:
    """Make a scrub due in any process, should this one be killed before it has done one."""
    schema.set_setting(db, "unscrubbed", 1)
    schema.set_setting(db, "scrubbed_s", None)


def _delete_before(db: Database, cutoff_s: float) -> None:
    if (
        db.run(_DUE_SIGHTINGS.format(1), cutoff_s, cutoff_s)
        or db.run(_DUE_EDITS, cutoff_s)
        or db.run(_DUE_PEOPLE, cutoff_s, cutoff_s)
        or db.run(_DUE_TEMPLATES, cutoff_s, cutoff_s)
    ):
        with writing(db, by_user=False) as writer:
            _erase_before(writer, cutoff_s)
            schema.set_setting(db, "unscrubbed", 1)
            # Devices look again at what is older than this, since nothing erased is listed.
            earlier_s = float(schema.setting(db, "expired_s") or 0)
            schema.set_setting(db, "expired_s", max(cutoff_s, earlier_s))
            schema.set_setting(db, "expired_revision", writer.revision)


def _erase_before(writer: Writer, cutoff_s: float) -> None:
    db = writer.db
    visits = read_visits(db, 0.0, cutoff_s + VISIT_GAP_S, VISIT_GAP_S)
    add_to_totals(db, ended := [visit for visit in visits if visit.end_s < cutoff_s])
    writer.drop_sightings(seen.key for visit in ended for seen in visit.sightings)
    of_dismissed = db.run(
        "SELECT id FROM lssl_sightings WHERE person IN (SELECT person FROM lssl_dismissed) "
        "AND end_s < ?",
        cutoff_s,
    )
    writer.drop_sightings(key for (key,) in of_dismissed)
    writer.drop_edits(edit for (edit,) in db.run(_DUE_EDITS, cutoff_s))
    footage.count_until(db, cutoff_s)
    for (person,) in db.run(_DUE_PEOPLE, cutoff_s, cutoff_s):
        writer.erase(person, expired=True)
    for template, person in db.run(_DUE_TEMPLATES, cutoff_s, cutoff_s):
        writer.drop_templates([template])
        writer.touch(person)
