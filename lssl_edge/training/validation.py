"""Whether a gallery gives a better model than the one in use, on people whom neither has seen."""

from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.model.matcher import Matcher
from lssl_edge.training.gallery import Examples
from lssl_edge.training.recipe import Recipe

_LEAST_PEOPLE = 4  # Each half then has a stranger for everyone.
_MOST_HELD = 200  # people, who are enough for one trial to decide
_STANDARD_ERRORS = 2.0  # as for a step of tuning
_SHARPNESS = 2.0  # a stranger who is one deviation ahead is e² times as likely to be picked


@dataclass(frozen=True)
class Comparison:
    """`before` and `after` are the chance, in percent, of picking a held-out person's own crop."""

    is_better: bool
    reason: str
    held_out_people: int = 0
    before: float | None = None
    after: float | None = None


def validate(examples: Examples, current: Matcher, recipe: Recipe) -> Comparison:
    """Hold out the people who have come since `current` was fitted, and fit on all the others.

    They are held out in runs, since one visitor may have several numbers, close together.
    """
    everyone = {template.person for template in examples.templates}
    unseen = examples.unseen_by(current.info)
    people = sorted({template.person for template in unseen.templates})
    half = len(people) // 2
    chances: list[Floats] = [np.empty((2, 0))]
    runs = [people[-_MOST_HELD:]] if half >= _MOST_HELD else [people[:half], people[half:]]
    for run in map(set, runs if len(people) >= _LEAST_PEOPLE else ()):
        model = examples.among(everyone - run).fit(recipe, with_site=False)
        rival = Matcher(model.to_bytes(recipe.graph_input, int8=recipe.int8), threads=1)
        chances.append(_chances(unseen.among(run), current, rival))
    before, after = np.hstack(chances)
    if (count := len(before)) < _LEAST_PEOPLE:
        return Comparison(False, f"a fair test needs {_LEAST_PEOPLE} people whom it has not seen.")
    gains = after - before
    is_better = bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / count**0.5)
    old, new = (round(100 * float(each.mean()), 1) for each in (before, after))
    figures = f"{new}% against {old}%, on {count} held-out people."
    reason = f"it scores {figures}" if is_better else f"a new one is not clearly better: {figures}"
    return Comparison(is_better, reason, count, old, new)


def _chances(held: Examples, *matchers: Matcher) -> Floats:
    """`[matchers,people]`: how surely a person's crop picks another of theirs from all strangers'.

    That one is from another sighting, if they have any. Picking is soft, so that a few people can
    tell two models apart, and it is by deviations, so that calibration plays no part.
    """
    crops, owner = held.crops()
    person = np.array([template.person for template in held.templates])[owner]
    same = person[:, None] == person
    later = same & (owner[:, None] != owner)
    wanted = np.where(later.any(axis=1)[:, None], later, same & ~np.eye(len(same), dtype=bool))
    rows = [person == each for each in np.unique(person[wanted.any(axis=1)])]
    chances = []
    for matcher in matchers:
        vectors = matcher.embed(crops)
        evidence = (vectors.probe @ vectors.gallery.T).astype(np.float64)
        deviations = (evidence - evidence.max()) / max(evidence[~same].std(), 1e-9)
        odds = np.exp(np.maximum(_SHARPNESS * deviations, -700))
        picked = odds / (odds + (odds * ~same).sum(axis=1, keepdims=True))
        chances.append([picked[own][wanted[own]].mean() for own in rows])
    return np.array(chances)
