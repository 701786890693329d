"""Who is who: a pure function of sightings. docs/reidentification.md numbers its equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.identity.clustering import Chances, cluster
from lssl_edge.identity.timing import gap_cells, gap_log_ratios
from lssl_edge.model.evidence import USUAL_MEDIAN
from lssl_edge.model.site import BINS
from lssl_edge.model.vectors import Vectors

Period = tuple[float, float]
ALWAYS = -math.inf, math.inf
PHOTO = -1
"""The camera of an enrolled photo."""
CLEAR = 0.19
"""The least clarity of a sighting that can be someone new."""
FALSE_ACCEPT = 0.05
JOIN = 0.09
"""The mean chance of their pairs at which two groups are one person."""

# These were chosen on days cut from Market-1501's training people, on the scenes, PETS09 and WARD.
# (1) Among few people: the level for the same camera and for another, and what the first gains
# while little has been seen. It rises where strangers score higher or more widely than usual.
_SAME, _OTHER, _AT_FIRST = 2.1, 0.35, 2.0
_MEDIAN_SHARE, _WIDTH_SHARE, _USUAL_WIDTH = 0.45, 1.6, 2.0
# (2) Among many: the band of ranks begins here, widens with 1/P, and lies this far over the level.
_BAND_START, _BAND_WIDTH, _BAND_EXCESS = 0.005, 0.7, 0.5
_MANY = 30.0  # people, at which (1) and (2) count alike
# (4) The log odds for a unit of evidence; and the prior's constant, and weights of log ρ and log P.
_SLOPE, _BIAS, _RETURNING, _CROWDING = 2.6, -3.35, 1.6, 0.42
_UNSEEN = 16  # sightings' worth of what is assumed before any is seen

_ROUNDS = 4
_FIRST_PEOPLE = 8.0
_COHORT = 3072  # sightings, which show what strangers score
_BLOCK = 512  # rows that are compared at once, which bounds the memory
_NEGLIGIBLE, _HOPELESS = -4.5, -1.5  # log odds, and a margin that no gap makes up for


@dataclass(frozen=True)
class Sightings:
    """N sightings or photos."""

    vectors: Floats
    """`[N,K]` gallery vectors. Evidence is a probe vector times one of these."""
    negative_dims: int
    camera: Ints
    """From 0, or `PHOTO`."""
    times_s: Floats
    """`[N,2]` starts and ends; NaN if unknown."""
    clarity: Floats
    """From 0 to 1, where 1 is as good as a photo."""

    def __len__(self) -> int:
        return len(self.camera)

    def probes(self, rows: Ints) -> Floats:
        """Some rows' probe vectors."""
        return Vectors.from_gallery(self.vectors[rows], self.negative_dims).probe

    def clear_rows(self, period_s: Period) -> Ints:
        """Those that show what the site's people are like, unless they lie outside a period."""
        is_outside = (self.times_s[:, 1] < period_s[0]) | (self.times_s[:, 0] > period_s[1])
        return np.flatnonzero((self.clarity >= CLEAR) & (self.camera != PHOTO) & ~is_outside)


