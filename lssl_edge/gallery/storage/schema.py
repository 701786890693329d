"""The gallery's format. A change here needs a new FORMAT and a step that upgrades old galleries."""

import json

from lssl_edge.base.errors import InputError
from lssl_edge.gallery.storage import footage
from lssl_edge.gallery.storage.database import Database

FORMAT = 4
SLOT_S = 900  # Totals are kept by the quarter hour, on which every time zone's hours begin.
LONG_SIGHTING_S = 3600  # Longer ones are few, and have an index of their own.
# A glimpse counts as up to an hour older, so that a few of them do not displace the clear views of
# the same visit. Light and clothes seldom change in less.
FRESHNESS = "(time_s - 3600 * (1 - weight))"
_MODELS_KEPT = 4  # Devices may be upgraded one at a time, or go back to an older model.

# `lssl_looks` holds templates, and a `look` column is a template's key.
_FORMAT_1_TABLES = {
    "lssl_meta": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "lssl_people": """id BIGINT PRIMARY KEY, name TEXT UNIQUE, first_s {real}, last_s {real},
        counted_s {real}, revision BIGINT NOT NULL""",
    "lssl_former": "id BIGINT PRIMARY KEY, person BIGINT, revision BIGINT NOT NULL",
    "lssl_looks": """id BIGINT PRIMARY KEY, person BIGINT NOT NULL, time_s {real} NOT NULL,
        weight {real} NOT NULL, enrolled INTEGER NOT NULL""",
    "lssl_crops": """look BIGINT NOT NULL, place INTEGER NOT NULL, jpeg {blob} NOT NULL,
        PRIMARY KEY (look, place)""",
    "lssl_vectors": """look BIGINT NOT NULL, model TEXT NOT NULL, vector {blob} NOT NULL,
        PRIMARY KEY (look, model)""",
    "lssl_sightings": """id BIGINT PRIMARY KEY, person BIGINT, camera TEXT NOT NULL,
        start_s {real} NOT NULL, end_s {real} NOT NULL""",
    "lssl_totals": """slot BIGINT NOT NULL, slots_away BIGINT NOT NULL, kind TEXT NOT NULL,
        visits BIGINT NOT NULL, dwell_s {real} NOT NULL, PRIMARY KEY (slot, slots_away, kind)""",
    "lssl_counted": "id BIGINT PRIMARY KEY",
    "lssl_recordings": "id BIGINT PRIMARY KEY, start_s {real} NOT NULL",
}
_FORMAT_2_TABLES = {
    "lssl_corrections": """id BIGINT PRIMARY KEY, certain INTEGER NOT NULL,
        frozen INTEGER NOT NULL, revision BIGINT NOT NULL""",
    "lssl_apart": "person BIGINT NOT NULL, other BIGINT NOT NULL, PRIMARY KEY (person, other)",
    "lssl_dismissed": "person BIGINT NOT NULL, camera TEXT NOT NULL, PRIMARY KEY (person, camera)",
    "lssl_edits": "id BIGINT PRIMARY KEY, kind TEXT NOT NULL, time_s {real} NOT NULL, undo TEXT",
    "lssl_edited": "edit BIGINT NOT NULL, person BIGINT NOT NULL, PRIMARY KEY (edit, person)",
    "lssl_footage": """id BIGINT PRIMARY KEY, camera BIGINT NOT NULL, start_s {real} NOT NULL,
        end_s {real} NOT NULL, sealed_s {real}, counted_s {real}, revision BIGINT NOT NULL""",
    "lssl_site": "camera TEXT PRIMARY KEY, counts TEXT NOT NULL",
}
_FORMAT_3_TABLES = {
    "lssl_paths": "id BIGINT PRIMARY KEY, spans {blob} NOT NULL, path {blob} NOT NULL",
    "lssl_contents": """id BIGINT PRIMARY KEY, content BIGINT NOT NULL, until_s {real} NOT NULL,
        recorded INTEGER NOT NULL""",
    "lssl_tombstones": "id BIGINT PRIMARY KEY",
}
_FORMAT_4_TABLES = {
    "lssl_roles": "person BIGINT PRIMARY KEY, role TEXT NOT NULL",
    "lssl_cameras": """camera TEXT PRIMARY KEY, width {real} NOT NULL, height {real} NOT NULL,
        jpeg {blob}""",
    "lssl_places": """kind TEXT NOT NULL, name TEXT NOT NULL, camera TEXT NOT NULL,
        corners TEXT NOT NULL, width {real}, height {real}, since_s {real} NOT NULL,
        PRIMARY KEY (kind, name)""",
    "lssl_place_totals": """place BIGINT NOT NULL, slot BIGINT NOT NULL, slots_away BIGINT NOT NULL,
        kind TEXT NOT NULL, visits BIGINT NOT NULL, dwell_s {real} NOT NULL,
        returned BIGINT NOT NULL, crossed_in BIGINT NOT NULL, crossed_out BIGINT NOT NULL,
        pathless BIGINT NOT NULL, PRIMARY KEY (place, slot, slots_away, kind)""",
    "lssl_place_visitors": """person BIGINT NOT NULL, place BIGINT NOT NULL,
        counted_s {real} NOT NULL, PRIMARY KEY (person, place)""",
}
TABLES = _FORMAT_1_TABLES | _FORMAT_2_TABLES | _FORMAT_3_TABLES | _FORMAT_4_TABLES
_FORMAT_1_INDEXES = {
    "lssl_people_revision": "lssl_people (revision)",
    "lssl_former_revision": "lssl_former (revision)",
    "lssl_former_person": "lssl_former (person)",
    "lssl_looks_person": "lssl_looks (person)",
    "lssl_sightings_start_s": "lssl_sightings (start_s)",
}
_FORMAT_2_INDEXES = {
    "lssl_sightings_person_start_s": "lssl_sightings (person, start_s)",
    "lssl_sightings_long": f"lssl_sightings (end_s) WHERE end_s - start_s > {LONG_SIGHTING_S}",
    "lssl_corrections_revision": "lssl_corrections (revision)",
    "lssl_edited_person": "lssl_edited (person)",
    "lssl_footage_end_s": "lssl_footage (camera, end_s)",
    "lssl_footage_revision": "lssl_footage (revision)",
}
_FORMAT_3_INDEXES = {
    "lssl_looks_time_s": "lssl_looks (time_s)",
    "lssl_looks_freshness": f"lssl_looks (person, enrolled, {FRESHNESS})",
    "lssl_people_last_s": "lssl_people (last_s)",
}
# Each format only adds tables and indexes, so an older one can be read as if they were empty.
_STEPS: tuple[tuple[dict[str, str], dict[str, str]], ...] = (
    (_FORMAT_1_TABLES, _FORMAT_1_INDEXES),
    (_FORMAT_2_TABLES, _FORMAT_2_INDEXES),
    (_FORMAT_3_TABLES, _FORMAT_3_INDEXES),
    (_FORMAT_4_TABLES, {}),
)
_NEVER_SAMPLED = (
    ("lssl_people", "name"),
    ("lssl_crops", "jpeg"),
    ("lssl_vectors", "vector"),
    ("lssl_sightings", "camera"),
    ("lssl_edits", "undo"),
    ("lssl_paths", "spans"),
    ("lssl_paths", "path"),
    ("lssl_cameras", "camera"),
)
PERSONAL_TABLES = (
    *("lssl_people", "lssl_looks", "lssl_crops", "lssl_vectors", "lssl_sightings"),
    *("lssl_edits", "lssl_paths", "lssl_corrections"),
    *("lssl_roles", "lssl_cameras", "lssl_place_visitors"),
)


