"""The page in real browsers, on synthetic people."""

import re
import signal
import time
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest

from lssl_edge import Gallery
from lssl_edge.synthetic.crops import render_person
from tests.apps.serving.conftest import NOON_S
from tests.chromium import expect, fits_the_screen, watched_page
from tests.clips import passing
from tests.firefox import firefox_at
from tests.gallery.people import MATCHER, sync, walk
from tests.people import stripe_model
from tests.receivers import free_port, wait_until
from tests.serving import WebCamera, ask, running, serving

pytest.importorskip("uvicorn", reason="needs the serve extra")

PHONE = {"width": 320, "height": 640}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def type_key(page, key):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.press(key)


def drag(page, start, end):
    """From one point of the large picture to another, in shares of it."""
    frame = page.locator(".picture.large")
    expect(frame).to_have_attribute("style", re.compile("--aspect"))
    shown = frame.bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(shown["x"] + x * shown["width"], shown["y"] + y * shown["height"])
        then()


def people_of(gallery):
    return {person.id: person.sightings for person in gallery.people()}


def test_people_are_corrected_on_a_phone(chromium, shop):
    gallery, name = shop.gallery, "<img src=x onerror=alert(1)>" + "W" * 40
    gallery.rename(11, "Bea")
    with watched_page(chromium, shop.url, viewport=PHONE) as (page, _):
        heading, message = page.locator("h1"), page.locator("#message")
        expect(page.locator(".person")).to_have_count(11)
        assert fits_the_screen(page)
        page.get_by_title("Person 1", exact=True).click()
        page.get_by_label("Name", exact=True).fill(name)
        press(page, "Save name")
        expect(heading).to_have_text(name)
        expect(page.get_by_text("Not a person")).to_have_count(0)
        assert fits_the_screen(page)
        shown, bar = page.locator("main").bounding_box(), message.bounding_box()
        assert shown["y"] + shown["height"] <= bar["y"] + 1  # so it covers no button

        press(page, "Merge with…")
        expect(page.locator("dialog .person").first).to_contain_text("Bea")
        assert fits_the_screen(page)
        page.locator("dialog .person").first.click()
        press(page, "Bea")
        expect(page.get_by_role("checkbox")).to_have_count(4)
        assert gallery.name(1) == "Bea"
        page.get_by_role("button", name="Visitor").dblclick()
        expect(message).to_contain_text("Bea now counts as a visitor.")
        for undone in ("Bea now counts", "Merged"):
            message.get_by_role("button", name="Undo").click()
            expect(message).to_contain_text(f"Undone: {undone}")
        assert [edit.kind for edit in gallery.history()] == ["rename", "rename"]

        page.go_back()
        page.get_by_title("Person 2", exact=True).click()
        page.get_by_role("checkbox").first.check()
        press(page, "Split off")
        expect(page.get_by_role("checkbox")).to_have_count(3)
        assert [seen.key for seen in gallery.sightings(12)] == [shop.misplaced]

        page.get_by_alt_text("Enlarge this crop").first.click()
        assert page.locator("dialog img").bounding_box()["height"] > 300
        press(page, "Remove this crop…")
        press(page, "Remove")
        expect(page.get_by_alt_text("Enlarge this crop")).to_have_count(5)

        press(page, "Not a person")
        expect(page.get_by_text("Dismissed: not counted")).to_be_visible()
        assert 2 not in gallery
        press(page, "Count again")
        press(page, "Forget")
        expect(page.locator("dialog .person")).to_have_count(3)  # the look-alikes that remain
        page.keyboard.press("Enter")  # Cancel has the focus.
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert 2 in gallery

        press(page, "Forget")
        expect(page.get_by_role("dialog")).to_contain_text("Forget Person 2?")
        gallery.merge("Bea", 2)
        press(page, "Forget")
        expect(message).to_contain_text("Nothing was changed: Person 2 has become Bea.")
        press(page, "Forget")
        expect(page.get_by_role("dialog")).to_contain_text("Forget Bea?")
        press(page, "Forget")
        expect(page.locator("#view .person")).to_have_count(10)
        assert 11 not in people_of(gallery)

        last = page.locator(".person").last
        last.click()
        expect(page.get_by_text("Timeline")).to_be_visible()
        page.go_back()
        expect(last).to_be_in_viewport()


