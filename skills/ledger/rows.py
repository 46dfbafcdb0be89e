"""A call as the ledger has it: masked, with who approved it and whether it stands.

The index, the pages and the exports are all made from these. A call is read with its family (its
steps, undos and lookups, and what it is one of), as each of those can change the others' rows.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F

from approvals.models import Approval, Vote
from audit.masking import Mask
from countersign.sql import execute
from skills.calls import endings
from skills.calls.actions.workflow import Sent
from skills.calls.changes import MAY_STAND, ChangeState, changes_inside, load_changes, state_of
from skills.calls.models import Call, Entrance, State
from skills.calls.results import status_and_code
from skills.calls.sent import sent_by
from skills.catalog.snapshot import Snapshot, current_snapshot
from skills.ledger.models import Stands
from skills.ledger.values import by_path
from skills.workflows.models import Move

# OFFSET 0 keeps each step a look-up by index, however small the table was when it was planned.
FAMILIES = """
    WITH RECURSIVE above AS (
        SELECT it.* FROM unnest($1::text[]) given (id), LATERAL (
            SELECT id, parent_id FROM calls_call WHERE id = given.id OFFSET 0
        ) it
        UNION SELECT it.* FROM above, LATERAL (
            SELECT id, parent_id FROM calls_call WHERE id = above.parent_id OFFSET 0
        ) it
    ), below AS (
        SELECT id FROM above WHERE parent_id IS NULL
        UNION ALL SELECT it.* FROM below, LATERAL (
            SELECT id FROM calls_call WHERE parent_id = below.id OFFSET 0
        ) it
    )
    SELECT id FROM below
"""
COLUMNS = (
    *endings.COLUMNS,
    *("created_at", "sent_at", "finished_at", "agent", "requester", "entrance", "mode", "parent"),
    *("skill_name", "skill", "version", "draft", "arguments", "unedited", "logged_arguments"),
    *("hidden", "hidden_names", "is_write", "approval", "standing", "message", "closed_by"),
    *("is_erased", "was_restored", "was_overturned", "not_done_after", "run_id"),
)
STANDS = {state: Stands[state.name] for state in ChangeState}


@dataclass(eq=False)
class Row:
    call: Call
    mask: Mask
    arguments: Any  # as they were sent, masked
    in_doubt: frozenset[str]  # those of a workflow that a step's edit has left unknown, and None
    status: str
    code: str
    ending: endings.Ending
    change: ChangeState
    is_part_done: bool
    requester: str
    standing: str  # the name of the standing approval that covered it
    approvers: list[str] = field(default_factory=list)
    # The paths that a relative repeats, each with whether that relative is of the same skill.
    repeats: dict[str, bool] = field(default_factory=dict)
    family: list["Row"] = field(default_factory=list, repr=False)  # with itself, if it has any

    @property
    def stands(self) -> Stands:
        is_lost = self.change == ChangeState.DONE and self.call.is_erased
        return Stands.ERASED if is_lost else STANDS[self.change]

    @property
    def agent(self) -> str:
        return self.call.agent.name if self.call.agent else ""


def rows_of(ids: Collection[str]) -> dict[str, Row]:
    """By id: the rows of these calls, and of all their relatives."""
    calls, snapshot = _read_families(ids)
    families: dict[str, list[Call]] = {}
    for call in calls.values():
        families.setdefault([call, *_above(call)][-1].id, []).append(call)
    load_changes(it for family in families.values() if len(family) > 1 for it in family)
    own = _own_masks(calls.values(), snapshot)
    rows = {it.call.id: it for family in families.values() for it in _family_rows(family, own)}
    for id, username in _counted_votes(calls.values()):
        if username not in rows[id].approvers:
            rows[id].approvers.append(username)
    return rows


def _read_families(ids: Collection[str]) -> tuple[dict[str, Call], Snapshot]:
    found = Call.objects.filter(pk__in=[id for (id,) in execute(FAMILIES, list(ids))])
    names = {"requester_name": F("requester__username"), "standing_name": F("standing__name")}
    calls = {it.id: it for it in found.only(*COLUMNS).annotate(**names).order_by("created_at")}
    if any(it.parent_id and it.parent_id not in calls for it in calls.values()):
        return _read_families(ids)  # a fact's read was given its parent between the two statements
    snapshot = current_snapshot()  # after the calls, so that it has all their versions
    for call in calls.values():
        if call.parent_id:
            call.parent = calls[call.parent_id]
        if call.agent_id:
            call.agent = snapshot.rows[call.agent_id]
        if call.version_id:
            call.version = snapshot.versions[call.version_id]
    return calls, snapshot


def _above(call: Call) -> Iterator[Call]:
    while call.parent_id and call.parent:
        yield (call := call.parent)


def _own_masks(calls: Collection[Call], snapshot: Snapshot) -> dict[str, Mask]:
    """Each call's mask, widened by what any other version of its skill calls sensitive."""
    skills = {it.skill_name if it.skill_id else None for it in calls}
    names = {it: snapshot.sensitive_in([it] if it else snapshot.skills) for it in skills}
    masks, wider = {}, {}
    for call in calls:
        masks[call.id] = mask = call.mask
        if not (sensitive := names[call.skill_name if call.skill_id else None]) <= mask.names:
            wider[call.id] = (mask | Mask(sensitive)).learning([call.arguments, call.unedited])
    # A reply may hold, in a field that is now sensitive, what an ordinary argument repeats.
    for id, data in Call.objects.filter(pk__in=wider).values_list("pk", "data").iterator(100):
        masks[id] = wider[id].learning(data)
    return masks


