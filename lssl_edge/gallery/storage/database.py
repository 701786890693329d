"""The little that a gallery asks of a database. `sqlite` and `postgres` provide it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from lssl_edge.base.errors import LsslEdgeError

_VALUES_PER_STATEMENT = 500  # Before 3.32, SQLite takes at most 999.


class AwayError(LsslEdgeError):
    """The database cannot be used now, but may be later: down, locked or full."""


class Database(Protocol):
    """A connection that opens itself, again if need be, and raises only our own errors."""

    name: str
    """For messages: it holds no password."""
    remote: bool
    path: Path | None
    """The file, if it is one."""
    blocked: bool
    """Whether it is known to be waiting for another program's lock. Any thread may read this."""
    asked_at: float
    """When the statement under way began, by `time.monotonic`; infinite if there is none."""
    blob_type: str

    def run(self, sql: str, *values: object) -> list[Any]:
        """Run one statement, with `?` for each value, and return its rows."""

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, durable at its end, and after any other writer's has ended."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that all see the same moment."""

    def tables(self) -> set[str]:
        """The names of all tables."""

    def scrub(self, tables: Sequence[str]) -> None:
        """Rewrite the tables' storage, so that no deleted row lingers in it."""

    def close(self) -> None:
        """Let go of the connection."""


def rows_among(db: Database, sql: str, among: Sequence[object], *first: object) -> Iterator[Any]:
    """The rows of a query with `IN ({})`, for any number of values, which follow `first`."""
    for start in range(0, len(among), _VALUES_PER_STATEMENT):
        values = among[start : start + _VALUES_PER_STATEMENT]
        yield from db.run(sql.format(", ".join("?" * len(values))), *first, *values)
