"""The result of an evaluation, as numbers and as JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lssl_edge.base.files import PathLike
from lssl_edge.evaluation.figures import Trial, by_figure, paired_difference, spread
from lssl_edge.evaluation.findings import verdict, winner
from lssl_edge.evaluation.protocols import Plan
from lssl_edge.model.metadata import STARTER


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. Every figure is in per cent."""

    protocol: str
    """`half split`, `fixed split`, `given splits`, `all people` or `verification`."""
    notes: tuple[str, ...]
    """What to bear in mind when reading the figures."""
    _plan: Plan
    _trials: dict[str, list[Trial]]
    _starter: list[Trial] | None = None
    _model: dict[str, str] | None = None

    @property
    def figures(self) -> dict[str, float]:
        """The first method's means over the trials: `rank1`, `map`, `accuracy` and so on."""
        first = next(iter(self._trials.values()))
        return {key: float(np.mean(values)) for key, values in by_figure(first).items()}

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `lssl-edge evaluate --json` prints it."""
        values = {name: by_figure(trials) for name, trials in self._trials.items()}
        first, *others = values
        searches = [trial.searches for trial in self._trials[first] if trial.searches]
        extras: dict[str, Any] = {
            key: round(float(np.mean([getattr(one, key) for one in searches])))
            for key in ("probes", "gallery")
            if searches
        }
        if "accuracy" in values[first]:
            extras["standard_error"] = spread(values[first]["accuracy"])["standard_error"]
        if named := self._trials[first][0].named:
            extras["enrolled"] = named["enrolled"]
        figures = self.figures
        if "timed_rank1" in figures:
            extras["timed"] = {key: figures.pop(f"timed_{key}") for key in ("rank1", "map")}
        result = {
            "protocol": self.protocol,
            "trials": len(self._plan.splits),
            "method": first,
            **figures,
            **extras,
            "model": self._model,
            "methods": {name: _spreads(trials) for name, trials in self._trials.items()},
            "starter": _spreads(self._starter) if self._starter else None,
            "differences": {
                name: {
                    key: paired_difference(each, values[first][key])
                    for key, each in values[name].items()
                    if key in values[first]
                }
                for name in others
            },
            "data": self._plan.dataset.summary(),
            "notes": list(self.notes),
            "warnings": list(self._plan.warnings),
        }
        judged = verdict(result, self._trials[first], self._plan)
        return result | {"verdict": judged._asdict(), "comparison": winner(result)}

    def write_report(self, folder: PathLike) -> None:
        """Write `report.html`, which needs no other file, and its figures as CSV, into `folder`."""
        from lssl_edge.evaluation.report.page import write_report

        trials = self._trials | ({STARTER: self._starter} if self._starter else {})
        write_report(folder, self.to_dict(), self._plan.dataset, self._plan.splits, trials)

    def __repr__(self) -> str:
        figures = ", ".join(f"{key}={value:.2f}" for key, value in self.figures.items())
        return f"Evaluation({self.protocol}: {figures})"


def _spreads(trials: list[Trial]) -> dict[str, Any]:
    return {key: spread(each) | {"trials": each} for key, each in by_figure(trials).items()}
