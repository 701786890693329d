"""One self-contained HTML page that tells whether to trust a model, and its figures as CSV."""

from base64 import b64encode
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike, atomic_output, check_output
from lssl_edge.datasets import Dataset
from lssl_edge.evaluation.figures import Trial
from lssl_edge.evaluation.report import tables
from lssl_edge.evaluation.report.examples import pair_examples, sample_of
from lssl_edge.evaluation.splits import Split
from lssl_edge.evaluation.summary import (
    difference_table,
    figure_table,
    headline,
    plain_table,
    shown_name,
)

PAGE = "report.html"

_CAMERAS_IN_A_GRID = 16


def check_report(folder: PathLike) -> None:
    """Refuse a report that could not be written, before any long work is spent on it."""
    if missing := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise LsslEdgeError(
            f"a report needs {' and '.join(missing)}. Run: pip install {' '.join(missing)}"
        )
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing}: is a file. Give a folder for the report.")
    check_output(existing / PAGE)


def write_report(
    folder: PathLike,
    result: dict[str, Any],
    dataset: Dataset,
    splits: list[Split],
    trials: dict[str, list[Trial]],
) -> None:
    """`result` is `Evaluation.to_dict()`, and `trials` are each method's and `starter`'s."""
    check_report(folder)
    curves = {name: tables.Curves.of(each) for name, each in trials.items()}
    sheets = tables.figure_tables(result) | tables.curve_tables(curves)
    sheets["cameras"] = tables.camera_table(trials, dataset)
    drawn = result["protocol"] == "half split"
    sheets["splits"] = tables.split_table(splits if drawn else [], dataset)
    page = _page(result, dataset, trials[result["method"]][0], curves, sheets["cameras"])
    # A table with no rows is written too, so that none is left over from an earlier report.
    files = {f"{name}.csv": tables.as_csv(rows) for name, rows in sheets.items()}
    files[PAGE] = page.encode(errors="replace")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in files:
        check_output(Path(folder, name), unlike=dataset.tables)
    with ExitStack() as outputs:
        for name, content in files.items():
            outputs.enter_context(atomic_output(Path(folder, name))).write_bytes(content)


def _page(
    result: dict[str, Any],
    dataset: Dataset,
    first: Trial,
    curves: dict[str, tables.Curves],
    cameras: tables.Rows,
) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("lssl_edge.evaluation.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    grids = {
        shown_name(result, method): _camera_grid([row[1:] for row in cameras if row[0] == method])
        for method in curves
    }
    curves = {shown_name(result, method): each for method, each in curves.items()}
    return environment.get_template("report.html.jinja").render(
        dataset=dataset,
        result=result,
        title=", ".join(shown_name(result, method) for method in result["methods"]),
        first=shown_name(result, result["method"]),
        plain=plain_table(result),
        headline=headline(result),
        figures=figure_table(result),
        differences=difference_table(result) if result["differences"] else None,
        charts=_charts(result, curves, first),
        camera_grids=grids if len(cameras) > 1 else {},
        searches={"Best": found.best, "Worst": found.worst} if (found := first.searches) else {},
        sample_of=partial(sample_of, dataset),
        pairs=pair_examples(first, dataset),
    )


def _charts(
    result: dict[str, Any], curves: dict[str, tables.Curves], first: Trial
) -> list[tuple[str, str, bytes]]:
    """Each chart's title, how to read it, and its SVG."""
    from lssl_edge.evaluation.report import charts

    drawn = []
    if "gallery" in result:
        reading = "How far down its ranking a probe finds the right person."
        drawn.append(
            ("Matches by rank (CMC)", reading, charts.cmc_chart(curves, result["gallery"]))
        )
    if first.separation:
        reading = "What one threshold accepts, over single pairs."
        drawn.append(
            (
                "Right against false matches (ROC)",
                reading,
                charts.roc_chart(curves, first.separation.different_pairs),
            )
        )
        reading = "Above the dashed line, more strangers match than promised."
        reading += " Bands span the trials." * (result["trials"] > 1)
        drawn.append(("Promised and measured false matches", reading, charts.promise_chart(curves)))
        reading = "Where the two overlap, no threshold can tell them apart."
        for name, each in list(curves.items())[: len(result["methods"])]:
            drawn.append((f"Evidence of pairs: {name}", reading, charts.distribution_chart(each)))
    return drawn


def _camera_grid(rows: tables.Rows) -> tables.Rows:
    names = sorted({name for row in rows for name in row[:2]}, key=lambda name: (len(name), name))
    rank1 = {(here, there): f"{share:.1f}" for here, there, _, share in rows}
    if len(names) > _CAMERAS_IN_A_GRID:
        return [["probe", "gallery", "rank-1"], *([*key, rank1[key]] for key in rank1)]
    grid = [[here, *(rank1.get((here, there), "") for there in names)] for here in names]
    return [["", *names], *grid]
