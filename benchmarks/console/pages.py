"""The pages to measure, each as the role that uses it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

from django.contrib.auth import user_logged_in
from django.db import connection
from django.test import Client
from django.urls import reverse

from accounts.models import Person
from accounts.roles import Role
from approvals.models import Approval
from audit.models import Event
from skills.calls.models import Call, Entrance, State

ADMIN, AUTHOR, AUDITOR = Role.ADMIN, Role.AUTHOR, Role.AUDITOR
REVIEWER, REQUESTER = Role.REVIEWER, Role.REQUESTER
LANGUAGES = ("en", "zh-hans")


class Page(NamedTuple):
    name: str
    role: Role
    url: str


class Visit(NamedTuple):
    queries: list[str]
    size: int  # of the page, in bytes


def lists() -> Iterator[Page]:
    """Every page of the menu that shows rows."""
    for role in Role:
        yield Page("Today", role, reverse("admin:index"))
    for name, role, route in (
        ("Sidebar counts", REVIEWER, "counts"),
        ("Approvals, waiting", REVIEWER, "approvals"),
        ("Approvals, waiting", REQUESTER, "approvals"),
        ("Approvals, decided", REVIEWER, "decided_approvals"),
        ("Approvals, decided", REQUESTER, "decided_approvals"),
        ("Unknown outcomes", REVIEWER, "unknown_outcomes"),
        ("Spot checks", REVIEWER, "spot_checks"),
        ("Standing approvals", REVIEWER, "standing_approvals"),
        ("Away", REVIEWER, "absences"),
        ("Keep or undo", REQUESTER, "keep_or_undo"),
        ("Needs attention", REQUESTER, "stuck_runs"),
        ("Memories", REQUESTER, "memories"),
        ("Ask an agent", REQUESTER, "ask"),
        ("Start a workflow", REQUESTER, "workflows"),
        ("Runs", REQUESTER, "runs"),
        ("Runs", AUDITOR, "runs"),
        ("Calls", REQUESTER, "calls"),
        ("Calls", REVIEWER, "calls"),
        ("Calls", AUDITOR, "calls"),
        ("Dashboard, 7 days", AUDITOR, "dashboard"),
        ("Proof", AUDITOR, "audit_proof"),
        ("Retention", ADMIN, "retention"),
        ("Skills", AUTHOR, "admin:catalog_skill_changelist"),
        ("Knowledge", AUTHOR, "admin:builtin_knowledgebase_changelist"),
        ("Overlaps", AUTHOR, "overlaps"),
        ("What to build next", ADMIN, "wishes"),
        ("Agents", ADMIN, "admin:catalog_agent_changelist"),
        ("Connections", ADMIN, "admin:catalog_connection_changelist"),
        ("Models", ADMIN, "admin:catalog_languagemodel_changelist"),
        ("Lists", ADMIN, "admin:catalog_valuelist_changelist"),
        ("People", ADMIN, "admin:accounts_person_changelist"),
        ("Groups", ADMIN, "admin:accounts_group_changelist"),
        ("Keys", ADMIN, "admin:accounts_key_changelist"),
        ("Connected clients", ADMIN, "all_clients"),
        ("Notifications", ADMIN, "admin:approvals_channel_changelist"),
        ("Chat apps", ADMIN, "chat_apps"),
        ("Ledger", AUDITOR, "ledger"),
        ("Audit log", AUDITOR, "audit_log"),
        ("Exceptions", AUDITOR, "exceptions"),
    ):
        yield Page(name, role, reverse(route))


def narrowed() -> Iterator[Page]:
    """Filters, searches, longer periods and deep pages."""
    waiting = Approval.objects.filter(state=Approval.State.PENDING).earliest("created_at")
    order, topic = waiting.call.arguments["order_id"], waiting.topic
    middle = Event.objects.filter(number__gte=Event.objects.latest("number").number // 2)
    skills = "admin:catalog_skill_changelist"
    for name, role, route, query in (
        ("Approvals, an order", REVIEWER, "approvals", {"q": order}),
        ("Approvals, a skill", REVIEWER, "approvals", {"topic": topic}),
        ("Approvals, page 150", REVIEWER, "approvals", {"page": "150"}),
        ("Approvals, decided, a word", REVIEWER, "decided_approvals", {"q": "押金"}),
        ("Runs, an order", AUDITOR, "runs", {"q": order}),
        ("Calls, an order", REVIEWER, "calls", {"q": order}),
        ("Calls, a word", AUDITOR, "calls", {"q": "退款"}),
        ("Calls, an absent word", AUDITOR, "calls", {"q": "zeppelin"}),
        ("Calls, failed", AUDITOR, "calls", {"state": "failed"}),
        ("Calls, page 1,000", AUDITOR, "calls", {"page": "1000"}),
        ("Dashboard, 30 days", AUDITOR, "dashboard", {"days": "30"}),
        ("Dashboard, 90 days", AUDITOR, "dashboard", {"days": "90"}),
        ("Skills, a word", AUTHOR, skills, {"q": "押金"}),
        ("Skills, by use", AUTHOR, skills, {"o": "-6"}),
        ("Audit log, an order", AUDITOR, "audit_log", {"q": order}),
        ("Audit log, a word", AUDITOR, "audit_log", {"q": "退款"}),
        (
            "Audit log, a skill's votes",
            AUDITOR,
            "audit_log",
            {"skill": topic, "type": "approval.voted"},
        ),
        ("Audit log, halfway back", AUDITOR, "audit_log", {"after": middle.earliest("number").id}),
    ):
        yield Page(name, role, reverse(route, query=query))


def details() -> Iterator[Page]:
    calls = Call.objects.filter(requester=busiest(REQUESTER), entrance=Entrance.RUN, is_write=True)
    paid = calls.filter(state=State.SUCCEEDED).earliest("created_at")
    waiting = calls.filter(state=State.WAITING).earliest("created_at")
    for name, role, route, id in (
        ("An approval", REVIEWER, "approval", waiting.approval_id),
        ("A call", REVIEWER, "call", paid.id),
        ("A run", REQUESTER, "run", paid.run_id),
        ("A run's timeline", AUDITOR, "timeline", paid.run_id),
        ("A skill's editor", AUTHOR, "admin:catalog_skill_change", paid.skill_id),
        ("A skill's versions", AUTHOR, "admin:catalog_skill_versions", paid.skill_id),
        ("Publishing a skill", AUTHOR, "admin:catalog_skill_publish", paid.skill_id),
        ("An agent", ADMIN, "admin:catalog_agent_change", paid.agent_id),
    ):
        yield Page(name, role, reverse(route, args=[id]))


def busiest(role: Role) -> Person:
    return Person.objects.filter(roles__contains=[role]).earliest("username")


def browser_of(role: Role) -> Client:
    browser = Client(HTTP_HOST="localhost")
    with patch.object(user_logged_in, "send"):  # measuring should leave the log as it is
        browser.force_login(busiest(role))
    return browser


def visit(browser: Client, page: Page, language: str = "en") -> Visit:
    queries = []

    def note(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        queries.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        shown = browser.get(page.url, headers={"Accept-Language": language})
    assert shown.status_code == 200, (page, shown.status_code)
    return Visit(queries, len(shown.content))
