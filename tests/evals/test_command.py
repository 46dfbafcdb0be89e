"""`countersign evaluate`, as a CI job runs it."""

import io
import json
import subprocess

import pytest
import yaml
from django.core.management import CommandError, call_command

from tests.support.authoring import save
from tests.support.evals import LISTING, TRACKING
from tests.support.instance import COUNTERSIGN
from tests.support.library import changed, define
from tests.support.servers import Answer
from tests.support.workflows import workflow

NAME = LISTING["name"]


def evaluate(*arguments):
    done = subprocess.run([COUNTERSIGN, "evaluate", *arguments], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def test_it_prints_each_part_and_null_for_the_unmeasured_with_no_worker(tested):
    done = evaluate(NAME, "--json", "--model", "default", "--min-score", "70")
    parts = {"trigger": 75, "arguments": 66.7, "result_shape": 66.7, "multi_turn": None}
    assert (done.returncode, json.loads(done.stdout)) == (0, {"score": 70.6, **parts})


def test_it_exits_1_for_a_draft_that_the_gate_would_stop(tested):
    save(tested.author, changed(LISTING, description="Does things."))
    done = evaluate(NAME, "--min-score", "90")
    assert done.returncode == 1
    assert "below the live version's 70.6" in done.stderr
    assert "below 90" in done.stderr
    assert 'choice: "pending in 华东" Called: nothing.' in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([NAME], "refused its API key"),
        (["list_pending_refund"], f"Did you mean {NAME}?"),
        ([NAME, "--model", "defualt"], "Did you mean default?"),
        (["draft_reply"], "no samples or cases"),
    ],
)
def test_it_exits_2_and_prints_no_score_when_there_is_none(tested, model, arguments, cause):
    model.will(Answer({}, 401))
    done = evaluate(*arguments, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_files_have_just_the_skills_evaluated_that_they_would_publish(tested, tmp_path):
    worse = changed(LISTING, description="Does things.")
    untested = changed(TRACKING, name="untested", samples=[], cases=[])
    flow = workflow({"id": "look", "skill": "untested"}) | {"cases": [{"user_input": "Go"}]}
    file, out, err = tmp_path / "skills.yaml", io.StringIO(), io.StringIO()
    file.write_text(yaml.safe_dump_all([worse, TRACKING, untested, flow], sort_keys=False))

    def run():
        with pytest.raises(CommandError) as failure:
            call_command("evaluate", "--json", "--files", file, stdout=out, stderr=err)
        return failure.value.returncode, str(failure.value)

    assert run() == (2, f"Apply the files first: {NAME} is not saved.")
    define(worse, untested, flow, changed(TRACKING, description="Unfinished."), publish=False)
    code, objection = run()

    assert (code, objection.startswith(f"{NAME}: The draft scores")) == (1, True)
    assert [json.loads(it)["skill"] for it in out.getvalue().splitlines()] == [NAME]
    assert err.getvalue() == "flow cannot be evaluated until its steps are published.\n"
