"""A workflow as boxes for a template to draw, optionally with one call's progress."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.utils import formats, timezone
from django.utils.translation import gettext as _

from accounts.models import Person
from approvals import eligibility
from approvals.cards import Outcome
from countersign import jsontext
from countersign.messages import retold
from skills.calls import access
from skills.calls.cards import outcome_of
from skills.calls.changes import edit_notice
from skills.calls.models import Call, State
from skills.catalog.definitions.problems import Problem
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import Step, name_and_pin
from skills.catalog.own_words import of_skill, rendered, title_of
from skills.catalog.workflows.members import Members
from skills.console.workflows.notation import condition_in_words, text_in_words
from skills.runs import requests
from skills.workflows.engine import waiting_of
from skills.workflows.models import Flow, Move
from skills.workflows.position import Progress, moves_of, walk_of


@dataclass(frozen=True)
class Box:
    step: Step
    title: str
    details: list[str]
    condition: str
    risk: str
    inner: list["Box"]
    problems: list[str] = field(default_factory=list)
    outcome: Outcome | None = None


def boxes_of(
    steps: Sequence[Step],
    problems: Iterable[Problem] = (),
    outcomes: Mapping[str, Outcome] | None = None,
    workflow: SkillDefinition | None = None,
) -> list[Box]:
    members, by_step = Members(), defaultdict(list)
    for problem in problems:
        by_step[problem.step].append(
            f"{problem.field[-1]}: {problem.message}" if problem.field else problem.message
        )

    def box(step: Step) -> Box:
        skill = members.get(step.skill) if step.skill else None
        outcome = (outcomes or {}).get(step.id)
        return Box(
            step=step,
            title=of_skill(step.title, workflow) or title_of(skill) or _title(step),
            details=[]
            if step.confirm and outcome and outcome.detail
            else [*_details(step, workflow, members)],
            condition=condition_in_words(step.condition),
            risk=skill.risk if skill else "",
            inner=[*map(box, step.inner)],
            problems=by_step[step.id],
            outcome=outcome,
        )

    return [*map(box, steps)]


def boxes_of_call(call: Call, viewer: Person) -> list[Box]:
    assert call.definition.action.workflow
    flow = Flow.objects.filter(call=call).first()
    moves = moves_of(flow) if flow else []
    links = _links(moves, viewer)
    # The latest round, or the fallback, is the one that shows.
    outcomes = {it.step: _outcome(it, links.get(it.pk, "")) for it in moves if not it.is_undoing}
    begun = {} if call.is_erased or not moves else walk_of(call, Progress(moves)).rounds
    for id, rounds in begun.items():
        outcomes[id] = Outcome(_("Round %d") % rounds, "plain")
    for move in moves:
        if move.key.endswith("/gather") and move.state == Move.State.FAILED:
            outcomes[move.step] = _outcome(move, "")
        elif move.due_at and call.state == State.RUNNING:
            time = formats.date_format(timezone.localtime(move.due_at), "Y-m-d H:i:s")
            detail = _("The next round begins at %s.") % time
            outcomes[move.step] = replace(outcomes[move.step], tone="wait", detail=detail)
    return boxes_of(
        call.definition.action.workflow.steps, outcomes=outcomes, workflow=call.definition
    )


def _title(step: Step) -> str:
    titles = {
        "steps": _("These steps"),
        "parallel": _("At the same time"),
        "repeat": _("Repeat"),
        "agent": _("A model decides"),
        "confirm": _("A person confirms"),
    }
    return titles.get(step.kind, step.skill or step.id)


def _details(step: Step, workflow: SkillDefinition | None, members: Members) -> Iterable[str]:
    if step.repeat:
        words = {"max": step.repeat.max, "until": condition_in_words(step.repeat.until)}
        yield (
            _("Until %(until)s, at most %(max)d times") if words["until"] else _("%(max)d times")
        ) % words
        if step.repeat.wait:
            yield _("Waits %s between rounds") % step.repeat.wait
        if step.repeat.gather is not None:
            yield _("Gathers %s") % text_in_words(jsontext.as_text(step.repeat.gather))
    elif step.agent:
        titles = (title_of(members.get(it)) or name_and_pin(it)[0] for it in step.agent.skills)
        yield _("With %s") % (", ".join(titles) or _("no skills"))
    elif step.confirm:
        yield retold(rendered(step.confirm.summary, workflow, text_in_words))
    if step.fallback:
        yield _("If it fails: %s") % name_and_pin(step.fallback.skill)[0]
    if after := {
        "undo": _("A failure undoes what is done"),
        "continue": _("A failure is passed over"),
    }.get(step.on_failure):
        yield after


def _outcome(move: Move, url: str) -> Outcome:
    asked = move.approval.summary if move.approval and url else ""
    if move.state == Move.State.SKIPPED:
        return Outcome(_("Skipped"), "plain")
    now = move.call and outcome_of(move.call)
    if move.state == Move.State.FAILED:
        if move.call and now and (move.call.was_overturned or move.call.is_workflow):
            return replace(now, url=url)
        return Outcome(_("Failed"), "bad", move.message, url)
    if move.state == Move.State.OPEN:
        waits = {
            "awaiting_approval": _("Waiting for a person"),
            "outcome_unknown": _("Outcome unknown"),
        }
        label = waits.get(waiting_of(move), _("Running"))
        return Outcome(
            label, "warn" if waiting_of(move) == "outcome_unknown" else "wait", asked, url
        )
    if now and now.tone != "good":  # it was only tried, or an undo has come since
        return Outcome(now.label, "warn", url=url)
    return Outcome(
        _("Done by its fallback") if move.key.endswith("/fallback") else _("Done"),
        "good",
        edit_notice(move.call) if move.call else asked,
        url,
    )


def _links(moves: list[Move], viewer: Person) -> dict[int, str]:
    """The URL of the call, run or approval that each move made, if the viewer may open it."""
    made = {move.pk: it for move in moves if (it := move.call or move.run or move.approval)}
    ids = [it.pk for it in made.values()]
    tables = (
        access.visible_to(viewer),
        requests.visible_to(viewer),
        eligibility.visible_to(viewer),
    )
    visible = {id for rows in tables for id in rows.filter(pk__in=ids).values_list("pk", flat=True)}
    return {pk: it.get_absolute_url() for pk, it in made.items() if it.pk in visible}
