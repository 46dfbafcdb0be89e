"""The menu, which shows each person what their roles can use, and how much waits for them.

Every page shows these counts, and every open tab asks for them again every few seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.console import page, viewer
from accounts.models import Person
from accounts.roles import ASKING_ROLES, Role
from approvals.eligibility import waiting_for
from approvals.unseen import unseen_by
from countersign.sql import execute
from skills.calls.access import to_keep_or_undo, unknown_for
from skills.calls.standing import spot_checks
from skills.calls.standing.status import READERS
from skills.runs.requests import stuck_for

# What waits for a person, by the route of the page where they deal with it.
WORK: dict[str, Callable[[Person], QuerySet[Any]]] = {
    "admin:index": unseen_by,
    "approvals": waiting_for,
    "unknown_outcomes": unknown_for,
    "spot_checks": spot_checks.waiting_for,
    "stuck_runs": stuck_for,
    "keep_or_undo": to_keep_or_undo,
}

ADMIN, AUTHOR, REVIEWER, AUDITOR = Role.ADMIN, Role.AUTHOR, Role.REVIEWER, Role.AUDITOR


@dataclass(frozen=True)
class Item:
    title: StrOrPromise
    icon: str
    route: str
    roles: tuple[Role, ...]


MENU = {
    "": [
        Item(_("Today"), "home", "admin:index", tuple(Role)),
        Item(_("Ask an agent"), "chat", "ask", ASKING_ROLES),
        Item(_("Start a workflow"), "account_tree", "workflows", ASKING_ROLES),
        Item(_("Approvals"), "approval", "approvals", tuple(Role)),
        Item(_("Unknown outcomes"), "help", "unknown_outcomes", (REVIEWER,)),
        Item(_("Spot checks"), "fact_check", "spot_checks", (REVIEWER,)),
        Item(_("Away"), "event_busy", "absences", (REVIEWER, ADMIN, AUDITOR)),
        Item(_("Keep or undo"), "undo", "keep_or_undo", ASKING_ROLES),
        Item(_("Needs attention"), "pan_tool", "stuck_runs", ASKING_ROLES),
        Item(_("Memories"), "bookmark", "memories", ASKING_ROLES),
    ],
    _("Catalog"): [
        Item(_("Skills"), "extension", "admin:catalog_skill_changelist", (AUTHOR, ADMIN, AUDITOR)),
        Item(_("Import"), "upload", "import_skills", (AUTHOR,)),
        Item(
            _("Knowledge"), "menu_book", "admin:builtin_knowledgebase_changelist", (AUTHOR, ADMIN)
        ),
        Item(_("Overlaps"), "join_inner", "overlaps", (AUTHOR, ADMIN, AUDITOR)),
        Item(_("What to build next"), "lightbulb", "wishes", (ADMIN,)),
        Item(_("Agents"), "smart_toy", "admin:catalog_agent_changelist", (ADMIN,)),
        Item(_("Connections"), "cable", "admin:catalog_connection_changelist", (ADMIN,)),
        Item(_("Models"), "neurology", "admin:catalog_languagemodel_changelist", (ADMIN,)),
        Item(_("Lists"), "list", "admin:catalog_valuelist_changelist", (ADMIN,)),
    ],
    _("Access"): [
        Item(_("People"), "person", "admin:accounts_person_changelist", (ADMIN,)),
        Item(_("Groups"), "groups", "admin:accounts_group_changelist", (ADMIN,)),
        Item(_("Keys"), "key", "admin:accounts_key_changelist", (ADMIN,)),
        Item(_("Connected clients"), "devices", "all_clients", (ADMIN,)),
        Item(_("Notifications"), "notifications", "admin:approvals_channel_changelist", (ADMIN,)),
        Item(_("Chat apps"), "forum", "chat_apps", (ADMIN,)),
    ],
    _("Oversight"): [
        Item(_("Standing approvals"), "rule", "standing_approvals", (REVIEWER, *READERS)),
        Item(_("Ledger"), "table_view", "ledger", (AUDITOR,)),
        Item(_("Audit log"), "manage_search", "audit_log", (AUDITOR,)),
        Item(_("Dashboard"), "monitoring", "dashboard", (AUDITOR, ADMIN)),
        Item(_("Exceptions"), "flag", "exceptions", (AUDITOR,)),
        Item(_("Proof"), "verified", "audit_proof", (AUDITOR,)),
        Item(_("Retention"), "auto_delete", "retention", (ADMIN,)),
    ],
    _("History"): [
        Item(_("Runs"), "forum", "runs", tuple(Role)),
        Item(_("Calls"), "swap_horiz", "calls", tuple(Role)),
    ],
}


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    person = viewer(request)
    counts = counts_for(person)
    return [
        {
            "title": title,
            "items": [_entry(it, request, counts) for it in items if person.has_role(*it.roles)],
        }
        for title, items in MENU.items()
    ]


def _entry(item: Item, request: HttpRequest, counts: dict[str, int]) -> dict[str, Any]:
    link, title = reverse(item.route), item.title
    if item.route in counts:
        title = format_html(
            '{} <span class="cs-count" data-count="{}" data-from="{}">{}</span>',
            *(title, item.route, reverse("counts"), counts[item.route] or ""),
        )
    here = request.path == link or (item.route != "admin:index" and request.path.startswith(link))
    return {"title": title, "icon": item.icon, "link": link, "active": here}


def counts_for(person: Person) -> dict[str, int]:
    rights = person.is_active, tuple(person.roles), person.group_names, settings.SOLO
    [counted] = execute(_statement(person, rights))
    return dict(zip(WORK, counted, strict=True))


@page()
def counts(request: HttpRequest) -> HttpResponse:
    return JsonResponse(counts_for(viewer(request)))


@lru_cache(maxsize=1024)
def _statement(person: Person, rights: object) -> str:
    """The SQL for a person's counts, cached by `rights`: building it costs more than running it."""
    return "SELECT " + ", ".join(_counting(rows_for(person)) for rows_for in WORK.values())


def _counting(rows: QuerySet[Any]) -> str:
    try:
        sql, values = rows.order_by().values("pk").query.sql_with_params()
    except EmptyResultSet:
        return "0"
    return f"(SELECT count(*) FROM ({connection.ops.compose_sql(sql, values)}) it)"  # type: ignore[attr-defined]
