"""Linking a person to their chat account, and ending the link.

The proof goes both ways. The console shows a code, which the person sends to the bot. The bot
answers with a number, which they type into the same console session, under the name of the account
that sent the code. So a code that falls into other hands links nothing.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from accounts.models import Person
from accounts.people import lock_people
from accounts.signing_in import second_factor
from approvals.chat.models import Attempt, ChatApp, Copy, Link
from audit.actors import VISITOR, Actor
from audit.log import Trail
from audit.models import Erasure
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.sweeps import delete_unlocked

LASTS = timedelta(minutes=10)
MOST_WRONG_NUMBERS = 5
LONGEST_NAME = 100
CODE = re.compile(r"CS-[0-9A-F]{5}-[0-9A-F]{5}")


def lock_links() -> None:
    """The lock of people, so that no link is made just as its person's sessions end."""
    lock_people()


def live_attempts() -> QuerySet[Attempt]:
    attempts = Attempt.objects.select_related("app", "person")
    return attempts.filter(created_at__gt=timezone.now() - LASTS)


def prune() -> None:
    delete_unlocked(Attempt.objects.filter(created_at__lte=timezone.now() - LASTS))


def code_of(attempt: Attempt) -> str:
    digits = salted_hmac("chat code", attempt.id, algorithm="sha256").hexdigest().upper()
    return f"CS-{digits[:5]}-{digits[5:10]}"


def number_of(attempt: Attempt) -> str:
    digest = salted_hmac("chat number", f"{attempt.id} {attempt.account}", algorithm="sha256")
    return f"{int(digest.hexdigest(), 16) % 10**6:06d}"


def as_a_name(text: str) -> str:
    """Anyone chooses their own name in chat, so nothing in it is left unseen."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text[:LONGEST_NAME])


@transaction.atomic
def begin(app: ChatApp, person: Person, *, language: str, had_second_factor: bool) -> Attempt:
    """The caller has just had proof that this is the person."""
    lock_links()
    if not app.unless_changed().exists():
        raise Refused("conflict", _("The app was changed just now. Start again."))
    Attempt.objects.filter(app=app, person=person).delete()
    return Attempt.objects.create(
        app=app, person=person, language=language, had_second_factor=had_second_factor
    )


def attempt_named_in(text: str, app: ChatApp) -> Attempt | None:
    codes = CODE.findall(unicodedata.normalize("NFKC", text).upper())[:1]
    attempts = live_attempts().filter(app=app) if codes else ()
    return next((it for it in attempts if constant_time_compare(code_of(it), codes[0])), None)


def claim(app: ChatApp, attempt_id: str, account: str, name: str) -> str:
    """This account has sent the attempt's code. Returns the number to answer it with."""

    def note(attempt: Attempt) -> Refused | None:
        if not app.unless_changed().exists():
            return _is_over()
        if attempt.account not in ("", account):
            message = _("Two chat accounts sent this code, so it is void. Start again.")
            return _give_up(attempt, VISITOR, Refused("code_shared", message), also=account)
        attempt.account, attempt.account_name = account, as_a_name(name)
        if refusal := _taken(attempt):
            return _give_up(attempt, VISITOR, refusal)
        attempt.save()
        return None

    return number_of(_step(attempt_id, note))


def confirm(attempt_id: str, number: str, *, person: Person) -> None:
    def link(attempt: Attempt) -> Refused | None:
        if attempt.person != person or not attempt.account:
            return _is_over()
        if not constant_time_compare(number, number_of(attempt)):
            if attempt.wrong_numbers + 1 >= MOST_WRONG_NUMBERS:
                message = _("Too many wrong numbers. Start again.")
                return _give_up(attempt, person.actor, Refused("wrong_numbers", message))
            Attempt.objects.filter(pk=attempt.pk).update(wrong_numbers=F("wrong_numbers") + 1)
            return Refused("wrong_number", _("This is not the number that the bot sent."))
        if refusal := _taken(attempt):
            return _give_up(attempt, person.actor, refusal)
        _drop(Link.objects.filter(app=attempt.app, person=person), person.actor, "replaced")
        names = ("app", "person", "account", "account_name", "language", "had_second_factor")
        made = Link.objects.create(**{name: getattr(attempt, name) for name in names})
        Attempt.objects.filter(pk=attempt.pk).delete()
        _trail(made).record("person.chat_linked", actor=person.actor, **_account(made))
        return None

    _step(attempt_id, link)


