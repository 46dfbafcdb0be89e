"""Every key of a skill can be set in the console, with no YAML.

Each example is opened in its form. What the boxes then hold is typed into the form of a new, empty
skill, which must come out the same. So a key that no box carries is lost, and fails the test.
"""

import re
from typing import get_args

import pytest

from skills.catalog import plugins
from skills.catalog.definitions.parts import Part
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import Workflow, placed
from skills.catalog.models import Skill
from tests.support.editor import opened, saved, started, stored
from tests.support.forms import Form, admin_url
from tests.support.library import define


def group(*required, **fields):
    return {"type": "object", "properties": fields} | (
        {"required": [*required]} if required else {}
    )


def skill(name, risk="low", **keys):
    return {"name": name, "description": f"It is {name}.", "risk": risk, **keys}


def http(method, path, **keys):
    return {"http": {"connection": "shop", "method": method, "path": path, **keys}}


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
FIND = skill(
    "find",
    parameters=group(key=TEXT, near=group(city=TEXT)),
    returns=group(state=TEXT, paid={"type": "number"}, ref=TEXT),
    action=http("GET", "/find"),
)
LINE = group(
    "sku",
    sku={"type": "string", "title": "SKU", "pattern": r"^S\.[0-9]{4,6}$"},
    units={"type": "integer", "minimum": 1, "default": 1},
    origin=group(country={"type": "string", "minLength": 2, "maxLength": 3}),
)
REFUND = skill(
    "refund",
    "high",
    title="Refund",
    team="finance",
    domain="refunds",
    use_when="Money is owed.",
    avoid_when="It is not.",
    parameters=group(
        *("order", "amount", "lines"),
        order={"type": "string", "title": "订单号", "description": "On the receipt"},
        amount={"type": "number", "exclusiveMinimum": 0, "maximum": 5000, "multipleOf": 0.01},
        lines={"type": "array", "items": LINE, "minItems": 1, "maxItems": 20},
        tags={"type": "array", "items": WHOLE | {"enum": [500, 1500]}, "uniqueItems": True},
        email={"type": ["string", "null"], "format": "email"},
        day={"type": "string", "format": "date"},
        urgent={"type": "boolean", "default": False},
        why={"type": "string", "x-reviewer-only": True},
    ),
    returns=group("id", id=WHOLE, payments={"type": "array", "items": group(card=TEXT)}),
    sensitive=["card", "iban"],
    errors={"twice": "It was refunded before."},
    allowed_groups=["finance"],
    facts={
        "sale": {"skill": "find", "with": {"key": "${args.order}"}},
        "stock": {"skill": "find", "with": {"key": "${item.sku}"}, "each": "args.lines"},
    },
    totals={"day": {"sum": "args.amount", "by": "args.order", "per": "24h"}},
    rules=[{"require": "args.amount <= facts.sale.paid", "message": "Only ${facts.sale.paid}."}],
    rate_limit={"calls": 2000, "per": "1h"},
    approval={
        "summary": "Refund ${money(args.amount)} on ${args.order}, ${totals.day} today",
        "reviewers": "finance",
        "quorum": 2,
        "tiers": [{"when": "args.amount > 500", "quorum": 3}],
        "may_lower": ["amount"],
        "objects": ["order"],
        "expires_after": "2d",
        "remind_after": "30m",
        "console_only": True,
        "escalate": {"to": "finance", "after": "4h"},
        "standing": [
            {
                "name": "small",
                "when": "args.amount <= 50",
                "calls": 10,
                "sum": {"of": "args.amount", "at_most": 200},
                "per": "24h",
                "until": "2099-03-31",
                "spot_check": 0.1,
            }
        ],
    },
    undo={"skill": "discard_draft", "with": {"id": "${result.id}"}},
    preview={"skill": "find", "with": {"key": "${args.order}", "near": {"city": "Wuxi"}}},
    check={
        "skill": "find",
        "with": {"key": "${call.id}"},
        "done_when": "result.ref == args.order",
        "result": {"id": "${result.ref}", "payments": []},
    },
    action=http(
        "POST",
        "/orders/{order}/refunds",
        allow_separators=["order"],
        success_when="result.id == 7",
        query={"tag": "${args.tags}", "v": 2},
        body={
            "refund": {"sum": "${args.amount}", "items": "${args.lines}", "note": None},
            "notify": ["${args.email}", {"on": "${args.day}", "now": "${args.urgent}"}, "7", True],
        },
        content_type="application/vnd.api+json",
        headers={"X-Order": "No. ${args.order}"},
        styles={"tag": "pipe"},
        follow={
            "done_when": "size(result.payments) > 0",
            "failed_when": "status == 410",
            "address": "/jobs/${result.job}",
            "every": "10s",
            "within": "2h",
        },
    ),
    usage_notes="Quote ${result.id}.",
    samples=[
        {
            "user_input": "All of it",
            "history": [
                {"role": "user", "content": "Refund A-1"},
                {"role": "assistant", "content": "How much?"},
            ],
            "params": {"order": "A-1", "amount": 20},
        },
        {"user_input": "Where is it?", "trigger": False},
    ],
)
PAGED = group(page=WHOLE | {"default": 1})
COUNTED = {"parameter": "page", "value": "size(result.items) > 0 ? args.page + 1 : null"}
LINKED = {"parameter": "page", "address": "result.next"}
TOOL = {"connection": "tools", "tool": "list", "success_when": "result.ok == true"}
PLUG_IN = "countersign.convert_table"  # it stands in for an installed one
IN_THE_FORM = [
    REFUND,
    skill(
        "upload",
        "high",
        parameters=group("text", text=TEXT),
        approval={"by": "requester"},
        action=http("PUT", "/notes", body_from="text", content_type="text/csv", reply="text"),
    ),
    skill("listing", parameters=PAGED, action=http("GET", "/l", next_page=LINKED), when_empty="No"),
    skill("tools", parameters=PAGED, action={"mcp": TOOL | {"next_page": COUNTED}}),
    skill("ask", action={"prompt": {"model": "other", "template": "Hello", "post": "result"}}),
    skill(
        "manual",
        parameters=group(reference=TEXT | {"enum": ["a.md"]}),
        action={"instructions": "Read on."},
        references={"a.md": "One\n\nTwo"},
    ),
    skill("plugged", action={"python": PLUG_IN}),
    skill("own", "high", action={"caller": {"report_within": "90s"}}),
]
ON_THE_CASES_TAB = skill(
    "cased",
    parameters=group(key=TEXT),
    returns=group(state=TEXT),
    action=http("GET", "/cased"),
    cases=[
        {
            "user_input": "And A-2?",
            "history": [{"role": "user", "content": "Find A-1"}],
            "params": {"key": "A-2"},
            "result": {"state": ""},
            "kind": "shorthand",
            "real": True,
        },
        {"user_input": "Find it", "asks": True},
        {"user_input": "Lose it", "trigger": False},
    ],
)
STEPS = [
    {
        "id": "find",
        "title": "Look",
        "if": 'args.key == "a"',
        "skill": "find@1",
        "with": {"key": "No. ${args.key}"},
        "fallback": {"skill": "find@1", "with": {"key": "b"}},
        "on_failure": "undo",
    },
    {"id": "branch", "steps": [{"id": "find_2", "skill": "find@1"}]},
    {"id": "together", "parallel": [{"id": "find_3", "skill": "find@1"}]},
    {
        "id": "repeat",
        "repeat": {
            "max": 5,
            "until": 'steps.find_4.state == "paid"',
            "wait": "30s",
            "gather": "${steps.find_4.ref}",
            "steps": [{"id": "find_4", "skill": "find@1"}],
        },
    },
    {
        "id": "decide",
        "agent": {
            "goal": "Decide on ${args.key}",
            "skills": ["find@1"],
            "returns": group("verdict", verdict=TEXT),
            "model": "other",
        },
    },
    {
        "id": "confirm",
        "confirm": {
            "summary": "Go on with ${args.key}?",
            "preview": {"Input: Key": "${args.key}"},
            "by": "reviewer",
            "reviewers": "finance",
            "expires_after": "2h",
        },
    },
]
ON_THE_STEPS_TAB = skill(
    "flow",
    parameters=group("key", key=TEXT),
    returns=group(verdict=TEXT),
    action={"workflow": {"steps": STEPS, "output": {"verdict": "${steps.decide.verdict}"}}},
)


