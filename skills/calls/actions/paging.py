"""Handing on a read's next page, as one argument for another call of the same skill.

No address from a reply or a caller is ever followed. The next call is built from the skill's own
path and meets every check, like the first.

A cursor may carry the whole query inside it, and a backend then ignores the arguments that the
rules looked at. So one that is text is signed, and accepted only beside the same other arguments.
"""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

from django.utils.crypto import constant_time_compare, salted_hmac

from audit.masking import MASK
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills import expressions
from skills.calls.envelopes import fields_of
from skills.calls.models import Call, State
from skills.calls.verdicts import Verdict, failure, of_data
from skills.catalog.definitions.actions import LINK, NEXT_PAGE, NextPage

SEPARATOR = "~"  # between a cursor and its signature
SIGNATURE_LENGTH = 20
LONGEST_CURSOR = 8000


class _Unclear(Exception):
    """A reply does not say whether it is the last page, or which comes next."""


def check_cursor(call: Call) -> None:
    given = (name := call.definition.cursor) and call.arguments.get(name)
    if given and not constant_time_compare(given, _signed(call, given.rpartition(SEPARATOR)[0])):
        message = _(
            "The argument %s must be exactly as next_page gave it, and the others must stay the "
            "same. Leave it out to get the first page."
        )
        raise Refused("invalid_arguments", message % name)


def arguments_to_send(call: Call) -> dict[str, Any]:
    """With the cursor as the backend gave it. An empty one asks for the first page."""
    arguments: dict[str, Any] = call.arguments_for_action
    if not (name := call.definition.cursor) or name not in arguments:
        return arguments
    cursor = arguments[name].rpartition(SEPARATOR)[0]
    return arguments | {name: cursor} if cursor else _without(name, arguments)


def of_page(call: Call, data: Any, headers: dict[str, str], link: str) -> Verdict:
    """The verdict on a good reply, whose secrets are hidden. `link` is from its Link header."""
    terms = call.definition.next_page
    assert terms
    page = data if isinstance(data, dict) else {"items": data}
    try:
        value = _next_value(call, terms, data, headers, link)
    except (_Unclear, expressions.ExpressionError) as error:
        why = call.mask.learning(data).hide_text(str(error))
        message = _("The next page could not be worked out, because %s.") % why
        return replace(failure("invalid_output", message), data=page)
    page = _without(NEXT_PAGE, page)
    verdict = of_data(call, page, is_lookup=value is None)
    if verdict.state != State.SUCCEEDED:
        return verdict
    if value is None:
        return replace(verdict, data={NEXT_PAGE: None} | page)
    given = {terms.parameter: _signed(call, value) if call.definition.cursor else value}
    advice = _("For the next page, call this again with the same arguments and those in next_page.")
    notes = joined(verdict.usage_notes, advice)
    # It goes first, as a model is shown only the start of a long result.
    return replace(verdict, data={NEXT_PAGE: given} | page, usage_notes=notes, has_more=True)


def _next_value(call: Call, terms: NextPage, data: Any, headers: dict[str, str], link: str) -> Any:
    """None on the last page."""
    sent = arguments_to_send(call)
    names = {"args": sent, "result": data, "headers": headers}
    if terms.address == LINK:
        found: Any = link
    elif not _is_absent(terms.expression, names):
        found = expressions.evaluate(terms.expression, names)
    elif link or ("hasmore", True) in fields_of(data):
        raise _Unclear(_("the reply says that there is more, but has no %s") % terms.expression)
    else:
        return None
    if found is None or found is False or found == "":
        return None
    value = _typed(call, _in_address(call, terms, found) if terms.address else found)
    # Some backends mark the end by giving the same cursor again.
    return None if value == sent.get(terms.parameter) else value


def _is_absent(expression: str, names: dict[str, Any]) -> bool:
    """Whether it is a plain path to a field that is not there, as often on a last page."""
    value: Any = names
    for key in expressions.path_of(expressions.tree_of(expression)):
        if value is None or (isinstance(value, dict) and key not in value):
            return True
        if not isinstance(value, dict):
            break
        value = value[key]
    return False


def _in_address(call: Call, terms: NextPage, address: Any) -> str:
    http = call.definition.action.http
    name = http.sent_in_query_as(terms.parameter, call.definition.inputs) if http else None
    name, query = name or terms.parameter, str(address).partition("#")[0].partition("?")[2]
    values = parse_qs(query).get(name, []) if isinstance(address, str) else []
    if len(values) != 1 or "\ufffd" in values[0]:
        raise _Unclear(_("its next address has no single value for %s") % name)
    return values[0]


def _typed(call: Call, value: Any) -> str | int:
    text = jsontext.as_text(value)
    if not (isinstance(value, str) or jsontext.is_number(value)) or len(text) > LONGEST_CURSOR:
        raise _Unclear(_("its cursor is neither a number nor short text"))
    if MASK in text:
        raise _Unclear(_("its cursor holds the connection's secret"))
    if call.definition.cursor:
        return text
    if not (whole := re.fullmatch(r"(-?[0-9]{1,40})(\.0+)?", text)):
        raise _Unclear(_("its next page is not a whole number"))
    return int(whole[1])


def _signed(call: Call, cursor: str) -> str:
    skill, remote = call.definition, call.definition.action.remote
    assert remote
    assert remote.next_page
    source = [skill.name, remote.connection, remote.operation, remote.next_page.as_data()]
    bound = jsontext.canonical([*source, _without(skill.cursor, call.arguments), cursor])
    signature = salted_hmac(NEXT_PAGE, jsontext.storable(bound), algorithm="sha256").hexdigest()
    return cursor + SEPARATOR + signature[:SIGNATURE_LENGTH]


def _without(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {key: it for key, it in fields.items() if key != name}
