"""A backtest of many past calls, each with two facts and a total.

The calls are made by SQL, and have no events. Each was put to people. A tenth were rejected, and
the rest had their facts read again and were sent. The draft adds a rule and a standing approval.
"""

import argparse
import cProfile
import json
import pstats
import resource
import time
from contextlib import nullcontext
from typing import Any

from benchmarks.measuring import report, scratch_instance
from config.operations import process

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--calls", type=int, default=100_000)
parser.add_argument("--profile", action="store_true", help="also say where the time goes")
options = parser.parse_args()


def skill(name: str, risk: str, parameters: dict[str, str], **more: Any) -> dict[str, Any]:
    fields = {field: {"type": type} for field, type in parameters.items()}
    method = "GET" if risk == "low" else "POST"
    return {
        **{"kind": "skill", "name": name, "description": "Made up.", "risk": risk},
        "parameters": {"properties": fields, "required": [*fields]},
        "action": {"http": {"connection": "shop", "method": method, "path": f"/{name}"}},
        **more,
    }


def rules(*conditions: str) -> list[dict[str, str]]:
    return [{"require": it, "message": "No."} for it in conditions]


LIVE = skill(
    "refund",
    "high",
    {"order_id": "string", "amount": "number"},
    facts={
        "order": {"skill": "get_order", "with": {"id": "${args.order_id}"}},
        "account": {"skill": "get_account", "with": {"id": "${facts.order.customer}"}},
    },
    totals={"day": {"sum": "args.amount", "by": "facts.order.customer", "per": "24h"}},
    rules=rules(
        "args.amount <= facts.order.paid", "facts.account.state == 'open'", "totals.day <= 100000"
    ),
)
SMALL = {
    "name": "small",
    "when": "args.amount <= 50 && facts.order.state == 'delivered'",
    **{"calls": 1000, "sum": {"of": "args.amount", "at_most": 20_000}},
    **{"per": "24h", "until": "2999-12-31"},
}
DRAFT = LIVE | {
    "rules": LIVE["rules"] + rules("args.amount <= 180"),
    "approval": {"standing": [SMALL]},
}
LIBRARY = [
    {"kind": "connection", "name": "shop", "base_url": "https://shop.invalid"},  # never reached
    skill("get_order", "low", {"id": "string"}),
    skill("get_account", "low", {"id": "string"}, sensitive=["phone"]),
    LIVE,
    {"kind": "agent", "name": "support", "skills": ["refund"]},
]

# Spread over 90 days, and 5,000 customers.
PLAN = """
    CREATE TEMPORARY TABLE plan AS SELECT n, 'A-' || n AS sale, 'C-' || n %% 5000 AS customer,
        (13800000000 + n %% 5000)::text AS phone, n * 37 %% 200 + 0.5 AS amount,
        now() - interval '1 hour' - interval '90 days' * (1 - n::float / %(calls)s) AS at,
        n %% 10 = 0 AS is_rejected
    FROM generate_series(1, %(calls)s) n
"""
ROUNDS = "plan JOIN generate_series(1, 2) round ON round = 1 OR NOT is_rejected"
HIDDEN = "json_build_array(phone)::text"
KEY = """left(encode(sha256(convert_to('["{}@1",{{"id":"' || {} || '"}}]', 'utf8')), 'hex'), 32)"""


def call_id(kind: str, round: object = 0) -> str:
    return f"'call_{kind}' || {round} || lpad(n::text, 18, '0')"


def reads(round: int) -> str:
    order, account = KEY.format("get_order", "sale"), KEY.format("get_account", "customer")
    return f"json_build_object({order}, {call_id('s', round)}, {account}, {call_id('a', round)})"


def insert(template: Any, source: str, **columns: str) -> None:
    """Rows like an unsaved one, but for the columns that are given as SQL."""
    fields = [it for it in template._meta.concrete_fields if not it.generated]
    values = {
        it.column: it.get_db_prep_save(getattr(template, it.attname), connection) for it in fields
    }
    given = (columns.get(it.column, f"%({it.column})s::{it.db_type(connection)}") for it in fields)
    names = ", ".join(f'"{it.column}"' for it in fields)
    statement = f"INSERT INTO {template._meta.db_table} ({names}) SELECT {', '.join(given)}"
    cursor.execute(f"{statement} FROM {source} ORDER BY n", values)


