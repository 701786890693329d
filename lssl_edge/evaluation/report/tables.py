"""The numbers behind a report, as tables with a header row."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.labels import Labels
from lssl_edge.base.text import as_text_cell
from lssl_edge.datasets import Dataset
from lssl_edge.evaluation.figures import EVIDENCE_LEVELS, FALSE_MATCH_RATES, Separation, Trial
from lssl_edge.evaluation.splits import Split, people_of
from lssl_edge.evaluation.summary import columns_of

Rows = list[list[Any]]
Trials = dict[str, list[Trial]]

_BINS = 60


@dataclass(frozen=True)
class Curves:
    """One method's means over the trials, in per cent. Empty where nothing was measured."""

    cmc: Floats
    true_matches: Floats
    """At each of `FALSE_MATCH_RATES`."""
    false_matches: Floats
    """`[3,levels]`: the mean, the lowest and the highest trial at each of `EVIDENCE_LEVELS`."""
    edges: Floats
    same: Floats
    different: Floats
    """With `same`, the share of pairs in each bin of evidence between `edges`."""

    @classmethod
    def of(cls, trials: list[Trial]) -> "Curves":
        cmcs = [trial.searches.cmc for trial in trials if trial.searches]
        cmc = 100 * np.mean(cmcs, axis=0) if cmcs else np.empty(0)
        pairs = [trial.separation for trial in trials if trial.separation]
        if not pairs:
            return cls(cmc, *np.empty((5, 0)))
        false = 100 * np.array([part.false_matches for part in pairs])
        return cls(
            cmc,
            100 * np.mean([part.true_match_rates for part in pairs], axis=0),
            np.array([false.mean(axis=0), false.min(axis=0), false.max(axis=0)]),
            *_histograms(pairs),
        )


def _histograms(pairs: list[Separation]) -> tuple[Floats, Floats, Floats]:
    same = np.concatenate([part.same_evidence for part in pairs]).astype(np.float64)
    different = np.concatenate([part.different_evidence for part in pairs]).astype(np.float64)
    low, high = np.percentile(np.concatenate([same, different]), [0.05, 99.95])
    edges = np.linspace(low, max(high, low + 0.01), _BINS + 1)
    shares = [
        100 * np.histogram(kind.clip(edges[0], edges[-1]), edges)[0] / len(kind)
        for kind in (same, different)
    ]
    return edges, shares[0], shares[1]


def curve_tables(curves: dict[str, Curves]) -> dict[str, Rows]:
    tables: dict[str, Rows] = {
        "cmc": [["method", "rank", "matched_percent"]],
        "roc": [["method", "false_match_percent", "true_match_percent"]],
        "false_matches": [
            ["method", "evidence", "promised_percent", "measured_percent", "lowest", "highest"]
        ],
        "distributions": [
            ["method", "evidence_from", "evidence_to", "same_percent", "different_percent"]
        ],
    }
    for method, each in curves.items():
        columns: dict[str, list[Any]] = {
            "cmc": [range(1, len(each.cmc) + 1), each.cmc],
            "roc": [100 * FALSE_MATCH_RATES, each.true_matches],
            "false_matches": [EVIDENCE_LEVELS, 100 * 10**-EVIDENCE_LEVELS, *each.false_matches],
            "distributions": [each.edges[:-1], each.edges[1:], each.same, each.different],
        }
        for name, rows in tables.items():
            if name == "cmc" or len(each.edges):
                rows += [[method, *row] for row in zip(*columns[name], strict=True)]
    return tables


def figure_tables(result: dict[str, Any]) -> dict[str, Rows]:
    """From `Evaluation.to_dict()`."""
    spread = ["mean", "std", "standard_error", "min", "max"]
    tables: dict[str, Rows] = {
        "figures": [["method", "figure", *spread]],
        "trials": [["method", "figure", "trial", "percent"]],
        "differences": [["method", "minus", "figure", *spread, "higher", "lower"]],
    }
    for method, figures in columns_of(result).items():
        for key, figure in figures.items():
            tables["figures"].append([method, key, *map(figure.get, spread)])
            tables["trials"] += [[method, key, *row] for row in enumerate(figure["trials"], 1)]
    for method, figures in result["differences"].items():
        for key, gap in figures.items():
            values = map(gap.get, [*spread, "higher", "lower"])
            tables["differences"].append([method, result["method"], key, *values])
    return tables


def camera_table(trials: Trials, dataset: Dataset) -> Rows:
    rows: Rows = [["method", "probe_camera", "gallery_camera", "probes", "rank1"]]
    for method, each in trials.items():
        totals: dict[tuple[int, int], Floats] = defaultdict(lambda: np.zeros(2))
        for searches in filter(None, (trial.searches for trial in each)):
            for cameras, counts in searches.cameras.items():
                totals[cameras] += counts
        for cameras, (probes, first) in sorted(totals.items()):
            names = [people_of(dataset).camera_names[camera] or "unnamed" for camera in cameras]
            rows.append([method, *names, int(probes), 100 * first / probes])
    return rows


def split_table(splits: Iterable[Split], dataset: Dataset) -> Rows:
    """Who trained and who was tested, as `--splits` reads it."""
    rows: Rows = [["trial", "person", "split"]]
    if isinstance(dataset.labels, Labels):
        for trial, split in enumerate(splits, 1):
            for side, part in (("train", split.training), ("test", split.probes)):
                people = np.unique(dataset.labels.person[part])
                rows += [[trial, dataset.person_names[person], side] for person in people]
    return rows


def as_csv(rows: Rows) -> bytes:
    """Beyond ASCII, it starts with the mark by which Excel recognises UTF-8."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([list(map(_cell, row)) for row in rows])
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig", "replace")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text_cell(value)
    return f"{value:.6g}" if isinstance(value, float | np.floating) else value
