"""`lssl-edge inspect`, and the description of a model that `train` and `export` print too."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import check_output, write_atomically
from lssl_edge.base.text import counted
from lssl_edge.base.times import duration_text
from lssl_edge.cli import options as shared
from lssl_edge.cli.output import note, print_json, print_table, remark, say


def inspect(
    model: shared.Model,
    site_map: Annotated[
        Path | None,
        Option("--map", metavar="FILE.svg", help="Draw the cameras and their walking times."),
    ] = None,
    json: shared.Json = False,
) -> None:
    """Describe a model: its inputs, its training and its site."""
    info = lssl_edge.Matcher(model, threads=1).info
    if site_map:
        _write_map(site_map, model, _site_of(info))
    report_model(model, info, json)
    if info.site and not json:
        _print_cameras(_site_of(info))
        print_routes(info)
        if followed := info.training.get("tracks_followed"):
            kept = info.training["tracks"]
            say(f"Training kept {kept:,} of {followed:,} tracks, so the site is busier than this.")
    if site_map:
        remark(f"Wrote {site_map}")


def report_model(path: str | Path, info: "lssl_edge.ModelInfo", json: bool, verb: str = "") -> None:
    """Print a model's information."""
    size = None if path == "starter" else Path(path).stat().st_size
    if json:
        facts = {key: value for key, value in asdict(info).items() if key != "training_hashes"}
        print_json({"model": str(path), "bytes": size, **facts, "site": _site_of(info)})
    else:
        say(f"{verb}{path}" + (f" ({size / 1e6:.2f} MB)" if size else ""))
        print_table((), [(f"  {name}", text) for name, text in _facts(info)])
    for warning in info.warnings:
        note(warning)


def _site_of(info: "lssl_edge.ModelInfo") -> dict[str, Any]:
    """The site model's cameras and routes, without the counts behind them."""
    from lssl_edge.model.site import Site

    summary = Site(info.site).summary()
    for camera in summary["cameras"]:
        camera.pop("entrances", None)
    return summary


def _print_cameras(site: dict[str, Any]) -> None:
    away = {route["to"]: _usual(route) for route in site["routes"] if route["from"] == route["to"]}
    say("")
    print_table(
        ("camera", "sightings", "new people an hour", "seen before", "back at this camera after"),
        [
            (
                camera["camera"] or "unnamed",
                f"{camera['sightings']:,}",
                f"{rate:,.0f}" if (rate := camera["new_per_hour"]) >= 10 else f"{rate:g}",
                f"{camera['returning_share']:.0%}",
                away.get(camera["camera"], "-"),
            )
            for camera in site["cameras"]
        ],
    )


def print_routes(info: "lssl_edge.ModelInfo") -> None:
    """The usual walks between cameras, if the model knows any."""
    from lssl_edge.drawing.site_links import main_links

    site = _site_of(info)
    if shown := [route for link in main_links(site) for route in link.routes]:
        say("")
        rows = [(r["from"], r["to"], f"{r['walks']:,}", _usual(r)) for r in shown]
        print_table(("from", "to", "walks", "usual walking time"), rows)
    if others := sum(route["from"] != route["to"] for route in site["routes"]) - len(shown):
        say(f"Rare or indirect routes: {others} more, which `inspect --json` lists.")


def _usual(route: Mapping[str, Any]) -> str:
    if route["overlap"]:
        return "none: the views overlap"
    low, median, high = (duration_text(route[key]) for key in ("low_s", "median_s", "high_s"))
    return median if low == high else f"{median} (half take {low} to {high})"


def _write_map(path: Path, model: str, site: dict[str, Any]) -> None:
    from lssl_edge.drawing.site_map import site_map_svg

    if path.suffix.lower() != ".svg":
        raise InputError(f"{path}: the map is drawn as SVG. End its name in .svg.")
    if not site["cameras"]:
        raise InputError(
            f"{model}: knows no site to draw. Train on video, or on a manifest with the columns "
            "camera and time."
        )
    write_atomically(check_output(path, unlike=[model]), site_map_svg(site).encode())


def _facts(info: "lssl_edge.ModelInfo") -> Iterator[tuple[str, str]]:
    if info.input == "pixels":
        yield "takes", "probe_rgb, gallery_rgb: uint8 [N,H,W,3], RGB, any size"
    else:
        yield "takes", f"probe, gallery: float32 [N,{info.feature_dim}]"
    yield "gives", f"score, evidence [P,G]; probe_vector, gallery_vector [N,{info.vector_dim}]"
    if info.descriptor:
        yield "descriptor", info.descriptor["name"]
    elif not info.backbone:
        yield "descriptor", "your own features"
    if info.backbone:
        yield "backbone", "{file}: {width}x{height} {channels} to {dim}".format(**info.backbone)
    yield "settings", _listed(info.settings | {"int8": info.int8})
    if info.training:
        yield "trained on", _listed(info.training)
    if info.held_out:
        text = (
            "{matches_at_evidence_2}% of matches reach evidence 2, {matches_at_evidence_3}% reach 3"
        )
        if info.held_out.get("by_track"):
            text += "; flattering, since training may have seen other tracks of the same people"
        yield "held out", text.format(**info.held_out)
    yield "evidence", "calibrated" if info.calibrated else "uncalibrated"
    if cameras := len(_site_of(info)["cameras"]):
        yield "site", f"where and when people appear, on {counted(cameras, 'camera')}"
    else:
        yield "site", "none: training saw no times"
    yield "templates", "none: the file holds no image or template of anyone"
    yield "fingerprint", f"{info.fingerprint} (format {info.format_version})"


def _listed(facts: dict[str, Any]) -> str:
    """Join the facts with commas. A true one shows only its name, and a false one is omitted."""
    named = {{"lam": "lambda"}.get(k, k).replace("_", " "): v for k, v in facts.items()}
    return ", ".join(k if v is True else f"{k} {v}" for k, v in named.items() if v is not False)
