"""The live skills whose requests a draft is most likely to steal."""

from skills.catalog.definitions.cases import Case
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.finding.stock import live_cards
from skills.evals.wording import whole_wording

NEAREST = 3


def neighbours_of(draft: SkillDefinition) -> list[tuple[str, list[Case]]]:
    """Each by name, with the cases that it should get, those most like the draft first."""
    from skills.evals.likeness import Likeness  # numpy, which few processes need

    others = [card.skill for card in live_cards() if card.skill.name != draft.name]
    tested = [(skill, cases) for skill in others if (cases := _its_own(skill))]
    texts = [[*whole_wording(skill), *(it.user_input for it in cases)] for skill, cases in tested]
    likeness = Likeness(texts).to(whole_wording(draft))
    nearest = (-likeness).argsort(kind="stable")[:NEAREST]
    return [(tested[row][0].name, _most_at_risk(tested[row][1], draft)) for row in nearest]


def _most_at_risk(cases: list[Case], draft: SkillDefinition) -> list[Case]:
    from skills.evals.likeness import Likeness

    likeness = Likeness([[case.user_input] for case in cases]).to(whole_wording(draft))
    return [cases[row] for row in (-likeness).argsort(kind="stable")]


def _its_own(skill: SkillDefinition) -> list[Case]:
    return [case for case in skill.all_cases if case.trigger and not case.asks]
