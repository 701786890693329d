import shutil
import time
from types import SimpleNamespace

import pytest

from lssl_edge.gallery import Gallery
from lssl_edge.model.matcher import Matcher
from lssl_edge.synthetic.crops import render_person
from tests.gallery.people import look_of, stay
from tests.postgres import postgres, postgres_server  # noqa: F401

FIRST_KEY = 2**62 + 1  # JavaScript's numbers cannot hold it.
NOON_S = time.time() // 86400 * 86400 - 43200  # yesterday, in UTC


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    """Persons 1 to 10 have three sightings each. 11 is 1 again, and 2's last shows someone else."""
    path, matcher = tmp_path_factory.mktemp("shop") / "shop.db", Matcher("starter")
    stays = [(who, who, 30) for who in range(1, 11) for _ in range(3)]
    stays += [(11, 1, 80), (2, 40, 30)]
    with Gallery(path, matcher) as gallery:
        for number, (person, who, seconds) in enumerate(stays):
            key, start_s = FIRST_KEY + number, NOON_S + 200 * number
            crops = [render_person(who, number % 2, 2 * number + shot) for shot in range(2)]
            camera, look = ("door", "till")[number % 2], look_of(crops, matcher=matcher)
            known = person if person in gallery else None
            stay(gallery, who, known, key, start_s, seconds, camera, look)
    return SimpleNamespace(path=path, matcher=matcher, misplaced=key)


@pytest.fixture
def shop(_shop, tmp_path, monkeypatch):
    """A copy of the gallery, open, and served at `url`."""
    pytest.importorskip("uvicorn", reason="needs the serve extra")
    from lssl_edge.apps.serving.page import serving_gallery
    from lssl_edge.apps.serving.server import Server

    monkeypatch.delenv("LSSL_EDGE_TOKEN", raising=False)
    path = shutil.copy(_shop.path, tmp_path)
    server = Server("0", path)
    with serving_gallery(server, path, _shop.matcher), Gallery(path) as gallery:
        yield SimpleNamespace(**vars(_shop) | {"path": path}, url=server.url, gallery=gallery)
