"""A gallery that several devices share through PostgreSQL."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.gallery_location import split_secrets
from lssl_edge.gallery.storage.database import AwayError

# Unless the URL says otherwise: a dead network is noticed in seconds, not in TCP's quarter hour.
_DEFAULTS = {
    "application_name": "lssl-edge",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_WRITE_LOCK = int.from_bytes(b"lssl", "big")
# While a rewrite waits for a reader, every other device waits behind it.
_SCRUB_LOCK_TIMEOUT = "2s"
_PASSING_FAULTS = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.errors.ReadOnlySqlTransaction,  # a standby, during a failover
    psycopg.errors.IdleInTransactionSessionTimeout,
)


class Postgres:
    """Writers take turns, as in SQLite, so that revisions are committed in order.

    Nothing is prepared or set beyond one transaction, because a pooler such as PgBouncer may give
    each transaction another connection.
    """

    remote = True
    path: Path | None = None
    blocked = False
    asked_at = math.inf
    blob_type = "BYTEA"

    def __init__(self, url: str) -> None:
        self.name, secrets = split_secrets(url)
        try:
            given = {key: str(value) for key, value in conninfo_to_dict(self.name).items()}
            self._conninfo = make_conninfo("", **{**_DEFAULTS, **given, **secrets})
        except (psycopg.Error, ValueError):
            raise InputError(
                "The gallery's URL cannot be read. Write it as postgresql://user@host:port/database"
                ", with the password in PGPASSWORD."
            ) from None
        self._connection: psycopg.Connection[Any] | None = None

    def run(self, sql: str, *values: object) -> list[Any]:
        self.asked_at = time.monotonic()
        try:
            if self._connection is None:
                self._connection = psycopg.connect(
                    self._conninfo, autocommit=True, prepare_threshold=None
                )
            cursor = self._connection.execute(sql.replace("?", "%s").encode(), values)
            return cursor.fetchall() if cursor.description else []
        except psycopg.errors.LockNotAvailable:
            raise AwayError(
                f"{self.name}: another program is using its tables. Let that program finish."
            ) from None
        except _PASSING_FAULTS as error:
            self.close()
            raise AwayError(
                f"{self.name}: {_cause(error)}. Check the server, the address and the password."
            ) from None
        except psycopg.Error as error:
            raise LsslEdgeError(
                f"{self.name}: {_cause(error)}. Check that this user owns the gallery's tables "
                "and may create them."
            ) from None
        finally:
            self.asked_at = math.inf

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._within("BEGIN ISOLATION LEVEL READ COMMITTED"):
            self.run("SELECT pg_advisory_xact_lock(?)", _WRITE_LOCK)
            yield

    def snapshot(self) -> AbstractContextManager[None]:
        return self._within("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def tables(self) -> set[str]:
        rows = self.run("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return {name for (name,) in rows}

    def scrub(self, tables: Sequence[str]) -> None:
        # CLUSTER rewrites a table as VACUUM FULL does, but can run inside a transaction.
        for table in tables:
            with self._within("BEGIN"):
                self.run(f"SET LOCAL lock_timeout = '{_SCRUB_LOCK_TIMEOUT}'")
                self.run(f"CLUSTER {table} USING {table}_pkey")

    @contextmanager
    def _within(self, begin: str) -> Iterator[None]:
        # A device that loses power in a transaction must not keep the others waiting.
        self.run(f"{begin}; SET LOCAL idle_in_transaction_session_timeout = '15s'")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            if self._connection is not None:
                with suppress(LsslEdgeError):
                    self.run("ROLLBACK")
            raise

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _cause(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
