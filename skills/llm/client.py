"""Asking a model, through any endpoint that speaks OpenAI's Chat Completions or Responses."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from accounts.encryption import decrypt
from audit.masking import Mask
from countersign import charsets, jsontext
from countersign.errors import Refused, TooSoon
from countersign.messages import gettext as _
from countersign.pools import aside
from skills.llm import payers, responses, spans, streams
from skills.llm.repairs import Repair, repaired, repairs_for
from skills.llm.thinking import without_thinking
from skills.llm.tokens import count_in_messages

if TYPE_CHECKING:
    from openai import OpenAI

Message = dict[str, Any]

RETRIES = 2
MOST_TOKENS = 10**9  # of one reply, whatever its provider claims
LONGEST_REFUSAL = 4000  # characters that are read
PASSING = {408, 425, 429, 500, 502, 503, 504, 529}
PASSING_NAMES = {"server_error", "rate_limit_exceeded", "overloaded_error", "server_is_overloaded"}
# A reply that ends for any other reason was given up on, whatever its provider calls that.
FINISHED = {
    *("", "stop", "stop_sequence", "end_turn", "end", "eos", "eos_token", "normal", "null"),
    *("complete", "completed", "finished", "done"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
}
OUT_OF_ROOM = {"length", "max_tokens", "max_output_tokens", "model_length"}
FILTERED = re.compile(r"filter|sensitive|safety|prohibited|blocklist|recitation|refusal|guardrail")
THOUGHTS = ("thinking", "reasoning", "reasoning_text")  # as types of a content's parts
# No two providers agree on a code for it.
TOO_LONG = re.compile(
    r"context.{0,30}(length|window|size|limit)|too (long|many tokens)|(input|prompt) (length|token)"
    r"|token limit|超长|超过.{0,10}(长度|上下文)",
    re.IGNORECASE,
)


class Settings(Protocol):
    base_url: str
    model: str
    api: Literal["chat", "responses"]
    stream: bool
    embedding_model: str
    timeout_seconds: float
    extra: dict[str, Any]


class Model(Protocol):
    """A model as an administrator set it up."""

    @property
    def name(self) -> str: ...

    @property
    def secret(self) -> str: ...  # its encrypted key

    @property
    def definition(self) -> Settings: ...


@dataclass(frozen=True)
class Completion:
    message: Message  # whole, as some providers demand their own extra fields back
    truncated: bool
    tokens: int
    repairs: frozenset[Repair]  # what the request needed, and the next one probably will


class ModelError(Refused):
    """A model gave no reply. `may_pass` says whether asking again later might get one."""

    call_code = "upstream_error"  # of a call that it ends
    tokens = 0  # spent all the same
    retry_after: float | None = None  # seconds, if that is known
    said = ""  # the provider's own words, never to be shown, as they may quote the key

    def __init__(self, model: Model, cause: str, *, may_pass: bool = False, at: str = "") -> None:
        def sentence(cause: str) -> str:
            words = {"name": model.name, "cause": cause}
            return jsontext.storable(_("The model %(name)s %(cause)s.") % words)

        located = _("%(cause)s at %(address)s") % {"cause": cause, "address": at}
        super().__init__("model_error", sentence(located if at else cause))
        self.without_address = sentence(cause)
        self.may_pass = may_pass

    def saying(self, said: str) -> Self:
        self.said = said[:LONGEST_REFUSAL]
        return self


class Overflow(ModelError):
    """The prompt is longer than the model can read."""


class OverBudget(ModelError):
    """The model was not asked, as whoever pays for it has no tokens left."""

    call_code = "rate_limited"

    def __init__(self, refusal: TooSoon) -> None:
        Refused.__init__(self, refusal.code, refusal.message)
        self.without_address, self.may_pass = refusal.message, True
        self.retry_after = refusal.seconds


class Unfinished(ModelError):
    """The provider gave up on each reply, for this `finish_reason`."""

    call_code = "invalid_output"

    def __init__(self, model: Model, reason: str) -> None:
        is_filtered = bool(FILTERED.search(reason))
        cause = (
            _("had its reply cut off by a content filter (%s)")
            if is_filtered
            else _("gave up before it finished its reply (%s)")
        )
        cause = _("broke off its stream") if reason == streams.CUT else cause % reason[:50]
        super().__init__(model, cause, may_pass=not is_filtered)


def complete(
    model: Model,
    messages: list[Message],
    tools: list[Any],
    repairs: frozenset[Repair] = frozenset(),
) -> Completion:
    """The model's next message. Raises ModelError, naming the cause, if there is none."""
    spent: list[int] = []
    while True:
        request = _request(model.definition, messages, tools, repairs)
        try:
            message, reason = _finished_reply(model, jsontext.dumps(request).encode(), spent)
        except ModelError as error:
            error.tokens = sum(spent)
            for repair in repairs_for(error.said):
                if _request(model.definition, messages, tools, repairs | {repair}) != request:
                    repairs |= {repair}
                    break
            else:
                raise
        else:
            if not spent[-1]:  # the provider does not say, and no limit on tokens would ever bite
                _spend(count_in_messages([messages, tools]) + count_in_messages(message), spent)
            return Completion(message, reason in OUT_OF_ROOM, sum(spent), repairs)


