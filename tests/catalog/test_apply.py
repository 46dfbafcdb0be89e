"""`apply`, `export` and `token`."""

import re
from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection
from django.test import Client

from accounts.encryption import decrypt
from audit.models import Event, Payload
from countersign.errors import Refused
from skills.catalog.environment import apply_default_model
from skills.catalog.models import Connection, LanguageModel, Skill, Version
from tests.support.cast import events, together
from tests.support.library import DISCARD_DRAFT, DRAFT_REPLY, ISSUE_REFUND, changed, define

NOTHING = "Nothing changed.\n"


def test_documents_apply_in_any_order_and_a_repeat_changes_nothing(apply, shop):
    backwards = "---\n".join(shop.split("---\n")[::-1])
    assert "Published issue_refund 1.0.0" in apply(backwards, "--publish")
    logged = Event.objects.count()

    assert apply(shop, "--publish") == NOTHING
    assert Event.objects.count() == logged
    assert [it["forced"] for it in events("skill.published")] == [True]


def test_without_publish_only_the_draft_changes(apply, shop):
    apply(shop, "--publish")
    assert apply(shop.replace("5000", "9000")) == "Saved skill issue_refund\n"
    skill = Skill.objects.get()
    maxima = [it.inputs["amount"]["maximum"] for it in (skill.draft, skill.live.definition)]
    assert (maxima, skill.history.count()) == ([9000, 5000], 2)


def test_applying_an_export_changes_nothing_even_without_the_secrets(
    apply, command, shop, monkeypatch
):
    apply(shop, "--publish")
    monkeypatch.delenv("SHOP_TOKEN")
    assert apply(command("export"), "--publish") == NOTHING
    assert decrypt(Connection.objects.get().secret) == "shop-secret-1"


def test_export_takes_names(apply, command, shop):
    apply(shop)
    assert command("export", "on_duty") == "kind: list\nname: on_duty\nvalues:\n- lin\n- zhao\n"
    with pytest.raises(CommandError, match="Nothing is named nobody"):
        command("export", "on_duty", "nobody")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("use_when:", "use_wen:", "use_wen: Unknown key. Did you mean use_when?"),
        ("description:", "descripton:", "Did you mean description?"),
        ("  quorum: 1", "  quorom: 1", "approval.quorom: Unknown key. Did you mean quorum?"),
        ("kind: list", "kind: lists", "Did you mean list?"),
        ("maximum: 5000", "maximun: 5000", "Did you mean maximum?"),
        ("type: number", "type: float", "It must be one of string, number"),
        ("maximum: 5000", "maxLength: 4", "It applies only to the type string"),
        ("card: {type: string}", "card: string", "such as {type: string}"),
        ("card: {type: string}", "card: {required: true}", "List the names beside properties"),
        ("card: {type: string}", "card: {$ref: 'other.json'}", "must name an entry of $defs"),
        ("card: {type: string}", "card: {type: number, enum: [.5]}", "is not of type number"),
        ("card: {type: string}", "card: {type: string, enum: [1]}", "put 1 in quotes"),
        (
            "  required: [order_id, amount]",
            "  patternProperties: {x: {}}",
            "every parameter by name",
        ),
        ("default: other", "default: lost", "must be one of damaged, late, other"),
        ("[order_id, amount]", "[order_id, amout]", "Did you mean amount?"),
        ("sensitive: [card]", "sensitive: [cards]", "Did you mean card?"),
        ("sensitive: [card]", "sensitive: card", "Expected a list"),
        ("title: 发起退款", "title: 3.10", "Put it in quotes"),
        ("  quorum: 1", "  quorum: true", "Expected a number"),
        ("idempotent: false", "idempotent: maybe", "Expected true or false"),
        ("[lin, zhao]", "[lin, [zhao]]", "values.1: Expected text, a number"),
        ("per: 1h", "per: 999999d", "at most 3650d"),
        ("expires_after: 24h", "expires_after: 24", "a number and a unit"),
        (":9000", ":90000", "Write a full address"),
        ("//127.0.0.1:9000", "//lin:pw@127.0.0.1:9000", "must not hold a user name"),
        ("args.amount > 500", "args.amount >", "not a valid CEL"),
        ("args.amount > 500", "arg.amount > 500", "it reads arg"),
        ("args.amount > 500", "ceil(args.amount) > 500", "no function named ceil"),
        ("args.amount > 500", "has(args.crad)", "Did you mean card?"),
        ("require: args", "require: ! args", "starts with ! needs quotes"),
        ("${result.state}.", "${result.state", "never closed"),
        ("path: /refunds", "path: //elsewhere/refunds", "Write a path on the connection"),
        ("path: /refunds", "path: /refunds/{card}", "must be required or have a default"),
        ("risk: high", "risk: low", "a write cannot be low risk"),
        ("risk: high", "risk: medium", "Add an undo"),
        ("connection: shop", "connection: shopp", "Did you mean shop?"),
        ("undo: null", "undo: {skill: nothing}", "There is no skill named nothing"),
        ("skills: [issue_refund]", "skills: [issue_refunds]", "Did you mean issue_refund?"),
        ("amount: 129.5", "amount: 9999", "amount must be at most 5000"),
        ("SHOP_TOKEN", "NO_SUCH_TOKEN", "NO_SUCH_TOKEN is not set"),
        ("  http: ", "  mpc: ", "Did you mean mcp?"),
        ("{user_input:", "{history: [{role: user}], user_input:", "content: This is required"),
        ("domain: refunds", "title: again", "title is given twice"),
    ],
)
def test_a_mistake_is_named_once_with_its_line_and_nothing_is_saved(
    apply, shop, right, wrong, complaint
):
    line = shop[: shop.index(right)].count("\n") + 1
    with pytest.raises(CommandError) as refusal:
        apply(shop.replace(right, wrong, 1), "--publish")

    [said] = str(refusal.value).splitlines()
    assert said.startswith(f"shop.yaml, line {line}: ")
    assert complaint in said
    assert not any(table.objects.exists() for table in (Connection, Skill, Event))


