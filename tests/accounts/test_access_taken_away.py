"""Neither an open form nor switching someone back on returns what was taken from them."""

import re

import pytest
from django.urls import reverse

from accounts.models import Key, Person
from accounts.people import ensure_group
from approvals.models import Channel
from audit.actors import OPERATOR
from audit.erasure import retention_days, set_retention
from audit.index import index_pending
from skills.builtin.knowledge.bases import save_base
from skills.catalog.models import Skill
from skills.runs import memories
from tests.support import workflows
from tests.support.calls import DRAFT, alter, answer, approved, deliver, ending, propose, reconcile
from tests.support.cast import events, together
from tests.support.forms import Form, admin_url
from tests.support.notifications import Receiver
from tests.support.servers import Answer

KEY, SIGNING_SECRET = re.compile(r"cs_[0-9a-f]{48}"), re.compile(r"whsec_[\w+/=]+")


def page_of(people, person):
    return Form(people.admin, admin_url("accounts_person_change", person))


def stored(caller):
    return Person.objects.get(pk=caller.holder.pk)


def off_and_on(caller, *, as_format_1=False):
    if as_format_1:
        Person.objects.filter(pk=caller.holder.pk).update(is_active=False)
    else:
        alter(caller, is_active=False)
    alter(caller, is_active=True)


def test_an_open_form_switches_nobody_back_on_and_keeps_what_was_typed(people):
    alter(people.reviewer, roles=["reviewer", "auditor"])
    stale = page_of(people, people.reviewer.holder)
    typed = {"full_name": "林", "roles": ["reviewer", "auditor", "author"]}
    page_of(people, people.reviewer.holder).submit(
        is_active=False, roles=["auditor"], groups=["legal"]
    )
    before = events()

    stale.submit(**typed)
    refused = stale.submit(**typed)

    assert "Active: No" in refused.errors["__all__"]
    assert (events(), refused.values["full_name"]) == (before, "林")
    assert not refused.submit().errors
    person = stored(people.reviewer)
    assert (person.full_name, person.is_active) == ("林", False)
    assert (person.roles, person.group_names) == (["auditor", "author"], {"legal"})


@pytest.mark.parametrize("seen", [False, "[]", '{"roles": 7}', "{"])
def test_a_form_that_does_not_say_what_it_showed_saves_nothing(people, seen):
    stale = page_of(people, people.reviewer.holder)
    alter(people.reviewer, is_active=False)
    assert stale.submit(seen=seen).errors
    assert not stored(people.reviewer).is_active


def test_saving_the_same_change_twice_is_no_conflict(people):
    form = page_of(people, people.author.holder)
    assert [form.submit(full_name="Zhao").errors for _click in range(2)] == [{}, {}]
    assert len(events("person.changed")) == 1


def test_an_open_form_gives_no_group_a_knowledge_base_back(people):
    terms = {"description": "Rules", "is_for_all": False, "actor": OPERATOR}
    base = save_base("rules", groups=["finance", "legal"], **terms)
    stale = Form(people.admin, admin_url("builtin_knowledgebase_access", base))
    save_base("rules", groups=["legal"], **terms)

    refused = stale.submit(description="House rules")

    assert "changed after you opened it" in refused.errors["__all__"]
    refused.submit()
    base.refresh_from_db()
    assert (base.description, base.groups) == ("House rules", ["legal"])


def test_an_open_form_switches_no_channel_back_on(people):
    (receiver := Receiver("shared")).close()
    address = admin_url("approvals_channel_change", receiver.channel)
    stale = Form(people.admin, address)
    Form(people.admin, address).submit(enabled=False, groups=["finance"])

    refused = stale.submit(name="Renamed", url="json://127.0.0.1/other")

    assert "changed after you opened it" in refused.text
    assert "Type it again" in refused.text
    assert Channel.objects.get().name == "shared"
    refused.submit()
    assert Channel.objects.values_list("name", "enabled", "groups").get() == (
        "Renamed",
        False,
        ["finance"],
    )


