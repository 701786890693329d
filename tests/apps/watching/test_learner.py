import json
import threading

import pytest

from lssl_edge import FootageOptions, Gallery, Matcher, Outputs, Reidentifier
from lssl_edge.apps.watching import learner as learning
from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.loop import watch_feed
from lssl_edge.detection.footage import plan_feed
from lssl_edge.detection.mot import read_mot
from tests.clips import passing, write_video
from tests.training.galleries import fill


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [frame for person in (1, 2, 1, 2) for frame in passing(person, seconds=5, fps=5)]
    return write_video(tmp_path_factory.mktemp("clip") / "door.avi", frames, fps=5)


def test_one_command_learns_a_model_and_resumes_from_it(cli, clip, tmp_path):
    fill(tmp_path / "people.db", range(16))
    (tmp_path / "site.toml").write_text('gallery = "people.db"\nlearn = "site.onnx"')
    command = "watch", "starter", clip, "--config", tmp_path / "site.toml", "--seconds", 6, "--json"
    *_, learned, summary = map(json.loads, cli(*command).stdout.splitlines())
    assert (learned["event"], summary["files"]) == ("model_learned", [str(tmp_path / "site.onnx")])
    assert learned["after"] > learned["before"]
    assert learned["model"] == str(tmp_path / "site.onnx")
    assert learned["held_out_people"] >= 16
    content = (tmp_path / "site.onnx").read_bytes()
    kinds = [json.loads(line)["event"] for line in cli(*command).stdout.splitlines()]
    assert [kind for kind in kinds if "model" in kind] == ["model_resumed", "model_kept"]
    assert (tmp_path / "site.onnx").read_bytes() == content


def test_the_model_changes_in_mid_run(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_FIRST_SIGHTINGS", 1)
    monkeypatch.setattr(learning, "_TIMEOUT_S", 0)
    gallery, output, notices = tmp_path / "people.db", tmp_path / "site.onnx", []
    fill(gallery, range(16))
    reidentifier = Reidentifier("starter", gallery)
    learner = learning.Learner(reidentifier, "starter", gallery, output)

    class Slow(Listener):
        """Footage plays faster than a model is trained."""

        def on_results(self, view, results):
            if not learner.written and learner._thread.is_alive():
                learner._thread.join()

    with reidentifier:
        summary = watch_feed(
            reidentifier,
            plan_feed([clip], FootageOptions()),
            FootageOptions(),
            Outputs(tracks=tmp_path / "out.txt"),
            notify=notices.append,
            listeners=[learner, Slow()],
        )
        assert reidentifier.gallery.fingerprint == Matcher(output).info.fingerprint
    kinds = [notice.kind for notice in notices]
    assert "returned" in kinds[kinds.index("model_learned") :]
    assert [visitor.person for visitor in summary.people] == [17, 18]
    assert set(read_mot(tmp_path / "out.txt").track) == {17, 18}


def test_a_failure_is_told_and_a_stop_is_obeyed(tmp_path):
    stop, notices, paths = threading.Event(), [], (tmp_path / "gone.db", tmp_path / "site.onnx")
    with Reidentifier("starter") as reidentifier:
        learner = learning.Learner(reidentifier, "starter", *paths)
        learner.learn_once_more(notices.append, stop)
        stop.set()
        learner.learn_once_more(notices.append, stop)
    [notice] = notices
    assert (notice.kind, "gone.db: no such gallery" in notice.message) == ("learning_failed", True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--learn site.onnx", "Add --gallery"),
        ("--learn new.db --gallery new.db", "name is taken"),
        ("--learn gone/site.onnx --gallery new.db", "does not exist"),
        ("--learn site.onnx --gallery staff.db --known-only", "stores no crops"),
        ("--learn staff.db --gallery new.db", "staff.db"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cli, clip, tmp_path, options, cause):
    Gallery(tmp_path / "staff.db").close()
    assert cause in cli("watch", "starter", clip, *options.split(), status=2, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["staff.db"]
