"""The one place that decides whether one definition of a skill is weaker than another.

It is closed by default: a key that `JUDGES` does not name cannot change without a second person.
Publishing, trials, rollbacks, a caller's `version`, a workflow's pins and tries all ask here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from django_stubs_ext import StrOrPromise

from countersign.messages import gettext as _
from countersign.messages import gettext_lazy
from skills import expressions
from skills.catalog.definitions.contracts import Contract, closed
from skills.catalog.definitions.parts import Part, span
from skills.catalog.definitions.policy import Fact, Rule, StandingTerms, Total
from skills.catalog.definitions.skill import RISKS, SkillDefinition
from skills.catalog.definitions.workflow import Step, name_and_pin
from skills.catalog.releases.numbers import bare
from skills.catalog.releases.renames import (
    former_parameters,
    match_parameters,
    with_inner_fields_named,
    with_parameters_named,
)
from skills.catalog.releases.strictness import Gap, gaps, implies, is_same
from skills.catalog.workflows.members import Members


class Effect(IntEnum):
    DIFFERENT = 1  # it may matter to someone, but gives a caller nothing new
    UNPROVEN = 2  # it does something else, which nobody can show to be as safe
    WIDER = 3  # it takes arguments that were refused
    WEAKER = 4  # a safeguard is lost


@dataclass(frozen=True)
class Concern:
    key: str
    effect: Effect
    sentence: str


@dataclass(frozen=True)
class Pair:
    old: SkillDefinition
    new: SkillDefinition  # with its renamed parameters under their old names
    renamed: frozenset[str]  # those old names


Verdicts = Iterable[tuple[Effect, StrOrPromise]]
Judge = Callable[[Any, Any, Pair], Verdicts]  # is given a key's old and new value


def concerns(old: SkillDefinition, new: SkillDefinition) -> list[Concern]:
    """Every difference that cannot be shown to be harmless."""
    members = Members()
    old, new = (it.with_pins(members.pins_for(it)) for it in (old, new))
    names = former_parameters(old, new)
    renames = match_parameters(old, new).reversed.renames(("args",))
    new = with_inner_fields_named(new, {path: was for path, was in renames if len(path) > 2})
    pair = Pair(old, with_parameters_named(new, names), frozenset(names.values()))
    renamed = _("The parameter %(old)s seems to be renamed %(new)s.")
    found = []
    for now, was in names.items():
        # A caller who goes on using a name that has passed to another parameter is not refused.
        effect = Effect.UNPROVEN if now in old.inputs else Effect.DIFFERENT
        found.append(Concern("parameters", effect, renamed % {"old": was, "new": now}))
    for key, before, after in _values(old, pair.new):
        for effect, sentence in JUDGES.get(key, _unclassified(key))(before, after, pair):
            found.append(Concern(key, effect, str(sentence)))
    return found


def sentences(found: Iterable[Concern], at_least: Effect = Effect.DIFFERENT) -> list[str]:
    return list(dict.fromkeys(it.sentence for it in found if it.effect >= at_least))


def loosenings(old: SkillDefinition, new: SkillDefinition) -> list[str]:
    """The ways in which `new` is weaker, and not merely different."""
    return sentences(concerns(old, new), Effect.UNPROVEN)


def lowers_risk(old: SkillDefinition, new: SkillDefinition) -> bool:
    return RISKS.index(new.risk) < RISKS.index(old.risk)


def differs_only_in_wording(old: SkillDefinition, new: SkillDefinition) -> bool:
    """Whether only wording changed. For a skill that another relies on, any other change matters,
    as even a stricter one may stop answering it."""
    return old.reviewer_only == new.reviewer_only and all(
        JUDGES.get(key) is _wording
        or is_same(_without_wording(key, before), _without_wording(key, after))
        for key, before, after in _values(old, new)
    )


def breaks_limits(live: SkillDefinition, other: SkillDefinition, arguments: Any) -> bool:
    """Whether arguments for `other` go past what `live` allows of the parameters that both have."""
    if not isinstance(arguments, dict):
        return False  # the gate refuses those anyway
    names = former_parameters(live, other)
    shared = {names.get(name, name) for name in other.inputs} & live.inputs.keys()
    given = {names.get(name, name): value for name, value in arguments.items()}
    limits = closed(live.parameters) | {"required": [it for it in live.needed if it in shared]}
    return bool(Contract(limits, "").problems({it: given[it] for it in shared & given.keys()}))


def _values(old: Part, new: Part, at: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield (key, old value, new value), descending into sections that both sides have."""
    for name in type(old).model_fields:
        key, before, after = at + name, getattr(old, name), getattr(new, name)
        if key in SECTIONS and before and after:
            yield from _values(before, after, f"{key}.")
        else:
            yield key, before, after


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    if isinstance(value, dict):
        return {key: _plain(it) for key, it in value.items()}
    return value.as_data() if isinstance(value, Part) else value


