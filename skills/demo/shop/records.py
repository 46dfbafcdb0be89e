"""What the shop keeps on record."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

Region = Literal["华东", "华南", "华北"]
Reason = Literal["damaged", "late", "other"]
DraftState = Literal["draft", "discarded"]
# Exact in the shop, and a plain number in JSON, where pydantic would write a string.
# A float holds 15 digits.
Yuan = Annotated[Decimal, Field(ge=0, max_digits=15, decimal_places=2), PlainSerializer(float)]


class Order(BaseModel):
    order_id: str
    item: str
    total: Yuan
    region: Region
    phone: str
    ordered_on: date
    delivery: Literal["delivered", "damaged", "late"]
    refunded: Yuan = Decimal(0)


class RefundRequest(BaseModel):
    order_id: str
    amount: Yuan
    reason: Reason
    region: Region
    requested_on: date


class Refund(BaseModel):
    id: str
    order_id: str
    amount: Yuan
    reason: Reason
    state: Literal["paid"] = "paid"
    key: str = ""  # the Idempotency-Key that it was asked for with


class Message(BaseModel):
    id: str
    to: str
    text: str
    state: Literal["sent"] = "sent"


class Draft(BaseModel):
    id: str
    order_id: str
    text: str
    state: DraftState = "draft"


class Dinner(BaseModel):
    id: str
    dish: str
    price: Yuan
    minutes: int
    address: str
    state: Literal["placed"] = "placed"


class Archived(BaseModel):
    id: str
    name: str
    summary: str


class Records(BaseModel):
    orders: dict[str, Order]
    requests: list[RefundRequest]
    colleagues: list[str]
    roster: list[str]
    refunds: list[Refund] = []
    messages: list[Message] = []
    drafts: dict[str, Draft] = {}
    dinners: list[Dinner] = []
    archive: list[Archived] = []