@transaction.atomic
def disown(attempt: Attempt, *, actor: Actor) -> None:
    """The person gives up, or says that the account which sent their code is not theirs."""
    lock_links()
    if (stored := live_attempts().filter(pk=attempt.pk).first()) and stored.account:
        _give_up(stored, actor, Refused("disowned", _("They said that it is not their account.")))
    Attempt.objects.filter(pk=attempt.pk).delete()


def _step(attempt_id: str, take: Callable[[Attempt], Refused | None]) -> Attempt:
    """A refusal is raised only once what it changed has been committed."""
    with transaction.atomic():
        lock_links()
        if not (attempt := live_attempts().filter(pk=attempt_id).first()):
            raise _is_over()
        refusal = take(attempt)
    if refusal:
        raise refusal
    return attempt


def _is_over() -> Refused:
    return Refused("expired", _("This code is no longer valid. Start again."))


def _taken(attempt: Attempt) -> Refused | None:
    links = Link.objects.filter(app=attempt.app, account=attempt.account)
    message = _("This chat account is linked to another person, who must unlink it first.")
    return Refused("taken", message) if links.exclude(person=attempt.person).exists() else None


def _give_up(attempt: Attempt, actor: Actor, why: Refused, also: str = "") -> Refused:
    facts = {"code": why.code, "message": why.message, "other_account": also}
    _trail(attempt).record("person.chat_link_refused", actor=actor, **facts, **_account(attempt))
    Attempt.objects.filter(pk=attempt.pk).delete()
    return why


def objection_to(link: Link) -> str:
    """A role may have come to need a second factor since the link was made."""
    if second_factor.is_required(link.person) and not link.had_second_factor:
        return _("Your role now needs a second factor, so link your chat account again.")
    return ""


@transaction.atomic
def set_language(link: Link, language: str) -> None:
    Link.objects.filter(pk=link.pk).update(language=language)
    Copy.objects.filter(link=link, approval__state="pending").update(due_at=Now())


@transaction.atomic
def unlink(link: Link, *, actor: Actor, cause: str = "asked") -> None:
    lock_links()
    _drop(Link.objects.filter(pk=link.pk), actor, cause)


def drop_with_sessions(person: Person, actor: Actor) -> None:
    """Whoever had one of the person's sessions could have linked an account with it."""
    Attempt.objects.filter(person=person).delete()
    _drop(Link.objects.filter(person=person), actor, "sessions_ended")


def drop_all_of(app: ChatApp, *, actor: Actor) -> int:
    Attempt.objects.filter(app=app).delete()
    return _drop(Link.objects.filter(app=app), actor, "app_changed")


def erase_links(erasure: Erasure) -> int:
    if not erasure.person_id:
        return 0
    theirs = {"person": erasure.person_id, "created_at__lt": erasure.before}
    Attempt.objects.filter(**theirs).delete()
    return _drop(Link.objects.filter(**theirs), erasure.actor, "erased")


def _drop(links: QuerySet[Link], actor: Actor, cause: str) -> int:
    for link in (dropped := list(links.select_related("app", "person"))):
        trail, facts = _trail(link), _account(link)
        if cause == "erased":  # this event outlasts the erasure
            trail, facts = Trail(trail.subjects, {"service": link.app.service}), {}
        trail.record("person.chat_unlinked", actor=actor, unlinked_as=cause, **facts)
        Copy.objects.filter(link=link).update(due_at=Now())  # which then clears them
        link.delete()
    return len(dropped)


def _trail(row: Link | Attempt) -> Trail:
    trail = row.person.trail
    subjects = {**trail.subjects, "link": row.id if isinstance(row, Link) else None}
    return Trail(subjects, {**trail.labels, "service": row.app.service})


def _account(row: Link | Attempt) -> dict[str, str]:
    return {"account": row.account, "account_name": row.account_name}
