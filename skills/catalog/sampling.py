"""Keeping something that was tried as one of a draft's samples."""

from typing import Any

from audit.actors import Actor
from audit.language.speaking import in_english
from audit.masking import Mask
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.skill import Sample, SkillDefinition
from skills.catalog.drafting import save_draft
from skills.catalog.models import Skill


@in_english()
def keep_sample(
    skill: Skill,
    sentence: str,
    arguments: dict[str, Any],
    mask: Mask,
    *,
    actor: Actor,
    revision: int,
) -> Sample:
    """Add it, in place of any with the same sentence. Models see samples, so it is masked."""
    draft = skill.draft
    mask = (mask | Mask(frozenset(draft.sensitive))).learning(arguments)
    data = {"user_input": mask.hide_text(sentence), "params": _params(draft, arguments, mask)}
    sample = parse(Sample, data)
    others = [it for it in draft.samples if it.user_input != sample.user_input]
    samples = [it.as_data() for it in (*others, sample)]
    save_draft(
        parse(SkillDefinition, skill.data | {"samples": samples}), actor=actor, revision=revision
    )
    return sample


def _params(draft: SkillDefinition, arguments: dict[str, Any], mask: Mask) -> dict[str, Any] | None:
    """As much of the masked arguments as fits the contract, since a misfit blocks publishing."""
    masked = mask.hide_keys(mask.hide(arguments))
    untouched = {name: value for name, value in arguments.items() if masked.get(name) == value}
    for params in (masked, untouched):
        if not draft.problems_with(params):
            return dict(params)
    return None
