"""The page's addresses. They are for the page alone, and may change with it."""

import json
import mimetypes
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Protocol

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lssl_edge.apps.serving import people, site
from lssl_edge.apps.serving.edits import EDITS, ROLES, make_edit
from lssl_edge.apps.serving.fields import Fields
from lssl_edge.apps.serving.guard import STATIC
from lssl_edge.apps.serving.live import Live
from lssl_edge.apps.serving.people import Json
from lssl_edge.base.arrays import Image
from lssl_edge.base.credentials import without_credentials
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.limits import MAX_REQUEST_BYTES
from lssl_edge.drawing.site_map import site_map_svg
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.records import storable
from lssl_edge.gallery.storage import browsing, places, schema
from lssl_edge.model.evidence import MATCH_FALSE_ACCEPT, acceptance_threshold
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.site import Site

_Handler = Callable[..., Json | Response]

_MATCHES = 12


class Model(Protocol):
    """A matcher, and the gallery that holds its vectors. A `Reidentifier` is one."""

    @property
    def matcher(self) -> Matcher: ...

    @property
    def gallery(self) -> Gallery: ...


def make_app(gallery: Gallery, model: Model, live: Live | None) -> Starlette:
    """`gallery` is the one to read and edit. `model` serves whatever compares people."""
    api = _Api(gallery, model, live)
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise.
    readers: dict[str, _Handler] = {
        "state": api.state,
        "live": api.snapshot,
        "arrivals": lambda _: {"arrivals": people.arrivals(gallery)},
        "people": api.listing,
        "people/{person}": api.profile,
        "people/{person}/portrait": api.portrait,
        "people/{person}/alike": api.alike,
        "crops/{key}/{place}": api.crop,
        "question": api.question,
        "cameras": api.cameras,
        "picture": api.picture,
        "camera": partial(site.camera_day, gallery),
        "visits": partial(site.figures, gallery),
        "visits.csv": lambda given: Response(
            site.figures_csv(gallery, given), media_type="text/csv"
        ),
        "map.svg": api.map,
    }
    writers: dict[str, _Handler] = {
        "edits/{kind}": api.edit,
        "places/{action}": api.change_place,
        "enroll": api.enroll,
        "search": api.search,
    }
    return Starlette(
        routes=[
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Mount("/static", StaticFiles(directory=STATIC)),
            *(api.route(path, handler, "GET") for path, handler in readers.items()),
            *(api.route(path, handler, "POST") for path, handler in writers.items()),
        ]
    )


