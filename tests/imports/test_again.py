"""Imports arrive as drafts, and importing again updates them without losing an author's work."""

from django.core.management import call_command

from audit.actors import OPERATOR
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import save_draft
from skills.catalog.models import Skill
from tests.support.cast import events
from tests.support.imports import draft_of, names_in


def pay(description="Pays.", **fields):
    fields = {"amount": {"type": "number", "maximum": 9000}} | fields
    return [{"name": "pay", "description": description, "parameters": {"properties": fields}}]


def edit(**changes):
    save_draft(parse(SkillDefinition, draft_of("pay").as_data() | changes), actor=OPERATOR)


def test_an_import_is_a_logged_draft_and_repeating_it_changes_nothing(bring):
    first, logged = bring(pay()), events()
    assert (logged[-1]["type"], logged[-1]["source"]) == ("skill.imported", "pay")
    assert (bring(pay()), events(), Skill.objects.get(name="pay").live) == (first, logged, None)


def test_a_change_reaches_the_draft_and_not_the_published_version(bring):
    bring(pay(), publish=True)
    bring(pay("Pays at once."))
    skill = Skill.objects.get(name="pay")
    assert (skill.draft.description, skill.live.definition.description) == (
        "Pays at once.",
        "Pays.",
    )


def test_an_authors_safeguards_outlast_a_change_at_the_source(bring):
    bring(pay(old={"type": "string"}))
    fields = {"amount": {"type": "number", "maximum": 500}, "old": {"type": "string"}}
    rules = [{"require": "args.amount > 1", "message": "Too little."}]
    edit(rules=rules, sensitive=["amount"], parameters={"type": "object", "properties": fields})

    source = pay("Pays at once.", amount={"type": "number", "maximum": 20}, cvv={"type": "str"})
    source[0]["parameters"]["properties"]["amount"]["maximum"] = 20_000
    [imported] = bring(source)["imported"]

    draft = draft_of("pay")
    assert draft.inputs == {"amount": fields["amount"], "cvv": {"type": "string"}}
    assert (draft.description, len(draft.rules)) == ("Pays at once.", 1)
    assert draft.sensitive == ("amount", "cvv")
    assert "parameters.properties.amount.maximum" in imported["notes"][0]


def test_a_change_that_would_break_the_draft_is_rejected(bring):
    bring(pay(tip={"type": "number"}))
    edit(approval={"may_lower": ["tip"]})
    [rejected] = bring([*pay(), {"name": "other"}])["rejected"]
    assert ("no parameter named tip" in rejected["reason"], "tip" in draft_of("pay").inputs) == (
        True,
        True,
    )


def test_an_operation_is_known_again_after_a_move_or_a_new_id(bring):
    def source(path, own_id):
        return {"openapi": "3.1.0", "paths": {path: {"get": {"operationId": own_id}}}}

    for path, own_id in [("/v1/pets", "pets"), ("/v2/pets", "pets"), ("/v2/pets", "listPets")]:
        assert names_in(bring(source(path, own_id))) == ["pets"]
        assert draft_of("pets").action.http.path == path


def test_the_command_says_what_it_published_even_if_the_draft_is_unchanged(cast, write, capsys):
    def printed(*options):
        call_command("import_skills", str(write("pay.json", pay())), "--connection=shop", *options)
        return capsys.readouterr().out.splitlines()

    assert printed() == ["New pay", "1 new. Nothing was published."]
    assert printed("--publish") == [
        "Unchanged pay",
        "Published pay 1.0.0",
        "1 unchanged. 1 published.",
    ]
    assert printed("--publish") == ["Unchanged pay", "1 unchanged. Nothing was published."]
