"""The system's own Firefox, driven by WebDriver BiDi. Playwright drives only its own build."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.receivers import wait_until

# With no names to look up, Firefox calls nobody.
_SETTINGS = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'
_HANDSHAKE = (
    "GET /session HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


class Tab:
    def __init__(self, stream):
        self._stream = stream
        self.call("session.new", capabilities={})
        self.id = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        """One command and its answer, each one WebSocket frame."""
        sent = json.dumps({"id": 1, "method": method, "params": params}).ljust(126).encode()
        mask = os.urandom(4)
        masked = bytes(byte ^ mask[at % 4] for at, byte in enumerate(sent))
        self._stream.write(b"\x81\xfe" + len(sent).to_bytes(2, "big") + mask + masked)
        self._stream.flush()
        if (length := self._stream.read(2)[1]) > 125:
            length = int.from_bytes(self._stream.read(2 if length == 126 else 8), "big")
        answer = json.loads(self._stream.read(length))
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, expression):
        target = {"context": self.id}
        found = self.call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return found["result"]

    def find(self, selector, text=""):
        """The first such element that holds this text, once it is shown and nothing is saving."""
        script = f"""document.body.ariaBusy !== "true" &&
            [...document.querySelectorAll({selector!r})]
            .find((each) => each.checkVisibility() && each.textContent.includes({text!r}))"""
        return {"sharedId": wait_until(lambda: self.evaluate(script).get("sharedId"))}

    def drag(self, element, start_xy=(0, 0), end_xy=(0, 0)):
        """In pixels from the element's centre. By default it is a click."""
        origin = {"type": "element", "element": element}
        moves = [
            {"type": "pointerMove", "x": x, "y": y, "origin": origin} for x, y in (start_xy, end_xy)
        ]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        scroll = "(each) => each.scrollIntoView({ block: 'center' })"
        call = {"functionDeclaration": scroll, "arguments": [element], "awaitPromise": False}
        self.call("script.callFunction", target={"context": self.id}, **call)
        self._act("pointer", [moves[0], down, moves[1], up])

    def click(self, selector, text=""):
        self.drag(self.find(selector, text))

    def type(self, text):
        self._act(
            "key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        )

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("input.performActions", context=self.id, actions=[source])


@contextmanager
def firefox_at(address, folder):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox")
    (profile := folder / "firefox").mkdir()
    (profile / "user.js").write_text(_SETTINGS)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            port = int(wait_until(lambda: re.search(r"ws://.*:(\d+)\n", log.read_text()))[1])
            with (
                socket.create_connection(("127.0.0.1", port), 60) as line,
                line.makefile("rwb") as stream,
            ):
                line.sendall(_HANDSHAKE.format(port).encode())
                assert b" 101 " in stream.readline()
                while stream.readline().strip():
                    pass
                tab = Tab(stream)
                tab.call("browsingContext.navigate", context=tab.id, url=address, wait="complete")
                yield tab
        finally:
            process.kill()
