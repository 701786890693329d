from lssl_edge import Matcher, Reidentifier, train_from_gallery
from tests.stage import Stage
from tests.training.galleries import fill


def test_people_keep_their_numbers_and_tracks_get_new_ones(tmp_path):
    fill(tmp_path / "people.db", range(3))
    train_from_gallery(tmp_path / "people.db", tmp_path / "site.onnx")
    with Reidentifier("starter", tmp_path / "a.db") as reidentifier:
        stage = Stage(reidentifier)
        before = [stage.walk(person)[0] for person in (0, 1)]
        stage.play(lambda t: [(1, 240, 230, 120)], 3)
        reidentifier.change_model(Matcher(tmp_path / "site.onnx"))
        stage.play(lambda t: [], 1)
        assert stage.kinds()[-2:] == ["returned", "left"]
        after = [stage.walk(person)[0] for person in (1, 2, 0)]
    assert [each.person for each in before + after] == [1, 2, 2, 3, 1]
    assert {each.track: each.person for each in before + after}.items() < stage.finished.items()
