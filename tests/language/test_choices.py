"""A choice such as `damaged` is shown with its meaning in Chinese, and is sent as it is."""

import re

import pytest
from django.utils import translation

from config.translations import catalogue
from skills.builtin.installer import library
from skills.calls.cards import flattened
from skills.calls.models import Call
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import fields_of
from tests.language.test_catalogue import ROOT
from tests.support.calls import propose, whole_log
from tests.support.library import ISSUE_REFUND, changed, define

IN_CHINESE = {"Accept-Language": "zh"}


def refund_with(cast, reasons):
    rules = [{"require": "args.reason != 'other'", "message": "Say why."}]
    reason = {"type": "string", "enum": reasons}
    define(changed(ISSUE_REFUND, parameters__properties__reason=reason, rules=rules))
    call = propose(cast, reason="damaged")
    return call, f"/admin/queue/{call['approval_id']}/"


def test_the_card_and_its_form_explain_a_choice_but_the_log_and_the_agent_get_the_code(cast):
    call, card = refund_with(cast, ["damaged", "late", "other"])

    def seen(path):
        return cast.reviewer.console.get(path, headers=IN_CHINESE).text

    assert ">破损（damaged）</bdi>" in seen(card)
    assert "“其他（other）”" in seen(card)  # in the rule
    assert '<option value="late">送达延误（late）</option>' in seen(f"{card}edit/")

    cast.reviewer.decide(call, arguments={"reason": "late"})
    assert re.search("送达延误（late）</bdi>.*破损（damaged）</del>", seen(card), re.S)
    assert "送达延误（late）" in seen(f"/admin/calls/{call['call_id']}/")
    assert 'from "damaged" to "late"' in cast.agent.result(call)["message"]
    assert Call.objects.get().arguments["reason"] == "late"
    assert ("damaged" in whole_log(), "破损" in whole_log()) == (True, False)


def test_a_code_among_other_choices_may_mean_something_else_and_is_left_alone(cast):
    _call, card = refund_with(cast, ["damaged", "other"])
    assert ">damaged</bdi>" in cast.reviewer.console.get(card, headers=IN_CHINESE).text


def test_every_meaning_ends_with_its_code():
    choices = [it for it in catalogue.read(ROOT) if (it.context or "").startswith("one of ")]
    assert choices
    assert [it.string for it in choices if not it.string.endswith(f"（{it.id}）")] == []


@pytest.mark.parametrize("skill", library(), ids=lambda it: it.name)
def test_every_field_that_a_built_in_skill_returns_has_a_title_to_translate(skill):
    fields = [field for _path, it in walk(skill.returns) for field in fields_of(it).items()]
    assert [name for name, it in fields if "title" not in it] == []


def test_a_contracts_review_is_read_in_chinese():
    skill = next(it for it in library() if it.name == "review_contract")
    review = {"risks": [{"severity": "high"}], "not_found": ["term", "payment"]}
    with translation.override("zh-hans"):
        rows = [(it.label, it.value) for it in flattened(review, skill.returns, (), skill=skill)]
    assert [value for _label, value in rows] == ["高（high）", "期限（term）、付款（payment）"]
    assert not re.search("[A-Za-z]", "".join(label for label, _value in rows))
