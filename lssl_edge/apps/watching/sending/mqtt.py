"""Publish events, and retained states, to an MQTT broker."""

import hashlib
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from lssl_edge.apps.watching.sending.event_queue import TIMEOUT_S, RefusedError, UnreachableError
from lssl_edge.apps.watching.sending.home_assistant import own_filters
from lssl_edge.base.errors import InputError
from lssl_edge.sources.addresses import Address

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_DEFAULT_TOPIC = "lssl-edge"
_KEEP_ALIVE_S = 30


def topic_of(address: Address) -> str:
    """The topic that all others are under: the address's path."""
    topic = unquote(address.url.partition("://")[2].partition("/")[2]).strip("/")
    if not topic.isprintable() or topic.startswith("$") or {"+", "#"} & set(topic):
        raise InputError(
            "--mqtt: the path is the topic, so it cannot hold + or #, or begin with $."
        )
    return topic or _DEFAULT_TOPIC


class Broker:
    """`retained` gives each retained topic's present payload, and the broker is kept in step."""

    def __init__(self, address: Address, retained: Callable[[], Mapping[str, str]]) -> None:
        self.name = str(address)
        self._address, self._topic, self._retained = address, topic_of(address), retained
        self._status = f"{self._topic}/status"
        self._client: Client | None = None
        # Only MQTT 5 says when a message is refused; 3.1.1 acknowledges it all the same.
        self._protocol, self._retain = MQTTProtocolVersion.MQTTv5, True
        self._refused_state: str | None = None
        self._has_reported = False

    def deliver(self, payload: bytes | None) -> None:
        try:
            client = self._client or self._connect()
            held = self._held.copy()
            # An empty payload removes a topic, such as that of a camera which is gone.
            wanted = {**dict.fromkeys(held, ""), self._status: "online", **self._retained()}
            for topic, state in wanted.items():
                if held.get(topic) != state:
                    self._held[topic] = state
                    refusal = self._publish(client, topic, state, retain=self._retain)
                    self._refused_state = self._refused_state or refusal
            if payload and (refusal := self._publish(client, f"{self._topic}/events", payload)):
                raise RefusedError(refusal)
            if not self._answers.empty():  # Only a disconnection comes unasked.
                self._answer()
        except (OSError, UnicodeError) as error:
            self._hang_up()
            raise UnreachableError(f"cannot be reached ({error})") from error
        if payload is None and self._refused_state and not self._has_reported:
            self._has_reported = True
            raise RefusedError(self._refused_state)

    def close(self) -> None:
        if self._client is not None:
            with suppress(OSError):  # The broker then publishes the will, which says the same.
                self._publish(self._client, self._status, "offline", retain=self._retain)
                self._client.disconnect()
                self._answer()
        self._hang_up()

    def _connect(self) -> Client:
        parts = urlsplit(self._address.url)
        # With the same id, a broker ends our earlier connection at once. Otherwise it would notice
        # the loss only later, and that connection's will would overwrite `online`.
        cameras = sorted(t for t in self._retained() if t.startswith(f"{self._topic}/cameras/"))
        who = ascii([socket.gethostname(), self._topic, *cameras]).encode()
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            f"lssl-edge-{hashlib.sha256(who).hexdigest()[:12]}",
            protocol=self._protocol,
            reconnect_on_failure=False,
        )
        answers: SimpleQueue[ReasonCode | None] = SimpleQueue()
        held: dict[str, str] = {}
        self._answers, self._held = answers, held

        def hear(_client: Client, _data: object, message: MQTTMessage) -> None:
            if message.retain or not message.payload:  # from before, or removed by someone else
                held[message.topic] = message.payload.decode(errors="replace")

        client.on_message = hear
        client.on_connect = client.on_publish = lambda _c, _d, _i, reason, _p: answers.put(reason)
        client.on_disconnect = lambda *_: answers.put(None)
        if parts.username is not None:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", qos=1, retain=self._retain)
        client.connect(parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEP_ALIVE_S)
        client.loop_start()
        if not (reason := self._answer()).is_failure:
            client.subscribe([(pattern, 0) for pattern in own_filters(self._topic)])
            return client
        self._hang_up()
        if (
            reason == "Unsupported protocol version"
            and self._protocol == MQTTProtocolVersion.MQTTv5
        ):
            self._protocol = MQTTProtocolVersion.MQTTv311
        elif reason == "Retain not supported" and self._retain:
            self._retain = False
        else:
            raise UnreachableError(f"refuses us ({reason}). Check the user and the password")
        return self._connect()

    def _publish(
        self, client: Client, topic: str, payload: str | bytes, *, retain: bool = False
    ) -> str | None:
        """Wait for the broker's answer, and return what to tell the user if it is a refusal."""
        client.publish(topic, payload, qos=1, retain=retain)
        if (reason := self._answer()).is_failure:
            return f"it refuses the topic {topic} ({reason}). Let this user publish there"
        return None

    def _answer(self) -> ReasonCode:
        try:
            reason = self._answers.get(timeout=TIMEOUT_S)
        except Empty:
            raise TimeoutError("timed out") from None
        if reason is None:
            raise ConnectionError("it closed the connection")
        return reason

    def _hang_up(self) -> None:
        if self._client is not None:
            # The will must still be published, so the broker is sent no DISCONNECT.
            if isinstance(connection := self._client.socket(), socket.socket):
                with suppress(OSError):
                    # This ends paho's thread. A TLS socket's own method would first drop the TLS.
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
            self._client = None
