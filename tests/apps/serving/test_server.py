import os
from urllib.parse import urlsplit

import pytest

from lssl_edge import Gallery, Matcher
from lssl_edge.base.files import state_folder
from tests.people import stripe_model
from tests.serving import ask, serving

FORGET = "/api/edits/forget", {"person": 1}
DOOR = {"kind": "line", "name": "in", "camera": "door", "corners": [[0, 0], [1, 1]], "moved": False}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_change(shop, headers):
    assert ask(shop.url, "/api/people/1/portrait", None, headers).status == 403
    assert ask(shop.url, *FORGET, headers).status == 403
    assert 1 in shop.gallery


def test_only_json_that_is_posted_changes_anything(shop):
    assert ask(shop.url, *FORGET, {"Content-Type": "text/plain"}).status == 415
    assert ask(shop.url, "/api/edits/forget?person=1").status == 405
    assert 1 in shop.gallery
    assert ask(shop.url, *FORGET, {"Origin": shop.url.partition("/?")[0]}).answer == {"edit": None}
    assert 1 not in shop.gallery
    page = ask(shop.url, "/", None, {"Sec-Fetch-Site": "cross-site"})  # a link to it
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("address", ["0", "0.0.0.0:0"])
def test_a_private_token_is_always_demanded_and_survives_a_restart(shop, address):
    with serving("gallery", "serve", shop.path, "--serve", address) as url:
        url, token = url.split("?token=")
        assert (len(token) > 20, shop.url.endswith(token)) == (True, True)
        kept = [f for f in state_folder().glob("token-*") if f.read_text() == token]
        assert [file.stat().st_mode & 0o777 for file in kept] == [0o600]
        for path in ("/", "/api/people", f"/api/people?token={token}"):
            assert ask(url, path).status == 401
        assert ask(url, *FORGET, {"Authorization": "Bearer wröng"}).status == 401
        wrong = ask(url, "/?token=wrong").headers
        assert (wrong["Location"], wrong["Set-Cookie"]) == ("./#wrong", None)
        cookie = ask(url, f"/?token={token}").headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        for proof in ({"Cookie": cookie.split(";")[0]}, {"Authorization": f"Bearer {token}"}):
            assert ask(url, "/api/people", None, proof | {"Host": "shelf"}).answer["total"] == 11
            assert ask(url, *FORGET, proof | {"Origin": "http://elsewhere.test"}).status == 403


def test_a_chosen_token_is_not_printed(shop):
    token = "a token of one's own"
    environment = os.environ | {"LSSL_EDGE_TOKEN": token}
    with serving("gallery", "serve", shop.path, "--serve", 0, env=environment) as url:
        assert urlsplit(url).query == ""
        assert ask(url, "/api/people").status == 401
        assert ask(url, "/api/people", None, {"Authorization": f"Bearer {token}"}).status == 200


def test_a_port_in_use_is_refused_with_its_remedy(shop, cli):
    result = cli("gallery", "serve", shop.path, "--serve", urlsplit(shop.url).port, status=2)
    assert "in use. Give another port" in result.stderr


def test_a_wrong_request_is_answered_with_its_cause(shop):
    for path, body, cause in [
        ("/api/people/99", None, "no person 99"),
        (f"/api/people/{10**19}", None, "whole number"),
        ("/api/people?order=age", None, "one of latest"),
        ("/api/visits?since_s=nan", None, "a number"),
        ("/api/live", None, "no cameras"),
        ("/api/edits/rename", b"{", "JSON object"),
        ("/api/edits/rename", {"person": 1, "name": "a\nb"}, "cannot be a name"),
        ("/api/edits/split", {"person": 1, "sightings": [shop.misplaced]}, "someone else"),
        ("/api/edits/forget", {"person": 1, "shown": [{"id": 1, "name": "Al"}]}, "Al has become"),
        ("/api/edits/undo", {"edit": 7}, "undone already"),
        ("/api/places/draw", DOOR | {"corners": [[0.5, 0.5]] * 2}, "is flat"),
        ("/api/places/draw", DOOR | {"corners": [[0, 0], [2, 2]]}, "from 0 to 1"),
        ("/api/places/draw", DOOR | {"camera": "attic"}, "no camera 'attic'"),
        ("/api/places/draw", DOOR | {"kind": "exclude"}, "would ignore all"),
        ("/api/search?width=2&height=2", b"pixels", "RGBA"),
        ("/api/search?width=2&height=2", bytes(2**20 + 1), "past the limit"),
    ]:
        response = ask(shop.url, path, body)
        assert (response.status, cause in response.answer["error"]) == (400, True), path
    assert shop.gallery.history() == shop.gallery.places() == []


