"""A crop to a vector on one thread, beside OSNet x0.25: python -m benchmarks.speed OSNET.onnx

It rewrites the tables of benchmarks/speed.md.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime

from benchmarks.accuracy import DATA
from benchmarks.tables import write_table
from lssl_edge import (
    Descriptor,
    Matcher,
    Recipe,
    Settings,
    export_embedder,
    export_model,
    read_image,
    train,
)
from lssl_edge.export.backbone.wrapping import zero_dead_weights
from lssl_edge.model.metadata import scaled_images

ROUNDS = 11
FILES = sorted((DATA / "viper" / "cam_a").glob("*.bmp"))[:32]
RECIPES = {name: Recipe(Descriptor.named(name)) for name in ("default", "fast", "accurate")}
RECIPES["default --dim 448"] = Recipe(settings=Settings(dim=448))
FORMS = {
    "through OpenCV and `Matcher`": None,
    "pixels": partial(export_model, input="pixels"),
    "pixels, int8": partial(export_model, input="pixels", int8=True),
    "embedder": partial(export_embedder, scaling="unit"),
}


def median_seconds(jobs, clock, rounds=ROUNDS):
    """In turns, so that each meets the same machine."""
    times = np.empty((rounds, len(jobs)))
    for turn in range(rounds):
        for column, job in enumerate(jobs):
            start = clock()
            job()
            times[turn, column] = clock() - start
    return np.median(times, axis=0)


def children_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def runner(model, name=None, **other_inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = name or session.get_inputs()[0].name
    outputs = [session.get_outputs()[-1].name]
    return lambda images: session.run(outputs, {name: images, **other_inputs})


def in_batches(function, inputs, size):
    for start in range(0, len(inputs), size):
        function(inputs[start : start + size])


def jobs_for(form, path, crops):
    """Embed all crops: one at a time, 16 at a time, and in 16 sizes at a time if `Matcher` can."""
    rgb = np.stack(crops)[..., ::-1].copy()
    if form == "embedder":
        return [partial(in_batches, runner(path), scaled_images(rgb, "unit"), n) for n in (1, 16)]
    embed = Matcher(path, threads=1).embed
    run = (runner(path, "gallery_rgb", probe_rgb=rgb[:0]), rgb) if FORMS[form] else (embed, crops)
    mixed = [cv2.resize(crop, (40 + row % 16, 120 + row % 16)) for row, crop in enumerate(crops)]
    return [*(partial(in_batches, *run, n) for n in (1, 16)), partial(in_batches, embed, mixed, 16)]


def crop_to_vector(models, osnet):
    crops = [read_image(path) for path in FILES]
    rgb = np.stack([cv2.resize(crop, (128, 256))[..., ::-1] for crop in crops])
    network = onnx.load(osnet)
    zero_dead_weights(network.graph)
    peer = partial(in_batches, runner(network.SerializeToString()), scaled_images(rgb, "imagenet"))
    jobs = [[partial(peer, 1), partial(peer, 16)]]
    jobs += [jobs_for(form, str(path), crops) for (_, form), path in models.items()]
    cv2.setNumThreads(1)
    seconds = iter(median_seconds([job for row in jobs for job in row], time.process_time))
    times = [[next(seconds) / len(crops) for _ in row] for row in jobs]
    files = {"OSNet x0.25": Path(osnet)} | {f"`{d}`, {f}": path for (d, f), path in models.items()}
    rows = []
    for (name, path), row in zip(files.items(), times, strict=True):
        cells = [f"{1e3 * t:.2f} ms, {times[0][min(at, 1)] / t:.1f} ×" for at, t in enumerate(row)]
        rows.append([name, f"{path.stat().st_size / 1e6:.2f}", *[*cells, ""][:3]])
    header = ["For each crop", "MB", "One crop", "Batches of 16", "16 sizes, through `Matcher`"]
    write_table(__file__, 0, header, rows)


def first_match(models):
    commands = {"`import cv2, onnxruntime`": ["-c", "import cv2, onnxruntime"]}
    for form in ("through OpenCV and `Matcher`", "pixels, int8"):
        words = ["-m", "lssl_edge", "match", models["default", form], *FILES[:2]]
        commands[f"`match`, {form}"] = words
    run = partial(subprocess.run, check=True, capture_output=True)
    jobs = [partial(run, [sys.executable, *words]) for words in commands.values()]
    times = median_seconds(jobs, children_time, rounds=5)
    rows = [[n, f"{t:.2f} s, {t / times[0]:.1f} ×"] for n, t in zip(commands, times, strict=True)]
    write_table(__file__, 1, ["A new process", "CPU time"], rows)


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        models = {}
        for name, recipe in RECIPES.items():
            trained = Path(folder, f"{name}.onnx")
            train(DATA / "viper", trained, recipe)
            for number, (form, export) in enumerate(FORMS.items()):
                models[name, form] = Path(folder, f"{name}{number}.onnx") if export else trained
                if export:
                    export(trained, models[name, form])
        crop_to_vector(models, sys.argv[1])
        first_match(models)


if __name__ == "__main__":
    main()