def parts_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Part):
        yield annotation
    for inner in get_args(annotation):
        yield from parts_in(inner)


def keys_of(part, above=()):
    """Each key at or under a part, as "Part.key"."""
    for name, field in part.model_fields.items():
        yield f"{part.__name__}.{name}"
        for inner in set(parts_in(field.annotation)) - {part, *above}:
            yield from keys_of(inner, (part, *above))


def keys_set_in(value):
    """Those that hold anything but their default."""
    if isinstance(value, Part):
        for name, field in type(value).model_fields.items():
            if getattr(value, name) != field.default:
                yield f"{type(value).__name__}.{name}"
                yield from keys_set_in(getattr(value, name))
    elif isinstance(value, dict | tuple):
        for it in value.values() if isinstance(value, dict) else value:
            yield from keys_set_in(it)


def test_the_examples_set_every_key_that_a_skill_can_have():
    examples = [*IN_THE_FORM, ON_THE_CASES_TAB, ON_THE_STEPS_TAB]
    covered = {key for it in examples for key in keys_set_in(SkillDefinition.model_validate(it))}
    assert set(keys_of(SkillDefinition)) - covered == set()


@pytest.fixture
def author(both, backend, model, monkeypatch):
    monkeypatch.setattr(plugins, "registered", lambda: {PLUG_IN: plugins.find(PLUG_IN)})
    define(
        {"kind": "connection", "name": "tools", "base_url": backend.url, "reads": ["list"]},
        {"kind": "model", "name": "other", "base_url": f"{model.url}/v1", "model": "scripted"},
        {"kind": "skill", **FIND},
    )
    return both


