"""A model that goes by what the tools say of themselves, and a library to test it on."""

import re

from skills.evals import evaluations, runner
from skills.evals.models import Evaluation
from tests.support.authoring import save, skill_of
from tests.support.library import LIST_REFUNDS, changed
from tests.support.servers import calls, says

EAST, SOUTH = {"region": "华东"}, {"region": "华南"}
LISTING = changed(
    LIST_REFUNDS,
    description="Lists pending refunds.",
    returns={"properties": {"count": {"type": "integer"}}, "required": ["count"]},
    samples=[{"user_input": "pending in 华东", "params": EAST}],
    cases=[
        {"user_input": "refunds pending 华南", "params": SOUTH},
        {"user_input": "backlog 华东", "params": EAST, "kind": "shorthand"},
        {"user_input": "track parcel A-1001", "trigger": False},
    ],
)
TRACKING = {
    "kind": "skill",
    "name": "track_parcel",
    "description": "Track parcel.",
    "risk": "low",
    "parameters": {"properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    "action": {"http": {"connection": "shop", "method": "GET", "path": "/parcels"}},
    "cases": [{"user_input": "track late delivery A-1002", "params": {"order_id": "A-1002"}}],
}
VALUES = {"region": "华[东南北]", "order_id": r"A-\d+", "amount": r"(?<=¥)\d+"}


def reader(request):
    """Calls the tool whose description shares most words with what the user has said."""
    messages, tools = request.json["messages"], [it["function"] for it in request.json["tools"]]
    if messages[-1]["role"] == "tool":
        return says("Done.")
    said = " ".join(it["content"] for it in messages if it["role"] == "user")

    def shared(tool):
        purpose = tool["description"].partition("Do not use when")[0]
        return len(words_of(purpose) & words_of(said))

    if not shared(best := max(tools, key=shared)):
        return says("I cannot help with that.")
    found = {
        name: re.findall(VALUES[name], said)
        for name in best["parameters"]["properties"]
        if name in VALUES
    }
    arguments = {
        name: int(it[-1]) if name == "amount" else it[-1] for name, it in found.items() if it
    }
    if set(best["parameters"].get("required", [])) - set(arguments):
        return says("Which one?")
    return calls((best["name"], arguments))


def words_of(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def evaluate(cast, definition, **options):
    """Save the draft, and evaluate it here as a worker would."""
    save(cast.author, definition)
    started = evaluations.start(definition["name"], actor=cast.author.holder.actor, **options)
    runner.carry_out(started.id)
    return Evaluation.objects.get(pk=started.id)


def marks_of(evaluation, side="draft"):
    return {str(trial): trial.marks for trial in evaluation.trials.filter(side=side)}


def page_of(caller, definition, tab):
    return caller.console.get(f"/admin/catalog/skill/{skill_of(definition).pk}/{tab}/")


def post_to(caller, definition, tab, **data):
    url = f"/admin/catalog/skill/{skill_of(definition).pk}/{tab}/"
    return caller.console.post(url, data, follow=True)
