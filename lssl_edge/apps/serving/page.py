"""Serve the page beside a camera loop, or for a gallery alone."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from lssl_edge.apps.serving.live import Live
from lssl_edge.apps.serving.routes import Model, make_app
from lssl_edge.apps.serving.server import Server
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import browsing, schema
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import STARTER


@contextmanager
def serving_cameras(
    server: Server, reidentifier: Model, location: PathLike | None, cameras: Sequence[str]
) -> Iterator[Live]:
    """Gives the listener through which the loop shows its frames.

    A stored gallery is opened a second time, so that the loop does not queue behind the page.
    """
    live = Live(cameras)
    with ExitStack() as stack:
        own = None if location is None else stack.enter_context(Gallery(location, mode="edit"))
        app = make_app(lambda: reidentifier.gallery if own is None else own, reidentifier, live)
        stack.enter_context(server.answering(app))
        yield live


@contextmanager
def serving_gallery(server: Server, location: PathLike, matcher: Matcher | None) -> Iterator[None]:
    """`matcher` is for the search, and adds its site to the map. By default it is the gallery's."""
    with ExitStack() as stack:
        gallery = stack.enter_context(Gallery(location, mode="edit"))
        model = _LazyModel(matcher, gallery, location, stack.enter_context(ExitStack()))
        stack.enter_context(server.answering(make_app(lambda: gallery, model, None)))
        yield


class _LazyModel:
    """Reads everyone's vectors only at the first search, since it may have to embed them all."""

    def __init__(
        self, matcher: Matcher | None, plain: Gallery, location: PathLike, stack: ExitStack
    ) -> None:
        self._matcher, self._plain, self._location, self._stack = matcher, plain, location, stack
        self._gallery: Gallery | None = None
        self._opening = threading.Lock()

    @property
    def matcher(self) -> Matcher:
        self._matcher = self._matcher or _own_model(self._plain)
        return self._matcher

    @property
    def gallery(self) -> Gallery:
        with self._opening:
            if self._gallery is None:
                opened = Gallery(self._location, self.matcher, mode="read")
                self._gallery = self._stack.enter_context(opened)
            return self._gallery


def _own_model(gallery: Gallery) -> Matcher:
    """The model that last wrote to a gallery, if it is still where it was."""
    fingerprint = gallery.replica.ask(browsing.latest_model)
    file = gallery.replica.ask(partial(schema.setting, name="model_file"))
    with suppress(InputError):
        matcher = Matcher(file or STARTER)
        if fingerprint in ("", matcher.info.fingerprint):
            return matcher
    raise InputError(
        f"{gallery.location}: was filled by the model {fingerprint}, which is not "
        f"{f'at {file} any more' if file else 'starter'}. Serve it with --model and that file."
    )
