import json
import shlex

import pytest

from lssl_edge import Gallery, Matcher
from lssl_edge.apps.demo import look_alikes_found
from lssl_edge.model.site import Site
from lssl_edge.synthetic.scene import Scene


def test_the_synthetic_demo_learns_the_walks_and_tells_look_alikes_apart(cli, tmp_path):
    folder = tmp_path / "lssl-edge-demo"
    folder.mkdir()
    (folder / "synthetic.db").write_text("An earlier demo left this.")
    report = json.loads(cli("demo", "--json", cwd=tmp_path).stdout)
    truth = report["truth"]
    assert report["synthetic"]
    assert {"correct", "true_boxes", "given_boxes"} <= truth.keys()
    assert truth["given_people"] == truth["true_people"] == 13
    assert truth["look_alikes_found"] == truth["look_alikes"] == 4
    assert truth["idf1"] > 95
    routes = Site(Matcher(folder / "model.onnx").info.site).summary()["routes"]
    walks_s = {(route["from"], route["to"]): route["median_s"] for route in routes}
    drawn_s = {("entrance", "hall"): 2.6, ("entrance", "cafe"): 7.6}  # with the picture's margins
    assert walks_s == pytest.approx(drawn_s, abs=1)
    assert "cafe" in (folder / "site.svg").read_text()
    with Gallery(folder / "synthetic.db", mode="read") as gallery:
        assert len(gallery.people()) == 13


@pytest.mark.parametrize(
    ("changed", "found"),
    [({}, 4), ({5: 7, 7: 5}, 2), ({5: None}, 3), ({10: 99}, 3), ({0: 12}, 3)],
    ids=["right", "swapped", "missed", "split", "shared with a stranger"],
)
def test_a_look_alike_counts_only_with_one_identity_of_their_own(changed, found):
    entrance, hall = {p: p for p in range(13)}, {p: changed.get(p, p) for p in range(13)}
    assert look_alikes_found([entrance, hall]) == found


def test_a_video_is_trained_on_and_watched_and_the_next_command_runs(cli, tmp_path):
    Scene(people=3, cameras=1, fps=5).write_video(0, tmp_path / "my shop.avi")
    options = "--exclude", "0,0 9,9", "-o", "made/here"
    out = cli("demo", "my shop.avi", *options, cwd=tmp_path).stdout
    assert "3 people, 6 sightings" in out
    made = {path.name for path in (tmp_path / "made" / "here").iterdir()}
    assert made == {"model.onnx", "tracks.txt", "watched.mp4", "people.png"}
    assert all(f"\n  {name} " in out for name in made)
    watch, serve = (shlex.split(line)[1:] for line in out.splitlines()[-2:])
    assert "--exclude=0,0 9,9" in watch
    assert "3 people, 6 sightings" in cli(*watch, cwd=tmp_path).stdout
    assert serve[:3] == ["gallery", "serve", watch[-1]]


def test_a_missing_video_makes_no_folder(cli, tmp_path):
    assert "no such file" in cli("demo", "shop.avi", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
