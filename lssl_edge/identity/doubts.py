"""The gallery's most doubtful decisions, as questions that a user can answer at a glance."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.gallery import Gallery
from lssl_edge.gallery.likeness import Likeness, read_likeness
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.model.evidence import best_columns

LEAST_DOUBT = 0.02
"""A decision that is less likely than this to be wrong is not worth a user's time."""

_SAMPLED = 500  # templates, whose pairs show how alike strangers are
_CANDIDATES, _RIVALS = 10, 3  # for each person, and for each sighting
_WORST_FITS = 500  # sightings, for which rivals are sought
_LEAST_BY_LOOKS = -4.5  # Pairs with lower log odds are not worth comparing in time.

# These only order the questions, and were chosen on terrace with benchmarks/page_queue.py.
_SLOPE = 1.5  # log odds for each deviation of strangers' cosines
_DOUBLES = 8  # The odds that two of P people are one are this many in P.
_TRUST, _TRUST_S = 1.0, 10.0  # `watch` is mostly right, and more so about a longer sighting.
_TOGETHER = 6.0  # log odds against one person, for the share of their time that two had together
_MOST_TOGETHER = 0.4  # A larger share does not come from a few wrong sightings.
_SLACK_S = 2.0  # One person's sightings overlap by about this much when a track changes hands.


class _Sighting(NamedTuple):
    camera: str
    start_s: float
    end_s: float


_SightingsOf = dict[int, list[_Sighting]]
"""By person."""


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
    """All that is worth asking and has not been answered, by expected gain: doubt × stake."""
    likeness = read_likeness(gallery.replica.ask)
    if len(likeness.templates) < 2:
        return []
    of_person = gallery.replica.ask(partial(_read_sightings, people=likeness.people.tolist()))
    scale = _Scale(likeness)
    found = [
        *_pairs(likeness, scale, of_person, gallery.apart()),
        *_misfits(likeness, scale, of_person),
    ]
    found = [question for question in found if question.doubt >= LEAST_DOUBT]
    return sorted(found, key=lambda question: -question.doubt * question.stake_s)


def answer(gallery: Gallery, question: Question, *, same: bool) -> None:
    """Make the edit that an answer stands for. It also keeps the question from coming again."""
    if question.sighting is not None and same:
        gallery.confirm(question.sighting)
    elif question.sighting is not None:
        gallery.split(question.person, [question.sighting])
    elif question.other is not None and same:
        join(gallery, question.person, question.other)
    elif question.other is not None:
        gallery.differ(question.person, question.other)


def join(gallery: Gallery, first: int, second: int) -> None:
    """Merge two people under the number of the one with a name, or else the older number."""
    pair = sorted((first, second), key=lambda p: (0, 0) if gallery.name(p) else (1, p))
    # Given as text, the merge goes through the database, which refuses someone who is gone.
    gallery.merge(*(f"#{person}" for person in pair))


class _Scale:
    """Turns a mean cosine into the log odds of one person, by the gallery's own pairs."""

    def __init__(self, likeness: Likeness) -> None:
        units, owners = likeness.units[-_SAMPLED:], likeness.owners[-_SAMPLED:]
        first, second = np.triu_indices(len(units), 1)
        cosines, same = (units @ units.T)[first, second], owners[first] == owners[second]
        # The added values keep a gallery with few pairs, or none, at ordinary figures.
        self.stranger = float(np.r_[cosines[~same], 0].mean())
        self.spread = float(np.r_[cosines[~same] - self.stranger, -0.2, 0.2].std())
        self.own = float(np.r_[cosines[same], 0.5].mean())

    def log_odds(self, cosines: Floats) -> Floats:
        midpoint = (self.stranger + self.own) / 2
        return _SLOPE * (cosines - midpoint) / self.spread


