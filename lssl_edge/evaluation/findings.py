"""What an evaluation's figures come to, in sentences for the terminal and the report."""

from typing import Any

from scipy.special import stdtrit

from lssl_edge.evaluation.figures import LABELS, Trial, paired_difference
from lssl_edge.model.evidence import MATCH_FALSE_ACCEPT

_KEPT_WITHIN = 2  # A measured rate may be this many times the promised one.
_ENOUGH_PAIRS = 500  # Evidence 2 then promises five false matches.
_CLEAR_LEAD = 0.975  # a quantile of Student's t: two standard errors, and more for few trials


def verdict(result: dict[str, Any], trials: list[Trial], on_training_data: bool) -> tuple[str, str]:
    """Whether the first method's strangers match as seldom as `evidence` promises.

    Gives `kept`, `strict`, `broken` or `unknown`, and a sentence.
    """
    if on_training_data:
        return "unknown", "A model's training data cannot show how far to trust it."
    counts = [trial.separation.different_pairs for trial in trials if trial.separation]
    # Folds have pairs of their own, while other trials draw on the same ones.
    pairs = sum(counts) if "accuracy" in result else max(counts, default=0)
    if pairs < _ENOUGH_PAIRS or "false_matches_at_2" not in result:
        return (
            "unknown",
            "There are too few pairs to tell whether strangers match as seldom as promised. "
            "Test on more people.",
        )
    share = result["false_matches_at_2"]
    measured = f"{share:.2f}% of pairs of different people reach evidence 2, where 1% is promised"
    named = result.get("strangers_named_by_rule", 0)
    remedy = "Train on more people from this site, or lower --false-accept."
    if share > _KEPT_WITHIN:
        return "broken", f"Strangers match too often: {measured}. {remedy}"
    if named > _KEPT_WITHIN * 100 * MATCH_FALSE_ACCEPT:
        return (
            "broken",
            f"Strangers match too often: {named:.1f}% of their samples get a name, where "
            f"{MATCH_FALSE_ACCEPT:.0%} is promised. {remedy}",
        )
    if share < 1 / _KEPT_WITHIN:
        return (
            "strict",
            f"The model is too cautious on this data: {measured}. So it misses matches that a "
            "higher --false-accept would find.",
        )
    return "kept", f"The promise is kept on this data, to a factor of two: {measured}."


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


def findings(result: dict[str, Any]) -> list[str]:
    """What a user of the first method will get; the plainest first."""
    found = []
    if "named_by_rule" in result:
        # The rule can pass the best case, but only by naming more strangers than that may.
        best_case = (
            f"If 1% of those may get one, the best case is {result['named_at_1']:.1f}%, at a "
            "threshold chosen in hindsight."
            if result["named_at_1"] >= result["named_by_rule"]
            else f"Held to 1% of those in hindsight, it would name {result['named_at_1']:.1f}%."
        )
        found.append(
            f"With {result['enrolled']} people enrolled and strangers about, 'match' names "
            f"{result['named_by_rule']:.1f}% of their samples rightly at its default "
            f"--false-accept {MATCH_FALSE_ACCEPT}, and gives a name to "
            f"{result['strangers_named_by_rule']:.1f}% of strangers' samples. {best_case}"
        )
    if "rank1" in result:
        found.append(
            f"In a search among {result['gallery']:,} samples, the right person comes first "
            f"{result['rank1']:.1f}% of the time, and in the first five {result['rank5']:.1f}%."
        )
    if "timed" in result:
        found.append(
            "When the cameras and times count as well as looks, the right person comes first "
            f"{result['timed']['rank1']:.1f}% of the time."
        )
    if "accuracy" in result:
        found.append(
            f"{result['accuracy']:.1f}% of pairs are decided rightly, at a threshold that was "
            "chosen on the other folds."
        )
    return found
