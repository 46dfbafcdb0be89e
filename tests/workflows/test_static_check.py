"""What is proved before a workflow is published. Each error names the step and the field."""

import re

import pytest

from countersign.errors import Refused
from skills.catalog.definitions.parser import parse_document
from skills.catalog.releases.safeguards import loosenings
from skills.catalog.workflows.checks import workflow_problems
from tests.support.authoring import save
from tests.support.library import ISSUE_REFUND, changed, connection, define
from tests.support.workflows import LOOK, PAY, draft_step, read, workflow

STOCK = read(
    "stock",
    {"count": "integer", "name": "string", "price": "number"},
    item="string",
    limit="integer",
)


def stock(id, when="", **given):
    return {"id": id, "skill": "stock", "with": given, "if": when}


def repeat(*steps, until=""):
    return {"id": "again", "repeat": {"max": 2, "until": until, "steps": list(steps)}}


A, MAYBE = stock("a"), stock("m", "steps.a.count > 0")
WRONG = [
    (
        [
            {
                "id": "a",
                "agent": {"goal": "Go", "returns": {"properties": {"do": {"enum": ["pay"]}}}},
            },
            stock("b", "steps.a.do == 'pai'"),
        ],
        "step b, if: steps.a.do is never “pai”. Did you mean pay?",
    ),
    (
        [
            {
                "id": "a",
                "agent": {"goal": "Go", "skills": ["issue_refund"]},
                "with": {"card": "${args.region}"},
            }
        ],
        "step a, with.card: It is sensitive",
    ),
    ([stock("b", item="${steps.x.name}")], "step b, with.item: There is no step named x"),
    (
        [A, stock("b", item="${steps.a.nam}")],
        "step b, with.item: steps.a has no field named nam. Did you mean name?",
    ),
    ([stock("b", item="${args.area}")], "step b, with.item: There is no parameter named area"),
    (
        [stock("b", item="${steps.a.name}"), A],
        "step b, with.item: The step a does not come earlier",
    ),
    ([stock("a", item="${steps.a.name}")], "step a, with.item: The step a does not come earlier"),
    (
        [{"id": "p", "parallel": [A, stock("b", "steps.a.count > 0")]}],
        "step b, if: The step a does not come",
    ),
    ([{"id": "p", "parallel": [A]}, stock("b", item="${steps.p.a}")], "p has no result of its own"),
    (
        [A, stock("b", limit="${steps.a.name}")],
        "step b, with.limit: It gives text, where a whole number is needed",
    ),
    (
        [A, stock("b", limit="${steps.a.price}")],
        "It gives a number, where a whole number is needed",
    ),
    ([A, stock("b", limit="top ${steps.a.count}")], "with.limit: It gives text"),
    ([stock("b", limit="many")], "step b, with.limit: It must be of type integer"),
    (
        [A, stock("b", "steps.a.count")],
        "step b, if: It gives a whole number, where yes or no is needed",
    ),
    (
        [stock("b", items="x")],
        "step b, with.items: There is no parameter named items. Did you mean item?",
    ),
    ([LOOK | {"with": {}}], "step look, with.region: This is required"),
    (
        [A, MAYBE, stock("b", item="${steps.m.name}")],
        "step b, with.item: The step m may be skipped",
    ),
    (
        [A, MAYBE, stock("b", "steps.a.count > 1", item="${steps.m.name}")],
        "The step m may be skipped",
    ),
    (
        [A, MAYBE, stock("b", "has(steps.m) || true", item="${steps.m.name}")],
        "The step m may be skipped",
    ),
    (
        [A, MAYBE, stock("b", item="${has(steps.m) ? '' : steps.m.name}")],
        "The step m may be skipped",
    ),
    (
        [A, MAYBE, stock("b", "!has(steps.m) && size(steps.m.name) > 0")],
        "step b, if: The step m may be skipped",
    ),
    ([A, MAYBE, stock("b", "has(steps.m.name)")], "The step m may be skipped"),
    ([A, MAYBE, stock("b", item="${steps['m'] . name}")], "The step m may be skipped"),
    (
        [A, MAYBE, stock("b", "true // && has(steps.m)", item="${steps.m.name}")],
        "The step m may be skipped",
    ),
    ([A, stock("b", "[1].all(x, x < steps.a['cont'])")], "steps.a has no field named cont"),
    (
        [
            A,
            {"id": "g", "if": "steps.a.count > 0", "steps": [stock("m")]},
            stock("b", item="${steps.m.name}"),
        ],
        "The step m may be skipped",
    ),
    (
        [A | {"on_failure": "continue"}, stock("b", item="${steps.a.name}")],
        "The step a may be skipped",
    ),
    (
        [A, repeat(MAYBE, until="steps.m.count > 0")],
        "step again, repeat.until: The step m may be skipped",
    ),
    ([repeat(stock("a", item="${previous.a.name}"))], "test has(previous.a)"),
    ([A, stock("b", item="${previous.a.name}")], "only inside its own repeat"),
    (
        [
            A | {"fallback": {"skill": "issue_refund", "with": PAY["with"]}},
            stock("b", item="${steps.a.name}"),
        ],
        "a's fallback has no field named name",
    ),
    (
        [A | {"fallback": {"skill": "issue_refund"}}],
        "step a, fallback.with.order_id: This is required",
    ),
    (
        [{"id": "b", "skill": "stok"}],
        "step b, skill: There is no skill named stok. Did you mean stock?",
    ),
    ([{"id": "b", "skill": "stock@7"}], "step b, skill: stock@7 is not published"),
    ([{"id": "b", "skill": "flow"}], "step b, skill: This is a cycle: flow → flow"),
    (
        [{"id": "b", "agent": {"goal": "${steps.z.a}"}}],
        "step b, agent.goal: There is no step named z",
    ),
    (
        [{"id": "b", "agent": {"goal": "Go", "skills": ["flow"]}}],
        "step b, agent.skills: This is a cycle",
    ),
    (
        [{"id": "b", "confirm": {"summary": "${args.z}"}}],
        "step b, confirm.summary: There is no parameter",
    ),
    (
        [changed(PAY, with__card="${args.region}")],
        "step pay, with.card: It is sensitive, so mark args.region",
    ),
    ([{"id": "p", "parallel": []}], "step p, parallel: It has no steps inside"),
    ([], "needs at least one step"),
]
SOUND = [
    [
        repeat(A | {"on_failure": "continue"}, until="has(steps.a)"),
        stock("b", item="${steps.a.name}"),
    ],
    [A, stock("b", item="${steps.a.name} x", limit="${steps.a.count}")],
    [A, changed(PAY, with__amount="${steps.a.count}")],
    [LOOK, stock("b", item="${steps.look.refunds[0].anything}")],
    [A, MAYBE, stock("b", "(steps.a.count>0) && args.region != ''", item="${steps.m.name}")],
    [A, MAYBE, stock("b", "has(steps.m) && steps.m.count > 1", item="${steps.m.name}")],
    [A, MAYBE, stock("b", "!has(steps.m) || size(steps.m.name) > 1")],
    [
        A,
        MAYBE,
        stock("n", "steps.a.count <= 0"),
        stock("b", item="${has(steps.m) ? steps.m.name : steps.n.name}"),
    ],
    [A, MAYBE, stock("b", item="${string((has(steps.m) ? steps.m.count : 0) + 1)}")],
    [A | {"on_failure": "continue"}, stock("b", 'errors.a == ""', item="${steps.a.name}")],
    [
        repeat(A, until="steps.a.count > 0"),
        stock("b", item="${steps.a.name}", limit="${steps.again.rounds}"),
    ],
    [stock("b", "${args.region == 'steps.x.y'}")],
]


