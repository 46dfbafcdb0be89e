"""Each fact, total, rule, tier and standing approval in words, and those that a change alters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import pgettext
from skills.catalog.conditions.sentences import Sentences
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.workflows.members import Members


@dataclass(frozen=True)
class Provision:
    """One part of a policy."""

    title: str
    sentence: str
    data: dict[str, Any]
    marks: frozenset[tuple[str, str]]  # two versions' parts that share one are the same part


def policy_in_words(skill: SkillDefinition) -> list[str]:
    colon = pgettext("colon", ": ")
    return [it.title + colon + it.sentence for it in _provisions(skill, Members())]


def policy_kept(old: SkillDefinition, new: SkillDefinition) -> list[str]:
    """What both have. Tiers are left out, as they are said with the number of approvers."""
    members, colon = Members(), pgettext("colon", ": ")
    before, after = (_provisions(_with_facts_pinned(it, members), members) for it in (old, new))
    kept = _without(after, _without(after, before))
    return [it.title + colon + it.sentence for it in kept if "tier" not in dict(it.marks)]


def policy_changes(old: SkillDefinition, new: SkillDefinition) -> Iterator[str]:
    members = Members()
    before, after = (_provisions(_with_facts_pinned(it, members), members) for it in (old, new))
    gone, come = _without(before, after), _without(after, before)
    for now in come:
        if was := next((it for it in gone if it.marks & now.marks), None):
            gone.remove(was)
            yield _changed(was, now)
        else:
            yield _("%(part)s added: %(now)s") % {"part": now.title, "now": now.sentence}
    for was in gone:
        yield _("%(part)s removed: %(was)s") % {"part": was.title, "was": was.sentence}


def _with_facts_pinned(skill: SkillDefinition, members: Members) -> SkillDefinition:
    """As it would be published, or every fact of a draft would seem to change."""
    return skill.with_pins(members.pins_for(skill)) if skill.facts else skill


def _without(these: list[Provision], others: list[Provision]) -> list[Provision]:
    return [it for it in these if all((it.marks, it.data) != (o.marks, o.data) for o in others)]


def _changed(was: Provision, now: Provision) -> str:
    words = {"part": now.title, "was": was.sentence, "now": now.sentence}
    if was.sentence != now.sentence:
        return _("%(part)s changed. Before: %(was)s After: %(now)s") % words
    keys = [key for key in was.data | now.data if was.data.get(key) != now.data.get(key)]
    was_written, now_written = (
        "; ".join(jsontext.as_text(it.data.get(key, "")) for key in keys) for it in (was, now)
    )
    words["written"] = f"{was_written} → {now_written}"
    return _("%(part)s reads the same, but is written differently (%(written)s): %(now)s") % words


def _provisions(skill: SkillDefinition, members: Members) -> list[Provision]:
    words, found = Sentences(skill, members), []

    def add(kind: str, title: str, sentence: str, part: Any, *marks: str) -> None:
        found.append(
            Provision(title, sentence, part.as_data(), frozenset((kind, it) for it in marks))
        )

    for name, fact in skill.facts.items():
        add("fact", _("Fact"), words.fact(name), fact, name)
    for name, total in skill.totals.items():
        add("total", pgettext("of a policy", "Total"), words.total(name), total, name)
    for rule in skill.rules:
        add("rule", _("Rule"), words.rule(rule), rule, rule.require, rule.message)
    for tier in skill.approval.tiers:
        add("tier", _("Tier"), words.tier(tier), tier, tier.when, str(tier.quorum))
    for name, terms in skill.standing.items():
        add("standing", _("Standing approval %s") % name, words.standing(terms), terms, name)
    return found
