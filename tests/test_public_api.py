"""What the manual shows stays. `python -m tests.test_public_api` prints lines to pin."""

import inspect
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import typer

import lssl_edge
from lssl_edge.cli.app import app


def parameters(name, function):
    """A line for each, so that one can be added without changing another's."""
    yield f"{name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in ("self", "cls"):
            how = "keyword" if each.kind == each.KEYWORD_ONLY else f"place {place}"
            yield f"{name}({each.name}): {how}{', required' * (each.default is each.empty)}"


def ours(annotation):
    """The classes of this package in an annotation such as `list[list[Hit]]`."""
    if inner := annotation if isinstance(annotation, list) else get_args(annotation):
        return [kind for each in inner for kind in ours(each)]
    return [annotation] if getattr(annotation, "__module__", "").startswith("lssl_edge") else []


def handed_out():
    """What users get but cannot import, by role, so that its own name and module may change."""

    def at(owner, name="return"):
        [kind] = ours(inspect.get_annotations(owner)[name])
        return kind

    view, summary = at(lssl_edge.read_footage), at(lssl_edge.watch)
    report = at(lssl_edge.Gallery.visits)
    return {
        "Person": at(lssl_edge.Gallery.people),
        "Sighting": at(lssl_edge.Gallery.sightings),
        "Edit": at(lssl_edge.Gallery.undo),
        "VisitCounts": at(report, "total"),
        "VisitReport": report,
        "View": view,
        "Frame": at(view, "frame"),
        "Health": at(lssl_edge.read_footage, "notify"),
        "Hit": at(lssl_edge.search_footage),
        "Notice": at(lssl_edge.watch, "notify"),
        "Summary": summary,
        "Visitor": at(summary, "people"),
        "Dataset": at(lssl_edge.load_dataset),
    }


def instance_attributes():
    """The attributes that only an object has, by its class."""
    person = np.arange(20).repeat(4)
    rng = np.random.default_rng(0)
    fitted = lssl_edge.LSSL(dim=4).fit(
        rng.normal(size=(20, 8))[person] + rng.random((80, 8)), person
    )
    matcher = lssl_edge.Matcher("starter")
    with lssl_edge.Reidentifier("starter") as reidentifier:
        objects = fitted, matcher, reidentifier, reidentifier.gallery, reidentifier.end()
        return {type(each): set(vars(each)) for each in (*objects, lssl_edge.Collector())}


def members(role, kind, attributes=()):
    names = {name for base in kind.__mro__ if "lssl_edge" in base.__module__ for name in vars(base)}
    names |= {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    yield f"class {role}"
    for name in sorted(names.union(attributes)):
        if name == "__init__" or not name.startswith("_"):
            label, value = f"{role}.{name}", getattr(kind, name, None)
            yield from parameters(label, value) if inspect.isroutine(value) else [label]


def flags(name, command):
    place = 0
    for each in command.params:
        place += each.param_type_name == "argument"
        words = [f"argument {place}"] if each.param_type_name == "argument" else each.opts
        yield from (f"{name} {word}" for word in [*words, *each.secondary_opts])
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {word}", inner)


def public_api():
    attributes = instance_attributes()
    for name in lssl_edge.__all__:
        value = getattr(lssl_edge, name)
        if inspect.isclass(value):
            yield from members(name, value, attributes.get(value, ()))
        else:
            yield from parameters(name, value)
    for role, kind in handed_out().items():
        yield from (line for line in members(role, kind) if "__init__" not in line)
    yield from flags("lssl-edge", typer.main.get_command(app))


def test_all_that_is_pinned_is_still_there():
    pinned = set(Path(__file__).with_name("public_api.txt").read_text().splitlines())
    assert pinned - set(public_api()) == set()


def test_importing_the_package_loads_no_dependency():
    code = "import sys, lssl_edge; sys.exit(bool({'numpy', 'cv2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_missing_libgl_gets_its_remedy(tmp_path, cli):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    result = cli("demo", cwd=tmp_path, status=1)
    assert "apt-get install libgl1" in result.stderr
    assert "opencv-python-headless" in result.stderr


if __name__ == "__main__":
    print(*public_api(), sep="\n")