def _request(
    settings: Settings, messages: list[Message], tools: list[Any], repairs: frozenset[Repair]
) -> dict[str, Any]:
    messages, is_streamed = repaired(messages, repairs), settings.stream or Repair.STREAM in repairs
    request: dict[str, Any] = {"model": settings.model}
    if settings.api == "responses":
        request |= responses.request_of(messages, tools)
        if Repair.NO_INCLUDE in repairs:
            del request["include"]
    else:
        # A model may have used the other API when it wrote them.
        request["messages"] = [
            {key: value for key, value in it.items() if key != responses.ITEMS} for it in messages
        ]
        if tools:
            request["tools"] = tools
        if is_streamed and Repair.NO_USAGE not in repairs:
            request["stream_options"] = {"include_usage": True}
    return request | ({"stream": True} if is_streamed else {}) | settings.extra


def _finished_reply(model: Model, content: bytes, spent: list[int]) -> tuple[Message, str]:
    """The message and why it ended. The tokens of each attempt are added to `spent`."""
    from skills.llm.transport import LARGEST_REPLY, TooLarge

    settings, timeout = model.definition, model.definition.timeout_seconds
    expected = _("a response") if settings.api == "responses" else _("a chat completion")
    for _attempt in range(1 + RETRIES):
        with (
            _paying(spent) as used,
            spans.chat(settings) as report,
            _naming_faults(model, expected, timeout),
        ):
            reply = _post(model, content)
            used.append(_tokens_in(reply.get("usage") or {}))
            spans.note_reply(report, reply)
            _raise_for_error(model, reply)
            choice = reply["choices"][0]
            reason = str(choice.get("finish_reason") or "").lower()
            spans.note_reason(report, reason)
            if reason in FINISHED | OUT_OF_ROOM:
                spelled = jsontext.dumps(choice["message"])
                if len(spelled.encode()) > LARGEST_REPLY:  # its stream was allowed to be larger
                    raise TooLarge(LARGEST_REPLY)
                return jsontext.loads(spelled) | {"role": "assistant"}, reason
            report.error = Unfinished.__name__
    raise Unfinished(model, reason)


@contextmanager
def _paying(spent: list[int]) -> Iterator[list[int]]:
    """Around one request, which lists what it used. That is charged even if it then fails."""
    try:
        payers.check()
    except TooSoon as refusal:
        raise OverBudget(refusal) from None
    used: list[int] = []
    try:
        yield used
    finally:
        _spend(sum(used), spent)


def _spend(tokens: int, spent: list[int]) -> None:
    spent.append(min(tokens, MOST_TOKENS))
    payers.charge(spent[-1])


def _tokens_in(usage: dict[str, Any]) -> int:
    parts = ("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens")
    return max(int(usage.get("total_tokens") or sum(usage.get(it) or 0 for it in parts)), 0)


def embed(model: Model, texts: list[str], *, timeout: float) -> list[list[float]]:
    """A vector for each text, with no second try. Raises ModelError."""
    client = client_of(model).with_options(timeout=timeout, max_retries=0)
    with _naming_faults(model, _("embeddings"), timeout):
        response = client.embeddings.with_raw_response.create(
            model=model.definition.embedding_model, input=texts, encoding_format="float"
        )
        data = jsontext.loads(response.http_response.content)["data"]
        return [[*map(float, it["embedding"])] for it, _text in zip(data, texts, strict=True)]


