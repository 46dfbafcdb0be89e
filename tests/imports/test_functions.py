"""Function definitions import however they are spelled, under names that are legal and stable."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.catalog.definitions.setup import ConnectionDefinition
from skills.catalog.models import Skill
from skills.imports.functions import function_items
from skills.imports.plans import plan
from tests.support.imports import carry_through, draft_of, names_in

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Tells the weather."}


def named(*names):
    return [WEATHER | {"name": name} for name in names]


@pytest.mark.parametrize(
    "source",
    [
        [WEATHER | {"parameters": CITY}],
        [{"type": "function", "function": WEATHER | {"parameters": CITY}}],
        {"tools": [WEATHER | {"input_schema": CITY}]},
        {
            "tools": [
                {"functionDeclarations": [WEATHER | {"parameters": CITY | {"type": "OBJECT"}}]}
            ]
        },
        WEATHER | {"parameters": {"city": {"type": "str", "required": True}}},
        [WEATHER | {"parameters": [{"name": "city", "type": "String", "required": True}]}],
        [WEATHER | {"parameters": {"city": "string"}, "required": ["city"]}],
        "\ufeff" + json.dumps(WEATHER | {"inputSchema": CITY}) + "\r\n",
    ],
)
def test_each_providers_form_gives_the_same_skill(bring, source):
    assert bring(source) == {"imported": [{"source": "weather", "name": "weather"}], "rejected": []}
    assert (draft_of("weather").parameters, draft_of("weather").risk) == (CITY, "high")


@pytest.mark.parametrize(
    ("loose", "strict"),
    [
        ({"type": "float"}, {"type": "number"}),
        ({"type": "int, optional", "default": "5"}, {"type": "integer", "default": 5}),
        ({"type": "List[str]"}, {"type": "array", "items": {"type": "string"}}),
        ({"type": "bool[]"}, {"type": "array", "items": {"type": "boolean"}}),
        ({"type": "Optional[int]"}, {"type": ["integer", "null"]}),
        ({"type": "Dict[str, int] | None"}, {"type": ["object", "null"]}),
        (
            {"type": "tuple", "items": {"type": "float"}},
            {"type": "array", "items": {"type": "number"}},
        ),
        ({"type": "any", "optional": True}, {}),
        ({"type": "integer", "enum": ["1", 2]}, {"type": "integer", "enum": [1, 2]}),
        ({"type": "string", "enum": [1, "b"]}, {"type": "string", "enum": ["1", "b"]}),
        ({"type": "array", "enum": ["a"]}, {"type": "array", "items": {"enum": ["a"]}}),
        ({"type": "string", "default": None}, {"type": "string"}),
        (
            {"type": "integer", "default": "all"},
            {"type": "integer", "description": 'Default: "all".'},
        ),
    ],
)
def test_a_loose_type_becomes_the_strict_one(bring, loose, strict):
    bring([WEATHER | {"parameters": {"type": "dict", "properties": {"it": loose}}}])
    assert draft_of("weather").inputs == {"it": strict}


def test_what_is_no_longer_checked_is_reported(bring):
    fields = {"a": {"type": "DataFrame"}, "b": {"type": "string", "pattern": r"\p{Hanzi}"}}
    [imported] = bring([WEATHER | {"parameters": {"properties": fields}}])["imported"]
    assert ["DataFrame" in imported["notes"][0], "Han" in imported["notes"][1]] == [True, True]


def test_a_function_posts_its_arguments_to_its_own_name(bring, cast, backend):
    fields = {"城市": {"type": "str"}, "password": {"type": "str"}}
    [name] = names_in(bring([{"name": "天气.查询/v2", "parameters": fields}], publish=True))
    carry_through(cast, name, {"城市": "杭州"})
    [sent] = backend.received
    assert sent.operation == "POST /%E5%A4%A9%E6%B0%94.%E6%9F%A5%E8%AF%A2%2Fv2"
    assert (sent.json, draft_of(name).sensitive) == ({"城市": "杭州"}, ("password",))


def test_odd_names_get_distinct_stable_legal_ones(bring):
    odd = [
        "退款查询",
        "退款查寻",
        "find pet by id",
        "a" * 79 + "1",
        "a" * 79 + "2",
        "a.b",
        "a_b",
        "🙂",
    ]
    names = names_in(bring(named(*odd)))
    assert len(set(names)) == len(odd)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert (names[2], names[6], draft_of(names[0]).title) == ("find_pet_by_id", "a_b", "退款查询")
    assert names_in(bring(named(*reversed(odd)))) == names[::-1]
    assert names_in(bring(named(odd[1]))) == [names[1]]


def test_a_skill_that_somebody_wrote_is_never_overwritten(bring):
    before = Skill.objects.get(name="issue_refund").data
    [imported] = bring(named("issue_refund"))["imported"]
    assert imported["name"].startswith("issue_refund_")
    assert imported["notes"] == ["Another skill is named issue_refund."]
    assert Skill.objects.get(name="issue_refund").data == before


def test_every_entry_is_imported_or_rejected(bring):
    source = [WEATHER, WEATHER, {"description": "No name."}, 7, {"name": "b", "parameters": "x"}]
    report = bring(source)
    assert names_in(report) == ["weather"]
    assert [it["source"] for it in report["rejected"]] == ["weather", "#3", "#4", "b"]


WORDS = ["type", "properties", "items", "enum", "required", "default", "$ref", "allOf", "oneOf"]
WORDS += ["anyOf", "nullable", "minimum", "pattern", "additionalProperties", "not", "a", "format"]
LEAVES = [None, True, 1, -0.5, "", "string", "dict", "array", "a", "#", "#/properties/a", "("]
JUNK = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=12,
)


@settings(max_examples=300)
@given(JUNK)
def test_any_schema_gives_a_usable_skill_or_a_reason(junk):
    shop = ConnectionDefinition(name="shop", base_url="http://shop.example")
    shapes = [junk, {"type": "object", "properties": {"a": junk}}]
    source = [{"name": f"f{at}", "parameters": it} for at, it in enumerate(shapes)]
    for step in plan(list(function_items(source, shop))):
        assert step.reason or step.draft.input.problems({"undeclared": 1})


@pytest.mark.parametrize("description", ["Raë Vätâ-Gaçdôfô", "Nguyễn Đặng", "Zoë Çelik, 90 ℃"])
def test_utf_8_is_never_taken_for_another_encoding(bring, description):
    functions = [WEATHER | {"description": description, "parameters": CITY}, {"name": "pay"}]
    bring(json.dumps(functions, ensure_ascii=False, indent=2))
    assert draft_of(WEATHER["name"]).description == description


def test_a_format_or_a_default_that_would_do_nothing_is_told_instead(bring):
    when = {"type": "string", "format": "unix-time"}
    size = {"anyOf": [{"type": "integer", "default": 3}, {"type": "string"}]}
    function = {"name": "f", "parameters": {"properties": {"when": when, "size": size}}}

    assert "The format unix-time is not checked." in bring([function])["imported"][0]["notes"]

    fields = draft_of("f").inputs
    assert fields["when"] == {"type": "string", "description": "Format: unix-time."}
    assert fields["size"]["anyOf"][0] == {"type": "integer", "description": "Default: 3."}
