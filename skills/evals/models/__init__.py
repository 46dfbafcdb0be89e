"""The tables of evaluations, overlaps and shared runs."""

from skills.evals.models.evaluations import Evaluation, Override, Side, Trial
from skills.evals.models.overlaps import Dismissal, Overlap, OverlapReport
from skills.evals.models.shares import Share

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
