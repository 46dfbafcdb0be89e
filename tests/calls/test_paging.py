"""A read hands on its next page."""

import json

import pytest

from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.models import Skill
from skills.runs import loop
from tests.support.calls import ending, grant, whole_log
from tests.support.editor import opened, saved, stored
from tests.support.library import ISSUE_REFUND, changed, connection, define
from tests.support.mcp_server import Warehouse
from tests.support.servers import Answer, calls, says
from tests.support.workflows import start, workflow

LIST = "GET /orders"
EAST = {"region": "east"}
TEXT, NUMBER = {"type": "string"}, {"type": "integer", "default": 1}
BY_CURSOR = {"value": "result.meta.next"}
FIRST, LAST = {"orders": [1, 2], "meta": {"next": "c/2+="}}, {"orders": [3]}


def orders(source=BY_CURSOR, page=TEXT, **changes):
    http = {"connection": "shop", "method": "GET", "path": "/orders"}
    skill = {
        "kind": "skill",
        "name": "orders",
        "description": "Lists orders.",
        "risk": "low",
        "parameters": {"properties": {"region": TEXT, "page": page}},
        "action": {"http": http | {"next_page": {"parameter": "page", **source}}},
    }
    return changed(skill, **changes)


def page(cast, **arguments):
    return cast.agent.call("orders", EAST | arguments).json()


def every_page(cast):
    results = [page(cast)]
    while len(results) < 5 and (following := results[-1]["data"]["next_page"]):
        results.append(page(cast, **following))
    assert {it["status"] for it in results} == {"success"}
    return results


def linked(address, body):
    links = f'</orders?page=0>; rel="prev", <{address}>; rel="next"'
    return Answer(body, headers={"Link": links, "X-Total-Count": "3"})


COUNTED = "size(result.orders) > 1 ? args.page + 1 : null"
OFFSET = "args.page + size(result.orders) < 3 ? args.page + size(result.orders) : null"


@pytest.mark.parametrize(
    ("skill", "first", "asked"),
    [
        (orders(), FIRST, "c/2+="),
        (orders(), {"meta": {"next": 12345678901234567890}}, "12345678901234567890"),
        (orders({"address": "result.next"}), {"next": "/orders?page=a%2Bb#top"}, "a+b"),
        (orders({"address": "link"}, NUMBER), linked("/orders?page=2", [1, 2]), "2"),
        (
            orders({"value": "headers['x-next-page']"}, NUMBER),
            Answer([1], headers={"X-Next-Page": "2"}),
            "2",
        ),
        (orders({"value": COUNTED}, NUMBER), FIRST, "2"),
        (orders({"value": OFFSET}, NUMBER | {"default": 0}), FIRST, "2"),
    ],
)
def test_each_kind_of_page_is_handed_on_until_the_last(cast, backend, skill, first, asked):
    grant(skill)
    backend.on(LIST, first, Answer(LAST, headers={"X-Total-Count": "3"}))

    one, two = every_page(cast)

    assert backend.got(LIST)[1].query == {"region": ["east"], "page": [asked]}
    assert "next_page" in one["usage_notes"]
    assert (two["data"], two["usage_notes"]) == (LAST | {"next_page": None}, "")
    assert [it.has_more for it in Call.objects.order_by("created_at")] == [True, False]


