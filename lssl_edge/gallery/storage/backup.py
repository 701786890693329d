"""Copy a gallery, from either database, into a new file."""

from contextlib import closing

from lssl_edge.base.files import PathLike, atomic_output, check_output
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.gallery.storage import footage, schema
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.sqlite import Sqlite


def write_backup(db: Database, path: PathLike) -> None:
    """The file is of one moment, whole or absent, and only its owner can read it.

    Rows are copied, not pages, so it holds no trace of what has been deleted.
    """
    check_output(path, unlike=[db.path])
    refuse_replacing(path, "a gallery")
    with atomic_output(path) as partial, closing(Sqlite(partial, create=True)) as copy:
        copy.name = str(path)
        schema.upgrade(copy)
        with copy.transaction(), db.snapshot():
            schema.set_setting(copy, "camera_totals_s", _camera_totals_s(db))
            for table, columns in schema.TABLES.items():
                first = columns.split()[0]
                keys = [key for (key,) in db.run(f"SELECT DISTINCT {first} FROM {table}")]
                for row in rows_among(db, f"SELECT * FROM {table} WHERE {first} IN ({{}})", keys):
                    marks = ", ".join("?" * len(row))
                    copy.run(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", *row)
            if schema.setting(db, "format") == "1":
                footage.infer_from_sightings(copy)


def _camera_totals_s(db: Database) -> object:
    """An older format has no totals by camera."""
    return schema.setting(db, "camera_totals_s") or schema.expired_until_s(db)
