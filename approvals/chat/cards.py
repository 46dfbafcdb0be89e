"""What a chat message says about an approval, and what may be decided from it.

A chat service keeps what it is sent, so every sensitive value is masked, and a card that nobody
needs to decide from any more shrinks to its summary and outcome.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from approvals.cards import Card, PolicyFindings, Row
from approvals.chat.links import objection_to
from approvals.chat.models import Copy, Link
from approvals.chat.services import Button, Line, Message
from approvals.eligibility import objection, valid_votes, votes_on
from approvals.handlers import handler_of, trail_of
from approvals.models import Approval, Notification, Occasion, ReviewerQuestion, Vote
from approvals.notifications.texts import link_to
from approvals.questions import thread_of
from approvals.topics import title_of
from audit.masking import MASK, Mask
from countersign import jsontext
from countersign.messages import gettext, in_english, is_english, retold

# Well within Slack's limits and Feishu's 30 KB and 200 elements, and about what a phone can show.
MOST_BYTES, MOST_LINES = 8000, 70
LONGEST_REMARK = 300
MOST_VOTES = 20
# A masked value may be approved unseen only if it is known not to be the model's.
VOUCHED_FOR = ("requester", "backend", "default")


def announcement(notification: Notification) -> Message:
    """It holds nobody's words, as a message whose answer was lost can never be changed again."""
    title = _("Countersign: %s") % notification.get_occasion_display()
    topic = notification.details.get("topic")
    kind = "agent" if notification.about_kind == "budget" else "skill"
    return Message(
        title,
        [Line(visible(retold(title_of(topic, kind))))] if topic else [],
        [Button(_("Open in the console"), url=link_to(notification))],
        tone="wait",
    )


def cleared(approval: Approval) -> Message:
    said = Line(_("This card has been cleared."), style="small")
    return Message("Countersign", [said], [_open(approval)])


def plain(text: str) -> Message:
    return Message("Countersign", [Line(visible(retold(text)))])


def visible(text: str) -> str:
    """On one line, so that a value cannot pose as the next row, and with nothing unseen."""
    return "".join(
        it if it.isprintable() or unicodedata.category(it) == "Zs" else f"\\u{ord(it):04x}"
        for it in text.replace("\n", " ⏎ ")
    )


