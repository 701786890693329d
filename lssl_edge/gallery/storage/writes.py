"""The steps of which every change to people, templates and sightings is made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lssl_edge.gallery.records import Sighting
from lssl_edge.gallery.storage import footage, schema
from lssl_edge.gallery.storage.changes import Look
from lssl_edge.gallery.storage.database import Database

PHOTOS_KEPT = 20
_TELLING = 6  # Enough for each side. Older ones give way as light and clothes change.
_GLIMPSE_AGE_S = 3600  # Light and clothes seldom change in less.
# A glimpse counts as older, so that a few of them do not displace the clear views of one visit.
_FRESHEST = f"time_s - {_GLIMPSE_AGE_S} * (1 - weight) DESC, l.id"


def telling_templates(db: Database, person: int) -> list[tuple[int, bool, float]]:
    """The key, certainty and time of the templates that stand for a person, and keep all their
    crops: the freshest few, and more of those that are enrolled or confirmed."""
    found = []
    for condition, limit, certain in (
        ("enrolled = 1", PHOTOS_KEPT, True),
        ("enrolled = 0 AND certain = 1", PHOTOS_KEPT, True),
        ("enrolled = 0 AND COALESCE(certain, 0) = 0", _TELLING, False),
    ):
        rows = db.run(
            "SELECT l.id, time_s FROM lssl_looks l LEFT JOIN lssl_corrections c ON c.id = l.id "
            f"WHERE person = ? AND {condition} ORDER BY {_FRESHEST} LIMIT {limit}",
            person,
        )
        found += [(key, certain, time_s) for key, time_s in rows]
    return found


def current_id(db: Database, person: int) -> int | None:
    """A person's number after any merges, or None if there is no such person (any more)."""
    rows = db.run(
        "SELECT id FROM lssl_people "
        "WHERE id = COALESCE((SELECT person FROM lssl_former WHERE id = ?), ?)",
        person,
        person,
    )
    return int(rows[0][0]) if rows else None


@contextmanager
def writing(db: Database) -> Iterator["Writer"]:
    """One transaction, under one revision."""
    with db.transaction():
        yield Writer(db, schema.advance(db, "revision"))


