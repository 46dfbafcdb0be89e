"""Running backtests, and making a history of calls."""

import json
from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from countersign.ids import new_id
from skills.calls.backtests.tasks import run_backtest
from skills.calls.models import Backtest, Call
from tests.support.calls import approved

TIMES = {
    "calls_call": ["created_at", "sent_at", "finished_at"],
    "calls_tallyentry": ["until"],
    "approvals_approval": ["created_at", "closed_at"],
    "catalog_standingapproval": ["revoked_at"],
    "audit_event": ["time"],
}


def backtest(*options, skill="issue_refund"):
    printed = StringIO()
    call_command("backtest", skill, *options, stdout=printed)
    return json.loads(printed.getvalue()) if "--json" in options else printed.getvalue()


def changes(*options):
    """The number of undecidable calls, and each changed call's id with its two fates."""
    result = backtest("--json", *options)
    changed = [(it["call_id"], it["before"], it["after"]) for it in result["changed"]]
    return result["undecidable"], changed


def run_queued():
    """Run the waiting backtests here, as a worker would."""
    for id in Backtest.objects.filter(state="queued").values_list("pk", flat=True):
        run_backtest(id)


def go_on(span):
    """As if this much time had passed, such as `25 hours`. No seal would verify afterwards."""
    with connection.cursor() as cursor:
        cursor.execute("SET session_replication_role = replica")
        for table, columns in TIMES.items():
            moves = ", ".join(f"{it} = {it} - %(span)s::interval" for it in columns)
            cursor.execute(f"UPDATE {table} SET {moves}", {"span": span})
        cursor.execute("RESET session_replication_role")


def approved_for_long(cast, amounts, **arguments):
    """Calls that a reviewer approved, one for each amount, spread over the last twelve days."""
    first = approved(cast, order_id=f"A-{Call.objects.count()}", amount=amounts[0], **arguments)
    call = Call.objects.get(pk=first["call_id"])
    approval, call.state, call.finished_at = call.approval, "succeeded", timezone.now()
    call.save()
    for place, amount in enumerate(amounts[1:]):
        approval.pk, approval._state.adding = new_id("appr"), True
        approval.save()
        call.pk, call.approval, call._state.adding = new_id("call"), approval, True
        call.created_at = timezone.now() - timedelta(days=place % 12 + 1)
        call.sent_at = call.finished_at = call.created_at
        call.arguments = call.arguments | {"amount": amount}
        call.summary = f"Refund ¥{amount} for order A-{place}"
        call.save()