def test_the_queue_the_figures_and_a_photo_work_by_keyboard(chromium, shop, tmp_path):
    gallery = shop.gallery
    with watched_page(chromium, shop.url, viewport=PHONE, timezone_id="Asia/Kolkata") as (page, _):
        page.locator(".person").first.focus()
        page.keyboard.press("ArrowRight")
        expect(page.locator(".person").nth(1)).to_be_focused()

        sides, message = page.locator(".pair h2"), page.locator("#message")
        type_key(page, "2")
        expect(sides).to_have_text(["Person 1", "Person 11"])
        assert fits_the_screen(page)
        page.evaluate(_PRESS_Y_AGAIN_AT_THE_NEXT_QUESTION)
        type_key(page, "y")
        expect(sides).to_have_text(["One sighting", "Person 2"])
        type_key(page, "u")
        expect(message).to_contain_text("Undone: Person 1 and Person 11 are the same person.")
        assert gallery.history() == []
        type_key(page, "r")
        expect(sides).to_have_text(["One sighting", "Person 2"])
        assert [thing.id for thing in gallery.dismissed()] == [11]
        type_key(page, "u")
        type_key(page, "s")
        expect(sides).to_have_text(["One sighting", "Person 2"])
        type_key(page, "n")
        expect(message).to_contain_text("That sighting is not Person 2.")
        assert [people_of(gallery)[person] for person in (1, 2, 11, 12)] == [3, 3, 1, 1]

        type_key(page, "3")
        expect(page.locator(".figures strong").first).to_have_text("12")
        first_hour = page.locator(".hours tr").nth(1)  # Noon in UTC is 17:30 there.
        expect(first_hour.locator("th, td")).to_have_text(["5:00 PM", "", "3", "7 min 10 s"])
        wait_until(lambda: page.locator(".map img").evaluate("map => map.naturalWidth"))
        assert fits_the_screen(page)
        type_key(page, "ArrowLeft")
        page.reload()
        expect(page.locator(".figures strong").first).to_have_text("0")

        type_key(page, "4")
        page.set_input_files("input[type=file]", shop.path)
        expect(message).to_contain_text("shop.db is not a photo")
        scene = np.full((800, 1200, 3), 128, np.uint8)
        scene[200:600, 600:750] = render_person(7, 0, 999, size=(150, 400))
        cv2.imwrite(str(tmp_path / "photo.png"), scene)
        page.set_input_files("input[type=file]", tmp_path / "photo.png")
        drag(page, (0.5, 0.25), (0.625, 0.75))
        expect(page.locator(".person").first).to_contain_text("Person 7")
        press(page, "Zoom to the box")
        shown, box = (page.locator(part).bounding_box() for part in (".picture", ".picture .box"))
        assert box["height"] / shown["height"] == pytest.approx(2 / 3, 0.03)
        page.get_by_label("Name").fill("Zoë")
        page.get_by_label("Role").select_option("Visitor")
        press(page, "Enrol")
        expect(page.locator("h1")).to_have_text("Zoë")
        assert [(p.name, p.role) for p in gallery.people() if p.name] == [("Zoë", "visitor")]
        page.go_back()
        expect(page.locator(".person").first).to_contain_text("Zoë")
        assert fits_the_screen(page)


_PRESS_Y_AGAIN_AT_THE_NEXT_QUESTION = """() => new MutationObserver((_, observer) => {
    observer.disconnect();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true }));
}).observe(document.querySelector(".pair"), { childList: true })"""


