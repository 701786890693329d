import numpy as np
import pytest

from lssl_edge.learn.bias import HeldPairs, fit_weights


def trials(bias):
    """Each sample's first term, times `bias`, is added to all its scores. The second is noise."""
    rng = np.random.default_rng(0)
    same = np.kron(np.eye(50), 1 - np.eye(4)).astype(bool)
    different = ~same & ~np.eye(200, dtype=bool)
    for _ in range(4):
        terms, noise = rng.standard_normal((200, 2)), rng.standard_normal((200, 200))
        scores = (noise + noise.T) / 2**0.5 + 3 * same + bias * (terms[:, :1] + terms[:, 0])
        yield HeldPairs(scores, terms, same, different)


def test_a_samples_bias_is_recovered():
    assert fit_weights(list(trials(bias=0.5))) == pytest.approx([0.5, 0], abs=0.05)


def test_a_correction_that_does_not_help_other_folds_is_dropped():
    first, second, *_ = trials(bias=0.5)
    third, fourth, *_ = trials(bias=-0.5)
    assert fit_weights([first, second, third, fourth]) is None
