"""The gallery's most doubtful decisions, as questions that a user can answer at a glance."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.times import LAST_TIME_S
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.pull import Changed, Profile, Puller, Update
from lssl_edge.gallery.storage import browsing
from lssl_edge.gallery.storage.database import Database
from lssl_edge.identity.linking import JOIN, Population, pair_chances, seen_together
from lssl_edge.identity.window import Window

LEAST_DOUBT = 0.02
"""A decision that is less likely than this to be wrong is not worth a user's time."""

LATEST_SIGHTINGS = 2000
_TOGETHER = 12.0  # log odds against one person, for the share of their time that two had together
_TRUST = 4.0  # the odds that the rule was right, where two people fit a sighting equally
_MOST_TOGETHER = 0.4  # A larger share does not come from a few wrong sightings.


@dataclass(frozen=True)
class Question:
    """Is `person` the same as `other`? Or, if that is None: is `sighting` truly `person`'s?"""

    person: int
    other: int | None
    sighting: int | None
    doubt: float = 0.0
    """Roughly, the chance that the gallery is wrong."""
    stake_s: float = 0.0
    """How much footage would change hands."""


def questions(gallery: Gallery) -> list[Question]:
    """The narrowest margins of the rule that decides people, by expected gain: doubt × stake.

    It looks at the latest sightings and at named people, and needs the gallery's matcher.
    """
    assert gallery.matcher is not None
    info, embedder = gallery.matcher.info, Embedder(gallery.matcher, saves=False)
    latest = gallery.ask(lambda db: _read_latest(db, embedder))
    window = Window(info.vector_dim, info.negative_dims)
    for held in latest.held:
        if not latest.people[held.person].dismissed:
            window.put(held)
    if len(window.rows) < 2:
        return []
    margins = _Margins(window)
    found = [*margins.doubles(latest.people), *margins.misfits()]
    found = [question for question in found if question.doubt >= LEAST_DOUBT]
    return sorted(found, key=lambda question: -question.doubt * question.stake_s)


def answer(gallery: Gallery, question: Question, *, same: bool) -> None:
    """Make the edit that an answer stands for. It also keeps the question from coming again."""
    if question.sighting is not None and same:
        gallery.confirm(question.sighting)
    elif question.sighting is not None:
        gallery.split(question.person, [question.sighting])
    elif question.other is not None and same:
        pair = question.person, question.other
        # The user has judged by the clearest sighting of each, and may not have seen the others.
        shown = gallery.ask(lambda db: [key for p in pair for key in browsing.clearest(db, p, 1)])
        join(gallery, *pair, shown)
    elif question.other is not None:
        gallery.differ(question.person, question.other)


def join(gallery: Gallery, first: int, second: int, confirm: list[int] | None = None) -> None:
    """Merge two people under the number of the first with a name, or else the older number."""
    pair = sorted((first, second), key=lambda p: (0, 0) if gallery.name(p) else (1, p))
    gallery.merge(*pair, confirm=confirm)


class _Margins:
    """The rule's mean chances between N rows and P people, and the seconds that they shared."""

    def __init__(self, window: Window) -> None:
        sightings, self._window = window.sightings, window
        rows, person = np.arange(len(sightings)), window.person[: len(sightings)]
        self._people, self._owner = np.unique(person, return_inverse=True)
        self._weights = sightings.clarity
        self._seconds = np.nan_to_num(np.diff(sightings.times_s)[:, 0])
        self._totals_s = np.bincount(self._owner, self._seconds)
        chances = pair_chances(sightings, rows, Population.of(sightings, person))
        first, second = np.r_[chances.first, chances.second], np.r_[chances.second, chances.first]
        weighted = np.tile(chances.chance, 2) * self._weights[second]
        self._sums = self._by_person(first, second, weighted)
        same_camera = np.eye(len(window.cameras) + 1, dtype=bool)
        pairs = seen_together(sightings.camera, window.spans_s, same_camera)
        pairs = np.r_[pairs, pairs[:, ::-1]]
        starts_s, ends_s = sightings.times_s[pairs].T
        shared_s = ends_s.min(axis=0) - starts_s.max(axis=0)
        self._shared_s = self._by_person(pairs[:, 0], pairs[:, 1], shared_s)

    def doubles(self, profiles: Mapping[int, Profile]) -> Iterator[Question]:
        """Two people who may be one, even if a few wrong sightings put them in view together."""
        people, totals = self._people.tolist(), np.bincount(self._owner, self._weights)
        means, shared_s = np.zeros((2, len(people), len(people)))
        np.add.at(means, self._owner, self._sums * self._weights[:, None])
        np.add.at(shared_s, self._owner, self._shared_s)
        means /= np.outer(totals, totals)
        for a, b in np.argwhere(np.triu(means, 1)).tolist():
            first, second = profiles[people[a]], profiles[people[b]]
            stake_s = max(min(self._totals_s[[a, b]].tolist()), 1.0)
            is_known = (first.name and second.name) or people[b] in first.apart
            if not is_known and (share := shared_s[a, b] / stake_s) <= _MOST_TOGETHER:
                odds = float(means[a, b] / JOIN * math.exp(-_TOGETHER * share))
                yield Question(people[a], people[b], None, odds / (1 + odds), stake_s)

    def misfits(self) -> Iterator[Question]:
        """A sighting's rivals for its person are a stranger, and all whom it was not beside."""
        window, totals = self._window, np.bincount(self._owner, self._weights)
        has_others = np.bincount(self._owner)[self._owner] > 1
        for row in np.flatnonzero(has_others & ~window.certain[: len(has_others)]).tolist():
            owner, seconds = self._owner[row], float(self._seconds[row])
            own = self._sums[row, owner] / (totals[owner] - self._weights[row])
            is_rival = self._shared_s[row] <= seconds / 4
            is_rival[owner] = False
            rival = (self._sums[row] / totals)[is_rival].max(initial=JOIN)
            stake_s = min(seconds, max(float(self._totals_s[owner]) - seconds, 1.0))
            doubt = float(rival / (rival + _TRUST * own))
            yield Question(int(self._people[owner]), None, int(window.keys[row]), doubt, stake_s)

    def _by_person(self, first: Ints, second: Ints, values: Floats) -> Floats:
        table = np.zeros((len(self._owner), len(self._people)))
        np.add.at(table, (first, self._owner[second]), values)
        return table


def _read_latest(db: Database, embedder: Embedder) -> Update:
    query = "SELECT time_s FROM lssl_looks WHERE enrolled = 0 ORDER BY time_s DESC LIMIT ?"
    since_s = min((time_s for (time_s,) in db.run(query, LATEST_SIGHTINGS)), default=0.0)
    return Puller(embedder, sheds=False).pull(db, (since_s, LAST_TIME_S), Changed())
