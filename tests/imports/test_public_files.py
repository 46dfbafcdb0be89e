"""Other people's documents, as they published them."""

import json

import pytest
from jsonpointer import resolve_pointer

from skills.catalog.models import Connection, Skill
from skills.imports.bundles import Bundle, members_at
from skills.imports.plans import plan
from skills.imports.sources import offer_of_files
from tests.support.data import public_data
from tests.support.forms import Form
from tests.support.imports import carry_through, draft_of, grant_all, names_in, run_import


def bring_whole(path, *options):
    report = run_import(public_data(path), "--connection=shop", *options)
    assert report["rejected"] == []
    return report


def assert_the_editor_keeps(cast, names):
    for skill in Skill.objects.filter(name__in=names):
        saved = Form(cast.author, f"/admin/catalog/skill/{skill.id}/change/").submit()
        assert (skill.name, saved.errors) == (skill.name, {})
        assert Skill.objects.get(name=skill.name).data == skill.data


def test_the_pet_store_gets_the_requests_that_it_describes(cast, backend):
    names = names_in(bring_whole("openapi/petstore.yaml", "--publish"))
    grant_all()
    pet = {"name": "Rex", "photoUrls": [], "category": {"id": 1}}

    carry_through(cast, "findPetsByTags", {"tags": ["a b", "c"]})
    carry_through(cast, "addPet", pet)
    carry_through(cast, "updatePetWithForm", {"petId": 7, "status": "sold"})
    carry_through(cast, "deletePet", {"petId": 7, "api_key": "k"})

    assert len(names) == 19
    assert [(it.operation, it.query, it.raw and it.json) for it in backend.received] == [
        ("GET /pet/findByTags", {"tags": ["a b", "c"]}, b""),
        ("POST /pet", {}, pet),
        ("POST /pet/7", {"status": ["sold"]}, b""),
        ("DELETE /pet/7", {}, b""),
    ]
    assert backend.received[-1].headers["api_key"] == "k"
    assert_the_editor_keeps(cast, names)


def test_adyens_own_examples_fit_its_imported_operations(cast):
    document = json.loads(public_data("openapi/adyen-checkout.json").read_bytes())
    imported = bring_whole("openapi/adyen-checkout.json")["imported"]
    problems = {}
    for item in imported:
        method, path = item["source"].split()
        body = document["paths"][path][method.lower()].get("requestBody", {})
        contract = draft_of(item["name"]).input
        in_path = dict.fromkeys(draft_of(item["name"]).action.http.placeholders, "x")
        for name, it in (
            body.get("content", {}).get("application/json", {}).get("examples", {}).items()
        ):
            example = resolve_pointer(document, it["$ref"][1:])["value"]
            problems[f"{item['name']} {name}"] = contract.problems(example | in_path)

    assert (len(imported), len(problems) > 30) == (28, True)
    assert {name: it for name, it in problems.items() if it} == {}
    assert_the_editor_keeps(cast, ["post-payments", "get-storedPaymentMethods"])


def test_every_feishu_skill_imports_with_its_references(cast):
    folder = public_data("skill-md")
    names = names_in(bring_whole("skill-md"))
    assert sorted(names) == sorted(it.parent.name for it in folder.glob("*/SKILL.md"))
    files = {f"references/{it.name}" for it in (folder / "lark-task/references").iterdir()}
    assert set(draft_of("lark-task").references) == files
    assert_the_editor_keeps(cast, ["lark-task", "lark-mail"])


@pytest.mark.parametrize(
    ("name", "count"), [("metatool", 199), ("bfcl", 894), ("acebench_zh", 1658)]
)
def test_every_function_of_a_routing_set_becomes_a_draft_of_its_own(cast, name, count):
    shop = Connection.objects.get(name="shop").definition
    bundle = Bundle(members_at(public_data(f"routing/{name}/tools.json")))
    steps = list(plan(offer_of_files(bundle, lambda document: shop).items))
    assert [it.reason for it in steps if it.reason] == []
    assert len({it.draft.name for it in steps}) == count
