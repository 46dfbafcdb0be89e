"""Made-up refunds and look-ups, as events of the shape and size that the gate writes."""

import random
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from audit.actors import SYSTEM, Actor
from audit.log import Trail
from countersign.ids import new_id

REMARKS = (
    *(
        "包装破损，客户要求退款",
        "物流延迟三天，客户不满意",
        "尺码不合适，申请退货",
        "收到的颜色不对",
    ),
    *("The parcel arrived damaged", "Delivery was three days late", "Wrong size was sent"),
)
CHECKS = [
    {"check": name, "passed": True}
    for name in ("version", "requester", "permission", "schema", "rules", "duplicates")
]
AGENT = Actor("agent", new_id("agent"), "support")
PEOPLE = [Actor("person", new_id("person"), f"user{number}") for number in range(40)]
IDS = {name: new_id(name) for name in ("skill", "version")}


class Entry(NamedTuple):
    trail: Trail
    type: str
    actor: Actor
    facts: dict[str, Any]

    def record(self) -> None:
        self.trail.record(self.type, actor=self.actor, **self.facts)


def order_id(number: int) -> str:
    return f"ORD{number * 7919 % 10**9:09d}"


def customer(number: int) -> str:
    """Two characters that no other call has together, though each is in hundreds."""
    return chr(0x5100 + number % 1000) + chr(0x6100 + number // 1000)


def entries(seed: int) -> Iterator[Entry]:
    chance = random.Random(seed)
    for number in count():
        yield from _call(number, chance)


def _call(number: int, chance: random.Random) -> Iterator[Entry]:
    is_refund, (requester, reviewer) = number % 4 == 0, chance.sample(PEOPLE, 2)
    order = order_id(number)
    arguments: dict[str, Any] = {"order_id": order, "customer": customer(number)}
    subjects = {**IDS, "call": new_id("call"), "agent": AGENT.id, "requester": requester.id}
    if is_refund:
        arguments |= {"amount": chance.randint(100, 90_000) / 100, "note": chance.choice(REMARKS)}
        subjects["approval"] = new_id("appr")
    labels = {
        "skill": "issue_refund" if is_refund else "look_up_order",
        "version": "1.0.0",
        "risk": "high" if is_refund else "low",
        "agent": AGENT.name,
        "requester": requester.name,
        "summary": f"退款：订单 {order}" if is_refund else f"Look up order {order}",
        "arguments": arguments,
    }
    trail, request = (
        Trail(subjects, labels),
        {"method": "POST", "url": "http://shop/refunds", "body": arguments},
    )
    yield Entry(
        trail, "call.accepted", AGENT, {"entrance": "rest", "mode": "live", "checks": CHECKS}
    )
    if is_refund:
        digest = {"digest": chance.randbytes(32).hex()}
        yield Entry(trail, "approval.opened", AGENT, {**digest, "quorum": 1, "group": "finance"})
        yield Entry(trail, "approval.voted", reviewer, {**digest, "decision": "approve"})
        yield Entry(trail, "approval.approved", reviewer, digest)
        yield Entry(trail, "call.sending", SYSTEM, {"request": request, "checks": CHECKS})
    reply = {"http_status": 200, "raw": f'{{"order_id": "{order}", "state": "paid"}}'}
    data = {"order_id": order, "state": "paid"}
    ending = {
        "outcome": "succeeded",
        "code": "ok",
        "data": data,
        "duration_ms": chance.randint(5, 900),
    }
    yield Entry(
        trail, "call.succeeded", SYSTEM, {**ending, "request": request, "responses": [reply]}
    )
