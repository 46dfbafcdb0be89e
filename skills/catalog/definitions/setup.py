"""The definitions that administrators keep: connections, models, lists and agents."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from countersign import jsontext
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.actions import IN_SUCCESS_WHEN, HttpAction, McpAction
from skills.catalog.definitions.headers import HEADER_NAME, is_own_header, plain_header
from skills.catalog.definitions.parts import (
    NUMBER,
    TEXT,
    Address,
    Duration,
    Endpoint,
    FilledLine,
    Line,
    Name,
    Part,
    Text,
)
from skills.catalog.definitions.workflow import name_and_pin

PIN = r"[0-9]{1,6}(\.[0-9]{1,6}){0,2}"
ANYONE = "*"  # in `acts_for`


def _operation(text: str) -> str:
    if not re.fullmatch(
        r"(POST|PUT|PATCH|DELETE) /\S*|(?!(POST|PUT|PATCH|DELETE)$)\w[\w./-]*", text
    ):
        raise ValueError(
            _("Write a method and a path, such as POST /search, or an MCP tool's name.")
        )
    return text


def _success_when(condition: str) -> str:
    try:
        if condition:
            expressions.check(condition, IN_SUCCESS_WHEN)
    except expressions.ExpressionError as error:
        raise ValueError(_("The expression cannot be used: %s.") % error) from None
    return condition


def _grant(text: str) -> str:
    if not re.fullmatch(rf"\*|domain:.+|[A-Za-z0-9_-]+(@{PIN})?", text):
        raise ValueError(_("Write a skill's name, NAME@1, domain:NAME or *."))
    return text


def _extra(parameters: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(parameters.keys() & {"model", "messages", "tools", "stream"}):
        raise ValueError(_("Countersign sets %s itself.") % ", ".join(taken))
    return parameters


def _plain_value(value: Any) -> Any:
    if not isinstance(value, jsontext.Number | str):
        raise ValueError(_("Expected text, a number, true or false."))
    return jsontext.exact(value)


def _fixed_headers(headers: dict[str, str]) -> dict[str, str]:
    names = [*map(plain_header, headers)]
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise ValueError(_("%s cannot be the name of a header.") % name)
        if is_own_header(name) or plain_header(name).startswith("mcp-"):
            raise ValueError(_("The header %s cannot be set here.") % name)
        if names.count(plain_header(name)) > 1:
            raise ValueError(_("The header %s is given twice.") % name)
        if not re.fullmatch("[ -~]+", value):
            raise ValueError(_("The header %s needs one line of ASCII characters.") % name)
    return headers


def _without_a_key(pem: str) -> str:
    if "PRIVATE KEY" in pem:
        raise ValueError(_("This is shown and exported, so it must not hold a private key."))
    return pem


Certificates = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100_000),
    TEXT,
    AfterValidator(_without_a_key),
]


class Auth(Part):
    type: Literal["bearer", "header", "query", "basic", "oauth2"]
    secret_env: Line = ""
    header: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$")] = ""
    parameter: Line = ""
    username: Line = ""
    token_url: Address | None = None
    token_url_env: Line = ""
    client_id: Line = ""
    scope: Line = ""
    audience: Line = ""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        needs = {"header": {"header"}, "basic": {"username"}, "oauth2": {"token_url", "client_id"}}
        needed = (needs | {"query": {"parameter"}}).get(self.type, set())
        given = self.as_data().keys() - {"type", "secret_env"}
        words: dict[str, str] = {"type": self.type}
        if missing := needed - given:
            words["keys"] = ", ".join(sorted(missing))
            raise ValueError(_("The type %(type)s needs %(keys)s.") % words)
        if (
            unused := given
            - needed
            - ({"scope", "audience", "token_url_env"} if self.type == "oauth2" else set())
        ):
            words["keys"] = ", ".join(sorted(unused))
            raise ValueError(_("The type %(type)s does not use %(keys)s.") % words)
        return self


class Tls(Part):
    ca: Certificates = ""
    certificate: Certificates = ""
    key_env: Annotated[Line, AfterValidator(_without_a_key)] = ""


class ConnectionDefinition(Part):
    name: Name
    team: Line = ""
    base_url: Address
    base_url_env: Line = ""
    auth: Auth | None = None
    headers: Annotated[dict[str, Text], Field(max_length=50), AfterValidator(_fixed_headers)] = {}
    tls: Tls = Tls()
    timeout_seconds: Annotated[float, Field(gt=0, le=300), NUMBER] = 10
    max_concurrent: Annotated[int, Field(ge=1, le=1000), NUMBER] = 32
    idempotent: bool = False
    success_when: Annotated[Text, AfterValidator(_success_when)] = ""
    reads: tuple[Annotated[Line, AfterValidator(_operation)], ...] = ()
    author_groups: tuple[Line, ...] = ()

    @property
    def authors(self) -> tuple[str, ...]:
        """The groups that may write skills for it. With none, every author may."""
        return self.author_groups or ((self.team,) if self.team else ())

    @property
    def key_in_query(self) -> str:
        """The name under which its secret goes in the query, if it does."""
        return self.auth.parameter if self.auth else ""

    def fixed_header(self, name: str) -> str | None:
        same = (it for own, it in self.headers.items() if plain_header(own) == plain_header(name))
        return next(same, None)

    def only_reads(self, action: HttpAction | McpAction) -> bool:
        is_safe = isinstance(action, HttpAction) and action.method in {"GET", "HEAD"}
        return is_safe or action.operation in self.reads


class ModelDefinition(Part):
    name: Name
    base_url: Address
    base_url_env: Line = ""
    model: FilledLine
    api: Literal["chat", "responses"] = "chat"
    stream: bool = False
    api_key_env: Line = ""
    timeout_seconds: Annotated[float, Field(gt=0, le=1800), NUMBER] = 180
    extra: Annotated[dict[str, Any], AfterValidator(_extra)] = {}
    notice: Text = ""
    fallback: Name | None = None
    context_tokens: Annotated[int, Field(ge=2000, le=10_000_000), NUMBER] = 32_000
    embedding_model: Line = ""

    @model_validator(mode="after")
    def _stores_nothing(self) -> Self:
        taken = {"input", "store", "previous_response_id", "conversation", "background"}
        if self.api == "responses" and (found := sorted(taken & self.extra.keys())):
            message = _("With the Responses API, extra may not have %s: no conversation is stored.")
            raise ValueError(message % ", ".join(found))
        return self


class ListDefinition(Part):
    name: Name
    description: Text = ""
    values: tuple[Annotated[bool | int | Decimal | str, BeforeValidator(_plain_value)], ...] = ()


class Limits(Part):
    """What a run may spend on one message of its user."""

    steps: Annotated[int, Field(ge=1, le=500), NUMBER] = 20
    tokens: Annotated[int, Field(ge=1, le=100_000_000), NUMBER] = 200_000
    seconds: Annotated[int, Field(ge=1, le=86_400), NUMBER] = 600
    corrections: Annotated[int, Field(ge=1, le=20), NUMBER] = 3
    repeats: Annotated[int, Field(ge=1, le=100), NUMBER] = 3


class Budget(Part):
    """What all of an agent's work may spend together."""

    tokens: Annotated[int, Field(ge=1, le=10**15), NUMBER]
    per: Duration


class Callback(Part):
    url: Endpoint
    url_env: Line = ""
    secret_env: Line = ""


class AgentDefinition(Part):
    name: Name
    title: Line = ""
    description: Text = ""
    model: Name | None = None
    instructions: Text = ""
    skills: tuple[Annotated[Line, AfterValidator(_grant)], ...] = ()
    allowed_groups: tuple[Line, ...] = ()
    acts_for: tuple[Line, ...] = ()
    oauth: bool = False
    suggestions: tuple[Line, ...] = ()
    limits: Limits = Limits()
    budget: Budget | None = None
    callback: Callback | None = None

    @property
    def label(self) -> str:
        return self.title or self.name

    @property
    def named_skills(self) -> list[tuple[str, str]]:
        """The skills that are granted one by one, each with its pin or ""."""
        named = (it for it in self.skills if it != "*" and not it.startswith("domain:"))
        return [*map(name_and_pin, named)]

    def grants_reads_in(self, domain: str) -> bool:
        return "*" in self.skills or f"domain:{domain}" in self.skills
