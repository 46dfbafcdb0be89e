"""How one definition of a skill differs from another: in plain words, and line by line."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from approvals.cards import DiffLine
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined, pgettext
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.releases.numbers import contract_changes
from skills.catalog.releases.policy_changes import policy_changes, policy_kept
from skills.catalog.releases.renames import in_new_names, match_parameters, match_returns
from skills.catalog.releases.settings import Setting, settings_of
from skills.catalog.workflows.members import Members
from skills.expressions import ReadPath

TONES = {"+": "good", "-": "bad"}
# The keys of a remote action that `settings_of` words.
WORDED = {"connection", "method", "path", "tool", "success_when", "follow", "allow_separators"}


def in_words(old: SkillDefinition | None, new: SkillDefinition) -> list[str]:
    """What changes, before and after. For a first version, all that it does and is guarded by."""
    if not old:
        return list(_introduction(new))
    said, cases = list(_renames(old, new)), list(_cases(old, new))
    is_renamed, old = bool(said), in_new_names(old, new)
    contract = [change.sentence for change in contract_changes(old, new)]
    settings = list(_changed_settings(old, new))
    is_reworded = (old.parameters, old.returns) != (new.parameters, new.returns)
    if is_reworded and not (contract or is_renamed) and old.reviewer_only == new.reviewer_only:
        contract = [_("The wording of its parameters or returned fields changes.")]
    said += [*contract, *settings, *policy_changes(old, new), *_other_parts(old, new)]
    said += [*_request(old, new), *_steps(old, new), *cases]
    return said or [_("Only the order of its fields changes.")]


def safeguards_kept(old: SkillDefinition | None, new: SkillDefinition) -> list[str]:
    """Each safeguard that `in_words` leaves out, as it is the same before and after."""
    if not old:
        return []
    old = in_new_names(old, new)
    same = (now for was, now in _settings(old, new) if was.data == now.data)
    return [
        *(it.saying(it.value) for it in same if it.is_safeguard and it.value),
        *policy_kept(old, new),
    ]


def _introduction(skill: SkillDefinition) -> Iterator[str]:
    yield skill.description
    if skill.inputs:
        names = (str(field.get("title") or name) for name, field in skill.inputs.items())
        yield _("It takes %s.") % ", ".join(names)
    if skill.action.workflow:
        yield _("Its steps: %s.") % ", ".join(it.label for it in skill.action.workflow.every_step)
    members = Members()
    settings = settings_of(members.pinned(skill), members).values()
    yield from (it.saying(it.value) for it in settings if it.value)
    yield from policy_kept(skill, skill)


def _renames(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    def names(path: ReadPath, now: str) -> dict[str, str]:
        return {"old": ".".join(str(key) for key in path if key is not None), "new": now}

    for path, now in match_parameters(old, new).renames(()):
        said = _("The parameter %(old)s is renamed %(new)s.") % names(path, now)
        is_passed_on = len(path) == 1 and _sends_by_name(new, now)
        yield joined(said, _("It is sent under its new name.") if is_passed_on else "")
    for path, now in match_returns(old, new).renames(()):
        yield _("The returned field %(old)s is renamed %(new)s.") % names(path, now)


def _sends_by_name(skill: SkillDefinition, name: str) -> bool:
    action, http = skill.action, skill.action.http
    is_automatic = http and http.query is None and http.body is None and http.unplaced([name])
    is_passed = is_automatic or action.mcp or action.python or action.caller
    return bool(is_passed) and (name,) not in skill.reviewer_only


def _settings(old: SkillDefinition, new: SkillDefinition) -> Iterator[tuple[Setting, Setting]]:
    members = Members()
    before, after = (settings_of(members.pinned(it), members) for it in (old, new))
    for key, either in (before | after).items():
        unset = Setting(either.label, "", None)
        yield before.get(key, unset), after.get(key, unset)


def _changed_settings(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    for was, now in _settings(old, new):
        if was.data != now.data and (was.value or now.value):
            said = now.saying((was.value or _("none")) + " → " + (now.value or _("none")))
            is_hidden = was.value == now.value
            yield joined(
                said, _("(It differs in a detail. See line by line.)") if is_hidden else ""
            )


def _request(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    """The keys of a request that have no words of their own, as they are written."""
    if not (old.action.remote and new.action.remote):
        return
    before, after = old.action.remote.as_data(), new.action.remote.as_data()
    for key in (it for it in before | after if it not in WORDED):
        was, now = (jsontext.as_text(it[key]) if key in it else _("none") for it in (before, after))
        if was != now:
            yield _("The request's %s") % key + pgettext("colon", ": ") + was + " → " + now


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
    how = skill.action.kind if skill.action.remote else _action_without_pins(skill)
    return {
        _("What it says it does is reworded."): skill.description,
        _("When to use it, or when not to, is reworded."): (skill.use_when, skill.avoid_when),
        _("How it is carried out changes."): how,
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