@dataclass(frozen=True)
class Writer:
    """Stamps each person it changes with `revision`, by which other devices find the change."""

    db: Database
    revision: int

    def new_person(self) -> int:
        """Numbers are never used twice."""
        person = schema.advance(self.db, "last_person")
        self.db.run("INSERT INTO lssl_people (id, revision) VALUES (?, ?)", person, self.revision)
        return person

    def add_template(
        self, key: int, person: int, time_s: float, look: Look, *, enrolled: bool = False
    ) -> None:
        """Store a template, unless one with this key stands for more."""
        db = self.db
        for weight, was_enrolled in db.run(
            "SELECT weight, enrolled FROM lssl_looks WHERE id = ?", key
        ):
            if weight > look.weight:  # This footage was processed further before.
                return
            enrolled = enrolled or was_enrolled
            self.drop_templates([key])
        row = key, person, time_s, look.weight, int(enrolled)
        db.run("INSERT INTO lssl_looks VALUES (?, ?, ?, ?, ?)", *row)
        for place, jpeg in enumerate(look.jpegs):
            db.run("INSERT INTO lssl_crops VALUES (?, ?, ?)", key, place, jpeg)
        if look.vector:
            db.run("INSERT INTO lssl_vectors VALUES (?, ?, ?)", key, look.model, look.vector)
        self.trim(person)

    def drop_templates(self, templates: Iterable[int]) -> None:
        """Delete templates with their crops and vectors."""
        for template in templates:
            self.db.run("DELETE FROM lssl_vectors WHERE look = ?", template)
            self.db.run("DELETE FROM lssl_crops WHERE look = ?", template)
            self.db.run("DELETE FROM lssl_looks WHERE id = ?", template)

    def set_name(self, person: int, name: str | None) -> None:
        """Naming someone enrols them: the templates that stand for them now are kept for good."""
        [(old_name,)] = self.db.run("SELECT name FROM lssl_people WHERE id = ?", person)
        if name is None:
            self.db.run("UPDATE lssl_looks SET enrolled = 0 WHERE person = ?", person)
        elif old_name is None:
            for key, *_ in telling_templates(self.db, person):
                self.db.run("UPDATE lssl_looks SET enrolled = 1 WHERE id = ?", key)
        self.db.run("UPDATE lssl_people SET name = ? WHERE id = ?", name, person)
        self.touch(person)

    def merge(self, kept: int, gone: int) -> None:
        """Give one person all that another has. No template is dropped yet."""
        columns = "SELECT name, first_s, last_s, counted_s FROM lssl_people WHERE id = ?"
        rows = self.db.run(columns, kept) + self.db.run(columns, gone)
        names, firsts, lasts, counted = (
            [value for value in column if value is not None] for column in zip(*rows, strict=True)
        )
        for table in ("lssl_looks", "lssl_sightings", "lssl_former"):
            self.db.run(f"UPDATE {table} SET person = ? WHERE person = ?", kept, gone)
        for (other,) in self.db.run("SELECT other FROM lssl_apart WHERE person = ?", gone):
            self.set_apart(kept, other)
        for (camera,) in self.db.run("SELECT camera FROM lssl_dismissed WHERE person = ?", gone):
            self.dismiss(kept, camera)
        self._delete_person(gone)
        self.retire(gone, kept)
        self.db.run(
            "UPDATE lssl_people SET name = ?, first_s = ?, last_s = ?, counted_s = ? WHERE id = ?",
            names[0] if names else None,
            min(firsts, default=None),
            max(lasts, default=None),
            max(counted, default=None),
            kept,
        )
        self.touch(kept)

    def give(self, key: int, person: int | None) -> None:
        """Give a person a sighting and its template. The caller mends both people's times.

        Nobody's sighting keeps no template, since no `forget` could reach it.
        """
        self.db.run("UPDATE lssl_sightings SET person = ? WHERE id = ?", person, key)
        if person is None:
            return self.drop_templates([key])
        update = "UPDATE lssl_looks SET person = ?, enrolled = 0 WHERE id = ? AND person != ?"
        self.db.run(update, person, key, person)
        return None

    def drop_if_empty(self, person: int, successor: int | None) -> None:
        """Put out of use the number of someone who has no name, sighting or template left."""
        if self.db.run(
            "SELECT 1 FROM lssl_people p WHERE id = ? AND name IS NULL "
            "AND NOT EXISTS (SELECT 1 FROM lssl_sightings WHERE person = p.id) "
            "AND NOT EXISTS (SELECT 1 FROM lssl_looks WHERE person = p.id)",
            person,
        ):
            self.merge(successor, person) if successor else self.erase(person)

    def mend_times(self, person: int) -> None:
        """Work out when a person was first and last seen, after sightings have come or gone."""
        [(first_s, last_s)] = self.db.run(
            "SELECT MIN(start_s), MAX(end_s) FROM (SELECT start_s, end_s FROM lssl_sightings "
            "WHERE person = ? UNION ALL SELECT first_s, counted_s FROM lssl_people WHERE id = ? "
            "AND counted_s IS NOT NULL) AS times",
            *(person, person),
        )
        self.db.run(
            "UPDATE lssl_people SET first_s = ?, last_s = ?, revision = ? WHERE id = ?",
            *(first_s, last_s, self.revision, person),
        )

    def set_certain(self, key: int, certain: bool) -> None:
        """Note whether a user has said whose a sighting is."""
        self.db.run(
            "INSERT INTO lssl_corrections SELECT id, ?, 0, ? FROM lssl_sightings WHERE id = ? "
            "ON CONFLICT (id) DO UPDATE SET certain = excluded.certain",
            *(int(certain), self.revision, key),
        )

    def set_apart(self, first: int, second: int) -> None:
        """Note that two people differ, unless they have been made one."""
        if first != second:
            insert = "INSERT INTO lssl_apart VALUES (?, ?), (?, ?) ON CONFLICT DO NOTHING"
            self.db.run(insert, first, second, second, first)

    def dismiss(self, person: int, camera: str) -> None:
        """Note that on this camera it is no person."""
        insert = "INSERT INTO lssl_dismissed VALUES (?, ?) ON CONFLICT DO NOTHING"
        self.db.run(insert, person, camera)

    def erase(self, person: int, *, expired: bool = False) -> None:
        """Delete all but the number. Of someone who has expired, not even that is kept."""
        templates = self.db.run("SELECT id FROM lssl_looks WHERE person = ?", person)
        self.drop_templates(key for (key,) in templates)
        seen = self.db.run("SELECT * FROM lssl_sightings WHERE person = ?", person)
        for row in () if expired else seen:
            footage.seal(self.db, self.revision, Sighting(*row))
        self.drop_sightings(row[0] for row in seen)
        edits = self.db.run(
            "SELECT edit FROM lssl_edited WHERE person IN "
            "(SELECT id FROM lssl_former WHERE person = ? UNION ALL SELECT CAST(? AS BIGINT))",
            *(person, person),
        )
        self.drop_edits(edit for (edit,) in edits)
        self._delete_person(person)
        if expired:
            self.db.run("DELETE FROM lssl_former WHERE person = ?", person)
            schema.set_setting(self.db, "expired_revision", self.revision)
        else:
            self.retire(person, None)

    def drop_sightings(self, keys: Iterable[int]) -> None:
        """Delete sightings, with their paths and what users have said of them."""
        for key in keys:
            for table in ("lssl_sightings", "lssl_paths", "lssl_corrections"):
                self.db.run(f"DELETE FROM {table} WHERE id = ?", key)

    def drop_edits(self, edits: Iterable[int]) -> None:
        """Delete entries of the history."""
        for edit in edits:
            self.db.run("DELETE FROM lssl_edits WHERE id = ?", edit)
            self.db.run("DELETE FROM lssl_edited WHERE edit = ?", edit)

    def touch(self, person: int) -> None:
        """Have every device read this person again."""
        self.db.run("UPDATE lssl_people SET revision = ? WHERE id = ?", self.revision, person)

    def retire(self, number: int, successor: int | None) -> None:
        """Note who has a number that is out of use."""
        self.db.run("INSERT INTO lssl_former VALUES (?, ?, ?)", number, successor, self.revision)

    def seen(self, person: int, start_s: float, end_s: float) -> None:
        """Widen a person's times."""
        self.db.run(
            "UPDATE lssl_people SET first_s = CASE WHEN first_s < ? THEN first_s ELSE ? END, "
            "last_s = CASE WHEN last_s > ? THEN last_s ELSE ? END, revision = ? WHERE id = ?",
            *(start_s, start_s, end_s, end_s, self.revision, person),
        )

    def trim(self, person: int) -> None:
        """Of the templates that no longer stand for a person, keep one crop if it has a sighting."""
        telling = {key for key, *_ in telling_templates(self.db, person)}
        for key, has_sighting in self.db.run(
            "SELECT l.id, s.id FROM lssl_looks l LEFT JOIN lssl_sightings s ON s.id = l.id "
            "WHERE l.person = ? AND (s.id IS NULL OR "
            "(SELECT COUNT(*) FROM lssl_crops WHERE look = l.id) > 1)",
            person,
        ):
            if key not in telling and has_sighting is None:
                self.drop_templates([key])
            elif key not in telling:
                best = "SELECT MIN(place) FROM lssl_crops WHERE look = ?"
                self.db.run(f"DELETE FROM lssl_crops WHERE look = ? AND place > ({best})", key, key)
        self.touch(person)

    def _delete_person(self, person: int) -> None:
        for (other,) in self.db.run("SELECT other FROM lssl_apart WHERE person = ?", person):
            self.db.run("DELETE FROM lssl_apart WHERE person = ? AND other = ?", other, person)
        self.db.run("DELETE FROM lssl_apart WHERE person = ?", person)
        self.db.run("DELETE FROM lssl_dismissed WHERE person = ?", person)
        self.db.run("DELETE FROM lssl_people WHERE id = ?", person)
