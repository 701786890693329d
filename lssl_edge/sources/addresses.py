"""Stream addresses, whose passwords may hold any character and are never shown."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from lssl_edge.base.errors import InputError

SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?]|$)")
_ESCAPE = re.compile(r"(%[0-9A-Fa-f]{2})")


@dataclass(frozen=True)
class Address:
    """Where a stream is. Only `url` holds the password, the path and the query."""

    scheme: str
    host: str
    """With its port, if one was given."""
    url: str = field(repr=False)

    def __str__(self) -> str:
        # Some cameras take their password in the path or the query, so neither is shown.
        return f"{self.scheme}://{self.host}"


def parse_address(text: str, schemes: tuple[str, ...] = _SCHEMES) -> Address:
    """Read `scheme://user:password@host/path`, with `${NAME}` taken from the environment."""
    scheme, _, rest = text.partition("://")
    scheme = scheme.lower()
    if scheme not in schemes:
        raise InputError(f"{scheme}:// streams are not read. Give an rtsp:// or http:// address.")
    login, place = _split_login(rest)
    authority, path = re.split(r"(?=[/?]|$)", place, maxsplit=1)
    host = VARIABLE.sub(lambda found: read_variable(found[1]), authority)
    if not _is_host(host):
        raise InputError(
            f"a stream's address has no valid host or port. "
            f"Write {scheme}://USER:PASSWORD@HOST:PORT/PATH."
        )
    path = VARIABLE.sub(lambda found: _quote(read_variable(found[1]), safe="/"), path)
    credentials = ":".join(map(_encode, login.split(":", 1))) + "@" if login else ""
    return Address(scheme, host, f"{scheme}://{credentials}{host}{path}")


def read_variable(name: str) -> str:
    """The value of an environment variable that a source refers to."""
    if name not in os.environ:
        raise InputError(f"the environment variable {name} is not set. Export it first.")
    return os.environ[name]


def _is_host(text: str) -> bool:
    try:
        return bool(_HOST.fullmatch(text)) and urlsplit(f"//{text}").port != 0
    except ValueError:  # a port above 65535, or brackets that hold no IPv6 address
        return False


def _split_login(rest: str) -> tuple[str, str]:
    """Split at the last @, since a password typed as it is may hold @, / or ? too."""
    login, _, place = rest.rpartition("@")
    first, *others = re.split(r"[/?]", login, maxsplit=1)
    if not others:
        return login, place
    if ":" not in first:  # no password, so the @ is part of the path
        return "", rest
    if _HOST.fullmatch(first) or ("@" in first and "/" not in place):
        raise InputError(
            "a stream's address is ambiguous: its last @ may end the password or be part of the "
            "path. Write an @ in the path as %40, or give the password as ${VARIABLE}."
        )
    return login, place


def _encode(typed: str) -> str:
    """Percent-encode a user or password. Typed escapes stay; a variable's value is literal."""
    parts = VARIABLE.split(typed)
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = _quote(read_variable(part))
        else:
            pieces = _ESCAPE.split(part)
            parts[index] = "".join(p if i % 2 else _quote(p) for i, p in enumerate(pieces))
    return "".join(parts)


def _quote(text: str, safe: str = "") -> str:
    return quote(text, safe=safe, errors="surrogateescape")
