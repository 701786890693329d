"""Draw the manual's diagrams beside this file: python docs/pictures/diagrams.py"""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from PIL import Image

from lssl_edge.features.stripes.constants import column_weights, stripe_weights
from lssl_edge.features.stripes.presets import DEFAULT
from lssl_edge.synthetic.crops import render_person

INK, BLUE, PALE, GREY, ORANGE = "#1f2933", "#2563eb", "#dbe7fe", "#eceff3", "#d97706"


def canvas(width: float, height: float) -> Axes:
    """Axes in pixels, counted from the top left."""
    axes = Figure((width / 100, height / 100)).add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.axis("off")
    return axes


def save(axes: Axes, name: str) -> None:
    content = io.BytesIO()
    axes.figure.savefig(content, dpi=110)
    picture = Image.open(content).convert("RGB").quantize(128, dither=Image.Dither.NONE)
    picture.save(Path(__file__).with_name(name), optimize=True)


def label(axes: Axes, x: float, y: float, text: str, align: str = "center") -> None:
    axes.text(x, y, text, ha=align, va="center", color=INK, size=9)


def box(axes: Axes, left: float, right: float, y: float, text: str, fill: str = PALE) -> None:
    height = 14 + 14 * len(text.split("\n"))
    corner, style = (left, y - height / 2), "round,pad=0,rounding_size=5"
    axes.add_patch(FancyBboxPatch(corner, right - left, height, boxstyle=style, fc=fill, lw=0))
    label(axes, (left + right) / 2, y, text)


def arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": INK, "lw": 0.9})


def graph() -> None:
    axes = canvas(780, 235)
    for y, side, count in ((75, "probe", "P"), (205, "gallery", "G")):
        box(axes, 10, 125, y, f"{side}_rgb\nuint8 [{count},H,W,3]")
        box(axes, 150, 230, y, "resize,\ndescribe", GREY)
        box(axes, 255, 325, y, f"{side}\n[{count},D]")
        box(axes, 350, 440, y, "project,\nl2 norm", GREY)
        box(axes, 465, 570, y, f"{side}_vector\n[{count},K]")
        for x in (125, 230, 325, 440):
            arrow(axes, (x, y), (x + 25, y))
        arrow(axes, (570, y), (615, 140 + (y - 140) / 3))
    box(axes, 600, 670, 140, "inner\nproduct", GREY)
    box(axes, 695, 770, 140, "evidence\n[P,G]")
    arrow(axes, (670, 140), (695, 140))
    box(axes, 350, 440, 140, "score [P,G]")
    for y, towards in ((96, 126), (184, 154)):
        arrow(axes, (395, y), (395, towards))
    for x, text in ((67, "a pixel model\nbegins here"), (290, "a feature model\nbegins here")):
        label(axes, x, 28, text)
    save(axes, "graph.png")


def stripes() -> None:
    axes, top, height, width = canvas(740, 320), 50, 256, 96
    crop = Image.fromarray(render_person(3)[..., ::-1])
    small = crop.resize((DEFAULT.width, DEFAULT.height), Image.Resampling.BOX)
    for left, picture in ((15, crop), (150, small)):
        extent = (left, left + width, top + height, top)
        axes.imshow(picture, extent=extent, interpolation="nearest", aspect="auto")
    arrow(axes, (115, 178), (146, 178))
    label(axes, 63, 30, "a crop")
    weights = column_weights(DEFAULT.height, DEFAULT.width, DEFAULT.centre_sigma, DEFAULT.bands)
    columns = weights[: DEFAULT.width] / weights.max()
    axes.fill_between(np.linspace(150, 246, DEFAULT.width), 46, 46 - 22 * columns, fc=PALE, ec=BLUE)
    label(axes, 198, 12, "column weights")
    label(axes, 305, 30, "row weights")
    label(axes, 552, 30, "each stripe's blocks")
    rows = np.linspace(top, top + height, height)
    shares = stripe_weights(DEFAULT.stripes, height)
    blocks = ("colours", "Retinex", "gradients", "correlations")
    for stripe, share in enumerate(shares):
        chosen = stripe == 3
        outline = 255 + 95 * share / share.max()
        axes.fill_betweenx(rows, 255, outline, fc=ORANGE if chosen else "none", ec=BLUE, lw=0.7)
        y = top + height * (stripe + 0.5) / DEFAULT.stripes
        for place, block in enumerate(blocks):
            left, right = 375 + 89 * place, 461 + 89 * place
            axes.fill_between((left, right), y - 11, y + 11, fc="#fde3bd" if chosen else GREY)
            if chosen:
                label(axes, (left + right) / 2, y, block)
    save(axes, "stripes.png")


def timeline() -> None:
    axes = canvas(780, 250)
    for y, name in enumerate(("detections", "tracks", "sightings", "visits", "person")):
        label(axes, 10, 55 + 42 * y, name, "left")
    for number, (left, right) in enumerate(((100, 190), (208, 298), (370, 478), (640, 766)), 1):
        for x in range(left, right, 18):
            axes.fill_between((x + 4, x + 14), 43, 67, fc="white", ec=BLUE)
        box(axes, left, right, 97, f"track {number}")
    for left, right, camera in ((100, 298, "door"), (370, 478, "till"), (640, 766, "door")):
        box(axes, left, right, 139, f"at the {camera}")
    box(axes, 100, 478, 181, "in the morning")
    box(axes, 640, 766, 181, "after lunch")
    box(axes, 100, 766, 223, "person 7, or Ann once enrolled")
    for x, gap in (
        (199, "briefly\nhidden"),
        (334, "walks to\nanother camera"),
        (559, "away for more\nthan five minutes"),
    ):
        label(axes, x, 21, gap)
    save(axes, "timeline.png")


def ids() -> None:
    axes = canvas(780, 125)
    for y, name in ((32, "at the door"), (92, "at the till")):
        label(axes, 10, y, name, "left")
    tracks = ((32, 1, 1), (32, 2, 2), (92, 1, 1), (92, 2, 2), (32, 3, 1))
    for at, (y, number, person) in enumerate(tracks):
        left, fill = 100 + 135 * at, PALE if person == 1 else "#fde3bd"
        box(axes, left, left + 125, y, f"your id {number}\nis person {person}", fill)
    save(axes, "ids.png")


def flow() -> None:
    axes = canvas(780, 285)
    rows = {
        50: (
            "offline",
            "crops or\nvideo",
            "descriptors\nfeatures/",
            "PCA, l2, LSSL\nlearn/",
            "model.onnx\nexport/",
        ),
        145: (
            "on device",
            "frames\nsources/",
            "detections\ndetection/",
            "tracks\ntracking/",
            "sightings, stored\nidentity/, gallery/",
        ),
        240: (
            "derived",
            "reports, events, page\napps/, cli/",
            "visits, crossings, stays\ngallery/",
            "people\nidentity/",
            "corrections, stored\ngallery/",
        ),
    }
    for y, (name, *steps) in rows.items():
        label(axes, 10, y, name, "left")
        for at, text in enumerate(steps):
            left, is_kept = 90 + 175 * at, at == 3
            box(axes, left, left + 150, y, text, PALE if is_kept else GREY)
            ends = [(left - 25, y), (left, y)]
            if at:
                arrow(axes, *(ends[::-1] if name == "derived" else ends))
    arrow(axes, (690, 71), (690, 124))
    arrow(axes, (650, 166), (540, 219))
    save(axes, "flow.png")


if __name__ == "__main__":
    graph()
    stripes()
    timeline()
    ids()
    flow()
