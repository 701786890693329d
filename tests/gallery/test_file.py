"""The SQLite file: who may read it, what is refused, and what a kill or a full disk leaves."""

import os
import random
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.gallery import Gallery, is_gallery
from tests.gallery.people import (
    MATCHER,
    arrive,
    crop,
    recognised,
)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "Zoë's 100% #1?.db"
    with Gallery(path, MATCHER) as gallery:
        arrive(gallery, 1)
    return path


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
def test_the_gallery_is_one_file_that_only_its_owner_can_read(path):
    with Gallery(path) as gallery:
        gallery.forget(1)
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def another_database(path):
    path.unlink()
    execute(path, "CREATE TABLE invoices (amount)")


@pytest.mark.parametrize("mode", ["create", "edit", "read"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("name,camera\n" * 100), "not a gallery"),
        (lambda path: path.write_text("\n"), "not a gallery"),
        (another_database, "another program's database"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (lambda path: execute(path, "DROP TABLE lssl_crops"), "parts of this gallery are missing"),
        (lambda path: execute(path, "UPDATE lssl_meta SET value = 99"), "Upgrade lssl-edge"),
    ],
)
def test_what_is_not_a_gallery_is_refused_and_left_alone(path, spoil, message, mode):
    spoil(path)
    content = path.read_bytes()
    with pytest.raises(InputError, match=message) as error:
        Gallery(path, MATCHER, mode=mode)
    assert path.name in str(error.value)
    assert path.read_bytes() == content


def test_a_damaged_vector_is_explained(path):
    execute(path, "UPDATE lssl_vectors SET vector = x'010203'")
    with Gallery(path, MATCHER) as gallery, pytest.raises(InputError, match="damaged") as error:
        recognised(gallery, 1)
    assert path.name in str(error.value)


def test_only_create_makes_a_file(tmp_path):
    with pytest.raises(InputError, match="no such gallery"):
        Gallery(tmp_path / "typo.db", mode="edit")
    with pytest.raises(InputError, match="does not exist"):
        Gallery(tmp_path / "folder" / "people.db")
    with pytest.raises(InputError, match="not a file"):
        Gallery(tmp_path)
    with pytest.raises(InputError, match=r"^The gallery's address is of an unknown kind"):
        Gallery("mysql://user:secret@127.0.0.1/people")
    assert not list(tmp_path.iterdir())


def test_a_gallery_is_told_from_other_arguments(path, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    assert is_gallery(path.rename(tmp_path / "people"))
    assert all(map(is_gallery, ["postgresql:///people", tmp_path / "missing.DB"]))
    assert not any(map(is_gallery, [tmp_path, tmp_path / "photo.png", "x" * 5000]))


# Forks, so that fifty victims share one import of OpenCV.
VICTIMS = """
import itertools, os, sys
from lssl_edge.gallery import Gallery
from tests.gallery.people import MATCHER, stay

for path in sys.stdin:
    if child := os.fork():
        os.waitpid(child, 0)
        os.write(1, b"dead\\n")
        continue
    os.write(1, b"%d\\n" % os.getpid())
    gallery = Gallery(path.strip(), MATCHER)
    for who in itertools.count(os.getpid() * 1000):
        person = stay(gallery, who, None, who, 1e9)
        os.write(1, b"%d %d\\n" % (who, person))
        if who % 5 == 4:
            gallery.forget(stay(gallery, 1, None, -who, 1e9))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_everyone_announced_survives_a_kill_at_any_moment(tmp_path):
    chance, announced = random.Random(0), {}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", VICTIMS], cwd=root, **options) as parent:
        for kill in range(50):
            path = tmp_path / f"{kill // 5}.db"  # so some die while making the file
            print(path, file=parent.stdin)
            victim = int(parent.stdout.readline())
            lines = [parent.stdout.readline()] if kill % 5 == 2 else []
            time.sleep(chance.uniform(0, 0.05 if kill % 5 else 0.01))
            os.kill(victim, signal.SIGKILL)
            lines += iter(parent.stdout.readline, "dead\n")
            announced.setdefault(path, []).extend(list(map(int, s.split())) for s in lines)
            if path.exists():
                with Gallery(path, MATCHER, mode="read") as gallery:
                    for who, person in announced[path]:
                        assert recognised(gallery, who) == [person]
    assert all(announced.values())


def test_processes_that_start_together_share_one_new_file(tmp_path):
    def enroll(who):
        with Gallery(tmp_path / "people.db") as gallery:
            return gallery.enroll(f"person {who}", [crop(who)])

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(enroll, range(6))) == [1, 2, 3, 4, 5, 6]
