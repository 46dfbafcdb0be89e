"""What a backend's reply proves. For a write, whatever proves nothing is `unknown`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from django.utils.text import Truncator

from countersign import jsontext
from countersign.messages import edited, joined
from countersign.messages import gettext as _
from countersign.outbound import Reply
from skills import expressions
from skills.calls import envelopes
from skills.calls.actions.attempts import SHORTEST_WAIT, Attempt
from skills.calls.actions.http.credentials import forget_token
from skills.calls.actions.http.echoes import Echoes
from skills.calls.actions.http.headers import (
    is_partial,
    kept_headers,
    next_link,
    paging_headers,
    remarks_on,
    without_pointers,
)
from skills.calls.actions.paging import of_page
from skills.calls.models import Call, State
from skills.calls.verdicts import Verdict, doubt, failure, of_data, unknown
from skills.catalog.models import Connection
from skills.catalog.own_words import as_message

# A gateway sends these when it gives up on a request that it has already passed on.
GAVE_UP = {408, 460, 499}
UNFINISHED = {202, 207}
EXPLAINING = ("message", "errmsg", "msg", "errordescription", "error", "detail", "errors")


def is_refusal(status: int | None) -> bool:
    """Whether the status proves that a request was not carried out."""
    return status is not None and 400 <= status < 500 and status not in GAVE_UP


@dataclass(frozen=True)
class Judge:
    """Of the replies to one call, over HTTP or MCP."""

    call: Call
    connection: Connection
    echoes: Echoes

    def attempt(self, reply: Reply, verdict: Verdict, *, may_pass: bool) -> Attempt:
        """The verdict with what the headers add, and whether to ask again."""
        headers = kept_headers(reply, self.echoes, self.call.mask.learning(verdict.data))
        logged = {
            "http_status": reply.status,
            **({"headers": headers} if headers else {}),
            "raw": self.echoes.hide_text(reply.text),
            "problem": reply.problem,
            "duration_ms": reply.duration_ms,
        }
        has_new_token = reply.status == 401 and forget_token(self.connection)
        retryable = verdict.state == State.FAILED and (may_pass or has_new_token)
        names_a_time = "Retry-After" in reply.headers
        is_invited_back = reply.status == 429 and names_a_time
        was_turned_away = (
            self.call.is_write and reply.was_sent and (has_new_token or is_invited_back)
        )
        # Only an MCP server answers before the call itself is sent.
        is_to_handshake = not reply.was_sent and (reply.status or 0) >= 400
        must_wait = may_pass and (names_a_time or is_to_handshake or reply.status == 429)
        return Attempt(
            replace(
                self._with_headers(verdict, reply, headers),
                retryable=retryable,
                retry_after=(reply.retry_after or SHORTEST_WAIT) if must_wait else None,
            ),
            [logged],
            retry_after=reply.retry_after if may_pass or has_new_token else None,
            was_turned_away=was_turned_away,
            was_stopped_early=is_to_handshake and retryable,
            is_bare_429=reply.status == 429 and not names_a_time,
        )

    def of_http(self, reply: Reply) -> Verdict:
        assert self.call.definition.action.http
        status, is_text = reply.status, self.call.definition.action.http.reply == "text"
        if status is None:
            return self.of_silence(reply)
        if not 200 <= status < 300:
            return self._of_error_status(status, reply)
        if is_text and not reply.problem:
            return self.of_answer(reply, {"text": reply.text}, [reply.text])
        try:
            data = reply.json()
        except ValueError:
            cause = _("The backend answered HTTP %(status)d, but %(why)s.")
            words = {"status": status, "why": reply.problem or _("its reply is not JSON")}
            code = "upstream_error" if reply.interrupted else "invalid_output"
            return doubt(self.call, code, cause % words)
        return self.of_answer(reply, data)

    def of_silence(self, reply: Reply) -> Verdict:
        words = {"name": self.connection.name, "why": reply.problem}
        if reply.was_sent:
            cause = _("No answer came from %(name)s: %(why)s.") % words
            return doubt(self.call, "upstream_error", cause)
        message = _("%(name)s could not be reached: %(why)s. Nothing was sent.") % words
        cause = _("%(name)s could not be reached: %(why)s.") % words
        return replace(failure("upstream_error", message), cause=cause)

    def of_answer(self, reply: Reply, data: Any, texts: Sequence[str] = ()) -> Verdict:
        """For a 2xx reply. `texts` came with `data`, and may hold an error envelope too."""
        call, shown = self.call, self.echoes.hide(data)
        # A condition must not read a secret, nor fail on a short one that was hidden by mistake.
        judged = self.echoes.hide_certain(data) if self.echoes.short else shown
        if call.is_write and reply.status in UNFINISHED:
            objection = self._unless_counted_as_done(reply, judged)
        elif condition := self._own_condition or self.connection.definition.success_when:
            objection = self._unless_it_holds(condition, reply, judged)
        else:
            objection = self.declared_error(judged) or self._of_envelope([judged, *_parsed(texts)])
        if objection:
            return replace(objection, data=shown)
        if self._is_paged:
            headers, link = paging_headers(reply, self.echoes), next_link(reply, self.echoes)
            return of_page(call, shown, headers, link)
        http = call.definition.action.http
        has_body = not (http and http.method == "HEAD") and reply.status not in UNFINISHED
        is_whole_read = has_body and not (call.is_write or is_partial(reply, shown))
        return of_data(call, shown, is_lookup=is_whole_read)

    def declared_error(self, data: Any) -> Verdict | None:
        skill = self.call.definition
        code = jsontext.as_text(data.get("code")) if isinstance(data, dict) else None
        if not code or code not in skill.errors:
            return None
        return failure(code, as_message(skill.errors[code], skill))

    def shortened(self, text: str, data: Any = None) -> str:
        # Masked before it is cut, as half of a sensitive value would no longer be recognised.
        masked = self.call.mask.learning(data).hide_text(self.echoes.hide_text(text))
        return jsontext.storable(edited(masked, lambda it: Truncator(it).chars(300)))

    @property
    def _is_paged(self) -> bool:
        return bool(self.call.definition.next_page) and not self.call.is_write

    @property
    def _own_condition(self) -> str:
        assert self.call.definition.action.remote
        return self.call.definition.action.remote.success_when

    def _holds(self, condition: str, reply: Reply, data: Any) -> bool:
        names = {"args": self.call.arguments, "result": data, "status": reply.status}
        return expressions.surely_holds(condition, names)

    def _of_error_status(self, status: int, reply: Reply) -> Verdict:
        data: Any = {}
        with suppress(ValueError):
            data = self.echoes.hide(reply.json())
        cause = _("The backend answered HTTP %d.") % status + self.quoted(data)
        if self.call.is_write and not is_refusal(status):
            return replace(unknown(cause), data=data)
        return replace(self.declared_error(data) or failure("upstream_error", cause), data=data)

    def _unless_counted_as_done(self, reply: Reply, data: Any) -> Verdict | None:
        """Nothing makes it a failure: the work may yet be done, or be done in part."""
        with suppress(expressions.ExpressionError):
            if self._own_condition and self._holds(self._own_condition, reply, data):
                return None
        return unknown(_unfinished(reply) + self.quoted(data))

    def _unless_it_holds(self, condition: str, reply: Reply, data: Any) -> Verdict | None:
        try:
            if self._holds(condition, reply, data):
                return None
            message = _("The backend answered, but did not succeed.") + self.quoted(data)
            objection = failure("business_failure", message)
        except expressions.ExpressionError as error:
            cause = (
                _("The reply could not be checked for success, because %s.")
                if self._own_condition
                else _("The connection's success_when could not be checked, because %s.")
            ) % self.shortened(str(error), data)
            objection = doubt(self.call, "invalid_output", cause + self.quoted(data))
        return self.declared_error(data) or objection

    def _of_envelope(self, bodies: list[Any]) -> Verdict | None:
        is_error = envelopes.may_be_error if self.call.is_write else envelopes.is_error
        for body in filter(is_error, bodies):
            cause = _("The backend answered, but its reply reports an error.") + self.quoted(body)
            return doubt(self.call, "business_failure", cause)
        return None

    def quoted(self, data: Any) -> str:
        shown = self.call.mask.learning(data).hide(self.echoes.hide(data))
        fields = dict(envelopes.fields_of(shown))
        said = map(fields.get, EXPLAINING)
        if not (words := next((it for it in said if it and it is not True), None)):
            return ""
        return " " + _("It said: %s") % Truncator(jsontext.as_text(words)).chars(300)

    def _with_headers(self, verdict: Verdict, reply: Reply, headers: dict[str, str]) -> Verdict:
        if verdict.state != State.SUCCEEDED:
            remarks = remarks_on(headers, is_partial=False, is_plain_read=False)
            return replace(verdict, message=joined(verdict.message, *remarks))
        is_unfinished = reply.status in UNFINISHED
        remarks = [verdict.usage_notes, _unfinished(reply) if is_unfinished else ""]
        has_more = verdict.has_more if self._is_paged else is_partial(reply, verdict.data)
        remarks += remarks_on(
            without_pointers(headers) if self._is_paged else headers,
            is_partial=has_more,
            is_plain_read=not (self.call.is_write or is_unfinished or reply.status == 201),
        )
        return replace(verdict, usage_notes=joined(*remarks), has_more=has_more)


def _unfinished(reply: Reply) -> str:
    if reply.status == 202:
        return _("The backend accepted the request (HTTP 202), and may still be working on it.")
    return _("The backend answered for each part of the request separately (HTTP 207).")


def _parsed(texts: Sequence[str]) -> Iterator[Any]:
    for text in texts:
        with suppress(ValueError):
            yield jsontext.loads(text)
