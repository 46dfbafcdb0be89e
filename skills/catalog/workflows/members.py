"""The skills that a workflow's steps name, as they would be called."""

from collections.abc import Collection, Iterator

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import Step, name_and_pin
from skills.catalog.models import Skill
from skills.catalog.own_words import as_message
from skills.catalog.pins import resolve
from skills.catalog.releases.numbers import next_release
from skills.catalog.snapshot import Snapshot


class Members:
    """Looks up steps' skills. Those in `along` are published in the same transaction, so their
    drafts are used."""

    def __init__(self, along: Collection[str] = (), snapshot: Snapshot | None = None) -> None:
        self._along, self._snapshot = along, snapshot
        self._rows: dict[str, Skill | None] = {}

    def row(self, pinned: str) -> Skill | None:
        name, _pin = name_and_pin(pinned)
        if self._snapshot:
            return self._snapshot.skills.get(name)
        if name not in self._rows:
            self._rows[name] = Skill.objects.select_related("live").filter(name=name).first()
        return self._rows[name]

    def get(self, pinned: str) -> SkillDefinition | None:
        if not (skill := self.row(pinned)):
            return None
        name, pin = name_and_pin(pinned)
        if name in self._along and pin in ("", str(self.major(name))):
            return skill.draft
        version = resolve(skill, pin)
        return version.definition if version else None

    def label_of(self, step: Step, workflow: SkillDefinition | None = None) -> str:
        skill = self.get(step.skill) if step.skill and not step.title else None
        return as_message(skill.label, skill) if skill else as_message(step.label, workflow)

    def major(self, name: str) -> int | None:
        """What a step that names no major is pinned to when it is published."""
        from skills.catalog.releases.publication import has_changes  # which checks workflows

        if not (skill := self.row(name)):
            return None
        if name in self._along and has_changes(skill):
            return next_release(skill).parts[0]
        return skill.live.major if skill.live else None

    def reached_by(self, skill: SkillDefinition) -> Iterator[SkillDefinition]:
        """The skills that a workflow calls, including through nested workflows, each once."""
        waiting, seen = list(skill.step_skills), set()
        while waiting:
            if (pinned := waiting.pop(0)) not in seen and (member := self.get(pinned)):
                seen.add(pinned)
                waiting += member.step_skills
                yield member

    def pinned(self, draft: SkillDefinition) -> SkillDefinition:
        """As publishing would store it."""
        return draft.with_pins(self.pins_for(draft))

    def pins_for(self, skill: SkillDefinition) -> dict[str, int]:
        unpinned = (name for name in skill.pinned_skills if "@" not in name)
        return {name: major for name in unpinned if (major := self.major(name))}
