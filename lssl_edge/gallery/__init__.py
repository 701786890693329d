"""Who has been seen, how they look, and when and where: in memory, SQLite or PostgreSQL.

`Gallery` has the edits and reports. A camera loop appends through its `DeliveryQueue`, which keeps
changes while the database is away, and hears of everyone's through a `Follower`. The SQL in
`storage` is the same for both databases. docs/gallery.md describes the format.
"""

from lssl_edge.base.gallery_location import is_gallery
from lssl_edge.gallery.gallery import Gallery
from lssl_edge.gallery.records import Edit, Person, Sighting, Template
from lssl_edge.gallery.report import VisitCounts, VisitReport

__all__ = [
    "Edit",
    "Gallery",
    "Person",
    "Sighting",
    "Template",
    "VisitCounts",
    "VisitReport",
    "is_gallery",
]
