"""A short soak, with one fault of each kind. `make soak` runs a long one."""

from dataclasses import replace
from types import SimpleNamespace

from tests.faults.soak.checks import breaches
from tests.faults.soak.credits import Ledger, no_limit_was_exceeded
from tests.faults.soak.plan import EVERYTHING, plan
from tests.faults.soak.report import report
from tests.faults.soak.soaking import soak

SEED = 1


def test_no_write_is_doubled_lost_or_unapproved_whatever_is_killed(tmp_path):
    seen = soak(tmp_path, plan(SEED, approved=45, faults=7), seed=SEED)

    found = breaches(seen)
    assert not found, report(seen, found)
    assert seen.kills.keys() == set(EVERYTHING)
    assert min(seen.messages["dropped"], seen.messages["doubled"]) > 0
    assert any(it["type"] == "call.unknown" for it in seen.events)


def test_a_gate_that_let_every_credit_through_would_be_caught():
    credits = [it for one in plan(SEED, approved=1, faults=1) for it in one.credits]
    ledger = Ledger(replace(it, seconds=0) for it in credits)
    for credit in credits:
        ledger.pay(credit.id, "call")

    found = " ".join(no_limit_was_exceeded(SimpleNamespace(ledger=ledger)))
    for limit in ("took the order", "total to 360", "small credits", "Large credits"):
        assert limit in found
