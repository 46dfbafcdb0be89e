"""Applying definition files: all of them, or nothing."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import cast

from django.db import transaction

from accounts.models import Group
from approvals.models import Approval, card_url
from audit.actors import Actor
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.files import Document
from skills.catalog.definitions.parser import KINDS, kind_of
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.setup import AgentDefinition, ConnectionDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.drafts import (
    locked_if_any,
    locked_skill,
    pending_request,
    save_draft,
    withdraw_publication,
)
from skills.catalog.entries import TABLES, save_entry
from skills.catalog.models import Agent, Connection, Skill, Version, VersionStatus
from skills.catalog.pauses import set_paused
from skills.catalog.pins import resolve
from skills.catalog.references import companion_problems, missing
from skills.catalog.releases import rollout, standing
from skills.catalog.releases.dependents import relying_on
from skills.catalog.releases.from_files import (
    awaits_its_steps,
    is_live,
    is_to_go_live,
    publish_document,
    rejection_of,
)
from skills.catalog.teams import why_not_replaced
from skills.catalog.variables import private_key_for, secret_for, with_addresses

# What is done, in the order in which it is told, and what a dry run says in its place.
VERBS = {
    "Saved": "Would save",
    "Published": "Would publish",
    "Asked to publish": "Would ask to publish",
    "Withdrew": "Would withdraw",
    "Marked": "Would mark",
    "Revoked": "Would revoke",
    "Paused": "Would pause",
    "Left for later:": "Would leave for later:",
    "Note:": "Note:",
}


@dataclass(frozen=True)
class Done:
    verb: str
    what: str
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # which only a dry run spells out

    def told(self, *, is_dry: bool) -> str:
        head = f"{VERBS[self.verb] if is_dry else self.verb} {self.what}"
        return "\n  ".join([head, *(self.changes if is_dry else ()), *self.notes])


@transaction.atomic
def apply(
    documents: Iterable[Document],
    *,
    actor: Actor,
    publish: bool,
    review: bool = False,
    dry_run: bool = False,
    move: Collection[str] = (),
) -> list[str]:
    """Returns a line for each thing that changed. With `review`, publishing goes through it.

    `move` names the skills and connections that may be taken from their team.
    """
    lock("catalog.apply")
    job = _Job(list(documents), actor, publish or review, is_reviewed=review, is_dry=dry_run)
    job.check_teams(move)
    job.run()
    if dry_run:
        transaction.set_rollback(True)
    in_order = sorted(job.done, key=lambda it: list(VERBS).index(it.verb))
    return [it.told(is_dry=dry_run) for it in in_order]


@dataclass
class _Job:
    documents: list[Document]
    actor: Actor
    publishes: bool
    is_reviewed: bool
    is_dry: bool
    done: list[Done] = field(default_factory=list)
    drafts: set[str] = field(default_factory=set)  # skills whose draft is the file's, not yet live
    waiting: set[str] = field(default_factory=set)  # for a reviewer, or for one that is
    untestable: set[str] = field(default_factory=set)  # workflows, until their steps are published

    def check_teams(self, move: Collection[str]) -> None:
        owned = [*self._of("connection"), *self._of("skill")]
        if strays := sorted(set(move) - {it.definition.name for it in owned}):
            message = _("There is nothing to move: these files have no skill or connection %s.")
            raise Refused("not_found", message % ", ".join(strays))
        # A pinned version may be from before a move, so the live one speaks for it.
        current = {it.definition.name for it in self._of("skill") if not it.labels.pinned}
        owned = [it for it in owned if not (it.labels.pinned and it.definition.name in current)]
        _each([it for it in owned if it.definition.name not in move], _check_keeps_its_team)

    def run(self) -> None:
        _refuse_repeats(self.documents)
        skills, agents = self._of("skill"), self._of("agent")
        for kind in [it for it in KINDS if it not in ("skill", "agent")]:
            _each(self._of(kind), self._save_entry)
        current = [it for it in skills if not it.labels.pinned]
        _each(current, self._save_draft)
        # Skills may name each other, so these come once all of them are saved.
        _each(current, self._check_companions)
        if self.is_reviewed:
            self.untestable = {it for it in self.drafts if awaits_its_steps(locked_skill(it))}
        if self.publishes:
            self.drafts -= {it.definition.name for it in skills if it.labels.draft}
            _each(self._in_order([it for it in skills if not it.labels.draft]), self._publish)
        _each(agents, self._save_agent)  # before a version is marked, as none can then be pinned
        _each([*skills, *agents], self._mark)
        if self.done:
            self._note_missing_teams()
            self._note_missing_secrets()
            self._note_unpublished_companions()

    def _note_missing_teams(self) -> None:
        """Not a refusal, as an empty instance has no groups until people are added."""
        named = {_team_of(it) for it in self.documents if not it.labels.pinned} - {""}
        for team in sorted(named - {*Group.objects.values_list("name", flat=True)}):
            note = "Until it does, nobody can change or review what it owns."
            self.done.append(Done("Note:", f"the group {team} does not exist.", [note]))

    def _note_missing_secrets(self) -> None:
        """One that was typed in the console has no variable for an export to name."""
        names = [it.definition.name for it in self._of("connection")]
        for it in Connection.objects.filter(name__in=names, secret=""):
            if it.definition.auth:
                note = "Its calls fail until you enter one in the console, or give auth.secret_env."
                self.done.append(Done("Note:", f"the connection {it.name} has no secret.", [note]))

    def _note_unpublished_companions(self) -> None:
        """Not a reason to wait, as two skills may be each other's undo."""
        for document in self._of("skill") if self.is_reviewed else ():
            skill = cast(SkillDefinition, document.definition)
            for role, it in () if document.labels.draft else skill.companions.items():
                if Skill.objects.filter(name=it.skill, live=None).exists():
                    what = f"{it.skill}, the {role} of {skill.name}, is not published."
                    self.done.append(Done("Note:", what, ["Have it approved first."]))

    def _of(self, kind: str) -> list[Document]:
        return [it for it in self.documents if isinstance(it.definition, KINDS[kind])]

    def _save_entry(self, document: Document) -> None:
        assert not isinstance(document.definition, SkillDefinition)
        definition, kind = with_addresses(document.definition), kind_of(document.definition)
        stored = TABLES[type(definition)].named(definition.name)
        secret, key = secret_for(definition), private_key_for(definition)
        along = {it.definition.name for it in self._of(kind)} if kind == "model" else set()
        if save_entry(definition, actor=self.actor, secret=secret, private_key=key, along=along):
            changes = _keys_that_differ(stored.data if stored else {}, definition.as_data())
            self.done.append(Done("Saved", f"{kind} {definition.name}", changes=changes))

    def _save_draft(self, document: Document) -> None:
        definition = cast(SkillDefinition, document.definition)
        stored = locked_if_any(definition.name)
        if stored and not document.labels.draft and is_live(stored, definition, document.labels):
            return  # somebody may be working on the draft
        self.drafts.add(definition.name)
        if save_draft(definition, actor=self.actor).revision != (stored and stored.revision):
            changes = _keys_that_differ(stored.data if stored else {}, definition.as_data())
            self.done.append(Done("Saved", f"skill {definition.name}", changes=changes))

    def _check_companions(self, document: Document) -> None:
        if document.definition.name in self.drafts:
            raise_for(companion_problems(cast(SkillDefinition, document.definition), self.drafts))

    def _in_order(self, skills: list[Document]) -> list[Document]:
        """Each skill after those that it needs, and its versions from the lowest up."""
        versions: dict[str, list[Document]] = {it.definition.name: [] for it in skills}
        for it in sorted(skills, key=lambda it: (not it.labels.version, it.labels.number)):
            versions[it.definition.name].append(it)
        sorter = TopologicalSorter(dict.fromkeys(versions, ()))
        for it in skills:
            sorter.add(it.definition.name, *sorted(self._needs(it) & versions.keys()))
        names = list(versions)
        with suppress(CycleError):  # which publishing refuses, in better words
            names = list(sorter.static_order())
        return [it for name in names for it in versions[name]]

    def _needs(self, document: Document) -> set[str]:
        """The skills to publish first: its steps and facts and, as reviewed versions go live one
        at a time, each companion whose live version does not fit it."""
        skill = cast(SkillDefinition, document.definition)
        misfits = {it.path[0] for it in companion_problems(skill)} if self.is_reviewed else ()
        companions = {it.skill for role, it in skill.companions.items() if role in misfits}
        return companions | {name_and_pin(it)[0] for it in skill.pinned_skills}

    def _publish(self, document: Document) -> None:
        definition, name = cast(SkillDefinition, document.definition), document.definition.name
        if document.labels.pinned:
            self._check_has_a_live_version(name)
        if name in self.drafts and (awaited := sorted(self._needs(document) & self.waiting)):
            self.waiting.add(name)
            self._leave(f"skill {name}", awaited)
            return
        is_asked_for = self.is_reviewed and is_to_go_live(locked_skill(name), document)
        if is_asked_for and self._stays_rejected(document):
            self.waiting.add(name)
            return
        try:
            released = publish_document(
                definition,
                document.labels,
                actor=self.actor,
                is_reviewed=self.is_reviewed,
                along=self.drafts - {name} if document.labels.pinned else self.drafts,
            )
        except Refused as refusal:
            if not (is_asked_for and refusal.code == "conflict"):
                raise
            self._stop_at_the_evaluation(name, refusal)
            return
        if is_asked_for and pending_request(locked_skill(name)):
            self.waiting.add(name)
        elif not document.labels.pinned:
            self._withdraw_outdated_request(locked_skill(name))
        if not document.labels.pinned:
            self.drafts.discard(name)
        if released and isinstance(asked := released.outcome, Approval):
            notes = [*asked.publication.reasons, *([] if self.is_dry else [card_url(asked.id)])]
            what = str(asked.publication)
            self.done.append(Done("Asked to publish", what, notes, released.changes))
        elif released:
            what = f"{released.outcome}{', pinned' if document.labels.pinned else ''}"
            self.done.append(Done("Published", what, released.notes, released.changes))

    def _withdraw_outdated_request(self, skill: Skill) -> None:
        """One that earlier files opened, when these have gone back to the live version."""
        if (waiting := pending_request(skill)) and not waiting.publication.publisher:
            withdraw_publication(skill, _("The files no longer ask for it."), actor=self.actor)
            self.done.append(Done("Withdrew", f"the request to publish {waiting.publication}"))

    def _stop_at_the_evaluation(self, name: str, refusal: Refused) -> None:
        self.waiting.add(name)  # so that what needs it adds no complaints of its own
        if name in self.untestable:  # refusing would take back the steps that it needs
            note = "Its steps are published now. Evaluate it, and apply the files again."
            self.done.append(Done("Left for later:", f"skill {name}", [note]))
            return
        advice = (
            _("To evaluate it, apply the files with no flag and run: countersign evaluate %s")
            % name
        )
        raise Invalid([Problem((), joined(refusal.message, advice))])

    def _stays_rejected(self, document: Document) -> bool:
        """Or every run of a CI job would ask again, until some reviewer agreed."""
        skill = locked_skill(document.definition.name)
        if pending_request(skill) or not (vote := rejection_of(skill, document.labels)):
            return False
        why = f"{vote.person.username} rejected it: {' '.join(vote.comment.split())}"
        advice = "To ask again, change the file or give it a new version."
        self.done.append(Done("Left for later:", f"skill {skill}", [why.rstrip(": "), advice]))
        return True

    def _check_has_a_live_version(self, name: str) -> None:
        own = (it.labels for it in self.documents if it.definition.name == name)
        is_given = any(it.version and not it.pinned for it in own)
        if not (is_given or Skill.objects.filter(name=name).exclude(live=None).exists()):
            message = _("Give the live version too, with its number.")
            raise Invalid([Problem(("pinned",), message)])

    def _save_agent(self, document: Document) -> None:
        agent = cast(AgentDefinition, document.definition)
        uncovered = dict(_uncovered_pins(agent))
        if not self.publishes:  # a pin may come before its version, but not in place of one in use
            awaited = self.drafts & _skills_in_use_by(agent.name)
            uncovered = {name: it for name, it in uncovered.items() if name in awaited}
        elif refused := [it for name, it in uncovered.items() if name not in self.waiting]:
            message = _("No published version would cover %s.")
            raise Invalid([Problem(("skills",), message % it) for it in refused])
        if uncovered:  # it would lose those skills until they are published
            self._leave(f"agent {agent.name}", sorted(uncovered))
        else:
            self._save_entry(document)

    def _leave(self, what: str, awaited: list[str]) -> None:
        note = f"It needs {', '.join(awaited)}. Apply the files again once that is published."
        self.done.append(Done("Left for later:", what, [note]))

    def _mark(self, document: Document) -> None:
        """A label that only stops things needs no review."""
        labels, name, kind = document.labels, document.definition.name, kind_of(document.definition)
        if not (labels.state or labels.revoked or labels.paused or labels.successor):
            return
        row = Agent.named(name) if kind == "agent" else locked_if_any(name)
        if isinstance(row, Skill):
            self._mark_skill(row, document)
        if row and (labels.paused or labels.successor) and not row.paused:
            set_paused(row, True, actor=self.actor)
            self.done.append(Done("Paused", f"{kind} {name}"))

    def _mark_skill(self, skill: Skill, document: Document) -> None:
        labels, actor = document.labels, self.actor
        version = resolve(skill, labels.version) if labels.state and self.publishes else None
        if version and not version.state and version not in (skill.live, skill.candidate):
            if self.is_reviewed and labels.state == "rolled_back":
                _check_no_skill_relies_on(version)
            rollout.mark(version, VersionStatus.State(str(labels.state)), actor=actor)
            self.done.append(Done("Marked", f"{version} as {labels.state}"))
        if unknown := set(labels.revoked) - {*cast(SkillDefinition, document.definition).standing}:
            message = _("It has no standing approval named %s.") % min(unknown)
            raise Invalid([Problem(("revoked",), message)])
        for it in skill.standing_approvals.filter(name__in=labels.revoked, revoked_at=None):
            standing.revoke(it, actor=actor, reason=_("A definition file says so."))
            self.done.append(Done("Revoked", f"the standing approval {it} of {skill}"))
        if labels.successor and not skill.successor_id:
            raise_for(missing(Skill, labels.successor, ("successor",)))
            rollout.hand_over(skill, Skill.objects.get(name=labels.successor), actor=actor)


