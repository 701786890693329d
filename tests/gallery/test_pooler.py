"""A gallery behind PgBouncer in transaction mode."""

from lssl_edge.gallery import Gallery
from tests.gallery.people import (
    MATCHER,
    crop,
)


def test_devices_share_a_pooled_connection_and_leave_nothing_on_it(pgbouncer, postgres):
    import psycopg

    for device in range(2):
        with Gallery(pgbouncer, MATCHER) as gallery:
            for number in range(6):  # psycopg would prepare a statement at its sixth use.
                gallery.enroll(f"Annabel {device}{number}", [crop(number)])
            gallery.forget(f"Annabel {device}0")
            assert len(gallery.people()) == 5 * (device + 1)
    assert b"Annabel 10" not in postgres.table_bytes()
    with psycopg.connect(pgbouncer) as other:
        changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'"
        assert other.execute(changed).fetchall() == []
        assert other.execute("SELECT name FROM pg_prepared_statements").fetchall() == []
