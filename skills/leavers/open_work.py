"""What a person has open, what their leaving does to it, and what an erasure still waits for.

It is worded for an administrator, who may read no call or run: so it names skills, agents and
reviewers, and never an argument, a summary or anybody's words.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.keys import connected_clients
from accounts.models import Person, without_access
from accounts.roles import Role
from approvals.eligibility import decidable_by, objection, reviewers, valid_votes
from approvals.lifecycle import unspent_votes_of
from approvals.models import Approval
from audit.erasure import unfinished_erasures
from audit.models import Erasure
from countersign.messages import joined
from skills.calls.access import may_settle
from skills.calls.changes import ChangeState, changes_inside
from skills.calls.erasure import family_of
from skills.calls.models import LOOKUPS, UNSETTLED, Call, Review, State
from skills.calls.standing import status as standing
from skills.catalog.models import StandingApproval
from skills.catalog.own_words import title_of
from skills.leavers.withdrawals import approvals_asked_by, calls_of, open_runs_of
from skills.runs.models import OPEN, Run

RECENTLY = timedelta(days=30)  # for which a workflow that was stopped part done is listed
MOST_NAMED = 5  # reviewers


@dataclass(frozen=True)
class Item:
    row: Call | Run | Approval
    kind: str
    title: str  # of its skill or agent
    note: str
    can_be_withdrawn: bool = False
    needs_a_reviewer: bool = False  # and there is none


class OpenWork:
    def __init__(self, person: Person) -> None:
        self.person, self._them = person, Person.objects.filter(pk=person.pk)

    @cached_property
    def to_withdraw(self) -> list[Item]:
        return [it for it in self._own if it.can_be_withdrawn]

    @cached_property
    def must_end(self) -> list[Item]:
        """Their own work that cannot be taken back."""
        return [it for it in self._own if not it.can_be_withdrawn]

    @cached_property
    def erasure(self) -> Erasure | None:
        """One that is not done yet, or else the latest."""
        theirs = Erasure.objects.filter(person_id=self.person.id).order_by("created_at")
        return (theirs & unfinished_erasures()).last() or theirs.last()

    @cached_property
    def of_others(self) -> list[Item]:
        """Other people's open work, which holds a vote or a comment that is to be erased."""
        erasures = unfinished_erasures().filter(person_id=self.person.id)
        if not (ids := {id for it in erasures for id in it.awaited}):
            return []
        runs = Run.objects.filter(pk__in=ids, state__in=OPEN, parent=None)
        calls = Call.objects.filter(pk__in=family_of(ids), state__in=UNSETTLED)
        publications = Approval.objects.filter(
            pk__in=ids, kind="publication", state=Approval.State.PENDING
        )
        own = {it.row.pk for it in self._own}
        items = self._items(calls.exclude(entrance__in=LOOKUPS), runs, publications, ends=False)
        return [it for it in items if it.row.pk not in own]

    @cached_property
    def part_done(self) -> list[Item]:
        """Their workflows that were stopped lately, with changes that stay."""
        stopped = calls_of(self._them).filter(
            flow__isnull=False, parent=None, state=State.FAILED, code="cancelled"
        )
        recent = stopped.filter(finished_at__gt=timezone.now() - RECENTLY).order_by("created_at")
        notes = ((it, _changes_that_stay(it)) for it in recent.select_related("version"))
        return [
            Item(it, _("Workflow"), title_of(it.definition), note) for it, note in notes if note
        ]

    @cached_property
    def consequences(self) -> list[str]:
        """What else ends, or is left short, without them."""
        person, now = self.person, timezone.now()
        votes = unspent_votes_of(person)
        keys = person.keys.filter(revoked_at=None).exclude(expires_at__lte=now)
        counts = {
            _("API keys that are revoked: %d."): keys.count() if person.has_access else 0,
            _("Connected clients that are revoked: %d."): (
                connected_clients().filter(requester=person).count()
            ),
            _("Votes that are dropped, which another reviewer must cast: %d."): (
                votes.filter(approval__state=Approval.State.PENDING).count()
            ),
            _("Calls that they approved and that will not be sent, unless asked for again: %d."): (
                votes.filter(approval__state=Approval.State.APPROVED).count()
            ),
            _("Approvals that are left with too few reviewers: %d."): self._left_short(),
            _("Changes to keep or undo, which pass to their skills' reviewers: %d."): (
                calls_of(self._them).filter(review=Review.OPEN).count()
            ),
        }
        said = [sentence % count for sentence, count in counts.items() if count]
        return [*said, *self._groups_with_no_reviewer(), *self._standing_approvals()]

    @cached_property
    def _own(self) -> list[Item]:
        calls = calls_of(self._them).filter(state__in=UNSETTLED)
        runs = open_runs_of(self._them).filter(parent=None)
        approvals = approvals_asked_by(self._them).filter(call=None)
        return self._items(calls, runs, approvals, ends=True)

    @cached_property
    def _reviewers(self) -> list[Person]:
        """Everyone who can still decide or settle, once this person cannot."""
        return list(reviewers().exclude(pk=self.person.pk).prefetch_related("groups"))

    def _items(
        self,
        calls: QuerySet[Call],
        runs: QuerySet[Run],
        approvals: QuerySet[Approval],
        *,
        ends: bool,
    ) -> list[Item]:
        """`ends` says whether this is work that their leaving withdraws."""
        items = [self._of_call(it, ends) for it in calls.select_related("version", "approval")]
        items += [_of_run(it, ends) for it in runs.select_related("agent")]
        items += [self._of_approval(it, ends) for it in approvals]
        return sorted(items, key=lambda it: it.row.created_at)

    def _of_call(self, call: Call, ends: bool) -> Item:
        title = title_of(call.definition)
        if call.state == State.UNKNOWN:
            names = _named(it for it in self._reviewers if may_settle(it, call))
            note = _("A reviewer must find out whether it was done, and settle it: %s.") % names
            note = note if names else _nobody_can_settle(call)
            return Item(call, _("Outcome unknown"), title, note, needs_a_reviewer=not names)
        if call.state == State.WAITING:
            assert call.approval
            note = _("Nothing will be sent.") if ends else self._who_decides(call.approval)
            if ends and call.was_taken_up:
                note = _(
                    "It came from a backup, so a reviewer must then settle whether it was done."
                )
            asks_them = call.approval.by_requester
            kind = _("Confirmation") if asks_them else _("Waiting for approval")
            return Item(call, kind, title, note, can_be_withdrawn=ends)
        if call.state == State.RUNNING and call.is_workflow:
            return _of_workflow(call, ends)
        kind = _("Ready to claim") if call.is_ready else call.get_state_display()
        if call.state == State.QUEUED and not call.was_taken_up and ends:
            return Item(call, kind, title, _("Nothing will be sent."), can_be_withdrawn=True)
        if call.is_for_its_caller:
            note = _("It ends when its agent reports, or at %s.") % _time(call.lease_until)
        else:
            note = _("It ends by itself, at the latest when its time runs out.")
        doubt = _("If its outcome is then unknown, a reviewer must settle it.")
        return Item(call, kind, title, joined(note, doubt if call.is_write else ""))

    def _of_approval(self, approval: Approval, ends: bool) -> Item:
        if approval.kind == "publication":
            kind, title = _("Request to publish"), title_of(approval.publication.definition)
            note = _("The draft stays, and another author can ask again.")
        else:
            kind, title = _("Confirmation"), title_of(approval.move.flow.call.definition)
            note = _("Nothing will be sent.")
        note = note if ends else self._who_decides(approval)
        return Item(approval, kind, title, note, can_be_withdrawn=ends)

    def _who_decides(self, approval: Approval) -> str:
        voted = {vote.person for vote in valid_votes(approval)}
        people = approval.requesters.all() if approval.by_requester else self._reviewers
        names = _named(it for it in people if it not in voted and not objection(it, approval))
        expiry = _("Undecided, it expires at %s.") % _time(approval.expires_at)
        return joined(names and _("It can be decided by: %s.") % names, expiry)

    def _left_short(self) -> int:
        pending = decidable_by(self.person).filter(state=Approval.State.PENDING, by_requester=False)
        others = pending.exclude(pk__in=approvals_asked_by(self._them))
        return sum(
            sum(not objection(it, approval) for it in self._reviewers) < approval.quorum
            for approval in others.prefetch_related("requesters")
        )

    def _groups_with_no_reviewer(self) -> Iterator[str]:
        if Role.REVIEWER not in self.person.roles:
            return
        covered = {name for it in self._reviewers for name in it.group_names}
        if not self._reviewers:
            yield _("No other active reviewer is left.")
        elif names := sorted(self.person.group_names - covered):
            yield _("No other active reviewer is in: %s.") % ", ".join(names)

    def _standing_approvals(self) -> Iterator[str]:
        given = StandingApproval.objects.filter(consents__given_by__contains=[self.person.id])
        over = (standing.State.REVOKED, standing.State.NOT_LIVE, standing.State.ENDED)
        sentence = _(
            "The standing approval %(name)s of %(skill)s, which they gave, does not apply while "
            "they are switched off. People are asked until it is given again."
        )
        for it in standing.statuses_of(given):
            if self.person.id in it.given.people and it.state not in over:
                yield sentence % {"name": it.row.name, "skill": title_of(it.version.definition)}


