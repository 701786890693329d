"""Accuracy on real data: python -m benchmarks.accuracy [ROW...] [--market DIR] [--osnet ONNX]

Market-1501 and OSNet x0.25 are your own copies; rows that need a missing one are left out.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tables import write_cells
from lssl_edge import Backbone, Descriptor, Matcher, Recipe, load_dataset
from lssl_edge.datasets.images import map_images
from lssl_edge.evaluation import run
from lssl_edge.evaluation.protocols import plan_trials
from lssl_edge.export.model import Model
from lssl_edge.learn.moments import renumber
from lssl_edge.model.parameters import Parameters

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TRIALS = {"viper": 100, "ward": 50, "vehicles": 20, "market": None}
ROWS = ("default", "upright", "accurate", "backbone", "tracks", "noisy", "forms", "grey", "starter")
FEWER_TRIALS = 10  # for the rows that only compare
TITLES = {"viper": "VIPeR", "ward": "WARD", "vehicles": "Vehicles", "market": "Market-1501"}
DETAILS = {
    "rank5": "Rank 5",
    "rank10": "Rank 10",
    "rank20": "Rank 20",
    "named_at_1": "Open set: named at 1% false accepts",
    "named_at_10": "Open set: named at 10%",
}


def spoiled(split):
    """A tenth of the tracks are two people, one after the other, and each is then cut in three."""
    rng, (track, camera) = (
        np.random.default_rng(split.seed),
        (split.labels.person, split.labels.camera),
    )
    joined = track.copy()
    for each in np.unique(camera):
        tracks = rng.permutation(np.unique(track[camera == each]))
        count = round(len(tracks) / 11)
        for kept, lost in zip(tracks[:count], tracks[count : 2 * count], strict=True):
            joined[track == lost] = kept
    cut = np.empty_like(track)
    for each in np.unique(joined):
        rows = np.flatnonzero(joined == each)
        rows = rows[np.argsort(track[rows], kind="stable")]
        cut[rows] = 3 * each + np.arange(len(rows)) * 3 // len(rows)
    return replace(split, labels=replace(split.labels, person=rng.permutation(cut.max() + 1)[cut]))


def with_few_people(split, count):
    people = np.random.default_rng(split.seed).permutation(np.unique(split.labels.person))
    kept = np.isin(split.labels.person, people[:count])
    labels = replace(split.labels.take(kept), person=renumber(split.labels.person[kept]))
    return replace(split, training=split.training[kept], labels=labels)


def cosine(samples, dim):
    """The last `dim` columns' plain cosine, through the same graph and protocol."""
    total = samples.features.shape[1]
    arrays = np.zeros(total), np.eye(total, dim, dim - total), np.ones(dim), np.zeros((dim, dim))
    model = Model.fitted(Parameters(*(a.astype("f4") for a in arrays)), None, calibrated=False)
    matcher = Matcher(model.to_bytes("features"))
    return lambda _: matcher


def write_row(title, name, plan, samples, matcher_for):
    """Run one model on the data set `title`, and put its figures into accuracy.md."""
    result = run.run_plan(plan, samples, {name: matcher_for}).to_dict()
    if title == "Market-1501":
        cells = {title: "{rank1:.1f} ({map:.1f})".format(**result)}
        if "timed" in result and name != "OSNet's cosine":  # times add to evidence, which it lacks
            cells["Market, timed"] = "{rank1:.1f} ({map:.1f})".format(**result["timed"])
    else:
        cells = {title: f"{result['rank1']:.1f} [{result['trials']}]"}
    print(f"  {name}: {cells}")
    write_cells("accuracy", 0, name, cells)
    if name == "Default":
        write_details(title, result)


def write_details(title, result):
    for key, name in DETAILS.items():
        write_cells("accuracy", 1, name, {title: f"{result[key]:.1f}"})
    for level in (2, 3):
        rates = result["methods"]["Default"][f"false_matches_at_{level}"]["trials"]
        low, high = np.quantile(rates, [0.1, 0.9])
        spread = f" ({low:.{level}f}–{high:.{level}f})" if len(rates) > 1 else ""
        name = f"False matches at evidence {level}; promised {100 / 10**level:g}"
        write_cells("accuracy", 1, name, {title: f"{np.mean(rates):.{level}f}{spread}"})


