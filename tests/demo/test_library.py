"""The library, the script and the shop agree with each other."""

import pytest

from skills import expressions
from skills.catalog.definitions.setup import AgentDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.demo.installer import library
from skills.demo.script.phrases import Call, Result
from skills.demo.script.plans import next_move
from skills.demo.script.sentences import Sentence

DEFINITIONS = [document.definition for document in library()]
SKILLS = {it.name: it for it in DEFINITIONS if isinstance(it, SkillDefinition)}
[AGENT] = [it for it in DEFINITIONS if isinstance(it, AgentDefinition) and it.name == "support"]
# The longer tasks need the loop's own tools, so the browser tests take those through.
SHORT = [it for it in AGENT.suggestions if Sentence(it).intent != "digest"]


def send(demo, skill, arguments):
    """Sends a skill's request to the shop, holding both ends to the skill's contract."""
    action = skill.action.http
    assert not skill.input.problems(arguments)
    others = {name: value for name, value in arguments.items() if name not in action.placeholders}
    request = demo.get if action.method == "GET" else demo.post
    reply = request(action.path.format(**arguments), **others)
    assert reply.status == 200
    assert not skill.output.problems(reply.json())
    assert expressions.holds(action.success_when or "true", {"result": reply.json()})
    return reply.json()


def send_companion(demo, companion, **names):
    return send(demo, SKILLS[companion.skill], expressions.fill(companion.arguments, names))


@pytest.mark.parametrize("skill", SKILLS.values(), ids=SKILLS)
def test_every_sample_fits_its_skills_parameters(skill):
    assert not any(skill.input.problems(it.params) for it in skill.samples if it.trigger)


@pytest.mark.parametrize("suggestion", SHORT)
def test_the_script_carries_every_suggestion_through(demo, suggestion):
    results = []
    while isinstance(move := next_move(Sentence(suggestion), results), Call):
        assert move.skill in AGENT.skills
        data = send(demo, SKILLS[move.skill], move.arguments)
        results.append(Result(status="success", data=data))

    last = results[-1].data
    assert str(last.get("count") or last.get("order_id") or last["to"]) in move


def test_the_check_finds_only_the_refund_that_its_own_call_paid(demo):
    skill, args = SKILLS["issue_refund"], {"order_id": "A-1002", "amount": 899}
    demo.headers["Idempotency-Key"] = "call_first"
    receipt = send(demo, skill, args)

    found = send_companion(demo, skill.check, args=args, call={"id": "call_first"})

    assert expressions.holds(skill.check.done_when, {"result": found})
    assert (found, demo.get("/refunds/call_second").status) == (receipt, 404)


def test_each_undo_reverses_the_step_before_it(demo):
    skill, args = SKILLS["draft_reply"], {"order_id": "A-1003", "text": "Sorry"}
    result, states = send(demo, skill, args), []

    for _step in range(3):
        args = expressions.fill(skill.undo.arguments, {"args": args, "result": result})
        skill = SKILLS[skill.undo.skill]
        result = send(demo, skill, args)
        states.append(result["state"])

    assert states == ["discarded", "draft", "discarded"]
