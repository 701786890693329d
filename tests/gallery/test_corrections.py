"""What users correct, and take back."""

import csv
import random
import stat
import time
from contextlib import suppress

import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.base.times import DAY_S
from lssl_edge.datasets import load_dataset
from lssl_edge.gallery import Gallery, Person
from tests.gallery.people import (
    MATCHER,
    Device,
    crop,
    device,
    look_of,
    recognised,
    see,
    stay,
    sync,
)

T = 1_750_000_000.0


def fill(gallery):
    """Person 1 has sightings 11 and 12 of one pattern and 13 of another, which is person 2's."""
    stay(gallery, 1, None, 11, T), stay(gallery, 1, 1, 12, T + 1000)
    stay(gallery, 2, 1, 13, T + 2000, camera="till"), stay(gallery, 2, None, 21, T + 3000)
    sync(gallery)
    return gallery


@pytest.fixture
def shop(gallery):
    return fill(gallery)


def state(gallery):
    people = gallery.people() + gallery.dismissed()
    templates = [list(gallery.templates(person.id)) for person in people]
    numbers, [evidence] = gallery.compare(MATCHER.embed([crop(1)]).probe)
    found = dict(zip(numbers.tolist(), evidence.astype(float).round(3).tolist(), strict=True))
    sync(gallery)
    held = {key: (each.person, each.certain) for key, each in device(gallery).held.items()}
    assert held == {t.key: (t.person, t.certain) for own in templates for t in own}
    return people, gallery.sightings(), templates, gallery.confirmed(), gallery.apart(), found


def test_a_split_makes_a_person_of_the_sightings_and_their_crops(shop):
    assert shop.split(1, [13]) == 3
    assert shop.people()[::2] == [
        Person(1, None, T, T + 1010, 2),
        Person(3, None, T + 2000, T + 2010, 1),
    ]
    assert (recognised(shop, 1), recognised(shop, 2)) == ([1], [2, 3])
    assert shop.visits().total.visitors == 3


def test_a_sighting_without_crops_becomes_a_person_who_matches_nobody(shop):
    stay(shop, None, 1, 14, T + 4000)
    assert shop.split(1, [14]) == 3
    assert (3 in shop, shop.crops(3)) == (True, [])
    assert shop.search(MATCHER.embed([crop(1)]).probe)[0].tolist() == [[1, 2]]


def test_splitting_off_all_that_someone_has_is_a_merge(shop):
    assert shop.split(2, [21], to=1) == shop.resolve(2) == 1


@pytest.mark.parametrize("seed", range(12))
def test_any_edits_are_undone_exactly(seed):
    chance = random.Random(seed)
    with Gallery(None, MATCHER) as gallery:
        fill(gallery).enroll("Ann", [crop(3)])
        for key in range(31, 37):  # so that not all of a merge's templates are the freshest
            stay(gallery, 2, 2, key, T + 200 * key)
        states = [state(gallery)]
        while len(states) < 10:
            people = [person.id for person in states[-1][0]]
            one, other = chance.choice(people), chance.choice(people)
            keys = [each.key for each in gallery.sightings(one) if chance.random() < 0.5]
            edit, *arguments = chance.choice(
                [
                    (gallery.merge, one, other),
                    (gallery.split, one, keys),
                    (lambda *given: gallery.split(*given[:2], to=given[2]), one, keys, other),
                    (gallery.rename, one, chance.choice(["Ann", "Bo", None])),
                    (gallery.confirm, *keys),
                    (gallery.differ, one, other),
                    (gallery.dismiss, one),
                ]
            )
            with suppress(InputError):
                edit(*arguments)
            if len(gallery.history()) > len(states):
                states.append(state(gallery))
        for before in reversed(states[:-1]):
            gallery.undo()
            assert state(gallery) == before


def test_a_merge_is_undone_on_every_device(shop, open_gallery):
    user = open_gallery(None)
    user.rename(1, "Ann"), user.rename(2, "Bo"), user.merge(1, 2)
    assert sync(shop).merged == {2: 1}
    stay(shop, 1, 1, 14, T + 4000)
    assert user.undo().kind == "merge"
    assert {held.key: held.person for held in sync(shop).held}[21] == 2
    assert [(p.id, p.name, p.sightings) for p in shop.people()] == [(1, "Ann", 4), (2, "Bo", 1)]
    assert (shop.resolve(2), shop.name(2), recognised(shop, 2)) == (2, "Bo", [2])


def test_undo_neither_reaches_past_an_erasure_nor_under_a_later_edit(shop):
    shop.rename(1, "Ann"), shop.rename(1, "Bea"), shop.forget(2)
    with pytest.raises(InputError, match=r"edit 3 \(forget\) cannot be undone"):
        shop.undo()
    with pytest.raises(InputError, match="Undo that first"):
        shop.undo(1)
    shop.undo(2)
    assert shop.name(1) == "Ann"


