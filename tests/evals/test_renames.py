"""A rename neither handicaps the live version nor counts against the draft, and no edit of the
cases hides a loss."""

import re

import pytest

from skills.evals import evaluations, runner
from skills.evals.readiness import findings_on, readiness_of
from tests.support.authoring import publish, save, skill_of
from tests.support.evals import LISTING, evaluate, marks_of, words_of
from tests.support.library import changed, define
from tests.support.servers import calls, says

WORSE = {"description": "Lists pending refunds."}
REGIONS = ["华东", "华南"]
IN_ENGLISH = {"华东": "east", "华南": "south"}
SAID = {
    "pending 华东 华南": REGIONS,
    "refunds 华南 华东": REGIONS[::-1],
    "backlog 华东 华南": REGIONS,
}


def by_titles(request):
    """Fills a field titled From with the first region said, and To with the second."""
    messages, tools = request.json["messages"], [it["function"] for it in request.json["tools"]]
    [tool] = [it for it in tools if it["name"] == LISTING["name"]]
    said = messages[-1]["content"]
    if messages[-1]["role"] == "tool" or not words_of(tool["description"]) & words_of(said):
        return says("No.")
    values = dict(zip(("From", "To"), re.findall("华.", said), strict=True))

    def filled(schema):
        if "properties" in schema:
            return {name: filled(it) for name, it in schema["properties"].items()}
        if "items" in schema:
            return [filled(schema["items"])]
        value = values.get(schema.get("title"), "华东")
        return IN_ENGLISH[value] if "east" in schema.get("enum", []) else value

    return calls((tool["name"], filled(tool["parameters"])))


def listing(first="a", second="b", *, choices=REGIONS, inside="", order=1, **more):
    """The skill with these names for its two parameters, and cases to match."""
    fields = {
        name: {"type": "string", "title": title, "enum": choices}
        for name, title in [(first, "From"), (second, "To")][::order]
    }
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    query = {"from": f"${{args.{first}}}", "to": f"${{args.{second}}}"}
    rule = f"args.{first} != args.{second}"
    if inside:
        rows = {inside: {"type": "array", "items": schema}}
        schema = {"type": "object", "properties": rows, "required": [inside]}
        query = {"legs": f"${{args.{inside}.map(it, it.{first} + it.{second})}}"}
        rule = f"args.{inside}.all(it, it.{first} != it.{second})"

    def params(regions):
        values = [it if it in choices else IN_ENGLISH[it] for it in regions]
        row = dict(zip((first, second), values, strict=True))
        return {inside: [row]} if inside else row

    return changed(
        LISTING,
        **{
            "description": "Lists pending refunds, the backlog.",
            "parameters": schema,
            "rules": [{"require": rule, "message": "Name two regions."}],
            "action__http__query": query,
            "samples": [],
            "cases": [{"user_input": it, "params": params(SAID[it])} for it in SAID],
        }
        | more,
    )


@pytest.fixture
def titled(tested, model):
    model.will(by_titles)
    return tested


def objections():
    return " ".join(readiness_of(skill_of(LISTING)).objections)


RENAMES = {
    "one": ({}, {"first": "origin"}),
    "both, in another order": ({}, {"first": "x", "second": "y", "order": -1}),
    "swapped": ({}, {"first": "b", "second": "a"}),
    "one to the other's name": ({}, {"first": "b", "second": "c"}),
    "nested": ({"inside": "legs"}, {"inside": "trips", "first": "x", "second": "y", "order": -1}),
    "choices": ({}, {"first": "origin", "choices": ["south", "east"]}),
}


@pytest.mark.parametrize(("live", "draft"), RENAMES.values(), ids=RENAMES)
def test_an_innocent_rename_passes_and_a_worse_draft_with_it_does_not(titled, live, draft):
    define(listing(**live))
    evaluation = evaluate(titled, listing(**draft))
    assert (evaluation.score.score, evaluation.live_score.score, objections()) == (100, 100, "")
    assert evaluation.trials.filter(owner=LISTING["name"]).count() == 2 * len(SAID)

    evaluate(titled, listing(**draft, **WORSE))
    assert "below the live version's 100" in objections()


