"""The scripted model's answers to the prompts of the demo's skills."""

import json
import re
from collections.abc import Callable
from typing import Any

from skills.demo.script import phrases
from skills.demo.script.sentences import Sentence

CLAUSES = {
    "parties": "甲方[：:]|between",
    "term": "期限|term of",
    "payment": "支付|pay",
    "termination": "解除|terminat",
    "liability": "赔偿|liab",
    "confidentiality": "保密|confiden",
    "disputes": "争议|dispute",
}
RISKS = {
    "high": "随时解除|为限|at any time|limited to",
    "medium": "自动续|违约金|automatically|penalt",
}
LONGEST_LINE = 300


def answer_to_prompt(system: str, text: str) -> str | None:
    """The answer to one of the demo skills' prompts, or None for any other text."""
    for opening, answer in ANSWERS.items():
        if opening in system or text.startswith(opening):
            reply = answer(text)
            return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
    return None


def _classify(text: str) -> Any:
    return {"category": Sentence(text).reason or "other"}


def _choose_remedy(text: str) -> Any:
    given = json.loads(text.partition("\n\n")[2])
    is_due = given["category"] == "damaged" and not given["already_refunded"]
    reply = (phrases.WILL_REFUND if is_due else phrases.APOLOGY).to(Sentence(given["ticket"]))
    return {"remedy": "refund" if is_due else "apology", "reply": reply}


def _review(text: str) -> Any:
    lines = [line[:LONGEST_LINE] for line in text.splitlines()]
    remark = phrases.BY_KEYWORD.to(Sentence(text[:LONGEST_LINE]))

    def matching(patterns: dict[str, str]) -> list[tuple[str, str]]:
        return [
            (name, it)
            for name, words in patterns.items()
            for it in lines
            if re.search(words, it, re.I)
        ]

    return {
        "clauses": [
            {"kind": kind, "quote": it, "summary": remark} for kind, it in matching(CLAUSES)
        ],
        "risks": [{"severity": level, "quote": it, "why": remark} for level, it in matching(RISKS)],
    }


def _sum_up(text: str) -> str:
    counts = {"clauses": text.count('"kind":'), "risks": text.count('"severity":')}
    return phrases.REVIEWED.to(Sentence(text[:LONGEST_LINE]), **counts)


def _quote_the_first(text: str) -> Any:
    return {"answer": text.splitlines()[1][:LONGEST_LINE], "used": [1]}


def _minutes(text: str) -> Any:
    return {"summary": text[:LONGEST_LINE], "decisions": [], "actions": [], "open_questions": []}


ANSWERS: dict[str, Callable[[str], Any]] = {
    "Classify this complaint": _classify,
    "Choose the remedy": _choose_remedy,
    "Review this contract": _review,
    "Sum up this review": _sum_up,
    "Answer the question from the numbered passages": _quote_the_first,
    "Turn these notes of a meeting into minutes": _minutes,
    "Find every record in the text": lambda _text: {"records": []},
}
