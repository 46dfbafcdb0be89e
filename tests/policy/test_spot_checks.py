"""A reviewer looks afterwards at a share of what a standing approval sent."""

from contextlib import closing
from itertools import count
from unittest.mock import patch

from audit import erasure
from audit.actors import OPERATOR
from skills.calls.models import SpotCheck
from skills.calls.standing.spot_checks import LOTS
from tests.support.calls import PAY, ending, pay, reconcile, whole_log
from tests.support.cast import events
from tests.support.notifications import Receiver, send
from tests.support.policy import SENT, WAITS, small, text_of, with_standing
from tests.support.servers import Answer


def page_of(call):
    return f"/admin/spot-checks/{call['call_id']}/"


def mark(person, call, verdict, **more):
    return person.console.post(page_of(call), {"verdict": verdict, **more})


def waiting(person):
    return person.console.get("/admin/counts/").json()["spot_checks"]


def erase(caller):
    erasure.request_erasure(actor=OPERATOR, person_id=caller.holder.id)
    erasure.sweep()


def test_the_share_in_its_terms_is_drawn(cast, shop):
    with_standing(spot_check=0.25, calls=100)
    evenly = (it * LOTS // 8 for it in count())

    with patch("secrets.randbelow", lambda _lots: next(evenly)):
        for amount in range(1, 9):
            small(cast, amount=amount)

    assert waiting(cast.reviewer) == 2


def test_only_a_covered_call_that_was_done_is_drawn(cast, shop, backend):
    with_standing(spot_check=1)
    pay(cast, amount=100)
    backend.on(PAY, Answer({}, 400), Answer({}, 503))
    assert small(cast, "A-2")["status"] == "failed"
    unknown = small(cast, "A-3")
    assert (unknown["status"], waiting(cast.reviewer)) == ("unknown", 0)

    reconcile(cast.reviewer, unknown, "success")

    assert SpotCheck.objects.get().call_id == unknown["call_id"]


def test_it_goes_to_its_reviewers_but_never_to_its_requester(cast, shop, settings):
    settings.SOLO = True
    with_standing(spot_check=1)
    with closing(Receiver("shared")) as chat:
        call = small(cast, person="second")
        send()
        assert chat.titles == ["A call to spot-check"]
        assert chat.text.endswith(page_of(call))

    assert [waiting(it) for it in (cast.reviewer, cast.second, cast.outsider)] == [1, 0, 0]
    assert "Look over calls that a standing approval sent" in text_of(cast.reviewer, "/admin/")
    assert mark(cast.second, call, "fine").status_code == 404
    assert cast.reviewer.get("approvals").json()["results"] == []


def test_the_first_verdict_stands_and_the_next_check_opens(cast, shop):
    with_standing(spot_check=1)
    first, second = small(cast), small(cast, "A-2")
    assert "Paid 900" in text_of(cast.reviewer, page_of(first))

    for _click in range(2):
        assert mark(cast.reviewer, first, "fine", comment="As agreed.").url == page_of(second)
    late = mark(cast.second, first, "wrong", comment="Typed with care.")

    assert late.status_code == 409
    assert "reviewer has checked this call already" in late.text
    assert "Typed with care." in late.text
    said = [(it["verdict"], it["comment"]) for it in events("call.spot_checked")]
    assert (said, waiting(cast.second)) == ([("fine", "As agreed.")], 1)


def test_a_wrong_one_needs_a_comment_can_revoke_and_is_an_exception(cast, shop):
    with_standing(spot_check=1)
    call = small(cast)
    assert "Say what is wrong" in mark(cast.reviewer, call, "wrong", revoke="on").text
    assert ending(small(cast, "A-2")) == SENT

    mark(cast.reviewer, call, "wrong", comment="Never delivered.", revoke="on")

    assert ending(small(cast, "A-3")) == WAITS
    [found] = cast.auditor.get("audit/events", exception="wrong_spot_check").json()["results"]
    assert found["subjects"]["call"] == call["call_id"]
    assert "Never delivered." in text_of(cast.auditor, f"/admin/calls/{call['call_id']}/")
    assert "Never delivered." not in text_of(cast.requester, f"/admin/calls/{call['call_id']}/")


def test_a_comment_is_erased_with_its_writer_or_with_its_call(cast, shop):
    with_standing(spot_check=1)
    first, second, _unchecked = (small(cast, f"A-{it}") for it in range(3))
    mark(cast.reviewer, first, "wrong", comment="FIRST-WORDS", revoke="on")
    mark(cast.second, second, "fine", comment="SECOND-WORDS")

    def kept():
        stored = whole_log() + "".join(SpotCheck.objects.values_list("comment", flat=True))
        return [it for it in ("FIRST-WORDS", "SECOND-WORDS") if it in stored]

    erase(cast.reviewer)
    assert (kept(), waiting(cast.third)) == (["SECOND-WORDS"], 1)
    erase(cast.requester)
    assert (kept(), waiting(cast.third)) == ([], 0)
    assert "Wrong" in text_of(cast.third, page_of(first))
