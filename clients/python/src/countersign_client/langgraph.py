"""Skills as tools for LangGraph. Needs the extra `langgraph`.

A call that has to wait raises an `interrupt`. On resuming, LangGraph runs the tool again from its
start, and the tool finds its call by the idempotency key.
"""

from collections.abc import Iterable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime
from langgraph.types import Command, Interrupt, interrupt
from pydantic import PrivateAttr

from countersign_client.api import Api
from countersign_client.client import BaseClient
from countersign_client.functions import Function
from countersign_client.results import Skill, Waiting
from countersign_client.toolbox import Toolbox, ToolCall, marked, waiting_in
from countersign_client.transports import complete

# LangChain hands a tool call's id only to tools whose schema is a Pydantic model.
_tool_call_id: ContextVar[str] = ContextVar("countersign_tool_call_id", default="")


class CountersignTools(list[BaseTool]):
    """A key's skills, to pass to `create_agent`, or to `ToolNode` and `bind_tools`."""

    def __init__(
        self,
        client: BaseClient,
        *,
        functions: Iterable[Function] = (),
        only: Iterable[str] | None = None,
    ) -> None:
        self._box = Toolbox(client, functions, only)
        super().__init__(_SkillTool.of(self._box, it) for it in self._box.skills)

    def waiting(self, interrupts: Sequence[Interrupt]) -> list[Waiting]:
        """The calls that a graph has paused for."""
        return list(_ours(interrupts).values())

    def resume(
        self, interrupts: Sequence[Interrupt], *, timeout: float | None = None
    ) -> Command[Any]:
        """Wait for the calls' ends, and give the command to invoke the graph with. Other
        interrupts are left for you to answer."""
        return complete(self._resume(self._box.blocking, interrupts, timeout))

    async def aresume(
        self, interrupts: Sequence[Interrupt], *, timeout: float | None = None
    ) -> Command[Any]:
        return await self._resume(self._box.in_loop, interrupts, timeout)

    async def _resume(
        self, api: Api, interrupts: Sequence[Interrupt], timeout: float | None
    ) -> Command[Any]:
        if not (ours := _ours(interrupts)):
            raise ValueError("None of these interrupts waits for a call.")
        await self._box.finish_all(api, list(ours.values()), timeout)
        # The tool asks the server, not this value. Another `interrupt` in the same node may be
        # handed it instead, and must not take it for a yes.
        return Command(resume=dict.fromkeys(ours, False))


def _ours(interrupts: Sequence[Interrupt]) -> dict[str, Waiting]:
    return {it.id: call for it in interrupts if (call := waiting_in(it.value))}


class _SkillTool(BaseTool):
    _box: Toolbox = PrivateAttr()
    _is_read: bool = PrivateAttr()

    @classmethod
    def of(cls, box: Toolbox, skill: Skill) -> BaseTool:
        tool = cls(name=skill.name, description=skill.description, args_schema=skill.parameters)
        tool._box, tool._is_read = box, skill.risk == "low"
        return tool

    def run(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        (context := copy_context()).run(_tool_call_id.set, tool_call_id or "")
        return context.run(super().run, *args, tool_call_id=tool_call_id, **kwargs)

    async def arun(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        token = _tool_call_id.set(tool_call_id or "")
        try:
            return await super().arun(*args, tool_call_id=tool_call_id, **kwargs)
        finally:
            _tool_call_id.reset(token)

    def _run(self, /, **arguments: Any) -> str:
        return complete(self._call(self._box.blocking, arguments))

    async def _arun(self, /, **arguments: Any) -> str:
        return await self._call(self._box.in_loop, arguments)

    async def _call(self, api: Api, arguments: dict[str, Any]) -> str:
        task_id, tool_call_id = _task_id(), _tool_call_id.get()
        # A node that reads twice by itself, with no tool call, wants a fresh answer.
        may_replay = task_id and (tool_call_id or not self._is_read)
        place = ("langgraph", task_id, tool_call_id) if may_replay else None
        call = ToolCall(self.name, arguments, place)
        result = await self._box.attempt(api, call)
        while result.is_open and place:
            interrupt(marked(result))  # returns once for each time that it was resumed too early
        return result.to_json()


def _task_id() -> str:
    """It derives from the checkpoint's random id, and stays when the task is resumed or retried.
    Empty outside a graph."""
    try:
        runtime = get_runtime()
    except (RuntimeError, KeyError):
        return ""
    return runtime.execution_info.task_id if runtime and runtime.execution_info else ""