def test_only_the_value_is_taken_from_a_next_address(cast, backend, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", key := "a-key-in-the-query")
    auth = {"type": "query", "parameter": "appid", "secret_env": "SHOP_SECRET"}
    define(connection(backend, auth=auth))
    query = {"where": "${args.region}", "$skiptoken": "${args.page}"}
    grant(orders({"address": "link"}, action__http__query=query))
    address = f"{backend.url}/payroll?where=west&appid={key}&%24skiptoken=2"
    backend.on(LIST, linked(address, [1, 2]), [3])

    results = every_page(cast)

    assert [it["data"]["items"] for it in results] == [[1, 2], [3]]
    assert backend.received[1].target == f"/orders?where=east&%24skiptoken=2&appid={key}"
    assert ("X-Total-Count: 3" in (said := json.dumps(results)), "payroll" in said) == (True, False)
    assert key not in said + whole_log()


def test_a_cursor_is_good_only_as_it_was_handed_on_and_for_the_same_question(cast, backend):
    grant(orders(name="others", action__http__path="/others"))
    backend.on("GET /others", FIRST)
    foreign = cast.agent.call("others", EAST).json()["data"]["next_page"]["page"]
    grant(orders())
    backend.on(LIST, FIRST)
    cursor = page(cast, page="")["data"]["next_page"]["page"]

    for arguments in (
        {"page": cursor, "region": "west"},
        {"page": "c/2+="},
        {"page": "x" + cursor},
        {"page": "第二页~"},
        {"page": foreign},
        {"page": "/payroll"},
    ):
        assert ending(page(cast, **arguments)) == ("failed", "invalid_arguments")
    assert [it.query for it in backend.got(LIST)] == [{"region": ["east"]}]


def test_each_page_meets_the_rules(cast, backend):
    rules = [{"require": "args.page <= 1", "message": "One page is enough."}]
    grant(orders({"value": COUNTED}, NUMBER, rules=rules))
    backend.on(LIST, FIRST)
    assert page(cast, **page(cast)["data"]["next_page"])["code"] == "rule_violated"


@pytest.mark.parametrize("last", [{"next": None}, {"next": ""}, {"next": "c/2+="}, None, {}])
def test_the_ways_in_which_a_backend_says_that_there_is_no_more(cast, backend, last):
    grant(orders())
    backend.on(LIST, FIRST, {"orders": [3], "meta": last})
    assert len(every_page(cast)) == 2


@pytest.mark.parametrize(
    ("skill", "reply"),
    [
        (orders(), {"orders": [1], "has_more": True}),
        (orders(), linked("/orders?page=2", {"orders": [1]})),
        (orders(), [1, 2]),
        (orders(), {"meta": {"next": {"id": 1}}}),
        (orders(page=NUMBER), FIRST),
        (orders({"address": "link"}), linked("/orders/2", [1])),
        (orders({"value": COUNTED}, NUMBER), {"rows": [1]}),
    ],
)
def test_a_reply_whose_next_page_is_unclear_never_passes_for_the_last(cast, backend, skill, reply):
    grant(skill)
    backend.on(LIST, reply)
    result = page(cast)
    assert ending(result) == ("failed", "invalid_output")
    assert "next page could not be worked out" in result["message"]


def test_only_a_last_page_can_have_found_nothing(cast, backend):
    grant(orders())
    backend.on(LIST, FIRST | {"orders": []}, {"orders": []})
    assert ["found nothing" in it["message"] for it in every_page(cast)] == [False, True]


@pytest.mark.parametrize(
    ("skill", "said"),
    [
        (orders({"value": "result.a", "address": "link"}), "exactly one"),
        (orders({"value": "secrets.a"}), "cannot be used"),
        (orders({"value": "args.pgae + 1"}), "Did you mean page?"),
        (orders({"value": "result.a", "parameter": "pgae"}), "Did you mean page?"),
        (orders(page={"type": "object"}), "text or a whole number"),
        (orders(parameters__required=["page"]), "must not be required"),
        (orders(action__http__query={"r": "${args.region}"}), "is not sent"),
        (orders({"address": "link"}, NUMBER, action__http__path="/o/{page}"), "in the query"),
        (orders(page=TEXT | {"maxLength": 9}), "with a signature"),
        (orders(rules=[{"require": "args.page != 'a'", "message": "No."}]), "with a signature"),
        (orders(returns={"type": "array"}), "its field items"),
        (orders(returns={"properties": {"next_page": TEXT}}), "sets next_page itself"),
        (changed(orders(risk="high"), action__http__method="POST"), "Only a read has pages"),
    ],
)
def test_paging_that_cannot_work_is_refused(cast, skill, said):
    with pytest.raises(Refused, match=said):
        define(skill)


def test_paging_that_would_break_callers_is_a_major_version(cast):
    for definition in (orders(action__http__next_page=None), orders()):
        define(definition)
    assert Skill.objects.get(name="orders").live.number == "2.0.0"


def test_a_workflow_repeats_until_the_last_page(cast, backend):
    backend.on(LIST, FIRST, LAST)
    returns = {"properties": {"orders": {"type": "array"}}}
    following = "${has(previous.list) ? previous.list.next_page.page : null}"
    step = {"id": "list", "skill": "orders", "with": EAST | {"page": following}}
    repeat = {"max": 5, "until": "steps.list.next_page == null", "steps": [step]}
    flow = workflow({"id": "all", "repeat": repeat}, output={"last": "${steps.list.orders}"})

    result = start(cast, orders(returns=returns), flow)

    assert (result["data"], result["usage_notes"]) == ({"last": [3]}, "")
    assert [it.query.get("page") for it in backend.got(LIST)] == [None, ["c/2+="]]


def test_a_runs_model_is_given_what_it_needs_for_the_next_page(cast, backend, model):
    def go_on(_request):
        return calls(("orders", EAST | model.results[-1]["data"]["next_page"]))

    grant(orders())
    backend.on(LIST, FIRST, LAST)
    model.will(calls(("orders", EAST)), go_on, says("Three."))

    loop.advance(cast.agent.ask("How many orders?")["id"])

    assert [it["data"]["orders"] for it in model.results] == [[1, 2], [3]]


def test_a_page_that_is_cut_for_a_model_still_shows_the_way_on(cast, backend, model):
    grant(orders())
    backend.on(LIST, FIRST | {"orders": [*range(20_000)]})
    model.will(calls(("orders", EAST)), says("Many."))
    loop.advance(cast.agent.ask("How many orders?")["id"])
    shown = model.results[0]["data"]
    assert ("cut" in shown, "c/2+=~" in json.dumps(shown)) == (True, True)


def test_a_fact_is_never_only_a_first_page(cast, backend):
    backend.on(LIST, FIRST)
    rules = [{"require": "size(facts.all.orders) < 3", "message": "Too many."}]
    define(orders(), changed(ISSUE_REFUND, facts={"all": {"skill": "orders"}}, rules=rules))
    result = cast.agent.call("issue_refund", {"order_id": "A", "amount": 1}).json()
    assert result["code"] == "fact_unavailable"


def test_an_mcp_tool_has_pages_too(cast, request):
    request.addfinalizer((depot := Warehouse()).close)

    @depot.tools.tool()
    def crates(region: str, page: str = "first") -> dict[str, str]:
        return {"crate": page} | ({"next": "second"} if page == "first" else {})

    define(connection(depot, name="depot", reads=["crates"]))
    paging = {"parameter": "page", "value": "result.next"}
    grant(orders(action={"mcp": {"connection": "depot", "tool": "crates", "next_page": paging}}))
    assert [it["data"]["crate"] for it in every_page(cast)] == ["first", "second"]


def test_the_editor_sets_paging_follows_a_rename_and_removes_it(cast):
    def paging():
        return stored("orders")["action"]["http"].get("next_page")

    define(orders(page=NUMBER, action__http__next_page=None))
    form = opened(cast.author, "orders")
    assert [*form.submit(page_source="value", page_parameter="page").errors] == ["page_expression"]

    form = saved(form, page_source="value", page_parameter="page", page_expression=COUNTED)
    assert paging() == {"parameter": "page", "value": COUNTED}
    form = saved(form, **{"parameters-1-name": "sheet"})
    assert paging() == {"parameter": "sheet", "value": COUNTED.replace("page", "sheet")}
    form = saved(form, page_source="link")
    assert paging() == {"parameter": "sheet", "address": "link"}
    saved(form, page_source="")
    assert paging() is None