def _without_wording(key: str, value: Any) -> Any:
    if key == "rules":
        return [rule.require for rule in value]
    return bare(value) if key == "parameters" else _plain(value)


# Judges that suit many keys.


def _wording(old: Any, new: Any, pair: Pair) -> Verdicts:
    return ()


def _any_change(effect: Effect, sentence: StrOrPromise, *, added: Effect | None = None) -> Judge:
    """A judge that gives `effect` for any change, or `added` if the key was unset before."""

    def judge(old: Any, new: Any, pair: Pair) -> Verdicts:
        if not is_same(_plain(old), _plain(new)):
            yield added if added and not old else effect, sentence

    return judge


def _unclassified(key: str) -> Judge:
    return _any_change(Effect.UNPROVEN, _("Its %s changes.") % key)


def _approval(is_looser: Callable[[Any, Any], object]) -> Judge:
    def judge(old: Any, new: Any, pair: Pair) -> Verdicts:
        if pair.old.may_ask_people and is_looser(old, new):
            yield Effect.WEAKER, _("Its approval settings are loosened.")

    return judge


# Who may call it, and with what.


def _risk(old: str, new: str, pair: Pair) -> Verdicts:
    if lowers_risk(pair.old, pair.new):
        yield Effect.WEAKER, _("Its risk level is lowered.")


def _groups(old: tuple[str, ...], new: tuple[str, ...], pair: Pair) -> Verdicts:
    if old and not (new and set(new) <= set(old)):
        yield Effect.WEAKER, _("It may be used for people in more groups.")


def _parameters(old: Any, new: Any, pair: Pair) -> Verdicts:
    said = {
        Gap.WIDER: (Effect.WIDER, _("%s may take values that were refused.")),
        Gap.FIELD: (Effect.DIFFERENT, _("%s has another name or type.")),
        Gap.DEFAULT: (Effect.DIFFERENT, _("%s has a different default.")),
    }
    for gap, name in gaps(bare(closed(old)), bare(closed(new))):
        yield said[gap][0], said[gap][1] % (name or _("The input"))
    for path in _newly_sent_or_not(pair):
        name = ".".join(str(key) for key in path if key is not None)
        yield Effect.UNPROVEN, _("Whether %s is sent changes.") % name


def _newly_sent_or_not(pair: Pair) -> list[tuple[str | None, ...]]:
    """Marking a field that was never sent changes nothing, and nor does adding a marked one."""
    from skills.catalog.unsent import unsent_fields  # whose labels need facts, which ask here

    old, new = pair.old, pair.new
    marks = [it for it in old.reviewer_only if it not in new.reviewer_only]
    marks += [it for it in new.reviewer_only if it not in old.reviewer_only]
    if not (shared := [it for it in marks if it[0] in old.inputs and it[0] in new.inputs]):
        return []
    before, after = ({it.path for it in unsent_fields(side, Members())} for side in (old, new))
    return [it for it in shared if (it in before) != (it in after)]


def _separators(old: tuple[str, ...], new: tuple[str, ...], pair: Pair) -> Verdicts:
    for name in sorted(set(new) - set(old)):
        yield Effect.WEAKER, _("%s may hold slashes, and so reach other addresses.") % name