@dataclass
class View:
    """An approval as one copy shows it now. Use it in the language of the copy's link."""

    copy: Copy
    link: Link
    approval: Approval

    @cached_property
    def why_not_here(self) -> str:
        """Why this person decides nothing from this copy, whatever the card says."""
        approval, person = self.approval, self.link.person
        if reason := objection(person, approval) or objection_to(self.link):
            return reason
        if any(it.person == person and not it.dropped for it in votes_on(approval.id)):
            return gettext("You have voted on this already.")
        if approval.kind == "publication":
            return gettext("A request to publish is decided only in the console.")
        if handler_of(approval).demands_console(approval):
            return gettext("This skill is decided only in the console.")
        if self.copy.refusals or not _fits(self._card_lines):
            return gettext("This card cannot be shown whole here, so decide it in the console.")
        return ""

    @cached_property
    def why_not_approve(self) -> str:
        arguments = handler_of(self.approval).details(self.approval)["arguments"] or {}
        card, mask = self.card, self._mask
        is_unseen = _numbers_in(mask.hide(arguments)) < _numbers_in(arguments) or any(
            not _is_vouched_for(row) for row in card.rows if _is_masked(row, mask)
        )
        message = gettext("A value that you must check is masked here, so approve in the console.")
        return message if is_unseen else ""

    @cached_property
    def card(self) -> Card:
        """In English, as it is logged."""
        with in_english():
            return handler_of(self.approval).card(self.approval, self.link.person)

    @cached_property
    def basis(self) -> str:
        """Changes with whatever should make a reviewer look again."""
        card, policy = self.card, self.card.policy or PolicyFindings()
        values = [[it.label, it.value] for it in (*card.facts, *policy.values)]
        others = sorted([it.reference, it.outcome.tone] for it in card.precedents)
        answers = [[it.id, it.relayed, it.answer] for it in self._thread if it.is_answered]
        said = [self.approval.digest, values, others, card.obstacle, policy.sent_back, *answers]
        return salted_hmac("chat card", jsontext.dumps(said), algorithm="sha256").hexdigest()[:24]

    @property
    def can_decide(self) -> bool:
        return self.approval.is_pending and not self.why_not_here

    def message(self) -> Message:
        approval = self.approval
        if not approval.is_pending:
            return self._closed()
        title = _("Countersign: %s") % Occasion(self.copy.occasion).label
        if self.why_not_here:
            lines = [self._summary(), self._line(self.why_not_here), *self._progress()]
            return Message(title, lines, [_open(approval)], tone="wait")
        lines, buttons = [*self._card_lines, *self._progress()], []
        if self.why_not_approve:
            lines.append(self._warning(self.why_not_approve))
        else:
            buttons.append(Button(_("Approve"), Vote.Decision.APPROVE))
        buttons.append(Button(_("Reject"), Vote.Decision.REJECT))
        if handler_of(approval).can_edit:
            edit = settings.PUBLIC_URL + reverse("edit_approval", args=[approval.id])
            buttons.append(Button(_("Edit in the console"), url=edit))
        return Message(
            title,
            lines,
            [*buttons, _open(approval)],
            tone="wait",
            ticket=f"{self.copy.id}.{self.basis}",
            reason_label=_("Reason (needed to reject)"),
        )

    def _closed(self) -> Message:
        approval = self.approval
        outcome, lines = handler_of(approval).outcome(approval), [self._summary(), *self._votes()]
        if approval.state == Approval.State.APPROVED:
            lines.append(self._line(outcome.label, _("Outcome")))
            if outcome.tone in ("bad", "warn") and outcome.detail:
                lines.append(Line(self._remark(outcome.detail), style="quote"))
        title = _("Countersign: %s") % approval.get_state_display()
        return Message(title, lines, [_open(approval)], tone=outcome.tone)

    def _votes(self) -> Iterator[Line]:
        approval = self.approval
        votes = [it for it in votes_on(approval.id) if not it.dropped]
        for vote in (valid_votes(approval) if approval.is_pending else votes)[-MOST_VOTES:]:
            yield self._line(str(vote.person), vote.get_decision_display())
            if vote.comment and vote.decision == Vote.Decision.REJECT:
                yield Line(self._remark(vote.comment), style="quote")

    def _progress(self) -> Iterator[Line]:
        yield from self._votes()
        if self.approval.quorum > 1:
            yield self._line(str(self.approval.quorum), _("Approvers needed"))
        yield Line(_("Deadline: %s") % _time(self.approval.expires_at), style="small")
        if self.copy.on_behalf_of:
            yield Line(_("On behalf of %s (away)") % visible(self.copy.on_behalf_of), style="small")

    @cached_property
    def _card_lines(self) -> list[Line]:
        handler = handler_of(self.approval)
        card = self.card if is_english() else handler.card(self.approval, self.link.person)
        policy = card.policy or PolicyFindings()
        warnings = [card.obstacle, policy.sent_back, *policy.warnings]
        return [
            self._summary(),
            *(self._warning(it) for it in warnings if it),
            *self._precedents(card),
            *([self._line(card.part_of, _("Workflow"))] if card.part_of else []),
            _heading(_("Exactly what is sent") if card.destination else _("What it is about")),
            *(line for row in card.rows for line in self._row(row)),
            Line(_("Can be undone") if card.can_be_undone else _("Cannot be undone")),
            self._small(" · ".join(filter(None, [card.title, card.source, card.destination]))),
            *self._policy(policy),
            *self._facts(card),
            *self._requester(card),
            *self._questions(),
        ]

    def _precedents(self, card: Card) -> Iterator[Line]:
        if card.precedents:
            yield self._warning(_("Other calls affect the same thing:"))
        for it in card.precedents:
            yield self._line(f"{retold(it.summary)} · {_time(it.time)}", it.outcome.label)

    def _policy(self, policy: PolicyFindings) -> Iterator[Line]:
        said = [it for it in (policy.tier, *policy.not_covered) if it]
        if policy.values or policy.rules or said:
            yield _heading(_("What the policy found"), policy.read_at)
        yield from (line for row in policy.values for line in self._row(row))
        yield from map(self._line, said)
        yield from (self._small(f"✓ {retold(rule)}") for rule in policy.rules)

    def _facts(self, card: Card) -> Iterator[Line]:
        if card.facts_time:
            yield _heading(_("Facts from the backend"), card.facts_time)
        if card.facts_problem:
            yield self._warning(_("They could not be fetched.") + " " + retold(card.facts_problem))
        yield from (line for row in card.facts for line in self._row(row))

    def _requester(self, card: Card) -> Iterator[Line]:
        names = {"person": card.requester, "agent": card.agent}
        if not card.agent:
            asked = _("Asked by %(person)s")
        elif card.requester:
            asked = _("Asked by %(person)s, through %(agent)s")
        else:
            asked = _("Asked by the agent %(agent)s, for nobody named")
        yield _heading(self._safe(asked % names))
        if card.words:
            if card.words_are_hearsay:
                yield self._small(_("Their words, as the agent reports them:"))
            yield Line(self._safe(card.logged_words or card.words), style="quote")
        if card.note:
            yield self._small(_("The agent wrote this. Nobody has checked it."))
            yield Line(self._safe(card.note), style="quote")

    @cached_property
    def _thread(self) -> list[ReviewerQuestion]:
        return list(thread_of(self.approval))

    def _questions(self) -> Iterator[Line]:
        def said(who: str, text: str) -> list[Line]:
            text = self._mask.learning([text]).hide_text(text or _("Erased"))
            return [self._line(who), Line(self._safe(text), style="quote")]

        for it in self._thread:
            yield from said(_("%(name)s asks") % {"name": it.asker}, it.text)
            if it.relayed_at:
                who = _("The agent %(name)s passed this along") % {"name": it.agent}
                yield from said(who + " · " + _("Unverified"), it.relayed)
            if it.answered_at:
                yield from said(_("%(name)s answers") % {"name": it.requester}, it.answer)
            if not it.is_answered:
                yield self._small(_("No answer yet."))

    def _row(self, row: Row) -> Iterator[Line]:
        if row.nested and row.nested.lines and not row.is_sensitive:
            kept = [it for it in row.nested.lines if not it.is_removed]
            for it in kept:
                yield self._line(_in_words(it.cells), f"{row.label} {it.number}")
            if not kept:
                yield self._line(row.value, row.label)
        else:
            line = self._line(_value_of(row), row.label)
            yield replace(line, style="quote") if row.is_free_text else line
        if row.was is not None:
            yield self._small(_("Before: %s") % (MASK if row.is_sensitive else row.was))
        if row.unsent:
            yield self._small(row.unsent)
        if row.origin_label:
            origin = f"↳ {retold(row.origin_label)}"
            yield self._warning(origin) if row.is_suspect else self._small(origin)

    def _summary(self) -> Line:
        return _heading(self._safe(self.approval.summary))

    def _line(self, text: str, label: str = "") -> Line:
        return Line(self._safe(text), label and self._safe(label) + pgettext("colon", ": "))

    def _warning(self, text: str) -> Line:
        return Line(f"⚠ {self._safe(text)}", style="warning")

    def _small(self, text: str) -> Line:
        return Line(self._safe(text), style="small")

    def _remark(self, text: str) -> str:
        return Truncator(self._safe(text)).chars(LONGEST_REMARK)

    def _safe(self, text: str) -> str:
        """All text that is not our own passes through here."""
        return visible(self._mask.hide_text(retold(text))) or "—"  # Slack refuses empty text

    @cached_property
    def _mask(self) -> Mask:
        if self.approval.is_pending and self.approval.kind != "publication":
            self.card  # noqa: B018 - judging the call may find more to hide
        return trail_of(self.approval).mask


