"""The tables of evaluations, overlaps and shared runs."""

from skills.evals.models.evaluations import Evaluation, Override, Share, Side, Trial
from skills.evals.models.overlaps import Dismissal, Overlap, OverlapReport

__all__ = [
    "Dismissal",
    "Evaluation",
    "Overlap",
    "OverlapReport",
    "Override",
    "Share",
    "Side",
    "Trial",
]
