"""The options by which `watch` tells others what it sees."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lssl_edge.base.errors import InputError
from lssl_edge.cli.options import option
from lssl_edge.cli.serve import ADDRESS_HELP

if TYPE_CHECKING:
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
    events: Annotated[
        list[str] | None, option("KIND,...", "Send only these events, such as arrived,departed.")
    ] = None
    thumbnails: Annotated[
        bool, Option("--thumbnails", help="Send a JPEG of each arrival to --mqtt and --webhook.")
    ] = False

    def senders(self) -> "list[Listener]":
        """What sends the events, if anything is to."""
        if self.mqtt is None and not self.webhook:
            if self.thumbnails or self.events:
                flag = "--thumbnails" if self.thumbnails else "--events"
                raise InputError(f"{flag} are sent to a receiver. Give --mqtt or --webhook too.")
            return []
        from lssl_edge.apps.watching.sending.sender import Sender

        kinds = " ".join(self.events or ()).replace(",", " ").lower().split()
        return [Sender(self.mqtt, self.webhook or (), thumbnails=self.thumbnails, kinds=kinds)]
