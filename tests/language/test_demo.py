"""The demo's library comes in the instance's language."""

from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.releases.numbers import contract_changes
from skills.demo.installer import library


def skills():
    found = [it.definition for it in (*library(), *library("workflows.yaml"))]
    return {it.name: it for it in found if isinstance(it, SkillDefinition)}


def test_in_chinese_only_its_words_differ(settings):
    english = skills()
    settings.INSTANCE_LANGUAGE = "zh-hans"
    chinese = skills()
    assert english["issue_refund"].approval.summary.startswith("Refund ¥")
    assert chinese["issue_refund"].approval.summary.startswith("为订单 ${args.order_id} 退款")
    for name, skill in chinese.items():
        assert not skill.title.isascii()
        assert not list(contract_changes(english[name], skill))
        assert [it.require for it in skill.rules] == [it.require for it in english[name].rules]
        assert skill.action.http == english[name].action.http