@pytest.mark.parametrize("as_format_1", [False, True])
def test_switching_back_on_revives_no_session_or_key(people, as_format_1):
    assert people.author.console.get("/admin/").status_code == 200
    off_and_on(people.author, as_format_1=as_format_1)
    assert people.author.console.get("/admin/").status_code == 302
    assert people.author.get("skills").status_code == 401
    assert [it["person"] for it in events("key.revoked")] == ["author"]


def test_switching_back_on_revives_no_half_finished_sign_in(people, visitor, lin):
    (first := visitor()).sign_in()
    first.enrol()
    second = visitor()
    assert second.sign_in().url == "/admin/login/code/"

    page_of(people, lin).submit(is_active=False).submit(is_active="on")

    second.give(first.recovery_codes[0])
    assert (first.is_in, second.is_in) == (False, False)
    second.sign_in(), second.give(first.recovery_codes[0])
    assert second.is_in


@pytest.mark.parametrize("as_format_1", [False, True])
def test_switching_back_on_revives_no_vote_on_an_unsent_call(cast, backend, as_format_1):
    paid = deliver(cast, approved(cast, order_id="A-1"))
    unsent, waiting = approved(cast, order_id="A-2"), propose(cast, amount=900)
    cast.reviewer.decide(waiting)

    off_and_on(cast.reviewer, as_format_1=as_format_1)

    assert ending(deliver(cast, unsent)) == ("failed", "forbidden")
    assert cast.second.decide(waiting).json()["state"] == "pending"
    assert len(backend.received) == 1
    card = cast.auditor.console.get(f"/admin/queue/{paid['approval_id']}/")
    assert "Approved by reviewer" in card.text


def test_switching_back_on_revives_no_confirmation_of_a_workflow(cast, backend):
    confirm = {"id": "ok", "confirm": {"summary": "Go on?", "by": "reviewer"}}
    call = workflows.start(cast, workflows.workflow(confirm, workflows.draft_step("then")))
    assert cast.reviewer.decide(workflows.waiting()).json()["state"] == "approved"
    off_and_on(cast.reviewer)
    assert (ending(workflows.go_on(cast, call)), backend.received) == (("failed", "forbidden"), [])


@pytest.mark.parametrize("page", ["Keys", "Connect"])
def test_sending_a_key_form_again_issues_no_second_key(cast, page):
    agent = cast.agent.holder
    address, typed = {
        "Keys": (admin_url("accounts_key_add"), {"holder": agent.pk}),
        "Connect": (admin_url("catalog_agent_connect", agent), {}),
    }[page]
    form, before = Form(cast.admin, address), Key.objects.count()

    clicks = together(*[lambda: form.submit(**typed)] * 2)
    reloaded = form.submit(**typed)

    [secret] = {it for shown in (*clicks, reloaded) for it in KEY.findall(shown.text)}
    assert Key.objects.count() == before + 1
    assert f"ends with {secret[-4:]}" in reloaded.text
    assert KEY.search(Form(cast.admin, address).submit(**typed).text)


def test_sending_a_channel_form_again_makes_no_second_secret(people, backend):
    typed = {"name": "Ledger", "kind": "webhook", "url": backend.url}
    adding = Form(people.admin, admin_url("approvals_channel_add"))
    shown = together(*[lambda: adding.submit(**typed)] * 2)
    replacing = Form(people.admin, admin_url("approvals_channel_change", Channel.objects.get()))
    shown += together(*[lambda: replacing.submit(replace_secret="on")] * 2)
    shown.append(replacing.submit(replace_secret="on"))

    assert sum(bool(SIGNING_SECRET.search(it.text)) for it in shown) == 2
    assert len(events("channel.saved")) == 2