def test_a_line_and_an_area_count_past_days_on_postgresql_after_retention(chromium, postgres, cli):
    inwards, outwards = [(0.1, 0.6), (0.9, 0.6)], [(0.9, 0.6), (0.1, 0.6)]
    with Gallery(postgres.url, MATCHER) as gallery:
        walk(gallery, 0, NOON_S - 3 * 86400, inwards)
        walk(gallery, visitor := walk(gallery, 0, NOON_S, inwards), NOON_S + 60, outwards)
        walk(gallery, 0, NOON_S + 3600, inwards)
        sync(gallery)
        gallery.set_retention(time.time() - NOON_S + 86400)
        with (
            serving("gallery", "serve", postgres.url, "--serve", 0) as url,
            watched_page(chromium, url, viewport=PHONE, timezone_id="UTC", has_touch=True) as both,
        ):
            page, figures = both[0], both[0].locator(".figures strong")
            page.get_by_role("link", name="Site").click()
            page.get_by_label("Draw on door").click()
            drag(page, (0.5, 0.9), (0.5, 0.1))
            page.get_by_label("Name").fill("=way in")
            page.route("**/places/draw?", lambda route: route.fulfill(status=502), times=1)
            press(page, "Save")
            expect(page.locator("#message")).to_contain_text("may not have been saved")
            press(page, "Save")  # The drawing is still there.
            expect(page.locator(".places li")).to_have_count(1)

            press(page, "Area")
            frame = page.locator(".picture")
            shown = frame.bounding_box()
            for x, y in ((0.5, 0.2), (0.95, 0.2), (0.95, 0.9), (0.5, 0.9)):
                page.touchscreen.tap(
                    shown["x"] + x * shown["width"], shown["y"] + y * shown["height"]
                )
                assert frame.bounding_box() == shown
            assert page.locator(".corner").last.bounding_box()["width"] >= 44
            page.get_by_label("Name").fill("till")
            press(page, "Save")
            expect(page.locator(".places li")).to_have_count(2)
            assert fits_the_screen(page)

            press(page, "Back")
            expect(page.locator(".tag.line")).to_have_text("=way in: 2 in, 1 out")
            expect(page.locator(".tag.area")).to_contain_text("till: 2 visitors")
            expect(page.locator(".heat img")).to_have_count(1)
            page.get_by_label("Place").select_option("line:=way in")
            page.get_by_label("Leave out staff").check()
            expect(figures).to_have_text(["2", "1", "2"])
            gallery.role(visitor, "staff")  # The open page follows by itself.
            expect(figures).to_have_text(["1", "0", "1"])
            expect(page.locator(".week button b")).to_have_text([*"000", "unknown", *"001"])

            with page.expect_download() as download:
                page.get_by_text("CSV").first.click()
            day = f"{datetime.fromtimestamp(NOON_S, timezone.utc):%F}"
            period = "--since", day, "--until", day, "--timezone", "UTC", "--by", "hour"
            options = "--line", "=way in", "--no-staff", "--empty", "--csv"
            printed = cli("gallery", "visits", postgres.url, *period, *options).stdout
            assert Path(download.value.path()).read_text() == printed

            page.locator(".week button").nth(3).click()
            expect(figures).to_have_text(["unknown"] * 3)
            assert fits_the_screen(page)
            page.route("**/api/**", lambda route: route.fulfill(status=502, body="Bad Gateway"))
            expect(page.locator("#warning")).to_contain_text("The device does not answer")
            page.unroute("**/api/**")
            expect(page.locator("#warning")).to_be_empty()
            postgres.stop()
            expect(page.locator("#warning")).not_to_be_empty()
            postgres.start()
            expect(page.locator("#warning")).to_be_empty()
            expect(figures.first).to_be_visible()


