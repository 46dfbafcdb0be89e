"""One of everything that table.md names, each in a state in which its request can succeed."""

import json
import os
from datetime import timedelta
from unittest.mock import patch

from django.core.files.base import ContentFile
from django.utils import timezone

from accounts.keys import connected_clients, find_key
from accounts.models import Group
from accounts.people import add_person, set_password
from accounts.roles import Role
from approvals.absences import set_away
from approvals.chat.setup import save_app
from approvals.models import Approval, Channel, UnseenOutcome
from audit.actors import OPERATOR
from audit.index import index_pending
from audit.models import Event
from audit.proof.seals import seal
from skills.builtin.knowledge.bases import add_document, save_base
from skills.calls.models import Call
from skills.catalog.models import Agent, Connection, LanguageModel, Skill, ValueList
from skills.catalog.pauses import set_paused
from skills.evals import overlaps
from skills.files import storage
from skills.files.sources import Source
from skills.imports.models import RemoteTool
from skills.ledger.saved_views import save_view
from skills.runs import loop, memories
from skills.runs.models import Run
from tests.support import workflows
from tests.support.authoring import publish, request_of, save, skill_of
from tests.support.calls import BY_ORDER, EAST, FIND_REFUND, alter, draft, lose_answer, propose
from tests.support.cast import Caller
from tests.support.chat import link_account
from tests.support.evals import LISTING, TRACKING, evaluate, reader
from tests.support.library import (
    DRAFT_REPLY,
    ISSUE_REFUND,
    SUPPORT,
    changed,
    connection,
    define,
    standard,
)
from tests.support.oauth import Program
from tests.support.policy import SMALL
from tests.support.servers import calls, says

PASSWORD = "a long and unlikely phrase"
TOOLS = json.dumps([{"name": "ship", "description": "Ships an order."}])
REFUNDING = changed(ISSUE_REFUND, check=BY_ORDER)
ORDERING = changed(
    ISSUE_REFUND,
    name="place_order",
    approval={"by": "requester", "reviewers": "finance", "summary": "${args.order_id}"},
)
COVERED = changed(
    ISSUE_REFUND,
    name="small_refund",
    approval__standing=[SMALL | {"when": "args.amount <= 50", "spot_check": 1}],
)
OWN_WORK = changed(DRAFT_REPLY, name="own_work", action={"caller": {}})
CLOSED = changed(workflows.read("closed_skill"), action__http__connection="vault")
FLOW = workflows.workflow(
    {"id": "ok", "confirm": {"summary": "Go on?"}},
    workflows.draft_step("tell", "${args.region}"),
    approval={"reviewers": "finance"},
)
TEAM_REFUND = changed(ISSUE_REFUND, name="team_refund", team="finance", approval__reviewers="")
TEAM_READ = changed(
    workflows.read("team_read"), team="finance", samples=[{"user_input": "Read the books"}]
)


def furnish(cast, backend, model):
    """Returns the things by their names in the table."""
    define(*standard(backend, model))
    with patch.dict(os.environ, SHOP_SECRET="SHOP-SECRET", MODEL_SECRET="MODEL-SECRET"):
        things = _set_up(cast, backend, model)
    things |= _calls(cast, backend) | _runs(cast, model) | _belongings(cast)
    things |= _authoring(cast, model) | _knowledge() | _standing(cast) | _client(cast)
    things |= _teams(cast)
    things["view"] = save_view("Refunds", "skill=issue_refund", person=cast.auditor.holder).id
    for name in ("approval", "own_approval", "confirmation", "publication", "team_approval"):
        things[f"{name}_digest"] = Approval.objects.get(pk=things[name]).digest
    assert cast.former.console  # signed in while they still could
    alter(cast.former, is_active=False)
    tomorrow = timezone.now() + timedelta(days=1)
    period = {"starts_at": tomorrow, "ends_at": tomorrow + timedelta(days=1)}
    set_away(cast.reviewer.holder, stand_in=None, actor=OPERATOR, **period)
    overlaps.refresh(), seal(), index_pending()
    return things | {"event": Event.objects.earliest("number").id}


