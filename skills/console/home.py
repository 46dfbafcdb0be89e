"""The front page: today's work for each of the viewer's roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.console import page, render_page, viewer
from accounts.models import Key, Person
from accounts.roles import ASKING_ROLES, Role
from approvals.cards import Tone
from approvals.eligibility import reviewers, waiting_for
from approvals.models import Channel
from approvals.pages.queue import lines, recently_approved_by
from audit.proof.verifications import last_verification
from skills.calls.standing.alerts import needing_a_look
from skills.catalog.models import Agent, Connection, LanguageModel, Skill
from skills.catalog.releases.publication import has_changes
from skills.catalog.teams import open_to
from skills.console import unseen
from skills.console.menu import counts_for
from skills.console.oversight.budgets import usages
from skills.console.runs.outcomes import with_outcomes
from skills.console.standing import Line
from skills.evals.overlaps import reported
from skills.imports import remote_tools
from skills.leavers.open_work import unfinished_leavers
from skills.runs import requests
from skills.runs.models import Run

FEW = 5
NOTICE = timedelta(days=14)  # of a key's expiry


@dataclass(frozen=True)
class Task:
    title: str
    detail: str
    route: str
    count: int = 0
    tone: Tone = "wait"
    query: str = ""

    @property
    def url(self) -> str:
        return reverse(self.route) + self.query


@page()
def home(request: HttpRequest) -> HttpResponse:
    person = viewer(request)
    counts, kinds = counts_for(person), (_authoring, _setting_up, _overseeing, _asking)
    waiting = list(waiting_for(person).order_by("created_at")[:FEW])
    approvals = lines([*waiting, *recently_approved_by(person)], person)  # loaded together
    return render_page(
        request,
        "console/home.html",
        title=_("Today"),
        tasks=[*_decisions(person, counts), *(task for kind in kinds for task in kind(person))],
        unseen=unseen.lines_for(person),
        unseen_count=counts["admin:index"],
        skills=person.has_role(Role.AUTHOR) and _last_changed_skills(person),
        waiting=approvals[: len(waiting)],
        standing=[*map(Line, needing_a_look(person))],
        budgets=person.has_role(Role.ADMIN) and [it for it in usages() if it.is_running_out],
        verification=person.has_role(Role.AUDITOR) and last_verification(),
        recent=approvals[len(waiting) :],
        runs=with_outcomes(_last_runs(person)),
    )


def _last_runs(person: Person) -> QuerySet[Run]:
    """The latest runs. Stuck runs with no requester are left out: they have their own task, and no
    index returns both kinds in order."""
    runs = requests.visible_to(person).filter(parent=None).order_by("-created_at")
    return (runs if person.has_role(Role.AUDITOR) else runs.filter(requester=person))[:FEW]


def _decisions(person: Person, counts: dict[str, int]) -> Iterator[Task]:
    if count := counts["unknown_outcomes"]:
        detail = _("These may or may not have happened.")
        yield Task(_("Settle unknown outcomes"), detail, "unknown_outcomes", count, "warn")
    if count := counts["approvals"]:
        yield Task(_("Decide"), _("Nothing is sent until you do."), "approvals", count)
    elif person.has_role(Role.REVIEWER):
        yield Task(_("Approvals"), _("Nothing is waiting for you."), "approvals")
    if count := counts["spot_checks"]:
        detail = _("Look over calls that a standing approval sent.")
        yield Task(_("Spot checks"), detail, "spot_checks", count)
    if count := counts["stuck_runs"]:
        detail = _("These runs cannot go on by themselves.")
        yield Task(_("Needs attention"), detail, "stuck_runs", count, "warn")
    asked = Run.State.WAITING_INPUT
    own = requests.visible_to(person).filter(requester=person, parent=None)
    if count := own.filter(state=asked).count():
        detail = _("An agent cannot go on until you answer.")
        yield Task(_("Answer a question"), detail, "runs", count, query=f"?state={asked}")
    if count := counts["keep_or_undo"]:
        yield Task(_("Keep or undo"), _("Look over what agents changed."), "keep_or_undo", count)


def _authoring(person: Person) -> Iterator[Task]:
    skills = "admin:catalog_skill_changelist"
    if person.has_role(Role.AUTHOR):
        yield Task(_("Write a skill"), _("Teach agents one more thing."), "admin:catalog_skill_add")
        drafts = Skill.objects.exclude(live__data=F("data")).exclude(candidate__data=F("data"))
        if count := drafts.filter(open_to(person)).count():
            yield Task(_("Unpublished drafts"), _("Agents do not see these yet."), skills, count)
        has_one_of_theirs = open_to(person, "first__team") | open_to(person, "second__team")
        if count := reported(is_open=True).filter(has_one_of_theirs).count():
            detail = _("These skills compete for the same requests.")
            yield Task(_("Overlaps"), detail, "overlaps", count, "warn")
    changed, paused = remote_tools.flagged(), Skill.objects.filter(paused=True, successor=None)
    if not person.has_role(Role.ADMIN):
        changed = changed.filter(open_to(person, "skill__team"))
        paused = paused.filter(open_to(person))
    if person.has_role(Role.AUTHOR, Role.ADMIN) and (count := changed.count()):
        detail = _("Their servers no longer define them as they did.")
        yield Task(_("Changed MCP tools"), detail, "changed_tools", count, "warn")
    if person.has_role(Role.AUTHOR, Role.ADMIN) and (count := paused.count()):
        detail = _("Their calls are refused.")
        yield Task(_("Paused skills"), detail, skills, count, "warn", "?paused__exact=1")


def _last_changed_skills(author: Person) -> list[tuple[Skill, bool]]:
    skills = Skill.objects.filter(open_to(author)).select_related("live", "candidate", "successor")
    return [(skill, has_changes(skill)) for skill in skills.order_by("-updated_at")[:FEW]]


def _setting_up(person: Person) -> Iterator[Task]:
    if not person.has_role(Role.ADMIN):
        return
    now, keys = timezone.now(), Key.objects.filter(revoked_at=None, requester=None)
    # A key that was issued for only a few days is meant to run out.
    ending = keys.filter(expires_at__range=(now, now + NOTICE), created_at__lt=now - NOTICE)
    if count := ending.count():
        detail = _("They expire within two weeks. Issue new ones, then revoke these.")
        yield Task(_("Replace keys"), detail, "admin:accounts_key_changelist", count, "warn")
    if count := unfinished_leavers().count():
        detail = _("Some of their work has not ended, or is not erased yet.")
        yield Task(_("People who have left"), detail, "leavers", count, "warn")
    if not Connection.objects.exists():
        detail = _("Skills reach a backend only through one.")
        yield Task(_("Add a connection"), detail, "admin:catalog_connection_add")
    if not LanguageModel.objects.exists():
        detail = _("Any OpenAI-compatible endpoint will do.")
        yield Task(_("Add a model"), detail, "admin:catalog_languagemodel_add")
    if not Agent.objects.exists():
        yield Task(_("Add an agent"), _("Say which skills it may use."), "admin:catalog_agent_add")
    else:
        detail = _("Grant skills, or connect one that runs elsewhere.")
        yield Task(_("Agents"), detail, "admin:catalog_agent_changelist")
    if not Channel.objects.exists():
        detail = _("Nobody is told when an approval waits.")
        yield Task(_("Set up notifications"), detail, "admin:approvals_channel_add")
    if reviewers().exists():
        yield Task(_("People"), _("Give out roles and groups."), "admin:accounts_person_changelist")
    else:
        detail = _("Nobody can approve a high-risk call yet.")
        yield Task(_("Add a reviewer"), detail, "admin:accounts_person_add")


def _overseeing(person: Person) -> Iterator[Task]:
    if person.has_role(Role.AUDITOR):
        yield Task(_("Exceptions"), _("What did not go by the usual rules."), "exceptions")
    if person.has_role(Role.AUDITOR, Role.ADMIN):
        yield Task(_("Dashboard"), _("Calls, failures and waiting times."), "dashboard")


def _asking(person: Person) -> Iterator[Task]:
    if person.has_role(*ASKING_ROLES) and requests.agents_for(person):
        yield Task(_("Ask an agent"), _("Say what you need, in your own words."), "ask")
