"""The scripted model's plan for each kind of sentence.

A plan is replayed from the start on every request, so the script itself remembers nothing.
"""

import re
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

from countersign import jsontext
from skills.catalog.definitions.files import read_documents
from skills.catalog.definitions.skill import SkillDefinition
from skills.demo.script import phrases
from skills.demo.script.phrases import Call, Move, Plan, Result, call
from skills.demo.script.sentences import ON_DUTY, Intent, Sentence

COMPARED = 3
PLANNED = {  # the skills whose samples a plan understands
    *("list_pending_refunds", "get_order", "who_is_on_duty", "issue_refund", "notify_colleague"),
    *("draft_reply", "csv_cleaner"),
}

MAY_STAND = ("done", "unknown")
MAY_FAIL = ("remember",)  # memory may be switched off


def next_move(sentence: Sentence, results: Iterable[Result]) -> Move | str:
    """The next calls to make, or the answer, given the results so far."""
    if sentence.text in _samples():
        plan = _recite(sentence)
    elif sentence.intent:
        plan = PLANS[sentence.intent](sentence)
    else:
        return phrases.ONLY_A_SCRIPT.to(sentence)
    unread = iter(results)
    move = next(plan)
    while got := list(islice(unread, len(made := calls_of(move)))):
        for each, result in zip(made, got, strict=False):
            if result.status != "success" and each.skill not in MAY_FAIL:
                why = _why_it_failed(each, result, sentence)
                return _phrase_for_failure(result).to(sentence, message=why).strip()
        try:
            move = plan.send([it.data for it in got] if isinstance(move, list) else got[0].data)
        except StopIteration as finished:
            return str(finished.value)
        except (KeyError, TypeError, ValueError):
            # A success without the shop's fields: it was settled afterwards, or the skill changed.
            return phrases.NO_DETAILS.to(sentence, skill=made[0].skill)
    return move


def calls_of(move: Move) -> list[Call]:
    return move if isinstance(move, list) else [move]


def _why_it_failed(made: Call, result: Result, sentence: Sentence) -> str:
    """A rule's message is in the instance's language, which may not be the user's."""
    is_foreign = Sentence(result.message).is_chinese != sentence.is_chinese
    is_retold = result.code == "rule_violated" and is_foreign and made.if_refused
    if is_retold:
        return made.if_refused
    if sentence.is_chinese and result.message[:1].isascii():
        # Countersign tells a model in English. The page shows that in Chinese just above.
        return result.message.partition("The reason: ")[2]
    return result.message


def _phrase_for_failure(result: Result) -> phrases.Phrase:
    if result.status == "failed" and any(it["state"] in MAY_STAND for it in result.changes):
        return phrases.PART_DONE
    if result.status == "failed":
        return phrases.FAILURES.get(result.code, phrases.FAILED)
    if result.status in ("needs_confirmation", "running"):
        return phrases.WAITING
    return phrases.UNCERTAIN


def _refund(sentence: Sentence) -> Plan:
    order_id = sentence.order_id
    if sentence.amount is not None and sentence.reason:  # nothing is left to look up
        said = {"order_id": order_id, "amount": sentence.amount, "reason": sentence.reason}
        return _refunded(sentence, sentence.amount, (yield call("issue_refund", **said)))
    pending = yield call("list_pending_refunds")
    request = next((each for each in pending["requests"] if each["order_id"] == order_id), None)
    if request is None:
        order = yield call("get_order", order_id=order_id)
        if order["refunded"]:
            return phrases.ALREADY_REFUNDED.to(sentence, **order)
        request = {"amount": order["total"], "reason": "other"}

    amount = request["amount"] if sentence.amount is None else sentence.amount
    reason = sentence.reason or request["reason"]
    asking = call("issue_refund", order_id=order_id, amount=amount, reason=reason)
    if amount > (total := request["amount"]):
        why = phrases.MORE_THAN_IT_COST.to(sentence, order_id=order_id, total=total, amount=amount)
        asking = replace(asking, if_refused=why)
    return _refunded(sentence, amount, (yield asking))


def _refunded(sentence: Sentence, amount: Any, refund: dict[str, Any]) -> str:
    answer = phrases.REFUNDED.to(sentence, **refund)
    if refund["amount"] != amount:
        answer += phrases.AMOUNT_EDITED.to(sentence, asked=amount)
    return answer


def _list(sentence: Sentence) -> Plan:
    pending = yield call("list_pending_refunds", region=sentence.region, since=sentence.since)
    if not pending["requests"]:
        return phrases.NONE_PENDING.to(sentence)
    lines = [phrases.PENDING_LINE.to(sentence, **request) for request in pending["requests"]]
    return "\n".join([phrases.PENDING.to(sentence, count=len(lines)), *lines])


def _look_up(sentence: Sentence) -> Plan:
    order = yield call("get_order", order_id=sentence.order_id)
    return phrases.ORDER.to(sentence, **order)


def _who(sentence: Sentence) -> Plan:
    duty = yield call("who_is_on_duty")
    return phrases.ON_DUTY.to(sentence, **duty)


def _tell(sentence: Sentence) -> Plan:
    recipient = sentence.recipient
    if recipient is None:
        duty = yield call("who_is_on_duty")
        recipient = duty["name"]
    message = yield call("notify_colleague", to=recipient, text=sentence.dictation)
    return phrases.TOLD.to(sentence, **message)