def _set_up(cast, backend, model):
    granted = [*SUPPORT["skills"], "find_refund", "place_order", "flow", "small_refund"]
    granted += ["own_work", "team_refund"]
    define(
        connection(backend, auth={"type": "bearer", "secret_env": "SHOP_SECRET"}),
        connection(backend, name="vault", author_groups=["legal"]),
        {
            "kind": "model",
            "name": "default",
            "base_url": f"{model.url}/v1",
            "model": "scripted",
            "api_key_env": "MODEL_SECRET",
        },
        {"kind": "list", "name": "on_duty"},
        changed(DRAFT_REPLY, approval__reviewers="finance"),
        *(FIND_REFUND, REFUNDING, ORDERING, COVERED, CLOSED, FLOW, OWN_WORK),
        *(TEAM_REFUND, TEAM_READ, changed(TEAM_READ, name="team_paused", description="Rests.")),
        *(workflows.read("paused_skill"), workflows.read("remote_skill")),
        *(changed(SUPPORT, name=it, skills=granted) for it in ("support", "rival", "paused_agent")),
        changed(SUPPORT, name="finance_desk", allowed_groups=["finance"]),
    )
    paused = Skill.objects.get(name="paused_skill"), Agent.objects.get(name="paused_agent")
    for row in (*paused, Skill.objects.get(name="team_paused")):
        set_paused(row, True, actor=OPERATOR)

    groups = list(Group.objects.values_list("name", flat=True))
    former = add_person(actor=OPERATOR, username="former", roles=Role.values, groups=groups)
    cast.former, cast.rival = Caller(former), Caller(Agent.objects.get(name="rival"))
    for caller in vars(cast).values():
        if caller.holder.actor.kind == "person":
            set_password(caller.holder, PASSWORD, actor=OPERATOR)
            caller.holder.refresh_from_db()

    backend.on("POST /HOOK-SECRET", {})
    channel = {"name": "Team", "kind": "webhook", "url": f"{backend.url}/HOOK-SECRET"}
    cast.admin.console.post("/admin/approvals/channel/add/", channel)
    app = save_app(
        "feishu", address=backend.url, app_id="cli_1", secret="HOOK-SECRET", actor=OPERATOR
    )
    return {
        **{it.name: it.pk for it in paused},
        "chat_link": link_account(app, cast.requester.holder).pk,
        "backend": backend.url,
        "password": PASSWORD,
        "requester": cast.requester.holder.pk,
        "reviewer": cast.reviewer.holder.pk,
        "requesters_key": find_key(cast.requester.key).pk,
        "agent": cast.agent.holder.pk,
        "agents_key": find_key(cast.agent.key).pk,
        "group": Group.objects.get(name="finance").pk,
        "connection": Connection.objects.get(name="shop").pk,
        "model": LanguageModel.objects.get().pk,
        "list": ValueList.objects.get().pk,
        "channel": Channel.objects.get(name="Team").pk,
    }


def _calls(cast, backend):
    backend.on("GET /refunds/ORDER-READ", {"order_id": "ORDER-READ"})
    backend.on("POST /drafts", {"id": 7})
    waiting = propose(cast, order_id="ORDER-WAITING")
    own = propose(cast, person="reviewer", order_id="ORDER-OWN")
    own_unknown = lose_answer(cast, backend, order_id="A-1")
    Approval.objects.get(pk=own_unknown["approval_id"]).requesters.add(cast.reviewer.holder)
    made = {
        "waiting": waiting,
        "ready": cast.agent.call("own_work", {"text": "Ready"}).json(),
        "claimed": cast.agent.call("own_work", {"text": "Claimed"}).json(),
        "own_unknown": own_unknown,
        "unknown": lose_answer(cast, backend, order_id="ORDER-UNKNOWN"),
        "change": draft(cast, on_behalf_of="requester").json(),
        "workflow_call": cast.agent.call("flow", {}, on_behalf_of="requester").json(),
        "read": cast.agent.call(
            "find_refund", {"order_id": "ORDER-READ"}, on_behalf_of="requester"
        ).json(),
    }
    asked = cast.reviewer.post(f"approvals/{waiting['approval_id']}/questions", {"text": "Why?"})
    cast.agent.post(f"calls/{made['claimed']['call_id']}/claim")
    return {name: call["call_id"] for name, call in made.items()} | {
        "approval": waiting["approval_id"],
        "own_approval": own["approval_id"],
        "unseen": UnseenOutcome.objects.get(about=made["unknown"]["call_id"]).id,
        "question": asked.json()["id"],
    }


def _standing(cast):
    arguments = {"order_id": "ORDER-COVERED", "amount": 5}
    covered = cast.agent.call("small_refund", arguments, on_behalf_of="requester").json()
    call = Call.objects.get(pk=covered["call_id"])
    return {"covered": call.id, "standing": call.standing_id}