@dataclass(frozen=True)
class Population:
    """Priors that are estimated from the previous clustering."""

    people: float
    """P: one in so many pairs shows one person."""
    returning: float
    """ρ: the share of sightings that are not their person's first."""
    gap_log_ratios: Floats
    """T, `[C,C,BINS]`: for the earlier sighting's camera, the later one's, and their gap."""
    period_s: Period
    """That of the sightings which it describes."""

    @classmethod
    def of(
        cls,
        sightings: Sightings,
        person: Ints,
        walks: Floats | None = None,
        period_s: Period = ALWAYS,
    ) -> "Population":
        """From each row's person, or −1. `walks` are those that a model has counted."""
        rows = sightings.clear_rows(period_s)
        rows = rows[person[rows] >= 0]
        rows = rows[np.argsort(sightings.times_s[rows, 0], kind="stable")]
        sizes = np.unique(person[rows], return_counts=True)[1]
        people = len(rows) ** 2 / int(sizes @ sizes) if len(rows) else _FIRST_PEOPLE
        returning = (len(rows) - len(sizes) + _UNSEEN / 2) / (len(rows) + _UNSEEN)
        rows = rows[np.isfinite(sightings.times_s[rows, 0])]
        cameras = int(sightings.camera.max(initial=0)) + 1
        walks = np.zeros((cameras, cameras, BINS)) if walks is None else walks
        timed = sightings.camera[rows], sightings.times_s[rows], person[rows]
        return cls(people, returning, gap_log_ratios(*timed, walks), period_s)

    def log_odds(self, false_accept: float) -> float:
        """The prior of a pair. It is bounded, so that no result can confirm itself for good."""
        prior = _RETURNING * math.log(self.returning + 0.1) - _CROWDING * math.log(self.people)
        return _BIAS + prior + math.log(false_accept / FALSE_ACCEPT) / 2


def link(sightings: Sightings, groups: Ints, apart: Ints) -> Ints:
    """`[N]`: for each sighting a row of its person, or −1 for a faint one that is like nobody.

    Each row stays with the row that `groups` names. The `[M,2]` rows `apart` are different people.
    """
    rows, person = np.arange(len(sightings)), np.full(len(sightings), -1)
    for _ in range(_ROUNDS):
        chances = pair_chances(sightings, rows, Population.of(sightings, person))
        clarity, before = sightings.clarity, person
        person = cluster(chances, clarity, clarity >= CLEAR, groups, apart, JOIN)
        if np.array_equal(person, before):
            break
    return person


def pair_chances(
    sightings: Sightings, rows: Ints, population: Population, false_accept: float = FALSE_ACCEPT
) -> Chances:
    """Equation 4, for the pairs among some rows, by their indices in `rows`."""
    blocks = [slice(at, at + _BLOCK) for at in range(0, len(rows), _BLOCK)]
    probes, galleries = sightings.probes(rows), sightings.vectors[rows]
    cohort = _cohort(sightings, population)
    strangers, camera = sightings.vectors[cohort].T, sightings.camera[rows]
    parts = [_levels(sightings, rows[b], cohort, probes[b] @ strangers, population) for b in blocks]
    level = np.concatenate(parts, dtype=np.float32)
    prior = population.log_odds(false_accept)
    # Pairs are left out by their margin alone, so this must allow for the most that a cue can add.
    least = max((_NEGLIGIBLE - prior - population.gap_log_ratios.max()) / _SLOPE, _HOPELESS)
    found = []
    for block in blocks:
        later = slice(block.start, None)
        margins = probes[block] @ galleries[later].T
        margins -= (level[block][:, camera[later]] + level[later].T[camera[block]]) / 2
        first, second = np.nonzero(np.triu(margins > least, 1))
        log_odds = prior + _SLOPE * margins[first, second].astype(np.float64)
        first, second = first + block.start, second + block.start
        log_odds += time_log_ratios(sightings, rows[first], rows[second], population)
        kept = log_odds > _NEGLIGIBLE
        found.append((first[kept], second[kept], 1 / (1 + np.exp(-log_odds[kept]))))
    return Chances(*map(np.concatenate, zip(*found, strict=True)))


def likeliest(
    sightings: Sightings, row: int, others: Ints, evidence: Floats, population: Population
) -> Ints:
    """Those of some rows that could show the same person as one, best first, by its side alone.

    `evidence` is that row's with every row.
    """
    cohort, rows = _cohort(sightings, population), np.array([row])
    level = _levels(sightings, rows, cohort, evidence[None, cohort], population)
    log_odds = _SLOPE * (evidence[others] - level[0, sightings.camera[others]])
    log_odds += time_log_ratios(sightings, rows.repeat(len(others)), others, population)
    order = np.argsort(-log_odds, kind="stable")
    likely: Ints = others[order[log_odds[order] > 0]]
    return likely


