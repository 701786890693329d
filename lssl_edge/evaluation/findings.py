"""What an evaluation's figures come to, in sentences for the terminal and the report."""

from typing import Any, NamedTuple

from scipy.special import stdtrit

from lssl_edge.evaluation.figures import LABELS, Trial, paired_difference
from lssl_edge.evaluation.protocols import Plan
from lssl_edge.model.evidence import MATCH_FALSE_ACCEPT
from lssl_edge.model.metadata import STARTER

_KEPT_WITHIN = 2  # A measured rate may be this many times the promised one.
_MENDABLE_WITHIN = 5  # Up to this many times, 0.7 more evidence would keep the promise.
_ENOUGH_PAIRS = 500  # Evidence 2 then promises five false matches.
_CLEAR_LEAD = 0.975  # a quantile of Student's t: two standard errors, and more for few trials
_CLEAR_GAP = 1.645  # standard errors: luck gives a lead as large 1 time in 20
_GUESSING_EER = 35  # Guessing gives 50, and starter 17 on VIPeR.


class Verdict(NamedTuple):
    """docs/evaluation.md lists the grades and outcomes."""

    grade: str
    outcome: str
    title: str
    text: str


def verdict(result: dict[str, Any], trials: list[Trial], plan: Plan) -> Verdict:
    """Whether the first method beats `starter`, and matches strangers as seldom as it promises."""
    if plan.on_training_data:
        text = "A model does far better on its training data than on new people."
        return Verdict("unknown", "unknown", "No verdict: it was trained on this data", text)
    outcome, promise = _promise(result, trials)
    lead, finds = _lead_over_starter(result, plan.cases())
    text = f"{finds} {promise}"
    check = f"{finds} Check that the training labels are right, and are from these cameras."
    if outcome != "unknown" and result["eer"] > _GUESSING_EER:
        return Verdict("bad", "poor", "Bad: little better than guessing", check)
    if outcome == "broken":
        worst = max(result["false_matches_at_2"], result.get("strangers_named_by_rule", 0))
        if worst <= _MENDABLE_WITHIN and lead is not None and lead > _CLEAR_GAP:
            title = "Doubtful: better than starter, but strangers match too often"
            return Verdict("doubtful", outcome, title, text)
        return Verdict("bad", outcome, "Bad: strangers match too often", f"{promise} {finds}")
    if result["method"] == STARTER:
        return Verdict(
            "doubtful", outcome, "Untrained: this is what your own model must beat", text
        )
    if lead is not None and lead < -_CLEAR_GAP:
        return Verdict("bad", "poor", "Bad: worse than the untrained starter", check)
    if lead is not None and lead <= _CLEAR_GAP:
        title = "Doubtful: not clearly better than the untrained starter"
        return Verdict("doubtful", outcome, title, check if lead < 0 else text)
    if outcome == "unknown" and lead is None:
        return Verdict("unknown", outcome, "No verdict: too few pairs", text)
    if outcome == "unknown":
        return Verdict("doubtful", outcome, "Doubtful: better than starter, on few pairs", text)
    title = "strangers seldom match" if lead is None else "better than the untrained starter"
    return Verdict(
        "good", outcome, f"Good: {title}" + ", but cautious" * (outcome == "strict"), text
    )


def _lead_over_starter(result: dict[str, Any], cases: int) -> tuple[float | None, str]:
    """In standard errors of two shares of `cases`, since further trials add no further people."""
    key = "accuracy" if "accuracy" in result else "rank1"
    own = result[key]
    said = (
        f"It decides {own:.1f}% of pairs rightly"
        if key == "accuracy"
        else f"It puts the right person first {own:.1f}% of the time"
    )
    if not result["starter"]:
        return None, f"{said}."
    other = result["starter"][key]["mean"]
    error = ((own * (100 - own) + other * (100 - other)) / cases) ** 0.5
    return (own - other) / max(error, 1e-9), f"{said}, and starter {other:.1f}%."


def _promise(result: dict[str, Any], trials: list[Trial]) -> tuple[str, str]:
    """`kept`, `strict`, `broken` or `unknown`, and what that means for strangers and for misses."""
    counts = [trial.separation.different_pairs for trial in trials if trial.separation]
    # Folds have pairs of their own, while other trials draw on the same ones.
    pairs = sum(counts) if "accuracy" in result else max(counts, default=0)
    if pairs < _ENOUGH_PAIRS or "false_matches_at_2" not in result:
        return "unknown", "There are too few pairs to tell how often strangers match. Add people."
    share, named = result["false_matches_at_2"], result.get("strangers_named_by_rule")
    of_pairs = f"{share:.2f}% of pairs of different people reach evidence 2, where 1% is promised"
    if named is None:
        said = f"{of_pairs}, and {result['missed_at_2']:.1f}% of true pairs are missed."
    else:
        missed = 100 - result["named_by_rule"]
        said = (
            f"'match' gives a name to {named:.1f}% of strangers, where {MATCH_FALSE_ACCEPT:.0%} is "
            f"promised, and misses enrolled people {missed:.1f}% of the time."
        )
    remedy = "Train on more people from this site, or lower --false-accept."
    if (named or 0) > _KEPT_WITHIN * 100 * MATCH_FALSE_ACCEPT:
        return "broken", f"{said} {remedy}"
    if share > _KEPT_WITHIN:
        return "broken", f"{of_pairs}. {remedy}"
    if share < 1 / _KEPT_WITHIN:
        return "strict", f"{said} A higher --false-accept would miss fewer."
    return "kept", said


def winner(result: dict[str, Any]) -> str | None:
    """Which of several methods did best, and whether the trials bear that out."""
    key = "accuracy" if "accuracy" in result else "rank1"
    figures = {name: each[key] for name, each in result["methods"].items()}
    if len(figures) < 2:
        return None
    best, second, *_ = sorted(figures, key=lambda name: -figures[name]["mean"])
    lead = paired_difference(figures[best]["trials"], figures[second]["trials"])
    gap = f"{LABELS[key]} {figures[best]['mean']:.1f}% against {figures[second]['mean']:.1f}%"
    if lead["standard_error"] is None and lead["mean"] > 0:
        return f"{best} is ahead of {second} in the one trial: {gap}."
    unit = "folds" if key == "accuracy" else "trials"
    luck = stdtrit(max(result["trials"] - 1, 1), _CLEAR_LEAD) * (lead["standard_error"] or 0)
    if lead["mean"] <= luck:
        return f"No method wins. {best} and {second} are within the luck of the split: {gap}."
    ahead = f"ahead in {lead['higher']} of {result['trials']} {unit}"
    return f"{best} wins: {gap} for {second}, and {ahead}."