def _rules(old: Any, new: Any, pair: Pair) -> Verdicts:
    kept = [rule.require for rule in new]
    if not all(implies(kept, rule.require) for rule in old):
        yield Effect.WEAKER, _("A rule is removed or changed.")
    if _told_to_callers(new) - _told_to_callers(old):
        yield Effect.DIFFERENT, _("A rule's message tells callers more of its facts or totals.")


def _told_to_callers(rules: tuple[Rule, ...]) -> set[expressions.ReadPath]:
    trees = map(expressions.tree_of, expressions.inside([rule.message for rule in rules]))
    paths = (path for tree in trees for path in expressions.paths_read(tree))
    return {path for path in paths if path[0] in ("facts", "totals")}


def _facts(old: Mapping[str, Fact], new: Mapping[str, Fact], pair: Pair) -> Verdicts:
    for name, fact in {**new, **old}.items():
        if name not in old:  # an agent needs no grant for what it reads
            yield Effect.DIFFERENT, _("It reads a new fact, %s.") % name
        elif name not in new or not is_same(_unpinned(fact), _unpinned(new[name])):
            yield Effect.WEAKER, _("The fact %s is removed or changed.") % name
        elif fact.skill != new[name].skill:
            yield Effect.UNPROVEN, _("The fact %s uses another major version of its skill.") % name


def _unpinned(fact: Fact) -> dict[str, Any]:
    return fact.as_data() | {"skill": name_and_pin(fact.skill)[0]}


def _totals(old: Mapping[str, Total], new: Mapping[str, Total], pair: Pair) -> Verdicts:
    for name, total in old.items():
        if new.get(name) != total:
            yield Effect.WEAKER, _("The total %s is removed or changed.") % name


def _rate_limit(old: Any, new: Any, pair: Pair) -> Verdicts:
    if old and (not new or new.calls > old.calls or span(new.per) < span(old.per)):
        yield Effect.WEAKER, _("Its rate limit is raised or removed.")


def _sensitive(old: tuple[str, ...], new: tuple[str, ...], pair: Pair) -> Verdicts:
    if set(old) - set(new):
        yield Effect.WEAKER, _("A field is no longer marked sensitive.")


# Who must agree, and what they see.


def _reviewers(old: str, new: str, pair: Pair) -> Verdicts:
    # At any risk level, reviewers also review the next version and settle unknown outcomes.
    team = pair.old.team  # on both sides, as `_team` judges a change of that
    if (old or team) not in ("", new or team):
        yield Effect.WEAKER, _("Its approval settings are loosened.")


def _team(old: str, new: str, pair: Pair) -> Verdicts:
    # Not WEAKER, which would stop calls to older versions: only the live one's team ever applies.
    if old != new:
        words = {"old": old or _("none"), "new": new or _("none")}
        yield Effect.DIFFERENT, _("Its team changes from %(old)s to %(new)s.") % words


def _tiers(old: Any, new: Any, pair: Pair) -> Verdicts:
    for tier in old:
        covering = (it.quorum for it in new if implies([tier.when], it.when))
        if max([pair.new.approval.quorum, *covering]) < tier.quorum:
            yield Effect.WEAKER, _("Its approval settings are loosened.")


def _standing(old: Any, new: Any, pair: Pair) -> Verdicts:
    # Not WEAKER, which would stop a step pinned to that version: only the live one's ever apply.
    for name, terms in pair.new.standing.items():
        if not (name in pair.old.standing and _covers_no_more(terms, pair.old.standing[name])):
            yield Effect.UNPROVEN, _("The standing approval %s is added or widened.") % name


def _covers_no_more(new: StandingTerms, old: StandingTerms) -> bool:
    keeps_its_sum = not old.sum or (
        new.sum is not None and new.sum.of == old.sum.of and new.sum.at_most <= old.sum.at_most
    )
    keeps_its_caps = keeps_its_sum and new.calls <= old.calls and span(new.per) >= span(old.per)
    is_as_watched = new.until <= old.until and new.spot_check >= old.spot_check
    return keeps_its_caps and is_as_watched and implies([new.when], old.when)


def _summary(old: str, new: str, pair: Pair) -> Verdicts:
    if old != new and pair.old.risk != "low":
        yield Effect.DIFFERENT, _("Its approval settings change what reviewers are shown.")


