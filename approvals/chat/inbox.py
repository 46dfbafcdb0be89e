"""What people do in chat: a click on a card, or a message to the bot. Both come acknowledged."""

import time
from contextlib import suppress
from typing import cast

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext

from approvals.chat import cards, links
from approvals.chat.models import ChatApp, Copy, Link
from approvals.chat.services import Bot, Button, Click, Line, Message, Said
from approvals.handlers import handler_of, trail_of
from approvals.models import Approval, Vote
from approvals.votes import LONGEST_COMMENT, Ballot, Via, decide
from audit.actors import VISITOR
from countersign import jsontext
from countersign.errors import Refused, TooSoon
from countersign.ids import new_id
from countersign.messages import gettext as _
from countersign.messages import in_english, joined
from countersign.pools import aside

TRIES = 3  # of an answer, which is of no use much later
LONGEST_PAUSE = 30


def handle(app: ChatApp, bot: Bot, received: Click | Said) -> None:
    if not app.unless_changed().exists():
        return  # this connection may be to an app that is no longer ours
    account = jsontext.storable(received.account)
    link = Link.objects.select_related("person").filter(app=app, account=account).first()
    with translation.override(link.language if link else settings.INSTANCE_LANGUAGE):
        if isinstance(received, Said):
            _answer(bot, account, _reply_to(received, app, bot))
            return
        try:
            _vote(app, link, received)
        except Refused as refusal:
            said = joined(_("Your click decided nothing."), refusal.message)
            _answer(bot, account, cards.plain(said))


def _vote(app: ChatApp, link: Link | None, click: Click) -> None:
    copy_id, _dot, basis = jsontext.storable(click.ticket).partition(".")
    if not (copy := app.copies.filter(pk=copy_id).first()):
        raise Refused("not_found", _("This card is no longer in use. Open the console."))
    comment = jsontext.storable(click.reason).strip()[:LONGEST_COMMENT]
    try:
        try:
            approval = _check(copy, link, click, basis, comment)
        except Refused as refusal:
            _log(refusal, app, copy, link, click)
            raise
        assert link
        ballot = Ballot(click.decision, approval.digest, cast(Via, app.service), comment)
        decide(approval.id, ballot, person=link.person)
    finally:
        app.copies.filter(approval=copy.approval_id).update(due_at=Now())


def _check(copy: Copy, link: Link | None, click: Click, basis: str, comment: str) -> Approval:
    """What only chat must ask. Returns the approval as the clicked card showed it."""
    if not link or link.pk != copy.link_id or click.message != copy.message:
        message = _("This card was not sent to you here, or your account is no longer linked.")
        raise Refused("forwarded", message)
    view = _open_view(copy, link)
    if click.decision == Vote.Decision.APPROVE:
        # A card may have lain in the chat for hours, where the console would fetch its facts anew.
        with in_english():
            handler_of(view.approval).refresh_facts(view.approval)
        view = _open_view(copy, Link.objects.filter(pk=link.pk).first())
    if basis != view.basis:
        message = _("The call or its facts changed after this card was drawn. Look at it again.")
        raise Refused("stale_digest", message)
    if click.decision == Vote.Decision.APPROVE and view.why_not_approve:
        raise Refused("forbidden", view.why_not_approve)
    if click.decision == Vote.Decision.REJECT and not comment:
        raise Refused("invalid", _("Say why, so that the agent does not just ask again."))
    return view.approval


def _open_view(copy: Copy, link: Link | None) -> cards.View:
    if not link:
        raise Refused("forbidden", _("Your account is no longer linked."))
    view = cards.View(copy, link, Approval.objects.get(pk=copy.approval_id))
    if not view.approval.is_pending:
        raise Refused("closed", _("It is no longer waiting."))
    if view.why_not_here:
        raise Refused("forbidden", view.why_not_here)
    return view


@transaction.atomic
def _log(refusal: Refused, app: ChatApp, copy: Copy, link: Link | None, click: Click) -> None:
    from_a_stranger = {} if link else {"account": links.as_a_name(click.account)}
    trail_of(Approval.objects.get(pk=copy.approval_id)).record(
        "approval.refused",
        actor=link.person.actor if link else VISITOR,
        code=refusal.code,
        message=refusal.message,
        ballot={"decision": click.decision, "via": app.service},
        **from_a_stranger,
    )


def _reply_to(said: Said, app: ChatApp, bot: Bot) -> Message:
    if not (attempt := links.attempt_named_in(said.text, app)):
        hint = gettext("To link your account, get a new code in the console and send it here.")
        button = Button(gettext("Open in the console"), url=settings.PUBLIC_URL + reverse("chat"))
        return Message("Countersign", [Line(hint)], [button])
    name = ""
    with suppress(Refused), aside():  # the app may lack the scope
        name = bot.name_of(said.account)
    with translation.override(attempt.language):
        try:
            number = links.claim(app, attempt.id, jsontext.storable(said.account), name)
        except Refused as refusal:
            return cards.plain(refusal.message)
        words = gettext(
            "To link this chat account to %s, type this number into the console page that showed "
            "you the code. Give it to nobody. If someone sent you the code, stop here."
        )
        lines = [
            Line(words % cards.visible(attempt.person.username)),
            Line(number, style="heading"),
        ]
        return Message("Countersign", lines)


def _answer(bot: Bot, account: str, message: Message) -> None:
    once = new_id("msg")
    with aside():
        for _try in range(TRIES):
            try:
                bot.post(account, message, once=once)
            except Refused as refusal:
                time.sleep(
                    min(refusal.seconds, LONGEST_PAUSE) if isinstance(refusal, TooSoon) else 1
                )
            else:
                return