def _each(documents: list[Document], step: Callable[[Document], None]) -> None:
    """Take the step for every document, and report all their problems in one refusal."""
    complaints: list[str] = []
    for document in documents:
        try:
            step(document)
        except Invalid as invalid:
            complaints += document.place.locate(invalid.problems)
        except Refused as refusal:
            complaints += document.place.locate([Problem((), refusal.message)])
    if complaints:
        raise Refused("invalid_definition", "\n".join(complaints))


def _team_of(document: Document) -> str:
    definition = document.definition
    return definition.team if isinstance(definition, SkillDefinition | ConnectionDefinition) else ""


def _check_keeps_its_team(document: Document) -> None:
    name, is_a_skill = document.definition.name, isinstance(document.definition, SkillDefinition)
    stored = locked_if_any(name) if is_a_skill else Connection.named(name)
    if stored and (why := why_not_replaced(stored, _team_of(document))):
        advice = _("Use another name, or add --move %s to take it from them.") % name
        raise Invalid([Problem(("team",), joined(why, advice))])


def _check_no_skill_relies_on(version: Version) -> None:
    """A pin avoids a version that was rolled back, so a step or a fact would get an older one."""
    if others := relying_on(version.skill, [version.major]):
        message = _("The skill %s relies on it.") % others[0].name
        raise Invalid([Problem(("state",), joined(message, _("Only --publish can mark it so.")))])


def _refuse_repeats(documents: list[Document]) -> None:
    seen = set()

    def note(document: Document) -> None:
        definition, labels = document.definition, document.labels
        key = kind_of(definition), definition.name, labels.pinned and labels.version
        if key in seen:
            raise Invalid([Problem(("name",), _("%s is defined twice.") % definition.name)])
        seen.add(key)

    _each(documents, note)


def _uncovered_pins(agent: AgentDefinition) -> Iterator[tuple[str, str]]:
    for name, pin in agent.named_skills:
        if pin and (skill := Skill.objects.filter(name=name).first()) and not resolve(skill, pin):
            yield name, f"{name}@{pin}"


def _skills_in_use_by(name: str) -> set[str]:
    if not (stored := Agent.named(name)):
        return set()
    granted = dict(stored.definition.named_skills)
    return {
        it.name for it in Skill.objects.filter(name__in=granted) if resolve(it, granted[it.name])
    }


def _keys_that_differ(before: dict[str, object], after: dict[str, object]) -> list[str]:
    if not before:
        return ["It is new."]
    keys = [key for key in after | before if before.get(key) != after.get(key)]
    return [f"Changes: {', '.join(keys) or 'its secret'}."]
