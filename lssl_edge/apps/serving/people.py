"""What the page shows of a gallery's people. Keys go as text, since JavaScript would round them."""

import unicodedata
from collections.abc import Collection
from dataclasses import asdict
from functools import partial
from typing import Any

from lssl_edge.base.errors import InputError
from lssl_edge.base.times import LAST_TIME_S
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import browsing, reads
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import current_id
from lssl_edge.gallery.visits import VISIT_GAP_S, read_visits
from lssl_edge.identity.doubts import Question, questions

Json = dict[str, Any]

_ARRIVALS_SHOWN, _ARRIVALS_S = 8, 3600.0
_CROPS_PER_SIDE = 3
_TEMPLATES_PER_SIDE = 20  # These name a side's cameras, and its latest time.
_EDITS_SHOWN = 10


def cards(gallery: Gallery, numbers: list[int]) -> list[Json]:
    """The little that a list shows of each person."""
    return list(map(asdict, gallery.ask(partial(browsing.some_people, numbers=numbers))))


def listing(gallery: Gallery, text: str, show: str, order: str, limit: int) -> Json:
    """The first of the people whose number is `text`, or whose name holds it."""
    everyone = gallery.ask(partial(browsing.names, order=order, dismissed=show == "dismissed"))
    roles = gallery.ask(reads.roles)
    wanted = _plain(text).strip()
    number = wanted.removeprefix("person").lstrip(" #")
    found = [
        person
        for person, name in everyone
        if (name or show != "named")
        and (roles.get(person) == "staff" or show != "staff")
        and (not wanted or str(person) == number or (name and wanted in _plain(name)))
    ]
    return {"total": len(found), "people": cards(gallery, found[:limit])}


def arrivals(gallery: Gallery) -> list[Json]:
    """The latest visits, newest first. They are read from the gallery, so corrections show."""

    def read(db: Database) -> list[Json]:
        since_s = (browsing.last_seen_s(db) or 0) - _ARRIVALS_S
        visits = read_visits(db, since_s - VISIT_GAP_S, LAST_TIME_S, VISIT_GAP_S)
        latest = [visit for visit in visits if visit.person and visit.start_s >= since_s]
        return [
            {"id": visit.person, "name": reads.name_of(db, visit.person or 0)}
            | {"camera": visit.sightings[0].camera, "time_s": visit.start_s}
            | {"is_return": visit.previous_s is not None}
            for visit in latest[::-1][:_ARRIVALS_SHOWN]
        ]

    return gallery.ask(read)


def profile(gallery: Gallery, number: int, limit: int) -> Json:
    """One person, with their latest sightings, their crops and the edits that can be undone."""

    def read(db: Database) -> Json:
        person = _present(db, number)
        latest = browsing.latest_sightings(db, person, limit)
        places = browsing.crop_places(db, [row[0] for row in latest] + browsing.photos(db, person))
        stays = [
            {"key": str(key), "camera": camera, "start_s": start_s, "end_s": end_s}
            | {"certain": bool(certain), "places": places.pop(key, [])}
            for key, camera, start_s, end_s, certain in latest
        ]
        return asdict(browsing.some_people(db, [person])[0]) | {
            "dismissed": reads.is_dismissed(db, person),
            "stays": stays,
            "photos": [{"key": str(key), "places": own} for key, own in places.items()],
        }

    found: Json = gallery.ask(read)
    edits = [edit for edit in gallery.history() if edit.undoable and found["id"] in edit.people]
    return found | {"edits": list(map(asdict, edits[:_EDITS_SHOWN]))}


def portrait(db: Database, number: int) -> bytes | None:
    """A person's best crop, as a JPEG."""
    best = browsing.clearest(db, current_id(db, number) or 0, 1)
    for key, places in browsing.crop_places(db, best).items():
        return browsing.jpeg(db, key, places[0])
    return None


def next_question(gallery: Gallery, skipped: Collection[str]) -> Json:
    """The most useful question that has not been skipped, and how many are left.

    `gallery` has a matcher.
    """
    left = [question for question in questions(gallery) if _id(question) not in skipped]
    if not left:
        return {"question": None, "left": 0}
    question = left[0]
    shown = asdict(question) | {
        "id": _id(question),
        "sighting": None if question.sighting is None else str(question.sighting),
        "sides": gallery.ask(partial(_sides, question=question)),
    }
    return {"question": shown, "left": len(left)}


def _id(question: Question) -> str:
    return str(question.sighting or f"{question.person}-{question.other}")


def _sides(db: Database, question: Question) -> list[Json]:
    if question.other is not None:
        return [_side(db, person, None, whole=True) for person in (question.person, question.other)]
    return [_side(db, question.person, question.sighting, whole=whole) for whole in (False, True)]


def _side(db: Database, person: int, sighting: int | None, *, whole: bool) -> Json:
    """A person without one sighting or, unless `whole`, that sighting alone."""
    others = [key for key in browsing.clearest(db, person, _TEMPLATES_PER_SIDE) if key != sighting]
    places = browsing.crop_places(db, others if whole or sighting is None else [sighting])
    # The best crop of each template comes before the second best of any.
    crops = sorted(
        ((rank, f"{key}/{place}") for key in places for rank, place in enumerate(places[key])),
        key=lambda crop: crop[0],
    )
    seen = [found for key in places if (found := reads.recorded(db, key))]
    return {
        "id": person,
        "name": reads.name_of(db, person),
        "whole": whole,
        "crops": [path for _, path in crops[:_CROPS_PER_SIDE]],
        "cameras": sorted({each.camera for each in seen}),
        "start_s": max((each.start_s for each in seen), default=None),
    }


def _present(db: Database, number: int) -> int:
    if (person := current_id(db, number)) is None:
        raise InputError(f"There is no person {number}. They were forgotten, or have expired.")
    return person


def _plain(text: str) -> str:
    """Without case or accents, so that `zoe` finds Zoë."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
