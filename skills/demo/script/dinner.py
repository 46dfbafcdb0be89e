"""Ordering dinner: search, compare the best three, have the user confirm, keep the address."""

from dataclasses import replace

from skills.demo.script import phrases
from skills.demo.script.moves import Plan, call
from skills.demo.script.sentences import Sentence

COMPARED = 3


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
