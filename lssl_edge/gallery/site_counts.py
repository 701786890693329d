"""The site model of a gallery's latest sightings."""

from typing import Any

import numpy as np

from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.database import Database
from lssl_edge.model.site import UNKNOWN_CELL, Site, cell_of, count_site

_SIGHTINGS = 10_000  # Enough for every route, and counted in under a second.


def latest_sightings(db: Database) -> list[Any]:
    """The camera, person, start, end and first point of the path of each that has a person."""
    return db.run(
        f"SELECT camera, person, start_s, end_s, SUBSTR(path, 1, {codec.POINT_BYTES}) FROM "
        "(SELECT * FROM lssl_sightings WHERE person + 0 NOT IN (SELECT person FROM lssl_dismissed) "
        f"AND person + 0 > 0 ORDER BY start_s DESC LIMIT {_SIGHTINGS}) AS s "
        "LEFT JOIN lssl_paths USING (id)"
    )


def site_of(rows: list[Any]) -> Site:
    """Count the rows of `latest_sightings`."""
    if not rows:
        return Site()
    cameras, people, starts_s, ends_s, points = zip(*rows, strict=True)
    cells = np.array([_cell(point) for point in points])
    return count_site(cameras, np.column_stack([starts_s, ends_s]), np.array(people), cells)


def _cell(point: bytes | None) -> int:
    if not point:
        return UNKNOWN_CELL
    [(_, x, y, height)] = codec.decode_path(point, 0.0)
    return cell_of(np.array([x, y - height, x, y]), (1, 1))
