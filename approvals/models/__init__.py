"""The tables of approvals."""

from approvals.models.approvals import Approval, Vote

__all__ = ["Approval", "Vote"]
