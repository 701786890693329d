"""Counting people: python -m benchmarks.sites [ROW...] [--market DIR] [--osnet ONNX]

It rewrites the cells of benchmarks/sites.md that it measures, and keeps the others. Market-1501
and OSNet x0.25 are your own copies. The protocols are in the site_*.py files beside this one.
"""

import argparse
import atexit
import re
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks import site_peers as peers
from benchmarks import site_replays as replays
from benchmarks import site_scale as scale
from benchmarks import site_scenes as scenes
from benchmarks.site_search import search_for_returners

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
COLUMNS = {"trained": "Trained on the site", "starter": "`starter`"}
COLUMNS |= {"threshold": "Best threshold", "motion": "Motion only", "osnet": "OSNet recipe"}
KINDS = {"crowd": 200, "few": 40, "regulars": 15, "once": 750, "no routes": 100}
LABELS = {
    "terrace": "terrace: 9 people, two overlapping cameras",
    "high-street": "high-street: 25 people",
    "sunny-day": "sunny-day: 30 people, a moving camera",
    "one-by-one": "one-by-one: 6 people",
    "stadtmitte": "stadtmitte: 10 people",
    "mean": "Mean IDF1 of those five scenes",
    "pets09": "PETS09: 10 people, built-in detector",
    "pets09-det": "PETS09, `det.txt`",
    "pets09-live": "PETS09 after frame 400, as announced live; trained up to there",
    "pets09-bytetrack": "PETS09, behind ByteTrack's ids on `det.txt`",
    "true-tracks": "terrace with true boxes and ids: by `finished` / by `track_people`",
    "pets09-search": "PETS09: people whose returns one photo ranks first",
    "market": "A day at Market: 750 people, replayed",
    "link": "The same by `link`",
    **{kind: f"{kind}: {people} people" for kind, people in KINDS.items()},
    "other-days": "Those five with the whole day's model",
    "restarts": "few: in one run / with five restarts / after yesterday's crowd",
    "ward": "WARD, alone: strangers announced as returned; returns found",
    "scale": "5,000 / 50,000 sightings in the window: ms for one more; longest wait in ms; MB",
}

# Each function below gives, for each column of its row, a function that measures the cell.


def shown(score):
    return f"{100 * score.idf1:.1f}; {score.given_people}"


def scene_row(name, folder, embed, _):
    scene = scenes.load_scene(DATA, name)
    detections = cache(lambda: peers.detections_of(scene))
    return {
        "trained": lambda: shown(
            scenes.watch_scene(scene, scenes.train_scene(scene, folder), folder)
        ),
        "starter": lambda: shown(scenes.watch_scene(scene, "starter", folder)),
        "motion": lambda: shown(peers.best_tracker(scene, detections())),
        "osnet": lambda: shown(peers.osnet_recipe(scene, detections(), embed)),
    }


def live_row(folder, *_):
    live = partial(scenes.live_after, scenes.load_scene(DATA, "pets09"), 400, folder)
    return {"trained": lambda: shown(live()), "starter": lambda: shown(live("starter"))}


def bytetrack_row(folder, *_):
    scene = scenes.load_scene(DATA, "pets09-det")
    tracked = peers.track(peers.detections_of(scene), "ByteTrack")
    behind = partial(scenes.behind_tracker, scene, tracked[0], folder)
    return {
        "trained": lambda: shown(behind()),
        "starter": lambda: shown(behind("starter")),
        "motion": lambda: shown(scene.score(tracked)),
    }


def search_row(folder, *_):
    def search(model):
        found = search_for_returners(DATA, model)
        return f"{sum(found.values())} of {len(found)}"

    scene = scenes.load_scene(DATA, "pets09")
    return {
        "trained": lambda: search(scenes.train_scene(scene, folder)),
        "starter": lambda: search("starter"),
    }


@cache
def market_days(market):
    """For the training folder and for the test folder, each kind of day by its name."""
    return [{"day": day, **replays.kinds_of_day(day)} for day in replays.market_sightings(market)]


@cache
def market_model(market, kind):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return replays.train_on_walks(market_days(market)[0][kind], folder)


def scored(sightings, identities):
    idf1, people = replays.score_sightings(sightings, identities)
    return f"{100 * idf1:.1f}; {people:,}"


def market_row(kind, _, embed, market):
    test, model = market_days(market)[1][kind], partial(market_model, market, kind)
    return {
        "trained": lambda: scored(test, replays.identify_walks(test, model())),
        "starter": lambda: scored(test, replays.identify_walks(test, "starter")),
        "threshold": lambda: scored(test, replays.best_threshold(test, model())),
        "motion": lambda: scored(test, range(len(test))),  # It knows only the given tracks.
        "osnet": lambda: scored(test, peers.osnet_sightings(test, embed)),
    }


def link_row(folder, _, market):
    def linked(model):
        test = market_days(market)[1]["day"]
        identities, cost = replays.link_tracks(test, model, folder)
        return f"{scored(test, identities)}; {cost:.1f} × the time of describing"

    return {
        "trained": lambda: linked(market_model(market, "day")),
        "starter": lambda: linked("starter"),
    }


