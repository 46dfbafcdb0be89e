"""`countersign evaluate`, as a CI job runs it."""

import json
import subprocess

import pytest

from tests.support.authoring import save
from tests.support.evals import LISTING
from tests.support.instance import COUNTERSIGN
from tests.support.library import changed
from tests.support.servers import Answer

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
