"""The tables of approvals."""

from approvals.models.approvals import Approval, Vote
from approvals.models.notifications import Channel, Notification, Occasion

__all__ = ["Approval", "Channel", "Notification", "Occasion", "Vote"]
