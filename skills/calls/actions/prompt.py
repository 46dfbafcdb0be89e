"""The `prompt` action: a template is filled in and put to a model."""

from dataclasses import replace
from typing import Any

from audit.masking import Mask
from countersign import jsontext
from countersign.messages import gettext as _
from skills import expressions
from skills.calls import verdicts
from skills.calls.actions.attempts import Attempt, NotReady, SendOnce
from skills.calls.actions.templates import filled_text
from skills.calls.models import Call
from skills.calls.sensitive import derived
from skills.calls.verdicts import Verdict
from skills.catalog.definitions.skill import PromptAction
from skills.catalog.models import LanguageModel
from skills.catalog.references import Destination
from skills.llm.answers import ASK_FOR_JSON, CORRECTION, Unusable, json_in
from skills.llm.client import Completion, Message, ModelError, complete, text_of


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return {"model": destination.name, "prompt": _prompt(call)}


def prepare(call: Call, destination: Destination) -> SendOnce:
    if not (model := LanguageModel.objects.filter(name=destination.name).first()):
        message = _("There is no model named %s. An administrator can add it.")
        raise NotReady(message % destination.name)
    return lambda _may_send: _ask(call, model)


def _ask(call: Call, model: LanguageModel) -> Attempt:
    """The client repeats a request that may pass, so the attempt never asks for another."""
    completions: list[Completion] = []
    wasted = []
    try:
        verdict = _converse(call, model, completions)
    except ModelError as error:
        failure = verdicts.failure(error.call_code, call.mask.hide_text(error.without_address))
        verdict = replace(failure, retryable=error.may_pass, retry_after=error.retry_after)
        wasted = [{"problem": verdict.message, "tokens": error.tokens}] if error.tokens else []
    replies = [{"raw": text_of(it.message), "tokens": it.tokens} for it in completions]
    return Attempt(verdict, replies + wasted)


def _converse(call: Call, model: LanguageModel, completions: list[Completion]) -> Verdict:
    """Ask, and correct the model once. Each of its replies is added to `completions`."""
    messages = _opening(call)
    while True:
        repairs = completions[-1].repairs if completions else frozenset()
        completions.append(completion := complete(model, messages, [], repairs))
        if completion.truncated:
            return verdicts.failure("invalid_output", _("The model's reply was cut off."))
        text = text_of(completion.message)
        try:
            return verdicts.of_data(call, _data(call, text))
        except Unusable as why:
            if len(completions) > 1:
                message = _("The model's reply could not be used, even after a correction: %s.")
                return verdicts.failure("invalid_output", message % why)
            messages.append({**completion.message, "content": text or "(empty)"})
            messages.append({"role": "user", "content": CORRECTION % why})


def _opening(call: Call) -> list[Message]:
    question = {"role": "user", "content": _prompt(call)}
    if not (returns := call.definition.returns):
        return [question]
    return [{"role": "system", "content": ASK_FOR_JSON % jsontext.dumps(returns)}, question]


def _data(call: Call, text: str) -> Any:
    if not text:
        raise Unusable(_("it is empty"))
    data = json_in(text) if call.definition.returns else {"text": text}
    if post := _action(call).post:
        names = {"args": call.arguments, "result": data}
        call.hide(Mask(), data)
        call.hide(derived(call.mask, f"${{{post}}}", names, "data"))
        try:
            data = expressions.evaluate(post, names)
        except expressions.ExpressionError as error:
            raise Unusable(_("post-processing failed, because %s") % error) from None
    if problems := call.definition.output.problems(data):
        raise Unusable(_("; ").join(problems[:5]))
    return data


def _prompt(call: Call) -> str:
    return filled_text(_action(call).template, call.arguments_for_action)


def _action(call: Call) -> PromptAction:
    assert call.definition.action.prompt
    return call.definition.action.prompt
