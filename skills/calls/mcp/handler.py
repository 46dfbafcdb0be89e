"""The work of one MCP request, done with its key. All of it blocks, so it runs in a thread."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

from django.db import close_old_connections
from django.utils import timezone

from accounts.api import checked_idempotency_key
from accounts.models import Key, Person
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.calls import gate, repeats, spans
from skills.calls.access import visible_with
from skills.calls.api import ProposalSerializer, proposal_of
from skills.calls.cancellations import cancel_own
from skills.calls.concurrency import patiently
from skills.calls.mcp.tools import OWN_TOOLS, OwnTool, described, tools_on
from skills.calls.models import Call, Entrance
from skills.calls.results import Result
from skills.calls.reviewer_questions import answer_with, is_asked, result_for_outside
from skills.calls.waits import watch_of
from skills.catalog.grants import acted_for, agent_of
from skills.catalog.models import Agent
from skills.catalog.search import SkillIndex, index_for
from skills.catalog.search.unmet import note_unmet

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

META = "countersign/"


class Threads:
    """Runs work in the web server's threads, so that MCP needs no extra database connections."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self.watch = executor, watch_of(executor)

    async def run(
        self,
        function: Callable[Arguments, Returned],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Returned:
        """Run a function to its end, even if the client hangs up, so no call is left half made."""

        def as_a_request() -> Returned:
            close_old_connections()
            try:
                return function(*args, **kwargs)
            finally:
                close_old_connections()

        return await patiently(
            lambda: asyncio.wrap_future(self._executor.submit(copy_context().run, as_a_request))
        )


@dataclass(frozen=True)
class Terms:
    """The request's options, which the client program sets and its model cannot."""

    on_behalf_of: str = ""
    words: str = ""
    version: str = ""
    idempotency_key: str = ""

    @classmethod
    def read(cls, meta: Mapping[str, Any], header: str) -> "Terms":
        """From the request's `_meta`, and its On-Behalf-Of header."""
        ours = {name.removeprefix(META): it for name, it in meta.items() if name.startswith(META)}
        for name, value in ours.items():
            if name not in cls.__annotations__ or not isinstance(value, str | None):
                known = ", ".join(META + it for it in cls.__annotations__)
                message = _("In _meta, Countersign takes only text, under these names: %(names)s.")
                raise Refused("invalid_request", message % {"names": known})
        given = {name: value for name, value in ours.items() if value}
        # A proxy may set the header to hold its clients to one person.
        if header and given.setdefault("on_behalf_of", header) != header:
            raise Refused("invalid_request", _("On-Behalf-Of and _meta name different people."))
        return cls(**given)


class Handler:
    def __init__(self, key: Key, terms: Terms) -> None:
        self._key, self._terms = key, terms

    def tools(self) -> list[dict[str, Any]]:
        return tools_on(self._skill_index, is_asked=is_asked(self._key))

    def own_tool(self, name: str) -> OwnTool | None:
        return next(
            (it for it in OWN_TOOLS if it.name_beside(self._skill_index.names) == name), None
        )

    def call(self, skill: str, arguments: Any) -> Result:
        terms = self._terms
        body = ProposalSerializer.checked(
            {
                "skill": skill,
                "arguments": arguments,
                "version": terms.version or None,
                "on_behalf_of": terms.on_behalf_of,
                "words": terms.words,
            }
        )
        once = checked_idempotency_key(terms.idempotency_key)
        asked_at = timezone.now()
        call = gate.submit(proposal_of(body, self._key, Entrance.MCP, once))
        spans.note_if_repeated(call, asked_at=asked_at)
        return result_for_outside(call)

    def find(self, call_id: str) -> Call:
        calls = visible_with(self._key).filter(pk=jsontext.storable(call_id))
        if self._person:  # the id comes from a model, which serves this person and no other
            calls = calls.filter(requester=self._person)
        if not (call := calls.first()):
            raise Refused("not_found", _("There is no such call, or it is not yours to see."))
        return call

    def status(self, call_id: str) -> Result:
        repeats.collect(call := self.find(call_id))
        return result_for_outside(call)

    def answer(self, question_id: str, text: str) -> Result:
        question = answer_with(self._key, question_id, text, only_for=self._person)
        return self.status(question.work[0])

    def cancel(self, call_id: str) -> Call:
        return cancel_own(self.find(call_id), actor=self._key.holder)

    def search(self, query: str, domain: str, limit: jsontext.Number) -> dict[str, Any]:
        query = jsontext.storable(query)
        found = self._skill_index.search(query, domain, int(limit))
        if not (found or domain):
            note_unmet(query, self._agent, self._person)
        return {"skills": described(found)}

    @cached_property
    def _agent(self) -> Agent:
        return agent_of(self._key)

    @cached_property
    def _person(self) -> Person | None:
        username = jsontext.storable(self._terms.on_behalf_of.strip())
        return acted_for(self._agent, username) if username else None

    @cached_property
    def _skill_index(self) -> SkillIndex:
        return index_for(self._agent, self._person, scope=self._key.scope)