def unfinished_leavers() -> QuerySet[Person]:
    """People without access who have a call that has not ended, and anyone not fully erased yet."""
    # By the states that have an index, as most of their calls have long ended.
    is_open = Q(state=State.UNKNOWN) | Q(state__in=[State.QUEUED, State.RUNNING])
    requesters = calls_of(without_access()).filter(is_open).values("requester")
    erased = unfinished_erasures().values("person_id")
    return Person.objects.filter(Q(pk__in=requesters) | Q(pk__in=erased))


def _of_workflow(call: Call, ends: bool) -> Item:
    can_be_stopped = ends and not call.flow.stopped_by
    if can_be_stopped:
        note = _("It takes no further step, and undoes none.")
    elif call.flow.stopped_by:
        note = _("It has been stopped, and ends once its open steps have.")
    else:
        note = _("It ends with its last step, or when its requester stops it.")
    note = joined(note, _changes_that_stay(call) if ends else "")
    return Item(
        call, _("Workflow"), title_of(call.definition), note, can_be_withdrawn=can_be_stopped
    )


def _of_run(run: Run, ends: bool) -> Item:
    note = _("It will be cancelled. What it has changed stays.")
    note = note if ends else _("It ends by itself, or when its requester cancels it.")
    title = title_of(run.agent.definition if run.agent else None)
    return Item(run, _("Conversation with an agent"), title, note, can_be_withdrawn=ends)


def _changes_that_stay(workflow: Call) -> str:
    done = [it.call for it in changes_inside(workflow) if it.state == ChangeState.DONE]
    titles = dict.fromkeys(title_of(it.definition) for it in done)
    return _("These were done, and stay done: %s.") % ", ".join(titles) if done else ""


def _nobody_can_settle(call: Call) -> str:
    groups = call.approval.groups if call.approval else [*filter(None, [call.reviewers])]
    if groups:
        return _("Nobody can settle it. Add a reviewer to %s.") % " / ".join(groups)
    return _("Nobody can settle it. Add a reviewer.")


def _named(people: Iterable[Person]) -> str:
    names = [it.username for it in people]
    if (more := len(names) - MOST_NAMED) > 0:
        names[MOST_NAMED:] = [_("and %d more") % more]
    return ", ".join(names)


def _time(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}"
