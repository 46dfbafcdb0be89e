"""One soak, from an empty directory to its evidence."""

import json
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import psycopg

from config.operations import postgres
from tests.faults.soak.brokers import BROKERS
from tests.faults.soak.clients import Clients
from tests.faults.soak.credits import Ledger
from tests.faults.soak.outside import Arrival, Clerk, Shop
from tests.faults.soak.plan import EVERYTHING, Write, order_in
from tests.faults.soak.rig import Rig
from tests.support.instance import PATIENCE_SECONDS

LONGEST_LULL_SECONDS = 30
CALLS = "SELECT id, skill_name AS skill, state, code, arguments FROM calls_call"
# What waits for a person to settle an outcome is not under way.
UNDER_WAY = """
    SELECT id, state FROM calls_call
    WHERE state IN ('waiting', 'queued', 'running') AND code <> 'outcome_unknown'
    UNION ALL SELECT id, state FROM runs_run
    WHERE state IN ('queued', 'running', 'waiting_approval', 'waiting_workflow')
"""
# A run that loses many workers at one step is handed to its requester.
GIVEN_UP = "SELECT id, state FROM runs_run WHERE state = 'needs_attention' AND takeovers > 0"
FOR_PEOPLE = f"""
    SELECT id, state FROM calls_call WHERE state IN ('unknown', 'running')
    UNION ALL {GIVEN_UP}
"""
EVENTS = """
    SELECT type, header, text FROM audit_event JOIN audit_payload ON event_id = number
    ORDER BY number
"""
TALLIES = """
    SELECT id, coalesce(calls, 0) AS calls, coalesce(amount, 0) AS amount,
        coalesce(entries, 0) AS entries, coalesce(entered, 0) AS entered
    FROM calls_tally FULL JOIN (
        SELECT tally AS id, count(*) AS entries, sum(amount) AS entered
        FROM calls_tallyentry GROUP BY tally
    ) AS sums USING (id)
"""
COUNTING = """
    SELECT call_id, array_agg(amount ORDER BY amount DESC) AS amounts FROM calls_tallyentry
    WHERE until IS NULL OR until > now() GROUP BY call_id
"""


@dataclass
class Evidence:
    writes: dict[str, Write]  # by order
    arrivals: list[Arrival]
    ledger: Ledger
    ids: dict[str, list[str]]
    retries: Counter
    surprises: list[str]
    kills: Counter
    freezes: Counter
    messages: Counter
    stuck: list  # calls and runs that were still under way when the faults were long over
    calls: list  # from here on, as they stand once the unknown outcomes are settled
    runs: list
    tallies: list
    entries: list  # those that still count, by call
    events: list[dict]
    verification: object  # the finished `audit verify`
    crashes: list[str]
    logs: dict[str, list[str]]

    def stories(self):
        """The events of the calls that would make each order's write."""
        stories = defaultdict(list)
        for event in self.events:
            write = self.writes.get(order_in(event.get("arguments") or {}))
            if write and event["skill"] == write.skill:
                stories[write.order].append(event)
        return stories


def soak(directory, rounds, *, seed, broker="database", port=None, progress=lambda text: None):
    writes = {write.order: write for it in rounds for write in it.writes}
    rig = Rig(directory, port)
    with (
        closing(Shop(writes, [credit for it in rounds for credit in it.credits])) as shop,
        closing(Clerk(writes)) as model,
        postgres.running(rig.data_dir),
    ):
        clients = Clients(rig, rig.furnish(shop, model), shop)
        rig.create_roles()
        with ExitStack() as stack:
            messages = stack.enter_context(BROKERS[broker](rig, seed))
            stack.enter_context(rig.serving())
            stack.enter_context(clients.working())
            for number, one in enumerate(rounds, 1):
                _play(one, rig, shop, clients)
                progress(f"Fault {number} of {len(rounds)}: {len(shop.arrivals)} writes so far")
            rig.await_serving(EVERYTHING)
            stuck = _await_quiet(rig, clients)
            clients.ask_again(writes.values())
            if not stuck:
                _await_quiet(rig, clients, settling=True)
        return Evidence(
            writes=writes,
            arrivals=shop.arrivals,
            ledger=shop.ledger,
            ids=clients.ids,
            retries=Counter(clients.retries),
            surprises=clients.surprises,
            kills=rig.kills,
            freezes=rig.freezes,
            messages=messages,
            stuck=stuck,
            calls=rig.query(CALLS),
            runs=rig.query("SELECT id, state, input, message FROM runs_run"),
            tallies=rig.query(TALLIES),
            entries=rig.query(COUNTING),
            events=list(map(_event, rig.query(EVENTS))),
            verification=rig.run("audit", "verify", check=False),
            crashes=rig.crashes,
            logs=rig.logs(),
        )


def _play(one, rig, shop, clients):
    """Other processes may still be down from earlier rounds, and their work still astray."""
    rig.await_serving({"web", *one.victims})
    orders = {it.order for it in one.writes if it.is_to_be_sent}
    clients.ask_for(one.writes)
    with shop.news:
        while sum(it.order in orders for it in shop.arrivals) < min(one.after, len(orders)):
            if not shop.news.wait(LONGEST_LULL_SECONDS):
                break  # the write that it waits for may have been lost to an earlier fault
    clients.ask_for_credits(one.credits)
    time.sleep(one.delay)
    (rig.freeze if one.freezes else rig.kill_now)(one.victims)


def _await_quiet(rig, clients, *, settling=False):
    """Returns whatever is still under way once nothing has moved for a long time."""
    left, moved_at = None, time.monotonic()
    while time.monotonic() - moved_at < PATIENCE_SECONDS / 2:
        time.sleep(0.3)
        with suppress(psycopg.OperationalError):
            was_idle = clients.are_idle()
            now = rig.query(f"{UNDER_WAY} UNION ALL {FOR_PEOPLE}" if settling else UNDER_WAY)
            if settling:
                _do_what_people_must(rig, clients)
            if was_idle and not now:
                return []
            if not was_idle or {it.id for it in now} != {it.id for it in left or []}:
                moved_at = time.monotonic()
            left = now
    return left


def _do_what_people_must(rig, clients):
    for call in rig.query(f"{CALLS} WHERE state = 'unknown'"):
        clients.settle(call.id, json.loads(call.arguments))
    for run in rig.query(GIVEN_UP):
        clients.let_go_on(run.id)


def _event(row):
    return json.loads(row.text) | {"type": row.type, "ids": json.loads(row.header)["subjects"]}
