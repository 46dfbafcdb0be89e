"""How a card says where a value came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from approvals.cards import Passage, Row
from audit.masking import Mask
from countersign.messages import gettext as _
from skills.calls.descriptions import label_of, visible
from skills.calls.origins import Record, key_of, most_doubtful, values_in
from skills.calls.passages import masked
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.policy import Origin
from skills.catalog.definitions.skill import SkillDefinition, fields_of, items_of
from skills.catalog.own_words import of_skill
from skills.catalog.snapshot import cached_snapshot

PUBLIC_NAMES = {Origin.DOCUMENT: Origin.BACKEND, Origin.UNVERIFIED: Origin.REQUESTER}


@dataclass(frozen=True)
class Marks:
    records: Mapping[str, Record]  # of one argument's values, by key
    mask: Mask

    def on(self, row: Row, name: str, value: Any, schema: Schema) -> Row:
        keys = map(key_of, values_in({name: value}))
        records = [self.records[key] for key in keys if key in self.records]
        if not records:  # it is empty or was removed, or its call was not traced
            origin = Origin.DEFAULT if row.is_default else Origin.UNKNOWN
            return replace(row, name=name, origin=origin if row.was is None else Origin.REVIEWER)
        record = most_doubtful(records)
        origin = Origin(record["origin"])
        label, note = _words_for(origin, record)
        if any(it["origin"] != origin for it in records):
            label = _("In part: %s") % label
        # One of the skill's own choices is no payee or amount that somebody planted.
        if origin == Origin.DOCUMENT and (items_of(schema) or schema).keys() & {"enum", "const"}:
            origin = Origin.MODEL
        return replace(
            row,
            name=name,
            origin=str(PUBLIC_NAMES.get(origin, origin)),
            origin_label=label,
            is_suspect=origin == Origin.DOCUMENT,
            is_unverified=origin == Origin.UNVERIFIED,
            origin_note=note,
            passage=self._passage(record),
        )

    def _passage(self, record: Record) -> Passage | None:
        """Masked again, as the call may since have learnt of more that is sensitive."""
        if "passage" not in record:
            return None
        before, value, after = record["passage"]
        field = " · ".join(_labels(record.get("field", ()), _skill_of(record)))
        return Passage(*map(visible, (*masked(before, value, after, self.mask), field)))


def _skill_of(record: Record) -> SkillDefinition | None:
    version = cached_snapshot().versions.get(record.get("version", ""))
    return version.definition if version else None


def _labels(keys: Iterable[str], skill: SkillDefinition | None) -> Iterator[str]:
    schema = (skill.returns if skill else None) or {}
    for key in keys:
        schema = fields_of(items_of(schema) or schema).get(key, {})
        yield of_skill(label_of(key, schema), skill if schema else None)


def _words_for(origin: Origin, record: Record) -> tuple[str, str]:
    """A label, and a sentence that explains it."""
    source, skill = record.get("source"), of_skill(record.get("skill", ""), _skill_of(record))
    match origin:
        case Origin.REQUESTER if source == "form":
            return _("Typed by the requester"), ""
        case Origin.REQUESTER if source == "memory":
            return _("Said by the requester before"), _("The agent has it in its memory of them.")
        case Origin.REQUESTER if source == "choice":
            return _("Picked by the requester"), _("The model offered it as a choice.")
        case Origin.REQUESTER:
            return _("Said by the requester"), ""
        case Origin.UNVERIFIED:
            return _("In the request, unverified"), _(
                "These words were passed along as the requester's. Countersign did not hear them."
            )
        case Origin.BACKEND:
            return _("From “%s”") % skill, _("A field of the backend's reply holds it.")
        case Origin.DOCUMENT:
            named = _("Only in a file's name") if source == "file name" else ""
            return named or _("Only in text from “%s”") % skill, _(
                "It is not in the requester's words, or in a backend's record. "
                "Whoever wrote this text may have planted it."
            )
        case Origin.REVIEWER:
            return _("Set by a reviewer"), ""
        case Origin.DEFAULT if source:
            return _("Set by an author"), _("A workflow or the agent's instructions hold it.")
        case Origin.DEFAULT:
            return _("Default"), ""
        case Origin.MODEL:
            return _("From the model"), _(
                "Nobody said it, and no backend gave it. The model chose it or worked it out."
            )
    return _("Origin unknown"), _("It is in nothing that Countersign has seen.")


def name_of_origin(origin: str) -> str:
    """For where nothing more is known of it, as in the log."""
    from_a_reply = {
        Origin.BACKEND.value: _("From a backend's record"),
        Origin.DOCUMENT.value: _("Only in fetched text"),
    }
    return from_a_reply.get(origin) or _words_for(Origin(origin), {})[0]
