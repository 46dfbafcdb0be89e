"""The shop's records, kept in one JSON file so that they survive a restart."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

Region = Literal["华东", "华南", "华北"]
Reason = Literal["damaged", "late", "other"]
DraftState = Literal["draft", "discarded"]
# Exact in the shop, and a plain number in JSON, where pydantic would write a string.
# A float holds 15 digits.
Yuan = Annotated[Decimal, Field(ge=0, max_digits=15, decimal_places=2), PlainSerializer(float)]


ORDERS: dict[str, tuple[str, str, Region]] = {
    "A-1001": ("Ceramic teapot", "129.50", "华东"),
    "A-1002": ("Espresso machine", "899.00", "华东"),
    "A-1003": ("Desk lamp", "76.00", "华南"),
    "A-1004": ("Wool blanket", "245.00", "华北"),
    "A-1005": ("Standing desk", "2380.00", "华南"),
    "A-1006": ("Rice cooker", "319.00", "华东"),
    "A-1007": ("Bamboo steamer", "48.80", "华南"),
    "A-1008": ("Air purifier", "1260.00", "华北"),
    "A-1009": ("Linen curtains", "188.00", "华东"),
    "A-1010": ("Chef's knife", "215.00", "华南"),
    "A-1011": ("Yoga mat", "89.90", "华北"),
    "A-1012": ("Office chair", "1099.00", "华东"),
    "A-1013": ("Glass vase", "64.00", "华东"),
    "A-1014": ("Electric kettle", "139.00", "华南"),
    "A-1015": ("Humidifier", "169.00", "华北"),
    "A-1016": ("Cast-iron wok", "158.00", "华东"),
    "A-1017": ("Floor fan", "229.00", "华南"),
    "A-1018": ("Down duvet", "760.00", "华北"),
    "A-1019": ("Bath towels", "99.00", "华东"),
    "A-1020": ("Dehumidifier", "980.00", "华南"),
    "A-1021": ("Thermos flask", "79.00", "华北"),
    "A-1022": ("Bookshelf", "420.00", "华东"),
    "A-1023": ("Picnic basket", "118.00", "华南"),
    "A-1024": ("Oil heater", "359.00", "华北"),
    "A-1025": ("Wall clock", "85.50", "华东"),
    "A-1026": ("Robot vacuum", "1899.00", "华南"),
    "A-1027": ("Door mat", "35.00", "华北"),
    "A-1028": ("Dinner set", "268.00", "华东"),
    "A-1029": ("Umbrella", "59.00", "华南"),
    "A-1030": ("Reading light", "112.00", "华北"),
}

# Why each customer wants their money back, and how many days ago they asked.
REQUESTS: dict[str, tuple[Reason, int]] = {
    "A-1001": ("damaged", 1),
    "A-1002": ("damaged", 2),
    "A-1003": ("late", 0),
    "A-1004": ("late", 9),
    "A-1005": ("other", 3),
    "A-1006": ("late", 5),
    "A-1007": ("damaged", 1),
    "A-1008": ("damaged", 12),
    "A-1009": ("late", 1),
}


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
    transfers: dict[str, str] = {}  # the account that each invoice was paid to


class Store:
    def __init__(self, path: Path, *, today: date) -> None:
        self._path = path
        self._lock = threading.Lock()
        if path.exists():
            self.records = Records.model_validate_json(path.read_bytes())
        else:
            self._save(opening_records(today))

    @contextmanager
    def changing(self) -> Iterator[Records]:
        """Yield a copy of the records to one writer at a time, and save it unless that raises."""
        with self._lock:
            records = self.records.model_copy(deep=True)
            yield records
            self._save(records)

    def _save(self, records: Records) -> None:
        # Renaming is atomic, so a kill in mid-write leaves the old file whole.
        partial = self._path.with_suffix(".partial")
        partial.write_text(records.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(self._path)
        self.records = records


def opening_records(today: date) -> Records:
    orders = {order_id: _order(order_id, today) for order_id in ORDERS}
    requests = [
        RefundRequest(
            order_id=order_id,
            amount=orders[order_id].total,
            reason=reason,
            region=orders[order_id].region,
            requested_on=today - timedelta(days=days_ago),
        )
        for order_id, (reason, days_ago) in REQUESTS.items()
    ]
    return Records(
        orders=orders, requests=requests, colleagues=["lin", "zhao", "chen"], roster=["lin", "zhao"]
    )


def _order(order_id: str, today: date) -> Order:
    item, total, region = ORDERS[order_id]
    reason, days_ago = REQUESTS.get(order_id, ("other", int(order_id[-1])))
    return Order(
        order_id=order_id,
        item=item,
        total=Decimal(total),
        region=region,
        phone=f"555-01{order_id[-2:]}",
        ordered_on=today - timedelta(days=days_ago + 7),
        delivery="delivered" if reason == "other" else reason,
    )
