"""Every test that takes `location` or `open_gallery` runs on SQLite and on PostgreSQL."""

from contextlib import ExitStack

import pytest

from lssl_edge.gallery import Gallery, delivery_queue
from tests.gallery.people import MATCHER
from tests.postgres import pgbouncer, postgres, postgres_server  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "people.db"
    return request.getfixturevalue("postgres").url


@pytest.fixture
def open_gallery(location, monkeypatch):
    """Each call is another process or device, which is closed when the test ends."""
    monkeypatch.setattr(delivery_queue, "_CLOSE_WAIT_S", 2.0)
    monkeypatch.setattr(delivery_queue, "_TIMEOUT_S", 2.0)  # A busy machine is no outage.
    with ExitStack() as stack:
        yield lambda matcher=MATCHER, **options: stack.enter_context(
            Gallery(location, matcher, **options)
        )


@pytest.fixture
def gallery(open_gallery):
    return open_gallery()
