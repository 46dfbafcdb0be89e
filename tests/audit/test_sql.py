"""Written-out statements give what the ORM gives, and fail as it fails."""

from datetime import timedelta

import psycopg
import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.transaction import TransactionManagementError
from django.utils import timezone

from accounts.models import Group
from countersign.postgresql import base
from countersign.sql import FromNow, Select, execute, update
from skills.calls.models import Call, locked_call
from tests.support.calls import propose
from tests.support.statements import counting

ADD_GROUP = "INSERT INTO accounts_group (id, name) VALUES ($1, $2)"
AWKWARD = ["it's", 'a "b"', "$1", "%s", "{a,b}", "back\\slash", "NULL", "", " 退款 "]


def groups_named(names):
    return [it.name for it in Select(Group, "WHERE name = ANY($1) ORDER BY name")(names)]


def values_of(row):
    return {it.attname: getattr(row, it.attname) for it in row._meta.concrete_fields}


def test_a_row_and_its_relatives_are_read_as_the_orm_reads_them(cast):
    expected = Call.objects.get(pk=propose(cast)["call_id"])
    with transaction.atomic():
        found = locked_call(expected.id)

    assert values_of(found) == values_of(expected)
    assert found.created_at.utcoffset() == timedelta(0)
    for name in ("agent", "requester", "key", "skill", "version"):
        assert values_of(getattr(found, name)) == values_of(getattr(expected, name))


def test_what_is_saved_comes_back_as_it_was(cast):
    call = Call.objects.get(pk=propose(cast)["call_id"])
    call.words, call.affects, call.data = "".join(AWKWARD), AWKWARD, {"n": 2**70, "nul": "\0"}
    call.tokens, call.finished_at = 2**40, timezone.localtime()
    update(call)

    assert values_of(Call.objects.get()) == values_of(call)


def test_a_moment_can_be_set_by_the_databases_clock(cast):
    call = Call.objects.get(pk=propose(cast)["call_id"])
    call.lease_until = FromNow(timedelta(days=2, hours=1))
    update(call, "lease_until")

    assert (Call.objects.get().lease_until - call.created_at) // timedelta(hours=1) == 49


def test_values_stay_values():
    for number, name in enumerate(AWKWARD):
        execute(ADD_GROUP, f"group_{number}", name)

    assert [groups_named([name]) for name in AWKWARD] == [[name] for name in AWKWARD]
    assert groups_named([]) == []


def test_a_statement_that_opens_a_transaction_is_rolled_back_with_it():
    with transaction.atomic():
        execute(ADD_GROUP, "group_1", "finance")
        transaction.set_rollback(True)
        with pytest.raises(TransactionManagementError):
            groups_named(["finance"])

    assert groups_named(["finance"]) == []


def test_an_error_is_djangos_and_leaves_the_statement_usable():
    execute(ADD_GROUP, "group_1", "finance")
    with pytest.raises(IntegrityError), transaction.atomic():
        execute(ADD_GROUP, "group_2", "finance")
    execute(ADD_GROUP, "group_2", "legal")

    assert groups_named(["finance", "legal"]) == ["finance", "legal"]


def test_a_commit_that_fails_raises():
    dangling = "INSERT INTO accounts_person_groups (person_id, group_id) VALUES ($1, $1)"
    with pytest.raises(IntegrityError), transaction.atomic():
        execute(dangling, "nobody")  # foreign keys are checked at the commit


def test_checking_a_connection_in_steady_use_takes_no_statement(monkeypatch):
    monkeypatch.setattr(base, "TRUSTED_SECONDS", 3600)
    [(pid,)] = execute("SELECT pg_backend_pid()")
    assert connection.is_usable()
    with counting() as cost:
        assert connection.is_usable()
    assert cost.statements == 0

    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])
    assert not connection.is_usable()
    connection.close()


def test_a_lost_connection_is_noticed_and_statements_are_prepared_again():
    assert (groups_named(["finance"]), connection.is_usable()) == ([], True)
    with pytest.raises(OperationalError):
        execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert not connection.is_usable()

    connection.close_if_unusable_or_obsolete()
    assert groups_named(["finance"]) == []
