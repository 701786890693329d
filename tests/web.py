"""Certificates, a web server and a TLS front for other servers, all on loopback."""

import asyncio
import re
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue


def issue(path, name="DNS:ipcam", authority=None):
    """By default self-signed, and for a name by which no server is reached, as cameras' own are."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    options = ["-subj", f"/CN={path.stem}", "-addext", f"subjectAltName={name}"]
    if authority:
        options += ["-CA", authority, "-CAkey", authority.with_suffix(".key")]
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*command.split(), *options, *files], check=True, capture_output=True)
    return path


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


class Site(ThreadingHTTPServer):
    """Serves a folder, with ranges. `pages` and `redirects` overrule it, by name.

    `login` is a user, a password, and Basic or Digest. `requests` collects names and headers.
    """

    def __init__(self, folder, certificate=None, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.login, self.scheme = folder, login, "https" if certificate else "http"
        self.pages, self.redirects, self.requests = {}, {}, []
        if certificate:
            self.socket = server_context(certificate).wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A reader that leaves breaks the pipe."""

    def url(self, name, login=""):
        return f"{self.scheme}://{login and login + '@'}127.0.0.1:{self.server_port}/{name}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, self.path[1:]
        site.requests.append((name, self.headers))
        if site.login and not self._is_logged_in(*site.login):
            challenge = f'{site.login[2]} realm="a, b", nonce="n", qop="auth"'
            return self._answer(401, {"WWW-Authenticate": challenge})
        if name in site.redirects:
            return self._answer(302, {"Location": site.redirects[name]})
        if name not in site.pages and not (site.folder / name).is_file():
            return self._answer(404, {})
        whole = (
            site.pages[name].encode() if name in site.pages else (site.folder / name).read_bytes()
        )
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            return self._answer(200, {}, whole)
        first, last = int(span[1]), int(span[2] or len(whole) - 1)
        part = {"Content-Range": f"bytes {first}-{last}/{len(whole)}"}
        return self._answer(206, part, whole[first : last + 1])

    def _is_logged_in(self, user, password, method):
        given = self.headers["Authorization"] or ""
        if method == "Basic":
            return given == f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"
        fields = dict(re.findall(r'(\w+)="?([^",]*)', given))
        secret, target = (
            md5(text.encode()).hexdigest()
            for text in (f"{user}:a, b:{password}", f"GET:{self.path}")
        )
        proof = f"{secret}:n:{fields.get('nc')}:{fields.get('cnonce')}:auth:{target}"
        return fields.get("response") == md5(proof.encode()).hexdigest()

    def _answer(self, status, headers, body=b""):
        self.send_response(status)
        for header in {"Content-Length": len(body), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def tls_front(port, certificate):
    """Yields a port that adds TLS to a plain server's, and a list of all that it passed on."""

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                passed.append(data)
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        with suppress(asyncio.CancelledError, EOFError, OSError):
            passed.append(first := await reader.readexactly(1))
            plain = await asyncio.open_connection("127.0.0.1", port)
            plain[1].write(first)
            await asyncio.gather(copy(reader, plain[1]), copy(plain[0], writer))

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=server_context(certificate))
        ports.put(server.sockets[0].getsockname()[1])
        await asyncio.to_thread(done.wait)
        server.close()

    ports, passed, done = Queue(), [], threading.Event()
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    try:
        yield ports.get(timeout=60), passed
    finally:
        done.set()
