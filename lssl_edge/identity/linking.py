"""Who is who: a pure function of sightings. docs/reidentification.md has its equations."""

from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.identity.clustering import Chances, cluster
from lssl_edge.identity.timing import gap_cells, gap_log_ratios
from lssl_edge.model.site import BINS
from lssl_edge.model.vectors import Vectors

FALSE_ACCEPT = 0.05
CLEAR = 0.19
PHOTO = -1
JOIN = 0.2
C = dict(l0=.005, l1=.2, h0=.025, h1=2.3, cap=6., kp=15., kn=5., same=2.3, other=1.5, few=2., kf=10., mu=.5, al=.3, be=.7, a=2.2, b=1., c=-3.7, d=1., e=.3, f=0., g=.15, th=.2, r0=10., sc=0., p0=20., pw=1.5)
_COHORT, _BLOCK, _ROUNDS, _NEGLIGIBLE = 4096, 512, 3, -4.5


@dataclass(frozen=True)
class Sightings:
    vectors: Floats
    negative_dims: int
    camera: Ints
    times_s: Floats
    clarity: Floats

    def __len__(self) -> int:
        return len(self.camera)

    def probes(self, rows: Ints) -> Floats:
        return Vectors.from_gallery(self.vectors[rows], self.negative_dims).probe

    @property
    def counted(self) -> Bools:
        return (self.clarity >= CLEAR) & (self.camera != PHOTO)


