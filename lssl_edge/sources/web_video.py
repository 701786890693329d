"""Video at an HTTP address. We download every byte, and FFmpeg only decodes."""

import io
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from urllib.error import HTTPError
from urllib.parse import urljoin

from lssl_edge.base.ffmpeg import av
from lssl_edge.sources.decoding import Video
from lssl_edge.sources.frame import UntrustedError
from lssl_edge.sources.web import WebClient

FAULTS = (OSError, HTTPException, ValueError, UntrustedError, av.FFmpegError)
"""What opening a `WebVideo` may raise. The texts of all but our own may quote the address."""

_PLAYLIST = b"#EXTM3U"
_LINK = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"]*', re.MULTILINE)  # RFC 8216, section 4.1
_MOST_BYTES = 2**26  # of a playlist or an encrypted segment: ten seconds at 50 Mbit/s
_BUFFER_BYTES = 2**18  # Each read waits for Python's lock, so one should hold a large JPEG.


class WebVideo(Video):
    """A stream, a file, an image or an HLS playlist."""

    def __init__(self, client: WebClient, options: Mapping[str, str]) -> None:
        downloads = self._downloads = _Downloads(client)
        self._body = _Body(downloads, client.get(client.url, "0-"))
        # No protocol has this name, so FFmpeg can open nothing that the content points to.
        options = {**options, "protocol_whitelist": "none"}
        try:
            if playlist := self._body.as_playlist():
                playlist.name = client.url
                # FFmpeg can keep only its own connections open.
                options |= {"http_persistent": "0", "http_multiple": "0"}
                super().__init__(playlist, options, format="hls", io_open=downloads.open_part)
            else:
                super().__init__(self._body, options, buffer_size=_BUFFER_BYTES)
        except Exception as error:
            self._body.close()
            raise downloads.fault or error from None
        if isinstance(downloads.fault, UntrustedError):
            self.__exit__()
            raise downloads.fault

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._body.close()

    @property
    def size_bytes(self) -> int:
        return self._body.size_bytes

    def was_cut_short(self) -> bool:
        return self._downloads.fault is not None or super().was_cut_short()


class _Downloads:
    """PyAV prints a traceback if its callbacks raise. So ours keep the first fault, and from then
    on give FFmpeg only empty files, which ends the video."""

    def __init__(self, client: WebClient) -> None:
        self._client = client
        self.fault: Exception | None = None

    @contextmanager
    def keeping_fault(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self.fault = self.fault or error

    def get(self, url: str, first: int, last: int | None = None) -> HTTPResponse:
        """Bytes `first` to `last` of a file, or to its end."""
        is_part = first or last is not None
        response = self._client.get(url, f"{first}-{last or ''}" if is_part else None)
        if first and response.status != HTTPStatus.PARTIAL_CONTENT:
            response.close()
            raise OSError(0, "its server does not send parts of a file")
        return response

    def open_part(self, url: str, _flags: int, options: dict[str, str]) -> "io.BytesIO | _Body":
        """A playlist, key or segment that FFmpeg's HLS demuxer asks for."""
        first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        if self.fault is None:
            with self.keeping_fault():
                try:
                    response = self.get(
                        url.removeprefix("crypto+"), first, end - 1 if end else None
                    )
                except HTTPError as error:
                    if error.code != HTTPStatus.NOT_FOUND:
                        raise
                    return io.BytesIO()  # A live server has deleted a segment; later ones remain.
                if url.startswith("crypto+"):
                    with response:
                        return _decrypted(response.read(_MOST_BYTES), options)
                if url.startswith("data:"):
                    return io.BytesIO(response.read())
                body = _Body(self, response, first)
                return body.as_playlist() or body
        return io.BytesIO()


class _Body:
    """A response as a file. A seek costs a request only when it is followed by a read."""

    def __init__(self, downloads: _Downloads, response: HTTPResponse, first: int = 0) -> None:
        self._downloads, self._response = downloads, response
        self._position = self._received = first
        self.size_bytes = first + (response.length or 0)
        """As stated, or 0."""

    def as_playlist(self) -> io.BytesIO | None:
        """With whole addresses, because FFmpeg cannot know where a redirect has led us."""
        with self._downloads.keeping_fault():
            if self._response.peek(len(_PLAYLIST)).startswith(_PLAYLIST):
                with self._response as response:
                    text = response.read(_MOST_BYTES).decode(errors="replace")
                text = _LINK.sub(lambda link: urljoin(response.url, link[0].strip()), text)
                return io.BytesIO(text.encode())
        return None

    def read(self, size: int) -> bytes:
        if self._downloads.fault is None and not 0 < self.size_bytes <= self._position:
            with self._downloads.keeping_fault():
                if self._position != self._received:
                    self._response.close()
                    self._response = self._downloads.get(self._response.url, self._position)
                data = self._response.read1(size)
                if self._response.length and not data:
                    raise IncompleteRead(data)
                self._position = self._received = self._position + len(data)
                return data
        return b""

    def seekable(self) -> bool:
        takes_ranges = (
            self._response.status == HTTPStatus.PARTIAL_CONTENT
            or self._response.headers["Accept-Ranges"] == "bytes"
        )
        return takes_ranges and self.size_bytes > 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size_bytes)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._response.close()


def _decrypted(segment: bytes, options: Mapping[str, str]) -> io.BytesIO:
    """Python has no AES, so the segment goes through FFmpeg's, in memory."""
    url = f"crypto:data:application/octet-stream;base64,{b64encode(segment).decode()}"
    secret = {"key": options["key"], "iv": options["iv"]}
    with av.open(url, "r", "data", container_options=secret) as plain:
        return io.BytesIO(b"".join(map(bytes, plain.demux())))
