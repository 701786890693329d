"""Galleries as `watch` would leave them, of synthetic people."""

from functools import cache

from lssl_edge import Gallery, Matcher
from lssl_edge.synthetic.street import street_shots
from tests.gallery.people import look_of, stay
from tests.stage import START_S


@cache
def _shots(person):
    return street_shots(person, 4)


def key_of(person, camera):
    return 10 * person + camera + 1


def fill(location, people):
    """Each passes two cameras, the second with its own cast. Returns their numbers."""
    matcher, numbers = Matcher("starter"), []
    with Gallery(location, matcher) as gallery:
        for person in people:
            for camera, gains in enumerate(([1, 1, 1], [1, 0.8, 0.6])):
                shots = _shots(person)[2 * camera : 2 * camera + 2]
                crops = [(shot * gains).astype("uint8") for shot in shots]
                key, time_s = key_of(person, camera), START_S + 100 * person + 40 * camera
                look, number = look_of(crops, matcher=matcher), numbers[-1] if camera else None
                number = stay(gallery, person, number, key, time_s, 3, "ab"[camera], look)
                numbers += [] if camera else [number]
    return numbers
