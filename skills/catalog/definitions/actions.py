"""What a skill does once it is called."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qsl

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.parts import (
    TEXT,
    Duration,
    Filled,
    FilledLine,
    Line,
    Name,
    Part,
    Text,
)
from skills.catalog.definitions.workflow import Workflow

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
JSON, FORM, MULTIPART = (
    "application/json",
    "application/x-www-form-urlencoded",
    "multipart/form-data",
)
LONGEST_PAGE = 200_000
IN_SUCCESS_WHEN = ("args", "result", "status")
IN_NEXT_PAGE = ("args", "result", "headers")
NEXT_PAGE = "next_page"  # the field that a paged read's result gains
LINK = "link"  # as `next_page.address`

Kind = Literal["http", "prompt", "instructions", "python", "mcp", "workflow", "caller"]
Style = Literal["comma", "space", "pipe", "deep", "spread", "json"]
Page = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_PAGE), TEXT
]


def is_json(content_type: str) -> bool:
    return re.fullmatch(r"\w+/(.+\+)?json", content_type) is not None


def _content_type(text: str) -> str:
    if not re.fullmatch(r"[a-z]+/[a-z0-9.+_-]+", text):
        raise ValueError(_("Write a media type, such as application/json."))
    return text


class NextPage(Part):
    """How a reply says what one parameter should be, to ask for the page after it."""

    parameter: FilledLine
    value: Text = ""
    address: Text = ""  # whose query holds the value

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.value) == bool(self.address):
            raise ValueError(_("Give exactly one of %s.") % "value, address")
        return self

    @property
    def expression(self) -> str:
        return "" if self.address == LINK else self.value or self.address


class Follow(Part):
    """How to see a write to its end, once the backend has answered 202."""

    done_when: Filled
    failed_when: Text = ""
    address: Text = ""  # by default the reply's headers give it
    every: Duration = "5s"
    within: Duration = "1h"


class HttpAction(Part):
    connection: Name
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    path: Filled
    allow_separators: tuple[Line, ...] = ()  # the path's parameters that may hold / and the like
    success_when: Text = ""
    # With neither, the arguments that have no other place are mapped automatically.
    query: dict[str, Any] | None = None
    body: dict[str, Any] | None = None
    body_from: Line = ""  # the parameter that is the whole body
    content_type: Annotated[Line, AfterValidator(_content_type)] = JSON
    headers: dict[str, Any] = {}
    styles: dict[str, Style] = {}  # how a list or an object is spelled, by the name it is sent as
    reply: Literal["json", "text"] = "json"
    next_page: NextPage | None = None
    follow: Follow | None = None

    @property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)

    @property
    def operation(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def usual_place(self) -> str:
        """Where arguments go if neither `query` nor `body` is given."""
        return "query" if self.body_from or self.method in ("GET", "HEAD", "DELETE") else "body"

    def unplaced(self, names: Iterable[str]) -> list[str]:
        placed = {*self.placeholders, *expressions.arguments_in(self.headers), self.body_from}
        return [name for name in names if name not in placed]

    def in_query(self, parameters: Iterable[str]) -> dict[str, str | None]:
        """Each name in its query, with the parameter that is sent as just that, if one is."""
        in_path = parse_qsl(self.path.partition("?")[2], keep_blank_values=True)
        sent = {name: (it := PLACEHOLDER.fullmatch(text)) and it[1] for name, text in in_path}
        if self.query is None and self.body is None and self.usual_place == "query":
            return sent | {name: name for name in self.unplaced(parameters)}
        mapped = self.query or {}
        return sent | {name: expressions.lone_argument(it) for name, it in mapped.items()}

    def sent_in_query_as(self, parameter: str, parameters: Iterable[str]) -> str | None:
        sent = self.in_query(parameters)
        return next((name for name in sent if sent[name] == parameter), None)


class McpAction(Part):
    connection: Name
    tool: Annotated[FilledLine, Field(max_length=128)]
    success_when: Text = ""
    next_page: NextPage | None = None

    @property
    def operation(self) -> str:
        return self.tool


class PromptAction(Part):
    model: Name = "default"
    template: Filled
    post: Text = ""


class CallerAction(Part):
    report_within: Duration = "10m"


class Action(Part):
    http: HttpAction | None = None
    prompt: PromptAction | None = None
    instructions: Page | None = None
    python: FilledLine | None = None
    mcp: McpAction | None = None
    workflow: Workflow | None = None
    caller: CallerAction | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _caller_needs_no_keys(cls, data: Any, read: Callable[[Any], Self]) -> Self:
        return read({"caller": {}} if data == {"caller": None} else data)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in get_args(Kind)) != 1:
            raise ValueError(_("Give exactly one of %s.") % ", ".join(get_args(Kind)))
        return self

    @property
    def kind(self) -> Kind:
        kinds: tuple[Kind, ...] = get_args(Kind)
        return next(kind for kind in kinds if getattr(self, kind) is not None)

    @property
    def remote(self) -> HttpAction | McpAction | None:
        """The HTTP or MCP action, or None if this action uses no connection."""
        return self.http or self.mcp

    @property
    def target(self) -> str:
        """The name of the action's connection, model or plug-in, or "" for other kinds."""
        if self.remote:
            return self.remote.connection
        return self.prompt.model if self.prompt else self.python or ""