def compare_forms(report, plan, samples):
    """One fit for each trial, exported three ways."""
    forms = {
        "One fit: features": ("features", False),
        "One fit: pixels": ("pixels", False),
        "One fit: pixels, int8": ("pixels", True),
    }
    agreement, models = [], {}
    for split in plan.splits:
        content = run.fit_model(samples.features_of(split.training), split.labels, Recipe())
        model = Model.from_bytes(content, "")
        models[split.seed] = {
            name: model.to_bytes(form, int8=q) for name, (form, q) in forms.items()
        }
        camera = plan.dataset.labels.camera[split.probes]
        probes, gallery = (samples.crops_of(split.probes[camera == each]) for each in (0, 1))
        best = [
            Matcher(file).score(probes, gallery).argmax(1) for file in models[split.seed].values()
        ]
        agreement.append([(best[0] == other).mean() for other in best[1:]])
    for name in forms:
        report(name, plan, samples, lambda split, name=name: Matcher(models[split.seed][name]))
    print("  same best match as OpenCV: pixels {:.1%}, int8 {:.1%}".format(*np.mean(agreement, 0)))


def measure(name, dataset, rows, trials, backbone):
    report = partial(write_row, TITLES[name])
    plan = plan_trials(dataset, trials=trials)
    few = replace(plan, splits=plan.splits[:FEWER_TRIALS])

    def described(recipe):
        samples = run.describe_dataset(dataset, recipe)
        return samples, run.trainer(samples, recipe)

    recipe = run.shaped_for(plan, Recipe())
    if set(rows) - {"accurate", "backbone"}:
        samples, trainer = described(recipe)
    if "default" in rows:
        report("Default", plan, samples, trainer)
    if {"starter", "upright"} & set(rows):
        upright = (samples, trainer) if recipe == Recipe() else described(Recipe())
        if "starter" in rows:
            report("`starter`, untrained", plan, upright[0], lambda _: Matcher("starter"))
        if "upright" in rows and recipe != Recipe():
            report("Default, kept upright", plan, *upright)
    if name in ("ward", "market"):  # the others' tracks would be single crops
        tracks = plan_trials(dataset, trials=trials and min(trials, FEWER_TRIALS), tracks_only=True)
        if "tracks" in rows:
            report("Default, from perfect tracks", tracks, samples, trainer)
        if "noisy" in rows and name == "ward":
            noisy = replace(tracks, splits=list(map(spoiled, tracks.splits)))
            report("Default, from spoiled tracks", noisy, samples, trainer)
    if "forms" in rows and name == "ward":
        compare_forms(report, few, samples)
    if "grey" in rows and name == "viper":

        def describe_grey(crops):
            return recipe.describe([cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY) for crop in crops])

        grey = replace(
            samples, features=map_images(dataset.paths, describe_grey, recipe.descriptor.dim)[0]
        )
        report("Grey images, trained on colour", few, grey, trainer)
        report("Grey images, trained on grey", few, grey, run.trainer(grey, recipe))
    if "accurate" in rows:
        accurate = run.shaped_for(plan, Recipe(Descriptor.named("accurate")))
        report("`--descriptor accurate`", few, *described(accurate))
    if backbone and "backbone" in rows:
        samples, trainer = described(replace(recipe, backbone=backbone))
        report("OSNet's cosine", plan, samples, cosine(samples, backbone.dim))
        report("OSNet and stripes", few, samples, trainer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--market", type=Path)
    parser.add_argument("--osnet", type=Path)
    parser.add_argument("--only", choices=TRIALS, help="one data set")
    parser.add_argument("--trials", type=int, help="fewer than the protocols' 100, 50 and 20")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    backbone = options.osnet and Backbone.load(options.osnet)
    folders = {name: DATA / name for name in TRIALS} | {"market": options.market}
    for name, folder in folders.items():
        if folder and options.only in (None, name):
            print(name)
            trials = TRIALS[name] and (options.trials or TRIALS[name])
            measure(name, load_dataset(folder), options.rows or ROWS, trials, backbone)


if __name__ == "__main__":
    main()