def _value_of(row: Row) -> str:
    if row.is_sensitive:
        return MASK
    return f"({_in_words(row.nested.fields)})" if row.nested and row.nested.fields else row.value


def _in_words(cells: list[Row]) -> str:
    return " · ".join(f"{'⚠ ' * it.is_suspect}{it.label} {_value_of(it)}" for it in cells)


def _is_masked(row: Row, mask: Mask) -> bool:
    return row.is_sensitive or mask.hide_text(row.value) != row.value


def _is_vouched_for(row: Row) -> bool:
    return row.origin in VOUCHED_FOR and not (row.is_suspect or row.is_unverified)


def _numbers_in(value: object) -> int:
    """An amount is what decides, whoever gave it."""
    return sum(map(jsontext.is_number, jsontext.leaves(value)))


def _fits(lines: list[Line]) -> bool:
    size = sum(len((it.label + it.text).encode()) for it in lines)
    return size <= MOST_BYTES and len(lines) <= MOST_LINES


def _heading(text: str, time: datetime | None = None) -> Line:
    return Line(f"{text} · {_time(time)}" if time else text, style="heading")


def _time(time: datetime) -> str:
    return f"{timezone.localtime(time, timezone.get_default_timezone()):%Y-%m-%d %H:%M %Z}"


def _open(approval: Approval) -> Button:
    return Button(_("Open in the console"), url=settings.PUBLIC_URL + approval.get_absolute_url())
