"""Protocols and reports."""

from lssl_edge.evaluation.outcome import Evaluation
from lssl_edge.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
