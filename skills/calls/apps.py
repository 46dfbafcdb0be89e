"""Plugs calls into the approvals and the log below them."""

from django.apps import AppConfig
from django.db.models import Q


class CallsConfig(AppConfig):
    name = "skills.calls"

    def ready(self) -> None:
        from approvals import questions
        from approvals.handlers import HANDLERS
        from approvals.lifecycle import UNSPENT
        from audit.erasure import ERASERS, KEEPERS, TRACERS
        from audit.index import DESCRIBERS
        from skills.calls import callbacks, erasure, event_facts, outcomes, totals
        from skills.calls.approvals import CallApprovals
        from skills.calls.backtests.reports import BacktestedPublications
        from skills.calls.standing import spot_checks
        from skills.catalog.releases import publication
        from skills.files.storage import erase_files

        HANDLERS["call"] = CallApprovals()
        HANDLERS["publication"] = BacktestedPublications()
        UNSPENT.append(Q(call__state="queued"))
        ERASERS.extend(
            [
                erase_files,
                erasure.erase_older_refusals,
                erasure.erase_calls,
                erasure.erase_keys,
                erasure.erase_reasons,
                spot_checks.erase_spot_checks,
            ]
        )
        questions.LISTENERS.append(callbacks.announce_question)
        outcomes.LISTENERS.extend([spot_checks.draw, callbacks.announce])
        publication.CHECKS.append(totals.uncounted_in_draft)
        publication.LISTENERS.append(totals.build_new_meters)
        DESCRIBERS.append(event_facts.describe)
        KEEPERS.append(erasure.open_calls)
        TRACERS.append(erasure.trace_calls)
