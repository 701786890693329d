"""The page in Chromium, used with the mouse as a person would."""

import re
import shutil
import subprocess
from base64 import b64encode

import cv2
import numpy as np
import pytest

from lssl_edge.model.matcher import Matcher
from tests.chromium import expect, fits_the_screen, watched_page
from tests.clients.site import DEMO, ENROLLED, FORMS, row_of
from tests.receivers import wait_until

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (DEMO / "browser" / "node_modules").is_dir()),
    reason="needs Node, and `npm install` in demo/browser",
)

LEFT, TOP = 200, 60  # of the person in the scene


def scene(site):
    """Person 0, as enrolled, in a larger picture."""
    picture = np.full((240, 320, 3), 90, np.uint8)
    picture[TOP : TOP + 128, LEFT : LEFT + 48] = site.gallery[0]
    return picture


@pytest.fixture(scope="module")
def address():
    command = ["node", DEMO / "browser" / "serve.js", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture
def page(chromium, address, site):
    chromium.show_to_webcam(scene(site))
    with watched_page(chromium, address) as (page, requests):
        expect(page.locator("#hint")).to_have_text("Choose a model to begin.")
        yield page
    assert all(method == "GET" and "?" not in url for method, url in requests)


def settle(page):
    """Wait for all that the page has been asked to do."""
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def choose(page, field, path):
    page.set_input_files(field, path)
    settle(page)


def enrol(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Enrol").click()
    settle(page)


def drag_around_the_person(page):
    shown = page.locator("#picture").bounding_box()
    scale = shown["width"] / 320
    page.mouse.move(shown["x"] + (LEFT + 48) * scale, shown["y"] + (TOP + 128) * scale)
    page.mouse.down()
    page.mouse.move(shown["x"] + LEFT * scale, shown["y"] + TOP * scale, steps=3)
    page.mouse.up()


def ranking(page):
    script = """rows => rows.map(row =>
        [row.querySelector(".name").textContent, Number(row.querySelector("data").value)])"""
    return dict(page.locator("#people li").evaluate_all(script))


def test_the_page_agrees_with_python_also_after_a_change_of_model(site, page):
    _, probes, gallery = site.arguments("pixels", "png")
    choose(page, "#model", site.model("pixels"))
    for row in range(ENROLLED):
        choose(page, "#open", gallery / f"{row}.png")
        enrol(page, str(row))
    for form in ("pixels", "pixels-int8"):
        choose(page, "#model", site.model(form))
        evidence, matches = [], []
        for row in range(len(site.probes)):
            choose(page, "#open", probes / f"{row}.png")
            shown = ranking(page)
            assert list(shown.values()) == sorted(shown.values(), reverse=True)
            evidence.append([shown[name] for name in sorted(shown)])
            matches.append(row_of(page.inner_text("#verdict")))
        site.check(form, np.array(evidence), matches)


def test_its_matcher_agrees_with_python_on_the_feature_graph(site, page):
    script = """async ([model, probes, gallery]) => {
        const { Matcher, Tensor, evidence } = await import("./matcher.js");
        const decode = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
        const matcher = await Matcher.load(decode(model)), vectors = { probe: [], gallery: [] };
        for (const [side, rows] of Object.entries({ probe: probes, gallery })) {
            for (const row of rows.map((text) => new Float32Array(decode(text).buffer))) {
                vectors[side].push(await matcher.embed(side, new Tensor(row, [1, row.length])));
            }
        }
        return vectors.probe.map((probe) => vectors.gallery.map((one) => evidence(probe, [one])));
    }"""
    for form in FORMS[:2]:
        model, *files = site.arguments(form, "png")
        rows = [[b64encode(row).decode() for row in np.load(file)] for file in files]
        evidence = page.evaluate(script, [b64encode(model.read_bytes()).decode(), *rows])
        site.check(form, np.array(evidence))


def test_a_person_is_boxed_in_a_photo_known_on_the_webcam_and_forgotten(site, page):
    name, verdict = "<b>Zoë</b>", page.locator("#verdict")
    choose(page, "#model", site.model("pixels"))

    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], "scene.png"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, cv2.imencode(".png", scene(site))[1].ravel().tolist())
    settle(page)
    expect(page.get_by_role("button", name="Enrol")).to_be_disabled()
    drag_around_the_person(page)
    enrol(page, name)
    expect(verdict).to_have_text(name)
    [[itself]] = Matcher(site.model("pixels")).evidence(site.gallery[:1], site.gallery[:1])
    assert ranking(page) == {name: pytest.approx(itself, abs=0.02)}  # so the box was exact

    page.get_by_role("button", name="Use webcam").click()
    expect(page.get_by_role("button", name="Stop webcam")).to_be_visible()
    page.get_by_role("button", name="Select all").click()
    expect(verdict).to_have_text("unknown")
    drag_around_the_person(page)
    expect(verdict).to_have_text(name)
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("#hint")).to_contain_text("Nobody is enrolled")
    page.get_by_role("button", name="Stop webcam").click()
    expect(page.get_by_role("button", name="Use webcam")).to_be_visible()


