"""The manual's service logs only stderr."""

import re
import subprocess
import sys

from tests.clips import passing, write_video
from tests.web import Site

QUICK_HEALTH = (
    "from lssl_edge.cli import main; from lssl_edge.sources import feed; "
    "feed.HEALTH_INTERVAL_S = 0.01; main()"
)


def test_a_log_of_stderr_has_the_cameras_health_and_nobodys_comings(tmp_path):
    write_video(tmp_path / "door.avi", passing(1, seconds=5), fps=8)
    with Site(tmp_path) as site:
        command = [sys.executable, "-c", QUICK_HEALTH, "watch", "starter", site.url("door.avi")]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "person 1 is new" in result.stdout
    assert re.search("is sending.*frames a second", result.stderr, re.DOTALL)
    assert not re.search("person|someone", result.stderr)
