"""Released names, signatures and flags stay. `python -m tests.test_public_api` prints today's."""

import inspect
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer

import lssl_edge
from lssl_edge.cli.app import app
from lssl_edge.runtime.gallery import Person, Sighting, VisitCounts, VisitReport

RETURNED = (Person, Sighting, VisitCounts, VisitReport)
INTERNAL = {
    "Backbone": "__init__ add_nodes embed recover",
    "Collector": "labelled",
    "Descriptor": "__init__ layout",
    "Evaluation": "__init__",
    "FootageOptions": "input_files",
    "Gallery": "match vectors weight add_person add_look record recorded seen_together sync "
    "pending recording_start",
    "ModelInfo": "__init__ to_metadata",
    "Outputs": "check",
    "Recipe": "front takes_pixels",
    "Vectors": "from_gallery",
}


def parameters(name, function):
    """A line for each, so that one can be added without changing another's."""
    yield f"{name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in ("self", "cls"):
            how = "keyword" if each.kind == each.KEYWORD_ONLY else f"place {place}"
            yield f"{name}({each.name}): {how}{', required' * (each.default is each.empty)}"


def members(kind):
    hidden = INTERNAL.get(kind.__name__, "").split()
    names = {name for base in kind.__mro__ if "lssl_edge" in base.__module__ for name in vars(base)}
    names |= {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    yield f"class {kind.__name__}"
    for name in sorted(names - set(hidden)):
        if name == "__init__" or not name.startswith("_"):
            label, value = f"{kind.__name__}.{name}", getattr(kind, name, None)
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
    for name in lssl_edge.__all__:
        value = getattr(lssl_edge, name)
        yield from members(value) if inspect.isclass(value) else parameters(name, value)
    for kind in RETURNED:
        yield from (line for line in members(kind) if "__init__" not in line)
    yield from flags("lssl-edge", typer.main.get_command(app))


def test_the_public_api_is_the_pinned_one():
    pinned = set(Path(__file__).with_name("public_api.txt").read_text().splitlines())
    assert pinned - set(public_api()) == set(), "released, so it must stay"
    assert set(public_api()) - pinned == set(), "new: pin it, if it is meant to be public"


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
