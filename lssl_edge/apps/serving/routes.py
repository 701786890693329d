"""The page's addresses. They are for the page alone, and may change with it."""

import json
import mimetypes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta, timezone
from functools import partial
from typing import Any, Protocol

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lssl_edge.apps.serving import people
from lssl_edge.apps.serving.edits import EDITS, make_edit
from lssl_edge.apps.serving.fields import Fields
from lssl_edge.apps.serving.guard import STATIC
from lssl_edge.apps.serving.live import Live
from lssl_edge.apps.serving.people import Json
from lssl_edge.base.credentials import without_credentials
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.limits import MAX_REQUEST_BYTES
from lssl_edge.base.times import DAY_S, LAST_TIME_S
from lssl_edge.drawing.site_map import site_map_svg
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import browsing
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


def make_app(gallery: Callable[[], Gallery], model: Model, live: Live | None) -> Starlette:
    """`gallery` gives the one to read and edit. `model` serves whatever compares people."""
    api = _Api(gallery, model, live)
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise.
    readers: dict[str, _Handler] = {
        "about": api.about,
        "live": api.cameras,
        "people": api.listing,
        "people/{person}": api.profile,
        "people/{person}/portrait": api.portrait,
        "people/{person}/alike": api.alike,
        "crops/{key}/{place}": api.crop,
        "question": api.question,
        "visits": api.visits,
        "map.svg": api.map,
    }
    writers: dict[str, _Handler] = {
        "edits/{kind}": api.edit,
        "zones": api.zones,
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
    def __init__(self, gallery: Callable[[], Gallery], model: Model, live: Live | None) -> None:
        self._gallery, self._model, self._live = gallery, model, live

    def route(self, path: str, handler: _Handler, method: str) -> Route:
        """A handler gets the address's fields and, for a POST, the body. It runs in a thread."""

        async def endpoint(request: Request) -> Response:
            try:
                body = [await _read_body(request)] if method == "POST" else []
                fields = Fields({**request.query_params, **request.path_params})
                result = await run_in_threadpool(handler, fields, *body)
            except LsslEdgeError as error:
                message = str(error).removeprefix(f"{self._gallery().location}: ")
                status = 400 if isinstance(error, InputError) else 503
                message = without_credentials(message[:1].upper() + message[1:])
                return _json({"error": message}, status)
            return result if isinstance(result, Response) else _json(result)

        return Route(f"/api/{path}", endpoint, methods=[method])

    def about(self, _: Fields) -> Json:
        gallery = self._gallery()
        return {"gallery": gallery.location, "live": self._live is not None}

    def cameras(self, given: Fields) -> Json:
        return self._cameras().snapshot(given.whole("after", 0))

    def zones(self, _: Fields, body: bytes) -> Json:
        given = _fields_of(body)
        texts: dict[str, list[str]] = {"zone": [], "exclude": []}
        for area in map(Fields, given.items("areas")):
            texts[area.choice("kind", texts)].append(" ".join(map(_corner, area.items("corners"))))
        return self._cameras().redraw(given.text("camera"), texts["zone"], texts["exclude"])

    def listing(self, given: Fields) -> Json:
        show = given.choice("show", ("all", "named", "dismissed"))
        order, offset = given.choice("order", browsing.ORDERS), given.whole("offset", 0)
        return people.listing(self._gallery(), given.text("text", ""), show, order, offset)

    def profile(self, given: Fields) -> Json:
        return people.profile(self._gallery(), given.whole("person"), given.whole("limit", 100))

    def portrait(self, given: Fields) -> Response:
        read = partial(people.portrait, number=given.whole("person"))
        return _jpeg(self._gallery().ask(read))

    def crop(self, given: Fields) -> Response:
        read = partial(browsing.jpeg, key=given.whole("key"), place=given.whole("place", most=99))
        return _jpeg(self._gallery().ask(read))

    def alike(self, given: Fields) -> Json:
        numbers = self._model.gallery.look_alikes(given.whole("person"), _MATCHES)
        return {"people": people.cards(self._gallery(), numbers)}

    def question(self, given: Fields) -> Json:
        return people.next_question(self._model.gallery, given.text("skipped", "").split(","))

    def edit(self, address: Fields, body: bytes) -> Json:
        return {"edit": make_edit(self._gallery(), address.choice("kind", EDITS), _fields_of(body))}

    def visits(self, given: Fields) -> Json:
        """By the hours of the viewer's day. Without a day, only when the last one was."""
        gallery = self._gallery()
        if not given.has("since_s"):
            return {"last_s": gallery.ask(browsing.last_seen_s)}
        since_s = given.number("since_s", 0, LAST_TIME_S - 2 * DAY_S)
        until_s = given.number("until_s", since_s, since_s + 2 * DAY_S)
        zone = timezone(timedelta(seconds=given.number("offset_s", 1 - DAY_S, DAY_S - 1)))
        return asdict(gallery.visits("hour", since_s=since_s, until_s=until_s, zone=zone))

    def map(self, _: Fields) -> Response:
        trained = None
        with suppress(InputError):  # Without its model, a gallery still has its own counts.
            trained = self._model.matcher.info.site
        site = Site(trained, self._gallery().site())
        return Response(site_map_svg(site.summary()), media_type="image/svg+xml")

    def search(self, given: Fields, rgba: bytes) -> Json:
        """The browser has decoded the photo, so any format that it knows will do."""
        shape = given.whole("height"), given.whole("width"), 4
        if not 0 < len(rgba) == shape[0] * shape[1] * 4:
            raise InputError("The request must hold width × height pixels, as RGBA.")
        crop_bgr = np.frombuffer(rgba, np.uint8).reshape(shape).take([2, 1, 0], axis=2)
        matcher, gallery = self._model.matcher, self._model.gallery
        size = len(self._gallery())
        [numbers], [evidence] = gallery.search(matcher.embed([crop_bgr]).probe, _MATCHES)
        needed = acceptance_threshold(size, MATCH_FALSE_ACCEPT)
        of_person = dict(zip(numbers.tolist(), evidence.tolist(), strict=True))
        found = [
            card | {"evidence": of_person[card["id"]], "accepted": of_person[card["id"]] >= needed}
            for card in people.cards(self._gallery(), list(of_person))
        ]
        notes = [f"A match needs evidence {needed:.1f}.", *matcher.info.warnings]
        return {"people": found, "note": " ".join(n[:1].upper() + n[1:] for n in notes)}

    def _cameras(self) -> Live:
        if self._live is None:
            raise InputError("There are no cameras here. `watch --serve` has them.")
        return self._live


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


def _corner(pair: Any) -> str:
    if not (isinstance(pair, list) and len(pair) == 2):
        raise InputError("A corner must be two numbers.")
    return ",".join(f"{round(Fields({'corner': x}).number('corner', 0, 1), 3):g}" for x in pair)


def _json(value: Json, status: int = 200) -> Response:
    """ASCII, since a camera may be named after a file whose name is not valid Unicode."""
    return Response(json.dumps(value), status, media_type=JSONResponse.media_type)


def _jpeg(content: bytes | None) -> Response:
    if content is None:
        return FileResponse(STATIC / "nobody.svg")
    return Response(content, media_type="image/jpeg")