def other_days_row(_, __, market):
    def each(identify):
        days, model = market_days(market)[1], market_model(market, "day")
        return " / ".join(scored(days[kind], identify(days[kind], model)) for kind in KINDS)

    return {
        "trained": lambda: each(replays.identify_walks),
        "threshold": lambda: each(replays.best_threshold),
    }


def restarts_row(folder, _, market):
    def three_ways(model):
        days, files = market_days(market)[1], (folder / f"{Path(model).stem}{n}.db" for n in "abc")
        few = [replace(each, time_s=each.time_s + 16 * 3600) for each in days["few"]]
        whole, restarted, after = files
        replays.identify_in_runs(days["crowd"], model, after)
        runs = zip((whole, restarted, after), (1, 6, 1), strict=True)
        return " / ".join(scored(few, replays.identify_in_runs(few, model, *run)) for run in runs)

    return {"trained": lambda: three_ways(market_model(market, "few"))}


def true_tracks_row(folder, *_):
    def both(model=None):
        scene = scenes.load_scene(DATA, "terrace")
        return " / ".join(map(shown, scenes.behind_true_tracks(scene, folder, model)))

    return {"trained": both, "starter": lambda: both("starter")}


def ward_row(folder, embed, _):
    trials = [replays.ward_sightings(DATA, *trial) for trial in product((1, 2, 3), (0, 1))]

    def mean(shares_of):
        return "{:.0%}; {:.0%}".format(*np.mean([shares_of(*each) for each in trials], axis=0))

    def trained(known, first, second):
        return replays.announced_alone(first, second, replays.train_alone(known, folder))

    return {
        "trained": lambda: mean(trained),
        "starter": lambda: mean(lambda _, *rounds: replays.announced_alone(*rounds, "starter")),
        "osnet": lambda: mean(lambda _, *rounds: peers.osnet_returns(*rounds, embed)),
    }


def scale_row(folder, *_):
    def cost(sightings):
        scale.fill(gallery := folder / f"{sightings}.db", sightings)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(scale.cost_of_visitors, gallery).result()
        return "{:.0f}; {:.0f}; {:.0f}".format(*figures)

    return {"starter": lambda: f"{cost(5_000)} / {cost(50_000)}"}


MARKET_ROWS = {"market": partial(market_row, "day"), "link": link_row}
MARKET_ROWS |= {kind: partial(market_row, kind) for kind in KINDS}
MARKET_ROWS |= {"other-days": other_days_row, "restarts": restarts_row}
ROWS = {name: partial(scene_row, name) for name in (*scenes.SCENES, "pets09", "pets09-det")} | {
    "pets09-live": live_row,
    "pets09-bytetrack": bytetrack_row,
    "true-tracks": true_tracks_row,
    "pets09-search": search_row,
    **MARKET_ROWS,
    "ward": ward_row,
    "scale": scale_row,
}


def read_table(path):
    """For each row and column, the cell that an earlier run wrote, or ''."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    cells = {row[0]: row[1:] for row in rows}
    return {
        name: dict(zip(COLUMNS, cells.get(label, [""] * len(COLUMNS)), strict=True))
        for name, label in LABELS.items()
    }


def write_table(path, table):
    for column in COLUMNS:
        idf1s = [table[name][column].partition(";")[0] for name in scenes.SCENES]
        table["mean"][column] = f"{np.mean(list(map(float, idf1s))):.1f}" if all(idf1s) else ""
    rows = [["", *COLUMNS.values()], ["---"] * (len(COLUMNS) + 1)]
    rows += [
        [LABELS[name], *cells.values()] for name, cells in table.items() if any(cells.values())
    ]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    page = path.read_text(encoding="utf-8") if path.exists() else ""
    before, *after = re.split(r"(?m)(?:^\|.*\n)+", page, maxsplit=1)
    path.write_text(before + lines + "".join(after), encoding="utf-8")
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"scenes, or {', '.join(ROWS)}")
    parser.add_argument("--market", type=Path)
    parser.add_argument("--osnet", type=Path)
    parser.add_argument("--only", action="append", choices=COLUMNS, help="may be repeated")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_suffix(".md"))
    given = parser.parse_args()
    names = [row for name in given.rows for row in (scenes.SCENES if name == "scenes" else [name])]
    if not DATA.is_dir():
        parser.error(f"it needs {DATA}")
    if unknown := set(names) - ROWS.keys():
        parser.error(f"no row is named {min(unknown)}")
    if (needing := MARKET_ROWS.keys() & names) and not given.market:
        parser.error(f"the row {min(needing)} needs --market")
    embed = given.osnet and peers.open_osnet(given.osnet)
    for name in names or [name for name in ROWS if name not in MARKET_ROWS or given.market]:
        with tempfile.TemporaryDirectory() as folder:
            for column, measure in ROWS[name](Path(folder), embed, given.market).items():
                if column in (given.only or COLUMNS) and (column != "osnet" or embed):
                    cell, table = measure(), read_table(given.output)
                    table[name][column] = cell
                    print(f"{name:<18}{column:<9}{table[name][column]}", flush=True)
                    write_table(given.output, table)
    print(f"\n{write_table(given.output, read_table(given.output))}\nWrote {given.output}")


if __name__ == "__main__":
    main()
