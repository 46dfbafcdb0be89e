"""What the shop does, and what it refuses."""

from datetime import date
from decimal import Decimal
from http import HTTPStatus

from skills.demo.refusals import Refusal
from skills.demo.shop.records import (
    Archived,
    Draft,
    DraftState,
    Message,
    Order,
    Reason,
    Records,
    Refund,
    RefundRequest,
    Region,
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
