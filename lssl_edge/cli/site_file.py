"""Reads `site.toml`: its keys are the video commands' own flags, so a new flag needs no code here.

The top level is for every command that has the flag, `[watch]` and the like for one command, and
`[cameras.NAME]` for a camera's `source` and the flags that take `CAMERA=`.
"""

import os
import re
import sys
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import require_file
from lssl_edge.cli.options import Takes
from lssl_edge.sources.addresses import SCHEME, VARIABLE, read_variable
from lssl_edge.sources.names import is_webcam, split_name

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Table = dict[str, Any]
Flags = Mapping[str, Collection[object]]
"""A command's long flags without their dashes, each with what it `Takes`."""

_MOST_BYTES = 2**20
_NOT_PATHS = ("starter", "motion", "yolox-nano", "fastestdet", "any")  # These name no file.


class SiteFile:
    """What a file says to one command, each value as it would be typed. All keys are checked."""

    def __init__(self, path: Path, command: str, commands: Mapping[str, Flags]) -> None:
        self._path, mine = path, commands[command]
        anyones = {key: takes for flags in commands.values() for key, takes in flags.items()}
        own = [key for key, takes in anyones.items() if Takes.CAMERA in takes]
        top = self._table(self._load(), "", [*anyones, *commands, "cameras"])
        for name, flags in commands.items():
            top[name] = self._table(top.get(name, {}), name, flags, anyones)
        chosen = {key: value for key, value in top.items() if key in mine} | top[command]
        self.options = {key: self._values(key, value, mine[key]) for key, value in chosen.items()}
        """By key. A camera's own values follow, as `CAMERA=VALUE`."""
        self.sources: dict[str, list[str]] = {}
        """By camera. Addresses keep their `${VARIABLES}`, which are read when they are opened."""
        cameras = top.get("cameras", {})
        if not isinstance(cameras, dict) or not all(isinstance(c, dict) for c in cameras.values()):
            self.fail("each camera needs a table of its own. Write [cameras.NAME] above it.")
        for camera, entries in cameras.items():
            if not re.fullmatch(r"[^=/\\:]+", camera):
                self.fail(f"{camera}: a camera's name may not hold =, /, \\ or :. Rename it.")
            table = self._table(entries, f"cameras.{camera}", ["source", *own], anyones)
            if table.get("source", []) == []:
                self.fail(f'[cameras.{camera}] has no source. Add source = "rtsp://HOST/PATH".')
            self.sources[camera] = [
                text if VARIABLE.fullmatch(text) or is_webcam(text) else self._beside(text)
                for text in self._texts("source", table["source"])
            ]
            for key in table.keys() - {"source"}:
                texts = self._values(key, table[key], anyones[key])
                self.options.setdefault(key, []).extend(f"{camera}={text}" for text in texts)

    def fail(self, message: str) -> NoReturn:
        raise InputError(f"{self._path}: {message}") from None

    def _load(self) -> Table:
        if require_file(self._path).stat().st_size > _MOST_BYTES:
            self.fail("is past the limit of 1 MB for a site's settings. Give the TOML file.")
        try:
            table = tomllib.loads(self._path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            self.fail("is not in UTF-8, as TOML must be. Save it as UTF-8.")
        except tomllib.TOMLDecodeError as error:
            self.fail(
                f"is not valid TOML: {error}. Put text in straight quotes, and a path with "
                "backslashes in single ones."
            )
        return table or self.fail("is empty. Write the site's cameras and options in it.")

    def _table(
        self, entries: object, place: str, known: Collection[str], elsewhere: Collection[str] = ()
    ) -> Table:
        if not isinstance(entries, dict):
            self.fail(f"{place} must be a table. Write [{place}], with its options below.")
        where = f" in [{place}]" if place else ""
        for key in (key for key in entries if key not in known):
            if key in elsewhere:
                self.fail(f"{key} cannot be set{where}. Move it above the first [table].")
            likely = get_close_matches(key.lower(), list(known), 1)
            remedy = f"Did you mean {likely[0]}?" if likely else f"Use {', '.join(known)}."
            self.fail(f"{key}{where} is not an option. {remedy}")
        return entries

    def _values(self, key: str, value: object, takes: Collection[object]) -> list[str]:
        """What would follow the flag, once for each time that it would be given."""
        if isinstance(value, bool) and bool not in takes:
            self.fail(f"{key} is not a switch. Give it a value, or leave it out.")
        if Takes.NAMES in takes:
            if not (isinstance(value, dict) and all(isinstance(v, str) for v in value.values())):
                self.fail(f'{key} need names. Under a camera, write {key}.NAME = "X,Y X,Y".')
            value = [f"{name}={text}" for name, text in value.items()]
        texts = list(map(self._expanded, self._texts(key, value)))
        if Takes.PATH not in takes:
            return texts
        pairs = (split_name(text) if Takes.CAMERA in takes else (None, text) for text in texts)
        return [(f"{camera}=" if camera else "") + self._beside(text) for camera, text in pairs]

    def _texts(self, key: str, value: object) -> list[str]:
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) or item == "" for item in items):
            self.fail(f'{key} is empty or nested. Write what follows the flag: {key} = "VALUE".')
        if any(re.search(r"[\x00-\x1f]", str(item)) for item in items):
            self.fail(f"{key} holds a control character. Put a path with \\ in single quotes.")
        return list(map(str, items))

    def _expanded(self, text: str) -> str:
        """No shell has seen the text, so `${NAME}` is read from the environment here."""
        escape = (lambda value: quote(value, safe="")) if SCHEME.match(text) else str
        try:
            return VARIABLE.sub(lambda found: escape(read_variable(found[1])), text)
        except InputError as error:
            self.fail(str(error))

    def _beside(self, text: str) -> str:
        if "://" in text or text in _NOT_PATHS:
            return text
        return str(self._path.parent / os.path.expanduser(text))  # noqa: PTH111 - it never raises
