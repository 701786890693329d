"""The rule of `linking`, applied to one sighting and the few people whom it resembles.

So the work for a sighting hardly grows with the window. Nothing here changes anything: the user's
corrections and the promises of a live run become groups that must hold and pairs that must not.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from itertools import combinations, product

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.gallery.pull import Profile
from lssl_edge.identity import linking
from lssl_edge.identity.clustering import Chances, cluster
from lssl_edge.identity.linking import CLEAR, JOIN, Population
from lssl_edge.identity.window import NOBODY, SETTLE_S, Window
from lssl_edge.model.evidence import acceptance_threshold

_NAME_SHARE = 0.2  # A wrong name does more harm than a wrong count: by default it has 1%.
_SHORTLIST, _MOST_PEOPLE = 256, 4  # the rows that look most alike, and the people among them
_MOST_FREE, _MOST_ANCHORS = 32, 12  # rows that are decided again, and that stand for each person
_MOST_NEEDED = 0.5  # the clarity of a second of clear view, which is always enough for someone new
# A pair's odds are higher while it is together, so that numbers are stable. Among many people more
# early links are wrong, and they must be able to dissolve. These are people, and their factors.
_INERTIA = (30, 100), (3.0, 1.5)
_NO_PROFILE = Profile()


@dataclass(frozen=True)
class Rules:
    """The arguments of `Reidentifier` of the same names."""

    false_accept: float
    window_s: float
    known_only: bool
    apart: frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Cluster:
    """Rows that show one person."""

    rows: list[int]
    """Only those that were free to move, earliest first."""
    people: list[int]
    """The numbers that it has had, with the one to keep first. It has none if it is someone new."""


@dataclass(frozen=True)
class Assignment:
    """The clusters around a sighting."""

    clusters: list[Cluster]
    unmatched: list[int]
    evidence: dict[int, float] = field(default_factory=dict)
    """Of the sighting, against each person."""


@dataclass(frozen=True)
class Situation:
    """All that a decision depends on."""

    window: Window
    recent: Population
    whole: Population
    """Of the sightings that are not settled, and of all."""
    profiles: Mapping[int, Profile]
    rules: Rules
    own_cameras: frozenset[str]
    """Those of this device, which assigns no other's sightings."""
    time_s: float

    def profile(self, person: int) -> Profile:
        return self.profiles.get(person, _NO_PROFILE)

    def is_settled(self, person: int) -> bool:
        """Whether they count in a period whose figures are final."""
        return self.profile(person).first_s < self.time_s - SETTLE_S

    def are_recent(self, rows: Ints) -> Bools:
        """Whether each of these rows is of a period whose figures are not final yet."""
        recent: Bools = abs(self.window.sightings.times_s[rows, 1] - self.time_s) <= SETTLE_S
        return recent

    def are_revisable(self, rows: Ints) -> Bools:
        """Whether each of these rows may get another person."""
        window, sightings = self.window, self.window.sightings
        own = np.array([camera in self.own_cameras for camera in window.cameras] + [False])
        revisable: Bools = own[sightings.camera[rows]] & self.are_recent(rows)
        return revisable & ~(window.certain[rows] | window.fixed[rows] | window.pending[rows])