def test_reloading_new_recovery_codes_leaves_them_working(visitor, lin):
    (browser := visitor()).sign_in()
    browser.enrol()
    code = {"code": browser.code(browser.secret, later=30)}
    pages = [browser.post("/admin/security/recovery-codes/", code).text for _load in range(2)]

    [codes] = re.findall(r'id="codes">([^<]+)<', "".join(pages))
    (other := visitor()).sign_in(), other.give(codes.split()[0])
    assert other.is_in


def test_exceptions_lists_an_administrators_ways_to_a_vote(people):
    ensure_group("board", actor=OPERATOR)
    page_of(people, people.author.holder).submit(roles=["author", "auditor"])
    page_of(people, people.admin.holder).submit(password="my own pass 7391")
    Form(people.admin, admin_url("accounts_key_add")).submit(holder=people.admin.holder.pk)

    page_of(people, people.admin.holder).submit(roles=["admin", "reviewer"])
    page_of(people, people.admin.holder).submit(groups=["board"])
    page_of(people, people.second.holder).submit(password="made-up pass 7391")
    Form(people.admin, admin_url("accounts_key_add")).submit(holder=people.third.holder.pk)

    index_pending()
    page = people.auditor.console.get("/admin/exceptions/")
    counts = {it.name: it.count for it in page.context["sections"] if it.count}
    assert counts == {"own_access": 2, "impersonation": 2}
    assert "admin set the password of second" in page.text
    assert "admin issued a key for third" in page.text


def test_an_open_form_puts_no_shorter_retention_back(people):
    set_retention(30, actor=OPERATOR)
    stale = Form(people.admin, reverse("retention"))
    set_retention(3650, actor=OPERATOR)

    refused = stale.submit(form="age", days="31", understood="on")

    assert "Days to keep: 3650" in refused.text
    assert (retention_days(), refused.values["days"]) == (3650, "31")
    refused.submit(form="age")
    assert retention_days() == 31


def test_an_open_form_keeps_what_was_remembered_meanwhile(people):
    person = people.requester.holder
    terms = {"actor": person.actor, "topic": "address", "priority": 2, "expires_at": None}
    memory = memories.save(person, text="Old Street", **terms)
    stale = Form(people.requester, reverse("memory", args=[memory.id]))
    memories.save(person, text="New Street", editing=memory, **terms)

    refused = stale.submit(topic="home")

    assert "New Street" in refused.errors["topic"]
    refused.submit()
    assert list(memories.of(person).values_list("topic", "text")) == [("home", "New Street")]


def test_an_open_form_keeps_a_change_to_the_same_case(cast):
    skill = Skill.objects.get(name="draft_reply")
    Form(cast.author, admin_url("catalog_skill_add_case", skill)).submit(
        user_input="Say sorry", **{"for-text": "Sorry"}
    )
    [case] = Skill.objects.get(pk=skill.pk).draft.cases
    address = reverse("admin:catalog_skill_case", args=[skill.pk, case.key])
    stale = Form(cast.author, address)
    Form(cast.author, address).submit(**{"for-text": "So sorry"})

    refused = stale.submit(real="on")

    assert "So sorry" in refused.errors["__all__"]
    refused.submit()
    [case] = Skill.objects.get(pk=skill.pk).draft.cases
    assert (case.params, case.real) == ({"text": "So sorry"}, True)


def test_a_key_decides_nothing_for_someone_who_must_have_a_second_factor(cast, backend, settings):
    backend.on(DRAFT, Answer({}, 500))
    waiting, unknown = propose(cast), cast.agent.call("draft_reply", {"text": "Sorry"}).json()
    settings.SECOND_FACTOR_ROLES = ["reviewer"]

    assert answer(cast.reviewer.decide(waiting)) == (403, "forbidden")
    assert answer(reconcile(cast.reviewer, unknown, "success")) == (403, "forbidden")

    settings.SECOND_FACTOR_ROLES = ["admin"]
    assert cast.reviewer.decide(waiting).json()["state"] == "approved"
