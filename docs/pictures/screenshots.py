"""Picture the page, a sheet and the report, on synthetic data: python docs/pictures/screenshots.py

It needs the `test` extra and Chromium.
"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from lssl_edge import (
    FootageOptions,
    Matcher,
    Outputs,
    Recipe,
    Reidentifier,
    Settings,
    evaluate,
    watch,
)
from lssl_edge.apps.serving.page import serving_gallery
from lssl_edge.apps.serving.server import Server
from lssl_edge.synthetic.crops import write_crops
from lssl_edge.synthetic.scene import Scene

HERE = Path(__file__).resolve().parent


def save(picture: Image.Image, name: str) -> None:
    picture.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(HERE / name, optimize=True)


def photograph(page: Page, name: str, last: str) -> None:
    """The page from its top to a little below the element `last`."""
    box = page.locator(last).last.bounding_box()
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    save(picture.crop((0, 0, picture.width, round(box["y"] + box["height"]) + 12)), name)


def photograph_gallery(page: Page) -> None:
    videos = ["door.avi", "till.avi"]
    for camera, video in enumerate(videos):
        Scene(people=4).write_video(camera, video)
    matcher, path = Matcher("starter"), "people.db"
    with Reidentifier(matcher, path) as reidentifier:
        options = FootageOptions(start_time=["2025-03-01T09:30:00Z"])
        watch(reidentifier, videos, options, Outputs(sheet="sheet.png"))
        reidentifier.gallery.rename(1, "Ann")
        reidentifier.gallery.line("door", "door", "0.5,1 0.5,0.45")
        reidentifier.gallery.area("counter", "till", "0.3,0.6 0.7,0.98")
    sheet = Image.open("sheet.png")
    save(sheet.crop((0, 0, 780, sheet.height)), "sheet.png")  # two cards wide; the rest is blank
    page.set_viewport_size({"width": 900, "height": 1400})  # only the view scrolls
    server = Server("0", path)
    with serving_gallery(server, path, matcher):
        page.goto(f"{server.url}#site?place=line:door")
        page.locator(".map img").wait_for()
        photograph(page, "page.png", ".camera")


def photograph_report(page: Page) -> None:
    write_crops("crops", 240, shots=2)
    recipe = Recipe(settings=Settings(dim=64))
    evaluate("crops", recipe, trials=3).write_report("report")
    page.goto(Path("report/report.html").resolve().as_uri())
    photograph(page, "report.png", "table >> nth=0")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 900, "height": 700}, timezone_id="UTC")
        os.chdir(name)  # both pictures show a path
        photograph_gallery(tab)
        photograph_report(tab)
