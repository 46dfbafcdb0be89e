"""Hints for a skill's author on what models get wrong, for skills in English or Chinese. No hint
blocks saving or publishing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.utils import timezone

from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.schemas import types_of, walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.search.cards import LONGEST_BRIEF
from skills.catalog.tools import LONGEST_GUIDANCE, description_of, guidance_of
from skills.llm.tokens import count_tokens

HAN = r"[\u3400-\u9fff]"

READS = "get|list|look|lookup|find|search|show|read|fetch|check|query|view|count|track|retrieve"
WRITES = (
    "create|add|delete|remove|cancel|send|pay|set|edit|modify|close|approve|reject|assign|submit"
    "|publish|grant|revoke|write|save|notify|reset|discard|reopen|archive"
)
# These are nouns as often as verbs: "lists orders and refunds" changes nothing.
WRITES_OR_NOUNS = "update|change|refund|issue|book|order|post|draft|transfer|reply|mark|hold"
OTHER_VERBS = (
    "ask|tell|summari[sz]e|translate|classify|extract|convert|calculate|compare|clean|explain"
    "|rewrite|generate|make|run|start|stop|open|move|copy|merge|sort|export|import|upload|download"
    "|verify|validate|review|answer|suggest|estimate|schedule|escalate|confirm|resolve|renew|apply"
    "|request|report|record|register|invite|block|lock|unlock|ship|return|restore|handle|analy[sz]e"
    "|who|what|when|where|which|how|is"
)
READS_ZH = "查询|查看|查找|获取|搜索|列出|读取|检索|统计|查"
WRITES_ZH = (
    "创建|新建|新增|添加|删除|取消|发送|支付|修改|更新|更改|关闭|批准|提交|发布|发起|设置|通知|保存"
)
OTHER_VERBS_ZH = "总结|翻译|分类|提取|转换|计算|生成|起草|导出|导入|检查|审核|申请|分配|清洗|处理"

PLACEHOLDER_NAME = r"(my|new|test)?(tool|skill|func|function|api|action|test|untitled|temp)?\d*"
FEW_VALUES = r"status|state|type|kind|category|priority|level|region|currency|mode|channel"
FEW_VALUES_ZH = r"(状态|类型|类别|种类|优先级|级别|等级|地区|区域|币种|渠道|方式)$"
LISTS_VALUES = r"\bone of\b|\beither\b|\w+, \w+,? or \w+|之一|可选值|\w、\w+[、或]"
DENIAL = r"\b(?:not|never|cannot|\w+n't)\b[^.;]*|(?:不|无法|请勿)[^。；，,.;]*"


@dataclass(frozen=True)
class Advice:
    kind: str
    message: str


def advise(skill: SkillDefinition) -> list[Advice]:
    advisers = (_on_name, _on_triggers, _on_parameters, _on_samples, _on_length, _on_mixing)
    return [advice for adviser in (_on_policy, *advisers) for advice in adviser(skill)]


def _on_policy(skill: SkillDefinition) -> Iterator[Advice]:
    today = timezone.localdate(timezone=timezone.get_default_timezone()).isoformat()
    for terms in skill.approval.standing:
        if terms.until and terms.until < today:
            message = _(
                "The standing approval %(name)s ended on %(day)s, so it covers nothing. "
                "Give it a later day, or remove it."
            )
            yield Advice("ended", message % {"name": terms.name, "day": terms.until})
    with suppress(expressions.ExpressionError):  # a ${ that is still being typed
        read = [expressions.fields_read(it, "totals") for _at, it in skill.policy_expressions]
        for name in skill.totals:
            if not any(names is None or name in names for names in read):
                message = _("Nothing reads the total %s, so it limits nothing. Add a rule for it.")
                yield Advice("unread_total", message % name)


def _on_name(skill: SkillDefinition) -> Iterator[Advice]:
    words = _words(skill.name)
    verbs = f"{READS}|{WRITES}|{WRITES_OR_NOUNS}|{OTHER_VERBS}"
    verbs_zh = f"{READS_ZH}|{WRITES_ZH}|{OTHER_VERBS_ZH}"
    # A name in pinyin is judged by the Chinese title that it spells.
    has_verb = any(re.fullmatch(verbs, word) for word in words) or re.search(
        f"(?:{verbs_zh}){HAN}|{HAN}(?:{verbs_zh})", skill.title
    )
    if re.fullmatch(PLACEHOLDER_NAME, "".join(words)) or len(words) < 2 or not has_verb:
        yield Advice("name", _("Name it with a verb and an object, such as look_up_order."))


def _on_triggers(skill: SkillDefinition) -> Iterator[Advice]:
    if not skill.use_when:
        yield Advice("no_trigger", _("Fill in “Use when”, so that an agent knows when to pick it."))
    if not skill.avoid_when:
        message = _("Fill in “Do not use when”, so that it is not taken for a similar skill.")
        yield Advice("no_exclusion", message)


def _on_parameters(skill: SkillDefinition) -> Iterator[Advice]:
    for name, schema in skill.inputs.items():
        label = schema.get("title") or name
        if _is_nested(schema, skill.parameters):
            message = _("“%s” has fields inside it. Models fill in flat parameters more reliably.")
            yield Advice("nested", message % label)
        if _wants_choices(name, schema):
            message = _(
                "“%s” takes any text. If only a few values are right, list them as choices."
            )
            yield Advice("free_text", message % label)
        if skill.may_lack(name):
            message = _("“%s” is optional. Give it a default, so that a model need not guess.")
            yield Advice("no_default", message % label)


def _is_nested(schema: Schema, root: Schema) -> bool:
    nodes = [node for _path, node in walk(schema)]
    for keyword in ("$defs", "definitions"):
        used = {node.get("$ref") for node in nodes}
        shared = root.get(keyword, {}).items()
        nodes += [
            it for name, it in shared if f"#/{keyword}/{name}" in used and isinstance(it, dict)
        ]
    return any("object" in types_of(node) or "properties" in node for node in nodes)


def _wants_choices(name: str, schema: Schema) -> bool:
    if types_of(schema) != {"string"} or schema.keys() & {"enum", "const", "format", "pattern"}:
        return False
    title = schema.get("title", "")
    last_words = [word for text in (name, title) for word in _words(text)[-1:]]
    return bool(
        any(re.fullmatch(FEW_VALUES, word) for word in last_words)
        or re.search(FEW_VALUES_ZH, title or name)
        or re.search(LISTS_VALUES, schema.get("description", ""), re.IGNORECASE)
    )


def _on_samples(skill: SkillDefinition) -> Iterator[Advice]:
    if sum(sample.trigger for sample in skill.samples) < 2:
        yield Advice("few_samples", _("Add at least two samples of what a user would say."))


def _on_length(skill: SkillDefinition) -> Iterator[Advice]:
    if (length := len(guidance_of(skill))) > LONGEST_GUIDANCE:
        message = _(
            "The description, the two “when” lines and the first samples come to %(length)d "
            "characters. A model is shown at most %(most)d, so shorten them."
        )
        yield Advice("cut_brief", message % {"length": length, "most": LONGEST_GUIDANCE})
    elif (tokens := count_tokens(description_of(skill))) > LONGEST_BRIEF:
        message = _(
            "The description, the two “when” lines and the first samples come to about %(tokens)d "
            "tokens. An agent reads them on every turn, so aim for %(most)d."
        )
        yield Advice("long_brief", message % {"tokens": tokens, "most": LONGEST_BRIEF})


def _on_mixing(skill: SkillDefinition) -> Iterator[Advice]:
    texts = (" ".join(_words(skill.name)), skill.title, skill.description)
    if any(map(_describes_read_and_write, texts)) or any(
        map(_chooses_read_or_write, skill.inputs.values())
    ):
        message = _("It seems both to read and to change things. Make that two skills.")
        yield Advice("mixed", message)


def _describes_read_and_write(text: str) -> bool:
    text = re.sub(DENIAL, "", text.lower())
    reads = rf"\b(?:{READS})(?:e?s)?\b"
    writes = rf"\b(?:{WRITES})s?\b"
    also_writes = rf"(?:{writes}|(?:{WRITES_OR_NOUNS})s? (?:it|its|them|their|the|an?)\b)"
    joined, joined_zh = r"\b(?:and|or|then|also) ", "(?:并且?|和|或者?|及|与|然后|再|也可以?|、)"
    patterns = (
        rf"{reads}.*{joined}{also_writes}",
        rf"^{reads} {joined}(?:{WRITES_OR_NOUNS})",
        rf"^(?:{WRITES}|{WRITES_OR_NOUNS})s?\b.*{joined}{reads}",
        rf"(?:{READS_ZH}).*{joined_zh}(?:{WRITES_ZH})|^(?:{WRITES_ZH}).*{joined_zh}(?:{READS_ZH})",
        "增删改查",
    )
    return any(re.search(pattern, text) for pattern in patterns)


def _chooses_read_or_write(schema: Schema) -> bool:
    """Whether a parameter chooses between reading and writing, such as get or delete."""
    choices = [" ".join(_words(str(it))) for it in schema.get("enum", [])]
    starts = (rf"(?:{READS})\b|{READS_ZH}", rf"(?:{WRITES}|update)\b|{WRITES_ZH}")
    return all(any(re.match(start, choice) for choice in choices) for start in starts)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name).lower())
