"""The score that each version keeps."""

from skills.catalog.models import Skill, Version
from skills.evals.models import Evaluation


def evaluations_by_version(skill: Skill) -> dict[Version, Evaluation]:
    """Oldest first: the last before each was published or, with none, the first one after."""
    finished = list(skill.evaluations.filter(state=Evaluation.State.FINISHED).defer("data"))
    kept = {}
    for version in skill.versions.order_by("published_at").defer("data"):
        its = [it for it in finished if it.revision == version.revision]
        before = [it for it in its if it.finished_at and it.finished_at <= version.published_at]
        if (found := before[:1] or its[-1:]) and found[0].score.score is not None:
            kept[version] = found[0]
    return kept