def test_the_problems_of_every_file_are_reported_together(command):
    Path("a.yaml").write_text("kind: list\nname: a b\nvalue: []\n")
    Path("b.json").write_text('[{"kind": "list", "name": "b"},\n{"kind": "list",\n"nam": "c"}]')
    with pytest.raises(CommandError) as refusal:
        command("apply", "a.yaml", "b.json", "c.yaml")
    places = re.findall(r"^[^:]+", str(refusal.value), re.MULTILINE)
    assert places == ["a.yaml, line 2", "a.yaml, line 3", "b.json, line 3", "c.yaml"]


def test_one_name_cannot_be_defined_twice(apply):
    with pytest.raises(CommandError, match="line 5: name: a is defined twice"):
        apply("kind: list\nname: a\n---\nkind: list\nname: a\n")


@pytest.mark.parametrize("publish", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_skills_that_undo_each_other_can_change_together(cast, step, publish):
    draft = changed(DRAFT_REPLY, undo__with={"id": "${result.id}", "why": "undone"})
    discard = changed(DISCARD_DRAFT, parameters__properties__why={"type": "string"})
    assert len(define(*[draft, discard][::step], publish=publish)) == (4 if publish else 2)


def test_two_applies_at_once_publish_one_version(cast):
    reworded = changed(ISSUE_REFUND, description="Pays back.")
    assert sorted(map(len, together(lambda: define(reworded), lambda: define(reworded)))) == [0, 2]


def test_secrets_are_encrypted_and_in_no_export_or_event(apply, command, shop, monkeypatch):
    apply(shop)
    monkeypatch.setenv("SHOP_TOKEN", "shop-secret-2")
    assert apply(shop) == "Saved connection shop\n"

    rows = [Connection.objects.get(), LanguageModel.objects.get()]
    assert [decrypt(row.secret) for row in rows] == ["shop-secret-2", "model-secret-1"]
    stored = [*(vars(row) for row in rows), *Payload.objects.values()]
    assert "-secret-" not in command("export") + repr(stored)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [(":9000", ":9001", "must be given again"), ("SHOP_TOKEN", "SHOP_TOKN", "is not set")],
)
def test_a_stored_secret_follows_no_new_address_or_variable(
    apply, shop, monkeypatch, old, new, complaint
):
    apply(shop)
    monkeypatch.delenv("SHOP_TOKEN")
    with pytest.raises(CommandError, match=complaint):
        apply(shop.replace(old, new))


def test_a_model_that_moves_and_names_no_key_leaves_its_key_behind(apply, shop):
    apply(shop)
    apply("{kind: model, name: default, model: m, base_url: 'http://127.0.0.1:9/v1'}")
    assert LanguageModel.objects.get().secret == ""


def test_a_samples_sensitive_value_is_not_logged(cast):
    sample = {"user_input": "To 6222021234", "params": {"card": "6222021234"}}
    define(changed(ISSUE_REFUND, samples=[sample]), publish=False)
    assert events("skill.saved")[-1]["definition"]["samples"][0]["user_input"] == "To •••"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE catalog_version SET data = '{}'",
        "DELETE FROM catalog_version",
        "TRUNCATE catalog_version CASCADE",
    ],
)
def test_postgresql_refuses_to_change_a_version(apply, shop, statement):
    apply(shop, "--publish")
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement)
    assert Version.objects.get().data["risk"] == "high"


@pytest.mark.parametrize("holder", ["--user=author", "--agent=support"])
def test_token_prints_a_working_key_alone(cast, command, holder):
    [key] = command("token", holder).splitlines()
    assert (
        Client().get("/api/v1/skills", headers={"Authorization": f"Bearer {key}"}).status_code
        == 200
    )


@pytest.mark.parametrize("holder", ["--user=nobody", "--agent=nobody"])
def test_token_names_an_unknown_holder(command, holder):
    with pytest.raises(CommandError, match="nobody"):
        command("token", holder)


def test_the_environment_sets_up_the_default_model_once(apply, command, monkeypatch):
    assert not apply_default_model()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1/")
    with pytest.raises(Refused, match="set OPENAI_MODEL too"):
        apply_default_model()
    monkeypatch.setenv("OPENAI_MODEL", "granite")

    assert apply_default_model()
    assert apply(command("export") + "timeout_seconds: 30\n") == "Saved model default\n"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert apply_default_model()

    model = LanguageModel.objects.get()
    assert (model.definition.base_url, model.definition.timeout_seconds) == (
        "http://127.0.0.1:9/v1",
        30,
    )
    assert (decrypt(model.secret), len(events("model.saved"))) == ("model-secret-1", 2)
