"""A year of calls, made with SQL: 30% refunds, 10% credits, 45% reads and 15% reads of facts.

The product itself indexes the first 10,000. The rest are copies of those calls, their votes and
their entries, spread over the year. A sample of the copies is indexed again, and must not change.
"""

import time
from pathlib import Path
from typing import Any

from django.db import connection, transaction
from django.db.models import Model

from accounts.people import add_person
from approvals.models import Approval, Vote
from audit.actors import OPERATOR
from benchmarks.measuring import report
from countersign.time_limits import long_job
from skills.calls.models import Call
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply
from skills.ledger import entries
from skills.ledger.models import Entry

ORIGINALS = 10_000
REQUESTERS, REVIEWERS = 200, 20
# A fact is read for the refund that is 17 places before it.
PLAN = f"""
    CREATE TEMPORARY TABLE plan AS
    SELECT n, mod(n, 20) < 8 AS is_write, 'call_' || lpad(n::text, 20, '0') AS id,
        CASE WHEN mod(n, 20) < 8 THEN 'appr_' || lpad(n::text, 20, '0') END AS approval,
        CASE WHEN mod(n, 20) >= 17 THEN 'call_' || lpad((n - 17)::text, 20, '0') END AS parent,
        CASE WHEN mod(n, 20) < 6 THEN 'issue_refund' WHEN mod(n, 20) < 8 THEN 'give_credit'
            ELSE 'get_order' END AS skill,
        now() - interval '365 days' + n * %(gap)s * interval '1 second' AS time,
        round((5 + 3000 * random() ^ 4)::numeric, 2) AS amount, random() AS luck,
        'requester' || floor(random() * {REQUESTERS}) AS requester,
        floor(random() * {REVIEWERS})::integer AS reviewer,
        CASE WHEN random() < 0.8 THEN 'support' ELSE 'finance' END AS agent,
        (ARRAY['damaged', 'late', 'wrong_size', 'other'])[1 + floor(random() * 4)] AS reason,
        (ARRAY['包装破损，客户要求退款', 'Three days late'])[1 + floor(random() * 2)] AS note
    FROM generate_series(0, %(originals)s - 1) n
"""
IS_REJECTED, IS_UNKNOWN = "is_write AND luck < 0.05", "is_write AND luck > 0.998"
CARD = "'6222' || lpad(n::text, 12, '7')"
APPROVALS = {
    "id": "approval",
    "kind": "'call'",
    "state": f"CASE WHEN {IS_REJECTED} THEN 'rejected' ELSE 'approved' END",
    "quorum": "1 + (amount > 500)::integer",
    **dict.fromkeys(("created_at", "expires_at", "closed_at"), "time"),
}
VOTES = {
    "approval_id": "approval",
    "person_id": f"""(
        SELECT id FROM accounts_person WHERE username = 'reviewer' || mod(reviewer + k, {REVIEWERS})
    )""",
    "decision": f"CASE WHEN {IS_REJECTED} THEN 'reject' ELSE 'approve' END",
    "created_at": "time",
}
CALLS = {
    **{"id": "id", "parent_id": "parent", "approval_id": "approval", "skill_name": "skill"},
    **dict.fromkeys(("created_at", "sent_at", "finished_at", "lease_until"), "time"),
    "state": f"""
        CASE WHEN {IS_REJECTED} THEN 'failed' WHEN {IS_UNKNOWN} THEN 'unknown' ELSE 'succeeded' END
    """,
    "code": f"""
        CASE WHEN {IS_REJECTED} THEN 'rejected' WHEN {IS_UNKNOWN} THEN 'outcome_unknown'
        ELSE 'ok' END
    """,
    "review": "CASE WHEN is_write AND luck BETWEEN 0.05 AND 0.06 THEN 'undone' ELSE '' END",
    "lease": f"(NOT ({IS_REJECTED}))::integer",
    "is_write": "is_write",
    "entrance": "CASE WHEN parent IS NULL THEN 'rest' ELSE 'fact' END",
    "skill_id": "(SELECT id FROM catalog_skill WHERE name = skill)",
    "version_id": "(SELECT live_id FROM catalog_skill WHERE name = skill)",
    "agent_id": "(SELECT id FROM catalog_agent WHERE name = agent)",
    "requester_id": "(SELECT id FROM accounts_person WHERE username = requester)",
    "arguments": f"""CASE skill
        WHEN 'issue_refund' THEN json_build_object(
            'order_id', 'A-' || n, 'amount', amount, 'reason', reason, 'note', note, 'card', {CARD}
        )
        WHEN 'give_credit' THEN json_build_object('order_id', 'A-' || n, 'amount', amount)
        ELSE json_build_object('order_id', 'A-' || n)
    END""",
    "hidden": f"CASE skill WHEN 'issue_refund' THEN json_build_array({CARD})::text ELSE '[]' END",
}
IDS = ("id", "call_id", "parent_id", "approval_id")
INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE indrelid = %s::regclass AND NOT indisunique
"""
AS_TEXT = """
    SELECT call_id, (to_jsonb(it) - 'marks')::text, ARRAY(SELECT unnest(marks) ORDER BY 1)
    FROM ledger_entry it WHERE call_id = ANY(%s) ORDER BY 1
