"""Ends chat links along with sessions, and lets an erasure reach the copies of cards."""

from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "approvals.chat"

    def ready(self) -> None:
        from accounts.people import SESSION_ENDERS
        from approvals.chat import copies, links
        from audit.erasure import ERASERS

        SESSION_ENDERS.append(links.drop_with_sessions)
        ERASERS.extend([links.erase_links, copies.redraw_after])
