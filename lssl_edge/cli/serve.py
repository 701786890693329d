"""`lssl-edge gallery serve`, and what `watch --serve` shares with it."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Option

import lssl_edge
from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.cli.options import File
from lssl_edge.cli.video_options import stop_on_signals

if TYPE_CHECKING:
    from lssl_edge.apps.serving.server import Server

ADDRESS_HELP = "Serve the page here, to those who have its token. 0.0.0.0 is the network."
_MODEL_HELP = "The model that searches from a photo. Default: the gallery's own."


def serve(
    file: File,
    address: Annotated[str, Option("--serve", metavar="[HOST:]PORT", help=ADDRESS_HELP)] = "8080",
    model: Annotated[str | None, Option("--model", metavar="MODEL", help=_MODEL_HELP)] = None,
) -> None:
    """Name, correct and count people on a page in a browser."""
    with stop_on_signals() as stop, closing(open_server(address, file)) as server:
        from lssl_edge.apps.serving.page import serving_gallery

        with serving_gallery(server, file, None if model is None else lssl_edge.Matcher(model)):
            announce(server)
            while not stop.wait(1):  # On Windows, a wait without end would not hear Ctrl-C.
                pass


def open_server(address: str, gallery: str | None) -> "Server":
    """Take the port, or say what is missing."""
    try:
        import starlette  # noqa: F401
        import uvicorn  # noqa: F401
    except ImportError as error:
        raise LsslEdgeError(
            "the page needs the serve extra: pip install starlette uvicorn"
        ) from error
    from lssl_edge.apps.serving.server import Server

    return Server(address, gallery)


def announce(server: "Server") -> None:
    """Print the page's address. `remark` would hide its token, which nobody knows yet."""
    print(f"The page is at {server.url}", file=sys.__stderr__, flush=True)
