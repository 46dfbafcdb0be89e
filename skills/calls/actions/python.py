"""The `python` action: a function that an installed package registers."""

import logging
import threading
import traceback
from concurrent import futures
from contextvars import copy_context
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from django.db import connections

from audit.masking import Mask
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.pools import aside
from skills.calls import envelopes, verdicts
from skills.calls.actions.attempts import Attempt, MaySend, SendOnce, withheld
from skills.calls.models import Call
from skills.calls.verdicts import Verdict
from skills.catalog import plugins
from skills.catalog.references import Destination
from skills.plugin import Failure, Function

logger = logging.getLogger(__name__)


def request(call: Call, destination: Destination) -> dict[str, Any]:
    return {"function": destination.name, "arguments": call.arguments_for_action}


def prepare(call: Call, destination: Destination) -> SendOnce:
    plugin = plugins.find(destination.name)
    assert plugin, "the gate refuses a call whose plugin is missing"
    run = partial(_run, call, plugin.function)
    if destination.name in plugins.BUILT_IN:  # they have limits of their own
        return run
    return partial(_run_in_time, call, destination, run)


def _run_in_time(call: Call, destination: Destination, run: SendOnce, may_send: MaySend) -> Attempt:
    """A thread cannot be stopped, so one that is overdue is left to run."""
    ending: futures.Future[Attempt] = futures.Future()

    def run_alone() -> None:
        try:
            attempt = run(may_send)
        except BaseException as error:
            attempt = _crashed(call, error)
        connections.close_all()
        ending.set_result(attempt)

    name = f"plugin {destination.name}"
    threading.Thread(target=copy_context().run, args=[run_alone], name=name, daemon=True).start()
    with aside():
        if futures.wait([ending], destination.timeout).done:
            return ending.result()
    words = {"name": destination.name, "seconds": destination.timeout}
    cause = _("The python action %(name)s did not end within %(seconds)g seconds.") % words
    logger.warning("%s", cause)
    verdict = verdicts.doubt(call, "upstream_error", cause)
    return Attempt(verdict, [{"problem": "time limit"}], overdue=ending)


def _run(call: Call, function: Function, may_send: MaySend) -> Attempt:
    arguments = jsontext.with_fractions(call.arguments_for_action, _plainest)
    if not may_send():
        return withheld()
    try:
        result = function(arguments, call.id)
    except Failure as failure:
        return Attempt(_declared(call, failure))
    except (Exception, SystemExit) as error:
        return _crashed(call, error)
    # A built-in action reports its own attempt, with what it asked of a model.
    return result if isinstance(result, Attempt) else Attempt(_judge(call, result))


def _plainest(number: float | Decimal) -> jsontext.Number:
    """A `float`, which any Python code can use, unless that would change the number's digits."""
    exact: Decimal = jsontext.exact(number)
    if exact.copy_abs() >= 2**53 and exact == exact.to_integral_value():
        return int(exact)
    return rounded if Decimal(repr(rounded := float(exact))) == exact else exact


def _declared(call: Call, failure: Failure) -> Verdict:
    code = str(failure.code)
    code = code if code in call.definition.errors else "business_failure"
    return verdicts.failure(code, call.mask.hide_text(str(failure)))


def _crashed(call: Call, error: BaseException) -> Attempt:
    # Its words may hold the package's own secrets, so only the server's log gets them.
    # No erasure reaches that log, so it gets no argument at all.
    mask = (call.mask | Mask(frozenset(call.arguments))).learning(call.arguments)
    trace = mask.hide_text("".join(traceback.format_exception(error)))
    logger.error("The python action of %s raised an error\n%s", call.id, trace)
    cause = _("The python action %s stopped with an error. The server's log says why.")
    verdict = verdicts.doubt(call, "upstream_error", cause % call.definition.action.python)
    return Attempt(verdict, [{"problem": type(error).__name__}])


def _judge(call: Call, result: Any) -> Verdict:
    try:
        data = jsontext.loads(jsontext.dumps({} if result is None else result))
    except (TypeError, ValueError, RecursionError):
        cause = _("The python action %s returned something other than JSON data.")
        return verdicts.doubt(call, "invalid_output", cause % call.definition.action.python)
    if call.is_write and envelopes.may_be_error(data):
        cause = _("The python action %s returned an error instead of raising Failure.")
        return replace(verdicts.unknown(cause % call.definition.action.python), data=data)
    return verdicts.of_data(call, data, is_lookup=not call.is_write)
