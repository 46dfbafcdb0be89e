"""An export carries what is live to another instance, and `apply` keeps to its numbers."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from django.conf import settings
from django.core.management import CommandError
from django.db import transaction
from django.urls import reverse

from approvals.models import Approval
from audit.actors import OPERATOR
from audit.models import Event
from countersign.errors import Refused
from skills.builtin import installer
from skills.catalog.definitions.files import read_documents
from skills.catalog.exports import export
from skills.catalog.library import apply
from skills.catalog.models import Agent, Connection, Skill, StandingApproval, Version
from skills.catalog.pauses import set_paused
from skills.catalog.releases import rollout, standing
from tests.support.calls import EAST, look, propose
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, connection, define
from tests.support.policy import Shop, vote, with_standing
from tests.support.workflows import workflow

NAME = "report"
REPORT = changed(LIST_REFUNDS, name=NAME)
REWORDED = changed(REPORT, description="Reworded.")
WIDER = changed(REPORT, parameters__properties__limit={"type": "integer"})
BREAKING = changed(WIDER, parameters__required=["region", "limit"])
FLOW = workflow({"id": "look", "skill": NAME, "with": EAST})
PAYMENT = changed(ISSUE_REFUND, name="payment")


def applied(*given, publish=True, **options):
    text = given[0] if isinstance(given[0], str) else yaml.safe_dump_all(given, sort_keys=False)
    documents = read_documents(text.encode(), "a.yaml")
    return apply(documents, actor=OPERATOR, publish=publish, **options)


def from_staging(build, **options):
    """The export of what `build` makes, none of which is left afterwards."""
    with transaction.atomic():
        build()
        text = export(**options)
        transaction.set_rollback(True)
    return text


def skill(name=NAME):
    return Skill.objects.get(name=name)


def numbered(definition, version, **labels):
    return {**definition, "version": version, **labels}


def granting(*skills):
    return changed(SUPPORT, skills=[*SUPPORT["skills"], *skills])


def test_production_behaves_as_staging_did(cast):
    def staging():
        define(REPORT), define(REWORDED), define(FLOW)
        define(changed(BREAKING, rate_limit={"calls": 50, "per": "1m"}))
        define(granting(f"{NAME}@1", "flow"), changed(SUPPORT, name="other", skills=[f"{NAME}@2"]))
        rollout.deprecate(skill().versions.get(major=1, patch=1), author=cast.author.holder)
        define(changed(BREAKING, description="Unreviewed."), PAYMENT, publish=False)
        set_paused(skill("flow"), True, actor=OPERATOR)
        set_paused(Agent.objects.get(name="other"), True, actor=OPERATOR)

    text = from_staging(staging)
    applied(text)

    assert "Unreviewed." not in text
    assert [(it.number, it.state) for it in skill().versions.all()] == [
        ("2.0.0", ""),
        ("1.0.1", "deprecated"),
    ]
    assert (skill().live.number, skill("payment").live) == ("2.0.0", None)
    assert cast.agent.call(NAME, EAST).json()["version"] == "1.0.1"
    assert skill("flow").live.definition.step_skills == [f"{NAME}@1"]
    assert cast.agent.call("flow", {}).json()["code"] == "paused"
    assert (export(), applied(text)) == (text, [])
    published = [it for it in yaml.safe_load_all(text) if "version" in it]
    assert applied(yaml.safe_dump_all(published, sort_keys=True)) == []


def test_a_revoked_standing_approval_stays_revoked(cast, backend):
    def staging():
        with_standing()
        standing.revoke(StandingApproval.objects.get(), actor=OPERATOR)

    Shop(backend)
    applied(from_staging(staging))

    assert propose(cast, amount=10)["status"] == "needs_confirmation"


def test_a_retired_skill_still_names_its_successor(cast):
    def staging():
        define(REPORT, changed(REPORT, name="heir"))
        rollout.retire_skill(NAME, successor="heir", author=cast.author.holder)

    applied(from_staging(staging))

    assert (skill().paused, skill().successor.name) == (True, "heir")


def test_drafts_are_exported_on_request_and_never_published(cast):
    define(REPORT)

    applied(from_staging(lambda: define(REWORDED, publish=False), drafts=True))

    assert (skill().draft.description, skill().versions.count()) == ("Reworded.", 1)


@pytest.mark.parametrize("publish", [True, False])
def test_a_document_that_equals_the_live_version_leaves_the_draft_alone(cast, publish):
    define(REPORT, FLOW)
    define(REWORDED, changed(FLOW, description="Reworded."), publish=False)

    assert applied(REPORT, FLOW, publish=publish) == applied(export(), publish=publish) == []
    assert {skill(it).draft.description for it in (NAME, "flow")} == {"Reworded."}


def test_the_same_definition_takes_a_higher_number_without_touching_the_draft(cast):
    define(REPORT), define(REWORDED, publish=False)

    applied(numbered(REPORT, "2.0.0"))

    assert (skill().live.number, skill().draft.description) == ("2.0.0", "Reworded.")
    assert skill().published.description == REPORT["description"]


@pytest.mark.parametrize(
    ("definition", "version"), [(REWORDED, "3.1.7"), (WIDER, "3.4.0"), (BREAKING, "7.0.2")]
)
def test_a_first_version_has_any_number_and_later_ones_may_skip(cast, definition, version):
    applied(numbered(REPORT, "3.1.4")), applied(numbered(definition, version))

    assert [it.number for it in skill().versions.all()] == [version, "3.1.4"]


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        (numbered(REWORDED, "3.1.4"), "published with another definition"),
        (numbered(REWORDED, "3.1.3"), "above 3.1.4"),
        (numbered(REPORT, "2.0.0"), "above 3.1.4"),
        (numbered(WIDER, "3.1.5"), "would be 3.2.0"),
        (numbered(BREAKING, "3.9.0"), "would be 4.0.0"),
        (numbered(BREAKING, "3.0.0", pinned=True), "too near to 3.1.4"),
        (numbered(REWORDED, 4), "three numbers"),
        (numbered(REWORDED, "4.0.0", draft=True), "A draft has no version"),
        (REWORDED | {"paused": False}, "never resumes"),
        (REWORDED | {"revoked": ["small"]}, "no standing approval named small"),
        (numbered(PAYMENT, "1.0.0", pinned=True), "Give the live version too"),
        (granting(f"{NAME}@2"), f"would cover {NAME}@2"),
        (workflow({"id": "look", "skill": f"{NAME}@2", "with": EAST}), "is not published"),
    ],
)
def test_what_breaks_the_numbering_is_refused_whole(cast, document, complaint):
    applied(numbered(REPORT, "3.1.4"))
    before = export(), export(drafts=True)

    with pytest.raises(Refused, match=rf"a\.yaml, line \d+: .*{complaint}"):
        applied(document, {"kind": "list", "name": "beside"})

    assert (export(), export(drafts=True)) == before


def test_a_version_that_was_only_pinned_goes_live_when_staging_promotes_it(cast):
    applied(numbered(REPORT, "1.0.0"), numbered(BREAKING, "2.0.0", pinned=True))
    assert skill().live.number == "1.0.0"

    applied(numbered(BREAKING, "2.0.0"))

    assert (skill().live.number, events("version.promoted")[0]["forced"]) == ("2.0.0", True)
    with pytest.raises(Refused, match="roll back in the console"):
        applied(numbered(REPORT, "1.0.0"))


@pytest.mark.parametrize("labels", [{}, {"version": "1.0.1"}])
@pytest.mark.parametrize("options", [{}, {"review": True}])
def test_the_same_files_do_not_bring_back_what_was_rolled_back(cast, labels, options):
    define(REPORT), applied(REWORDED | labels)
    rollout.roll_back(skill().live, author=cast.author.holder)

    with pytest.raises(Refused, match=r"1\.0\.1, which was rolled back here"):
        applied(REWORDED | labels, **options)

    assert applied(REPORT) == []
    applied(numbered(REWORDED, "1.0.2"), **options)
    assert skill().live.number == "1.0.2"


def test_a_file_does_not_undo_a_pause(cast):
    text = export()
    set_paused(skill(LIST_REFUNDS["name"]), True, actor=OPERATOR)

    applied(text)

    assert look(cast).json()["code"] == "paused"


@pytest.mark.parametrize("options", [{}, {"review": True}])
def test_a_dry_run_says_what_would_change_and_changes_nothing(cast, backend, options):
    before = export(drafts=True), Version.objects.count(), Event.objects.count()
    stricter = changed(ISSUE_REFUND, approval__quorum=2, paused=True)

    told = applied(stricter, connection(backend, idempotent=True), dry_run=True, **options)

    assert told[0] == "Would save connection shop\n  Changes: idempotent."
    assert re.match(
        r"Would (ask to )?publish issue_refund 1\.0\.1\n.*Approvers needed", told[2], re.S
    )
    assert told[3] == "Would pause skill issue_refund"
    assert (export(drafts=True), Version.objects.count(), Event.objects.count()) == before
    assert not Approval.objects.exists()
    assert propose(cast)["version"] == "1.0.0"


def test_review_asks_once_and_keeps_the_number_and_what_depends_on_it_waits(cast):
    paying = workflow({"id": "pay", "skill": "payment", "with": {"order_id": "A-1", "amount": 1}})
    files = numbered(PAYMENT, "2.3.0"), REPORT, paying, granting("payment@2")

    told = "\n".join(applied(*files, review=True))
    applied(*files, review=True)

    asked = Approval.objects.get()
    assert f"Published {NAME} 1.0.0" in told  # one author could have
    assert reverse("approval", args=[asked.id]) in told
    assert "later: skill flow" in told
    assert "later: agent support" in told
    assert (skill("payment").live, asked.group, asked.asked_by) == (None, "finance", "operator")
    assert cast.reviewer.console.get(reverse("approval", args=[asked.id])).status_code == 200
    assert vote(cast.reviewer).status_code == 200
    assert (skill("payment").live.number, events("skill.published")[-1]["forced"]) == (
        "2.3.0",
        False,
    )
    assert "Asked to publish flow 1.0.0" in "\n".join(applied(*files, review=True))
    assert "payment@2" in Agent.objects.get().definition.skills


def test_review_adds_no_pinned_version_past_reviewers(cast):
    with pytest.raises(Refused, match="Only --publish"):
        applied(numbered(ISSUE_REFUND, "0.9.0", pinned=True), review=True)


def test_an_address_comes_from_each_instances_variable(cast, backend, monkeypatch):
    shop = {"kind": "connection", "name": "shop", "base_url_env": "SHOP_URL"}
    with pytest.raises(Refused, match="base_url_env: The environment variable SHOP_URL is not set"):
        applied(shop)
    with pytest.raises(Refused, match="not both"):
        applied(shop | {"base_url": backend.url})
    monkeypatch.setenv("SHOP_URL", "shop.example.com")
    with pytest.raises(Refused, match="Write a full address"):
        applied(shop)
    monkeypatch.setenv("SHOP_URL", f"{backend.url}/live/\n")
    backend.on("GET /live/refunds", {"count": 9})

    applied(shop)
    monkeypatch.delenv("SHOP_URL")

    assert look(cast).json()["data"] == {"count": 9}
    assert (yaml.safe_load(export(["shop"])), applied(shop)) == (shop, [])


def test_an_address_typed_in_the_console_no_longer_names_a_variable(cast, backend, monkeypatch):
    monkeypatch.setenv("SHOP_URL", backend.url)
    applied({"kind": "connection", "name": "shop", "base_url_env": "SHOP_URL"})

    for url, key in ((backend.url, "base_url_env"), (f"{backend.url}/new", "base_url")):
        shop = Connection.objects.get()
        page = reverse("admin:catalog_connection_change", args=[shop.pk])
        form = Form(cast.admin, page).values | {"base_url": url, "timeout_seconds": 9}
        assert cast.admin.console.post(page, form).status_code == 302
        assert yaml.safe_load(export(["shop"])).keys() & {"base_url", "base_url_env"} == {key}


def test_a_built_in_skill_that_an_export_renumbered_still_gets_upgrades(cast, monkeypatch):
    installer.install()
    first, *_others = installer.library()
    applied(numbered({"kind": "skill", **first.as_data()}, "1.4.0"))
    monkeypatch.setattr(installer, "library", lambda: [first.model_copy(update={"title": "New"})])

    installer.install()

    assert skill(first.name).live.number == "1.4.1"


def test_the_manuals_script_stages_and_promotes(cast, command):
    manual = Path(settings.BASE_DIR, "docs", "promoting.md").read_text()
    lines = re.findall(r"^    countersign (.*?)(?: ;;)?$", manual, re.M)
    Path("skills").mkdir()
    Path("setup.yaml").write_text(yaml.safe_dump(granting("payment")))

    def run(line, definition):
        Path("skills/payment.yaml").write_text(yaml.safe_dump(definition))
        return command(*shlex.split(line.replace("*", "payment")))

    check, save, evaluate, publish, save_again, evaluate_again, review = lines
    assert "Would publish payment 1.0.0" in run(check, PAYMENT)
    assert "Published payment 1.0.0" in [run(it, PAYMENT) for it in (save, evaluate, publish)][-1]
    newer = changed(PAYMENT, description="Pays.")
    promoted = [run(it, newer) for it in (save_again, evaluate_again, review)]
    assert "Asked to publish payment 1.0.1" in promoted[-1]


@pytest.mark.parametrize("pinned", ["1.0.0", "3.0.0"])
def test_a_rollback_passes_over_a_version_that_was_added_for_a_pin(cast, pinned):
    applied(numbered(REPORT, "2.0.0")), applied(numbered(BREAKING, pinned, pinned=True))
    applied(numbered(REWORDED, "2.0.1"))

    assert rollout.roll_back(skill().live, author=cast.author.holder).number == "2.0.0"


def test_saving_drafts_does_not_move_an_agent_to_a_pin_that_nothing_covers_yet(cast):
    applied(REPORT, granting(f"{NAME}@1"))
    files = numbered(BREAKING, "2.0.0"), granting(f"{NAME}@2")

    told = applied(*files, publish=False)

    assert told[-1].startswith("Left for later: agent support")
    assert cast.agent.call(NAME, EAST).json()["version"] == "1.0.0"
    assert "Saved agent support" in applied(*files)


def test_a_connection_that_arrives_without_its_secret_is_named(cast, backend):
    bank = {"kind": "connection", "name": "bank", "base_url": backend.url}

    assert applied(bank) == ["Saved connection bank"]
    told = applied(bank | {"auth": {"type": "bearer"}})

    assert told[1].startswith("Note: the connection bank has no secret.")


@pytest.mark.parametrize("anew", [{"version": "1.0.1"}, {"description": "Pays less."}])
def test_the_same_files_do_not_ask_again_after_a_rejection(cast, anew):
    applied(PAYMENT, review=True)
    asked = Approval.objects.get()
    said = {"decision": "reject", "digest": asked.digest, "comment": "Too generous."}
    assert cast.reviewer.post(f"approvals/{asked.id}/decisions", said).status_code == 200

    told = "\n".join(applied(PAYMENT, granting("payment@1"), review=True))

    assert "reviewer rejected it: Too generous." in told
    assert ("later: agent support" in told, Approval.objects.count()) == (True, 1)
    assert "Asked to publish payment" in "\n".join(applied(PAYMENT | anew, review=True))


def test_review_names_a_new_undo_and_waits_for_one_that_changes_with_its_skill(cast):
    def files(reason):
        undo = changed(PAYMENT, name="reversal")
        undo["parameters"]["properties"][reason] = {"type": "string"}
        given = {"order_id": "${args.order_id}", "amount": "${args.amount}", reason: "Undone."}
        return changed(PAYMENT, undo={"skill": "reversal", "with": given}), undo

    first = applied(*files("why"), review=True, dry_run=True)
    applied(*files("why"))
    told = "\n".join(applied(*files("cause"), review=True))

    assert first[-1].startswith("Note: reversal, the undo of payment, is not published.")
    assert "Left for later: skill payment\n  It needs reversal." in told
    assert vote(cast.reviewer).status_code == 200
    assert "Asked to publish payment 1.0.1" in "\n".join(applied(*files("cause"), review=True))


def test_review_takes_a_higher_number_for_what_is_live(cast):
    """As when staging has tried a change, and published the old definition again."""
    applied(PAYMENT)
    files = numbered(PAYMENT, "1.2.0"), granting("payment@1.2")

    told = "\n".join(applied(*files, review=True))

    assert "Asked to publish payment 1.2.0" in told
    assert "later: agent support" in told
    assert vote(cast.reviewer).status_code == 200
    assert applied(*files, review=True) == ["Saved agent support"]
    define(changed(PAYMENT, description="Unfinished."), publish=False)
    with pytest.raises(Refused, match="the draft holds other work"):
        applied(numbered(PAYMENT, "1.3.0"), review=True)


def test_review_does_not_send_a_step_back_to_a_weaker_version(cast):
    limited = changed(REPORT, rate_limit={"calls": 5, "per": "1m"})
    define(REPORT), define(limited, FLOW), define(BREAKING)
    marked = numbered(limited, "1.0.1", pinned=True, state="rolled_back")

    with pytest.raises(Refused, match="state: The skill flow relies on it"):
        applied(marked, review=True)

    assert applied(marked) == [f"Marked {NAME} 1.0.1 as rolled_back"]


def test_review_says_what_to_evaluate_and_first_publishes_the_steps_that_this_needs(cast):
    cases = {"cases": [{"user_input": "Report on 华东"}]}

    with pytest.raises(Refused, match=rf"^[^\n]*not been evaluated.* countersign evaluate {NAME}$"):
        applied(REPORT | cases, FLOW, review=True)
    told = applied(REPORT, FLOW | cases, review=True)

    assert told[-1].startswith("Left for later: skill flow\n  Its steps are published now.")
    assert (skill().live.number, skill("flow").live) == ("1.0.0", None)


def test_a_pinned_version_with_an_unsent_parameter_is_carried_once_the_file_marks_it(cast):
    old = changed(WIDER, action__http__query={"region": "${args.region}"})
    old["parameters"]["properties"] = {"region": {"type": "string"}, "limit": {"type": "integer"}}
    old.pop("rules", None)
    live = numbered(BREAKING, "2.0.0")

    with pytest.raises(Refused, match="limit is never sent"):
        applied(numbered(old, "1.0.0", pinned=True), live)
    old["parameters"]["properties"]["limit"]["x-reviewer-only"] = True

    assert f"Published {NAME} 1.0.0, pinned" in applied(numbered(old, "1.0.0", pinned=True), live)


def test_files_that_go_back_to_the_live_version_withdraw_their_request(cast):
    applied(PAYMENT), applied(changed(PAYMENT, description="A mistake."), review=True)

    assert applied(PAYMENT, publish=False) == []
    assert applied(PAYMENT, review=True) == ["Withdrew the request to publish payment 1.0.1"]
    assert Approval.objects.get().state == "cancelled"


def test_importing_again_does_not_bring_back_what_was_rolled_back(cast, command):
    def imported(summary):
        paths = {"/report": {"get": {"operationId": NAME, "summary": summary}}}
        Path("api.yaml").write_text(yaml.safe_dump({"openapi": "3.1.0", "paths": paths}))
        return command("import_skills", "api.yaml", "--connection", "shop", "--publish")

    imported("Reports."), imported("A mistake.")
    rollout.roll_back(skill().live, author=cast.author.holder)

    with pytest.raises(CommandError, match=r"1\.0\.1, which was rolled back here"):
        imported("A mistake.")

    assert (skill().live.number, skill().versions.count()) == ("1.0.0", 2)
