"""Serve the page beside a camera loop, or for a gallery alone."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial

from lssl_edge.apps.serving.live import Live
from lssl_edge.apps.serving.routes import Model, make_app
from lssl_edge.apps.serving.server import Server
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.detection.footage import FootageOptions
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import browsing, schema
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import STARTER


@contextmanager
def serving_cameras(
    server: Server,
    reidentifier: Model,
    location: PathLike | None,
    cameras: Sequence[str],
    options: FootageOptions,
) -> Iterator[Live]:
    """Gives the listener through which the loop shows its frames.

    A stored gallery is opened a second time, so that the loop does not queue behind the page.
    """
    live = Live(cameras, options)
    with ExitStack() as stack:
        if location is None:
            app = make_app(reidentifier.gallery, reidentifier, live)
        else:
            own = stack.enter_context(Gallery(location, mode="edit"))
            model = stack.enter_context(closing(_LazyModel(lambda: reidentifier.matcher, location)))
            app = make_app(own, model, live)
        stack.enter_context(server.answering(app))
        yield live
        live.say_farewell()


@contextmanager
def serving_gallery(server: Server, location: PathLike, matcher: Matcher | None) -> Iterator[None]:
    """`matcher` compares people. By default it is the gallery's."""
    with (
        Gallery(location, mode="edit") as gallery,
        closing(_LazyModel(cache(lambda: matcher or _own_model(gallery)), location)) as model,
        server.answering(make_app(gallery, model, None)),
    ):
        yield


class _LazyModel:
    """Opens the gallery for a matcher when that is first needed, and again when it has changed."""

    def __init__(self, matcher: Callable[[], Matcher], location: PathLike) -> None:
        self._matcher, self._location = matcher, location
        self._gallery: Gallery | None = None
        self._opening = threading.Lock()

    @property
    def matcher(self) -> Matcher:
        return self._matcher()

    @property
    def gallery(self) -> Gallery:
        with self._opening:
            matcher = self._matcher()
            if self._gallery is None or self._gallery.matcher is not matcher:
                self.close()
                self._gallery = Gallery(self._location, matcher, mode="read")
            return self._gallery

    def close(self) -> None:
        if self._gallery is not None:
            self._gallery.close()


def _own_model(gallery: Gallery) -> Matcher:
    """The model that last wrote to a gallery, if it is still where it was."""
    fingerprint = gallery.ask(browsing.latest_model)
    file = gallery.ask(partial(schema.setting, name="model_file"))
    with suppress(InputError):
        matcher = Matcher(file or STARTER)
        if fingerprint in ("", matcher.info.fingerprint):
            return matcher
    raise InputError(
        f"{gallery.location}: was filled by the model {fingerprint}, which is not "
        f"{f'at {file} any more' if file else 'starter'}. Serve it with --model and that file."
    )