"""


@long_job()
def load(calls: int) -> None:
    for role, count in {"requester": REQUESTERS, "reviewer": REVIEWERS, "auditor": 1}.items():
        for number in range(count):
            add_person(actor=OPERATOR, username=f"{role}{number}", roles=[role])
    library = Path(__file__).with_name("library.yaml")
    apply(read_documents(library.read_bytes(), library.name), actor=OPERATOR, publish=True)
    originals, gap = min(calls, ORIGINALS), 365 * 24 * 3600 / calls
    _run("SELECT setseed(0.5)")
    _run(PLAN, {"gap": gap, "originals": originals})
    with transaction.atomic():
        _insert(Approval, APPROVALS, "plan WHERE is_write")
        voters = f"generate_series(0, (amount > 500 AND NOT ({IS_REJECTED}))::integer) k"
        _insert(Vote, VOTES, f"plan, {voters} WHERE is_write")
        _insert(Call, CALLS, "plan")
    _run("ANALYZE")
    started = time.process_time()
    while not entries.sweep():
        pass
    report(
        "Indexing a call, Python's CPU in µs",
        round((time.process_time() - started) / originals * 1e6),
    )
    for model in (Approval, Vote, Call, Entry):
        _copy(model, calls // originals - 1, originals * gap)
    _run("VACUUM ANALYZE")
    _check_a_sample()


def _run(statement: str, values: Any = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall()) if cursor.description else []


def _stored_fields(model: type[Model]) -> list[Any]:
    return [it for it in model._meta.concrete_fields if not it.db_returning or it.has_default()]


def _insert(model: type[Model], given: dict[str, str], source: str) -> None:
    """Columns that are not `given` have their defaults."""
    fields = _stored_fields(model)
    usual = [
        it.get_db_prep_save(it.get_default(), connection) for it in fields if it.column not in given
    ]
    columns = ", ".join(f'"{it.column}"' for it in fields)
    values = ", ".join(given.get(it.column, "%s") for it in fields)
    _run(f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {values} FROM {source}", usual)


@transaction.atomic
def _copy(model: type[Model], copies: int, seconds_apart: float) -> None:
    def copied(field: Any) -> str:
        column = f'"{field.column}"'
        if field.column in IDS:
            return f"overlay({column} PLACING lpad(copy::text, 6, '0') FROM 6)"
        is_a_time = field.get_internal_type() == "DateTimeField"
        return f"{column} + copy * interval '{seconds_apart} seconds'" if is_a_time else column

    table, fields = model._meta.db_table, _stored_fields(model)
    # No triggers, and so no checks of foreign keys, and each index is built at once.
    _run("SET LOCAL session_replication_role = replica; SET LOCAL maintenance_work_mem = '256MB'")
    for name, _definition in (indexes := _run(INDEXES, [table])):
        _run(f"DROP INDEX {name}")
    order = {Entry: "time", Vote: "id"}.get(model, "created_at")
    _run(f"CREATE TEMPORARY TABLE originals AS SELECT * FROM {table} ORDER BY {order}")
    columns = ", ".join(f'"{it.column}"' for it in fields)
    for copy in range(1, copies + 1):
        source = f"originals, (SELECT {copy} AS copy) it"
        _run(
            f"INSERT INTO {table} ({columns}) SELECT {', '.join(map(copied, fields))} FROM {source}"
        )
    _run("DROP TABLE originals")
    for _name, definition in indexes:
        _run(definition.replace(" ON ONLY ", " ON "))  # or a partitioned one would stay empty


def _check_a_sample() -> None:
    ids = [id for (id,) in _run("SELECT id FROM calls_call ORDER BY random() LIMIT 1000")]
    copied = _run(AS_TEXT, [ids])
    _run("INSERT INTO ledger_stale (subject) SELECT unnest(%s::text[])", [ids])
    entries.catch_up()
    assert len(copied) == len(ids)
    assert _run(AS_TEXT, [ids]) == copied