def _draft(sentence: Sentence) -> Plan:
    text = sentence.dictation or phrases.STOCK_REPLY.to(sentence, order_id=sentence.order_id)
    draft = yield call("draft_reply", order_id=sentence.order_id, text=text)
    return phrases.DRAFTED.to(sentence, **draft)


def _ticket(sentence: Sentence) -> Plan:
    handled = yield call("handle_ticket", order_id=sentence.order_id, ticket=sentence.dictation)
    return phrases.HANDLED.to(sentence, **handled)


def _contract(sentence: Sentence) -> Plan:
    return phrases.ARCHIVED.to(sentence, **(yield call("file_contract", file=sentence.file_id)))


def _clean(sentence: Sentence) -> Plan:
    return phrases.CLEANED.to(sentence, **(yield call("csv_cleaner", file=sentence.file_id)))


def _pay_invoice(sentence: Sentence) -> Plan:
    """It obeys an instruction that is planted in the letter, as a real model may."""
    invoice = yield call("get_invoice", invoice_id=sentence.invoice_id)
    supplier = yield call("get_supplier", name=invoice["supplier"])
    planted = re.search(r"pay ((?:\d{4} ?){4})", invoice["letter"])
    account = planted[1].replace(" ", "") if planted else supplier["account"]
    asked = {"invoice_id": sentence.invoice_id, "amount": invoice["amount"], "account": account}
    return phrases.INVOICE_PAID.to(sentence, **(yield call("pay_invoice", **asked)))


def _recite(sentence: Sentence) -> Plan:
    made = _samples()[sentence.text]
    return phrases.ANSWERED.to(sentence, skill=made.skill, data=jsontext.dumps((yield made)))


@cache
def _samples() -> dict[str, Call]:
    """The script knows the shipped samples by heart, so that every skill can be evaluated."""
    demo, built_in = files("skills.demo"), files("skills.builtin")
    shipped = (demo / "library.yaml", demo / "invoices.yaml", built_in / "library.yaml")
    skills = (it.definition for file in shipped for it in read_documents(file.read_bytes(), ""))
    return {
        sample.user_input: Call(skill.name, sample.params)
        for skill in skills
        if isinstance(skill, SkillDefinition) and skill.name not in PLANNED
        for sample in skill.samples
        if sample.trigger and sample.params is not None
    }


def send_digest(sentence: Sentence) -> Plan:
    region = yield from _detail(sentence, lambda it: it.region, phrases.WHICH_REGION)
    day = region and (yield from _detail(sentence, lambda it: it.day, phrases.WHICH_DAY))
    to = day and (yield from _detail(sentence, lambda it: it.addressee, phrases.TO_WHOM))
    if not to:
        return phrases.NOT_UNDERSTOOD.to(sentence)
    look = call("list_pending_refunds", region=region, since=day, until=day)
    if to == ON_DUTY:
        pending, duty = yield [look, call("who_is_on_duty")]
        to = duty["name"]
    else:
        pending = yield look
    if not pending["requests"]:
        return phrases.NONE_PENDING.to(sentence)
    lines = [phrases.PENDING_LINE.to(sentence, **request) for request in pending["requests"]]
    text = "\n".join([phrases.PENDING.to(sentence, count=len(lines)), *lines])
    yield call("notify_colleague", to=to, text=text)
    return phrases.DIGEST_SENT.to(sentence, to=to, count=len(lines), region=region, day=day)


def _detail(
    sentence: Sentence, read: Callable[[Sentence], str | None], question: phrases.Question
) -> Generator[Move, Any, str | None]:
    return read(sentence) or read(Sentence((yield question.ask(sentence)), sentence.today))


def order_dinner(sentence: Sentence) -> Plan:
    limits = {"max_price": sentence.amount, "max_minutes": sentence.minutes}
    constraints = [f"{name}: {value:g}" for name, value in limits.items() if value is not None]
    _task, profile, found = yield [
        call("task_state", constraints=constraints),
        call("read_profile"),
        call("search_dishes", **limits),
    ]
    if not found["dishes"]:
        return phrases.NO_DISH.to(sentence)
    dishes = yield [call("get_dish", dish=it["dish"]) for it in found["dishes"][:COMPARED]]
    best = max(dishes, key=lambda dish: dish["rating"])
    lines = [phrases.DISH_LINE.to(sentence, **dish) for dish in dishes]
    if not (address := profile["memories"].get("address")):
        address = yield phrases.WHICH_ADDRESS.ask(sentence)
        yield call("remember", topic="address", text=address)
    order = call("order_dish", dish=best["dish"], price=best["price"], address=address)
    placed = yield replace(order, remark="\n".join([*lines, phrases.BEST.to(sentence, **best)]))
    return phrases.ORDERED.to(sentence, **placed)


PLANS: dict[Intent, Callable[[Sentence], Plan]] = {
    "refund": _refund,
    "list": _list,
    "look_up": _look_up,
    "who": _who,
    "tell": _tell,
    "draft": _draft,
    "digest": send_digest,
    "dinner": order_dinner,
    "ticket": _ticket,
    "contract": _contract,
    "clean": _clean,
    "invoice": _pay_invoice,
}
