"""Checking a row of the ledger against what the proven events of its call say.

Rows come from tables that are not sealed, so this is what shows that nobody has edited those.
An event whose payload is erased or withheld still proves who did what kind of thing, and when.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from audit.masking import MASK
from audit.proof.checkpoints import Altered
from countersign import jsontext
from countersign.messages import gettext as _
from skills.ledger.models import Stands
from skills.ledger.totals import Part, part_of
from skills.ledger.values import sum_at

# A call is dated as it arrives, and its first event once it has its locks.
LEEWAY = timedelta(minutes=2)
CUT = re.compile(r"(.*)… \[cut: \d+ characters in all\]", re.S)
NAMES = ("skill", "version", "agent", "requester")
KEPT = {
    *(*NAMES, "actor", "arguments", "code", "decision", "entrance", "given_by", "mode"),
    *("outcome", "quorum", "standing"),
}
STATUSES = {
    "refused": "failed",
    "succeeded": "success",
    "failed": "failed",
    "unknown": "unknown",
    "tried": "failed",
}
ENDS = (*(f"call.{it}" for it in STATUSES), "call.settled")
ENDINGS_OF_CODES = {"rejected": "rejected", "expired": "expired", "cancelled": "withdrawn"}
TURNS = ("opened", "reopened", "approved", "rejected", "expired", "cancelled")


@dataclass(frozen=True, slots=True)
class Proven:
    position: int
    header: dict[str, Any]
    facts: dict[str, Any]  # none if its payload is erased or withheld

    @property
    def type(self) -> str:
        return str(self.header["type"])

    @property
    def actor(self) -> str:
        return str(self.header["actor"])

    def subject(self, kind: str) -> str | None:
        found: str | None = self.header["subjects"].get(kind)
        return found


class Stories:
    """The events of a pack, by call."""

    def __init__(self) -> None:
        self._events: dict[str, list[Proven]] = {}
        self._children: dict[str, set[str]] = {}

    def add(self, event: Proven) -> None:
        """Only what rows are checked by is kept, as a reply may be large."""
        id = event.subject("call") or ""
        events = self._events.setdefault(id, [])
        facts = {name: it for name, it in event.facts.items() if name in KEPT}
        if events and "arguments" in facts:
            earlier = events[-1].facts.get("arguments")
            facts["arguments"] = earlier if earlier == facts["arguments"] else facts["arguments"]
        events.append(replace(event, facts=facts))
        if parent := event.subject("parent"):
            self._children.setdefault(parent, set()).add(id)

    def check(self, row: dict[str, Any], summed: str) -> bool:
        """Whether all of the row is proven. Raises Altered if an event says otherwise."""
        return _Check(row, self).run(summed)

    def of(self, id: str) -> list[Proven]:
        return sorted(self._events.get(id, []), key=lambda it: it.position)

    def below(self, id: str) -> Iterator[str]:
        for child in self._children.get(id, ()):
            yield from (child, *self.below(child))

    def relatives(self, id: str) -> set[str]:
        root = id
        while (events := self._events.get(root)) and (parent := events[0].subject("parent")):
            root = parent
        return {it for it in (root, *self.below(root)) if it != id and it in self._events}


class _Check:
    def __init__(self, row: dict[str, Any], stories: Stories) -> None:
        self.row, self.stories, self.id = row, stories, row["call_id"]
        self.events = stories.of(self.id)
        self.is_whole = True

    def run(self, summed: str) -> bool:
        firsts = [it.type for it in self.events[:1]]
        self.need("call_id", firsts in (["call.accepted"], ["call.refused"]))
        self.check_who_and_when()
        self.check_arguments()
        self.check_approvers()
        self.check_outcome()
        if summed:
            self.check_part(summed)
        return self.is_whole

    def need(self, name: str, holds: bool) -> None:
        if not holds:
            message = _("The row of %(call)s does not match its events in “%(name)s”.")
            raise Altered(message % {"call": self.id, "name": name})

    def same(self, name: str, said: Any) -> None:
        self.need(name, self.row[name] == said)

    def typed(self, *types: str) -> list[Proven]:
        return [it for it in self.events if it.type in types]

    def is_readable(self, event: Proven) -> bool:
        self.is_whole &= bool(event.facts)
        return bool(event.facts)

    def is_by(self, event: Proven, username: str | None) -> bool:
        is_named = not self.is_readable(event) or event.facts["actor"]["name"] == username
        return is_named and event.actor == str(self.row["people"].get(username, "system"))

    def check_who_and_when(self) -> None:
        row, first = self.row, self.events[0]
        self.need("time", _is_between(row["time"], first, first))
        if (
            first.subject("parent") or row["entrance"] != "fact"
        ):  # it is read before its call exists
            self.same("parent_id", first.subject("parent"))
        # Erasure finds the person of an old refusal that named them only in its message.
        if first.subject("requester") or not row["erased"]:
            self.need(
                "requester", row["people"].get(row["requester"]) == first.subject("requester")
            )
        self.need("erased", not (row["erased"] and (first.facts or row["arguments"])))
        if self.is_readable(first):
            for name in (*NAMES, "entrance", "mode"):
                self.same(name, first.facts.get(name, row[name]))
        if row["sent_at"]:  # which the first releases did not keep
            self.need("sent_at", _is_between(row["sent_at"], first, self.events[-1]))

    def check_arguments(self) -> None:
        row, edits = self.row, self.typed("call.edited")
        before = row["edit"]["before"] if row["edit"] else {}
        asked = row["arguments"]
        if before:
            asked = {name: it for name, it in (asked | before).items() if it is not None}
        steps = [it for id in self.stories.below(self.id) for it in self.stories.of(id)]
        if before and not edits:  # a workflow's follow the edits that were made to its steps
            edits, final = [it for it in steps if it.type == "call.edited"], asked
            self.check_followed(before, steps)
        else:
            final = row["arguments"]
        editors = row["edit"]["by"] if row["edit"] else []
        self.need("edit", all(any(self.is_by(it, name) for it in edits) for name in editors))
        own = self.typed("call.edited")
        self.need("edit", all(any(self.is_by(it, name) for name in editors) for it in own))
        if row["erased"]:
            return
        if own and self.is_readable(self.events[0]):
            logged = _without_nulls(self.events[0].facts["arguments"])
            self.need("edit", _agrees(_without_nulls(asked), logged))
        since = own[-1].position if own else 0
        told = [it for it in self.events if it.position >= since and it.type.startswith("call.")]
        said = [_without_nulls(it.facts["arguments"]) for it in told if "arguments" in it.facts]
        final = _without_nulls(final)
        self.need("arguments", all(_agrees(final, it) for it in said))
        self.is_whole &= final in said

    def check_followed(self, before: dict[str, Any], steps: list[Proven]) -> None:
        """A value that the workflow worked out from an edited one is in no event."""
        sent = [it for step in steps for it in jsontext.leaves(step.facts.get("arguments"))]
        now = [it for name in before for it in jsontext.leaves(self.row["arguments"].get(name))]
        self.is_whole &= all(it in sent for it in now)

    def check_approvers(self) -> None:
        names, accounted = self.row["approvers"], set[str]()
        rejections = []
        for approval in {it.subject("approval") for it in self.typed("approval.opened")}:
            events = [it for it in self.events if it.subject("approval") == approval]
            turn = [it for it in events if it.type.removeprefix("approval.") in TURNS][-1]
            if turn.type == "approval.approved":
                accounted |= self.voters_among(names, events)
            rejections += [turn] if turn.type == "approval.rejected" else []
        self.need("approvers", accounted == set(names))
        if name := self.row["rejected_by"]:
            self.need("rejected_by", any(self.is_by(it, name) for it in rejections))
        covers = self.typed("call.covered", "call.sent_back")
        cover = covers[-1] if covers and covers[-1].type == "call.covered" else None
        self.need("standing", bool(cover) == bool(self.row["standing"]))
        if cover and self.is_readable(cover):
            given = self.row["standing"]
            said = cover.facts["standing"], sorted(cover.facts["given_by"])
            self.need("standing", said == (given["name"], sorted(given["given_by"])))

    def voters_among(self, names: list[str], events: list[Proven]) -> set[str]:
        """Those who voted for what was approved in the end. They must be enough for it."""
        edited = max((it.position for it in events if it.type == "approval.edited"), default=0)
        votes = [it for it in events if it.type == "approval.voted" and it.position > edited]
        ayes = [it for it in votes if it.facts.get("decision", "approve") == "approve"]
        people = self.row["people"]
        voters = {
            name
            for name in names
            if any(people.get(name) == it.actor and self.is_by(it, name) for it in ayes)
        }
        terms = ("approval.opened", "approval.edited", "approval.reopened")
        asked = [it for it in events if it.type in terms][-1]
        # A vote that has yet to be acted on is dropped when its voter is switched off.
        if self.row["status"] == "success" and self.is_readable(asked):
            self.need("approvers", len(voters) >= asked.facts["quorum"])
        return voters

    def check_outcome(self) -> None:
        row, ends = self.row, self.typed(*ENDS)
        undoings = self.typed("call.undone", "call.redone")
        is_undone = bool(undoings) and undoings[-1].type == "call.undone"
        self.check_settling(ends)
        if not ends:
            self.need("status", row["status"] in ("running", "needs_confirmation"))
            self.same("ending", "under_way")
            self.need("change", row["change"] in ("not_done", "unknown"))
            return
        last = ends[-1]
        state = last.type.removeprefix("call.")
        if state == "settled":
            claimed = "succeeded" if row["status"] == "success" else "failed"
            state = last.facts["outcome"] if self.is_readable(last) else claimed
        if state == "tried" and row["mode"] == "evaluation":
            self.same("status", "success")
        else:
            self.same("status", STATUSES[state])
        if state != "tried" and self.is_readable(last):
            code = last.facts["code"]
            self.need(
                "code", row["code"] == code or (code, row["code"]) == ("not_done", "overturned")
            )
        endings = [state]
        if state == "failed":
            endings += ["stopped", ENDINGS_OF_CODES.get(row["code"], state)]
        self.need("ending", row["ending"] in (["undone"] if is_undone else endings))
        self.check_change(state, is_undone=is_undone)

    def check_settling(self, ends: list[Proven]) -> None:
        if ends and ends[-1].type == "call.settled":
            self.need("settled_by", self.is_by(ends[-1], self.row["settled_by"] or ""))
        else:
            self.same("settled_by", None)
        types = [it.type for it in ends]
        is_reopened = "call.unknown" in types[1:] and {"call.settled", "call.failed"} & {
            *types[:-1]
        }
        self.need("overturned", bool(is_reopened) or not self.row["overturned"])

    def check_change(self, state: str, *, is_undone: bool) -> None:
        row = self.row
        if row["part_done"]:
            self.need("part_done", state == "failed" and any(self.stories.below(self.id)))
        plain = {"succeeded": "undone" if is_undone else "done", "unknown": "unknown"}
        if row["change"] == plain.get(state, "unknown" if row["part_done"] else "not_done"):
            return
        # Only an undo, of this call or of a relative, puts a success in doubt.
        firsts = (self.stories.of(it)[0] for it in self.stories.relatives(self.id))
        has_an_undo = any(it.facts.get("entrance", "undo") == "undo" for it in firsts)
        is_in_doubt = state == "succeeded" and row["change"] in ("unknown", "undone")
        self.need("change", is_in_doubt and has_an_undo)

    def check_part(self, path: str) -> None:
        row, said = self.row, self.row["in_total"]
        is_repeated = said["part"] == Part.REPEATED
        is_lost = row["erased"] and row["change"] == "done"
        number = sum_at(path, row["arguments"])
        stands = Stands.ERASED if is_lost else Stands[row["change"].upper()]
        part = part_of(stands, is_repeated=is_repeated, has_a_number=number is not None)
        self.need("in_total", said["part"] == part)
        self.need("in_total", said["number"] == number or part == Part.NOT_DONE)
        has_relatives = row["entrance"] == "fact" or bool(self.stories.relatives(self.id))
        self.need("in_total", has_relatives or not is_repeated)


def _is_between(time: str, first: Proven, last: Proven) -> bool:
    start, end = (datetime.fromisoformat(it.header["time"]) for it in (first, last))
    return start - LEEWAY <= datetime.fromisoformat(time) <= end + LEEWAY


def _without_nulls(arguments: Any) -> Any:
    if not isinstance(arguments, dict):
        return arguments
    return {name: it for name, it in arguments.items() if it is not None}


def _agrees(value: Any, logged: Any) -> bool:
    """Whether an event says this, as far as it has not masked or cut it."""
    if isinstance(logged, str):
        return _could_be(value, logged)
    if isinstance(value, dict) and isinstance(logged, dict):
        unclear = [it for it in logged if it not in value]
        is_alike = len(value) == len(logged) and all(MASK in it or CUT.match(it) for it in unclear)
        return is_alike and all(_agrees(value[it], logged[it]) for it in logged if it in value)
    if isinstance(value, list) and isinstance(logged, list):
        return len(value) == len(logged) and all(map(_agrees, value, logged))
    return bool(value == logged) and isinstance(value, bool) == isinstance(logged, bool)


def _could_be(value: Any, logged: str) -> bool:
    if logged in (value, MASK):
        return True
    if cut := CUT.fullmatch(logged):
        text = value if isinstance(value, str) else jsontext.dumps(value)
        return text.startswith(cut[1].partition(MASK)[0].rstrip('"•'))
    if not (isinstance(value, str) and MASK in logged):
        return False
    first, *between, last = logged.split(MASK)
    at = len(first)
    for piece in between:
        if (at := value.find(piece, at)) < 0:
            return False
        at += len(piece)
    return value.startswith(first) and value[at:].endswith(last)
