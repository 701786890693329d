"""Draw the guides' synthetic scenes beside this file: python docs/pictures/guides.py"""

from itertools import islice
from pathlib import Path

import cv2
from PIL import Image

from lssl_edge.drawing.annotate import Mark, annotate, colour_of
from lssl_edge.gallery.places import Place
from lssl_edge.synthetic.scene import Scene

PLACES = (
    Place.parse("line", "entrance", "door", "0.3,1 0.3,0.5"),
    Place.parse("area", "till", "door", "0.6,0.6 0.9,1"),
)


def draw(name, camera, time_s, labels, places=()):
    scene = Scene(people=len(labels))
    frame = next(islice(scene.frames(camera), round(time_s * scene.fps), None))
    marks = [
        Mark(box, labels[person])
        if labels[person] == "unknown"
        else Mark(box, labels[person], colour_of(person + 1))
        for box, person in zip(frame.boxes_xyxy.tolist(), frame.people, strict=True)
    ]
    shapes = [(place.name, place.shares_xy * frame.frame_bgr.shape[1::-1]) for place in places]
    rgb = cv2.cvtColor(annotate(frame.frame_bgr, marks, "door", places=shapes), cv2.COLOR_BGR2RGB)
    picture = Image.fromarray(rgb).quantize(
        128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE
    )
    picture.save(Path(__file__).with_name(name), optimize=True)


if __name__ == "__main__":
    draw("shop.png", 0, 5.15, ["1", "2", "3"], PLACES)
    draw("home.png", 0, 4.9, ["Ann", "unknown"])