def test_one_browser_neither_replaces_nor_undoes_the_work_of_another(shop):
    assert ask(shop.url, "/api/places/draw", DOOR).status == 200
    again = ask(shop.url, "/api/places/draw", DOOR | {"camera": "till"})
    assert "already has a line called in" in again.answer["error"]
    zone = DOOR | {"kind": "zone", "name": None}
    assert [ask(shop.url, "/api/places/draw", zone).status for _ in range(2)] == [200, 200]
    drawn = [(place.kind, place.camera) for place in shop.gallery.places()]
    assert drawn == [("line", "door"), ("zone", "door"), ("zone", "door")]

    edit = ask(shop.url, "/api/edits/rename", {"person": 1, "name": "Ann"}).answer
    shop.gallery.role(1, "visitor")
    assert "Ann has been corrected again" in ask(shop.url, "/api/edits/undo", edit).answer["error"]
    twin = ask(shop.url, "/api/edits/rename", {"person": 2, "name": "ann"})
    assert "already called 'Ann'" in twin.answer["error"]
    twin = ask(shop.url, "/api/enroll?name=ANN&width=2&height=2", bytes(16))
    assert "already called 'Ann'" in twin.answer["error"]


def test_a_dismissal_is_taken_back_after_later_edits_and_that_can_be_undone(shop):
    shop.gallery.dismiss(3)
    shop.gallery.role(3, "staff")
    edit = ask(shop.url, "/api/edits/restore", {"person": 3}).answer
    assert 3 in shop.gallery
    assert ask(shop.url, "/api/edits/undo", edit).status == 200
    assert 3 not in shop.gallery


def test_someone_merged_into_a_visit_that_is_under_way_has_not_arrived(shop):
    def arrivals():
        return [each["id"] for each in ask(shop.url, "/api/arrivals").answer["arrivals"]]

    assert arrivals()[:3] == [2, 11, 10]
    shop.gallery.merge(10, 11)
    assert arrivals()[:3] == [2, 10, 9]


def test_people_are_found_by_number_or_by_part_of_a_name(shop):
    shop.gallery.rename(4, "Zoë 100%")
    shop.gallery.dismiss(5)
    for query, expected in {
        "text=ZOE": [4],
        "text=%25": [4],
        "text=person+1": [1],
        "show=named": [4],
        "show=dismissed": [5],
        "show=staff": [4],
        "order=sightings&limit=2": [2, 1],
    }.items():
        found = ask(shop.url, f"/api/people?{query}").answer["people"]
        assert [person["id"] for person in found] == expected, query


def test_the_search_uses_the_model_of_the_gallery_or_says_what_to_give(shop, tmp_path):
    model, search = tmp_path / "site.onnx", ("/api/search?width=2&height=2", bytes(16))
    stripe_model().save(model, "features")
    Gallery(shop.path, Matcher(model)).close()
    with serving("gallery", "serve", shop.path, "--serve", 0) as url:
        answer = ask(url, *search).answer
        assert (len(answer["people"]), "starter" in answer["note"]) == (11, False)
    model.unlink()
    with serving("gallery", "serve", shop.path, "--serve", 0) as url:
        assert "site.onnx any more. Serve it with --model" in ask(url, *search).answer["error"]
