"""A write with two facts and a total beside a plain one, before and after many past calls.

The past calls are copies of real ones, made by SQL with their entries in the total. They share the
originals' reads, and have no events.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.measuring import report
from benchmarks.processes import Cost, costing, medians
from benchmarks.site import CLIENTS, new_site
from benchmarks.standins import standing_in

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--past", type=int, default=1_000_000, help="calls in each total's window")
parser.add_argument("--calls", type=int, default=100, help="of each skill in a round")
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()

DEFINITIONS = Path(__file__).with_name("policy.yaml")
SKILLS = {
    "plain": "No policy",
    "by_customer": "Two facts, a total by customer",
    "all_together": "Two facts, a total with no `by`",
}
# Spread over the last 20 of the window's 30 days.
COPY = """
    WITH originals AS MATERIALIZED (
        SELECT *, row_number() OVER () - 1 AS place FROM calls_call WHERE skill_name = %(skill)s
    ), copies AS MATERIALIZED (
        SELECT 'call_' || left(md5(%(skill)s), 8) || lpad(n::text, 12, '0') AS new_id,
            now() - interval '1 hour' - interval '20 days' * (1 - n::float / %(past)s) AS at,
            n %% (SELECT count(*) FROM originals) AS place
        FROM generate_series(1, %(past)s) n
    ), calls AS (
        INSERT INTO calls_call (id, created_at, sent_at, finished_at, review, {others})
        SELECT new_id, at, at, at, 'kept', {others} FROM copies JOIN originals USING (place)
    ), entries AS (
        INSERT INTO calls_tallyentry (call_id, tally, amount, per, until)
        SELECT new_id, tally, amount, per, at + per
        FROM copies JOIN originals USING (place) JOIN calls_tallyentry ON call_id = originals.id
        RETURNING tally, amount
    )
    UPDATE calls_tally it SET calls = it.calls + new.calls, amount = it.amount + new.amount
    FROM (SELECT tally, count(*) AS calls, sum(amount) AS amount FROM entries GROUP BY tally) new
    WHERE it.id = new.tally RETURNING new.calls
"""
OTHER_COLUMNS = """
    SELECT string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
    WHERE table_name = 'calls_call'
    AND column_name NOT IN ('id', 'created_at', 'sent_at', 'finished_at', 'review')
"""


def write(skill: str, order: str) -> None:
    call = {"skill": skill, "arguments": {"order_id": order, "amount": 10}}
    assert site.ask("agent", "calls", call)["status"] in ("success", "running")


def cost_of(skill: str) -> Cost:
    orders = [site.new_order() for _ in range(options.calls)]
    with costing(site.pids, options.calls) as cost, ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(partial(write, skill), orders))
        site.await_none("calls_call WHERE state IN ('queued', 'running')")
        site.await_the_log()
    return cost


def measure(past: int) -> None:
    """The skills take turns, so that a change in the machine's speed meets them all."""
    _warming, *rounds = ([*map(cost_of, SKILLS)] for _round in range(1 + options.rounds))
    figures = [medians(costs) for costs in zip(*rounds, strict=True)]
    for title, (cpu, database, wall) in zip(SKILLS.values(), figures, strict=True):
        report(title, f"{past:,}", cpu, database, wall, f"{cpu / figures[0][0]:.2f}")


def add_past_calls(skill: str) -> None:
    with psycopg.connect(site.database_url, autocommit=True) as database:
        database.execute("SET session_replication_role = replica")  # checks no foreign key
        database.execute("SET work_mem = '256MB'")
        [(others,)] = database.execute(OTHER_COLUMNS)
        added = database.execute(COPY.format(others=others), {"skill": skill, "past": options.past})
        assert sum(calls for (calls,) in added) == options.past


def settle_the_database() -> None:
    """Or the work that follows a bulk insert would be counted against the next writes."""
    with psycopg.connect(site.database_url, autocommit=True) as database:
        database.execute("VACUUM ANALYZE calls_call, calls_tallyentry")
        database.execute("CHECKPOINT")


def publish_a_new_total() -> None:
    old = "    month: {sum: args.amount, by: facts.order.customer, per: 30d}\n"
    new = "    times: {by: facts.order.customer, per: 30d}\n"
    (file := site.folder / DEFINITIONS.name).write_text(
        DEFINITIONS.read_text().replace(old, old + new)
    )
    started = time.monotonic()
    said = site.run("apply", file, "--publish")
    assert "Published by_customer" in said, said
    assert "could not be counted" not in said, said
    seconds = time.monotonic() - started
    print(f"\nPublishing a new total by customer over {options.past:,} calls: {seconds:.1f} s")


with standing_in() as standins, new_site() as site, site.up():
    site.furnish(standins)
    site.run("apply", DEFINITIONS, "--publish")
    report("One write", "Past calls", "CPU, ms", "Of it PostgreSQL", "Wall, ms", "Times plain")
    measure(0)
    with ThreadPoolExecutor() as sessions:
        list(sessions.map(add_past_calls, ["by_customer", "all_together"]))
    settle_the_database()
    measure(options.past)
    publish_a_new_total()