def _family_rows(family: list[Call], own: dict[str, Mask]) -> list[Row]:
    if len(family) == 1:
        return [_row(family[0], own[family[0].id], is_alone=True)]
    # A workflow hands its arguments to its steps, and a call to its undo, under other names.
    followed = [own[it.id].following(it.arguments) for it in family]
    names = frozenset[str]().union(*(it.names for it in followed))
    values = frozenset[str]().union(*(it.values for it in followed))
    masks = {it: Mask(it | names, values) for it in {own[call.id].names for call in family}}
    rows = [_row(it, masks[own[it.id].names], is_alone=False) for it in family]
    for row in rows:
        row.family = rows
    _note_repeats(rows)
    return rows


def _row(call: Call, mask: Mask, *, is_alone: bool) -> Row:
    arguments = call.arguments if call.logged_arguments is None else call.logged_arguments
    mask |= call.strays
    changes = [] if is_alone else changes_inside(call)
    sent = sent_by(call) if changes else Sent(arguments)
    arguments = sent.arguments | dict.fromkeys(sent.in_doubt) if changes else arguments
    status, code = status_and_code(call, changes)
    ending = endings.ending_of(call)
    if call.state == State.SUCCEEDED and (is_alone or not call.is_write):
        change = ChangeState.DONE
    else:
        change = state_of(call) if call.is_write else ChangeState.NOT_DONE
    if change == ChangeState.DONE and ending == endings.Ending.UNDONE:
        change = ChangeState.UNDONE
    return Row(
        call,
        mask,
        mask.hide_keys(mask.hide(arguments)),
        sent.in_doubt,
        status,
        code,
        ending,
        change,
        is_part_done=status == "failed" and any(it.state in MAY_STAND for it in changes),
        requester=vars(call)["requester_name"] or "",
        standing=vars(call)["standing_name"] or "",
    )


def _note_repeats(family: list[Row]) -> None:
    """Where relatives share an argument, a total must take it only from the one that did the work.

    So a workflow gives way to a write among its steps, a read to what it was made for and to the
    writes beside it, and an undo to the writes that it undoes, or brings back.
    """
    rows = {it.call.id: it for it in family}
    paths = {id: set(by_path(it.arguments)) for id, it in rows.items()}
    depths = {
        id: sum(it.entrance == Entrance.UNDO for it in (row.call, *_above(row.call)))
        for id, row in rows.items()
    }
    # By path: the skills of the writes that have it, each with how many undos deep it lies.
    writes: dict[str, set[tuple[str, int]]] = {}
    for id, row in rows.items():
        for path in paths[id] if row.call.is_write else ():
            writes.setdefault(path, set()).add((row.call.skill_name, depths[id]))

    def give_way(row: Row, path: str, skill: str) -> None:
        row.repeats[path] = row.repeats.get(path, False) or skill == row.call.skill_name

    for id, row in rows.items():
        call = row.call
        for path in paths[id]:
            for skill, depth in writes.get(path, ()):
                if depth < depths[id] or not call.is_write:
                    give_way(row, path, skill)
            for outer in (it for it in _above(call) if path in paths[it.id]):
                if not call.is_write:
                    give_way(row, path, outer.skill_name)
                elif depths[outer.id] == depths[id]:
                    give_way(rows[outer.id], path, call.skill_name)


def _counted_votes(calls: Collection[Call]) -> Iterator[tuple[str, str]]:
    """Each call's id with someone whose vote let it go, or confirmed a step of its workflow."""
    asked = {it.approval_id: it.id for it in calls if it.approval_id}
    if workflows := [it.id for it in calls if it.is_workflow]:
        confirmations = Move.objects.filter(flow__in=workflows, approval__isnull=False)
        asked |= dict(confirmations.values_list("approval", "flow"))
    votes = Vote.objects.filter(
        approval__in=asked,
        approval__state=Approval.State.APPROVED,
        decision=Vote.Decision.APPROVE,
        digest=F("approval__digest"),
        dropped=False,
    )
    for approval, username in votes.order_by("pk").values_list("approval", "person__username"):
        yield asked[approval], username