def stored_format(db: Database) -> int | None:
    """None if there is no gallery. Raises if the database holds what we must not touch."""
    if "lssl_meta" not in (tables := db.tables()):
        if tables and not db.remote:  # Only a server's database may hold other tables.
            raise InputError(
                f"{db.name}: is another program's database, not a gallery. Name a new file."
            )
        return None
    found = setting(db, "format") or ""
    if found.isdecimal() and int(found) > FORMAT:
        raise InputError(
            f"{db.name}: has gallery format {found}, and this release reads up to {FORMAT}. "
            "Upgrade lssl-edge."
        )
    is_known = found.isdecimal() and int(found) > 0
    # The tables are listed again, since another process may just have upgraded them.
    if not (is_known and db.tables() >= TABLES.keys() - tables_after(int(found)).keys()):
        raise InputError(f"{db.name}: parts of this gallery are missing. Restore it from a backup.")
    return int(found)


def tables_after(found: int) -> dict[str, str]:
    """The tables that a format lacks."""
    return {name: columns for tables, _ in _STEPS[found:] for name, columns in tables.items()}


def upgrade(db: Database) -> None:
    """Make an empty gallery or bring an old one up to date, unless another process just has."""
    with db.transaction():
        if (found := stored_format(db) or 0) == FORMAT:
            return
        for tables, indexes in _STEPS[found:]:
            _create(db, tables, indexes)
        if found == 1:
            db.run("DROP INDEX IF EXISTS lssl_sightings_person")
            footage.infer_from_sightings(db)
        db.run("DELETE FROM lssl_site")  # The site is now counted from the sightings.
        set_setting(db, "camera_totals_s", expired_until_s(db))
        if db.remote:  # The query planner's sampled values would outlive a forgotten person.
            for table, column in _NEVER_SAMPLED:
                db.run(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
            _share(db, list(tables_after(found)))
        set_setting(db, "format", FORMAT)


def _create(db: Database, tables: dict[str, str], indexes: dict[str, str]) -> None:
    for table, columns in tables.items():
        typed = columns.format(real="DOUBLE PRECISION", blob=db.blob_type)
        db.run(f"CREATE TABLE {table} ({' '.join(typed.split())})")
    for index, definition in indexes.items():
        db.run(f"CREATE INDEX {index} ON {definition}")


def _share(db: Database, tables: list[str]) -> None:
    """Give new tables the owner and the privileges of the others, so that no user is locked out."""
    people = "FROM pg_class WHERE oid = 'lssl_people'::regclass"
    [(owner,)] = db.run(f"SELECT relowner::regrole::text {people}")
    statements = [f"ALTER TABLE {table} OWNER TO {owner}" for table in tables]
    for privilege, user in db.run(
        "SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END "
        f"FROM aclexplode((SELECT relacl {people}))"
    ):
        statements.append(f"GRANT {privilege} ON {', '.join(tables)} TO {user}")
    for statement in statements:  # The server has quoted the users' names.
        db.run(statement.replace("%", "%%"))


def setting(db: Database, name: str) -> str | None:
    """A value from the table of settings and counters."""
    rows = db.run("SELECT value FROM lssl_meta WHERE name = ?", name)
    return str(rows[0][0]) if rows else None


def expired_until_s(db: Database) -> float:
    """The end of the last quarter hour in which a visit began that has expired."""
    [(slot,)] = db.run("SELECT MAX(slot) FROM lssl_totals")
    return 0.0 if slot is None else float((slot + 1) * SLOT_S)


def models(db: Database) -> list[str]:
    """The fingerprints of the models that have written to the gallery, latest first."""
    return list(json.loads(setting(db, "models") or "[]"))


def note_model(db: Database, fingerprint: str, file: str | None) -> None:
    """Note that a model is in use, and delete the vectors of those longest out of use."""
    if (models(db)[:1], setting(db, "model_file")) == ([fingerprint], file):
        return
    with db.transaction():
        used = [fingerprint, *(other for other in models(db) if other != fingerprint)]
        for old in used[_MODELS_KEPT:]:
            db.run("DELETE FROM lssl_vectors WHERE model = ?", old)
        set_setting(db, "models", json.dumps(used[:_MODELS_KEPT]))
        set_setting(db, "model_file", file)


def set_setting(db: Database, name: str, value: object) -> None:
    """Store a value, or with None remove it."""
    db.run("DELETE FROM lssl_meta WHERE name = ?", name)
    if value is not None:
        db.run("INSERT INTO lssl_meta VALUES (?, ?)", name, str(value))


def advance(db: Database, counter: str) -> int:
    """The next value of a counter, from 1. Call it inside a transaction."""
    value = int(setting(db, counter) or 0) + 1
    db.run(
        "INSERT INTO lssl_meta VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        counter,
        str(value),
    )
    return value
