"""MCP's tasks extension. A task is a call that did not end in its request, under the call's id."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, Protocol, TypeVar

from mcp import MCPError, Method, types
from mcp.server import CallNext, Extension, HandlerResult, MethodBinding, ServerRequestContext
from mcp.server.mcpserver import require_client_extension
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from countersign.messages import joined
from skills.calls import repeats
from skills.calls.mcp.handler import Handler
from skills.calls.mcp.tools import PREFIX, STATUS
from skills.calls.models import UNDER_WAY, Call, State
from skills.calls.results import Result, result_of

Context = ServerRequestContext[Any, Any]
Returned = TypeVar("Returned")

POLL_MS_FOR_PEOPLE, POLL_MS_FOR_BACKENDS = 3000, 500


class TaskParams(types.RequestParams):
    task_id: str


class Task(types.Result):
    result_type: Literal["task", "complete"] = "complete"
    task_id: str
    status: Literal["working", "completed", "cancelled"]
    status_message: str | None = None
    created_at: str
    last_updated_at: str
    ttl_ms: None  # a call is kept for good
    poll_interval_ms: int | None = None
    result: types.CallToolResult | None = None


GET = Method("tasks/get", TaskParams, Task, name_param="taskId")
UPDATE = Method("tasks/update", TaskParams, types.EmptyResult, name_param="taskId")
CANCEL = Method("tasks/cancel", TaskParams, types.EmptyResult, name_param="taskId")


class Host(Protocol):
    """What tasks need of the server that they extend."""

    def work(self, context: Context, job: Callable[[Handler], Returned]) -> Awaitable[Returned]: ...

    def tool_result(self, result: Result) -> types.CallToolResult: ...


class Tasks(Extension):
    identifier = "io.modelcontextprotocol/tasks"

    def __init__(self, host: Host) -> None:
        self._host = host

    def methods(self) -> Sequence[MethodBinding]:
        versions = frozenset(MODERN_PROTOCOL_VERSIONS)
        return [
            GET.server_binding(self._get, protocol_versions=versions),
            UPDATE.server_binding(self._update, protocol_versions=versions),
            CANCEL.server_binding(self._cancel, protocol_versions=versions),
        ]

    async def intercept_tool_call(
        self, params: types.CallToolRequestParams, ctx: Context, call_next: CallNext
    ) -> HandlerResult:
        answer = await call_next(ctx)
        assert isinstance(answer, types.CallToolResult)
        result = answer.structured_content
        if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return answer
        if result["status"] not in ("needs_confirmation", "running"):
            return answer
        # The plain answer is right for any client, so it stands if no task can be made.
        with suppress(MCPError):
            require_client_extension(ctx, self.identifier)
            task = await self._host.work(ctx, lambda it: _new(it, params.name, result["call_id"]))
            if task:
                return task.model_dump(by_alias=True, exclude_none=True) | {"ttlMs": None}
        return answer

    async def _get(self, context: Context, params: TaskParams) -> Task:
        require_client_extension(context, self.identifier)

        def look(handler: Handler) -> Task:
            call = handler.find(params.task_id)
            if call.state in UNDER_WAY:
                return _working(call)
            result = result_of(call)
            repeats.collect(call)
            if _was_cancelled(call, result):
                return _task(call, "cancelled", result.message)
            task = _task(call, "completed", result.message)
            task.result = self._host.tool_result(result)
            return task

        return await self._host.work(context, look)

    async def _update(self, context: Context, params: TaskParams) -> types.EmptyResult:
        """No task asks its client for input: the caller's own user is no second person."""
        require_client_extension(context, self.identifier)
        await self._host.work(context, lambda it: it.find(params.task_id))
        return types.EmptyResult()

    async def _cancel(self, context: Context, params: TaskParams) -> types.EmptyResult:
        require_client_extension(context, self.identifier)

        def cancel(handler: Handler) -> None:
            call = handler.cancel(params.task_id)
            # Its client need not look again. Any other result is left for it to find.
            if _was_cancelled(call, result_of(call)):
                repeats.collect(call)

        await self._host.work(context, cancel)
        return types.EmptyResult()


def _new(handler: Handler, tool: str, call_id: str) -> Task | None:
    if tool.startswith(PREFIX) and handler.own_tool(tool) is STATUS:
        return None  # it asks how things stand, and has been told
    if (call := handler.find(call_id)).is_for_its_caller:
        return None  # it would never end, as its client would wait instead of claiming it
    task = _working(call)  # even if it has just ended, as this holds no result
    task.result_type = "task"
    return task


def _working(call: Call) -> Task:
    result = result_of(call)
    task = _task(call, "working", joined(result.message, result.approval_url or ""))
    task.poll_interval_ms = POLL_MS_FOR_PEOPLE if call.waits_for else POLL_MS_FOR_BACKENDS
    return task


def _task(call: Call, status: Literal["working", "completed", "cancelled"], message: str) -> Task:
    return Task(
        task_id=call.id,
        status=status,
        status_message=str(message) or None,
        created_at=call.created_at.isoformat(),
        last_updated_at=(call.finished_at or call.sent_at or call.created_at).isoformat(),
        ttl_ms=None,
    )


def _was_cancelled(call: Call, result: Result) -> bool:
    """A cancelled task has no result, so it is only for a call that changed nothing."""
    changed_nothing = not result.is_part_done if call.is_workflow else not call.was_taken_up
    return call.state == State.FAILED and call.code == "cancelled" and changed_nothing
