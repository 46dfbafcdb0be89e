"""What the tests of the Python client share."""

import os
import sys
from pathlib import Path

import pytest
from django.conf import settings

from skills.calls.models import Call, State
from tests.support.instance import wait_for
from tests.support.servers import Answer

EXAMPLES = settings.BASE_DIR / "clients/python/examples"
LOST = Answer(status=None)
GIVE_CREDIT = {
    "kind": "skill",
    "name": "give_credit",
    "description": "Adds store credit to a customer's account.",
    "risk": "high",
    "parameters": {
        "properties": {
            "customer": {"type": "string"},
            "amount": {"type": "number", "maximum": 500},
            "note": {"type": "string"},
        },
        "required": ["customer", "amount"],
    },
    "errors": {"closed_account": "The customer has left."},
    "approval": {"reviewers": "finance", "may_lower": ["amount"]},
    "action": {"caller": {}},
}
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}


def agents_python():
    """The interpreter that has the agent frameworks, and no Django."""
    python = Path(sys.prefix) / "agents/bin/python"
    if not python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run `make install` first.")
    return python


def waiting(count=1):
    """The calls that wait for a reviewer, once there are this many, as `decide` takes them."""
    calls = Call.objects.filter(state=State.WAITING).order_by("created_at")
    wait_for(lambda: calls.count() >= count, "the calls to be proposed")
    return [{"call_id": it.id, "approval_id": it.approval_id, **it.arguments} for it in calls.all()]
