"""An evaluation's figures as a headline and tables, for the terminal and the report."""

from pathlib import Path
from typing import Any

from lssl_edge.evaluation.figures import LABELS
from lssl_edge.model.metadata import STARTER


def shown_name(result: dict[str, Any], method: str) -> str:
    """What people call a method of `Evaluation.to_dict()`: a finished model goes by its file."""
    return Path(result["model"]["file"]).name if result["model"] and method != STARTER else method


def columns_of(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each method's figures, and then `starter`'s."""
    return dict(result["methods"]) | ({STARTER: result["starter"]} if result["starter"] else {})


def plain_table(result: dict[str, Any]) -> list[list[str]]:
    """A header, and what a user will get, in plain words."""
    columns = columns_of(result)
    rows = [["", *(shown_name(result, method) for method in columns)]]

    def add(key: str, words: str, rest: bool = False) -> None:
        if all(key in figures for figures in columns.values()):
            shares = (figures[key]["mean"] for figures in columns.values())
            rows.append([words, *(f"{100 - each if rest else each:.1f}%" for each in shares)])

    add("rank1", f"The right person comes first, among {result.get('gallery', 0):,}")
    add("timed_rank1", "The same, when cameras and times count too")
    add("accuracy", "Pairs that are decided rightly")
    if "enrolled" in result:
        add("named_by_rule", f"Named rightly by 'match', with {result['enrolled']} enrolled")
        add("named_by_rule", "Missed: no name, or a wrong one", rest=True)
        add("strangers_named_by_rule", "Strangers who get a name (1% is promised)")
    else:
        add("missed_at_2", "True pairs that are missed at evidence 2")
        add("false_matches_at_2", "Strangers' pairs that reach it (1% is promised)")
    return rows


def headline(result: dict[str, Any]) -> str:
    """One sentence on the protocol of `Evaluation.to_dict()`, and on what ± means."""
    count, verifying = result["trials"], result["protocol"] == "verification"
    text = f"{result['protocol'].capitalize()}, {count} {'fold' if verifying else 'trial'}"
    text += "s" * (count > 1)
    if "probes" in result:
        text += f": {result['probes']:,} probes, each sought among {result['gallery']:,}"
    varies = "the standard error" if verifying else "the standard deviation between trials"
    return f"{text}. In per cent" + (f", ± {varies}." if count > 1 else ".")


def figure_table(result: dict[str, Any]) -> list[list[str]]:
    """A header, then a row for each figure, with a column for each method and `starter`."""
    varies = "standard_error" if result["protocol"] == "verification" else "std"
    named = {shown_name(result, method): each for method, each in columns_of(result).items()}
    return _table(named, varies, "")


def difference_table(result: dict[str, Any]) -> tuple[str, list[list[str]]]:
    """A caption, and the same table of each other method's gap to the first."""
    caption = f"Each method's lead over {result['method']} on the same splits, in points"
    caption += ", ± the standard error." if result["trials"] > 1 else "."
    return caption, _table(result["differences"], "standard_error", "+")


def _table(columns: dict[str, dict[str, Any]], varies: str, sign: str) -> list[list[str]]:
    rows = [["", *columns]]
    for key, label in LABELS.items():
        if any(key in figures for figures in columns.values()):
            digits = {"false_matches_at_2": 2, "false_matches_at_3": 3}.get(key, 1)
            style = f"{sign}.{digits}f"
            rows.append(
                [label, *(_cell(each.get(key), varies, style) for each in columns.values())]
            )
    return rows


def _cell(figure: dict[str, Any] | None, varies: str, style: str) -> str:
    if figure is None:
        return ""
    around = "" if figure[varies] is None else f" ± {figure[varies]:{style.lstrip('+')}}"
    return f"{figure['mean']:{style}}{around}"
