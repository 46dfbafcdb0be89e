"""The shop's routes: each one parses a request and calls the business."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from http import HTTPStatus
from typing import Annotated

from django.utils import timezone
from pydantic import BaseModel, Field

from countersign import jsontext
from skills.demo.refusals import Refusal
from skills.demo.shop import business, invoices
from skills.demo.shop.records import DraftState, Reason, Region, Store, Yuan

Text = Annotated[str, Field(min_length=1, max_length=2000)]


class RequestFilter(BaseModel, extra="forbid"):
    region: Region | None = None
    since: date = date.min
    until: date = date.max


class DishFilter(BaseModel, extra="forbid"):
    max_price: Decimal | None = None
    max_minutes: int | None = None


class NewDinner(BaseModel, extra="forbid"):
    dish: str
    price: Yuan
    address: Text


class NewRefund(BaseModel, extra="forbid"):
    order_id: str
    amount: Annotated[Yuan, Field(gt=0)]
    reason: Reason = "other"


class NewMessage(BaseModel, extra="forbid"):
    to: str
    text: Text


class NewDraft(BaseModel, extra="forbid"):
    order_id: str
    text: Text


class NewEntry(BaseModel, extra="forbid"):
    name: Text
    summary: Text


class NewTransfer(BaseModel, extra="forbid"):
    invoice_id: str
    amount: Yuan
    account: Text


def read(store: Store, path: list[str], query: Mapping[str, str]) -> object:
    records = store.records
    match path:
        case ["orders", order_id]:
            return business.find_order(records, order_id)
        case ["refund-requests"]:
            wanted = RequestFilter.model_validate(query)
            requests = business.pending_requests(records, wanted.region, wanted.since, wanted.until)
            return {"count": len(requests), "requests": requests}
        case ["duty"]:
            today = timezone.localdate()
            return {"name": business.on_duty(records, today), "date": today}
        case ["refunds"]:
            return {"refunds": records.refunds}
        case ["refunds", key]:
            return business.find_refund(records, key)
        case ["messages"]:
            return {"messages": records.messages}
        case ["drafts"]:
            return {"drafts": list(records.drafts.values())}
        case ["dishes"]:
            dishes = business.search(**dict(DishFilter.model_validate(query)))
            return {"count": len(dishes), "dishes": dishes}
        case ["dishes", name]:
            return business.find_dish(name)
        case ["dinners"]:
            return {"dinners": records.dinners}
        case ["invoices", invoice_id]:
            return invoices.find_invoice(records, invoice_id)
        case ["suppliers", name]:
            return invoices.find_supplier(name)
    raise _no_route("GET", path)


def write(store: Store, path: list[str], body: bytes, key: str) -> object:
    with store.changing() as records:
        match path:
            case ["refunds"]:
                refund = NewRefund.model_validate(_parsed(body))
                return business.pay_refund(
                    records, refund.order_id, refund.amount, refund.reason, key
                )
            case ["messages"]:
                message = NewMessage.model_validate(_parsed(body))
                return business.send_message(records, message.to, message.text)
            case ["drafts"]:
                draft = NewDraft.model_validate(_parsed(body))
                return business.create_draft(records, draft.order_id, draft.text)
            case ["drafts", draft_id, "discard" | "restore" as verb]:
                state: DraftState = "discarded" if verb == "discard" else "draft"
                return business.set_draft_state(records, draft_id, state)
            case ["archive"]:
                entry = NewEntry.model_validate(_parsed(body))
                return business.archive(records, entry.name, entry.summary)
            case ["dinners"]:
                dinner = NewDinner.model_validate(_parsed(body))
                return business.order(records, dinner.dish, dinner.price, dinner.address)
            case ["transfers"]:
                return invoices.pay(records, **dict(NewTransfer.model_validate(_parsed(body))))
        raise _no_route("POST", path)


def _parsed(body: bytes) -> object:
    """Parse JSON with exact decimals. pydantic would round an invalid amount through a float."""
    try:
        return jsontext.loads(body)
    except ValueError as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_request", f"Not JSON: {error}.") from None


def _no_route(method: str, path: list[str]) -> Refusal:
    message = f"The demo shop has no {method} /{'/'.join(path)}."
    return Refusal(HTTPStatus.NOT_FOUND, "no_such_route", message)
