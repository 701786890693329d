"""`lssl-edge evaluate`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any

from typer import Argument, Context, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import check_output
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.options import Json, Labels, Pairs, Provider, Seed, Threads, option
from lssl_edge.cli.output import print_json, print_table, progress_bars, remark, report_skipped, say
from lssl_edge.cli.train_options import TrainOptions

_DATA = "A folder of crops, a manifest or a feature file; with --truth, each camera's tracks."
_TRUTH = "True boxes in MOT format. Give it once for each file of tracks, in their order."
_WIDTH = 100


@with_option_groups
def evaluate(
    *,
    context: Context,
    data: Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)],
    model: Annotated[
        str | None, option("MODEL", "Test this model, or 'starter'.", "--model")
    ] = None,
    trials: Annotated[int | None, option("N", "How many random splits.", default="10")] = None,
    seed: Seed = 0,
    report: Annotated[Path | None, option("DIR", "Write report.html and CSV files here.")] = None,
    tracks_only: Annotated[
        bool, Option("--tracks-only", help="Train without identities across cameras.")
    ] = False,
    splits: Annotated[Path | None, option("FILE", "Your own splits: trial, person, split.")] = None,
    labels: Labels = None,
    pairs: Pairs = None,
    truth: Annotated[list[Path] | None, option("FILE", _TRUTH)] = None,
    choices: TrainOptions,
    threads: Threads = None,
    provider: Provider = None,
    json: Json = False,
) -> None:
    """Measure how well unseen people are matched.

    Trains on one part of DATA and scores the exported graph on the rest; or tests --model on all
    of it. Several methods, joined by commas, are compared on the same splits. With --truth, scores
    the files that 'watch --tracks' wrote.
    """
    if truth:
        if given := _given(context, but=("data", "truth", "json")):
            raise InputError(f"--truth scores finished tracks. Leave {given[0].opts[0]} out.")
        _score_tracks(data, truth, json)
        return
    for path in data:
        if path.suffix.lower() == ".onnx" or (str(path) == "starter" and not path.exists()):
            raise InputError(f"{path}: is a model. To test it, give it as --model {path}.")
    if len(data) > 1:
        raise InputError("give one data set, or --truth FILE for each file of tracks.")

    from lssl_edge.evaluation.report.page import PAGE, check_report

    options: dict[str, Any] = {}
    if model is None:
        options["methods"] = [name.strip().lower() for name in choices.method.split(",")]
        options["recipe"] = replace(choices, method=TrainOptions.method).recipe(seed)
    of_training = ("tracks_only", *vars(choices))
    for flag in _given(context) if model else ():
        if flag.name in of_training:
            raise InputError(f"--model is not trained again. Leave {flag.opts[0]} out.")
    if report:
        check_report(report)
        if splits and report.is_dir():
            check_output(report / "splits.csv", unlike=[splits])
    dataset = lssl_edge.load_dataset(*data, labels=labels, pairs=pairs)
    remark(dataset.describe())
    with progress_bars() as progress:
        outcome = lssl_edge.evaluate(
            dataset,
            model=model,
            trials=trials,
            seed=seed,
            tracks_only=tracks_only,
            splits=splits,
            threads=threads,
            provider=provider,
            progress=progress,
            **options,
        )
    for unreadable in outcome._plan.dataset.skipped[len(dataset.skipped) :]:
        report_skipped(unreadable)
    result = outcome.to_dict()
    if json:
        print_json(result)
    else:
        _print_result(result)
    if report:
        outcome.write_report(report)
        remark(f"Wrote {report / PAGE}")


def _given(context: Context, but: tuple[str, ...] = ()) -> list[Any]:
    """The options that the user has changed."""
    flags = (flag for flag in context.command.params if flag.name and flag.name not in but)
    return [flag for flag in flags if context.params[str(flag.name)] not in (flag.default, (), [])]


def _score_tracks(tracks: list[Path], truths: list[Path], json: bool) -> None:
    from lssl_edge.evaluation.tracks import score_track_files

    if len(tracks) != len(truths):
        raise InputError(
            f"the files of tracks and of truth number {len(tracks)} and {len(truths)}. Give one of "
            "each for each camera, in the same order: a.txt b.txt --truth a.gt.txt --truth b.gt.txt"
        )
    result = score_track_files(tracks, truths)
    if json:
        print_json(result)
        return
    rows = [(each["tracks"], each["truth"], each) for each in result["cameras"]]
    rows += [("all cameras", "", result)] * (len(rows) > 1)
    shares = ("idf1", "id_precision", "id_recall")
    print_table(
        ("tracks", "truth", "IDF1", "precision", "recall", "people counted", "true"),
        [
            [*names, *(f"{each[key]:.1f}" for key in shares), each["people"], each["true_people"]]
            for *names, each in rows
        ],
    )
    say(
        "\nIn per cent. Precision is the share of the tracks' boxes that have the right place and "
        "person,\nrecall is the share of true boxes found so, and IDF1 is their harmonic mean."
    )
    for note in result["notes"]:
        say(f"note: {note}")


def _print_result(result: dict[str, Any]) -> None:
    from lssl_edge.evaluation.summary import difference_table, figure_table, headline, plain_table

    wrapped = partial(fill, width=_WIDTH, break_on_hyphens=False, break_long_words=False)
    if result["comparison"]:
        say(wrapped(f"{result['comparison']} The verdict is on {result['method']}."))
    say(f"{result['verdict']['title']}.\n{wrapped(result['verdict']['text'])}")
    for warning in result["warnings"]:
        say(wrapped(f"warning: {warning}"))
    _print_figures("", plain_table(result))
    _print_figures(f"\n{headline(result)}", figure_table(result))
    if result["differences"]:
        say("")
        _print_figures(*difference_table(result))
    for note in result["notes"][len(result["warnings"]) :]:
        say(f"note: {note}")


def _print_figures(caption: str, table: list[list[str]]) -> None:
    say(caption)
    print_table(table[0], table[1:])