def assign(now: Situation, row: int) -> Assignment:
    """Decide again who a row shows and, if it is a clear view, who those like it do."""
    window, sightings = now.window, now.window.sightings
    evidence = sightings.vectors @ sightings.probes(np.array([row]))[0]
    members = _neighbours(now, row, evidence)
    free, anchors = _free_and_anchors(now, row, evidence, members)
    if not (free or anchors):
        return Assignment([], [])
    # Each person's anchors are one group, for which a few of them stand.
    rows, groups, index = list(free), list(range(len(free))), {r: at for at, r in enumerate(free)}
    weights = sightings.clarity[free].tolist()
    for own in anchors.values():
        some = own[:: -(-len(own) // _MOST_ANCHORS)]
        index |= dict.fromkeys(own.tolist(), len(rows))
        groups += [len(rows)] * len(some)
        weights += (sightings.clarity[some] * len(own) / len(some)).tolist()
        rows += some.tolist()
    chosen, person = np.array(rows), window.person[rows]
    chances = _chances(now, chosen)
    stays = (person[chances.first] == person[chances.second]) & (person[chances.first] != NOBODY)
    inertia = np.interp(now.recent.people, *_INERTIA)
    steadied = chances.chance * inertia / (1 + chances.chance * (inertia - 1))
    chances = replace(chances, chance=np.where(stays, steadied, chances.chance))
    chances = _without_doubtful_names(now, chosen, len(free), chances)
    of_people = {p: _best_evidence(evidence[own[own != row]]) for p, own in members.items()}
    apart = [*_seen_together(now, list(index)), *_forbidden(now, row, free, anchors)]
    if window.pending[row]:
        apart += product([row], _too_weak_to_announce(now, row, evidence, members))
    pairs = [(index[a], index[b]) for a, b in apart if a in index and b in index]
    core = (sightings.clarity[chosen] >= CLEAR) | (np.arange(len(rows)) >= len(free))
    labels = cluster(
        chances,
        np.array(weights),
        core,
        np.array(groups),
        np.array(pairs, int).reshape(-1, 2),
        JOIN,
    ).tolist()
    clusters = _with_numbers(now, free, labels, {p: index[own[0]] for p, own in anchors.items()})
    # Where nearly everyone is a return, a short view that is like nobody is seldom someone new.
    needed = min(now.recent.returning**2, _MOST_NEEDED)
    clusters = [c for c in clusters if c.people or sightings.clarity[c.rows].sum() >= needed]
    matched = {r for each in clusters for r in each.rows}
    return Assignment(clusters, [r for r in free if r not in matched], of_people)


def _chances(now: Situation, rows: Ints) -> Chances:
    """Two recent sightings are judged among the people of these hours, who may be far fewer."""
    sightings, rate = now.window.sightings, now.rules.false_accept
    is_recent = now.are_recent(rows)
    recent = linking.pair_chances(sightings, rows, now.recent, rate)
    if is_recent.all() or now.recent is now.whole:
        return recent
    whole = linking.pair_chances(sightings, rows, now.whole, rate)
    of_recent, of_whole = (
        is_recent[each.first] & is_recent[each.second] for each in (recent, whole)
    )
    columns = zip(astuple(recent), astuple(whole), strict=True)
    return Chances(*(np.r_[first[of_recent], second[~of_whole]] for first, second in columns))


def _neighbours(now: Situation, row: int, evidence: Floats) -> dict[int, Ints]:
    """The rows that count for this one: of its own person, and of the likeliest others."""
    window, sightings = now.window, now.window.sightings
    start_s, end_s = sightings.times_s[row]
    gaps_s = np.maximum(sightings.times_s[:, 0] - end_s, start_s - sightings.times_s[:, 1])
    in_time, person = gaps_s <= now.rules.window_s, window.person[: len(sightings)]
    wanted = (person != NOBODY) & (person != person[row])
    if now.rules.known_only:
        wanted &= np.isin(person, [p for p, profile in now.profiles.items() if profile.name])
    rows = np.flatnonzero(wanted)
    if len(rows) > _SHORTLIST:
        rows = rows[np.argpartition(-evidence[rows], _SHORTLIST)[:_SHORTLIST]]
    likely = linking.likeliest(sightings, row, rows, evidence, now.recent)
    members: dict[int, Ints] = {}
    for each in dict.fromkeys(person[np.r_[row, likely]].tolist()):
        if each != NOBODY and len(members) <= _MOST_PEOPLE:
            own, profile = window.rows_of(each), now.profile(each)
            lasting = bool(profile.dismissed) | (window.certain[own] & bool(profile.name))
            if len(own := own[in_time[own] | lasting]):
                members[each] = own
    return members


def _free_and_anchors(
    now: Situation, row: int, evidence: Floats, members: Mapping[int, Ints]
) -> tuple[list[int], dict[int, Ints]]:
    """The rows that may move, earliest first, and for each person those that hold their number."""
    window, sightings = now.window, now.window.sightings
    free = {row} if window.pending[row] or now.are_revisable(np.array([row]))[0] else set()
    if sightings.clarity[row] >= CLEAR and not now.rules.known_only:
        lists = [own for person, own in members.items() if not now.profile(person).dismissed]
        rows = np.concatenate([np.zeros(0, int), *lists])
        rows = rows[now.are_revisable(rows)]
        order = np.lexsort((-evidence[rows], sightings.clarity[rows] < CLEAR))
        free.update(rows[order[:_MOST_FREE]].tolist())
    anchors = {}
    for person, own in members.items():
        own = own[np.argsort(sightings.times_s[own, 0], kind="stable")]
        telling = own[(sightings.clarity[own] >= CLEAR) | window.certain[own]]
        telling = telling if len(telling) else own
        held, profile = telling[[r not in free for r in telling.tolist()]], now.profile(person)
        is_pinned = profile.stated_role or profile.apart or now.is_settled(person)
        if not len(held) and (is_pinned or sightings.clarity[telling[0]] < CLEAR):
            free.discard(int((held := telling[:1])[0]))
        if len(held):
            anchors[person] = held
    return sorted(free, key=lambda r: (sightings.times_s[r, 0], window.keys[r])), anchors


def _seen_together(now: Situation, rows: list[int]) -> list[list[int]]:
    window, apart = now.window, now.rules.apart
    exclusive = np.array(
        [[a == b or (a, b) in apart for b in window.cameras] for a in window.cameras]
    )
    spans_s = [window.spans_s[row] for row in rows]
    pairs = linking.seen_together(window.sightings.camera[rows], spans_s, exclusive)
    together: list[list[int]] = np.array(rows, int)[pairs].tolist()
    return together


def _forbidden(
    now: Situation, row: int, free: list[int], anchors: Mapping[int, Ints]
) -> Iterator[tuple[int, int]]:
    """The pairs of rows that a user, or a promise, keeps apart."""
    window, sightings = now.window, now.window.sightings
    owners = {r: int(window.person[r]) for r in [*free, *(own[0] for own in anchors.values())]}
    for one, person in owners.items():
        if differing := now.profile(person).apart:
            yield from ((one, other) for other, owner in owners.items() if owner in differing)
    for pair in combinations(anchors, 2):
        first, second = map(now.profile, pair)
        differ = len({first.stated_role, second.stated_role} - {None}) > 1
        stay_two = (first.name and second.name) or differ or first.dismissed or second.dismissed
        if stay_two or all(map(now.is_settled, pair)) or sightings.clarity[row] < CLEAR:
            yield anchors[pair[0]][0], anchors[pair[1]][0]
    for person, own in anchors.items():
        for one in free if (cameras := now.profile(person).dismissed) else ():
            is_there = cameras & {"", window.cameras[sightings.camera[one]]}
            if not (is_there and window.pending[one]):
                yield one, own[0]


def _without_doubtful_names(now: Situation, rows: Ints, free: int, chances: Chances) -> Chances:
    """A row has no chance with a named person unless its evidence alone is enough for a name."""
    sightings, person = now.window.sightings, now.window.person[rows]
    doubtful = np.zeros((len(rows), len(rows)), bool)
    for named in {p for p in person.tolist() if now.profile(p).name}:
        own, bar = np.flatnonzero(person == named), _bar(now, named)
        evidence = sightings.probes(rows) @ sightings.vectors[rows[own]].T
        for at in range(len(rows)):
            if at < free or person[at] != named:
                doubtful[at, own] = _best_evidence(evidence[at, own != at]) < bar
    kept = ~(doubtful | doubtful.T)[chances.first, chances.second]
    return replace(chances, chance=chances.chance * kept)


def _too_weak_to_announce(
    now: Situation, row: int, evidence: Floats, members: Mapping[int, Ints]
) -> Iterator[int]:
    """The rows of those whom a stranger would match this well, in looks and time, too often."""
    for person, own in members.items():
        times = linking.time_log_ratios(now.window.sightings, 0 * own + row, own, now.whole)
        sharpened = evidence[own] + (0 if now.profile(person).name else times / math.log(10))
        if _best_evidence(sharpened) < _bar(now, person):
            yield from own.tolist()


def _bar(now: Situation, person: int) -> float:
    if not now.profile(person).name:
        return acceptance_threshold(len(now.profiles), now.rules.false_accept)
    names = sum(bool(profile.name) for profile in now.profiles.values())
    return acceptance_threshold(names, now.rules.false_accept * _NAME_SHARE)


def _best_evidence(evidence: Floats) -> float:
    """Against a person: the best of their rows, less what having so many adds by chance."""
    return float(evidence.max() - math.log10(len(evidence))) if len(evidence) else -math.inf


def _with_numbers(
    now: Situation, free: list[int], labels: list[int], anchor_indices: Mapping[int, int]
) -> list[Cluster]:
    """A number goes with its anchors, or else with most of its clear rows, or else its first."""
    window, clarity = now.window, now.window.sightings.clarity
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    clusters: dict[int, Cluster] = defaultdict(lambda: Cluster([], []))
    for row, label in zip(free, labels, strict=False):
        if label >= 0:
            clusters[label].rows.append(row)
        if clarity[row] >= CLEAR and window.person[row] != NOBODY:
            votes[int(window.person[row])][label] += 1
    homes = {person: counts.most_common(1)[0][0] for person, counts in votes.items()}
    homes |= {person: labels[at] for person, at in anchor_indices.items()}
    for person in sorted(homes, key=lambda p: (not now.profile(p).name, p)):
        clusters[homes[person]].people.append(person)
    return list(clusters.values())
