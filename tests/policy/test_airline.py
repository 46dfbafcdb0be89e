"""examples/airline.yaml, on a model's recorded writes and on made-up ones for each clause."""

import pytest

from audit.actors import OPERATOR
from benchmarks.airline import OUTCOMES, decider_of, standing_in, writes_in
from skills.calls.dispatch import send_queued
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply
from tests.support.data import public_data
from tests.support.library import SUPPORT, changed, define

SENT = "sent"
PERSON = {"first_name": "Ada", "last_name": "Example", "dob": "1990-01-01"}
CARD, GIFT, CERTIFICATE = "credit_card_1", "gift_card_1", "certificate_1"


@pytest.fixture
def judge(cast):
    """Gives SENT, or the message of the rule that refused the write."""

    def judge(write):
        airline.write, before = write, airline.received
        result = cast.agent.call(write["tool"], write["arguments"], on_behalf_of="requester").json()
        if result["status"] == "needs_confirmation":
            getattr(cast, decider_of(write)).decide(result)
            send_queued(result["call_id"])
            result = cast.agent.result(result)
        assert (result["code"], airline.received - before) in OUTCOMES, result
        if result["code"] == "ok":
            return SENT
        assert "could not be checked" not in result["message"]
        assert "?" not in result["message"]
        return result["message"]

    with standing_in() as airline:
        documents = read_documents(airline.definitions.encode(), "airline.yaml")
        apply(documents, actor=OPERATOR, publish=True)
        define(changed(SUPPORT, skills=list(documents[1].definition.skills)))
        yield judge


def test_just_the_recorded_writes_that_break_the_policy_are_refused(judge):
    said = {
        "already_flown": "has been flown",
        "not_cancellable": "over 24 hours old",
        "bag_allowance": "nonfree_baggages must be",
        "payment_mix": "Only one travel certificate",
    }
    writes = writes_in(public_data("airline"))
    different = {repr(it | {"task": 0, "trial": 0}): it for it in writes}

    for write in different.values():
        outcome = judge(write)
        assert all(said[it] in outcome for it in write["breaks"]), write
        assert write["breaks"] or outcome == SENT, write
    assert (len(writes), sum(bool(it["breaks"]) for it in writes)) == (102, 21)


def flights(route):
    """From words such as "BOS-ORD", with any status after a colon. A + marks a later flight."""
    legs = [it.partition(":") for it in route.split()]
    return [
        {
            "flight_number": leg,
            "date": "2024-05-20",
            "origin": leg[:3],
            "destination": leg[4:7],
            "status": status.replace("_", " ") or "available",
        }
        for leg, _colon, status in legs
    ]


def named(legs):
    return [{"flight_number": it["flight_number"], "date": it["date"]} for it in legs]


def write(tool, arguments, *, has="BOS-ORD", others=(), member="regular", **changes):
    """On a made-up reservation: one way from BOS to ORD, for two in economy, booked long ago."""
    reservation = {
        "reservation_id": "R1",
        "user_id": "ada",
        "origin": "BOS",
        "destination": "ORD",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": flights(has),
        "passengers": [PERSON, PERSON],
        "created_at": "2024-05-01T09:00:00",
        "total_baggages": 2,
        "insurance": "no",
    }
    whose = {"user_id": "ada"} if tool in ("book_reservation", "send_certificate") else {}
    return {
        "tool": tool,
        "arguments": (whose or {"reservation_id": "R1"}) | arguments,
        "reservation": reservation | changes,
        "user": {"user_id": "ada", "membership": member},
        "flights": [*others, *flights(has)],
    }


def book(route="BOS-ORD", *, people=1, pay=(CARD,), bags=(0, 0), cabin="economy", member="regular"):
    arguments = {
        "origin": "BOS",
        "destination": "ORD",
        "flight_type": "one_way",
        "cabin": cabin,
        "flights": named(flights(route)),
        "passengers": [PERSON] * people,
        "payment_methods": [{"payment_id": it, "amount": 10} for it in pay],
        "total_baggages": bags[0],
        "nonfree_baggages": bags[1],
        "insurance": "no",
    }
    return write("book_reservation", arguments, has=route, member=member)


def change(route, *, to="economy", pay=CARD, given_as=named, **reservation):
    arguments = {"cabin": to, "flights": given_as(flights(route)), "payment_id": pay}
    return write("update_reservation_flights", arguments, others=flights(route), **reservation)


def round_trip(route, has="BOS-ORD ORD-BOS", **others):
    return change(route, has=has, flight_type="round_trip", **others)


def set_bags(total, paid, **reservation):
    arguments = {"total_baggages": total, "nonfree_baggages": paid, "payment_id": CARD}
    return write("update_reservation_baggages", arguments, **reservation)


def cancel(**reservation):
    return write("cancel_reservation", {}, **reservation)


def check(judge, *cases):
    for number, (one, expected) in enumerate(cases):
        outcome = judge(one)
        assert outcome == SENT if expected == SENT else expected in outcome, (number, outcome)


