"""The `format` files hold synthetic people. Every release must open them: never rewrite them."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timezone
from pathlib import Path

import numpy as np
import pytest

from lssl_edge.gallery import Gallery, Person, VisitCounts
from lssl_edge.gallery.records import sighting_key
from lssl_edge.gallery.storage import footage, schema
from lssl_edge.gallery.storage.opening import connect
from lssl_edge.gallery.storage.places import picture
from lssl_edge.model.matcher import Matcher
from tests.gallery.people import (
    FRAME,
    PatternMatcher,
    device,
    path_of,
    whose,
)

T = 1_740_992_400.0  # 2025-03-03 09:00 UTC


HERE = Path(__file__).parent


def thaw(file, location):
    """A frozen gallery, as a file or as the same tables on a server."""
    if isinstance(location, Path):
        return shutil.copy(HERE / file, location)
    source = sqlite3.connect((HERE / file).as_uri() + "?mode=ro", uri=True)
    with closing(source), closing(connect(location, create=True)) as server:
        for kind, name, sql in list(source.execute("SELECT type, name, sql FROM sqlite_master")):
            if sql:
                server.run(sql.replace("BLOB", "BYTEA"))
            for row in source.execute(f"SELECT * FROM {name}") if kind == "table" else []:
                server.run(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", *row)
    return location


@pytest.fixture
def frozen(location):
    return thaw("format1.db", location)


def is_sealed(gallery, time_s):
    gallery.footage.note_frame("door", time_s - 5, FRAME)
    return gallery.footage.is_sealed("door", time_s)


def facts(gallery):
    """All that a user can ask of a gallery."""
    everyone = gallery.people() + gallery.dismissed()
    own = [(gallery.sightings(p.id), list(gallery.templates(p.id))) for p in everyone]
    said = gallery.confirmed(), gallery.apart(), gallery.history()
    return everyone, own, said, gallery.visits(zone=timezone.utc), gallery.site()


def stored(location):
    with closing(connect(location, create=False)) as db:
        return schema.stored_format(db), db.tables()


@pytest.mark.parametrize(("mode", "format_after"), [("read", 1), ("edit", 4)])
def test_its_people_sightings_and_totals_read_as_they_were_written(frozen, mode, format_after):
    with Gallery(frozen, mode=mode) as gallery:
        assert stored(frozen)[0] == format_after
        assert {each.person for each in gallery.templates()} == {2, 3, 6}
        assert (gallery.history(), gallery.dismissed()) == ([], [])
        assert "door" in gallery.site()
        assert gallery.people() == [
            Person(2, "Zoë", None, None, 0),
            Person(3, None, T, T + 3630, 2),
            Person(6, None, T + 20, T + 50, 1),
        ]
        assert gallery.find(4) == 3
        assert gallery.sightings(3)[0].key == sighting_key("door", T, [10, 20, 58, 148])
        assert gallery.visits(zone=timezone.utc).total == VisitCounts(None, 3, 4, 1, 30.0, 1)


def test_its_stored_vectors_serve_their_own_model(frozen):
    matcher = PatternMatcher()
    with Gallery(frozen, matcher, mode="read") as gallery:
        own = [each.vector[0] for each in gallery.templates(3)]
        people, evidence = gallery.compare(np.mean(own, axis=0, keepdims=True))
    assert (matcher.embedded, people.tolist()) == (0, [2, 3, 6])
    np.testing.assert_allclose(evidence[0], [0.1312, 3.489, -0.4774], atol=1e-4)


def test_todays_model_knows_its_people_and_it_can_still_be_edited(frozen):
    matcher = Matcher("starter")
    with Gallery(frozen, matcher) as gallery:
        mirrored = [gallery.crops(person)[0][:, ::-1] for person in (2, 3, 6)]
        assert gallery.search(matcher.embed(mirrored).probe, 1)[0].tolist() == [[2], [3], [6]]
        assert gallery.footage.recording_start("a recording", T + 1) == T
        assert gallery.enroll("Ann", mirrored[:1]) == 7


def test_an_upgrade_that_is_cut_short_changes_nothing(frozen, monkeypatch):
    before = stored(frozen)
    monkeypatch.setattr(footage, "infer_from_sightings", lambda db: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Gallery(frozen)
    assert stored(frozen) == before


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_an_upgrade_locks_no_user_of_the_server_out(frozen, postgres):
    postgres.execute(
        "DROP ROLE IF EXISTS clerk; CREATE ROLE clerk LOGIN PASSWORD 'clerk'; "
        "GRANT USAGE ON SCHEMA public TO clerk; GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk"
    )
    Gallery(frozen).close()
    with Gallery(f"postgresql://clerk:clerk@127.0.0.1:{postgres.port}/postgres") as gallery:
        assert gallery.dismiss(6) == [6]


def test_it_is_backed_up_corrected_and_sealed_like_a_new_one(frozen, tmp_path):
    with Gallery(frozen, mode="read") as gallery:
        gallery.backup(tmp_path / "copy.db")
    for place in (frozen, tmp_path / "copy.db"):
        with Gallery(place, PatternMatcher()) as gallery:
            assert gallery.split(3, [gallery.sightings(3)[0].key]) == 7
            gallery.forget(6)
            assert is_sealed(gallery, T + 20)


@pytest.mark.parametrize("file", ["format1.db", "format2.db"])
def test_an_upgrade_keeps_every_person_name_and_correction(location, file):
    with Gallery(thaw(file, location), mode="read") as old:
        before = facts(old)
    with Gallery(location, PatternMatcher()) as gallery:
        assert (stored(location)[0], facts(gallery)) == (4, before)
        templates = [template for _, own in before[1] for template in own]
        held = device(gallery).held
        assert {key: (h.person, h.certain, h.spans_s) for key, h in held.items()} == {
            t.key: (t.person, t.certain, None) for t in templates
        }


def test_format_2_opens_whole_with_its_waiting_changes(tmp_path):
    shutil.copy(HERE / "format2-waiting.jsonl", tmp_path / "format2.db-waiting-0123abcd.jsonl")
    with Gallery(shutil.copy(HERE / "format2.db", tmp_path), PatternMatcher()) as gallery:
        expected = {11: 1, 12: 1, 13: 6, 21: 2, 51: 1, 61: 7, 62: 8, 63: 2, 71: 1}
        assert whose(gallery) == expected
        assert {each.key: each.person for each in gallery.templates()} == expected
        assert (gallery.apart(), gallery.confirmed()) == ({(1, 6)}, {11, 12, 13, 51})
        assert is_sealed(gallery, T + 410)
        assert [gallery.undo().kind for _ in range(4)] == ["merge", "rename", "split", "dismiss"]
        assert [person.id for person in gallery.people()] == [1, 2, 3, 5, 7, 8]


def test_format_3_opens_whole_with_its_waiting_changes(tmp_path):
    shutil.copy(HERE / "format3.db", path := tmp_path / "people.db")
    for _ in range(2):  # as if killed between the commit and deleting the file
        shutil.copy(HERE / "format3-waiting.jsonl", tmp_path / "people.db-waiting-0123abcd.jsonl")
        Gallery(path).close()
    with Gallery(path, matcher := PatternMatcher()) as gallery:
        people = {11: 1, 12: 1, 13: 5, 21: 2, 61: 7, 62: 9, 71: 2}
        assert whose(gallery) == people | {51: None, 81: None}
        assert [person.name for person in gallery.people() if person.name] == ["Zoë", "Ann"]
        assert (gallery.apart(), gallery.confirmed()) == ({(1, 5)}, {13})
        held = device(gallery).held
        assert {key: each.person for key, each in held.items() if each.camera} == people | {31: 3}
        assert (held[62].camera, held[62].spans_s.tolist()) == ("café", [[T + 1100, T + 1110]])
        assert matcher.embedded == 1, "all but the photo came with their vectors"
        assert gallery.footage.recording_start("tuesday", T) == T + 1000
        gallery.footage.begin("door", "monday", T, 600)
        assert is_sealed(gallery, T + 5)
        assert gallery.footage.recall(41, "door", path_of(4, T + 400)).key == 0
        assert gallery.footage.recall(1, "door", path_of(2, T + 300)).key == 21
        assert [gallery.undo(edit).kind for edit in (3, 2, 1)] == ["dismiss", "split", "rename"]


def test_format_4_opens_whole(location):
    with Gallery(thaw("format4.db", location), PatternMatcher()) as gallery:
        roles = [(person.name, person.role) for person in gallery.people()]
        assert roles == [("Zoë", "visitor"), (None, "staff")]
        places = [(p.kind, p.name, p.camera, p.text, p.size) for p in gallery.places()]
        assert places == [
            ("area", "till", "door", "0.5,0 1,0 1,1 0.5,1", (8, 8)),
            ("line", "way in", "door", "4,8 4,0", (8, 8)),
            ("zone", "a1", "door", "0,0 1,0 1,1 0,1", (8, 8)),
        ]
        assert gallery.visits(line="way in").total == VisitCounts(None, 2, 3, 1, 10.0, 0, 3, 0)
        assert gallery.visits(area="till", staff=False).total.visits == 2
        assert gallery.visits(camera="door").total == gallery.visits().total
        assert gallery.ask(lambda db: picture(db, "door"))[:2] == b"\xff\xd8"
        assert (gallery.undo().kind, gallery.people()[1].role) == ("role", "visitor")


@pytest.mark.parametrize("mode", ["read", "edit"])
def test_what_an_old_format_did_not_store_is_unknown(frozen, mode):
    with Gallery(frozen, mode=mode) as gallery:
        assert gallery.places() == []
        assert gallery.visits(camera="door").total.visits is None, "its totals have no camera"
        assert gallery.visits(camera="door", since_s=T).total.visits > 0
        if mode == "edit":
            gallery.line("way in", "door", "100,200 100,0")
            report = gallery.visits("hour", line="way in", since_s=T)
            assert report.rows
            assert {row.crossed_in for row in [*report.rows, report.total]} == {None}


def test_the_tables_do_not_change_without_a_new_format(tmp_path):
    def layout(path):
        with closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as connection:
            return set(connection.execute("SELECT name, sql FROM sqlite_master"))

    older = [Path(shutil.copy(HERE / f"format{n}.db", tmp_path)) for n in (1, 2, 3)]
    for path in (tmp_path / "new.db", *older):
        Gallery(path).close()
        assert layout(path) == layout(HERE / f"format{schema.FORMAT}.db")
