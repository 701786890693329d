"""A report's charts, as SVG."""

import io

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from lssl_edge.evaluation.figures import EVIDENCE_LEVELS, FALSE_MATCH_RATES
from lssl_edge.evaluation.report.tables import Curves

# Okabe and Ito's palette, which people with any colour vision can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def cmc_chart(curves: dict[str, Curves], gallery: int) -> bytes:
    axes = _axes("Rank", "Probes matched by this rank (%)")
    for method, each in curves.items():
        shown = each.cmc[: max(gallery, 2)]
        axes.plot(np.arange(1, len(shown) + 1), shown, label=method, clip_on=False)
    axes.set(xlim=(1, len(shown)), ylim=(0, 100))
    axes.set_xticks([rank for rank in (1, 5, 10, 20, 30, 40, 50) if rank <= len(shown)])
    return _svg(axes, "lower right")


def roc_chart(curves: dict[str, Curves], pairs: int) -> bytes:
    """Drawn from the lowest rate that `pairs` of different people can show."""
    axes = _axes("Different people accepted (%)", "Same person accepted (%)")
    for method, each in curves.items():
        axes.semilogx(100 * FALSE_MATCH_RATES, each.true_matches, label=method)
    axes.set(xlim=(min(max(100 * FALSE_MATCH_RATES[0], 100 / pairs), 10), 100), ylim=(0, 101))
    axes.xaxis.set_major_formatter(_PLAIN)
    return _svg(axes, "lower right")


def distribution_chart(curves: Curves) -> bytes:
    axes = _axes("Evidence", "Pairs (%)")
    axes.stairs(curves.different, curves.edges, fill=True, alpha=0.6, color="#8a8f98")
    axes.stairs(curves.same, curves.edges, fill=True, alpha=0.6, color=_COLOURS[0])
    for patch, label in zip(axes.patches, ("different people", "same person"), strict=True):
        patch.set_label(label)
    axes.axvline(2, color="black", linestyle="--", linewidth=1, label="evidence 2")
    return _svg(axes, "best")


def promise_chart(curves: dict[str, Curves]) -> bytes:
    axes = _axes("Evidence", "Different people who reach it (%)")
    promised = 100 * 10**-EVIDENCE_LEVELS
    for (method, each), colour in zip(curves.items(), _COLOURS, strict=False):
        mean, lowest, highest = each.false_matches
        axes.semilogy(EVIDENCE_LEVELS, np.where(mean > 0, mean, np.nan), ".-", label=method)
        floor = promised[-1] / 10
        band = np.maximum([lowest, highest], floor)
        axes.fill_between(EVIDENCE_LEVELS, band[0], band[1], color=colour, alpha=0.15, linewidth=0)
    axes.semilogy(EVIDENCE_LEVELS, promised, "--", color="black", linewidth=1, label="promised")
    axes.set(ylim=(promised[-1] / 10, 100))
    axes.yaxis.set_major_formatter(_PLAIN)
    return _svg(axes, "upper right")


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.6), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.set_prop_cycle(color=_COLOURS)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Axes, legend_at: str) -> bytes:
    # A label may be a file's name, which Matplotlib would hide for a "_" and typeset for a "$".
    parts = [part for part in (*axes.patches, *axes.lines) if part.get_label()]
    labels = [" " + str(part.get_label()).replace("$", r"\$") for part in parts]
    axes.legend(parts, labels, loc=legend_at, frameon=False)  # type: ignore[call-overload,unused-ignore]
    assert isinstance(axes.figure, Figure)
    content = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "report"}):  # the same figures give the same file
        axes.figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()
