"""Open the right kind of database for a location, and check that it holds a gallery."""

import os
import re
from contextlib import suppress
from typing import Any, Literal, cast

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike
from lssl_edge.base.gallery_location import is_postgres
from lssl_edge.gallery.storage import schema
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.outbox import Outbox
from lssl_edge.gallery.storage.sqlite import Sqlite

Mode = Literal["create", "edit", "read"]

_OTHER_ADDRESS = re.compile(r"^[\w+]{2,}:/|\bpassword\s*=")


class _OlderFormat:
    """Reads an older gallery without changing it: the tables that it lacks appear empty."""

    def __init__(self, db: Database, found: int) -> None:
        self._db, self._lacking = db, schema.tables_after(found)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._db, name)

    def run(self, sql: str, *values: object) -> list[Any]:
        empty = []
        for table, definition in self._lacking.items():
            if table in sql:
                typed = definition.format(real="REAL", blob="TEXT")
                columns = re.findall(r"(\w+) (BIGINT|INTEGER|REAL|TEXT)", typed)
                nulls = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns)
                empty.append(f"{table} AS (SELECT {nulls} WHERE 1 = 0)")
        return self._db.run(f"WITH {', '.join(empty)} {sql}" if empty else sql, *values)


def open_database(location: PathLike | None, mode: Mode) -> Database:
    """A database with a gallery's tables, which are made or upgraded if the mode allows it."""
    if mode not in ("create", "edit", "read"):
        raise InputError(f"mode is {mode!r}. Give 'create', 'edit' or 'read'.")
    db = connect(location, create=mode == "create")
    try:
        if (found := schema.stored_format(db)) == schema.FORMAT:
            return db
        if found is not None and mode == "read":
            return cast(Database, _OlderFormat(db, found))
        if found is None and mode != "create" and db.remote:
            raise InputError(f"{db.name}: holds no gallery. `watch` and `gallery enroll` make one.")
        if mode == "read":  # The file is empty: its maker was killed before the first commit.
            db.close()
            name, db = db.name, connect(None, create=True)
            db.name = name
        if found is None and db.path:  # These waited for a gallery that has since been deleted.
            for path in Outbox(db).left_behind():
                path.unlink(missing_ok=True)
        schema.upgrade(db)
    except BaseException:
        with suppress(LsslEdgeError):
            db.close()
        raise
    return db


def connect(location: PathLike | None, *, create: bool) -> Database:
    """The database at a path or URL, or a new one in memory."""
    text = "" if location is None else os.fspath(location)
    if is_postgres(text):
        try:
            from lssl_edge.gallery.storage.postgres import Postgres
        except ImportError as error:
            raise LsslEdgeError(
                "A PostgreSQL gallery needs the postgres extra: pip install 'psycopg[binary]'"
            ) from error
        return Postgres(text)
    if _OTHER_ADDRESS.search(text):  # The message leaves it out, since it may hold a password.
        raise InputError(
            "The gallery's address is of an unknown kind. Give a file name, or a string of the "
            "form postgresql://user@host/database."
        )
    return Sqlite(location, create=create)
