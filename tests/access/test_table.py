"""Every URL, as every caller, against table.md."""

from contextlib import closing

import pytest
from django.test import override_settings

from config.server import MCP_PATHS
from tests.access.table import IN_TEAMS, PEOPLE, PRIVATE_WORDS, ROWS, routes
from tests.access.walking import Walker
from tests.access.world import furnish
from tests.support.cast import Cast
from tests.support.servers import Backend, Model
from tests.support.snapshots import empty_tables

# Looking at these is logged.
LOOKS = {"approvals_unseenoutcome", "approval.viewed", "log.exported"}


@pytest.fixture(autouse=True)
def empty_database():
    """These tests share one world, which is put back after each request."""


@pytest.fixture(scope="module")
def walker(migrated):
    with (
        override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]),
        closing(Backend()) as backend,
        closing(Model()) as model,
    ):
        empty_tables()
        cast = Cast()
        with closing(Walker(cast, furnish(cast, backend, model), backend, model)) as walker:
            yield walker


def test_every_route_has_a_row_and_every_row_a_route():
    assert {row.route for row in ROWS} == {*routes(), *MCP_PATHS}

    last_resorts = {row.route for row in ROWS if "no-such" in row.address}
    stale = [str(row) for row in ROWS if row.route in last_resorts and "no-such" not in row.address]
    assert stale == []


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_those_named_get_through_and_nobody_else_sees_or_changes_anything(walker, row):
    data = walker.data_of(row)
    checks = (as_each_caller, with_less_proof, by_other_methods)

    assert [problem for check in checks for problem in check(walker, row, data)] == []


@pytest.mark.parametrize(("words", "readers"), PRIVATE_WORDS.items(), ids=list(PRIVATE_WORDS))
def test_private_words_do_reach_their_readers(walker, words, readers):
    """Or it would prove nothing that they reach nobody else."""
    for row in ROWS:
        for name in (readers - walker.readers[words]) & row.admitted if row.method == "GET" else ():
            walker.send(row, name, {})

    assert walker.readers[words] == readers


def as_each_caller(walker, row, data):
    for name in row.callers:
        if name == "rival" and not (row.is_for_programs or name in row.admitted):
            continue  # to the console, one key is like another
        outcome = walker.send(row, name, data)
        if name in row.admitted and not got_through(row, outcome):
            yield f"{name} did not get through: {outcome}"
        if name not in row.admitted and not was_refused(row, name, outcome):
            yield f"{name} was not refused: {outcome}"


def got_through(row, outcome):
    """A POST must really act, or the others' changing nothing would prove nothing."""
    if row.address == "/healthz":
        return outcome.status in (200, 503)  # whether or not a worker is up
    acted = bool(outcome.changes - LOOKS) if row.method == "GET" else bool(outcome.changes)
    return outcome.status < 400 and not outcome.is_turned_away and acted == (row.method != "GET")


def was_refused(row, name, outcome):
    if outcome.changes or row.is_for_programs or row.method == "GET":
        return outcome.is_turned_away and not outcome.changes
    # A button may lead back with a message, or say why not on a page that is the caller's to open.
    path = row.address.partition("?")[0]
    pages = [it for it in ROWS if (it.method, it.address.partition("?")[0]) == ("GET", path)]
    may_open = not pages or any(name in it.admitted for it in pages)
    is_told = outcome.status == 302 or (outcome.status in (200, 409) and may_open)
    return outcome.is_turned_away or is_told


def with_less_proof(walker, row, data):
    """Being the right person is not enough."""
    name = next((it for it in (*PEOPLE, *IN_TEAMS) if it in row.admitted), None)
    attempts = {}
    if name and row.is_for_programs and "nobody" not in row.admitted:
        attempts["a session and no key"] = {"key": None}
        if row.method == "POST":
            attempts["a key that only reads"] = {"key": walker.reading_keys[name]}
    elif name and row.method == "POST" and not row.is_for_programs:
        attempts["no CSRF token"] = {"token": False}
    elif name and "nobody" not in row.admitted:
        attempts["a key and no session"] = {"session": False}
    for lack, options in attempts.items():
        outcome = walker.send(row, name, data, **options)
        if outcome.changes or not outcome.is_turned_away:
            yield f"{name}, with {lack}, was not refused: {outcome}"


def by_other_methods(walker, row, data):
    """A method that the table does not list changes nothing, even for someone who is admitted."""
    siblings = [it for it in ROWS if it.route == row.route]
    if row is not siblings[0] or not row.admitted:
        return
    # The console's views tell only POST from the rest.
    methods = {"GET", "POST", *(["PUT", "PATCH", "DELETE"] if row.is_for_programs else [])}
    for method in sorted(methods - {it.method for it in siblings}):
        outcome = walker.send(row, name := min(row.admitted), data, method=method)
        if outcome.changes - LOOKS or outcome.status == 500:
            yield f"{method} by {name}: {outcome}"
