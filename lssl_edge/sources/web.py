"""HTTP and HTTPS requests to a camera.

FFmpeg could make them, but it drops its certificate options before it fetches the parts of an HLS
stream, and it follows a redirect from HTTPS to HTTP.
"""

import hashlib
import secrets
import ssl
from base64 import b64encode
from http import HTTPStatus
from http.client import HTTPResponse
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from lssl_edge.sources.addresses import Address
from lssl_edge.sources.certificates import Trust
from lssl_edge.sources.frame import UntrustedError

_MOST_REDIRECTS = 8  # as in FFmpeg
_DIGESTS = {"MD5": "md5", "SHA-256": "sha256"}


class WebClient:
    """Only the host that the user named is given the password, and only when it asks."""

    def __init__(self, address: Address, trust: Trust, proxy: str | None, timeout_s: float) -> None:
        parts = urlsplit(address.url)
        self.url = parts._replace(netloc=address.host).geturl()
        """The address without its login."""
        self._origin, self._trust, self._timeout_s = _origin(self.url), trust, timeout_s
        self._user, self._password = (
            unquote_to_bytes(part or "") for part in (parts.username, parts.password)
        )
        # An HLS playlist may hold its key as a data: address.
        self._schemes = {address.scheme, "https", "data"}
        # `build_opener` would add file: addresses, unchecked redirects and $http_proxy.
        self._opener = request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "lssl-edge"), ("Accept", "*/*")]
        for handler in (
            request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {}),
            request.HTTPCookieProcessor(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=trust),
            request.DataHandler(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str, byte_range: str | None = None) -> HTTPResponse:
        """A successful response, whose `url` is the last after any redirects."""
        headers = {"Range": f"bytes={byte_range}"} if byte_range else {}
        for _ in range(1 + _MOST_REDIRECTS):
            url = quote(url, safe="%/?#&=:@+,;$!*'()[]", errors="surrogateescape")
            response = self._send(url, headers)
            if response.status == HTTPStatus.UNAUTHORIZED and _origin(url) == self._origin:
                challenges = response.headers.get_all("WWW-Authenticate", [])
                if self._user and (answer := self._answer(challenges, url)):
                    response.close()
                    response = self._send(url, headers | {"Authorization": answer})
            if (response.status or HTTPStatus.OK) < HTTPStatus.MULTIPLE_CHOICES:  # data: has none.
                return response
            response.close()
            if response.status >= HTTPStatus.BAD_REQUEST or "Location" not in response.headers:
                break
            url = urljoin(url, response.headers["Location"])
        raise HTTPError("", response.status, response.reason, response.headers, None)

    def _send(self, url: str, headers: dict[str, str]) -> HTTPResponse:
        scheme, host, port = _origin(url)
        if scheme not in self._schemes:
            raise UntrustedError(
                f"points to a {scheme}: address, which has no certificate to check. Have its "
                "server give https:// addresses"
            )
        try:
            response: HTTPResponse = self._opener.open(
                request.Request(url, headers=headers), timeout=self._timeout_s
            )
        except URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                raise self._trust.refusal(error.reason, host, port) from None
            raise error.reason if isinstance(error.reason, OSError) else error from None
        return response

    def _answer(self, challenges: list[str], url: str) -> str | None:
        """The `Authorization` header. Digest is preferred, since it does not send the password."""
        for challenge in challenges:
            if "digest " in challenge.lower():
                items = request.parse_http_list(challenge[challenge.lower().index("digest ") + 7 :])
                pairs = (item.partition("=") for item in reversed(items))
                fields = {key.lower(): value.strip('"') for key, _, value in pairs}
                if answer := _digest(fields, self._user, self._password, url):
                    return answer
        if any("basic" in challenge.lower() for challenge in challenges):
            return f"Basic {b64encode(self._user + b':' + self._password).decode()}"
        return None


def _origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)


def _digest(challenge: dict[str, str], user: bytes, password: bytes, url: str) -> str | None:
    """RFC 7616, section 3.4. urllib's handler tries a wrong password until cameras lock us out."""
    algorithm, per_session, _ = challenge.get("algorithm", "MD5").upper().partition("-SESS")
    if algorithm not in _DIGESTS:
        return None

    def hashed(*parts: str) -> str:
        return hashlib.new(_DIGESTS[algorithm], ":".join(parts).encode("latin-1")).hexdigest()

    # Headers are Latin-1 to Python, which therefore passes any bytes through.
    name, uri = user.decode("latin-1"), request.Request(url).selector or "/"
    realm, nonce = challenge.get("realm", ""), challenge.get("nonce", "")
    own_nonce = secrets.token_hex(8)
    secret = hashed(name, realm, password.decode("latin-1"))
    if per_session:
        secret = hashed(secret, nonce, own_nonce)
    counted = ("00000001", own_nonce, "auth") if "qop" in challenge else ()
    proof = hashed(secret, nonce, *counted, hashed("GET", uri))
    quoted = {"username": name, "realm": realm, "nonce": nonce, "uri": uri, "response": proof}
    quoted |= {key: challenge[key] for key in ("algorithm", "opaque") if key in challenge}
    answer = ", ".join(f'{key}="{value}"' for key, value in quoted.items())
    return f"Digest {answer}" + (', nc={}, cnonce="{}", qop={}'.format(*counted) if counted else "")
