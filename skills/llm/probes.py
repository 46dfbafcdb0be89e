"""Finding out whether a model answers, and whether it can call tools."""

import time
from collections.abc import Iterator

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.llm.client import Model, ModelError, complete, embed, text_of
from skills.llm.repairs import Repair

QUESTION = "What is the weather in Hangzhou? Use the tool."
TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Gives the weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
        },
    },
}


def probe(model: Model) -> Iterator[tuple[bool, str]]:
    """For each thing that the model is set up to do: whether it does, and a sentence."""
    for check in (_calls_tools, _embeds) if model.definition.embedding_model else (_calls_tools,):
        try:
            yield check(model)
        except ModelError as error:
            yield False, error.message


def _calls_tools(model: Model) -> tuple[bool, str]:
    started = time.monotonic()
    completion = complete(model, [{"role": "user", "content": QUESTION}], [TOOL])
    message = completion.message
    words = {"took": time.monotonic() - started, "said": text_of(message)[:200]}
    if "get_weather" in str(message.get("tool_calls")):
        said = _("It answered in %(took).1f seconds, and it can call tools.") % words
        if Repair.STREAM in completion.repairs:
            said = joined(
                said, _("It only streams. Switch on streaming, to save a refused request.")
            )
        return True, said
    said = _(
        "It answered in %(took).1f seconds, but called no tool, so an agent cannot use it. Its "
        "server may need tool calling switched on. It said: “%(said)s”"
    )
    return False, said % words


def _embeds(model: Model) -> tuple[bool, str]:
    (vector,) = embed(model, ["refund"], timeout=model.definition.timeout_seconds)
    return True, _("Its embeddings work, with %d dimensions.") % len(vector)
