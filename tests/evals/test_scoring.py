"""The score's weights, and what counts as the right arguments and the right shape."""

import pytest

from skills.catalog.definitions.parser import parse_document
from skills.catalog.definitions.skill import Case
from skills.evals.cases import aims_of
from skills.evals.grades import argument_problems, shape_of, shape_problems
from skills.evals.scores import Marks, Score, score_of
from tests.support.library import ISSUE_REFUND, REFUND

PLAIN, FOLLOW_UP = Case(user_input="a"), Case(user_input="b", history=["a"])
RIGHT = {"trigger": True, "arguments": True, "result_shape": True}


def test_the_worked_example_in_the_manual():
    trials = [
        (PLAIN, Marks(**RIGHT)),
        (PLAIN, Marks(**RIGHT | {"arguments": False}, fault="arguments")),
        (PLAIN, Marks(trigger=False, fault="choice")),  # a near miss that triggered
        (FOLLOW_UP, Marks(**RIGHT)),
        (FOLLOW_UP, Marks(**dict.fromkeys(RIGHT, False), fault="choice")),
    ]
    # 0.40 * 60 + 0.25 * 50 + 0.20 * 75 + 0.15 * 50
    assert score_of(trials) == Score(59, trigger=60, arguments=50, result_shape=75, multi_turn=50)


def test_an_unmeasured_part_is_left_out_and_the_others_weigh_more():
    trials = [(PLAIN, Marks(trigger=True, arguments=False, fault="arguments"))]
    assert score_of(trials) == Score(61.5, trigger=100, arguments=0)  # 40 of 65
    assert score_of([]) == Score()


@pytest.mark.parametrize(
    ("expected", "given", "problems"),
    [
        (REFUND, {"amount": 100.0}, []),
        (REFUND, {"amount": 101}, ["Amount is wrong."]),
        (REFUND, {"amount": "100"}, ["Amount is wrong."]),
        (REFUND | {"amount": 1}, {"amount": True}, ["Amount is wrong."]),
        (REFUND, {"reason": "late"}, ["Reason is wrong."]),
        (REFUND, {"card": "1"}, ["Card was not asked for."]),
        (REFUND | {"card": "1"}, {}, ["Card is missing."]),
        (REFUND | {"card": "*"}, {"card": "1"}, []),
        (REFUND | {"card": "a•••z"}, {"card": "a to z"}, []),
        (REFUND | {"card": "a•••az"}, {"card": "az"}, ["Card is wrong."]),
        ({"amount": 100}, {"order_id": "any"}, []),
    ],
)
def test_arguments_are_right_if_they_would_make_the_same_call(expected, given, problems):
    given = REFUND | {"reason": "other"} | given
    assert list(argument_problems(parse_document(ISSUE_REFUND), expected, given)) == problems


def test_a_result_needs_the_examples_fields_and_kinds_but_not_its_values():
    example = {"count": 1, "rows": [{"id": "a"}], "note": None}
    assert not list(shape_problems(example, {"count": 2.5, "rows": [], "note": 1, "more": 1}))
    assert list(shape_problems(example, {"count": "2", "rows": [{}, {}, {"id": 1}]})) == [
        "count should be a number, but is text.",
        "The result has no rows[].id.",
        "rows[].id should be text, but is a number.",
        "The result has no note.",
    ]


def test_a_shape_holds_no_value():
    result = {"name": "王芳", "rows": [{"sum": 1.5}, {}], "by_card": {"6222-01": 3}, "ok": True}
    assert shape_of(result) == {"name": "", "rows": [{"sum": 0}], "by_card": {}, "ok": False}


def test_advice_counts_each_kind_and_the_share_from_real_traffic():
    cases = [Case(user_input=str(it), real=it < 2, trigger=bool(it)) for it in range(5)]
    aims = {aim.label: (aim.count, aim.is_met) for aim in aims_of(cases)}
    assert aims["Cases"] == ("5", True)
    assert aims["Near misses"] == ("1", True)
    assert aims["Shorthand"] == aims["Missing details"] == aims["Ambiguous"] == ("0", False)
    assert aims["From real traffic"] == ("40%", False)
    assert [aim.is_met for aim in aims_of(cases[:4])][::6] == [False, True]
