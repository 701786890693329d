"""Listen on an address, and answer there from a thread of its own."""

import hashlib
import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from lssl_edge.apps.serving.guard import Guard
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike, state_folder, write_atomically
from lssl_edge.base.gallery_location import is_postgres, split_secrets

TOKEN_VARIABLE = "LSSL_EDGE_TOKEN"

_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[0-9a-fA-F:]+)\]|(?P<host>[\w.-]*)):)?(?P<port>\d{1,5})")
_SHORTEST_TOKEN = 12  # Guesses are not limited, so a token must be too long to guess.
_STOP_WAIT_S = 30  # An edit that is under way is finished first.


class Server:
    """Takes its port at once, so that a mistake shows before anything else is opened."""

    def __init__(self, address: str, gallery: PathLike | None) -> None:
        found = _ADDRESS.fullmatch(address.strip())
        if not found or int(found["port"]) >= 2**16:
            raise InputError(f"{address}: is not [HOST:]PORT. Give 8080, or 0.0.0.0:8080.")
        host = found["v6"] or found["host"] or "127.0.0.1"
        chosen = os.environ.get(TOKEN_VARIABLE, "").strip()
        if chosen and not (len(chosen) >= _SHORTEST_TOKEN and chosen.isascii()):
            raise InputError(f"{TOKEN_VARIABLE}: give at least {_SHORTEST_TOKEN} ASCII characters.")
        self._token = chosen or _lasting_token(gallery)
        try:
            family = socket.AF_INET6 if found["v6"] else socket.AF_INET
            self._socket = socket.create_server((host, int(found["port"])), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            raise InputError(
                f"{address}: cannot be served: {cause}. Give another port, or another host."
            ) from error
        bound, self._port = self._socket.getsockname()[:2]
        shown = f"[{host}]" if found["v6"] else host
        shown = socket.gethostname() if bound in ("0.0.0.0", "::") else shown
        self.url = f"http://{shown}:{self._port}/"
        """What to open. It holds the token, unless that is the user's own."""
        if not chosen:
            self.url += f"?token={self._token}"

    def close(self) -> None:
        """Give up the port."""
        self._socket.close()

    @contextmanager
    def answering(self, app: ASGIApp) -> Iterator[None]:
        """Answer until the block ends."""
        config = uvicorn.Config(
            Guard(app, self._token, self._port),
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([self._socket],), name="lssl-edge page", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(_STOP_WAIT_S)


def _lasting_token(gallery: PathLike | None) -> str:
    """One for each of this user's galleries, so that a restart locks no browser out."""
    name = os.fspath(gallery or "")
    name = split_secrets(name)[0] if is_postgres(name) else name and str(Path(name).resolve())
    path = state_folder() / f"token-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"
    try:
        if not path.exists() or path.stat().st_size < _SHORTEST_TOKEN:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(path, secrets.token_urlsafe(18).encode(), private=True)
        return path.read_text(errors="replace").strip()
    except (OSError, LsslEdgeError) as error:
        raise LsslEdgeError(
            f"{path.parent}: cannot keep the page's token. Set XDG_STATE_HOME to a folder of "
            f"your own, or give a token in {TOKEN_VARIABLE}."
        ) from error
