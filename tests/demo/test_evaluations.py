"""With nothing but the scripted model, an author can change any of the demo's skills."""

import io

from django.core.management import call_command

from audit.actors import OPERATOR
from skills.catalog.models import Skill
from skills.evals import evaluations, runner
from skills.evals.readiness import why_it_measures_nothing


def test_each_skills_evaluation_measures_something(demo, settings, tmp_path):
    call_command("demo_setup", url=demo.url, stdout=io.StringIO())
    scores, stopped = {}, {}
    for skill in filter(evaluations.is_tested, Skill.objects.all()):
        evaluation = evaluations.start(skill.name, actor=OPERATOR, here=True)
        runner.carry_out(evaluation.id)
        evaluation.refresh_from_db()
        scores[skill.name] = evaluation.score.score
        if why := why_it_measures_nothing(evaluation):
            stopped[skill.name] = why
    assert stopped == {}
    assert scores["issue_refund"] == 100