def test_booking(judge):
    gifts = [f"gift_card_{it}" for it in range(4)]
    check(
        judge,
        (book(people=5, pay=[CERTIFICATE, CARD, *gifts[:3]]), SENT),
        (book(people=6), "this has 6"),
        (book(people=0), "this has 0"),
        (book(pay=[CARD, "credit_card_2"]), "one credit card"),
        (book(pay=[CARD, CARD]), SENT),
        (book(pay=[CERTIFICATE, "certificate_2"]), "one travel certificate"),
        (book(pay=gifts), "three gift cards"),
        *(
            (book(f"BOS-JFK JFK-ORD:{it}"), 'in place of ["JFK-ORD"]')
            for it in ("on_time", "delayed", "flying", "landed", "cancelled")
        ),
    )


def test_bags_are_charged_for_exactly_beyond_the_allowance(judge):
    free = {"regular": (0, 1, 2), "silver": (1, 2, 3), "gold": (2, 3, 3)}
    check(judge, (book(people=2, bags=(7, 5)), SENT), (set_bags(7, 1, member="gold"), SENT))
    for member, counts in free.items():
        for cabin, each in zip(("basic_economy", "economy", "business"), counts, strict=True):
            who, due = {"member": member, "cabin": cabin}, 7 - 2 * each
            check(
                judge,
                (book(people=2, bags=(7, due - 1), **who), f"must be {due} of these 7"),
                (set_bags(7, due + 1, **who), f"must be {due} of these 7"),
            )


def test_changing_flights(judge):
    basic = {"cabin": "basic_economy", "to": "basic_economy"}
    check(
        judge,
        (change("BOS-JFK JFK-ORD", pay=GIFT), SENT),
        (change("BOS-ORD+", given_as=list), SENT),
        (change("BOS-ORD+", **basic), "in basic economy"),
        (change("BOS-ORD", **basic), SENT),
        (change("BOS-JFK BOS-JFK", has="BOS-JFK JFK-ORD", **basic), "in basic economy"),
        (change("BOS-ORD+", cabin="basic_economy"), SENT),
        (change("BOS-ORD+", to="basic_economy"), SENT),
        (change("BOS-ORD+:delayed"), 'in place of ["BOS-ORD+"]'),
        (change("BOS-JFK JFK-ORD+", has="BOS-JFK:landed JFK-ORD"), SENT),
        (change("BOS-ORD+", pay=CERTIFICATE), "credit card or gift card"),
        (change("BOS-ORD", to="business", pay=CERTIFICATE), SENT),
    )


def test_a_change_keeps_the_origin_the_destination_and_the_type_of_trip(judge):
    check(
        judge,
        (change("JFK-ORD"), "start at BOS"),
        (change("BOS-JFK"), "end at ORD"),
        (change("BOS-ORD ORD-BOS"), "end at ORD"),
        (change("BOS-JFK", has="BOS-JFK JFK-ORD"), "end at ORD"),
        (round_trip("BOS-JFK JFK-ORD ORD-BOS+"), SENT),
        (round_trip("BOS-ORD"), "end at BOS"),
        (round_trip("ORD-BOS+"), "start at BOS"),
        (round_trip("BOS-JFK JFK-BOS", has="BOS-JFK JFK-ORD ORD-BOS"), "go to ORD"),
        (round_trip("ORD-BOS BOS-ORD", to="business"), SENT),
        # The flights of these go to MIA, though the reservation says ORD.
        (change("BOS-MIA+", has="BOS-MIA"), SENT),
        (change("BOS-ORD", has="BOS-MIA"), SENT),
        (change("BOS-JFK", has="BOS-MIA"), "end at ORD"),
        (round_trip("BOS-MIA MIA-BOS+", has="BOS-MIA MIA-BOS"), SENT),
        (round_trip("BOS-JFK JFK-BOS", has="BOS-MIA MIA-BOS"), "go to ORD"),
    )


def test_bags_and_passengers_cannot_be_taken_off(judge):
    def passengers(count):
        return write("update_reservation_passengers", {"passengers": [PERSON] * count})

    check(
        judge,
        (set_bags(2, 0, member="gold"), SENT),
        (set_bags(1, 0), "this reservation has 2"),
        (passengers(2), SENT),
        (passengers(1), "stay at 2"),
        (passengers(3), "stay at 2"),
    )


def test_cancelling(judge):
    check(
        judge,
        (cancel(member="gold"), "over 24 hours old"),
        (cancel(has="BOS-ORD:delayed"), "over 24 hours old"),
        (cancel(created_at="2024-05-14T14:59:00"), "over 24 hours old"),
        (cancel(created_at="2024-05-14T15:01:00"), SENT),
        (cancel(has="BOS-JFK JFK-ORD:cancelled", cabin="basic_economy"), SENT),
        (cancel(insurance="yes"), SENT),
        (cancel(cabin="business", has="BOS-ORD:on_time"), SENT),
        (cancel(cabin="business", has="BOS-JFK:flying JFK-ORD"), "has been flown"),
        (cancel(has="BOS-JFK:landed JFK-ORD:cancelled"), "has been flown"),
    )


def test_a_certificate_is_50_or_100_for_each_of_up_to_five_passengers(judge):
    def certificate(amount):
        return write("send_certificate", {"amount": amount})

    check(
        judge,
        *((certificate(it), SENT) for it in (50, 250, 400, 500.0)),
        *((certificate(it), f"comes to ${it}.") for it in (0, -50, 75, 350, 600)),
    )
