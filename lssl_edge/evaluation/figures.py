"""What the trials measured, and its means, spreads and paired differences."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.learn.metrics import Ranking

CMC_RANKS = 50
RANKS = (1, 5, 10, 20)
EVIDENCE_LEVELS = np.arange(2, 17) / 4
FALSE_MATCH_RATES = np.concatenate([np.logspace(-4, -1, 46), np.linspace(0.11, 1, 90)])

LABELS = {
    **{f"rank{rank}": f"rank-{rank}" for rank in RANKS},
    "map": "mAP",
    "timed_rank1": "rank-1 with times",
    "timed_map": "mAP with times",
    "accuracy": "accuracy",
    "eer": "equal error rate",
    "auc": "area under ROC",
    "named_by_rule": "named by match",
    "strangers_named_by_rule": "strangers named by match (promised 1)",
    "named_at_1": "best case: named at 1% false accepts",
    "named_at_10": "best case: named at 10% false accepts",
    "missed_at_2": "missed matches at evidence 2",
    "false_matches_at_2": "false matches at evidence 2 (promised 1)",
    "false_matches_at_3": "false matches at evidence 3 (promised 0.1)",
}
"""Every figure's key and its name for people, in the order in which they are shown."""


class Example(NamedTuple):
    """Rows of the data set: a probe, its best right match, and what the ranking began with."""

    probe: int
    match: int
    rank: int
    score: float
    found: tuple[int, ...]


@dataclass(frozen=True)
class Searches:
    """One trial's rankings. Shares are between 0 and 1."""

    cmc: Floats
    mean_average_precision: float
    probes: int
    gallery: float
    """The mean number of rows searched."""
    cameras: dict[tuple[int, int], Ints]
    """For a probe's and a gallery's camera: the probes, and those matched first."""
    best: list[Example]
    worst: list[Example]
    timed: Ranking | None
    """The same searches with the site model's help, if times are known."""


@dataclass(frozen=True)
class Separation:
    """One trial's pairs. Shares are between 0 and 1."""

    area: float
    equal_error_rate: float
    true_match_rates: Floats
    """At each of `FALSE_MATCH_RATES`."""
    false_matches: Floats
    """The share of the `different_pairs` that reach each of `EVIDENCE_LEVELS`."""
    different_pairs: int
    same_evidence: Floats
    different_evidence: Floats


@dataclass(frozen=True)
class Trial:
    """One model on one split. A part that the protocol or the data does not allow is None."""

    separation: Separation | None
    searches: Searches | None = None
    named: dict[str, float] = field(default_factory=dict)
    """What `open_set` gives."""
    accuracy: float | None = None
    pair_evidence: tuple[Ints, Floats] | None = None
    """The numbers of the listed pairs that were tested, and their evidence."""

    def figures(self) -> dict[str, float]:
        """In per cent."""
        shares = dict(self.named)
        if self.searches:
            shares |= {f"rank{rank}": self.searches.cmc[rank - 1] for rank in RANKS}
            shares["map"] = self.searches.mean_average_precision
            if timed := self.searches.timed:
                shares["timed_rank1"] = timed.cmc(1)[0]
                shares["timed_map"] = timed.mean_average_precision()
        if self.accuracy is not None:
            shares["accuracy"] = self.accuracy
        if self.separation:
            shares |= {"eer": self.separation.equal_error_rate, "auc": self.separation.area}
            shares["missed_at_2"] = (self.separation.same_evidence < 2).mean()
            rates = dict(zip(EVIDENCE_LEVELS, self.separation.false_matches, strict=True))
            shares |= {f"false_matches_at_{level}": rates[level] for level in (2, 3)}
        return {key: 100 * float(shares[key]) for key in LABELS if key in shares}


def by_figure(trials: list[Trial]) -> dict[str, list[float]]:
    """Each figure that all trials have, with its value in each."""
    rows = [trial.figures() for trial in trials]
    return {key: [row[key] for row in rows] for key in rows[0] if all(key in row for row in rows)}


def spread(values: list[float]) -> dict[str, float | None]:
    """The mean and how trials differ around it. One trial has no deviation."""
    std = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {
        "mean": float(np.mean(values)),
        "std": std,
        "standard_error": None if std is None else std / len(values) ** 0.5,
        "min": min(values),
        "max": max(values),
    }


def paired_difference(values: list[float], baseline: list[float]) -> dict[str, Any]:
    """`values` less `baseline`, trial by trial, which cancels the luck of each split."""
    gaps = np.subtract(values, baseline)
    return spread(gaps.tolist()) | {"higher": int((gaps > 0).sum()), "lower": int((gaps < 0).sum())}
