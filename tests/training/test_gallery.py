import pytest

from lssl_edge import Gallery, InputError, Matcher, Recipe, train_from_gallery
from lssl_edge.training.gallery import Examples
from lssl_edge.training.improve import improve
from tests.postgres import postgres, postgres_server  # noqa: F401
from tests.training.galleries import fill, key_of


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "people.db", tmp_path / "site.onnx"


def test_sightings_are_tracks_and_only_what_users_said_joins_or_parts_them(paths):
    first, second, third, _ = fill(paths[0], range(4))
    with Gallery(paths[0]) as gallery:
        gallery.rename(first, "Ann")
        gallery.rename(second, "Bea")
        gallery.split(third, [key_of(2, 1)])
        gallery.confirm(key_of(2, 0))
        labels = Examples.read(gallery).labels()
    ann, _, bea, _, stayed, moved, *others = track = labels.person.tolist()
    assert track[:4] == [ann, ann, bea, bea]
    assert len({ann, bea, stayed, moved, *others}) == 6
    assert {*map(frozenset, labels.together.tolist())} == {
        frozenset((ann, bea)),
        frozenset((stayed, moved)),
    }


def test_the_dismissed_and_the_forgotten_leave_no_trace_in_the_weights(paths, tmp_path):
    *_, rack, gone = fill(paths[0], range(5))
    with Gallery(paths[0]) as gallery:
        gallery.dismiss(rack)
        gallery.forget(gone)
    fill(tmp_path / "never.db", range(3))
    train_from_gallery(*paths)
    train_from_gallery(tmp_path / "never.db", tmp_path / "never.onnx")
    assert paths[1].read_bytes() == (tmp_path / "never.onnx").read_bytes()


def test_someone_who_is_forgotten_during_the_fit_stays_out_too(paths):
    waiting = fill(paths[0], range(3))[-1:]

    def forget(*_):
        if waiting:
            with Gallery(paths[0]) as gallery:
                gallery.forget(waiting.pop())

    assert train_from_gallery(*paths, progress=forget).training["tracks"] == 4


def test_enrolled_photos_alone_are_labelled_people(paths):
    fill(paths[0], range(3))
    with Gallery(paths[0]) as seen, Gallery(paths[0].with_name("staff.db")) as staff:
        for person in seen.people():
            staff.enroll(f"Staff {person.id}", seen.crops(person.id))
    info = train_from_gallery(staff.location, paths[1])
    assert (info.training["people"], info.site) == (3, {})


def test_the_command_reads_postgresql(postgres, cli, paths):  # noqa: F811
    fill(postgres.url, range(3))
    cli("train", postgres.url, "-o", paths[1])
    info = Matcher(paths[1]).info
    assert (info.training["tracks"], info.calibrated, set(info.site)) == (6, False, {"a", "b"})


def test_what_cannot_be_learned_from_is_refused(cli, paths, tmp_path):
    with pytest.raises(InputError, match="no such gallery"):
        train_from_gallery(*paths)
    Gallery(paths[0]).close()
    with pytest.raises(InputError, match=r"people\.db: holds no sighting"):
        train_from_gallery(*paths)
    with pytest.raises(InputError, match="also an input"):
        train_from_gallery(paths[0], paths[0])
    assert "alone" in cli("train", paths[0], tmp_path, "-o", paths[1], status=2).stderr
    assert not paths[1].exists()


def test_a_model_is_replaced_only_by_one_that_is_better_on_people_new_to_both(paths):
    gallery, output = paths
    fill(gallery, range(3))
    assert not improve(gallery, None, output).is_better
    assert not output.exists()

    fill(gallery, range(3, 16))
    comparison = improve(gallery, None, output)
    assert (comparison.is_better, comparison.held_out_people) == (True, 16)
    with Gallery(gallery, mode="read") as plain:
        query = "SELECT COUNT(*) FROM lssl_vectors WHERE model = ?"
        fingerprint = Matcher(output).info.fingerprint
        assert plain.ask(lambda db: db.run(query, fingerprint)) == [(32,)]

    learned = output.read_bytes()
    assert improve(gallery, learned, output).held_out_people == 0
    assert output.read_bytes() == learned


def test_a_model_that_knows_more_than_the_gallery_stays(paths, tmp_path):
    fill(tmp_path / "larger.db", range(8, 40))
    with Gallery(tmp_path / "larger.db") as larger:
        model = Examples.read(larger).fit(Recipe())
    model.info.training.clear()
    fill(paths[0], range(8))
    comparison = improve(paths[0], model.to_bytes("features"), paths[1])
    assert comparison.after < comparison.before
    assert not paths[1].exists()
