"""Write a gallery's crops, with a manifest that `train` reads."""

import csv
import os
import shutil
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike, check_parent
from lssl_edge.base.text import as_text_cell
from lssl_edge.gallery.records import Template

_COLUMNS = "path", "person", "track", "camera", "time", "name", "certain"
_NO_CAMERA = "photo"


def write_export(templates: Iterable[Template], folder: PathLike, source: str) -> int:
    """Fill a new or empty folder, wholly or not at all, and return the number of crops."""
    target = Path(folder).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{folder}: exists, and is not an empty folder. Name a new one.")
    check_parent(target)
    partial = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.part")
    try:
        partial.mkdir(0o700)
        rows = [row for template in templates for row in _write_crops(template, partial)]
        if not rows:
            raise InputError(f"{source}: holds no crops. Run `watch` with it, or enrol someone.")
        with (partial / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([_COLUMNS, *rows])
        target.mkdir(0o700, exist_ok=True)
        for entry in sorted(partial.iterdir()):  # The manifest is the last.
            entry.rename(target / entry.name)
    except OSError as error:
        raise LsslEdgeError(
            f"{folder}: cannot be written: {error.strerror}. Write somewhere else."
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return len(rows)


def _write_crops(template: Template, folder: Path) -> Iterable[tuple[object, ...]]:
    (folder / str(template.person)).mkdir(exist_ok=True)
    time = datetime.fromtimestamp(template.start_s, timezone.utc).isoformat(timespec="milliseconds")
    for place, jpeg in template.jpegs.items():
        path = f"{template.person}/{template.key}-{place}.jpg"
        (folder / path).write_bytes(jpeg)
        # The letter stops a spreadsheet from rounding a key's 19 digits.
        labels = template.person, f"s{template.key}", as_text_cell(template.camera or _NO_CAMERA)
        yield (
            path,
            *labels,
            time,
            as_text_cell(template.name or ""),
            "yes" if template.certain else "no",
        )
