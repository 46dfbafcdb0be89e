"""The menu, which shows each person only what their roles can use."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.console import viewer
from accounts.models import Role
from skills.console.workload import counts_for
from skills.runs.requests import ASKING_ROLES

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
        Item(_("Notifications"), "notifications", "admin:approvals_channel_changelist", (ADMIN,)),
    ],
    _("Oversight"): [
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
