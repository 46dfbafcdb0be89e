"""Governing a function that stays in this process: propose, wait, claim once, run, report."""

import functools
import inspect
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from types import MethodType
from typing import Any
from weakref import WeakKeyDictionary

from countersign_client import arguments, jsontext
from countersign_client.api import Api, deadline_in, log
from countersign_client.errors import (
    ApiError,
    Conflict,
    CountersignError,
    NothingDone,
    StillWaiting,
    Unreachable,
)
from countersign_client.results import Result
from countersign_client.transports import complete

Function = Callable[..., Any]

LONGEST_MESSAGE = 500

# Not an attribute of the wrapper, which `functools.wraps` would copy to any decorator around it.
_originals: WeakKeyDictionary[Function, tuple[str, Function]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Run:
    """What came of claiming a call and running its function."""

    call_id: str
    report_by: datetime
    outcome: dict[str, Any]
    value: Any = None
    error: Exception | None = None


@dataclass
class Governor:
    """The decorator."""

    blocking: Api
    in_loop: Api
    skill: str | None
    idempotency_key: Callable[[dict[str, Any]], str] | None
    on_waiting: Callable[[Result], object] | None
    timeout: float | None

    def wrap(self, function: Function) -> Function:
        arguments.check_nameable(function)
        skill = self.skill or function.__name__
        is_method = next(iter(inspect.signature(function).parameters), "") in ("self", "cls")

        async def govern(api: Api, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            target, rest = (
                (MethodType(function, args[0]), args[1:]) if is_method else (function, args)
            )
            return await self._govern(api, skill, target, arguments.by_name(target, rest, kwargs))

        @functools.wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            return complete(govern(self.blocking, args, kwargs))

        @functools.wraps(function)
        async def in_loop(*args: Any, **kwargs: Any) -> Any:
            return await govern(self.in_loop, args, kwargs)

        wrapper = in_loop if inspect.iscoroutinefunction(function) else blocking
        _originals[wrapper] = skill, function
        return wrapper

    async def _govern(self, api: Api, skill: str, function: Function, given: dict[str, Any]) -> Any:
        deadline = deadline_in(self.timeout)
        if not (contract := await api.skill(skill)).caller:  # the server would act in its place
            raise not_a_caller_skill(skill)
        key = self.idempotency_key(given) if self.idempotency_key else None
        required = contract.parameters.get("required", ())
        nulls = {name: None for name, it in given.items() if it is None and name not in required}
        sent = {name: it for name, it in given.items() if name not in nulls}
        result = await api.call(skill, sent, idempotency_key=key)
        if result.status == "needs_confirmation":
            log.info("%s waits for approval at %s", skill, result.approval_url)
            if self.on_waiting:
                await api.transport.run(functools.partial(self.on_waiting, result))
        ending = await run_when_ready(api, result, function, deadline, left_out=nulls)
        if isinstance(ending, Result):  # refused, or run by an earlier process
            data = ending.unwrap()
            with suppress(Exception):  # a reviewer who settles a call may give any data, or none
                data = arguments.as_type(data, arguments.hints_of(function).get("return"))
            return data
        try:
            if (result := await report(api, ending)).status != ending.outcome["outcome"]:
                log.warning("%s stands as %s. %s", result.call_id, result.status, result.message)
        except CountersignError as error:
            # Raising this would make a function that has run look like one that has not.
            log.error(
                "%s has run, and its outcome could not be reported. %s", ending.call_id, error
            )
        if ending.error:
            raise ending.error
        return ending.value


def original_of(governed: Function) -> tuple[str, Function]:
    """The skill of a governed function or bound method, and the code that it guards."""
    if not (found := _originals.get(getattr(governed, "__func__", governed))):
        raise TypeError(f"{governed!r} must have `governed` as its outermost decorator.")
    skill, function = found
    if isinstance(governed, MethodType):
        return skill, MethodType(function, governed.__self__)
    return skill, function


def not_a_caller_skill(skill: str) -> CountersignError:
    return CountersignError(f"To govern a function, {skill} needs the action `caller`.")


async def run_when_ready(
    api: Api, result: Result, function: Function, deadline: float, *, left_out: Iterable[str] = ()
) -> Run | Result:
    """Run the function if this process wins the claim. Otherwise give the call's last result.

    The parameters in `left_out` get None, unless the call has a value for them.
    """
    while result.is_open:
        if result.is_ready:
            try:
                claim = await api.claim(result.call_id)
            except (Conflict, Unreachable):
                # Another process has it, the last checks have stopped it, or the server is down.
                result = await api.wait(result.call_id, deadline)
            else:
                claim["arguments"] = dict.fromkeys(left_out) | claim["arguments"]
                return await _run(api, claim, function)
        if result.is_ready:  # and yet not to be had
            if (left := deadline - time.monotonic()) <= 0:
                raise StillWaiting(result.call_id)
            await api.transport.sleep(min(result.retry_after or 1, left))
        elif result.is_open:
            result = await api.wait(result.call_id, deadline)
    return result


async def _run(api: Api, claim: dict[str, Any], function: Function) -> Run:
    ran = functools.partial(Run, claim["call_id"], datetime.fromisoformat(claim["report_by"]))
    try:
        bound = arguments.bind(function, claim["arguments"])
    except Exception as error:
        # The error's text may quote a sensitive argument, so it stays in this process.
        unfit = NothingDone("The function does not take the arguments that were approved.")
        unfit.__cause__ = error
        return ran({"outcome": "failed", "message": str(unfit)}, error=unfit)
    try:
        value = await api.transport.run(bound)
    except NothingDone as error:
        message = str(error)[:LONGEST_MESSAGE]
        return ran({"outcome": "failed", "message": message, "code": error.code}, error=error)
    except Exception as error:
        error.add_note(f"The outcome of {claim['call_id']} is unknown. A reviewer settles it.")
        message = f"The function raised {type(error).__name__}."
        return ran({"outcome": "unknown", "message": message}, error=error)
    return ran({"outcome": "success", "data": value}, value)


async def report(api: Api, run: Run) -> Result:
    """Report the outcome, through an outage too. Data that cannot be sent does not hold it up."""
    within = (run.report_by - datetime.now(UTC)).total_seconds()
    without_data = {"outcome": run.outcome["outcome"]}
    try:
        jsontext.dumps(run.outcome)
    except Exception as error:
        log.warning("%s is reported without its data. %s", run.call_id, error)
        return await api.report(run.call_id, without_data, within=within)
    try:
        return await api.report(run.call_id, run.outcome, within=within)
    except ApiError as error:
        if error.status not in (400, 413):
            raise
        log.warning("%s is reported without its data. %s", run.call_id, error)
        return await api.report(run.call_id, without_data, within=within)
