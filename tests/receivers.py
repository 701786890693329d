"""A real Mosquitto and a small web server, each on a free port of this machine."""

import json
import select
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
USER, PASSWORD = "shop", "p@ss/w:rd#1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def wait_until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.01)
    return value


class Mosquitto:
    """A broker that demands a password. While it runs, `heard` collects all that it carries."""

    def __init__(self, folder):
        self.port, self.heard, self._process = free_port(), [], None
        passwords, self._settings = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True)
        self._settings.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {passwords}\n"
        )

    def configure(self, line):
        self._settings.write_text(f"{self._settings.read_text()}{line}\n")

    def start(self):
        from paho.mqtt.client import CallbackAPIVersion, Client

        command = [MOSQUITTO, "-c", self._settings]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        subscribed = threading.Event()
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(0.02, 0.1)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda *call: self.heard.append((call[2].topic, call[2].payload))
        client.connect_async("127.0.0.1", self.port)
        client.loop_start()
        assert subscribed.wait(60)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._client.loop_stop()

    def payloads(self, topic):
        return [payload.decode() for name, payload in self.heard if name == topic]


class Network(ThreadingTCPServer):
    """The way to a broker. With `only_mqtt_3` it answers MQTT 5 as an older broker does."""

    daemon_threads = True

    def __init__(self, broker, only_mqtt_3=False):
        super().__init__(("127.0.0.1", 0), _Link)
        self.port, self.broker, self.only_mqtt_3 = self.server_address[1], broker, only_mqtt_3
        self.links = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for _, far in self.links:
            far.close()


class _Link(BaseRequestHandler):
    """When the client's end breaks, the broker is not told, as when a cable is pulled."""

    def handle(self):
        near = self.request
        if self.server.only_mqtt_3 and b"MQTT\x05" in near.recv(4096, socket.MSG_PEEK):
            near.recv(4096)
            near.sendall(b"\x20\x02\x00\x01")  # CONNACK: unacceptable protocol version
            return
        far = socket.create_connection(("127.0.0.1", self.server.broker.port))
        self.server.links.append((near, far))
        with suppress(OSError, ValueError):
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(4096)):
                    return
                (far if source is near else near).sendall(data)


class Hook(ThreadingHTTPServer):
    """Answers with `statuses` in turn and then with 204, but only while `awake` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.statuses, self.awake = [], [], threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()

    @property
    def bodies(self):
        return [body for _, _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        self.server.awake.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
