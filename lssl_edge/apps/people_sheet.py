"""A picture of who is in a gallery, by which people can be named, merged or forgotten."""

from lssl_edge.base.files import PathLike, check_output
from lssl_edge.drawing.annotate import colour_of
from lssl_edge.drawing.sheet import TILES_IN_A_ROW, Card, Tile, check_sheet_path, write_sheet
from lssl_edge.gallery import Gallery, Person, Template
from lssl_edge.gallery.storage import reads
from lssl_edge.gallery.storage.codec import decode_crop

_PEOPLE_SHOWN = 200  # some 12,000 pixels tall
_CROPS_SHOWN = 3
_MOST_CROPS = 600  # of one person, which is about as tall


def write_people_sheet(gallery: Gallery, everyone: list[Person], path: PathLike) -> None:
    """Draw a few crops of each person: of those named or seen last, if there are many."""
    check_output(check_sheet_path(path), unlike=[gallery.location])
    shown = sorted(everyone, key=lambda p: (p.name is None, -(p.last_s or 0)))[:_PEOPLE_SHOWN]
    cards = [
        Card(
            f"{person.id} {person.name or ''}",
            _best_tiles(gallery, person.id),
            colour_of(person.id),
        )
        for person in sorted(shown, key=lambda person: person.id)
    ]
    write_sheet(path, f"{len(shown)} of {len(everyone)} people", cards)


def write_crops_sheet(gallery: Gallery, templates: list[Template], path: PathLike) -> None:
    """Draw the crops of some templates, numbered from 1: the latest, if there are many."""
    check_output(check_sheet_path(path), unlike=[gallery.location])
    jpegs = [(jpeg, each.camera or "") for each in templates for jpeg in each.jpegs.values()]
    tiles = [
        Tile(decode_crop(jpeg, gallery.location), [str(number), camera])
        for number, (jpeg, camera) in list(enumerate(jpegs, 1))[-_MOST_CROPS:]
    ]
    rows = [tiles[at : at + TILES_IN_A_ROW] for at in range(0, len(tiles), TILES_IN_A_ROW)]
    cards = [Card(f"{templates[0].person} {templates[0].name or ''}", row) for row in rows]
    of_all = f" of {len(jpegs)}" if len(tiles) < len(jpegs) else ""
    write_sheet(path, f"{len(tiles)}{of_all} crops", cards)


def _best_tiles(gallery: Gallery, person: int) -> list[Tile]:
    jpegs = gallery.ask(lambda db: reads.jpegs(db, person, _CROPS_SHOWN))
    return [Tile(decode_crop(jpeg, gallery.location)) for jpeg in jpegs]
