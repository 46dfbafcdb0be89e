"""Filtering, adding up, grouping and paging, and what a filter cannot find out."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.utils import timezone

from accounts.models import Person
from countersign import jsontext
from skills.calls.models import Call
from skills.ledger import entries, queries
from tests.support.calls import deliver, grant, look, pay, propose
from tests.support.ledger import EXPENSE, book, check_every_row, ids, ledger, refusal, row_of, total
from tests.support.library import changed, define
from tests.support.log import tables_holding
from tests.support.workflows import start, workflow

BIG = 2**53
IBAN = "DE89370400440532013000"


def check(cast, calls, expected, **more):
    """`expected` gives, for each condition, the places in `calls` of those that meet it."""
    found = {it: [*map(calls.index, ids(cast, where=it, **more))] for it in expected}
    assert found == expected


def date_at(id, *parts):
    Call.objects.filter(pk=id).update(created_at=datetime(*parts, tzinfo=UTC))


def test_numbers_compare_and_add_up_exactly(cast):
    amounts = [Decimal("500.10"), 500, 1200, BIG, BIG + 1, Decimal("-1e-30")]
    fees = ["500.10", "90", "１，２００", "0042", "n/a", "42"]
    calls = book(cast, *({"amount": a, "fee": b} for a, b in zip(amounts, fees, strict=True)), {})

    check(
        cast,
        calls,
        {
            "amount=500.1": [0],
            "amount <= 500": [1, 5],
            f"amount>{BIG}": [4],
            f"amount={BIG}": [3],
            "amount＞＝¥1,200": [2, 3, 4],
            "amount=１２００": [2],
            "amount!=500": [0, 2, 3, 4, 5],
            "amount<0": [5],
            "fee>100": [0, 2],
            "fee=500.1": [0],
            "fee=1200": [2],
            "fee=42": [5],
            "fee=0042": [3],
            "fee<50": [3, 5],
        },
    )
    assert ids(cast, where=["amount>500", "fee>100", "args.amount<1000"]) == calls[:1]
    assert str(total(cast)) == f"{2 * BIG + 2201}.099999999999999999999999999999"
    totals = ledger(cast, sum="fee")["totals"]
    assert (str(totals["sum"]["fee"]), totals["uncounted"]["no_number"]) == ("1874.10", 2)


def test_text_dates_and_nested_values_compare_sensibly(cast):
    lines = [{"sku": "A", "price": 5}, {"sku": "B", "price": 70}]
    calls = book(
        cast,
        {"memo": "Taxi  到机场", "day": "2026-01-31", "at": "2026-01-31T23:30:00Z", "urgent": True},
        {
            "memo": "100%_\0'",
            "day": "2026-02-01",
            "at": "2026-02-01T07:00:00+08:00",
            "lines": lines,
        },
        {"payee": {"name": "Lin"}, "lines": lines[:1], "urgent": False, "memo": "<none>"},
        {"extra": {"a": 1, "b": 2, "c": 3, "d": {"e": 4}}, "amount": 1},
    )

    check(
        cast,
        calls,
        {
            "memo=ＴＡＸＩ 到机场": [0],
            "memo~机场": [0],
            "memo~%_": [1],
            'memo="<none>"': [2],
            "memo>s": [0],
            "memo!=taxi 到机场": [1, 2],
            "urgent=true": [0],
            "urgent=否": [2],
            "day>2026-01-31": [1],
            "day=2026/1/31": [0],
            "day!=2026年1月31日": [1],
            "at>2026-01-31T23:15Z": [0],
            "at=2026-01-31T23:00:00Z": [1],
            "at=2026-01-31": [0, 1],
            "at!=2026-02-01": [0, 1],
            "payee.name=lin": [2],
            "lines.sku=a": [1, 2],
            "lines.sku!=b": [2],
            "lines.price>60": [1],
            "lines.price>72": [],
            "lines[].price<6": [1, 2],
            "extra.d.e>=4": [3],
        },
        zone="UTC",
    )
    check(cast, calls, {"at=2026-02-01": [0, 1], "at<=2026-01-31": []}, zone="Asia/Shanghai")
    assert (total(cast, "lines.price"), total(cast, "extra.d.e")) == (80, 4)


def test_a_bad_filter_is_refused_by_name(cast):
    grant(EXPENSE)
    for name, values in {
        "where": [
            *("amount", "amount>", ">5", "amount>>5", "amount>lots", "amount>1,2", "amount~5"),
            *("amuont>5", "payee=x", "payee.age>1", "day>soon", "day=2026-02-30", "urgent>1"),
            *("urgent=maybe", "amount>1e999", "amount>NaN", "memo=•••", "day>0001-01-01"),
        ],
        "sum": ["amuont", "urgent", "payee", "\0"],
        "status": ["paid"],
        "since": ["yesterday", "01/02/2026", "9999-12-31"],
        "zone": ["Mars/Olympus", "../etc"],
        "group": ["amount"],
        "order": ["amount"],
        "after": ["x", "9" * 30 + "-call_1"],
        "limit": ["0"],
        "amount": ["5"],
        "skill": [["a", "b"], "\0"],
    }.items():
        for value in values:
            message = refusal(cast, **{name: value})
            assert message.startswith(f"{name}: "), value
            assert name != "where" or value in message
    assert refusal(cast, since="2026-02-01", until="2026-01-31").startswith("until: ")
    assert refusal(cast, since="2026-02-01", period="today").startswith("period: ")
    assert "order_id" in refusal(cast, skill="issue_refund", where="memo=x")
    assert ledger(cast, approver="revewer")["warnings"] == ["Nobody has the username revewer."]


def warnings(cast, **query):
    return ledger(cast, **query)["warnings"]


def test_nothing_found_or_added_for_want_of_an_argument_comes_with_a_warning(cast):
    book(cast, {"amount": 5, "memo": "Taxi"}, {"amount": 7, "fee": "1", "extra": {"tip": 0}})

    for path in ("code", "extra.tpi"):
        assert warnings(cast, where=["amount>1", f"{path}=1"]) == [
            f"No call here has the argument {path}, so none can match."
        ]
    for path in ("fee", "memo", "extra.tpi"):
        assert warnings(cast, sum=path, where="amount=5") == [
            f"No matching call has a number in {path} to add up."
        ]
    assert warnings(cast, sum="extra.tip") == warnings(cast, sum="fee", where="amount>9") == []
    assert warnings(cast, where="code=1", period="last_year") == []
    assert warnings(cast, standing="smal") == ["There is no standing approval smal."]
    assert "The arguments include: lines.price," in refusal(cast, sum="line.prices")


def test_calls_from_across_a_rename_are_not_missed_silently(cast):
    book(cast, {"amount": 600, "memo": "Taxi"}, {"amount": 700}, {"memo": "Free"})
    fields = dict(EXPENSE["parameters"]["properties"])
    fields["value"] = fields.pop("amount")
    book(cast, {"value": 800}, skill=changed(EXPENSE, parameters={"properties": fields}))
    said = "Calls that are missed, as their version of book_expense has %s and no %s: %d."

    assert warnings(cast, where="amount>500", sum="amount") == [said % ("value", "amount", 1)]
    assert warnings(cast, sum="value") == [said % ("amount", "value", 2)]
    assert warnings(cast, where="memo=Taxi", sum="amount") == []


def test_a_sensitive_value_cannot_be_seen_or_probed(cast):
    [call] = book(cast, {"payee": {"iban": IBAN}, "code": IBAN, "memo": f"To {IBAN}"})
    pay(cast, card="4111111111111111")

    assert row_of(cast, call)["arguments"] == {
        "payee": {"iban": "•••"},
        "code": "•••",
        "memo": "To •••",
    }
    for asked in ({"where": "card>4"}, {"where": "payee.iban~DE"}, {"sum": "card"}):
        assert "is sensitive" in refusal(cast, **asked)
    assert "is sensitive" in refusal(cast, where="extra.old.iban~DE")
    for condition in (f"code={IBAN}", "code!=x", "code>A", "code<z", "code~DE", "memo~DE89"):
        assert ids(cast, where=condition) == []
    assert "ledger_entry" not in tables_holding(IBAN) | tables_holding("4111111111111111")


def test_a_field_that_another_skill_leaves_open_finds_only_that_skills_calls(cast):
    pay(cast, card="4111")
    skill = changed(EXPENSE, parameters__properties__card={"type": "string"})
    calls = book(cast, {"card": "4222"}, skill=skill)

    assert (ids(cast, where="card>4000"), total(cast, "card")) == (calls, 4222)
    assert ids(cast, where="card!=1") == calls
    [said] = warnings(cast, where="card>4000")
    assert said.endswith("erased or masked: 1.")
    assert warnings(cast, where="card>5000") == [said]


def test_what_a_later_version_calls_sensitive_is_masked_in_earlier_calls(cast, backend):
    backend.on("POST /drafts", {"id": 7, "phone": "13800138000"})
    [call] = book(cast, {"amount": 77123, "fee": "77,123", "code": "13800138000", "memo": "Taxi"})
    step = {"id": "book", "skill": "book_expense", "with": {"amount": "${args.pay}"}}
    flow = workflow(step, parameters={"properties": {"pay": {"type": "number"}}})
    start(cast, flow, arguments={"pay": 88123})
    assert (total(cast, "fee"), total(cast, "pay")) == (77123, 88123)

    phone = {"properties": {"id": {"type": "integer"}, "phone": {"type": "string"}}}
    define(changed(EXPENSE, sensitive=["iban", "amount", "phone"], returns=phone))

    assert (total(cast, "fee"), total(cast, "pay"), total(cast), total(cast, "code")) == (0,) * 4
    assert row_of(cast, call)["arguments"] == {
        "amount": "•••",
        "fee": "•••",
        "code": "•••",
        "memo": "Taxi",
    }
    assert "88123" not in jsontext.dumps(ledger(cast))
    found = ledger(cast, where="fee>1")
    assert (found["results"], len(found["warnings"])) == ([], 1)
    assert "is sensitive" in refusal(cast, skill="book_expense", where="amount>1")


def test_a_refused_call_shows_what_the_log_does(cast):
    cast.agent.call("issue_refund", {"order_id": "A-1", "amount": [1, 2], "crad": IBAN})
    cast.agent.call("issue_refnd", {"card": IBAN}), cast.agent.call("issue_refund", [IBAN])

    found = ledger(cast, sum="amount")

    assert [it["ending"] for it in found["results"]] == ["refused"] * 3
    assert IBAN not in jsontext.dumps(found)
    assert found["totals"]["not_done"] == 3


def test_months_and_dates_go_by_the_stated_zone(cast):
    calls = book(cast, {"amount": 1}, {"amount": 10}, {"amount": 100})
    date_at(calls[0], 2026, 1, 31, 15, 59), date_at(calls[1], 2026, 1, 31, 16, 0)
    date_at(calls[2], 2026, 3, 1)

    def by_month(zone):
        groups = ledger(cast, group="month", sum="amount", zone=zone)["groups"]
        return [(it["month"], it["sum"]["amount"]) for it in groups]

    assert by_month("UTC") == [("2026-01", 11), ("2026-03", 100)]
    assert by_month("Asia/Shanghai") == [("2026-01", 1), ("2026-02", 10), ("2026-03", 100)]
    assert ids(cast, until="2026-01-31", zone="Asia/Shanghai") == calls[:1]
    assert ids(cast, since="2026-02-01T00:00 08:00", until="2026-03-01T00:00Z") == calls[1:2]
    assert ids(cast, period="today", dated="sent") == calls

    first = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    Call.objects.filter(pk=calls[0]).update(created_at=first - timedelta(microseconds=1))
    Call.objects.filter(pk__in=calls[1:]).update(created_at=first)
    assert ids(cast, period="last_month", zone="UTC") == calls[:1]


def test_groups_by_person_agent_and_skill(cast):
    pay(cast, amount=100), look(cast)
    call = propose(cast, person="colleague", amount=600)
    cast.reviewer.decide(call), cast.second.decide(call), deliver(cast, call)

    def groups(by):
        found = ledger(cast, group=by, sum="amount")
        assert (found["totals"]["count"], found["totals"]["sum"]) == (3, {"amount": 700})
        return [(it[by], it["count"], it["sum"]["amount"]) for it in found["groups"]]

    assert groups("approver") == [("reviewer", 2, 700), ("second", 1, 600), (None, 1, 0)]
    assert groups("requester") == [("colleague", 1, 600), ("requester", 1, 100), (None, 1, 0)]
    assert groups("skill") == [("issue_refund", 2, 700), ("list_pending_refunds", 1, 0)]
    Person.objects.filter(username="second").update(full_name="王磊")
    assert ids(cast, approver="王磊") == [call["call_id"]]
    assert groups("agent") == [("support", 3, 700)]
    assert ledger(cast, group="agent")["groups"] == [{"agent": "support", "count": 3}]


def test_pages_miss_and_repeat_nothing_however_far_apart_the_matches(cast, monkeypatch):
    monkeypatch.setattr(queries, "NEAR", 1)
    calls = book(cast, *({"amount": it} for it in (9, 9, 9, *[1] * 7, 9, 9)))
    for id in calls[:3]:
        date_at(id, 2026, 1, 1)
    wanted = [*sorted(calls[:3]), *calls[-2:]]

    for order, expected in {"oldest": wanted, "newest": wanted[::-1]}.items():
        found, after = [], ""
        while after is not None:
            page = ledger(cast, where="amount>5", sum="amount", order=order, limit=1, after=after)
            assert page["totals"]["sum"] == {"amount": 45}
            found += [it["call_id"] for it in page["results"]]
            after = page["next"] and page["next"].split("after=")[1].split("&")[0]
        assert found == expected


def test_no_arguments_can_hold_the_ledger_up(cast, monkeypatch):
    monkeypatch.setattr(entries, "MOST_BYTES", 1)
    odd = {
        "\0": None,
        "": "\0",
        "a>b.c": [[{}], None],
        "\ud800": "\udfff",
        "\x01": "0001-01-01 00:00",
    }
    numbers = {
        "large": 10**4000,
        "small": Decimal("1e-400"),
        "both": [1, "x", True, Decimal("1e400")],
    }
    calls = book(cast, {"extra": odd}, {"extra": numbers})
    cast.agent.call("book_expense", odd), cast.agent.call("退" * 100, odd)

    assert ids(cast, where=["extra.large>1e400", "extra.small>0", "extra.both>2"]) == calls[1:]
    assert check_every_row(sum="extra.large").totals.count == 4
    for path in ("export.xlsx", ""):
        response = cast.auditor.console.get(f"/admin/ledger/{path}?sum=extra.large")
        assert response.status_code == 200
        assert response.getvalue()