def time_log_ratios(
    sightings: Sightings, first: Ints, second: Ints, population: Population
) -> Floats:
    """T for pairs of rows; 0 where a time is unknown."""
    ratios, times_s = np.zeros(len(first)), sightings.times_s
    timed = np.isfinite(times_s[first, 0] + times_s[second, 0])
    cells = gap_cells(sightings.camera, times_s, first[timed], second[timed])
    ratios[timed] = population.gap_log_ratios[cells]
    return ratios


def seen_together(camera: Ints, spans_s: Sequence[Floats], exclusive: Bools) -> Ints:
    """`[M,2]`: the rows whose `[S,2]` spans overlap, on two cameras that `exclusive` marks."""
    owner = np.repeat(np.arange(len(spans_s)), [len(each) for each in spans_s])
    spans = np.concatenate([np.zeros((0, 2)), *spans_s])
    order = np.argsort(spans[:, 0], kind="stable")[: np.isfinite(spans[:, 0]).sum()]
    owner, spans = owner[order], spans[order]
    # Stored spans are rounded to less than a millisecond.
    counts = np.searchsorted(spans[:, 0], spans[:, 1] + 1e-3) - np.arange(len(spans)) - 1
    first = np.repeat(np.arange(len(spans)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    pairs: Ints = np.c_[owner[first], owner[second]]
    is_apart = exclusive[camera[pairs[:, 0]], camera[pairs[:, 1]]] & (pairs[:, 0] != pairs[:, 1])
    return pairs.compress(is_apart, axis=0)


def _cohort(sightings: Sightings, population: Population) -> Ints:
    """Evenly spaced clear rows, by camera."""
    rows = sightings.clear_rows(population.period_s)
    rows = rows[:: 1 + len(rows) // _COHORT]
    return rows[np.argsort(sightings.camera[rows], kind="stable")]


def _levels(
    sightings: Sightings, rows: Ints, cohort: Ints, evidence: Floats, population: Population
) -> Floats:
    """Equations 1 and 2: the evidence that each row's nearest strangers reach.

    The level is `[R,C+1]`, for each camera and then for photos. Among few people a row's nearest
    sightings are its own person's, so there the model's calibration must be trusted.
    """
    people, cameras, seen = population.people, len(population.gap_log_ratios), len(cohort)
    is_own = sightings.camera[rows, None] == np.append(np.arange(cameras), cameras)
    level = np.where(is_own, _SAME + _AT_FIRST * _UNSEEN / (_UNSEEN + seen), _OTHER)
    if not seen:
        return level
    evidence = np.where(rows[:, None] == cohort, evidence.mean(axis=1, keepdims=True), evidence)
    band_end = _BAND_START + min(_BAND_START + _BAND_WIDTH / people, 0.25)
    several, many = people**2 / (people**2 + 2), people**2 / (people**2 + _MANY**2)
    some = np.sort(evidence[:, :: 1 + seen // 256], axis=1)  # Its lower half is all strangers.
    wider = (some[:, [some.shape[1] // 2]] - some[:, [some.shape[1] // 6]] - _USUAL_WIDTH).clip(0)
    level += several * _WIDTH_SHARE * wider * seen / (seen + _UNSEEN)
    edges = np.searchsorted(sightings.camera[cohort], np.arange(cameras + 1))
    for camera in np.flatnonzero(np.diff(edges) > 1):
        ranked = np.sort(evidence[:, edges[camera] : edges[camera + 1]], axis=1)[:, ::-1]
        size = ranked.shape[1]
        higher = (ranked[:, size // 2] - USUAL_MEDIAN).clip(0)
        level[:, camera] += several * _MEDIAN_SHARE * higher * size / (size + _UNSEEN)
        band = ranked[:, math.ceil(_BAND_START * size) : math.ceil(band_end * size) + 1]
        level[:, camera] += many * (band.mean(axis=1) - _BAND_EXCESS - level[:, camera])
    return level
