"""Sightings to a gallery's people: when to announce, what may be revised, and what users say.

`census.py` decides who is who. Here its groups get the gallery's numbers and keep its promises.
"""

import math
from dataclasses import dataclass

import numpy as np

from lssl_edge.gallery import Replica
from lssl_edge.identity.appearance import Appearance
from lssl_edge.identity.census import Census
from lssl_edge.identity.grouping import Change, Group
from lssl_edge.identity.ledger import Entry, Ledger
from lssl_edge.identity.results import Event
from lssl_edge.identity.sighting import Sighting
from lssl_edge.identity.template import Template
from lssl_edge.model.evidence import acceptance_threshold, best_columns
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.model.site import Site

DEFAULT_FALSE_ACCEPT = 0.05

_NAME_SHARE = 0.2  # A wrong name does more harm than a wrong count: by default it has 1%.
_PATIENCE_S = 2.0  # in view, after which someone without colour or a name is said to be so
_SHORTLIST = 16  # the stored people with the best plain evidence, who are compared closely
_WORTH_A_SLOT = 0.2  # the cosine under which a stored person could not be a match
_STORED_ODDS = 1.0  # that someone is one of all the stored people, and not new
_GROWTH = 1.2  # of its template, after which an announced sighting is compared again


@dataclass(frozen=True)
class Rules:
    """The arguments of `Reidentifier` of the same names."""

    false_accept: float | None
    window_s: float | None
    known_only: bool


