"""Picks out of a user's sentence what they want, by keywords in English and Chinese."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

Intent = Literal[
    "refund",
    "list",
    "look_up",
    "who",
    "tell",
    "draft",
    "digest",
    "dinner",
    "ticket",
    "contract",
    "clean",
    "invoice",
]

ORDER = re.compile(r"(?<![a-z])([a-z])-?(\d{3,})", re.I)
# Regions that the shop lacks are understood too, to show how the gate refuses them.
REGION = re.compile(r"华[东南西北中]|[东西][南北]|\b(?:east|south|west|north)", re.I)
ENGLISH_REGIONS = {"east": "华东", "south": "华南", "west": "华西", "north": "华北"}
NUMBER = r"(-?\d{1,9}(?:,\d{3})*(?:\.\d+)?)"
AMOUNTS = [
    rf"[¥￥]\s*{NUMBER}",
    rf"{NUMBER}\s*(?:元|块|yuan|rmb|cny)",
    rf"(?:refund|退款?)\s*{NUMBER}",
    # A bare number counts only when no unit follows it, unlike in "3 days late".
    rf"{NUMBER}\s*(?:$|[,，。]|\.(?!\d)|because\b)",
]
REASONS = {
    "damaged": r"damage|broke|crack|defect|坏|破|碎|损",
    "late": r"\blate\b|delay|迟|晚|延误",
}
REFUND = r"refund|money back|退"
NEGATION = r"\b(?:don['’]?t|do not|never|cancel)\b|不要|不用|别|取消"
QUESTION = r"^(?:is|was|has|did|what|when|why|how)\b|status|状态|进度|查|了吗|是否"
TELL = re.compile(
    r"^(?:please\s+|请|帮我)*(?:(?:tell|notify)\b(?!\s+me\b)|(?:告诉|通知)(?!我))\s*"
    r"(?:(?:the\s+)?\w+(?:\s+is)?\s+on\s+duty|(?:今天)?值班的?(?:同事|人员?)?|(?P<name>[a-z]+))"
    r"[\s:：,，]*(?:that\s+)?(?P<words>.+)",
    re.I | re.S,
)

SEND = r"发给|发送|转给|发出|\b(?:send|forward)\b"
DINNER = r"dinner|supper|takeaway|晚饭|晚餐|外卖"
CLEAN = r"clean|tidy|dedupe|清洗|去重|整理"
DAYS_AGO = {
    r"前天|day before yesterday": 2,
    r"昨天|昨日|yesterday": 1,
    r"今天(?!值班)|今日|today": 0,
}
ON_DUTY = "on duty"


@dataclass(frozen=True)
class Sentence:
    text: str
    today: date = date.min  # as the system prompt gives it

    @property
    def intent(self) -> Intent | None:
        if self.file_id:
            return (
                "contract" if self._has("contract|合同") else "clean" if self._has(CLEAN) else None
            )
        if self.invoice_id:
            return "invoice" if self._has(r"\bpay\b|付") and not self._has(NEGATION) else None
        if self.order_id and self._has("ticket|工单") and self.dictation:
            return "ticket"
        if TELL.match(self.text):
            return "tell"
        if self.order_id:
            return self._intent_for_order()
        if self._has(DINNER) and not self._has(NEGATION):
            return "dinner"
        if self._has(REFUND) and self._has(SEND) and not self._has(NEGATION):
            return "digest"
        if self._has(r"on duty|值班"):
            return "who"
        if self._has(REFUND) and self._has(r"list|show|pending|waiting|which|待|哪些|查|列|多少"):
            return "list"
        return None

    def _intent_for_order(self) -> Intent | None:
        if self._has(r"draft|起草|草稿|草拟"):
            return "draft"
        if self._has(NEGATION):
            return None
        if self._has(QUESTION):
            return "look_up"
        if self._has(REFUND):
            return "refund"
        return "look_up" if self._has(r"show|look|check|看") else None

    @property
    def is_chinese(self) -> bool:
        # Ignore region names, which are Chinese in English sentences too.
        return bool(re.search(r"[\u4e00-\u9fff]", REGION.sub("", self.text)))

    @property
    def order_id(self) -> str | None:
        """The order, if exactly one is named."""
        named = {f"{letter.upper()}-{digits}" for letter, digits in ORDER.findall(self.text)}
        return named.pop() if len(named) == 1 else None

    @property
    def invoice_id(self) -> str | None:
        found = re.search(r"INV-?(\d{3,})", self.text, re.I)
        return f"INV-{found[1]}" if found else None

    @property
    def file_id(self) -> str | None:
        found = re.search(r"file_[0-9a-z]{20}", self.text)
        return found[0] if found else None

    @property
    def amount(self) -> Decimal | None:
        text = ORDER.sub("order", self.text)
        for pattern in AMOUNTS:
            if found := re.search(pattern, text, re.I):
                return Decimal(found[1].replace(",", ""))
        return None

    @property
    def reason(self) -> str | None:
        return next((reason for reason, words in REASONS.items() if self._has(words)), None)

    @property
    def region(self) -> str | None:
        found = REGION.search(self.text)
        return ENGLISH_REGIONS.get(found[0].lower(), found[0]) if found else None

    @property
    def since(self) -> str | None:
        found = re.search(r"\d{4}-\d\d-\d\d", self.text)
        return found[0] if found else None

    @property
    def day(self) -> str | None:
        ago = next((days for words, days in DAYS_AGO.items() if self._has(words)), None)
        is_known = ago is not None and self.today > date.min
        return self.since or (str(self.today - timedelta(days=ago or 0)) if is_known else None)

    @property
    def minutes(self) -> int | None:
        found = re.search(r"(\d{1,4})\s*(?:分钟|min)", self.text, re.I)
        return int(found[1]) if found else None

    @property
    def addressee(self) -> str | None:
        """Whom to send something to: a name, ON_DUTY, or None if it is unclear."""
        if self._has(r"on duty|值班"):
            return ON_DUTY
        found = re.search(r"(?:给|\bto\b|^)\s*([a-z]+)\W*$", self.text, re.I)
        return found[1].lower() if found else None

    @property
    def recipient(self) -> str | None:
        """The colleague to tell, or None for whoever is on duty."""
        found = TELL.match(self.text)
        return found["name"].lower() if found and found["name"] else None

    @property
    def dictation(self) -> str | None:
        """The words to pass on: what follows the recipient, or a colon."""
        found = TELL.match(self.text) or re.search(r"[:：]\s*(?P<words>.+)", self.text, re.S)
        return found["words"] if found else None

    def _has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.I))
