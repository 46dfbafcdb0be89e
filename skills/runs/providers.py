"""Getting a reply: from the agent's model, with a shorter prompt, or from its fallback."""

import time
from dataclasses import dataclass

from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.calls.models import Mode
from skills.catalog.definitions.setup import AgentDefinition
from skills.catalog.models import LanguageModel
from skills.catalog.snapshot import Snapshot
from skills.llm.client import Completion, ModelError, OverBudget, Overflow, complete
from skills.llm.repairs import Repair
from skills.runs.models import Step
from skills.runs.prompts import Prompt, prompt_for
from skills.runs.states import fenced
from skills.runs.transcript import Transcript

SHRINKINGS = 2


@dataclass(frozen=True)
class ModelTurn:
    completion: Completion
    prompt: Prompt
    model: str
    ms: int


def model_of(agent: AgentDefinition, catalog: Snapshot) -> LanguageModel:
    if not (name := agent.model):
        message = _("The agent %s has no model, so it cannot run here.")
        raise Refused("no_model", message % agent.name)
    if not (model := catalog.models.get(name)):
        message = _(
            "There is no model named %s. Add it in the console, or start Countersign with "
            "OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL."
        )
        raise Refused("no_model", message % name)
    return model


def ask_model(transcript: Transcript, wasted: list[int]) -> ModelTurn:
    """Raises Refused, naming every cause, if no model gives a reply.

    The tokens of each request that gave none are added to `wasted`.
    """
    started, catalog = time.monotonic(), transcript.run.catalog
    model = model_of(transcript.stage.terms, catalog)
    if transcript.run.mode == Mode.EVALUATION:
        return _ask(transcript, model, started, wasted)  # a score belongs to one model
    fallback = catalog.models.get(model.definition.fallback or "")
    # Once it has taken over, the fallback sees the message through, so no turn waits twice.
    if fallback and _last_reply(transcript, fallback):
        return _ask(transcript, fallback, started, wasted)
    try:
        return _ask(transcript, model, started, wasted)
    except ModelError as error:
        if not fallback or isinstance(error, OverBudget):
            raise
        cause = error.message
    with fenced(transcript.run):
        transcript.trail.record("run.fell_back", actor=SYSTEM, model=fallback.name, message=cause)
    try:
        return _ask(transcript, fallback, started, wasted)
    except OverBudget:
        raise
    except ModelError as error:
        raise Refused(error.code, joined(cause, error.message)) from None


def _ask(
    transcript: Transcript, model: LanguageModel, started: float, wasted: list[int]
) -> ModelTurn:
    last = _last_reply(transcript, model)
    prompt = prompt_for(
        transcript, model, last.facts["room"] if last else model.definition.context_tokens
    )
    repairs = frozenset(map(Repair, last.facts.get("repairs", ()) if last else ()))

    def reply_to(prompt: Prompt) -> ModelTurn:
        try:
            completion = complete(model, prompt.messages, prompt.tools, repairs)
        except ModelError as error:
            wasted.append(error.tokens)
            raise
        return ModelTurn(completion, prompt, model.name, round(1000 * (time.monotonic() - started)))

    for _attempt in range(SHRINKINGS):
        try:
            return reply_to(prompt)
        except Overflow:
            shorter = prompt_for(transcript, model, prompt.size * 2 // 3)
            if shorter.size >= prompt.size:
                raise
            prompt = shorter
    return reply_to(prompt)


def _last_reply(transcript: Transcript, model: LanguageModel) -> Step | None:
    recent = reversed(transcript.since(Step.Kind.USER, Step.Kind.RESUME))
    return next((step for step in recent if step.facts.get("model") == model.name), None)