def test_a_dismissed_thing_is_recognised_but_in_no_report(shop, open_gallery):
    open_gallery(None).dismiss(2)
    later = Device(open_gallery(), DAY_S, T + 9 * DAY_S)
    assert (later.whose(), later.follower.people[2].dismissed) == ({21: 2}, {"door"})
    stay(shop, 2, 2, 22, T + 5000)
    assert (len(shop), 2 in shop, shop.visits().total.visits) == (1, False, 3)
    assert {each.person for each in (*shop.sightings(), *shop.templates())} == {1}
    assert shop.search(MATCHER.embed([crop(2)]).probe)[0].tolist() == [[1]]
    shop.undo()
    assert [each.key for each in shop.sightings(2)] == [21]


def test_a_dismissed_thing_expires_only_when_it_has_gone(shop):
    shop.dismiss(1, 2)
    see(shop, 2, T, time.time() - T)
    shop.set_retention(DAY_S)
    assert [(p.id, p.sightings) for p in shop.dismissed()] == [(2, 0)]
    assert shop.visits().total.visits == 0


def test_a_removed_crop_does_not_come_back_with_its_sighting(shop):
    crops = [crop(1), crop(5)]
    stay(shop, 1, 1, 12, T + 1000, look=look_of(crops))
    shop.remove_crop(12, 1)
    stay(shop, 1, 1, 12, T + 1000, look=look_of(crops))
    sync(shop)
    [kept] = [each for each in shop.templates(1) if each.key == 12]
    assert list(kept.jpegs) == [0]
    for vector in (kept.vector[1], device(shop).held[12].vector):
        np.testing.assert_allclose(vector, MATCHER.embed(crops[:1]).gallery[0], atol=0.01)


def test_templates_say_what_users_have_made_certain(shop):
    shop.rename(2, "Bo"), shop.confirm(12), stay(shop, 2, 2, 22, T + 4000)
    assert [(t.key, t.person, t.camera, t.start_s, t.certain) for t in shop.templates()] == [
        (11, 1, "door", T, False),
        (12, 1, "door", T + 1000, True),
        (13, 1, "till", T + 2000, False),
        (21, 2, "door", T + 3000, True),
        (22, 2, "door", T + 4000, False),
    ]


def test_an_export_is_a_data_set(shop, tmp_path):
    shop.enroll("=Zoë()", [crop(3)])
    assert shop.export(tmp_path / "out") == 5
    labels = load_dataset(tmp_path / "out" / "manifest.csv").labels
    assert (len(set(labels.person)), len(set(labels.camera))) == (3, 3)
    with (tmp_path / "out" / "manifest.csv").open(encoding="utf-8") as file:
        first, *_, last = csv.DictReader(file)
    assert (first["time"], last["name"]) == ("2025-06-15T15:06:40.000+00:00", "'=Zoë()")
    with pytest.raises(InputError, match="not an empty folder"):
        shop.export(tmp_path / "out")


def test_an_export_into_a_missing_folder_names_the_path_that_was_given(shop, tmp_path):
    with pytest.raises(InputError, match="does not exist") as refusal:
        shop.export(folder := tmp_path / "missing" / "out")
    assert str(refusal.value).startswith(f"{folder}: ")


def test_a_backup_is_the_whole_gallery_in_a_private_file(shop, tmp_path):
    shop.rename(1, "Ann"), shop.split(1, [13])
    shop.backup(tmp_path / "copy.db")
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    with Gallery(tmp_path / "copy.db", MATCHER) as copy:
        assert (state(copy), copy.history()) == (state(shop), shop.history())
        assert copy.enroll("Bo", [crop(4)]) == 4
        with pytest.raises(InputError, match="also an input"):
            copy.backup(tmp_path / "copy.db")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda g: g.split(1, [21]), "not person 1's"),
        (lambda g: g.split(1, [13, 10**19]), "nobody has a sighting"),
        (lambda g: g.split(1, []), "at least one"),
        (lambda g: g.split(2, [21]), "no sighting left"),
        (lambda g: g.split(1, [13], to=1), "already"),
        (lambda g: g.differ(1, 1), "two people"),
        (lambda g: g.remove_crop(11, 2), "no such crop"),
        (lambda g: g.undo(), "no edit to undo"),
        (lambda g: g.rename(1, "postgresql://db.local/shop"), "is an address"),
    ],
)
def test_a_wrong_correction_is_explained_and_changes_nothing(misuse, message):
    with Gallery(None, MATCHER) as gallery:
        before = state(fill(gallery))
        with pytest.raises(InputError, match=message):
            misuse(gallery)
        assert state(gallery) == before
