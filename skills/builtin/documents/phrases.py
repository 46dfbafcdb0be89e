"""A document's fixed words. They follow the language of its material, not the console's."""

import re

from audit.tokens import CJK

CHINESE = {
    "Weekly report": "周报",
    "Figure": "指标",
    "This week": "本周",
    "Week before": "上周",
    "Change": "变化",
    "Rows": "记录数",
    "Total": "合计",
    "no currency": "未注明币种",
    "Minutes": "会议纪要",
    "Decisions": "决议",
    "Actions": "待办事项",
    "Open questions": "待定问题",
    "Task": "事项",
    "Owner": "负责人",
    "Due": "期限",
    "The documents say nothing about this.": "知识库中没有相关内容。",
}


def is_chinese(text: str) -> bool:
    return len(re.findall(f"[{CJK}]", text[:5000])) > len(re.findall(r"[A-Za-z]{2,}", text[:5000]))


def worded(english: str, *, chinese: bool) -> str:
    return CHINESE[english] if chinese else english


def line(text: object) -> str:
    """Someone's text inside Markdown, where it must not start a heading, a link or a cell."""
    return re.sub(r"([\\`*_\[\]<>|#!])", r"\\\1", " ".join(str(text).split()))


def table(headings: list[str], rows: list[list[str]]) -> str:
    cells = ([*map(line, row)] for row in (headings, ["---"] * len(headings), *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
