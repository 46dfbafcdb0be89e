"""Plugs the withdrawal of work into changes of people."""

from django.apps import AppConfig


class LeaversConfig(AppConfig):
    name = "skills.leavers"

    def ready(self) -> None:
        from accounts.people import WITHDRAWERS
        from skills.leavers.withdrawals import withdraw_for

        WITHDRAWERS.append(withdraw_for)