def problems(*steps, **more):
    return [str(it) for it in workflow_problems(parse_document(workflow(*steps, **more)))]


def test_each_mistake_is_named_with_its_step_and_field(cast):
    define(STOCK)
    found = [(wanted, problems(*steps)) for steps, wanted in WRONG]
    assert [(wanted, said) for wanted, said in found if not any(wanted in it for it in said)] == []


def test_what_is_sound_passes(cast):
    define(STOCK)
    assert [said for steps in SOUND if (said := problems(*steps))] == []


def test_the_output_must_fit_what_the_workflow_declares(cast):
    define(STOCK)
    returns = {"properties": {"n": {"type": "string"}}, "required": ["n", "m"]}
    assert problems(A, output={"n": "${steps.a.count}"}, returns=returns) == [
        "action.workflow.output.m: This is required.",
        "action.workflow.output.n: It gives a whole number, where text is needed.",
    ]


def test_an_optional_argument_cannot_fill_a_required_input(cast):
    (said,) = problems(LOOK, parameters={"properties": {"region": {"type": "string"}}})
    assert (
        said
        == "step look, with.region: It is required, but args.region is optional and has no default."
    )


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([LOOK, LOOK], "step look, id: Another step has this id"),
        ([LOOK | {"if": "steps.a.("}], "step look, if: The expression cannot be used"),
        ([draft_step("a", "${caller.user}")], "step a, with.text: The expression cannot be used"),
        ([LOOK | {"id": "in"}], "Expressions reserve this word"),
        ([LOOK | {"parallel": []}], "Give exactly one of"),
        ([repeat(LOOK | {"wiht": {}})], "Did you mean with?"),
        ([changed(repeat(LOOK), repeat__max=21)], "less than or equal to 20"),
        ([LOOK | {"id": f"s{it}"} for it in range(101)], "at most 100 steps"),
    ],
)
def test_what_cannot_be_read_is_not_even_saved(cast, steps, said):
    with pytest.raises(Refused, match=re.escape(said)):
        define(workflow(*steps), publish=False)