def _objects(old: Any, new: Any, pair: Pair) -> Verdicts:
    lost = set(pair.old.object_names) & pair.new.inputs.keys() - set(pair.new.object_names)
    if lost and pair.old.risk != "low":
        yield Effect.WEAKER, _("Its approval settings change what reviewers are shown.")


# What counts as done.


def _returns(old: Any, new: Any, pair: Pair) -> Verdicts:
    for gap, _name in gaps(bare(old or {}), bare(new or {})):
        if gap == Gap.WIDER:
            yield Effect.WEAKER, _("Its replies are checked less.")
        else:
            yield Effect.DIFFERENT, _("Its returned fields change.")


def _errors(old: Mapping[str, str], new: Mapping[str, str], pair: Pair) -> Verdicts:
    # A declared code says that nothing was done, so adding one is not harmless either.
    if old.keys() != new.keys():
        effect = Effect.WEAKER if old.keys() - new.keys() else Effect.UNPROVEN
        yield effect, _("Its declared errors change.")


# What it does.


def _kind(old: Any, new: Any, pair: Pair) -> Verdicts:
    if (old is None) != (new is None):
        yield Effect.WEAKER, ELSEWHERE


def _fields_sent(old: Any, new: Any, pair: Pair) -> Verdicts:
    if not is_same(_sent_by(pair.old, pair), _sent_by(pair.new, pair)):
        yield Effect.UNPROVEN, ANOTHER_REQUEST


def _sent_by(skill: SkillDefinition, pair: Pair) -> dict[str, Any]:
    """The query, body and headers in a form that can be compared, whether mapped by hand or not.

    A parameter that only one side has is left to `_parameters`, and a renamed one may be sent under
    its new name.
    """
    http = skill.action.http
    assert http
    places = {"query": http.query or {}, "body": http.body or {}, "headers": http.headers}
    if http.query is None and http.body is None:
        places[http.usual_place] = {
            name: "${args%s}" % expressions.selector(name)  # noqa: UP031
            for name in http.unplaced(skill.inputs)
        }
    sent: dict[str, Any] = {}
    for place, fields in places.items():
        for name, value in fields.items():
            if not (argument := expressions.lone_argument(value)):
                sent[f"{place} {name}"] = value
            elif argument in pair.old.inputs and argument in pair.new.inputs:
                sent[f"{place} {argument if argument in pair.renamed else name}"] = {"": argument}
    return sent


def _instructions(old: str | None, new: str | None, pair: Pair) -> Verdicts:
    yield from _kind(old, new, pair)
    if old and new and old != new:
        yield Effect.DIFFERENT, OTHER_INSTRUCTIONS


def _steps(old: tuple[Step, ...], new: tuple[Step, ...], pair: Pair) -> Verdicts:
    asked = {step.id for step in pair.old.confirm_steps}
    added = {step.id for step in pair.new.confirm_steps} - asked
    if not is_same(_outline(old, set()), _outline(new, added)):
        sentence = _("Its steps, their inputs or their order change.")
        yield Effect.WEAKER if asked else Effect.UNPROVEN, sentence
    members, pins = Members(), dict(map(name_and_pin, pair.old.step_skills))
    if _pins_by_step(pair.old) == _pins_by_step(pair.new):
        return
    for pinned in pair.new.step_skills:
        if (name := name_and_pin(pinned)[0]) in pins:
            was, now = members.get(f"{name}@{pins[name]}"), members.get(pinned)
            is_weaker = not (was and now) or (was is not now and bool(loosenings(was, now)))
            sentence = _("A step uses another major version of its skill.")
            yield Effect.UNPROVEN if is_weaker else Effect.DIFFERENT, sentence


def _pins_by_step(skill: SkillDefinition) -> dict[str, list[str]]:
    assert skill.action.workflow
    return {step.id: step.skills for step in skill.action.workflow.every_step if step.skills}


