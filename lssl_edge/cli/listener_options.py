"""The options by which `watch` tells others what it sees."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lssl_edge.base.errors import InputError
from lssl_edge.cli.options import option
from lssl_edge.cli.serve import ADDRESS_HELP, announce, open_server

if TYPE_CHECKING:
    from lssl_edge.apps.serving.routes import Model
    from lssl_edge.apps.serving.server import Server
    from lssl_edge.apps.watching.listener import Listener


@dataclass(frozen=True)
class ListenerOptions:
    """Each field is an option of `watch`."""

    serve: Annotated[str | None, option("[HOST:]PORT", ADDRESS_HELP)] = None
    mqtt: Annotated[
        str | None,
        option("URL", "Publish events and Home Assistant's sensors: mqtt://USER:PASS@HOST/TOPIC."),
    ] = None
    webhook: Annotated[list[str] | None, option("URL", "POST each event here, as JSON.")] = None
    thumbnails: Annotated[
        bool, Option("--thumbnails", help="Send a JPEG of each arrival to --mqtt and --webhook.")
    ] = False

    def senders(self) -> "list[Listener]":
        """What sends the events, if anything is to."""
        if self.mqtt is None and not self.webhook:
            if self.thumbnails:
                raise InputError("--thumbnails are sent with events. Give --mqtt or --webhook too.")
            return []
        from lssl_edge.apps.watching.sending.sender import Sender

        return [Sender(self.mqtt, self.webhook or (), thumbnails=self.thumbnails)]

    def server(self, gallery: str | None) -> "AbstractContextManager[Server | None]":
        """The page's port, if it is asked for."""
        return nullcontext() if self.serve is None else closing(open_server(self.serve, gallery))


@contextmanager
def page_listeners(
    server: "Server | None",
    reidentifier: "Model",
    gallery: str | None,
    cameras: Sequence[str],
) -> "Iterator[list[Listener]]":
    """Serve the page, if there is a server, and give what feeds it the cameras."""
    if server is None:
        yield []
        return
    from lssl_edge.apps.serving.page import serving_cameras

    with serving_cameras(server, reidentifier, gallery, cameras) as live:
        announce(server)
        yield [live]
