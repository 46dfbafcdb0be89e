"""Two departments on one instance: finance owns the refunds, and legal must leave them alone."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.models import Person
from accounts.people import add_person
from approvals.models import Approval, Channel, Notification
from audit.actors import OPERATOR
from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.drafts import pending_request
from skills.catalog.exports import export
from skills.catalog.models import Connection, Skill
from skills.evals import evaluations, overlaps
from skills.imports import remote_tools
from skills.imports.models import RemoteTool
from tests.support import workflows
from tests.support.authoring import press, publish, request_of, save, skill_of
from tests.support.calls import deliver, draft, lose_answer, propose, reconcile
from tests.support.cast import Caller, events
from tests.support.editor import opened, started
from tests.support.forms import Form, act_on, admin_url
from tests.support.imports import run_import
from tests.support.library import (
    DISCARD_DRAFT,
    DRAFT_REPLY,
    ISSUE_REFUND,
    LIST_REFUNDS,
    SUPPORT,
    changed,
    connection,
    define,
)
from tests.support.policy import SMALL

REFUND = changed(ISSUE_REFUND, team="finance", approval__reviewers="")
LOOK = changed(workflows.read("look"), team="finance")
NOT_THEIRS = "belongs to the team finance, and you are not in it"
TOOLS = json.dumps([{"name": "ship", "description": "Ships an order."}])


def person(name, role, *groups):
    return Caller(add_person(actor=OPERATOR, username=name, roles=[role], groups=groups))


@pytest.fixture
def cast(cast):
    cast.owner, cast.stranger = person("fay", "author", "finance"), person("lee", "author", "legal")
    define(REFUND, LOOK)
    return cast


@pytest.fixture
def apply(tmp_path):
    def run(*documents, options=("--publish",)):
        (file := tmp_path / "a.json").write_text(json.dumps(documents))
        call_command("apply", file, *options, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run


def group_asked(definition):
    return pending_request(skill_of(definition)).group


def hand_over(cast, definition=LOOK, to="legal"):
    publish(cast.owner, changed(definition, team=to))
    assert cast.reviewer.decide(request_of(definition)).json()["state"] == "approved"


# Authors.


def test_only_its_own_authors_and_administrators_pause_or_resume_a_skill(cast):
    for switch, paused in (("pause", True), ("resume", False)):
        for caller in (cast.owner, cast.admin):
            Skill.objects.update(paused=not paused)
            refused = cast.stranger.post(f"skills/look/{switch}")
            assert (refused.status_code, NOT_THEIRS in refused.text) == (403, True)
            assert skill_of(LOOK).paused != paused
            assert caller.post(f"skills/look/{switch}").json()["paused"] == paused


def test_pausing_from_the_list_leaves_out_another_teams_skills(cast):
    page = act_on(cast.stranger, "catalog_skill", "pause", map(skill_of, (LOOK, LIST_REFUNDS)))

    assert NOT_THEIRS in page.text
    assert [it.name for it in Skill.objects.filter(paused=True)] == ["list_pending_refunds"]


def test_another_teams_skill_can_be_read_and_says_whose_it_is(cast):
    theirs, own = opened(cast.stranger, "look").text, opened(cast.owner, "look").text

    assert "Only authors in finance" in theirs
    assert "Only authors in finance" not in own
    for control in ("Save draft", "/pause/", "/try/", "/publish/"):
        assert (control in theirs, control in own) == (False, True)


def test_the_functions_behind_the_pages_refuse_too(cast):
    skill, author = skill_of(LOOK), cast.stranger.holder
    tool = RemoteTool.objects.create(
        skill=skill, name="t", accepted={}, seen={"name": "t"}, changed_at=timezone.now()
    )
    seen = remote_tools.fingerprint(tool)
    pages = [it.console.get("/admin/import/tools/").text for it in (cast.owner, cast.stranger)]
    assert ["Leave the skill as it is" in it for it in pages] == [True, False]
    attempts = [
        *(lambda it=it: save(cast.stranger, changed(LOOK, team=it)) for it in ("legal", "")),
        lambda: evaluations.start("look", actor=author.actor),
        lambda: remote_tools.review(skill, seen, update=False, actor=author.actor),
        lambda: overlaps.merge("look", into="list_pending_refunds", author=author),
        lambda: overlaps.set_dismissed("look", "issue_refund", True, author=author),
    ]
    for attempt in attempts:
        with pytest.raises(Refused, match="belongs to the team finance"):
            attempt()


def test_an_exclusion_is_drafted_only_in_ones_own_half_of_an_overlap(cast):
    overlaps.draft_exclusions("look", "list_pending_refunds", author=cast.stranger.holder)

    assert "use look" in skill_of(LIST_REFUNDS).draft.avoid_when
    assert skill_of(LOOK).draft.avoid_when == ""


def test_leaving_the_group_ends_an_authors_rights_and_their_waiting_request(cast):
    publish(cast.owner, changed(REFUND, title="New"))
    cast.owner.holder.groups.clear()

    assert cast.owner.post("skills/look/pause").status_code == 403
    assert NOT_THEIRS in cast.reviewer.decide(request_of(REFUND)).text
    assert skill_of(REFUND).live.number == "1.0.1"


def test_an_unpublished_skill_is_its_teams_from_its_first_save(cast):
    save(cast.owner, new := changed(LOOK, name="new"))

    with pytest.raises(Refused, match=NOT_THEIRS):
        save(cast.stranger, changed(new, team="legal"))
    with pytest.raises(Refused, match="You are not in legal"):
        save(cast.owner, changed(new, team="legal"))
    with pytest.raises(Refused, match="You are not in finance"):
        save(cast.stranger, changed(LOOK, name="planted"))
    with pytest.raises(Refused, match=r"no group named finanse.*finance"):
        save(cast.owner, changed(LOOK, team="finanse"))


def test_a_new_skill_or_a_copy_starts_in_its_authors_team(cast):
    assert started(cast.owner).values["team"] == "finance"
    assert started(cast.stranger).values["team"] == ""  # legal owns nothing yet
    define(changed(LOOK, name="contract", team="legal"))
    copy = started(cast.stranger, "copy=look")

    assert "exists already" in " ".join(copy.submit(name="look").errors.values())
    assert copy.submit(name="look_too").errors == {}
    teams = dict(Skill.objects.values_list("name", "team"))
    assert (teams["look"], teams["look_too"]) == ("finance", "legal")


def test_pasted_yaml_does_not_replace_another_teams_skill(cast):
    page = Form(cast.stranger, admin_url("catalog_skill_add_yaml"))
    page = page.submit(text=json.dumps(changed(LOOK, team="legal", title="Mine")))

    assert "exists already" in page.errors["text"]
    assert skill_of(LOOK).revision == 1


# Changing hands.


@pytest.mark.parametrize("to", ["legal", ""])
def test_a_change_of_team_is_reviewed_by_the_team_that_has_it(cast, to):
    publish(cast.owner, changed(LOOK, team=to))
    card = cast.reviewer.console.get(pending_request(skill_of(LOOK)).get_absolute_url())

    assert f"Its team changes from finance to {to or 'none'}." in card.text
    assert (group_asked(LOOK), skill_of(LOOK).team) == ("finance", "finance")
    assert cast.stranger.post("skills/look/pause").status_code == 403
    assert cast.outsider.decide(request_of(LOOK)).status_code in (403, 404)
    assert cast.reviewer.decide(request_of(LOOK)).json()["state"] == "approved"
    assert cast.stranger.post("skills/look/pause").json()["team"] == to


def test_claiming_a_skill_that_has_no_team_needs_review(cast):
    define(shared := workflows.read("shared"))
    publish(cast.stranger, changed(shared, team="legal"))

    assert (group_asked(shared), skill_of(shared).team) == ("", "")


def test_naming_other_reviewers_is_reviewed_by_the_team(cast):
    publish(cast.owner, changed(LOOK, approval__reviewers="legal"))

    assert group_asked(LOOK) == "finance"


def test_a_trial_moves_nothing_until_it_is_promoted_and_a_rollback_is_reviewed(cast):
    publish(cast.owner, changed(LOOK, team="legal"), percent=10)
    cast.reviewer.decide(request_of(LOOK))
    assert skill_of(LOOK).team == "finance"

    press(cast.owner, LOOK, "1.0.1", "promote")
    assert skill_of(LOOK).team == "legal"

    press(cast.stranger, LOOK, "1.0.1", "roll_back")
    assert (group_asked(LOOK), skill_of(LOOK).team) == ("legal", "legal")
    cast.outsider.decide(request_of(LOOK))
    assert skill_of(LOOK).team == "finance"


def test_a_call_stays_with_the_team_that_it_was_made_under(cast):
    before = propose(cast, order_id="A-1")
    hand_over(cast, REFUND)
    after = propose(cast, order_id="A-2")

    for call, own, other in ((before, "reviewer", "outsider"), (after, "outsider", "reviewer")):
        assert getattr(cast, other).get(f"calls/{call['call_id']}").status_code == 404
        assert getattr(cast, own).decide(call).json()["state"] == "approved"
        assert deliver(cast, call)["status"] == "success"


def test_a_pinned_older_version_answers_to_todays_team(cast):
    define(changed(SUPPORT, skills=["issue_refund@1.0.1"]))
    hand_over(cast, REFUND)
    call = Call.objects.get(pk=propose(cast)["call_id"])

    assert (call.version.number, call.approval.group) == ("1.0.1", "legal")


# Reviewers.


def test_only_the_teams_reviewers_see_decide_and_hear_of_its_calls(cast):
    Person.objects.filter(username__in=["reviewer", "outsider"]).update(email="a@example.com")
    Channel.objects.create(name="Mail", kind=Channel.Kind.EMAIL)
    call = propose(cast)

    assert [it.recipient for it in Notification.objects.all()] == [cast.reviewer.holder.pk]
    assert cast.outsider.get("approvals").json()["results"] == []
    assert cast.outsider.decide(call).status_code in (403, 404)
    assert cast.auditor.get(f"calls/{call['call_id']}").status_code == 200
    assert cast.reviewer.decide(call).json()["state"] == "approved"
    assert {it["team"] for it in events() if call["call_id"] in it["subjects"].values()} == {
        "finance"
    }


def test_a_group_that_it_names_as_reviewers_sees_and_decides_in_the_teams_place(cast):
    define(changed(REFUND, approval__reviewers="legal"))
    call = propose(cast)

    assert cast.reviewer.decide(call).status_code in (403, 404)
    assert cast.outsider.get(f"calls/{call['call_id']}").status_code == 200
    assert cast.outsider.decide(call).json()["state"] == "approved"


def test_only_the_teams_reviewers_settle_and_undo(cast, backend):
    define(changed(DRAFT_REPLY, team="finance"), changed(DISCARD_DRAFT, team="finance"))
    unknown, undo = lose_answer(cast, backend), f"calls/{draft(cast).json()['call_id']}/undo"

    assert reconcile(cast.outsider, unknown, "success").status_code == 404
    assert cast.outsider.post(undo).status_code == 404
    assert reconcile(cast.reviewer, unknown, "success").status_code == 200
    assert cast.reviewer.post(undo).status_code == 200


def test_a_workflows_confirmation_goes_to_its_team(cast):
    flow = workflows.workflow({"id": "ok", "confirm": {"summary": "Go on?"}}, team="legal")
    workflows.start(cast, flow)

    assert Approval.objects.get().group == "legal"


def test_a_standing_approval_is_the_teams_to_give_see_check_and_revoke(cast):
    terms = SMALL | {"when": "args.amount <= 50", "spot_check": 1}
    publish(cast.owner, changed(REFUND, approval__standing=[terms]))
    assert group_asked(REFUND) == "finance"
    cast.reviewer.decide(request_of(REFUND))
    check = f"/admin/spot-checks/{propose(cast, amount=5)['call_id']}/"
    standing = "skills/issue_refund/standing"

    assert cast.reviewer.console.get(check).status_code == 200
    assert cast.outsider.console.get(check).status_code == 404
    for name, sees in {"owner": 1, "reviewer": 1, "admin": 1, "stranger": 0, "outsider": 0}.items():
        assert (getattr(cast, name).get(standing).status_code == 200) == sees
    assert cast.outsider.post(f"{standing}/small/revoke").status_code in (403, 404)
    assert cast.reviewer.post(f"{standing}/small/revoke").status_code == 200


def test_a_team_that_does_not_exist_is_pointed_out_and_its_writes_are_refused(cast, apply):
    moved = apply(changed(REFUND, team="sales"), options=["--publish", "--move", "issue_refund"])

    assert "the group sales does not exist" in moved
    assert "group sales does not exist" in json.dumps(propose(cast))
    assert cast.admin.post("skills/issue_refund/pause").status_code == 200


# Connections, and other teams' skills.


def test_a_teams_connection_is_its_authors_unless_it_names_groups(cast, backend):
    page = Form(cast.admin, admin_url("catalog_connection_change", Connection.objects.get()))
    assert page.submit(team="finance").errors == {}
    with pytest.raises(Refused, match="Only members of finance"):
        save(cast.stranger, workflows.read("theirs"))
    save(cast.owner, workflows.read("own"))

    define(connection(backend, team="finance", author_groups=["finance", "legal"]))
    assert save(cast.stranger, workflows.read("theirs")).revision == 1


@pytest.mark.parametrize(
    "borrower",
    [
        workflows.workflow({"id": "look", "skill": "look"}),
        workflows.read("previewed") | {"risk": "high", "preview": {"skill": "look"}},
        workflows.read("ruled")
        | {"facts": {"it": {"skill": "look"}}}
        | {"rules": [{"require": "facts.it != null", "message": "No."}]},
    ],
    ids=["step", "companion", "fact"],
)
def test_the_owners_agree_once_to_another_team_calling_their_skill(cast, borrower):
    publish(cast.stranger, borrower := borrower | {"team": "legal"})
    assert cast.outsider.decide(request_of(borrower)).json()["state"] == "approved"
    assert (group_asked(borrower), skill_of(borrower).live) == ("finance", None)
    cast.reviewer.decide(request_of(borrower))

    publish(cast.stranger, borrower | {"title": "Reworded"})
    assert skill_of(borrower).live.number == "1.0.1"


def test_a_borrowed_step_keeps_its_own_teams_reviewers(cast):
    workflows.start(cast, workflows.workflow(workflows.PAY, team="legal"))

    assert Approval.objects.get().group == "finance"


# Files and imports.


@pytest.mark.parametrize("team", ["legal", ""])
@pytest.mark.parametrize("options", [[], ["--publish"], ["--review"], ["--dry-run"]], ids=str)
def test_a_file_does_not_replace_another_teams_skill_or_connection(
    cast, backend, apply, team, options
):
    define(connection(backend, team="finance"))
    before = export(drafts=True)
    with pytest.raises(CommandError) as refused:
        apply(connection(backend, team=team), changed(REFUND, team=team), options=options)

    for name in ("shop", "issue_refund"):
        said = f"{name} belongs to the team finance, and this is for {team or 'no team'}."
        assert said in str(refused.value)
    assert export(drafts=True) == before


def test_the_operator_moves_only_what_is_named(cast, apply):
    files = changed(REFUND, team="legal"), changed(LOOK, team="legal")
    with pytest.raises(CommandError, match="look belongs"):
        apply(*files, options=["--publish", "--move", "issue_refund"])
    with pytest.raises(CommandError, match=r"nothing to move.*lok"):
        apply(*files, options=["--move", "lok"])

    apply(files[0], options=["--publish", "--move", "issue_refund"])
    apply(files[1], options=["--review", "--move", "look"])
    assert (skill_of(REFUND).team, skill_of(LOOK).team) == ("legal", "finance")
    assert group_asked(LOOK) == "finance"


def test_an_export_with_a_version_from_before_the_team_applies_again(cast, tmp_path):
    define(changed(SUPPORT, skills=["issue_refund@1.0.0"]))
    (file := tmp_path / "all.yaml").write_text(exported := export(), encoding="utf-8")
    call_command("apply", file, "--publish", stdout=(printed := io.StringIO()))

    assert ("pinned: true" in exported, "team: finance" in exported) == (True, True)
    assert printed.getvalue() == "Nothing changed.\n"


def test_the_operators_import_does_not_replace_another_teams_skill(cast, tmp_path):
    (file := tmp_path / "SKILL.md").write_text("---\nname: tone\ndescription: How.\n---\nKindly.")
    run_import(file, "--team", "finance")
    file.write_text(file.read_text().replace("Kindly", "Curtly"))

    for options, whose in ((["--team", "legal"], "legal"), ([], "no team")):
        with pytest.raises(CommandError, match=f"team finance, and this is for {whose}"):
            run_import(file, *options)
    with pytest.raises(CommandError, match="no group named legl"):
        run_import(file, "--team", "legl")
    assert "Kindly" in Skill.objects.get(name="tone").draft.action.instructions

    run_import(file, "--team", "finance")
    assert "Curtly" in Skill.objects.get(name="tone").draft.action.instructions
    run_import(file, "--team", "legal", "--move", "tone")
    assert Skill.objects.get(name="tone").team == "legal"


def test_an_import_belongs_to_the_team_of_its_connection(cast, backend, tmp_path):
    define(connection(backend, team="finance"))
    (file := tmp_path / "tools.json").write_text(TOOLS)

    for _time in range(2):
        assert run_import(file, "--connection", "shop")["rejected"] == []
    assert Skill.objects.get(name="ship").team == "finance"


def test_the_console_does_not_import_over_another_teams_skill(cast):
    def import_as(author, text):
        posted = {"source": "text", "text": text, "connection": "shop"}
        url = author.console.post("/admin/import/", posted).url
        return author.console.get(url).text, author.console.post(url, {"take": 0}).text

    import_as(cast.owner, TOOLS)
    pages = import_as(cast.stranger, TOOLS.replace("Ships", "Loses"))

    assert [NOT_THEIRS in it for it in pages] == [True, True]
    skill = Skill.objects.get(name="ship")
    assert (skill.team, skill.draft.description) == ("finance", "Ships an order.")


# Lists.


def test_the_api_gives_the_team_and_filters_by_it(cast):
    def teams(caller, route, **query):
        return {it["name"]: it["team"] for it in caller.get(route, **query).json()["results"]}

    assert teams(cast.stranger, "skills", team="finance") == dict.fromkeys(
        ["issue_refund", "look"], "finance"
    )
    assert set(teams(cast.stranger, "skills", team="").values()) == {""}
    assert teams(cast.stranger, "skills", team="le\0gal") == {}
    assert teams(cast.agent, "tools/search", q="refund", team="finance") == {
        "issue_refund": "finance"
    }
    assert "list_pending_refunds" in teams(cast.agent, "tools/search", q="refund")


def test_the_lists_filter_and_search_by_team_in_a_steady_number_of_queries(cast, backend):
    def listed(table, **query):
        with CaptureQueriesContext(database) as queries:
            page = cast.admin.console.get(admin_url(f"catalog_{table}_changelist"), query)
        return [it.name for it in page.context["cl"].result_list], len(queries)

    assert listed("connection", team="legal")[0] == []
    define(connection(backend, name="books", team="finance"))
    assert listed("connection", team="finance")[0] == ["books"]
    assert listed("connection", team="", _facets="True")[0] == ["shop"]
    assert listed("skill", q="finance", _facets="True")[0] == ["issue_refund", "look"]
    names, queries = listed("skill", team="finance")
    assert names == ["issue_refund", "look"]

    define(*(changed(LOOK, name=f"look_{it}", team=it) for it in ("finance", "legal", "support")))
    assert listed("skill", team="finance") == ([*names, "look_finance"], queries)


def test_today_counts_only_an_authors_own_work(cast):
    cast.owner.post("skills/look/pause")
    save(cast.owner, changed(REFUND, title="New"))

    for task in ("Paused skills", "Unpublished drafts"):
        seen = [task in it.console.get("/admin/").text for it in (cast.owner, cast.stranger)]
        assert seen == [True, False]
