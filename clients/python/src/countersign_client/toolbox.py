"""What the frameworks' tools share: choosing skills, finding a replayed call, and finishing it."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from countersign_client import jsontext
from countersign_client.api import Api, deadline_in, log
from countersign_client.client import BaseClient
from countersign_client.errors import ApiError, CountersignError, NothingDone, StillWaiting
from countersign_client.functions import (
    Function,
    not_a_caller_skill,
    original_of,
    report,
    run_when_ready,
)
from countersign_client.results import Result, Skill, Waiting
from countersign_client.transports import complete

MARK = "countersign"  # names our part of what a framework stores with a pause
PAUSE_AFTER_SECONDS = 30  # for a call that is being carried out, rather than waiting for a person
TURN_SECONDS = 2


class Toolbox:
    def __init__(
        self, client: BaseClient, functions: Iterable[Function], only: Iterable[str] | None
    ) -> None:
        self.blocking, self.in_loop = client._blocking, client._in_loop
        self.functions = dict(map(original_of, functions))
        self.skills = complete(self._choose(None if only is None else set(only)))

    async def _choose(self, only: set[str] | None) -> list[Skill]:
        """Paused skills are included, or a run that waits for one could not be resumed."""
        granted = {it.name: it for it in await self.blocking.skills()}
        if missing := sorted({*(only or ()), *self.functions} - granted.keys()):
            raise CountersignError(f"This key has no skill named {', '.join(missing)}.")
        for name in self.functions:
            if not granted[name].caller:
                raise not_a_caller_skill(name)
        for_models = {it["name"]: it for it in await self.blocking.tool_definitions()}
        chosen = []
        for name, skill in granted.items():
            if skill.caller and name not in self.functions:
                if only and name in only:
                    raise CountersignError(f"{name} needs its governed function in `functions`.")
            elif only is None or name in only or name in self.functions:
                shown = for_models.get(name, vars(skill))
                schema = jsontext.with_floats(shown["parameters"])
                chosen.append(replace(skill, description=shown["description"], parameters=schema))
        return chosen

    async def propose(self, api: Api, call: "ToolCall") -> Result:
        """Make the call, or find it if this tool call has been here before."""
        try:
            key = call.idempotency_key()
        except ValueError as error:  # NaN, which Python's own parser lets through
            return _unreadable(call, str(error))
        try:
            result = await api.call(
                call.skill, call.arguments, idempotency_key=key, is_own_key=True
            )
        except ApiError as error:
            if error.status not in (400, 413):
                raise
            return _unreadable(call, error.message)
        if result.code == "idempotency_mismatch":
            # The model must not read "failed" about a call that may have been carried out.
            raise CountersignError(
                f"This call of {call.skill} was first made for another person, or with other "
                "words. Resume it inside the same `acting_for`."
            )
        return result

    async def attempt(self, api: Api, call: "ToolCall") -> Result:
        """Take a tool call as far as it goes without a person. If it is still open, pause."""
        result = await self.propose(api, call)
        if result.status != "running":
            return result
        try:
            return await self.finish(api, result, deadline_in(PAUSE_AFTER_SECONDS))
        except StillWaiting:
            return result

    async def finish(self, api: Api, result: Result, deadline: float) -> Result:
        """Wait for a call's end, and run its function if it has one."""
        if not (function := self.functions.get(result.skill)):
            result = await api.wait(result.call_id, deadline) if result.is_open else result
            if result.is_ready:
                raise CountersignError(
                    f"{result.skill} needs its governed function in `functions`."
                )
            return result
        ending = await run_when_ready(api, result, function, deadline)
        if isinstance(ending, Result):
            return ending
        if (error := ending.error) and (error.__cause__ or not isinstance(error, NothingDone)):
            log.error("%s raised in %s.", result.skill, result.call_id, exc_info=error)
        return await report(api, ending)

    async def finish_all(
        self, api: Api, calls: Sequence[Waiting], timeout: float | None
    ) -> dict[str, Result]:
        """Each call's last result, by its id."""
        deadline = deadline_in(timeout)
        left, ended = {it.call_id: it.skill for it in calls}, {}
        while left:
            for call_id in list(left):
                # A function that is approved must not expire behind a call that is not.
                takes_turns = any(left[it] in self.functions for it in left if it != call_id)
                until = min(deadline, deadline_in(TURN_SECONDS)) if takes_turns else deadline
                with suppress(StillWaiting):
                    ended[call_id] = await self.finish(api, await api.wait(call_id, until), until)
                    del left[call_id]
            if left and time.monotonic() >= deadline:
                raise StillWaiting(next(iter(left)))
        return ended


@dataclass(frozen=True)
class ToolCall:
    skill: str
    arguments: Any
    # The same whenever the framework replays this tool call, and for no other. A model's own id
    # is not enough, as some leave it empty or count from 0 in every reply. None if nothing is.
    place: tuple[str, ...] | None

    def idempotency_key(self) -> str | None:
        text = jsontext.dumps([self.place, self.skill, self.arguments], sort_keys=True)
        return f"tool-{hashlib.sha256(text.encode()).hexdigest()}" if self.place else None


def parsed(text: str | None) -> Any:
    """A model's arguments. Text that is not JSON goes to the gate as it is, to be refused."""
    try:
        return jsontext.loads((text or "").strip() or "{}")
    except (ValueError, ArithmeticError):
        return text


def marked(result: Result) -> dict[str, Any]:
    return {MARK: dict(vars(Waiting.of(result)))}


def waiting_in(stored: Any) -> Waiting | None:
    """The call that `marked` described, unless this pause is somebody else's."""
    return Waiting(**stored[MARK]) if isinstance(stored, dict) and MARK in stored else None


def _unreadable(call: ToolCall, why: str) -> Result:
    return Result("failed", "invalid_arguments", why, call_id="", skill=call.skill)
