"""Sending one region's pending refunds of one day to a colleague, asking for what is unclear."""

from collections.abc import Callable, Generator
from typing import Any

from skills.demo.script import phrases
from skills.demo.script.moves import Move, Plan, call
from skills.demo.script.sentences import ON_DUTY, Sentence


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
