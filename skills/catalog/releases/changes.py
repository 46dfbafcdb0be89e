"""How one definition of a skill differs from another: in plain words, and line by line."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from approvals.cards import DiffLine
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import pgettext
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.references import destination_of
from skills.catalog.releases.numbers import contract_changes
from skills.catalog.releases.policy_changes import policy_changes, policy_in_words
from skills.catalog.workflows.members import Members

AS_IN_THE_EDITOR = str.maketrans("{}", "[]")

TONES = {"+": "good", "-": "bad"}


def in_words(old: SkillDefinition | None, new: SkillDefinition) -> list[str]:
    if not old:
        return list(_introduction(new))
    contract = [change.sentence for change in contract_changes(old, new)]
    if not contract and (old.parameters, old.returns) != (new.parameters, new.returns):
        contract = [_("The wording of its parameters or returned fields changes.")]
    said = [*contract, *_values(old, new), *policy_changes(old, new), *_other_parts(old, new)]
    said += [*_steps(old, new), *_cases(old, new)]
    return said or [_("Only the order of its fields changes.")]


def _introduction(skill: SkillDefinition) -> Iterator[str]:
    yield skill.description
    for label, value in _plain_values(skill).items():
        if value:
            yield _setting(label, value)
    if skill.inputs:
        names = (str(field.get("title") or name) for name, field in skill.inputs.items())
        yield _("It takes %s.") % ", ".join(names)
    if skill.action.workflow:
        yield _("Its steps: %s.") % ", ".join(it.label for it in skill.action.workflow.every_step)
    yield from policy_in_words(skill)


def _plain_values(skill: SkillDefinition) -> dict[str, str]:
    """The settings that are short enough to quote, by their label."""
    terms, limit, http = skill.approval, skill.rate_limit, skill.action.http
    risks = {"low": _("low"), "medium": _("medium"), "high": _("high")}
    approvers = (
        _("the requester") if terms.by == "requester" else skill.reviewers or _("any reviewer")
    )
    is_high, caller = skill.risk == "high", skill.action.caller
    return {
        _("Title"): skill.title,
        _("Domain"): skill.domain,
        _("Team"): skill.team,
        _("Risk"): risks[skill.risk],
        _("Reaches"): destination_of(skill).name,
        _("Request"): f"{http.method} {http.path.translate(AS_IN_THE_EDITOR)}" if http else "",
        _("Tool"): skill.action.mcp.tool if skill.action.mcp else "",
        _("The agent reports within"): caller.report_within if caller else "",
        _("Only for"): ", ".join(skill.allowed_groups),
        _("Approved by"): approvers if is_high else "",
        _("Approvers needed"): str(terms.quorum) if is_high else "",
        _("Reviewers may lower"): ", ".join(terms.may_lower),
        _("Approval expires after"): terms.expires_after if is_high else "",
        _("Rate limit"): f"{limit.calls} / {limit.per}" if limit else "",
        _("Sensitive fields"): ", ".join(skill.sensitive),
        _("Undone by"): skill.undo.skill if skill.undo else "",
    }


def _values(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    before, none = _plain_values(old), _("none")
    for label, value in _plain_values(new).items():
        if value != before[label]:
            yield _setting(label, (before[label] or none) + " → " + (value or none))


def _setting(label: str, value: str) -> str:
    return label + pgettext("colon", ": ") + value


def _steps(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    """Describe changed steps. The draft is pinned first, to compare with the published `old`."""
    new = new.with_pins(Members().pins_for(new))
    before, after = (
        {step.id: step for step in it.action.workflow.every_step} if it.action.workflow else {}
        for it in (old, new)
    )
    for id, step in (before | after).items():
        if id not in before or id not in after:
            yield (_("Step added: %s") if id in after else _("Step removed: %s")) % step.label
        elif before[id].skills != step.skills:
            yield f"{step.label}: {', '.join(before[id].skills)} → {', '.join(step.skills)}"


def _action_without_pins(skill: SkillDefinition) -> str:
    """The action as text without pins, whose changes `_steps` reports."""
    return re.sub(r'(?<=[\w-])@\d+"', '"', jsontext.as_key(skill.action.as_data()))


def _cases(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    before, after = ({case.key: case for case in it.cases} for it in (old, new))
    counts = {
        _("Cases added: %d"): len(after.keys() - before.keys()),
        _("Cases changed: %d"): sum(before.get(key, it) != it for key, it in after.items()),
        _("Cases deleted: %d"): len(before.keys() - after.keys()),
    }
    return (sentence % count for sentence, count in counts.items() if count)


def _other_parts(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    before = _parts(old)
    return (sentence for sentence, part in _parts(new).items() if part != before[sentence])


def _parts(skill: SkillDefinition) -> dict[str, object]:
    """The settings too long to quote, keyed by the sentence that says they changed."""
    terms = skill.approval
    remote, quoted = skill.action.remote, {"connection", "method", "path", "tool"}
    how = remote.model_dump(exclude=quoted) if remote else _action_without_pins(skill)
    return {
        _("What it says it does is reworded."): skill.description,
        _("When to use it, or when not to, is reworded."): (skill.use_when, skill.avoid_when),
        _("How it is carried out changes."): how,
        _("What reviewers are shown changes."): (terms.summary, terms.objects, skill.preview),
        _("Reminders or escalation change."): (terms.remind_after, terms.escalate),
        _("How it is undone or checked changes."): (skill.undo, skill.check),
        _("Its declared errors change."): skill.errors,
        _("The notes that come with its result change."): (skill.usage_notes, skill.when_empty),
        _("Its samples change."): skill.samples,
        _("Its reference files change."): skill.references,
    }


def diff(old: dict[str, Any] | None, new: dict[str, Any]) -> list[DiffLine]:
    """A unified diff of their YAML, with … where lines are left out."""
    before = yamltext.dump(old).splitlines() if old else []
    lines = list(difflib.unified_diff(before, yamltext.dump(new).splitlines(), lineterm=""))
    return [
        DiffLine("…" if line.startswith("@@") else f"{line[0]} {line[1:]}", TONES.get(line[0], ""))
        for line in lines[3:]  # after the two file names and the first position
    ]