def _outline(steps: tuple[Step, ...], left_out: set[str]) -> list[Any]:
    """The steps without their titles and pins."""
    outline = []
    for step in (it for it in steps if it.id not in left_out):
        data = step.model_dump(
            exclude={
                **dict.fromkeys(("title", "skill", "steps", "parallel"), True),
                **{"repeat": {"steps"}, "fallback": {"skill"}, "agent": {"skills"}},
            }
        )
        names = [name_and_pin(pinned)[0] for pinned in step.skills]
        outline.append([step.kind, data, names, _outline(step.inner, left_out)])
    return outline


ELSEWHERE = gettext_lazy("It reaches another connection, model or action.")
ANOTHER_REQUEST = gettext_lazy("It sends another request.")
OTHER_INSTRUCTIONS = gettext_lazy("The instructions that it gives change.")

_elsewhere = _any_change(Effect.WEAKER, ELSEWHERE)
_request = _any_change(Effect.UNPROVEN, ANOTHER_REQUEST)
_prompt = _any_change(Effect.UNPROVEN, gettext_lazy("Its prompt changes."))
# Even a first or a stricter condition may call something done, or not done, that was not.
_success = _any_change(
    Effect.WEAKER, gettext_lazy("What counts as success changes."), added=Effect.UNPROVEN
)
_undo_or_check = _any_change(
    Effect.WEAKER, gettext_lazy("How it is undone or checked changes."), added=Effect.UNPROVEN
)

_paging = _any_change(Effect.UNPROVEN, gettext_lazy("How it hands on its next page changes."))

ACTIONS = ("action.http", "action.mcp", "action.prompt", "action.workflow", "action.caller")
SECTIONS = {"approval", "action", *ACTIONS}
JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("name", "title", "description", "use_when", "avoid_when"), _wording),
    **dict.fromkeys(("usage_notes", "when_empty", "samples", "cases"), _wording),
    "domain": _any_change(
        Effect.DIFFERENT,
        gettext_lazy("Its domain changes, and with it the agents that may use it."),
    ),
    "team": _team,
    "risk": _risk,
    "allowed_groups": _groups,
    "parameters": _parameters,
    "facts": _facts,
    "totals": _totals,
    "rules": _rules,
    "rate_limit": _rate_limit,
    "sensitive": _sensitive,
    "approval.reviewers": _reviewers,
    "approval.by": _approval(lambda old, new: old != new),
    "approval.quorum": _approval(lambda old, new: new < old),
    "approval.tiers": _tiers,
    "approval.standing": _standing,
    "approval.may_lower": _approval(lambda old, new: set(new) - set(old)),
    "approval.expires_after": _approval(lambda old, new: span(new) > span(old)),
    "approval.escalate": _approval(lambda old, new: new not in (None, old)),
    "approval.console_only": _approval(lambda old, new: old and not new),
    "approval.remind_after": _wording,
    "approval.summary": _summary,
    "approval.objects": _objects,
    "preview": _any_change(
        Effect.WEAKER, gettext_lazy("What reviewers are shown changes."), added=Effect.DIFFERENT
    ),
    "returns": _returns,
    "errors": _errors,
    "undo": _undo_or_check,
    "check": _undo_or_check,
    **dict.fromkeys(ACTIONS, _kind),
    "action.python": _elsewhere,
    "action.instructions": _instructions,
    "references": _any_change(Effect.DIFFERENT, OTHER_INSTRUCTIONS),
    "action.http.connection": _elsewhere,
    "action.http.success_when": _success,
    "action.http.follow": _success,
    "action.http.allow_separators": _separators,
    **{f"action.http.{key}": _fields_sent for key in ("query", "body", "headers")},
    **{
        f"action.http.{key}": _request
        for key in ("method", "path", "body_from", "content_type", "styles", "reply")
    },
    "action.http.next_page": _paging,
    "action.mcp.next_page": _paging,
    "action.mcp.connection": _elsewhere,
    "action.mcp.tool": _request,
    "action.mcp.success_when": _success,
    "action.prompt.model": _elsewhere,
    "action.prompt.template": _prompt,
    "action.prompt.post": _prompt,
    "action.caller.report_within": _any_change(
        Effect.DIFFERENT, gettext_lazy("Its agent has another time to report in.")
    ),
    "action.workflow.steps": _steps,
    "action.workflow.output": _any_change(Effect.UNPROVEN, gettext_lazy("Its output changes.")),
}
