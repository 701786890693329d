"""Opens a stream, and says in plain words why that failed."""

import os
import socket
import ssl
import sys
from dataclasses import dataclass, field
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

from lssl_edge.base.errors import InputError
from lssl_edge.base.ffmpeg import av
from lssl_edge.base.files import require_file
from lssl_edge.sources.addresses import Address, parse_address
from lssl_edge.sources.certificates import ANY_CERTIFICATE, Trust, name_in
from lssl_edge.sources.decoding import UnusableVideoError, Video
from lssl_edge.sources.frame import CameraError, RefusedError, UntrustedError
from lssl_edge.sources.web import WebClient
from lssl_edge.sources.web_video import FAULTS, WebVideo

OPEN_TIMEOUT_S = 10.0  # Opening waits for a key frame, which cameras send every 1 to 8 seconds.

_TLS_PORTS = {"rtmps": 443, "rtsps": 322}
_PROBE_S = 1.0  # FFmpeg would wait 5 to 90 s for sound that may never come.


@dataclass(frozen=True)
class Access:
    """What the user allows on the way to a camera."""

    trusted: str | None = None
    """A file of certificates beside the system's authorities, or `ANY_CERTIFICATE`."""
    proxy: str | None = field(default=None, repr=False)


def parse_trusted(text: str) -> str:
    """Check the value of `--trust-cert`."""
    if text != ANY_CERTIFICATE:
        try:
            Trust.of(str(require_file(text)))
        except (OSError, ValueError):
            raise InputError(
                f"--trust-cert {text}: holds no certificate in PEM format. Export it as PEM."
            ) from None
    return text


def parse_proxy(text: str) -> str:
    """Check the value of `--proxy`."""
    if not text.startswith("http://"):
        raise InputError("--proxy: is not an HTTP proxy's address. Write http://HOST:PORT.")
    return parse_address(text).url


class Connector:
    """Opens one address, as often as needed."""

    def __init__(self, address: Address, access: Access) -> None:
        self._address, self._access = address, access
        self._trust = Trust.of(access.trusted)
        self._web = WebClient(address, self._trust, access.proxy, OPEN_TIMEOUT_S)
        self._options = _options(address.scheme, access)

    def open(self) -> Video:
        """Raises `CameraError`, whose text never quotes the address as other errors do."""
        try:
            if self._address.scheme.startswith("http"):
                return WebVideo(self._web, self._options)
            if self._address.scheme in _TLS_PORTS:
                return self._open_over_tls()
            return Video(self._address.url, self._options)
        except (UnusableVideoError, *FAULTS) as error:
            raise _explained(error) from None

    def _open_over_tls(self) -> Video:
        """RTSP and RTMP are FFmpeg's to speak, so it checks their certificates itself."""
        trusted = self._access.trusted
        if trusted == ANY_CERTIFICATE and self._is_tunnelled():
            raise UntrustedError(
                "would be reached through $http_proxy, which could pose as it. Add it to $no_proxy"
            )
        try:
            return Video(self._address.url, self._options)
        except av.FFmpegError as error:
            # Whatever is wrong with a certificate, FFmpeg says only "I/O error".
            if type(error) is not av.error.OSError or trusted == ANY_CERTIFICATE:
                raise
        self._options = self._options_for_certificate()
        try:
            return Video(self._address.url, self._options)
        except av.FFmpegError as error:
            self._options = _options(self._address.scheme, self._access)
            if type(error) is av.error.OSError and trusted and sys.platform == "win32":
                raise UntrustedError(
                    "has its certificate checked by Windows, which does not read --trust-cert. "
                    f"Also run: certutil -user -addstore Root {trusted}"
                ) from None
            raise

    def _is_tunnelled(self) -> bool:
        """For RTSP over TLS, FFmpeg has no option that overrules the environment's proxy."""
        proxied = self._address.scheme == "rtsps" and os.environ.get("http_proxy")
        return bool(proxied) and not proxy_bypass(self._address.host)

    def _options_for_certificate(self) -> dict[str, str]:
        """Look at the certificate that FFmpeg refused, and refuse it too or find FFmpeg a way.

        FFmpeg takes one file of authorities, at first the user's. If that holds this very
        certificate, FFmpeg is told which name to expect. Otherwise it gets the system's file.
        """
        scheme, place = self._address.scheme, urlsplit(f"//{self._address.host}")
        port = place.port or _TLS_PORTS[scheme]
        if not self._access.proxy:  # The user wants no connection that goes round it.
            try:
                with (
                    socket.create_connection((place.hostname, port), OPEN_TIMEOUT_S) as plain,
                    self._trust.wrap_socket(plain, server_hostname=place.hostname) as secure,
                ):
                    if self._trust.lists(secure):
                        return _options(scheme, self._access) | {"verifyhost": name_in(secure)}
            except ssl.SSLCertVerificationError as error:
                raise self._trust.refusal(error, place.hostname or "", port) from None
        return _options(scheme, Access(proxy=self._access.proxy))


def _explained(error: Exception) -> CameraError:
    if isinstance(error, UntrustedError):
        return error
    if isinstance(error, UnusableVideoError):
        return CameraError(f"is refused: {error}")
    status = error.code if isinstance(error, HTTPError) else None
    if status in (401, 403) or isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return RefusedError("refused the user or password")
    if status == 404 or isinstance(error, av.HTTPNotFoundError):
        return CameraError("has no stream at that path: check the address")
    if isinstance(error, av.InvalidDataError | EOFError):
        return CameraError("sent no video: check the address, and any password in it")
    cause = getattr(error, "strerror", None) or (
        error if isinstance(error, OSError) else "its answer is not valid"
    )
    return CameraError(f"cannot be opened ({cause}): check that it is on, and its address")


def _options(scheme: str, access: Access) -> dict[str, str]:
    """Only those that the protocol reads, because PyAV prints the others, with their values."""
    options = {"analyzeduration": str(round(1e6 * _PROBE_S))}
    # The timeouts are FFmpeg's own. PyAV's would take Python's lock at every read of the socket.
    timeout_us = str(round(1e6 * OPEN_TIMEOUT_S))
    if scheme.startswith("rtsp"):
        options |= {"timeout": timeout_us, "rtsp_flags": "prefer_tcp"}
        options["allowed_media_types"] = "video"
    if scheme.startswith("rtmp"):
        options["rw_timeout"] = timeout_us
    if scheme == "rtmps":  # Anything but an address keeps FFmpeg from using $http_proxy.
        options["http_proxy"] = access.proxy or "none"
    if scheme in ("rtsp", *_TLS_PORTS):  # A plain RTSP server may redirect to TLS.
        options["tls_verify"] = "0" if access.trusted == ANY_CERTIFICATE else "1"
        # The TLS library in PyAV's wheel looks for authorities where its builder's system has them.
        authorities = access.trusted or ssl.get_default_verify_paths().cafile
        if authorities and authorities != ANY_CERTIFICATE:
            options["ca_file"] = authorities
    return options
