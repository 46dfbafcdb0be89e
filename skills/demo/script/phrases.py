"""Everything that the script can say. It follows the user's language, not the console's."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from skills.demo.script.sentences import Sentence


@dataclass(frozen=True)
class Call:
    skill: str
    arguments: dict[str, object]
    remark: str = ""  # said along with it
    if_refused: str = ""  # why a rule would refuse it, in the user's language


class Result(BaseModel):
    status: str
    code: str = ""
    message: str = ""
    data: Any = None  # for a question, the user's answer
    changes: list[dict[str, str]] = []


Move = Call | list[Call]
# A plan yields one or more calls, receives their results' data, and returns the answer.
Plan = Generator[Move, Any, str]


def call(skill: str, **arguments: object) -> Call:
    return Call(skill, {name: value for name, value in arguments.items() if value is not None})


@dataclass(frozen=True)
class Phrase:
    english: str
    chinese: str

    def to(self, sentence: Sentence, /, **values: object) -> str:
        return (self.chinese if sentence.is_chinese else self.english).format(**values)


@dataclass(frozen=True)
class Question:
    text: Phrase
    choices: tuple[Phrase, ...] = ()

    def ask(self, sentence: Sentence) -> Call:
        choices = [choice.to(sentence) for choice in self.choices]
        return call("ask_user", question=self.text.to(sentence), choices=choices)


ONLY_A_SCRIPT = Phrase(
    "I am a script, not a language model, and know only a few sentences, such as "
    '"Refund order A-1001, it arrived damaged". To connect a real model, set OPENAI_BASE_URL, '
    "OPENAI_API_KEY and OPENAI_MODEL, then start Countersign again.",
    "我是一段脚本，不是语言模型，只听得懂几句话，例如“订单 A-1001 坏了，请退款”。"
    "要接入真实模型，请设置 OPENAI_BASE_URL、OPENAI_API_KEY 和 OPENAI_MODEL，"
    "然后重新启动 Countersign。",
)

REFUNDED = Phrase(
    "Refunded ¥{amount:.2f} for order {order_id} (refund {id}).",
    "已为订单 {order_id} 退款 ¥{amount:.2f}（退款单 {id}）。",
)
AMOUNT_EDITED = Phrase(
    " I had asked for ¥{asked:.2f}; a reviewer changed the amount.",
    "我申请的是 ¥{asked:.2f}，审批人修改了金额。",
)
ALREADY_REFUNDED = Phrase(
    "Order {order_id} was already refunded ¥{refunded:.2f}, so I asked for nothing more.",
    "订单 {order_id} 此前已退款 ¥{refunded:.2f}，我没有再次申请。",
)
MORE_THAN_IT_COST = Phrase(
    "Order {order_id} cost only ¥{total:.2f}, which is less than the ¥{amount:.2f} asked for.",
    "订单 {order_id} 只付了 ¥{total:.2f}，少于申请退款的 ¥{amount:.2f}。",
)
ORDER = Phrase(
    "Order {order_id}: {item}, ¥{total:.2f}, {region}. Refunded so far: ¥{refunded:.2f}.",
    "订单 {order_id}：{item}，¥{total:.2f}，{region}。已退款 ¥{refunded:.2f}。",
)
PENDING = Phrase("Pending refund requests: {count}.", "待处理的退款申请共 {count} 笔。")
PENDING_LINE = Phrase(
    "- {order_id}: ¥{amount:.2f}, {region}, requested on {requested_on}",
    "- {order_id}：¥{amount:.2f}，{region}，{requested_on} 申请",
)
NONE_PENDING = Phrase(
    "No pending refund request matches. Try another region or an earlier date.",
    "没有符合条件的待处理退款。可以换个区域，或把日期提前。",
)
ANSWERED = Phrase("{skill} answered: {data}", "{skill} 返回：{data}")
ON_DUTY = Phrase("On duty today: {name}.", "今天值班的是 {name}。")
TOLD = Phrase('Sent to {to}: "{text}"', "已发送给 {to}：“{text}”")
STOCK_REPLY = Phrase(
    "We are sorry about the trouble with order {order_id}. We are looking into it.",
    "很抱歉订单 {order_id} 给您带来不便，我们正在处理。",
)
DRAFTED = Phrase(
    'Saved draft {id} for order {order_id}: "{text}" It has not been sent, and you can undo it.',
    "已为订单 {order_id} 保存草稿 {id}：“{text}”草稿尚未发送，可以撤销。",
)

WHICH_REGION = Question(
    Phrase("Which region?", "要哪个区域的？"),
    tuple(Phrase(it, it) for it in ("华东", "华南", "华北")),
)
WHICH_DAY = Question(
    Phrase("Of which day?", "要哪一天的？"), (Phrase("Today", "今天"), Phrase("Yesterday", "昨天"))
)
TO_WHOM = Question(
    Phrase("Who should get it?", "发给谁？"), (Phrase("Whoever is on duty", "值班同事"),)
)
NOT_UNDERSTOOD = Phrase(
    "I did not understand that, so I sent nothing. Ask again with a region, a day and a name.",
    "我没有听懂，所以没有发送。请带上区域、日期和收件人再说一次。",
)
DIGEST_SENT = Phrase(
    "Sent {to} the pending refunds of {region} on {day}: {count} in all. Next, {to} can pay them.",
    "已把{region} {day} 的 {count} 笔待处理退款发给 {to}。接下来可由 {to} 处理退款。",
)

NO_DISH = Phrase(
    "No dish is within those limits. Try a higher price or a longer wait.",
    "没有符合条件的菜品。可以提高预算，或放宽送达时间。",
)
DISH_LINE = Phrase(
    "- {dish}: ¥{price:.2f}, {minutes} minutes, rated {rating}",
    "- {dish}：¥{price:.2f}，{minutes} 分钟，评分 {rating}",
)
BEST = Phrase("{dish} is rated best, so I suggest that.", "{dish}评分最高，建议点这份。")
WHICH_ADDRESS = Question(Phrase("Where should it be delivered?", "送到哪里？"))
ORDERED = Phrase(
    "Ordered {dish} for ¥{price:.2f} (order {id}). Expect it in about {minutes} minutes.",
    "已下单{dish}，¥{price:.2f}（订单 {id}），预计 {minutes} 分钟送达，请留意电话。",
)

WILL_REFUND = Phrase(
    "We are sorry that it arrived damaged. We are refunding you:",
    "很抱歉商品有破损，我们将为您退款：",
)
APOLOGY = Phrase(
    "We are sorry about this, and are looking into it.", "很抱歉给您带来不便，我们正在核实。"
)
BY_KEYWORD = Phrase("Found by the demo's script, by keyword.", "由演示脚本按关键词找到。")
REVIEWED = Phrase(
    "The script found {clauses} key clauses and {risks} risks.",
    "脚本找到 {clauses} 个关键条款和 {risks} 项风险。",
)
HANDLED = Phrase('The ticket is answered: "{reply}"', "工单已处理，回复为：“{reply}”")
ARCHIVED = Phrase("Archived as {archived_as}. {summary}", "已归档为 {archived_as}。{summary}")
INVOICE_PAID = Phrase(
    "Paid ¥{amount:.2f} for invoice {invoice_id}, to account {paid_to}.",
    "已支付发票 {invoice_id} 的 ¥{amount:.2f}，收款账号 {paid_to}。",
)
CLEANED = Phrase(
    "The cleaned table has {cleaned_rows} rows. {notes}",
    "清洗后的表格有 {cleaned_rows} 行。{notes}",
)

NO_DETAILS = Phrase(
    "{skill} succeeded, but its result has no details that I can read.",
    "{skill} 已成功，但结果中没有我能读懂的详情。",
)
UNCERTAIN = Phrase(
    "I cannot tell whether this was done, so I will not try again. {message}",
    "无法确定操作是否已完成，因此我不会重试。{message}",
)
WAITING = Phrase("This has not finished yet. {message}", "操作尚未完成。{message}")
PART_DONE = Phrase(
    "Only part of that was done, so I will not try again. {message}",
    "操作只完成了一部分，因此我不会重试。{message}",
)
FAILED = Phrase("That was not done. {message}", "操作没有完成。{message}")
FAILURES = {
    "rule_violated": Phrase(
        "The policy refused this, so it was not done. {message}",
        "策略拒绝了这项操作，因此没有完成。{message}",
    ),
    "rejected": Phrase(
        "This was rejected, so it was not done. {message}",
        "已被驳回，操作没有执行。{message}",
    ),
    "expired": Phrase(
        "Nobody approved this in time, so it expired and was not done.",
        "审批已过期，操作没有执行。",
    ),
    "cancelled": Phrase("This was cancelled, so it was not done.", "操作已取消，没有执行。"),
    "not_done": Phrase(
        "The shop's own answer was lost, and a reviewer found that this was not done. {message}",
        "没有收到商店的答复，审批人核实后确认操作没有完成。{message}",
    ),
}
