"""Skills as tools for Pydantic AI. Needs the extra `pydantic-ai`.

A call that has to wait is deferred, so the run ends with `DeferredToolRequests`.
"""

from collections.abc import Iterable
from typing import Any

from pydantic_ai import (
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelResponse,
    RunContext,
    Tool,
)

from countersign_client import jsontext
from countersign_client.api import Api
from countersign_client.client import BaseClient
from countersign_client.functions import Function
from countersign_client.results import Skill, Waiting
from countersign_client.toolbox import Toolbox, ToolCall, marked, parsed, waiting_in
from countersign_client.transports import complete


class CountersignTools(list[Tool[Any]]):
    """A key's skills, to pass as the `tools` of an `Agent` that may give `DeferredToolRequests`."""

    def __init__(
        self,
        client: BaseClient,
        *,
        functions: Iterable[Function] = (),
        only: Iterable[str] | None = None,
    ) -> None:
        self._box = Toolbox(client, functions, only)
        super().__init__(map(self._tool, self._box.skills))

    def waiting(self, requests: DeferredToolRequests) -> list[Waiting]:
        """The calls that a run has paused for."""
        return list(_ours(requests).values())

    async def resume(
        self, requests: DeferredToolRequests, *, timeout: float | None = None
    ) -> DeferredToolResults:
        """Wait for the calls' ends, and give the next run's `deferred_tool_results`. Other
        tools' requests are left for you to add."""
        return await self._resume(self._box.in_loop, requests, timeout)

    def resume_sync(
        self, requests: DeferredToolRequests, *, timeout: float | None = None
    ) -> DeferredToolResults:
        return complete(self._resume(self._box.blocking, requests, timeout))

    async def _resume(
        self, api: Api, requests: DeferredToolRequests, timeout: float | None
    ) -> DeferredToolResults:
        ours = _ours(requests)
        ended = await self._box.finish_all(api, list(ours.values()), timeout)
        return requests.build_results(
            calls={name: ended[call.call_id].to_json() for name, call in ours.items()}
        )

    def _tool(self, skill: Skill) -> Tool[Any]:
        async def invoke(context: RunContext[Any], /, **arguments: Any) -> str:
            call = _tool_call(skill.name, arguments, context)
            if (result := await self._box.attempt(self._box.in_loop, call)).is_open:
                raise CallDeferred(marked(result))
            return result.to_json()

        return Tool.from_schema(
            invoke, skill.name, skill.description, skill.parameters, takes_ctx=True, strict=False
        )


def _ours(requests: DeferredToolRequests) -> dict[str, Waiting]:
    ids = (it.tool_call_id for it in requests.calls)
    return {it: call for it in ids if (call := waiting_in(requests.metadata.get(it)))}


def _tool_call(skill: str, arguments: dict[str, Any], context: RunContext[Any]) -> ToolCall:
    """A tool call belongs to the model's reply, which keeps its run and its time when stored."""
    reply = next((it for it in reversed(context.messages) if isinstance(it, ModelResponse)), None)
    for part in reply.tool_calls if reply else ():
        if reply and part.tool_call_id == context.tool_call_id:
            place = (reply.run_id or "", reply.timestamp.isoformat(), part.tool_call_id)
            exact = parsed(part.args) if isinstance(part.args, str) else arguments
            # The model's own digits, unless a hook has changed the arguments since.
            is_same = exact is not arguments and jsontext.with_floats(exact) == arguments
            return ToolCall(skill, exact if is_same else arguments, ("pydantic-ai", *place))
    return ToolCall(skill, arguments, None)