class Recogniser:
    """Decides sightings against a gallery. The ledger holds what there is to report."""

    def __init__(
        self, gallery: Replica, info: ModelInfo, appearance: Appearance, rules: Rules
    ) -> None:
        self.ledger = Ledger(gallery, known_only=rules.known_only)
        self._gallery, self._appearance, self._rules = gallery, appearance, rules
        self._rate = rules.false_accept or DEFAULT_FALSE_ACCEPT
        self._own_site = Site(gallery.site())
        self.census = Census(
            appearance,
            info.vector_dim - 2,
            Site(info.site, gallery.site()),
            self._own_site,
            permit=self._permits,
            applied=self._applied,
            dropping=self._dropping,
        )
        self._groups, self._give = self.census.grouping.people, self.census.grouping.give
        self._time_s = 0.0

    def review(self, sighting: Sighting, *, final: bool = False) -> None:
        """Take in a sighting that has grown, or with `final` has ended."""
        ledger, census, self._time_s = self.ledger, self.census, sighting.end_s
        entry = ledger.entries.setdefault(sighting, Entry())
        census.trim(sighting, self._rules.window_s or math.inf)
        present = (entry.announced or not entry.fixed) and census.put(sighting)
        if sighting.confirmed and not (entry.announced or entry.fixed or entry.recalled):
            self._recall(sighting, entry)
        grown = sighting.template.weight >= (1.01 if final else _GROWTH) * entry.revised_weight
        if present and sighting in census.slots and (grown or final):
            entry.revised_weight = sighting.template.weight
            stored = self._fetch(sighting) if sighting.confirmed else []
            self._decide(sighting, entry)
            for group in stored:
                census.drop_if_only_stored(group)
        if sighting.confirmed and not entry.announced:
            due = final or sighting.seen_s >= _PATIENCE_S
            if due and present and self._rules.known_only:
                ledger.give_up(sighting, "unknown")
            elif final or (due and not present):
                ledger.give_up(sighting, "unmatched")
        entry.ended = final
        self._reconcile()
        ledger.store(sighting)
        if final:
            self._end(sighting, entry)

    def restart(self, camera: str, time_s: float) -> None:
        """Note that a camera's clock has been set back, so that equal times no longer mean much."""
        self.ledger.restart(camera)
        for sighting in list(self.census.slots):
            if sighting.camera == camera and sighting.end_s >= time_s:
                self.census.drop(sighting)

    def finish(self) -> None:
        """Have last thoughts about the latest sightings, and save what is known of the site."""
        self.census.revise_latest()
        self._reconcile()
        self.save_site()

    def save_site(self) -> None:
        """Hand the gallery the counts of the cameras that this device has watched."""
        if not self._rules.known_only:
            counts, watched = self._own_site.to_dict(), self.census.learner.cameras
            if own := {camera: counts[camera] for camera in watched if camera in counts}:
                self._gallery.save_site(own)

    def sync(self, time_s: float) -> None:
        """Take in what users and other devices have done to the gallery."""
        news, ledger = self._gallery.sync(), self.ledger
        self._time_s = time_s
        for former, person in news.merged.items():
            self._note_merge(former, person)
        for person in sorted(news.forgotten):
            self._forget(person)
        if news.corrected:
            for sighting in list(self.census.slots):
                if (person := news.corrected.get(sighting.key, 0)) in self._gallery:
                    if person != ledger.person_of(sighting):
                        ledger.correct(sighting, person)
                    self._fix(sighting, person)
        if news.merged or news.corrected:
            self._reconcile()

    def _decide(self, sighting: Sighting, entry: Entry) -> None:
        census, ledger = self.census, self.ledger
        if entry.announced or not sighting.confirmed:
            census.revise(sighting)
            return
        group, slot = census.group_of(sighting), census.slots[sighting]
        if group.person is not None:  # It was a fragment then; an announcement needs its own test.
            census.apply(Change([slot], group, None))
        while census.group_of(sighting).person is None and (
            change := census.grouping.best_merge(census.group_of(sighting), self._permits)
        ):
            entry.evidence = change.evidence
            census.apply(change)
        group = census.group_of(sighting)
        may_add = not self._rules.known_only and ledger.is_new_footage(sighting)
        if group.person is None and may_add and census.is_person(group):
            threshold = acceptance_threshold(len(self._gallery), self._rate)
            if (person := ledger.add_person(sighting, threshold)) is not None:
                ledger.announce(sighting, person, "new")
                self._give(group, person)

    def _permits(self, change: Change) -> bool:
        source, target, entries = change.source, change.target, self.ledger.entries
        sightings = self.census.window.sightings
        leaving = [] if change.is_merge else change.slots
        if not (self._can_lose(source, leaving) and self._can_lose(target, change.displaced)):
            return False
        if target is None:
            return True
        people = [group.person for group in (source, target) if group.person is not None]
        if not people:
            return not self._rules.known_only
        moving = [sightings[slot] for slot in change.slots if slot in sightings]
        given = moving if target.person is not None else self.census.members(target)
        if not change.is_merge and target.person is None:
            given = []
        live = any(s.confirmed and not (entries[s].announced or entries[s].ended) for s in given)
        named = any(map(self._gallery.name, people))
        strict = live or self._rules.false_accept or named
        if strict and change.false_accept > self._rate * (_NAME_SHARE if named else 1):
            return False
        if any(map(self._gallery.is_dismissed, people)):
            unannounced = not any(entries[sighting].announced for sighting in moving)
            there = all(self._gallery.is_dismissed(people[-1], s.camera) for s in moving)
            return unannounced and there and source.person is None
        if change.is_merge and len(people) == 2:
            past = source.partial or target.partial
            return self._gallery.may_merge(*people, by_sightings=past)
        return True

    def _can_lose(self, group: Group | None, slots: list[int]) -> bool:
        """A stored mean and a fixed sighting stay, and a person keeps a stored sighting."""
        if group is None or not slots:
            return True
        sightings, entries = self.census.window.sightings, self.ledger.entries
        if any(slot not in sightings or entries[sightings[slot]].fixed for slot in slots):
            return False
        leaving = [sightings[slot] for slot in slots]
        if any(entries[sighting].announced for sighting in leaving):
            staying = (s for s in self.census.members(group) if s not in leaving)
            kept = group.partial or any(entries[sighting].announced for sighting in staying)
            return kept and not self._rules.known_only
        return True

    def _applied(self, change: Change, group: Group) -> None:
        source = change.source
        if source.slots or source is group:
            return
        group.partial |= source.partial
        if source.person is not None and group.person is not None:
            name = self._gallery.name
            keep, former = sorted((source.person, group.person), key=lambda p: (not name(p), p))
            self._give(group, self._gallery.merge(keep, former))
            self._tell_merge(former, keep)
        elif source.person is not None:
            self._give(group, source.person)

    def _reconcile(self) -> None:
        """Bring the gallery and the caller up to date with the groups."""
        census, ledger = self.census, self.ledger
        while groups := census.take_changed():
            for group in groups:
                for sighting in census.members(group):
                    if sighting in census.slots and census.group_of(sighting) is group:
                        self._follow(sighting, ledger.entries[sighting], group)

    def _follow(self, sighting: Sighting, entry: Entry, group: Group) -> None:
        ledger, wanted = self.ledger, group.person
        if sighting.confirmed and not (entry.announced or entry.ended):
            if wanted is not None:
                ledger.announce(sighting, wanted, "returned", entry.evidence)
        elif wanted != ledger.person_of(sighting) and not entry.fixed:
            if wanted is None and entry.announced and not self.census.is_person(group):
                person = ledger.withdraw(sighting)
            else:
                person = ledger.revise(sighting, wanted)
            if person is not None and wanted is None and person not in self._groups:
                self._give(group, person)
            elif person is not None and person != wanted:
                self._fix(sighting, person)

    def _fetch(self, sighting: Sighting) -> list[Group]:
        """Bring into the window the stored people whom a sighting resembles."""
        gallery, rules, window = self._gallery, self._rules, self.census.window
        people, plain = gallery.match(
            sighting.template.vectors.probe,
            time_s=sighting.end_s,
            window_s=rules.window_s,
            named_only=rules.known_only,
        )
        window.stored_log_odds = math.log(_STORED_ODDS / max(len(people), 1))
        wanted = [
            person
            for person in people[best_columns(plain, _SHORTLIST)[0]].tolist()
            if (group := self._groups.get(person)) is None
            or (gallery.name(person) and all(slot in window.sightings for slot in group.slots))
        ]
        if not wanted or window.room <= len(wanted):
            return []
        since_s = sighting.end_s - (rules.window_s or math.inf)
        means = np.array([gallery.look(person, since_s)[:-2] for person in wanted])
        units = self._appearance.units(means, [None] * len(wanted))
        cosines = units @ window.units[self.census.slots[sighting]]
        groups = []
        for person, mean, cosine in zip(wanted, means, cosines, strict=True):
            if cosine > _WORTH_A_SLOT:
                groups.append(self.census.put_stored(mean, self._groups.get(person)))
                self._give(groups[-1], person)
        return groups

    def _recall(self, sighting: Sighting, entry: Entry) -> None:
        """Footage that was processed before keeps the people that it was given."""
        entry.recalled = True
        if (earlier := self.ledger.recall(sighting)) is None:
            return
        if earlier.person is None:
            if not self._rules.known_only:
                entry.fixed = True
                self.census.drop(sighting)
                self.ledger.give_up(sighting, "unmatched")
            return
        person = self._gallery.resolve(earlier.person)
        if person in self._gallery and (self._gallery.name(person) or not self._rules.known_only):
            entry.saved_weight = math.inf
            self.census.learner.ignore(sighting)
            self.ledger.announce(sighting, person, "returned")
            self._fix(sighting, person)

    def _fix(self, sighting: Sighting, person: int) -> None:
        self.ledger.entries[sighting].fixed = True
        if (slot := self.census.slots.get(sighting)) is None:
            return
        if (group := self._groups.get(person)) is not self.census.grouping[slot]:
            self.census.grouping.remove(slot)
            self._give(self.census.grouping.add(slot, group), person)
            self._groups[person].partial |= group is None

    def _note_merge(self, former: int, person: int) -> None:
        self._tell_merge(former, person)
        source, target = self._groups.get(former), self._groups.get(person)
        if source is not None:
            if target is not None:
                source = self.census.grouping.apply(Change(source.slots, source, target))
                source.partial = True
            self._give(source, person)

    def _tell_merge(self, former: int, person: int) -> None:
        name = self._gallery.name(person)
        self.ledger.events.append(
            Event("merged", self._time_s, person=person, name=name, former=former)
        )

    def _forget(self, person: int) -> None:
        for sighting, entry in list(self.ledger.entries.items()):
            if self.ledger.person_of(sighting) == person:
                # It is fixed, or it would be stored again at once, as someone new.
                entry.state, entry.person, entry.fixed = "unknown", None, True
                entry.announced = False
                self.census.drop(sighting)
        if group := self._groups.get(person):
            for sighting in self.census.members(group):
                self.census.drop(sighting)
        self.ledger.events.append(Event("forgotten", self._time_s, person=person))

    def _end(self, sighting: Sighting, entry: Entry) -> None:
        if entry.announced:
            self.ledger.tell("left", sighting)
        self.ledger.report_tracks(sighting)
        if self._rules.known_only and entry.person is None:
            self.census.drop(sighting)
        self.census.end(sighting)
        if not entry.announced:
            self.census.revise(sighting)
        self._reconcile()
        sighting.template = Template()  # The window has its mean, and the gallery its crops.
        if sighting not in self.census.slots:
            self.ledger.entries.pop(sighting, None)

    def _dropping(self, sighting: Sighting) -> None:
        if self.ledger.entries[sighting].ended:
            del self.ledger.entries[sighting]