def test_a_cycle_through_another_workflow_is_found_when_it_would_close(cast):
    define(workflow(LOOK), workflow({"id": "a", "skill": "flow"}, name="outer"))
    with pytest.raises(
        Refused, match="line 1: step b, skill: This is a cycle: flow → outer → flow"
    ):
        define(workflow({"id": "b", "skill": "outer"}))


def test_an_old_major_is_no_way_around_a_newer_safeguard(cast):
    rule = {"require": "args.amount < 50", "message": "Too much."}
    define(changed(ISSUE_REFUND, rules=[rule], parameters__required=["order_id", "amount", "card"]))
    assert "weaker safeguards" in problems(PAY | {"skill": "issue_refund@1"})[0]


def test_an_author_cannot_wrap_a_skill_that_they_could_not_write(cast, backend):
    define(
        connection(backend, name="hr", author_groups=["hr"]),
        changed(STOCK, action__http__connection="hr"),
    )
    with pytest.raises(Refused, match="Only members of hr"):
        save(cast.author, workflow(A))


def test_another_step_or_a_lost_confirmation_is_weaker_and_a_new_confirmation_is_not(cast):
    define(STOCK)
    confirm = {"id": "ok", "confirm": {"summary": "Sure?"}}
    live = parse_document(workflow(confirm, A))
    drafts = [[confirm, confirm | {"id": "again"}, A], [A], [confirm, A, LOOK], [confirm, A, PAY]]
    weaker = [bool(loosenings(live, parse_document(workflow(*it)))) for it in drafts]
    assert weaker == [False, True, True, True]


def test_an_optional_argument_is_tested_before_an_expression_reads_it(cast):
    optional = {"parameters": {"properties": {"n": {"type": "integer"}}}}
    assert problems(draft_step("a", "Hi ${args.n}", **{"if": "has(args.n)"}), **optional) == []
    for step in (draft_step("a", "Hi ${args.n}"), draft_step("a", **{"if": "args.n > 3"})):
        assert "args.n is optional" in problems(step, **optional)[0]


def test_a_confirmation_that_is_moved_or_put_under_a_condition_counts_as_weaker(cast):
    define(STOCK)
    confirm = {"id": "ok", "confirm": {"summary": "Sure?"}}
    live = parse_document(workflow(confirm, A))
    for draft in (
        [A, confirm],
        [{"id": "g", "if": "false", "steps": [confirm]}, A],
        [{"id": "p", "parallel": [confirm, A]}],
    ):
        assert len(loosenings(live, parse_document(workflow(*draft)))) == 1
