"""Asking a model, through any endpoint that speaks OpenAI's Chat Completions."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from accounts.encryption import decrypt
from audit import jsontext
from audit.errors import Refused
from audit.masking import Mask
from skills.catalog.models import LanguageModel

if TYPE_CHECKING:
    from openai import OpenAI

Message = dict[str, Any]

RETRIES = 2


@dataclass(frozen=True)
class Completion:
    message: Message  # whole, as some providers demand their own extra fields back
    truncated: bool
    tokens: int


def complete(model: LanguageModel, messages: list[Message], tools: list[Any]) -> Completion:
    """The model's next message. Raises Refused, naming the cause, if there is none."""
    import openai  # slow to import, and only workers need it

    definition, key = model.definition, decrypt(model.secret)
    client = _client(definition.base_url, key, definition.timeout_seconds)
    try:
        response = client.chat.completions.with_raw_response.create(
            model=definition.model,
            messages=messages,  # type: ignore[arg-type]
            tools=tools or openai.omit,
            extra_body=definition.extra,
        )
        return _completion(jsontext.loads(response.http_response.content))
    except openai.APITimeoutError:
        cause = _("did not answer within %g seconds") % definition.timeout_seconds
    except openai.APIConnectionError:
        cause = _("could not be reached at %s") % definition.base_url
    except openai.AuthenticationError:
        cause = _("refused its API key (HTTP 401)")
    except openai.APIStatusError as error:
        said = Mask(values=frozenset(filter(None, [key]))).hide_text(error.response.text)[:300]
        cause = _("answered HTTP %(status)d: %(said)s") % {
            "status": error.status_code,
            "said": said,
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = _("sent something other than a chat completion; its address often ends in /v1")
    message = _("The model %(name)s %(cause)s.") % {"name": model.name, "cause": cause}
    raise Refused("model_error", jsontext.storable(message))


def _completion(body: Any) -> Completion:
    choice = body["choices"][0]
    return Completion(
        message={**jsontext.loads(jsontext.dumps(choice["message"])), "role": "assistant"},
        truncated=choice.get("finish_reason") == "length",
        tokens=int((body.get("usage") or {}).get("total_tokens") or 0),
    )


@lru_cache(maxsize=32)
def _client(base_url: str, key: str, timeout: float) -> "OpenAI":
    import openai

    return openai.OpenAI(
        base_url=base_url,
        api_key=key or "none",  # the SDK insists on one, though local servers need none
        timeout=timeout,
        max_retries=RETRIES,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