def _teams(cast):
    for name, group in (("owner", "finance"), ("stranger", "legal")):
        author = add_person(actor=OPERATOR, username=name, roles=["author"], groups=[group])
        setattr(cast, name, Caller(author))
    define(changed(TEAM_REFUND, title="Second"))
    save(cast.owner, changed(TEAM_REFUND, title="Third"))
    call = cast.agent.call("team_refund", {"order_id": "T-1", "amount": 5}).json()
    return {
        "team_read": skill_of(TEAM_READ).pk,
        "team_refund": skill_of(TEAM_REFUND).pk,
        "team_version": skill_of(TEAM_REFUND).live_id,
        "team_taken": json.dumps(changed(TEAM_READ, team="legal")),
        "team_call": call["call_id"],
        "team_approval": call["approval_id"],
    }


def _runs(cast, model):
    def run(caller, text, state, *replies):
        model.will(*replies)
        loop.advance(id := caller.ask(text)["id"])
        assert Run.objects.get(pk=id).state == state
        return id

    order = calls(("place_order", {"order_id": "ORDER-CONFIRM", "amount": 5}))
    look, done = calls(("list_pending_refunds", EAST)), says("Done.")
    runs = {
        "chat": run(cast.requester, "CHAT-WORDS", "succeeded", look, done),
        "agents_run": run(cast.agent, "AGENT-WORDS", "succeeded", look, done),
        "unmet": run(cast.requester, "UNMET-WORDS", "succeeded", says("I cannot.")),
        "stuck": run(cast.requester, "Hi", "needs_attention", says("")),
        "orphan": run(cast.agent, "Hi", "needs_attention", says("")),
        "confirming": run(cast.requester, "Order it", "waiting_approval", order),
    }
    return runs | {
        "chat_steps": Run.objects.get(pk=runs["chat"]).steps.count(),
        "confirmation": Call.objects.get(run_id=runs["confirming"]).approval_id,
    }


def _belongings(cast):
    person = cast.requester.holder
    memory = {"topic": "address", "text": "MEMORY-TEXT", "priority": 1, "expires_at": None}
    return {
        "memory": memories.save(person, actor=person.actor, **memory).pk,
        "file": storage.upload(ContentFile(b"FILE-TEXT", "a.txt"), actor=person.actor).pk,
        "agents_file": storage.upload(ContentFile(b"a", "a.txt"), actor=cast.agent.holder.actor).pk,
    }


def _client(cast):
    define({"kind": "agent", "name": "desk", "allowed_groups": ["support"], "oauth": True})
    program = Program().connect(cast.requester)
    return {
        "consent": program.consent_url().partition("?")[2],
        "client": connected_clients().get().pk,
    }


def _authoring(cast, model):
    model.will(reader)
    twin = changed(TRACKING, name="find_parcel")
    untested = changed(LISTING, name="untested_skill", description="Counts things.")
    define(LISTING, TRACKING, twin, untested)
    save(cast.author, changed(untested, description="Counts other things."))
    evaluation = evaluate(cast, retitled := changed(LISTING, title="Refunds"))
    publish(cast.author, changed(REFUNDING, title="Refund"))
    RemoteTool.objects.create(
        skill=Skill.objects.get(name="remote_skill"),
        connection="shop",
        name="ship",
        accepted={"name": "ship"},
        seen={"name": "ship", "description": "Ships."},
        changed_at=timezone.now(),
    )
    coauthor = Caller(add_person(actor=OPERATOR, username="coauthor", roles=["author"], groups=[]))
    skills = {"skill": LISTING, "refund": REFUNDING, "flow": FLOW, "closed_skill": CLOSED}
    skills |= {"untested_skill": untested, "parcel": TRACKING, "twin": twin}
    return {name: skill_of(it).pk for name, it in skills.items()} | {
        "evaluation": evaluation.pk,
        "case": skill_of(LISTING).draft.cases[0].key,
        "publication": request_of(REFUNDING)["approval_id"],
        "old_version": skill_of(REFUNDING).versions.earliest("published_at").pk,
        "new_skill": json.dumps(changed(LISTING, name="new_skill")),
        "changed_skill": json.dumps(changed(retitled, title="New")),
        "changed_closed_skill": json.dumps(changed(CLOSED, title="New")),
        "tools": TOOLS,
        "import": _import_by(cast.author),
        "others_import": _import_by(coauthor),
    }


def _import_by(author):
    posted = {"source": "text", "text": TOOLS, "connection": "shop"}
    return author.console.post("/admin/import/", posted).url.split("/")[-2]


def _knowledge():
    base = save_base("policy", description="", groups=[], is_for_all=True, actor=OPERATOR)
    legal = save_base("legal", description="", groups=["legal"], is_for_all=False, actor=OPERATOR)
    add_document(legal, Source("terms.txt", b"A clause: LEGAL-TEXT."), actor=OPERATOR)
    return {"base": base.pk, "legal_base": legal.pk}
