"""The right skill out of many: ranking, what a prompt holds, and searching for more."""

from itertools import pairwise

import pytest

from benchmarks import routing
from countersign import jsontext
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search import SkillIndex, brief_of, embeddings
from skills.catalog.search.cards import Card
from skills.llm.tokens import count_tokens
from tests.support.data import public_data
from tests.support.library import ISSUE_REFUND, LIST_REFUNDS, SUPPORT, changed, define
from tests.support.servers import Answer, calls, says

EMBED = "POST /v1/embeddings"


def skill(name, description, **more):
    return {
        "kind": "skill",
        "name": name,
        "description": description,
        "risk": "low",
        "action": {"instructions": "Done."},
        **more,
    }


def parsed(definition):
    return parse(SkillDefinition, {key: it for key, it in definition.items() if key != "kind"})


def skill_index(*skills):
    return SkillIndex(Card(parsed(it)) for it in skills)


def found(cast, text, **more):
    return [it["name"] for it in cast.agent.get("tools/search", q=text, **more).json()["results"]]


WEATHER = skill("getWeatherForecast", "查询城市的天气预报", domain="travel")
MANY = [
    skill(f"report_{number}", f"Shows ledger number {number}.", domain="books")
    for number in range(30)
]


@pytest.fixture
def large(cast):
    define(*MANY, WEATHER, changed(SUPPORT, skills=["*", "issue_refund"]))


@pytest.mark.parametrize(
    ("more", "request_text"),
    [
        ({"name": "bookTrainTicket"}, "booking trains"),
        ({"title": "订火车票"}, "帮我订一张去北京的火车票"),
        ({"use_when": "The user wants to travel by rail."}, "ＲＡＩＬ travelling"),
        ({"parameters": {"properties": {"seat": {"enum": ["硬卧", "软卧"]}}}}, "要软卧"),
        ({"samples": [{"user_input": "Get me to Suzhou"}]}, "suzhou please"),
    ],
)
def test_names_triggers_parameters_and_samples_all_attract(more, request_text):
    wanted = skill("wanted", "Does it.") | more
    assert skill_index(WEATHER, wanted, *MANY).search(request_text)[0].name == wanted["name"]


@pytest.mark.parametrize(
    "more",
    [
        {"avoid_when": "The user wants to cancel, 取消."},
        {"description": "Pays money back. Does not cancel anything."},
        {"description": "退回款项，不会取消订单。"},
        {"samples": [{"user_input": "cancel 取消", "trigger": False}]},
    ],
)
def test_what_a_skill_is_not_for_never_attracts(more):
    assert skill_index(skill("pay", "Pays.") | more, WEATHER).search("cancel 取消") == []


@pytest.mark.parametrize("text", ["word " * 300, "字" * 900, "😀" * 400])
def test_a_brief_is_short_and_has_an_example_for_and_one_against(text):
    samples = [{"user_input": f"Yes {text}"}, {"user_input": f"No {text}", "trigger": False}]
    brief = brief_of(parsed(skill("n" * 64, text, samples=samples)))
    assert count_tokens(brief) <= 100
    assert ("For: Yes" in brief, "Not for: No" in brief) == (True, True)


@pytest.mark.parametrize(("name", "least"), [("metatool", 72), ("bfcl", 92), ("acebench_zh", 98)])
def test_recall_at_five_on_public_sets(name, least):
    skills, queries = routing.load(public_data(f"routing/{name}"))
    library = skill_index(*skills)
    hits = [
        len(wanted & {it.name for it in library.search(text)}) / len(wanted)
        for text, wanted in queries
    ]
    assert 100 * sum(hits) / len(hits) >= least


def test_a_large_library_is_offered_in_part_and_the_rest_can_be_found(chat, model, large):
    model.will(
        calls(("find_skills", {"query": "天气"}), ("find_skills", {"domain": "Refunds"})),
        calls(
            ("load_skills", {"names": ["report_29"]}), ("load_skills", {"names": ["draft_reply"]})
        ),
        calls(("report_3", {})),
        says("Done."),
    )
    chat.ask("Show ledger 17")
    offered = [{it["function"]["name"] for it in prompt["tools"]} for prompt in model.prompts]
    system = model.prompts[0]["messages"][0]["content"]

    assert {"report_17", "find_skills"} <= offered[0]
    assert len([it for it in offered[0] if it.startswith("report")]) <= 3
    assert "books (30), refunds (2), travel (1)" in system
    assert "- report_" in system
    assert [new - old for old, new in pairwise(offered)] == [
        {"getWeatherForecast"},
        {"report_29"},
        {"report_3"},
    ]
    assert [it["code"] for it in model.results] == ["ok", "ok", "ok", "unknown_skill", "ok"]
    assert [it.partition(":")[0] for it in model.results[1]["data"]["skills"]] == [
        "issue_refund",
        "list_pending_refunds",
    ]


def test_nothing_that_the_caller_may_not_use_is_ever_shown(cast, chat, model, large):
    define(skill("payroll", "Shows salaries.", domain="secrets", allowed_groups=["finance"]))
    model.will(calls(("find_skills", {"query": "salaries draft"})), says("No."))
    chat.ask("Show salaries, and draft a reply")
    assert not any(
        it in jsontext.dumps(model.prompts) for it in ("payroll", "secrets", "draft_reply")
    )
    assert found(cast, "salaries") == []
    assert found(cast, "salaries", on_behalf_of="reviewer") == ["payroll"]


def test_a_search_over_rest_is_limited_and_checked(cast, large):
    assert len(found(cast, "ledger")) == 5
    assert found(cast, "", domain="travel", limit=1000) == ["getWeatherForecast"]
    assert cast.agent.get("tools/search", q="x", limit=0).status_code == 400
    assert cast.agent.get("tools/search", query="x").status_code == 400
    assert cast.author.get("tools/search", q="x").status_code == 403


def test_another_process_follows_publishing_pausing_and_grants(cast, model, large, worker):
    def is_offered():
        cast.requester.run_when(cast.requester.ask("zeppelin"), "succeeded")
        return "list_pending_refunds" in str(model.prompts[-1]["tools"])

    model.will(says("Hello."))
    assert not is_offered()
    define(changed(LIST_REFUNDS, use_when="zeppelin"), publish=False)
    assert not is_offered()
    define(changed(LIST_REFUNDS, use_when="zeppelin"))
    assert is_offered()
    cast.author.post("skills/list_pending_refunds/pause")
    assert not is_offered()
    cast.author.post("skills/list_pending_refunds/resume")
    assert is_offered()
    define(changed(SUPPORT, skills=["domain:books", ISSUE_REFUND["name"]]))
    assert not is_offered()


def test_embeddings_find_what_shares_no_word_and_their_failure_costs_only_that(cast, model, large):
    def by_meaning(request):
        wet = [("天气" in text or "umbrella" in text) for text in request.json["input"]]
        return {"data": [{"embedding": [3 * it, 1 - it]} for it in wet]}

    address = f"{model.url}/v1"
    define(
        {
            "kind": "model",
            "name": "default",
            "base_url": address,
            "model": "m",
            "embedding_model": "e",
        }
    )
    model.on(EMBED, by_meaning)
    assert found(cast, "Should I take my umbrella?") == []
    embeddings.sweep()
    asked = len(model.got(EMBED))
    embeddings.sweep()
    assert len(model.got(EMBED)) == asked
    assert found(cast, "Should I take my umbrella?") == ["getWeatherForecast"]

    model.on(EMBED, Answer({}, 500))
    assert found(cast, "ledger 17")[0] == found(cast, "17")[0] == "report_17"
    assert len(model.got(EMBED)) == asked + 2
