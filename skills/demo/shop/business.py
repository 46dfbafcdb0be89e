"""What the shop does, and what it refuses."""

from datetime import date
from decimal import Decimal
from http import HTTPStatus

from pydantic import BaseModel

from skills.demo.refusals import Refusal
from skills.demo.shop.records import (
    Archived,
    Dinner,
    Draft,
    DraftState,
    Message,
    Order,
    Reason,
    Records,
    Refund,
    RefundRequest,
    Region,
    Yuan,
)


def find_order(records: Records, order_id: str) -> Order:
    if order_id not in records.orders:
        raise Refusal(HTTPStatus.NOT_FOUND, "order_not_found", f"There is no order {order_id}.")
    return records.orders[order_id]


def pending_requests(
    records: Records, region: Region | None, since: date, until: date
) -> list[RefundRequest]:
    return [
        request
        for request in records.requests
        if not records.orders[request.order_id].refunded
        and region in (None, request.region)
        and since <= request.requested_on <= until
    ]


def find_refund(records: Records, key: str) -> Refund:
    if not (refund := next((it for it in records.refunds if it.key == key), None)):
        raise Refusal(HTTPStatus.NOT_FOUND, "refund_not_found", f"No refund has the key {key}.")
    return refund


def pay_refund(
    records: Records, order_id: str, amount: Decimal, reason: Reason, key: str
) -> Refund:
    order = find_order(records, order_id)
    if order.refunded:
        message = f"Order {order_id} was already refunded ¥{order.refunded:.2f}."
        raise Refusal(HTTPStatus.CONFLICT, "already_refunded", message)
    if amount > order.total:
        message = f"Order {order_id} cost only ¥{order.total:.2f}."
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "amount_too_high", message)
    order.refunded = amount
    number = len(records.refunds) + 1
    refund = Refund(id=f"R-{number}", order_id=order_id, amount=amount, reason=reason, key=key)
    records.refunds.append(refund)
    return refund


def on_duty(records: Records, day: date) -> str:
    return records.roster[day.toordinal() % len(records.roster)]


def send_message(records: Records, to: str, text: str) -> Message:
    if to not in records.colleagues:
        raise Refusal(HTTPStatus.NOT_FOUND, "colleague_not_found", f"Nobody here is called {to}.")
    message = Message(id=f"M-{len(records.messages) + 1}", to=to, text=text)
    records.messages.append(message)
    return message


def create_draft(records: Records, order_id: str, text: str) -> Draft:
    find_order(records, order_id)
    draft = Draft(id=f"D-{len(records.drafts) + 1}", order_id=order_id, text=text)
    records.drafts[draft.id] = draft
    return draft


def set_draft_state(records: Records, draft_id: str, state: DraftState) -> Draft:
    if draft_id not in records.drafts:
        raise Refusal(HTTPStatus.NOT_FOUND, "draft_not_found", f"There is no draft {draft_id}.")
    records.drafts[draft_id].state = state
    return records.drafts[draft_id]


def archive(records: Records, name: str, summary: str) -> Archived:
    entry = Archived(id=f"C-{len(records.archive) + 1}", name=name, summary=summary)
    records.archive.append(entry)
    return entry


class Dish(BaseModel):
    dish: str
    price: Yuan  # with delivery
    minutes: int
    rating: float
    about: str


MENU = {
    dish: Dish(dish=dish, price=Decimal(price), minutes=minutes, rating=rating, about=about)
    for dish, price, minutes, rating, about in [
        ("烤鸭半只", "88", 40, 4.9, "Half a roast duck, with pancakes"),
        ("砂锅粥", "36", 45, 4.9, "Rice porridge from a clay pot"),
        ("番茄牛腩饭", "38", 25, 4.8, "Beef and tomato on rice"),
        ("鲜虾云吞面", "32", 20, 4.7, "Prawn wontons in noodle soup"),
        ("麻婆豆腐饭", "26", 28, 4.6, "Spicy tofu on rice"),
        ("照烧鸡排饭", "42", 22, 4.4, "Glazed chicken on rice"),
        ("三文鱼沙拉", "58", 15, 4.3, "Salmon salad"),
    ]
}


def search(max_price: Decimal | None, max_minutes: int | None) -> list[dict[str, object]]:
    """The dishes within the limits, best rated first."""
    return [
        dish.model_dump(include={"dish", "price", "minutes"})
        for dish in sorted(MENU.values(), key=lambda dish: -dish.rating)
        if max_price is None or dish.price <= max_price
        if max_minutes is None or dish.minutes <= max_minutes
    ]


def find_dish(name: str) -> Dish:
    if name not in MENU:
        raise Refusal(HTTPStatus.NOT_FOUND, "dish_not_found", f"There is no dish {name}.")
    return MENU[name]


def order(records: Records, name: str, price: Decimal, address: str) -> Dinner:
    dish = find_dish(name)
    if price != dish.price:
        raise Refusal(HTTPStatus.CONFLICT, "wrong_price", f"{name} costs ¥{dish.price:.2f}.")
    id = f"T-{len(records.dinners) + 1}"
    records.dinners.append(
        Dinner(id=id, dish=name, price=price, minutes=dish.minutes, address=address)
    )
    return records.dinners[-1]