def test_a_draft_that_may_not_be_sent_yet_is_compared_on_what_both_measure(titled):
    define(listing(**WORSE))
    evaluation = evaluate(titled, listing(choices=["east", "south"], **WORSE))
    assert evaluation.score.result_shape != evaluation.live_score.result_shape
    assert objections() == ""
    assert "result could not be checked: 2." in findings_on(skill_of(LISTING)).notes[0]


def test_a_returned_field_is_followed(titled, backend):
    def returning(name):
        returns = {"properties": {name: {"type": "integer"}}, "required": [name]}
        cases = [it | {"result": {name: 0}} for it in listing()["cases"]]
        return listing(returns=returns, cases=cases, action__http__path=f"/{name}")

    backend.on("GET /count", {"count": 1})
    backend.on("GET /total", {"total": 1})
    define(returning("count"))
    evaluation = evaluate(titled, returning("total"))
    assert (evaluation.score.score, evaluation.live_score.score, objections()) == (100, 100, "")


def test_a_parameter_that_only_one_side_has_counts_against_neither(titled):
    define(listing())
    added = listing(
        parameters__properties__page={"type": "string"}, action__http__query__page="${args.page}"
    )
    added["cases"] = [changed(it, params__page="华东") for it in added["cases"]]
    evaluation = evaluate(titled, added)
    assert (evaluation.score.score, evaluation.live_score.score, objections()) == (100, 100, "")
    define(added)
    evaluation = evaluate(titled, listing())
    assert (evaluation.score.score, evaluation.live_score.score, objections()) == (100, 100, "")


KEPT = listing()["cases"][:2]
TRICKS = {
    "dropping the case": WORSE | {"cases": KEPT},
    "making it a near miss": WORSE
    | {"cases": [*KEPT, {"user_input": "backlog 华东 华南", "trigger": False}]},
    "adding cases that suit it": {
        "description": "Lists pending refunds, the queue.",
        "cases": [*listing()["cases"], *({"user_input": f"queue {it} 华东 华南"} for it in "xyz")],
    },
    "expecting its mistake": {
        "parameters": listing("b", "a")["parameters"],
        "cases": listing("b", "a")["cases"],
    },
}


@pytest.mark.parametrize("trick", TRICKS.values(), ids=TRICKS)
def test_a_worse_draft_does_not_win_by_its_cases(titled, trick):
    define(listing())
    evaluation = evaluate(titled, draft := listing(**trick))
    assert not evaluation.score.is_below(evaluation.live_score)
    assert "On the live version's own cases" in publish(titled.author, draft).errors["__all__"]


def test_a_case_that_was_wrong_can_be_corrected_with_a_change(titled):
    wrong = {"user_input": "backlog 华东 华南", "params": {"a": "华南", "b": "华南"}}
    define(listing(cases=[*KEPT, wrong]))
    evaluation = evaluate(titled, listing("origin"))
    assert (evaluation.live_score.score, objections()) == (100, "")


def test_a_rename_does_not_read_as_a_changed_failing_case(titled):
    define(listing(**WORSE))
    evaluate(titled, listing(**WORSE))
    evaluation = evaluate(titled, listing("origin", **WORSE))
    assert not marks_of(evaluation)["backlog 华东 华南"].passed
    assert readiness_of(skill_of(LISTING)).dropped == []


def test_a_rename_during_an_evaluation_neither_spoils_it_nor_is_covered_by_it(titled):
    define(listing())
    save(titled.author, listing("origin"))
    started = evaluations.start(LISTING["name"], actor=titled.author.holder.actor)
    save(titled.author, listing("start"))
    runner.carry_out(started.id)
    started.refresh_from_db()
    assert (started.score.score, started.live_score.score) == (100, 100)
    assert "has changed since the last evaluation" in objections()