def test_people_are_edited_and_forgotten_one_at_a_time_on_a_narrow_screen(
    cli, site, page, tmp_path
):
    _, probes, gallery = site.arguments("pixels", "png")
    cli("export", "starter", "-o", tmp_path / "starter.onnx", "--input", "pixels")
    page.set_viewport_size({"width": 320, "height": 640})
    assert fits_the_screen(page)
    assert not warns_before_leaving(page)
    choose(page, "#model", tmp_path / "starter.onnx")
    long_name = "W" * 60
    for row, name in [(0, "Ann"), (3, "Ann"), (1, long_name), (2, "Cy")]:
        choose(page, "#open", gallery / f"{row}.png")
        enrol(page, name)
    choose(page, "#open", probes / "0.png")
    expect(page.locator("#verdict")).to_have_text("Closest: Ann")
    assert fits_the_screen(page)
    assert warns_before_leaving(page)

    before = ranking(page)["Ann"]
    page.get_by_role("button", name="Edit").first.click()
    assert fits_the_screen(page)
    page.get_by_role("button", name="Remove").last.click()
    for name in ("Cy", "Anna"):  # The first is taken, so the dialog stays open.
        page.get_by_label("Rename to").fill(name)
        page.get_by_role("button", name="Save").click()
    settle(page)
    assert ranking(page)["Anna"] > before

    page.get_by_role("button", name="Forget").nth(1).scroll_into_view_if_needed()
    page.get_by_role("button", name="Forget").first.dblclick(delay=50)
    settle(page)
    assert ranking(page).keys() == {long_name, "Cy"}
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#verdict")).to_contain_text("Anna")


