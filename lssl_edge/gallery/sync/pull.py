"""Read what has changed since a revision, as vectors of one model."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.index import HeldTemplate, IndexEntry
from lssl_edge.gallery.storage import codec, footage, schema
from lssl_edge.gallery.storage.changes import Stretch
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.model.vectors import Vectors

if TYPE_CHECKING:
    from lssl_edge.model.matcher import Matcher

_PEOPLE_PER_PAGE = 100  # This bounds the crops in memory, and how long other writers wait.
_MODELS_KEPT = 4  # Devices may be upgraded one at a time, or go back to an older model.

_COUNTERS = "SELECT name, value FROM lssl_meta WHERE name IN ('revision', 'expired_revision')"
_FORMER = "SELECT id, person FROM lssl_former WHERE revision > ? ORDER BY revision"
_CORRECTED = (
    "SELECT c.id, s.person FROM lssl_corrections c JOIN lssl_sightings s ON s.id = c.id "
    "WHERE c.revision > ? AND s.person IS NOT NULL"
)
_TEMPLATES = (
    "SELECT p.id, p.name, p.first_s, p.last_s, l.id, l.time_s, l.weight, "
    "l.enrolled + COALESCE(c.certain, 0), v.vector "
    "FROM lssl_people p LEFT JOIN lssl_looks l ON l.person = p.id "
    "LEFT JOIN lssl_corrections c ON c.id = l.id "
    "LEFT JOIN lssl_vectors v ON v.look = l.id AND v.model = ? WHERE p.id IN ({}) ORDER BY p.id"
)
_DISMISSED = "SELECT person, camera FROM lssl_dismissed WHERE person IN ({})"


@dataclass(frozen=True)
class Update:
    """All that changed up to `revision`."""

    revision: int
    former: dict[int, int | None] = field(default_factory=dict)
    """Numbers that went out of use: to the number that replaced each, or None if forgotten."""
    people: list[IndexEntry] = field(default_factory=list)
    everyone: set[int] | None = None
    """If it is given, anyone who is not in it is gone."""
    corrected: dict[int, int] = field(default_factory=dict)
    sealed: list[Stretch] = field(default_factory=list)


@dataclass(frozen=True)
class Puller:
    """Templates that have no vector from this model are embedded again from their crops."""

    db: Database
    matcher: "Matcher"
    save_vectors: bool

    def pull(self, since: int) -> Update:
        """A change made meanwhile may be in this update, and will be in the next one anyway."""
        db = self.db
        if int(schema.setting(db, "revision") or 0) == since:
            return Update(since)
        with db.snapshot():
            counters = dict(db.run(_COUNTERS))
            revision = int(counters.get("revision", 0))
            # Everything is read on the first pull, and after a restore from a backup.
            whole = not 0 <= since <= revision
            news_since = revision if since < 0 else min(since, revision - 1)
            former = dict(db.run(_FORMER, news_since))
            corrected = dict(db.run(_CORRECTED, news_since))
            since = -1 if whole else since
            changed, everyone = self._changed(since), None
            if whole or int(counters.get("expired_revision", 0)) > since:
                everyone = set(self._changed(-1))
            sealed = footage.sealed_since(db, since)
        pages = range(0, len(changed), _PEOPLE_PER_PAGE)
        people = [e for at in pages for e in self._page(changed[at : at + _PEOPLE_PER_PAGE])]
        return Update(revision, former, people, everyone, corrected, sealed)

    def retire_old_models(self) -> None:
        """Note that this model is in use, and delete the vectors of those longest out of use."""
        model, file = self.matcher.info.fingerprint, self.matcher.file
        file_name = file and str(file).encode(errors="replace").decode()
        if (schema.models(self.db)[:1], schema.setting(self.db, "model_file")) == (
            [model],
            file_name,
        ):
            return
        with self.db.transaction():
            used = schema.models(self.db)
            schema.set_setting(self.db, "model_file", file_name)
            used = [model, *(other for other in used if other != model)]
            for old in used[_MODELS_KEPT:]:
                self.db.run("DELETE FROM lssl_vectors WHERE model = ?", old)
            schema.set_setting(self.db, "models", json.dumps(used[:_MODELS_KEPT]))

    def _changed(self, since: int) -> list[int]:
        rows = self.db.run("SELECT id FROM lssl_people WHERE revision > ?", since)
        return sorted(person for (person,) in rows)

    def _page(self, people: Sequence[int]) -> Iterator[IndexEntry]:
        rows = list(rows_among(self.db, _TEMPLATES, people, self.matcher.info.fingerprint))
        dismissed = list(rows_among(self.db, _DISMISSED, people))
        vectors = {row[4]: codec.decode_vector(row[8], self.db.name) for row in rows if row[8]}
        vectors |= self._embed([row[4] for row in rows if row[4] is not None and not row[8]])
        for (person, name, first_s, last_s), group in groupby(rows, itemgetter(0, 1, 2, 3)):
            templates = {
                key: HeldTemplate(time_s, weight, vectors[key], certain > 0)
                for *_, key, time_s, weight, certain, _ in group
                if key in vectors
            }
            since_s, until_s = (math.inf, -math.inf) if first_s is None else (first_s, last_s)
            cameras = frozenset(camera for whose, camera in dismissed if whose == person)
            yield IndexEntry(person, name, since_s, until_s, templates, cameras)

    def _embed(self, templates: Sequence[int]) -> dict[int, Floats]:
        query = "SELECT look, jpeg FROM lssl_crops WHERE look IN ({}) ORDER BY look, place"
        rows = list(rows_among(self.db, query, templates))
        if not rows:
            return {}
        embedded = self.matcher.embed([codec.decode_crop(jpeg, self.db.name) for _, jpeg in rows])
        owners = np.array([template for template, _ in rows], np.int64)
        made = {}
        for template in np.unique(owners).tolist():
            own = owners == template
            made[template] = codec.mean_vector(Vectors(embedded.probe[own], embedded.gallery[own]))
        if self.save_vectors:
            self._save(made)
        return made

    def _save(self, vectors: dict[int, Floats]) -> None:
        with self.db.transaction():
            for template, vector in vectors.items():
                self.db.run(  # The SELECT finds nothing if the person was forgotten meanwhile.
                    "INSERT INTO lssl_vectors SELECT id, ?, ? FROM lssl_looks WHERE id = ? "
                    "ON CONFLICT DO NOTHING",
                    self.matcher.info.fingerprint,
                    codec.encode_vector(vector),
                    template,
                )