def insert_calls(name: str, source: str, *, entrance: str, **columns: str) -> None:
    row, agent = Skill.objects.get(name=name), Agent.objects.get()
    template = Call(skill=row, skill_name=name, version=row.live, agent=agent, entrance=entrance)
    usual = {"created_at": "at", "sent_at": "at", "finished_at": "at", "lease": "1"}
    insert(template, source, **usual | {"state": "'succeeded'", "code": "'ok'"} | columns)


def fill() -> None:
    cursor.execute("SET session_replication_role = replica")  # checks no foreign key
    cursor.execute(PLAN, {"calls": options.calls})
    approval = "'appr_' || lpad(n::text, 20, '0')"
    insert(
        Approval(kind="call", topic="refund", quorum=1),
        "plan",
        id=approval,
        state="CASE WHEN is_rejected THEN 'rejected' ELSE 'approved' END",
        **dict.fromkeys(("created_at", "expires_at", "closed_at"), "at"),
    )
    insert_calls(
        "refund",
        "plan",
        entrance="rest",
        id=call_id("w"),
        approval_id=approval,
        state="CASE WHEN is_rejected THEN 'failed' ELSE 'succeeded' END",
        code="CASE WHEN is_rejected THEN 'rejected' ELSE 'ok' END",
        lease="(NOT is_rejected)::int",
        finished_at="at + interval '10 minutes'",
        arguments="json_build_object('order_id', sale, 'amount', amount)::text",
        hidden=HIDDEN,
        policy=f"""json_build_object(
            'facts', json_build_object('order', json_build_object('paid', 200.00)),
            'totals', json_build_object('day', amount), 'read_at', at,
            'reads', CASE WHEN is_rejected THEN {reads(1)} ELSE {reads(2)} END,
            'first_reads', {reads(1)}, 'subjects', json_build_array(md5(sale), md5(customer))
        )::text""",
    )
    order = """json_build_object(
        'id', sale, 'customer', customer, 'paid', 200.00, 'state', 'delivered',
        'lines', json_build_array(json_build_object('sku', 'S-1', 'count', 2, 'price', 100.00))
    )::text"""
    account = "json_build_object('id', customer, 'state', 'open', 'phone', phone)::text"
    as_a_fact = {"entrance": "fact", "parent_id": call_id("w"), "arguments": "'{}'"}
    insert_calls("get_order", ROUNDS, id=call_id("s", "round"), data=order, **as_a_fact)
    insert_calls(
        "get_account", ROUNDS, id=call_id("a", "round"), data=account, hidden=HIDDEN, **as_a_fact
    )
    cursor.execute("RESET session_replication_role")
    cursor.execute("VACUUM ANALYZE calls_call")


def define(definitions: list[dict[str, Any]], *, publish: bool) -> None:
    documents = read_documents(json.dumps(definitions).encode(), "library.json")
    apply(documents, actor=OPERATOR, publish=publish)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


with scratch_instance():
    from django.db import connection
    from django.utils import timezone

    from approvals.models import Approval
    from audit.actors import OPERATOR
    from countersign.time_limits import long_job
    from skills.calls.backtests.replay import Replay, pinned
    from skills.calls.backtests.results import Summing
    from skills.calls.models import Call
    from skills.catalog.definitions.files import read_documents
    from skills.catalog.library import apply
    from skills.catalog.models import Agent, Skill

    define(LIBRARY, publish=True)
    define([DRAFT], publish=False)
    with long_job(), connection.cursor() as cursor:
        fill()
    refund, summing, memory = Skill.objects.get(name="refund"), Summing(), peak_megabytes()
    process.collect_less()  # as a worker does
    wall, cpu = time.monotonic(), time.process_time()
    with long_job(), cProfile.Profile() if options.profile else nullcontext() as profile:
        for finding in Replay(refund, pinned(refund.draft), None, timezone.now()).findings():
            assert finding
            summing.add(finding)
    wall, cpu, result = time.monotonic() - wall, time.process_time() - cpu, summing.result()
    assert (result["calls"], result["undecidable"]) == (options.calls, {}), result
    changed = sum(sum(it.values()) for it in result["changed"].values())
    report("Calls", "Changed", "Wall, s", "CPU of Python, s", "More memory, MB")
    report(f"{options.calls:,}", f"{changed:,}", wall, cpu, peak_megabytes() - memory)
    if profile:
        pstats.Stats(profile).sort_stats("cumulative").print_stats(70)
