"""Chromium, driven by Playwright. Importing this skips the tests that cannot have them."""

import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

import cv2
import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect
expect.set_options(timeout=60_000)

PROGRAM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
if PROGRAM is None:
    pytest.skip("needs Chromium", allow_module_level=True)


class Chromium:
    def __init__(self, driver, webcam):
        flags = [
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-video-capture={webcam}",
        ]
        flags += ["--use-fake-ui-for-media-stream", "--disable-gpu", "--disable-quic"]
        flags += ["--js-flags=--liftoff-only"]  # optimising the runtime costs more than it saves
        self.browser = driver.chromium.launch(executable_path=PROGRAM, args=flags)
        self._webcam = webcam

    def show_to_webcam(self, picture_bgr):
        header = "YUV4MPEG2 W{1} H{0} F10:1 Ip A1:1 C420jpeg\nFRAME\n".format(*picture_bgr.shape)
        frame = cv2.cvtColor(picture_bgr, cv2.COLOR_BGR2YUV_I420).tobytes()
        self._webcam.write_bytes(header.encode() + frame)


@contextmanager
def launch(folder):
    with playwright.sync_playwright() as driver:
        yield Chromium(driver, folder / "webcam.y4m")


@contextmanager
def watched_page(chromium, address, **options):
    """A page and its requests. Afterwards: it threw nothing, and asked no other host."""
    page, errors, requests = chromium.browser.new_page(**options), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append((request.method, request.url)))
    page.goto(address)
    try:
        yield page, requests
    finally:
        page.close()
    assert errors == []
    assert all(url.startswith((urljoin(address, "/"), "blob:")) for _, url in requests)


def fits_the_screen(page):
    """Whether neither the page nor a list or dialog on it scrolls sideways."""
    script = """() => [...document.querySelectorAll("html, main, dialog, ol")]
        .every((part) => part.scrollWidth <= part.clientWidth)"""
    return page.evaluate(script)
