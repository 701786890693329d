"""POST each event to an address."""

from base64 import b64encode
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, unquote_to_bytes, urlsplit

from lssl_edge.apps.watching.sending.event_queue import TIMEOUT_S, RefusedError, UnreachableError
from lssl_edge.sources.addresses import Address

_BUSY = (408, 429, 502, 503, 504)  # These say nothing against the event, so it waits.
_MOST_FAULTS = 4  # An event that makes a server fail this often would block all the others.


class Webhook:
    """`http.client` obeys no proxy variable and follows no redirect, so only the host that the
    user named sees the events and the password."""

    def __init__(self, address: Address) -> None:
        self.name = str(address)
        parts = urlsplit(address.url)
        self._host = address.host
        self._connection = HTTPSConnection if address.scheme == "https" else HTTPConnection
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self._target = quote(target, safe="%/?&=:@+,;$!*'()[]", errors="surrogateescape")
        self._headers = {"Content-Type": "application/json", "User-Agent": "lssl-edge"}
        if parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        self._faults = 0

    def deliver(self, payload: bytes | None) -> None:
        if payload is None:
            return
        status = self._post(payload)
        is_fault = status >= HTTPStatus.INTERNAL_SERVER_ERROR and status not in _BUSY
        self._faults += is_fault
        if status in _BUSY or (is_fault and self._faults < _MOST_FAULTS):
            raise UnreachableError(f"answers with status {status}")
        self._faults = 0
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            advice = "Give the address that it redirects to" if status < 400 else "Check its log"
            raise RefusedError(f"it answers with status {status}. {advice}")

    def close(self) -> None:
        pass

    def _post(self, payload: bytes) -> int:
        try:
            with closing(self._connection(self._host, timeout=TIMEOUT_S)) as connection:
                connection.request("POST", self._target, payload, self._headers)
                with connection.getresponse() as response:
                    return response.status
        except (OSError, UnicodeError) as error:
            raise UnreachableError(f"cannot be reached ({error})") from error
        except HTTPException as error:  # Its text may quote the path, which may be a secret.
            raise UnreachableError("does not answer in HTTP") from error
