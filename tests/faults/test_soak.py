"""A short soak, with one fault of each kind. `make soak` runs a long one."""

from tests.faults.soak.checks import breaches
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