@contextmanager
def _naming_faults(model: Model, expected: str, timeout: float) -> Iterator[None]:
    import openai  # slow to import, and many processes never need it

    from skills.llm.transport import TooLarge

    try:
        with aside():
            yield
    except TooLarge as error:
        raise ModelError(model, _("sent a reply of more than %d MB") % error.megabytes) from None
    except openai.APITimeoutError:
        cause = _("did not answer within %g seconds") % timeout
        raise ModelError(model, cause, may_pass=True) from None
    except openai.APIConnectionError:
        cause = _("could not be reached")
        raise ModelError(model, cause, may_pass=True, at=model.definition.base_url) from None
    except openai.AuthenticationError:
        raise ModelError(model, _("refused its API key (HTTP 401)")) from None
    except openai.APIStatusError as error:
        said = _quoted(model, error.response.text)
        words = {"status": error.status_code, "said": said}
        cause = _("answered HTTP %(status)d: %(said)s") % words
        if error.status_code == 413 or (error.status_code < 429 and TOO_LONG.search(said)):
            cause = _("cannot read this much at once, and %s") % cause
            raise Overflow(model, cause).saying(error.response.text) from None
        # An empty account is also answered with 429, and waiting does not fill it.
        may_pass = error.status_code in PASSING and error.code != "insufficient_quota"
        raise ModelError(model, cause, may_pass=may_pass).saying(error.response.text) from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        cause = _("sent something other than %s; its address often ends in /v1") % expected
        raise ModelError(model, cause) from None


def client_of(model: Model) -> "OpenAI":
    """Raises ModelError if its key cannot be read."""
    return _client(model.definition.base_url, _key_of(model), model.definition.timeout_seconds)


def text_of(message: Message) -> str:
    """What it says, without a model's thinking. The message itself keeps that, to be replayed."""
    content = message.get("content")
    if isinstance(content, list):
        parts = (it for it in content if isinstance(it, dict) and it.get("type") not in THOUGHTS)
        content = "".join(str(it.get("text", "")) for it in parts)
    if not isinstance(content, str):
        return ""
    said = without_thinking(content) if message.get("role") == "assistant" else content
    return jsontext.storable(said).strip()


def _key_of(model: Model) -> str:
    try:
        return decrypt(model.secret)
    except Refused as refusal:
        cause = _("has no usable API key: %s") % refusal.message.rstrip(".")
        raise ModelError(model, cause) from None


def _post(model: Model, content: bytes) -> Any:
    """The reply as one chat completion, however it came."""
    import httpx2

    uses_responses = model.definition.api == "responses"
    # Already spelled, as the SDK's `create` would walk every message and schema twice.
    response = client_of(model).post(
        "/responses" if uses_responses else "/chat/completions",
        content=content,
        options={"security": {"bearer_auth": True}},
        cast_to=httpx2.Response,
    )
    body, kind = response.content, response.headers.get("Content-Type", "")
    if not streams.is_stream(body):
        reply = jsontext.loads(charsets.decode(body, kind))
        return responses.completion_of(reply) if uses_responses else reply
    try:
        text = charsets.decode(body, kind)
    except UnicodeDecodeError as error:  # it was cut inside a character
        text = charsets.decode(body[: error.start], kind)
    events, is_done = streams.events_in(text)
    if uses_responses:
        return responses.completion_of(responses.response_of(events))
    return streams.completion_of(events, is_done=is_done)


def _raise_for_error(model: Model, reply: dict[str, Any]) -> None:
    """Some providers send an error with a 200, in place of the reply or beside a part of it."""
    choices, status = reply.get("choices"), reply.get("base_resp") or {}
    error = (
        reply.get("error")
        or (status.get("status_code") and status)
        or (choices[0].get("error") if choices else reply.get("message") or reply.get("msg"))
    )
    if not error:
        return
    said = _quoted(model, jsontext.as_text(error))
    cause = _("reported an error: %s") % said
    if TOO_LONG.search(said):
        raise Overflow(model, _("cannot read this much at once, and %s") % cause)
    named = error if isinstance(error, dict) else reply
    codes = {str(named.get("code")), str(named.get("type"))}
    may_pass = not codes.isdisjoint({*map(str, PASSING), *PASSING_NAMES})
    raise ModelError(model, cause, may_pass=may_pass).saying(jsontext.as_text(error))


def _quoted(model: Model, said: str) -> str:
    return Mask(values=frozenset(filter(None, [_key_of(model)]))).hide_text(said)[:300]


@lru_cache(maxsize=32)
def _client(base_url: str, key: str, timeout: float) -> "OpenAI":
    from skills.llm.transport import BoundedClient, ModelClient

    return ModelClient(
        base_url=base_url,
        api_key=key or "none",  # the SDK insists on one, though local servers need none
        timeout=timeout,
        max_retries=RETRIES,
        http_client=BoundedClient(follow_redirects=False),
    )