@dataclass(frozen=True)
class Population:
    people: float
    returning: float
    gap_log_ratios: Floats
    cohort: Ints

    @classmethod
    def of(cls, sightings, person, walks=None):
        cameras = int(sightings.camera.max(initial=0)) + 1
        rows = np.flatnonzero(sightings.counted)
        cohort = rows[:: 1 + len(rows) // _COHORT]
        cohort = cohort[np.argsort(sightings.camera[cohort], kind="stable")]
        table = np.zeros((cameras, cameras, BINS)) if walks is None else walks
        if person is None:
            return cls(max(min(len(rows) / 3, C["p0"]), 1), 0.5, 0 * table, cohort)
        rows = rows[person[rows] >= 0]
        sizes = np.unique(person[rows], return_counts=True)[1]
        people = max(len(rows) ** 2 / max(int(sizes @ sizes), 1), 1)
        returning = (len(rows) - len(sizes) + C["r0"] / 2) / (len(rows) + C["r0"])
        rows = rows[np.isfinite(sightings.times_s[rows, 0])]
        rows = rows[np.argsort(sightings.times_s[rows, 0], kind="stable")]
        table = gap_log_ratios(sightings.camera[rows], sightings.times_s[rows], person[rows], table)
        return cls(people, returning, table, cohort)


def link(sightings, groups, apart, walks=None):
    rows, person = np.arange(len(sightings)), None
    for _ in range(_ROUNDS):
        population = Population.of(sightings, person, walks)
        chances = pair_chances(sightings, rows, population)
        person = cluster(chances, sightings.clarity, sightings.clarity >= CLEAR, groups, apart, C["th"])
    return person


def pair_chances(sightings, rows, population, false_accept=FALSE_ACCEPT):
    blocks = [slice(at, at + _BLOCK) for at in range(0, len(rows), _BLOCK)]
    probes, camera = sightings.probes(rows), sightings.camera[rows]
    galleries, times_s = sightings.vectors[rows], sightings.times_s[rows]
    cohort = sightings.vectors[population.cohort]
    parts = [_strangers(sightings, rows[b], probes[b] @ cohort.T, population) for b in blocks]
    level, spread = (np.concatenate(each).astype(np.float32) for each in zip(*parts, strict=True))
    trust = (sightings.clarity[rows] ** C["g"]).astype(np.float32)
    prior = C["c"] + C["d"] * np.log(population.returning + .05) - C["e"] * np.log(1 - population.returning) - C["f"] * np.log(population.people / 20)
    least = (_NEGLIGIBLE - prior - C["b"] * population.gap_log_ratios.max()) / C["a"]
    found = []
    for b in blocks:
        later = slice(b.start, None)
        evidence = probes[b] @ galleries[later].T
        z = (evidence - level[b][:, camera[later]]) / spread[b, None]
        z += (evidence - level[later].T[camera[b]]) / spread[later]
        first, second = np.nonzero(z > 2 * max(least, -1))
        z = z[first, second] / 2
        keep = first < second
        first, second, z = first[keep] + b.start, second[keep] + b.start, z[keep]
        log_odds = C["a"] * z * trust[first] * trust[second] + prior + C["sc"] * (camera[first] == camera[second])
        timed = np.isfinite(times_s[first, 0] + times_s[second, 0])
        cells = gap_cells(camera, times_s, first[timed], second[timed])
        log_odds[timed] += C["b"] * population.gap_log_ratios[cells]
        kept = log_odds > _NEGLIGIBLE
        found.append((first[kept], second[kept], 1 / (1 + np.exp(-log_odds[kept]))))
    return Chances(*map(np.concatenate, zip(*found, strict=True)))


def _strangers(sightings, rows, evidence, population):
    people, cameras = population.people, len(population.gap_log_ratios)
    low = C["l0"] + C["l1"] / people
    low = min(low, .3)
    high = min(low + C["h0"] + C["h1"] / people, low + .25)
    own = sightings.camera[rows, None] == np.r_[np.arange(cameras), -2]
    n = evidence.shape[1]
    level = np.where(own, C["same"] + C["few"] * C["kf"] / (C["kf"] + n), C["other"])
    if not evidence.size:
        return level, np.ones(len(rows))
    evidence = np.where(rows[:, None] == population.cohort, evidence.mean(axis=1, keepdims=True), evidence)
    edges = np.searchsorted(sightings.camera[population.cohort], np.arange(cameras + 1))
    squares, count = np.zeros(len(rows)), 0
    trust = 1 / (1 + (C["kp"] / people) ** C["pw"])
    for camera in range(cameras):
        size = edges[camera + 1] - edges[camera]
        ranked = np.sort(evidence[:, edges[camera] : edges[camera + 1]], axis=1)[:, ::-1]
        band = ranked[:, int(np.ceil(low * size)) : int(np.ceil(high * size)) + 1]
        if size > 1:
            level[:, camera] += C["mu"] * (people - 1) / (people + 1) * size / (size + 3) * (ranked[:, size // 2] + 1)
        if band.size:
            mean = band.mean(axis=1)
            level[:, camera] += trust * size / (size + C["kn"]) * (np.minimum(mean, C["cap"]) - level[:, camera])
            squares += np.square(band - mean[:, None]).sum(axis=1)
            count += band.shape[1] - 1
    usual = 0.28 * np.log10(high / low)
    spread = ((squares / usual**2 + 5) / (count + 5)) ** (0.5 * C["al"] * trust)
    return level, spread * ((evidence.var(axis=1) / 4 * n + 20) / (n + 20)) ** (0.5 * C["be"] * trust)


def time_log_ratios(sightings, first, second, population):
    ratios, times_s = np.zeros(len(first)), sightings.times_s
    timed = np.isfinite(times_s[first, 0] + times_s[second, 0])
    cells = gap_cells(sightings.camera, times_s, first[timed], second[timed])
    ratios[timed] = population.gap_log_ratios[cells]
    return ratios


def likeliest(sightings, row, others, evidence, population):
    level, spread = _strangers(sightings, np.array([row]), evidence[None, population.cohort], population)
    z = (evidence[others] - level[0, sightings.camera[others]]) / spread
    log_odds = C["a"] * z + C["b"] * time_log_ratios(sightings, 0 * others + row, others, population)
    order = np.argsort(-log_odds, kind="stable")
    return others[order[log_odds[order] > 0]]


def seen_together(camera, spans_s, exclusive):
    """`[M,2]`: the rows that were in view at once, on cameras that are `exclusive` `[C,C]`."""
    owner = np.repeat(np.arange(len(spans_s)), [len(each) for each in spans_s])
    spans = np.concatenate([np.zeros((0, 2)), *spans_s])
    order = np.argsort(spans[:, 0], kind="stable")[: np.isfinite(spans[:, 0]).sum()]
    owner, spans = owner[order], spans[order]
    counts = np.searchsorted(spans[:, 0], spans[:, 1] + 1e-3) - np.arange(len(spans)) - 1
    first = np.repeat(np.arange(len(spans)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    pairs = np.c_[owner[first], owner[second]]
    return pairs[exclusive[camera[pairs[:, 0]], camera[pairs[:, 1]]] & (pairs[:, 0] != pairs[:, 1])]
