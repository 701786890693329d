"""Turn a run's events into messages, and hand them to each receiver's queue."""

import json
import math
from base64 import b64encode
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import KINDS, Notice
from lssl_edge.apps.watching.sending import home_assistant
from lssl_edge.apps.watching.sending.event_queue import EventQueue, Receiver
from lssl_edge.apps.watching.sending.today import Today
from lssl_edge.apps.watching.sending.webhook import Webhook
from lssl_edge.apps.watching.status import Status
from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.detection.footage import View
from lssl_edge.features import crop_boxes
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage.codec import encode_crop
from lssl_edge.identity.results import Results
from lssl_edge.sources.addresses import VARIABLE, Address, parse_address, read_variable

_ARRIVALS = ("new", "returned", "unknown", "unmatched", "arrived")
_TRACKS_KEPT = 256  # An event may come after its track has ended, but not this many tracks later.


@dataclass(frozen=True)
class _Glimpse:
    box_xyxy: list[float]
    crop_bgr: Image | None


class Sender(Listener):
    """Checks the addresses at once, and connects when the run starts. Without `kinds`, all go."""

    def __init__(
        self,
        mqtt: str | None,
        webhooks: Sequence[str],
        *,
        thumbnails: bool,
        kinds: Collection[str] = (),
    ) -> None:
        if unknown := sorted(set(kinds) - set(KINDS)):
            raise InputError(
                f"--events: there is no {unknown[0]!r}. Give any of {', '.join(KINDS)}."
            )
        self._receivers: list[Receiver] = [
            Webhook(_address("--webhook", text, "https", "http")) for text in webhooks
        ]
        if mqtt is not None:
            try:
                from lssl_edge.apps.watching.sending.mqtt import Broker, topic_of
            except ImportError as error:
                raise LsslEdgeError(
                    "--mqtt needs the mqtt extra: pip install 'paho-mqtt>=2'"
                ) from error
            address = _address("--mqtt", mqtt, "mqtt", "mqtts")
            self._topic = topic_of(address)
            self._receivers.append(Broker(address, self._retained))
        self._thumbnails, self._kinds = thumbnails, kinds
        self._glimpses: dict[int, _Glimpse] = {}
        self._queues: list[EventQueue] = []

    def start(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        self._status, self._today = Status(cameras), Today(gallery, cameras)
        self._queues = [EventQueue(receiver) for receiver in self._receivers]

    def on_results(self, view: View | None, results: Results) -> None:
        if view is None:
            return
        self._status.on_view(view, results)
        self._today.time_s = max(self._today.time_s, view.frame.time_s)
        for result, box in zip(results, view.boxes_xyxy.tolist(), strict=True):
            # The copy lets go of the frame.
            crop = crop_boxes(view.frame.image_bgr, [box])[0].copy() if self._thumbnails else None
            self._glimpses.pop(result.track, None)
            self._glimpses[result.track] = _Glimpse(box, crop)
        while len(self._glimpses) > _TRACKS_KEPT:
            del self._glimpses[next(iter(self._glimpses))]

    def on_notice(self, notice: Notice) -> None:
        self._status.on_notice(notice)
        self._today.is_stale |= notice.kind in ("crossed", "left", "unmatched")
        # During an outage, `health` would push real events off the queue.
        if notice.kind == "health" or (self._kinds and notice.kind not in self._kinds):
            return
        message = notice.as_json()
        if glimpse := self._glimpses.get(message.get("track", -1)):
            message["box"] = [round(side) for side in glimpse.box_xyxy]
            if glimpse.crop_bgr is not None and notice.kind in _ARRIVALS:
                message["thumbnail"] = b64encode(encode_crop(glimpse.crop_bgr)).decode()
        payload = json.dumps(message).encode()
        for queue in self._queues:
            queue.send(payload)

    def take_news(self) -> list[Notice]:
        return [notice for queue in self._queues for notice in queue.take_news()]

    def finish(self) -> None:
        self._today.counted_at = -math.inf
        for queue in self._queues:
            queue.finish()

    def _retained(self) -> dict[str, str]:
        return home_assistant.retained(self._topic, self._status, self._today.figures())


def _address(flag: str, text: str, *schemes: str) -> Address:
    if variable := VARIABLE.fullmatch(text):
        text = read_variable(variable[1])
    if text.partition("://")[0].lower() not in schemes:
        raise InputError(f"{flag}: give an address that begins {schemes[0]}:// or {schemes[1]}://.")
    try:
        return parse_address(text, schemes)
    except InputError as error:
        raise InputError(f"{flag}: {str(error).replace('a stream', 'the receiver')}") from None
