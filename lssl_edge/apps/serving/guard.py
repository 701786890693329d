"""Who may ask. No other site's page may, and nobody without the token."""

import hmac
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STATIC = Path(__file__).with_name("static")

_COOKIE_LIFE_S = 90 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # A forgotten person's crops must not live on in a browser.
}
# A browser lets another site's page send these only after asking us, and we never agree.
_POSTED_TYPES = ("application/json", "application/octet-stream")


class Guard:
    """Middleware. `port` keeps the cookies of two pages on one machine apart."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"lssl-edge-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        handler = self._refuse_other_sites(request) or self._demand_token(request) or self._app
        await handler(scope, receive, send_with_headers)

    def _refuse_other_sites(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "").lower()
        # Any `Host` will do, as a proxy needs: a site that points its name here has no token.
        if headers.get("origin", f"://{host}").lower().partition("://")[2] != host:
            return _refusal(403, "Another site's page may not use this one.")
        follows_link = request.method == "GET" and request.scope["path"] == "/"
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link:
            return _refusal(403, "Another site's page may not use this one.")
        posted_type = headers.get("content-type", "").partition(";")[0].strip()
        if request.method == "POST" and posted_type not in _POSTED_TYPES:
            return _refusal(415, "Send JSON, as application/json.")
        return None

    def _demand_token(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path.startswith("/static/"):
            return None
        if path == "/" and "token" in request.query_params:
            # Either way the token leaves the address bar.
            if not self._is_token(request.query_params["token"].strip()):
                return RedirectResponse("./#wrong", 303)
            welcome = RedirectResponse("./", 303)
            welcome.set_cookie(self._cookie, self._token, _COOKIE_LIFE_S, httponly=True)
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(self._cookie, "")):
            return None
        if path == "/":
            return FileResponse(STATIC / "locked.html", 401)
        return _refusal(401, "Give the token, as 'Authorization: Bearer TOKEN'.")

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(ascii(given), ascii(self._token))


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