def test_a_live_page_outlasts_a_freeze_and_a_restart_and_keeps_its_zone(chromium, tmp_path):
    """With a trained model, a camera that lies on its side, and the token that `watch` makes."""
    model, path = tmp_path / "site.onnx", tmp_path / "people.db"
    stripe_model().save(model, "features")
    lying = [cv2.rotate(frame, cv2.ROTATE_90_COUNTERCLOCKWISE) for frame in passing(1, 3, 8)]
    options = "--gallery", path, "--serve", free_port(), "--rotate", "front door=90"
    with WebCamera(lying, fps=8) as camera, ExitStack() as first, ExitStack() as browsing:
        door = f"front door={camera.url}"
        url, process = first.enter_context(running("watch", model, door, *options))
        page, requests = browsing.enter_context(watched_page(chromium, url.partition("?")[0]))
        for alerts, token in enumerate(("mistyped", url.partition("=")[2])):
            expect(page.get_by_role("alert")).to_have_count(alerts)
            assert "token=" not in page.url
            page.get_by_label("Token").fill(token)
            press(page, "Open")
        pill, warning = page.locator(".camera .pill"), page.locator("#warning")
        expect(pill).to_have_text("Live")
        expect(page.locator(".camera small")).to_contain_text(re.compile(r"[1-9].* fps"))
        page.locator(".feed a").last.click()
        page.get_by_label("Name", exact=True).fill("Ann")
        press(page, "Save name")
        expect(page.locator("h1")).to_have_text("Ann")
        page.go_back()
        page.wait_for_function("() => document.querySelector('.box')?.textContent === 'Ann'")

        process.send_signal(signal.SIGSTOP)
        expect(pill).to_have_text("Lost")
        expect(warning).to_be_in_viewport()
        process.send_signal(signal.SIGCONT)
        expect(warning).to_be_empty()

        page.get_by_label("Draw on front door").click()
        press(page, "Watch only")
        drag(page, (0.1, 0.1), (0.9, 0.5))
        press(page, "Save")
        expect(page.locator(".places li")).to_have_count(1)
        shown = page.locator(".picture").bounding_box()
        assert shown["width"] > shown["height"]
        assert not any("api/live" in address for _, address in requests[-5:])
        press(page, "Back")
        expect(pill).to_have_text("Live")
        first.close()
        expect(pill).to_have_text("Ended")
        expect(warning).to_have_text("The run has ended.")

        fixed = "--exclude", "yard=0,0 0.2,0.2"
        with serving("watch", model, f"yard={camera.url}", door, *options, *fixed):
            expect(page.locator(".camera strong")).to_have_text(["yard", "front door"])
            expect(page.locator(".camera").last.locator(".zone")).to_have_count(1)
            expect(pill).to_have_text(["Live", "Live"])
            for _ in range(35):  # This is long enough for Ann to cross, below the zone.
                view = ask(url, "/api/live").answer["cameras"][1]["view"]
                assert view["boxes"] == []
                time.sleep(0.1)
            page.get_by_label("Draw on yard").click()
            expect(page.locator(".places li")).to_contain_text("Fixed by --exclude")


def test_a_correction_a_line_and_a_search_work_in_firefox(shop, tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), render_person(7, 0, 999, size=(300, 800)))
    with firefox_at(shop.url, tmp_path) as tab:
        tab.find(".person", "Person 11")
        tab.click("nav a", "Review")
        tab.click("button", "Same")
        tab.find(".pair h2", "One sighting")
        assert shop.gallery.find(11) == 1

        tab.click("nav a", "Site")
        tab.find(".figures strong", "10")
        tab.find(".heat img")
        tab.click(".camera a")
        tab.drag(tab.find(".picture.large[style]"), (0, 100), (0, -100))
        tab.click("form input")
        tab.type("in")
        tab.click("button", "Save")
        tab.find(".places li", "Line: in")
        [(x1, y1), (x2, y2)] = shop.gallery.places()[0].corners_xy
        assert (x1, x2, y1 + y2, y1 > y2) == pytest.approx((0.5, 0.5, 1, True), abs=0.02)

        tab.click("nav a", "Photo")
        tab.call("input.setFiles", context=tab.id, element=tab.find("input"), files=[str(photo)])
        tab.find(".person:first-child", "Person 7")