def _pairs(
    likeness: Likeness, scale: _Scale, of_person: _SightingsOf, apart: set[tuple[int, int]]
) -> Iterator[Question]:
    people = likeness.people.tolist()
    named = {template.person for template in likeness.templates if template.name}
    prior = -math.log(max(len(people) / _DOUBLES, 1))
    log_odds = scale.log_odds(likeness.means @ likeness.means.T) + prior
    np.fill_diagonal(log_odds, -np.inf)
    best = best_columns(log_odds, _CANDIDATES)
    by_looks = np.take_along_axis(log_odds, best, axis=1)
    pairs = {
        (min(people[row], people[best[row, at]]), max(people[row], people[best[row, at]])): odds
        for row, at in np.argwhere(by_looks >= _LEAST_BY_LOOKS).tolist()
        for odds in [float(by_looks[row, at])]
    }
    for (first, second), odds in pairs.items():
        if (first, second) not in apart and not named >= {first, second}:
            doubt = _chance(odds + _turn_taking(of_person[first], of_person[second]))
            stake_s = max(min(_seconds(of_person[first]), _seconds(of_person[second])), 1.0)
            yield Question(first, second, None, doubt, stake_s)


def _misfits(likeness: Likeness, scale: _Scale, of_person: _SightingsOf) -> Iterator[Question]:
    """A sighting's rivals for its person are a stranger, and all whom its camera did not show."""
    units, weights, owners = likeness.units, likeness.weights, likeness.owners
    to_all = np.einsum("tk,tk->t", units, likeness.means[owners])
    fits = scale.log_odds((to_all - weights) / np.maximum(1 - weights, 1e-6))
    is_open = np.array([t.camera is not None and not t.certain for t in likeness.templates])
    rows = np.flatnonzero(is_open & (np.bincount(owners)[owners] > 1))
    rows = rows[np.argsort(fits[rows], kind="stable")[:_WORST_FITS]]
    log_odds = scale.log_odds(units[rows] @ likeness.means.T)
    log_odds[np.arange(len(rows)), owners[rows]] = -np.inf
    for row, odds, rivals in zip(rows, log_odds, best_columns(log_odds, _RIVALS), strict=True):
        template = likeness.templates[row]
        own = [_Sighting(template.camera or "", template.start_s, template.end_s)]
        seconds = _seconds(own)
        absent = [r for r in rivals if _shared_s(own, of_person[likeness.people[r]]) <= seconds / 4]
        trust = _TRUST + math.log1p(seconds / _TRUST_S)
        doubt = _chance(float(odds[absent].max(initial=0) - fits[row]) - trust)
        stake_s = min(seconds, max(_seconds(of_person[template.person]) - seconds, 1.0))
        yield Question(template.person, None, template.key, doubt, stake_s)


def _turn_taking(first: list[_Sighting], second: list[_Sighting]) -> float:
    """The log odds of one person that come from when two were seen.

    Two people who are about at the same time get into one picture, and two halves of one person
    do not, but for their wrong sightings.
    """
    if not (first and second):
        return 0.0
    start_s = max(min(seen.start_s for seen in own) for own in (first, second))
    end_s = min(max(seen.end_s for seen in own) for own in (first, second))
    if end_s <= start_s:
        return 0.0
    by_chance_s = sum(
        math.prod(_shared_s(own, [_Sighting(camera, start_s, end_s)]) for own in (first, second))
        for camera in {seen.camera for seen in first}
    ) / (end_s - start_s)
    shared_s = _shared_s(first, second)
    share = shared_s / max(min(_seconds(first), _seconds(second)), 1.0)
    if share > _MOST_TOGETHER:
        return -math.inf
    return math.log((by_chance_s + _SLACK_S) / (shared_s + _SLACK_S)) - _TOGETHER * share


def _seconds(sightings: list[_Sighting]) -> float:
    return sum(end_s - start_s for _, start_s, end_s in sightings)


def _shared_s(first: list[_Sighting], second: list[_Sighting]) -> float:
    """For how long one camera showed both. It sweeps through their sightings by start."""
    ends_s: dict[tuple[str, int], float] = {}
    shared_s = 0.0
    both = sorted((seen, side) for side, own in enumerate((first, second)) for seen in own)
    for (camera, start_s, end_s), side in both:
        shared_s += max(min(end_s, ends_s.get((camera, 1 - side), 0)) - start_s, 0)
        ends_s[camera, side] = max(end_s, ends_s.get((camera, side), 0))
    return shared_s


def _chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def _read_sightings(db: Database, people: list[int]) -> _SightingsOf:
    of_person: _SightingsOf = defaultdict(list)
    query = "SELECT person, camera, start_s, end_s FROM lssl_sightings WHERE person IN ({})"
    for person, camera, start_s, end_s in rows_among(db, query, people):
        of_person[person].append(_Sighting(camera, start_s, end_s))
    return of_person
