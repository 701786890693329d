"""The steps of which every change to people, templates and sightings is made."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lssl_edge.gallery.records import Role, Sighting, content_key
from lssl_edge.gallery.storage import footage, ranking, schema
from lssl_edge.gallery.storage.changes import Look
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.schema import LONG_SIGHTING_S

_ANNOUNCE = "INSERT INTO lssl_corrections SELECT id, 0, 0, ? FROM lssl_sightings WHERE"
_AGAIN = "ON CONFLICT (id) DO UPDATE SET revision = excluded.revision"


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
def writing(db: Database, *, by_user: bool = True) -> Iterator["Writer"]:
    """One transaction, under one revision.

    After a user's, devices read all the templates of those whom it has touched. After any other
    they read only the sightings that it has announced.
    """
    with db.transaction():
        writer = Writer(db, schema.advance(db, "revision"))
        if by_user:
            writer.note_edit()
        yield writer
        for person, successor in writer.vacated.items():
            writer.drop_if_empty(person, successor and current_id(db, successor))


@dataclass(frozen=True)
class Writer:
    """Stamps each person it changes with `revision`, by which other devices find the change."""

    db: Database
    revision: int
    vacated: dict[int, int | None] = field(default_factory=dict)
    """Who has lost a sighting, and to whom. One may yet come to them in the same transaction."""

    def new_person(self) -> int:
        """Numbers are never used twice."""
        person = schema.advance(self.db, "last_person")
        self.db.run("INSERT INTO lssl_people (id, revision) VALUES (?, ?)", person, self.revision)
        return person

    def add_template(
        self, key: int, person: int, time_s: float, look: Look, *, enrolled: bool = False
    ) -> None:
        """Store a template, unless one with this key stands for more."""
        db, query = self.db, "SELECT weight, enrolled FROM lssl_looks WHERE id = ?"
        before = ranking.freshest(db, person)
        for weight, was_enrolled in db.run(query, key):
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
        self.trim(person, before | {key})

    def add_photos(self, person: int, jpegs: Iterable[bytes]) -> None:
        """Enrol crops. The oldest give way."""
        for jpeg in jpegs:
            key = content_key(b"%d" % person + jpeg)
            self.add_template(key, person, time.time(), Look((jpeg,)), enrolled=True)
        for key in ranking.spare_photos(self.db, person):
            self.db.run("UPDATE lssl_looks SET enrolled = 0 WHERE id = ?", key)
            self._reduce(key)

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
            for each in ranking.leading(self.db, [person]).get(person, []):
                self.db.run("UPDATE lssl_looks SET enrolled = 1 WHERE id = ?", each.key)
        self.db.run("UPDATE lssl_people SET name = ? WHERE id = ?", name, person)
        self.touch(person)

    def set_role(self, person: int, role: Role | None) -> None:
        """With None, their name decides."""
        self.db.run("DELETE FROM lssl_roles WHERE person = ?", person)
        if role is not None:
            self.db.run("INSERT INTO lssl_roles VALUES (?, ?)", person, role)
        self.touch(person)

    def merge(self, kept: int, gone: int) -> None:
        """Give one person all that another has. No template is dropped yet."""
        columns = "SELECT name, first_s, last_s, counted_s FROM lssl_people WHERE id = ?"
        rows = self.db.run(columns, kept) + self.db.run(columns, gone)
        names, firsts, lasts, counted = (
            [value for value in column if value is not None] for column in zip(*rows, strict=True)
        )
        self.db.run(f"{_ANNOUNCE} person = ? {_AGAIN}", self.revision, gone)
        if rows[1][0] is not None:  # A name decides which templates last.
            self.note_edit()
        for table in ("lssl_looks", "lssl_sightings", "lssl_former"):
            self.db.run(f"UPDATE {table} SET person = ? WHERE person = ?", kept, gone)
        for (other,) in self.db.run("SELECT other FROM lssl_apart WHERE person = ?", gone):
            self.set_apart(kept, other)
        for (camera,) in self.db.run("SELECT camera FROM lssl_dismissed WHERE person = ?", gone):
            self.dismiss(kept, camera)
        self._merge_roles([(kept, rows[0][0]), (gone, rows[1][0])])
        self.db.run(
            "INSERT INTO lssl_place_visitors AS v SELECT ?, place, counted_s FROM "
            "lssl_place_visitors WHERE person = ? ON CONFLICT (person, place) DO UPDATE "
            "SET counted_s = excluded.counted_s WHERE excluded.counted_s > v.counted_s",
            *(kept, gone),
        )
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
            if successor and successor != person:
                self.merge(successor, person)
            else:
                self.erase(person)

    def mend_times(self, person: int) -> None:
        """Work out when a person was first and last seen, after sightings have come or gone."""
        [(first_s, last_s)] = self.db.run(
            # Each part reads little of an index, however many sightings the person has.
            "SELECT MIN(start_s), MAX(end_s) FROM (SELECT MIN(start_s) AS start_s, "
            "MIN(start_s) AS end_s FROM lssl_sightings WHERE person = ? "
            "UNION ALL SELECT start_s, end_s FROM lssl_sightings WHERE person = ? AND start_s >= "
            f"(SELECT MAX(start_s) FROM lssl_sightings WHERE person = ?) - {LONG_SIGHTING_S} "
            "UNION ALL SELECT start_s, end_s FROM lssl_sightings "
            f"WHERE end_s - start_s > {LONG_SIGHTING_S} AND end_s >= 0 AND person + 0 = ? "
            "UNION ALL SELECT first_s, counted_s FROM lssl_people WHERE id = ? "
            "AND counted_s IS NOT NULL) AS times",
            *[person] * 5,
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
        for camera in {row[2] for row in seen}:  # It may be named after their recording.
            self.db.run(
                "DELETE FROM lssl_cameras WHERE camera = ? AND NOT EXISTS "
                "(SELECT 1 FROM lssl_sightings WHERE camera = ?) AND NOT EXISTS "
                "(SELECT 1 FROM lssl_places WHERE camera = ?)",
                *[camera] * 3,
            )
        edits = self.db.run(
            "SELECT edit FROM lssl_edited WHERE person IN "
            "(SELECT id FROM lssl_former WHERE person = ? UNION ALL SELECT CAST(? AS BIGINT))",
            *(person, person),
        )
        self.drop_edits(edit for (edit,) in edits)
        self._delete_person(person)
        if expired:
            self.db.run("DELETE FROM lssl_former WHERE person = ?", person)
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

    def announce(self, key: int) -> None:
        """Have every device read this sighting again."""
        self.db.run(f"{_ANNOUNCE} id = ? {_AGAIN}", self.revision, key)

    def note_edit(self) -> None:
        """Have every device read all the templates of those who are touched."""
        schema.set_setting(self.db, "edited_revision", self.revision)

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

    def trim(self, person: int, keys: set[int]) -> None:
        """Reduce those of some templates that are neither among the freshest nor a user's."""
        for (key,) in list(
            rows_among(
                self.db,
                "SELECT l.id FROM lssl_looks l LEFT JOIN lssl_corrections c ON c.id = l.id "
                "WHERE enrolled = 0 AND COALESCE(certain, 0) = 0 AND l.id IN ({})",
                sorted(keys - ranking.freshest(self.db, person)),
            )
        ):
            self._reduce(key)
        self.touch(person)

    def _reduce(self, key: int) -> None:
        """A sighting keeps its vectors and its best crop. Any other template goes."""
        if self.db.run("SELECT 1 FROM lssl_sightings WHERE id = ?", key):
            best = "SELECT MIN(place) FROM lssl_crops WHERE look = ?"
            self.db.run(f"DELETE FROM lssl_crops WHERE look = ? AND place > ({best})", key, key)
        else:
            self.drop_templates([key])
            self.note_edit()

    def _merge_roles(self, people: list[tuple[int, str | None]]) -> None:
        """The first of these numbers and names stays. Whoever gives the name gives the role."""
        donors = [person for person, name in people if name][:1] or [each[0] for each in people]
        query = "SELECT role FROM lssl_roles WHERE person = ?"
        given = [role for person in donors for (role,) in self.db.run(query, person)]
        self.set_role(people[0][0], given[0] if given else None)

    def _delete_person(self, person: int) -> None:
        for (other,) in self.db.run("SELECT other FROM lssl_apart WHERE person = ?", person):
            self.db.run("DELETE FROM lssl_apart WHERE person = ? AND other = ?", other, person)
            self.touch(other)
        for table in ("lssl_apart", "lssl_dismissed", "lssl_roles", "lssl_place_visitors"):
            self.db.run(f"DELETE FROM {table} WHERE person = ?", person)
        self.db.run("DELETE FROM lssl_people WHERE id = ?", person)