def test_each_wrong_model_is_told_its_own_cause(cli, site, page, tmp_path):
    whole, version = site.model("pixels").read_bytes(), b"lssl_edge.format_version\x12\x01"
    cli("export", site.model("pixels"), "-o", tmp_path / "reid.onnx", "--embedder", "unit")
    for content, cause in [
        (site.model("features").read_bytes(), "takes features, not pixels"),
        (whole[: len(whole) // 2], "is truncated, or is not an ONNX file"),
        ((tmp_path / "reid.onnx").read_bytes(), "is an embedder"),
        (whole.replace(version + b"1", version + b"2"), "has the newer format 2"),
        (whole.replace(b"lssl_edge.", b"some_else."), "has no lssl-edge metadata"),
    ]:
        choose(page, "#model", {"name": "m.onnx", "mimeType": "", "buffer": content})
        expect(page.get_by_role("alert")).to_contain_text(f"m.onnx {cause}")
    choose(page, "#model", site.model("pixels"))
    expect(page.get_by_role("alert")).to_be_hidden()


def test_no_name_comes_to_mean_two_people_or_a_stranger(site, page):
    _, _, gallery = site.arguments("pixels", "png")
    choose(page, "#model", site.model("pixels"))
    choose(page, "#open", gallery / "0.png")
    for name in (" Unknown", "Ann", "ann"):
        enrol(page, name)
    page.get_by_role("button", name="Forget").click()
    choose(page, "#open", gallery / "1.png")
    enrol(page, "Ann")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#people li div")).to_have_text(["Ann 1 photo", "Ann (2) 2 photos"])
    expect(page.get_by_role("status").first).to_contain_text("they are back as Ann (2)")
    page.get_by_role("button", name="Edit").first.click()
    page.get_by_label("Rename to").fill("unknown")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_near_miss_shows_less_than_is_needed_and_offers_the_rate_that_names_it(site, page):
    _, probes, gallery = site.arguments("pixels", "png")
    choose(page, "#model", site.model("pixels"))
    choose(page, "#open", gallery / "0.png")
    enrol(page, "Ann")
    choose(page, "#open", probes / "0.png")
    rate = 10 ** -(ranking(page)["Ann"] + 1e-6)
    page.locator("option").last.evaluate("(option, rate) => option.value = rate", rate)
    page.locator("#false-accept").select_option(index=2)
    expect(page.locator("#verdict")).to_have_text("unknown")
    shown, needed = map(float, re.findall(r"\d+\.\d+", page.inner_text("#hint")))
    assert needed - shown == pytest.approx(0.01)
    page.get_by_role("button", name="Allow 1 mistake in 100").click()
    expect(page.locator("#verdict")).to_have_text("Ann")
    expect(page.locator("#false-accept")).to_have_value("0.01")


def test_on_a_phone_the_answer_is_in_view_and_a_tap_freezes_nothing(chromium, address, site):
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    with watched_page(chromium, address, **phone) as (page, _):
        page.evaluate(SCRIPTED_CAMERA)
        choose(page, "#model", site.model("pixels"))
        choose(page, "#open", site.arguments("pixels", "png")[2] / "0.png")
        expect(page.locator("#enrol")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Use webcam").tap()
        page.evaluate("answers.pop()()")
        expect(page.get_by_role("button", name="Stop webcam")).to_be_visible()
        page.get_by_role("button", name="Select all").tap()
        for colour, is_shown in (("red", lambda red: red > 200), ("blue", lambda red: red < 50)):
            page.evaluate("given => colour = given", colour)
            wait_until(lambda test=is_shown: test(page.locator("#selection").evaluate(RED_OF)))
            page.locator("#name").fill(colour)
            page.locator("#enrol").tap()
        expect(page.locator("#people .name")).to_have_text(["blue", "red"])
        page.locator("#name").fill("never mind")
        page.get_by_role("button", name="Resume").tap()
        page.locator("#people .name").first.tap()
        page.evaluate("colour = 'red'")
        expect(page.locator("#people .name")).to_have_text(["red", "blue"])


def warns_before_leaving(page):
    return not page.evaluate('dispatchEvent(new Event("beforeunload", { cancelable: true }))')


RED_OF = "canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
SCRIPTED_CAMERA = """() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 48 });
    const context = canvas.getContext("2d");
    Object.assign(window, { colour: "red", asked: [], answers: [], streams: [] });
    setInterval(() => {
        context.fillStyle = window.colour;
        context.fillRect(0, 0, 64, 48);
    }, 30);
    navigator.mediaDevices.getUserMedia = ({ video }) => new Promise((resolve) => {
        asked.push(video.facingMode);
        answers.push(() => resolve(streams[streams.push(canvas.captureStream()) - 1]));
    });
}"""


def test_the_camera_stalls_nothing_and_enrols_who_was_there_before_the_typing(site, page):
    _, _, gallery = site.arguments("pixels", "png")
    verdict = page.locator("#verdict")
    page.evaluate(SCRIPTED_CAMERA)
    choose(page, "#model", site.model("pixels"))
    choose(page, "#open", gallery / "0.png")
    enrol(page, "Ann")
    page.get_by_role("button", name="Use webcam").click()
    expect(page.locator("#hint")).to_contain_text("Waiting for the camera")
    expect(verdict).to_be_empty()
    choose(page, "#open", gallery / "1.png")
    expect(verdict).to_have_text("unknown")
    page.evaluate("answers.pop()()")  # This comes too late, so the photo stays.
    assert not page.evaluate("streams[0].active")

    for button in ("Use webcam", "Switch camera"):
        page.get_by_role("button", name=button).click()
        page.evaluate("answers.pop()()")
        expect(page.get_by_role("button", name="Stop webcam")).to_be_visible()
    assert page.evaluate("asked") == ["environment", "environment", "user"]
    page.get_by_role("button", name="Select all").click()
    page.get_by_label("Name", exact=True).click()
    page.evaluate("colour = 'blue'")
    page.keyboard.type("Red\n", delay=150)
    assert page.locator("li", has_text="Red").locator("canvas").evaluate(RED_OF) > 200
    wait_until(lambda: page.locator("#picture").evaluate(RED_OF) < 50)


@pytest.mark.parametrize("missing", ["**/*.wasm", "**/*.mjs"])
def test_a_failed_download_of_the_runtime_is_not_blamed_on_the_model(site, page, missing):
    page.route(missing, lambda route: route.abort())
    choose(page, "#model", site.model("pixels"))
    expect(page.get_by_role("alert")).to_contain_text("ONNX Runtime could not be downloaded")
