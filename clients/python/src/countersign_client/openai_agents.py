"""Skills as tools for the OpenAI Agents SDK. Needs the extra `openai-agents`.

A high-risk skill interrupts the run before it is proposed. `needs_approval` could propose it, but
that sees the arguments only as floats, and runs before the agent's guardrails have had their say.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agents import FunctionTool, RunState, Tool, ToolApprovalItem
from agents.tool_context import ToolContext

from countersign_client.client import BaseClient
from countersign_client.errors import CountersignError
from countersign_client.functions import Function
from countersign_client.results import Result, Skill, Waiting
from countersign_client.toolbox import Toolbox, ToolCall, parsed

State = TypeVar("State", bound=RunState[Any, Any])


@dataclass(frozen=True)
class _Run:
    id: str
    # A refusal uses up no idempotency key, so proposing it again would make a second call.
    ended: dict[tuple[str, str, str], Result] = field(default_factory=dict)


_run: ContextVar[_Run] = ContextVar("countersign_run")


class CountersignTools(list[Tool]):
    """A key's skills, to pass as an `Agent`'s `tools`."""

    def __init__(
        self,
        client: BaseClient,
        *,
        functions: Iterable[Function] = (),
        only: Iterable[str] | None = None,
    ) -> None:
        self._box = Toolbox(client, functions, only)
        super().__init__(map(self._tool, self._box.skills))

    @contextmanager
    def run(self, run_id: str) -> Iterator[None]:
        """Name the run in this block, as the SDK does not. Use a new id for each new input, and
        the same one whenever that run is resumed."""
        if not run_id:
            raise ValueError("A run's id cannot be empty.")
        token = _run.set(_Run(run_id))
        try:
            yield
        finally:
            _run.reset(token)

    async def propose(self, state: RunState[Any, Any]) -> list[Waiting]:
        """Put an interrupted run's calls to the gate, and give those that have to wait."""
        return [Waiting.of(it) for _, it in await self._proposed(state) if it.is_open]

    async def resume(self, state: State, *, timeout: float | None = None) -> State:
        """Propose the calls, wait for their ends, and give the state back for `Runner.run`.
        Other tools' interruptions are left for you to answer."""
        proposed = await self._proposed(state)
        waiting = [Waiting.of(it) for _, it in proposed if it.is_open]
        ended = await self._box.finish_all(self._box.in_loop, waiting, timeout)
        for item, first in proposed:
            if (result := ended.get(first.call_id, first)).status == "failed":
                state.reject(item, rejection_message=result.to_json())
            else:
                state.approve(item)
        return state

    async def _proposed(self, state: RunState[Any, Any]) -> list[tuple[ToolApprovalItem, Result]]:
        return [
            (item, await self._propose(item.name, item.call_id or "", item.arguments or ""))
            for item in state.get_interruptions()
            if item.name and self._is_ours(item)
        ]

    def _is_ours(self, item: ToolApprovalItem) -> bool:
        """Another agent of the run may have a tool of its own by the same name."""
        return any(it.name == item.name and it is own for it in item.agent.tools for own in self)

    async def _propose(self, skill: str, tool_call_id: str, arguments: str) -> Result:
        if not (run := _run.get(None)):
            raise CountersignError("Run and resume the agent inside `with tools.run(RUN_ID):`.")
        if not (result := run.ended.get((skill, tool_call_id, arguments))):
            call = ToolCall(skill, parsed(arguments), ("openai-agents", run.id, tool_call_id))
            result = await self._box.propose(self._box.in_loop, call)
        if not result.is_open:
            run.ended[skill, tool_call_id, arguments] = result
        return result

    def _tool(self, skill: Skill) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            result = await self._propose(skill.name, context.tool_call_id, arguments)
            # A tool that has started cannot interrupt its run, so whatever is open waits here.
            return (await self._box.finish(self._box.in_loop, result, math.inf)).to_json()

        return FunctionTool(
            name=skill.name,
            description=skill.description,
            params_json_schema=skill.parameters,
            on_invoke_tool=invoke,
            strict_json_schema=False,
            needs_approval=skill.risk == "high",
        )