class _Api:
    def __init__(self, gallery: Gallery, model: Model, live: Live | None) -> None:
        self._gallery, self._model, self._live = gallery, model, live
        self._probe: Future[str | None] | None = None

    def route(self, path: str, handler: _Handler, method: str) -> Route:
        """A handler gets the address's fields and, for a POST, the body. It runs in a thread."""

        async def endpoint(request: Request) -> Response:
            try:
                body = [await _read_body(request)] if method == "POST" else []
                fields = Fields({**request.query_params, **request.path_params})
                result = await run_in_threadpool(handler, fields, *body)
            except LsslEdgeError as error:
                message = str(error).removeprefix(f"{self._gallery.location}: ")
                status = 400 if isinstance(error, InputError) else 503
                message = without_credentials(message[:1].upper() + message[1:])
                return _json({"error": message}, status)
            return result if isinstance(result, Response) else _json(result)

        return Route(f"/api/{path}", endpoint, methods=[method])

    def state(self, _: Fields) -> Json:
        """What every open page asks each second. It must not wait for a busy or lost database."""
        gallery, probe = self._gallery, self._probe
        if probe is None or probe.done():
            probe = self._probe = gallery.queue.submit(partial(schema.setting, name="revision"))
        has_answered = gallery.queue.wait_briefly(probe) and not probe.exception()
        return {
            "gallery": None if gallery.queue.in_memory else gallery.location,
            "outage": gallery.outage and without_credentials(gallery.outage),
            "live": self._live is not None,
            "ended": self._live is not None and self._live.has_ended(),
        } | ({"revision": probe.result()} if has_answered else {})

    def snapshot(self, given: Fields) -> Json:
        if self._live is None:
            raise InputError("There are no cameras here. `watch --serve` has them.")
        return self._live.snapshot(given.whole("after", 0))

    def cameras(self, _: Fields) -> Json:
        fixed = list(self._live.fixed_places()) if self._live else []
        last_s = self._gallery.ask(browsing.last_seen_s)
        return {"cameras": site.cameras(self._gallery, fixed), "last_s": last_s}

    def picture(self, given: Fields) -> Response:
        """A camera's view: with nobody in it, unless the `newest` is wanted or is all there is."""
        camera = storable(given.text("camera"))
        stored = self._gallery.ask(partial(places.picture, camera=camera))
        is_live = given.has("newest") or not stored
        newest = self._live.picture(camera) if self._live and is_live else None
        return _jpeg(newest or stored, "unseen.svg")

    def change_place(self, address: Fields, body: bytes) -> Json:
        actions = {"draw": site.draw, "remove": site.remove}
        actions[address.choice("action", actions)](self._gallery, _fields_of(body))
        return {}

    def listing(self, given: Fields) -> Json:
        show = given.choice("show", ("all", "named", "staff", "dismissed"))
        order, limit = given.choice("order", browsing.ORDERS), given.whole("limit", 60)
        return people.listing(self._gallery, given.text("text", ""), show, order, limit)

    def profile(self, given: Fields) -> Json:
        return people.profile(self._gallery, given.whole("person"), given.whole("limit", 100))

    def portrait(self, given: Fields) -> Response:
        read = partial(people.portrait, number=given.whole("person"))
        return _jpeg(self._gallery.ask(read))

    def crop(self, given: Fields) -> Response:
        read = partial(browsing.jpeg, key=given.whole("key"), place=given.whole("place", most=99))
        return _jpeg(self._gallery.ask(read))

    def alike(self, given: Fields) -> Json:
        numbers = self._model.gallery.look_alikes(given.whole("person"), _MATCHES)
        return {"people": people.cards(self._gallery, numbers)}

    def question(self, given: Fields) -> Json:
        return people.next_question(self._model.gallery, given.text("skipped", "").split(","))

    def edit(self, address: Fields, body: bytes) -> Json:
        return {"edit": make_edit(self._gallery, address.choice("kind", EDITS), _fields_of(body))}

    def map(self, _: Fields) -> Response:
        summary = Site(self._gallery.site()).summary()
        return Response(site_map_svg(summary), media_type="image/svg+xml")

    def enroll(self, given: Fields, rgba: bytes) -> Json:
        role = given.choice("role", ROLES) if given.has("role") else None
        return {"person": self._gallery.enroll(given.text("name"), [_crop_bgr(given, rgba)], role)}

    def search(self, given: Fields, rgba: bytes) -> Json:
        crop_bgr = _crop_bgr(given, rgba)
        matcher, gallery = self._model.matcher, self._model.gallery
        size = len(self._gallery)
        [numbers], [evidence] = gallery.search(matcher.embed([crop_bgr]).probe, _MATCHES)
        needed = acceptance_threshold(size, MATCH_FALSE_ACCEPT)
        of_person = dict(zip(numbers.tolist(), evidence.tolist(), strict=True))
        found = [
            card | {"evidence": of_person[card["id"]], "accepted": of_person[card["id"]] >= needed}
            for card in people.cards(self._gallery, list(of_person))
        ]
        notes = [f"A match needs evidence {needed:.1f}.", *matcher.info.warnings]
        return {"people": found, "note": " ".join(n[:1].upper() + n[1:] for n in notes)}


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise InputError(f"The request is past the limit of {MAX_REQUEST_BYTES:,} bytes.")
    except ClientDisconnect:
        raise InputError("The request was cut short.") from None
    return bytes(body)


def _fields_of(body: bytes) -> Fields:
    try:
        return Fields(json.loads(body))
    except (ValueError, RecursionError):
        raise InputError("The request's body must be a JSON object.") from None


def _crop_bgr(given: Fields, rgba: bytes) -> Image:
    """The browser has decoded the photo, so any format that it knows will do."""
    shape = given.whole("height"), given.whole("width"), 4
    if not 0 < len(rgba) == shape[0] * shape[1] * 4:
        raise InputError("The request must hold width × height pixels, as RGBA.")
    return np.frombuffer(rgba, np.uint8).reshape(shape).take([2, 1, 0], axis=2)


def _json(value: Json, status: int = 200) -> Response:
    """ASCII, since a camera may be named after a file whose name is not valid Unicode."""
    return Response(json.dumps(value), status, media_type=JSONResponse.media_type)


def _jpeg(content: bytes | None, otherwise: str = "nobody.svg") -> Response:
    if content is None:
        return FileResponse(STATIC / otherwise)
    return Response(content, media_type="image/jpeg")