def retyped(source, target, **more):
    """Type into `target` what the boxes of `source` hold."""
    tags = re.findall(r'<input[^>]*type="hidden"[^>]*>', target.text)
    hidden = {it for tag in tags for it in re.findall(r'name="([^"]*)"', tag)}
    emptied = {name: False for name in target.values if name not in hidden}
    typed = {name: it for name, it in source.values.items() if name not in hidden}
    return saved(target, **emptied | typed | more)


def as_new_rows(page, definition):
    """A select knows a row that is not saved yet by its place, and not by its name."""
    names = {"args": definition.get("parameters", {}).get("properties", {})}
    names |= {root: definition.get(root, {}) for root in ("facts", "totals")}
    known = {
        f"{root}.{it}": f'{root}["#{at}"]' for root in names for at, it in enumerate(names[root])
    }
    known["item.sku"] = 'item["#0"]'
    selects = set(re.findall(r'<select name="([^"]*)"', page.text)) & page.values.keys()
    return {
        name: re.sub(r"^\w+\.\w+", lambda it: known.get(it[0], it[0]), page.values[name])
        for name in selects
    }


def as_saved(example, **changes):
    return SkillDefinition.model_validate(example | changes).as_data()


@pytest.mark.parametrize("example", IN_THE_FORM, ids=lambda it: it["name"])
def test_what_the_form_shows_builds_the_same_skill_from_nothing(author, example):
    define({"kind": "skill", **example}, publish=False)
    page = opened(author, example["name"])
    assert "no changes to save" in saved(page).text

    retyped(page, started(author, "start=empty"), name="again", **as_new_rows(page, example))
    assert stored("again") == as_saved(example, name="again")


def tab(author, name, page, path=""):
    return Form(author, admin_url(f"catalog_skill_{page}", Skill.objects.get(name=name)) + path)


def test_what_a_cases_form_shows_builds_the_same_case(author):
    example = {"kind": "skill", **ON_THE_CASES_TAB}
    define(example, example | {"name": "again", "cases": []}, publish=False)
    for case in Skill.objects.get(name="cased").draft.cases:
        retyped(tab(author, "cased", "cases", f"{case.key}/"), tab(author, "again", "add_case"))
    assert stored("again") == as_saved(ON_THE_CASES_TAB, name="again")


def test_what_a_steps_form_shows_builds_the_same_step(author):
    example = {"kind": "skill", **ON_THE_STEPS_TAB}
    define(example, example | {"name": "again", "action": {"workflow": {}}}, publish=False)
    previous = ""
    for at, step in placed(Workflow(steps=STEPS).steps, ("steps",)):
        is_inner = len(at) > 2
        where = f"{'inside' if is_inner else 'after'}={previous}"
        saved(tab(author, "again", "steps", f"add/?{where}&kind={step.kind}&skill={step.skill}"))
        previous = previous if is_inner else step.id

    # A fallback's inputs are offered only once it is saved, so the first step is saved twice.
    ids = ["find", *(step.id for _at, step in placed(Workflow(steps=STEPS).steps, ()))]
    for path in (*(f"edit/{id}/" for id in ids), "output/"):
        retyped(tab(author, "flow", "steps", path), tab(author, "again", "steps", path))
    assert stored("again") == as_saved(ON_THE_STEPS_TAB, name="again")
