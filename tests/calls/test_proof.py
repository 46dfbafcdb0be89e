"""Which 2xx replies prove a success, and what a reply's headers, character set and echoes mean."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from countersign.errors import Refused
from skills.catalog.exports import export
from skills.catalog.models import Connection
from skills.runs import loop
from tests.support.calls import (
    DRAFT,
    EAST,
    LOOK,
    PAID,
    PAY,
    draft,
    ending,
    look,
    pay,
    refunds_with,
    whole_log,
)
from tests.support.cast import events
from tests.support.forms import Form, admin_url
from tests.support.library import DRAFT_REPLY, LIST_REFUNDS, changed, connection, define
from tests.support.servers import Answer, calls, says

OK, UNKNOWN = ("success", "ok"), ("unknown", "outcome_unknown")
DECLINED = ("failed", "business_failure")


def outcomes(ask, backend, operation, *replies):
    """A write in doubt holds its like, so each is asked for with a number of its own."""
    backend.on(operation, *replies)
    return [ending(ask(number)) for number, _reply in enumerate(replies, 1)]


def drafts(cast, backend, *replies):
    return outcomes(lambda n: draft(cast, f"No. {n}").json(), backend, DRAFT, *replies)


def refunds(cast, backend, *replies):
    return outcomes(lambda n: pay(cast, amount=n), backend, PAY, *replies)


def looks(cast, backend, *replies):
    return outcomes(lambda _n: look(cast).json(), backend, LOOK, *replies)


def found(cast, backend, *answer, **more):
    backend.on(LOOK, Answer(*answer, **more))
    return look(cast).json()


@pytest.mark.parametrize("status", [202, 207])
def test_only_a_skills_own_condition_makes_an_unfinished_write_a_success(cast, backend, status):
    bodies = [PAID, {"state": "queued"}, {"state": "no", "code": "already_refunded"}, b"", b"OK"]
    replies = [Answer(body, status) for body in bodies]
    assert refunds(cast, backend, *replies) == [OK, *[UNKNOWN] * 4]

    define(connection(backend, success_when="result.state == 'paid'"))
    assert drafts(cast, backend, *replies) == [UNKNOWN] * 5


def test_a_condition_reads_the_status(cast, backend):
    define(changed(DRAFT_REPLY, action__http__success_when="status in [201, 202]"))
    replies = [Answer({"id": 7}, 201), Answer(b"", 202), Answer({"id": 7}, 207), {"id": 7}]
    assert drafts(cast, backend, *replies) == [OK, OK, UNKNOWN, DECLINED]


@pytest.mark.parametrize("reply", ["json", "text"])
def test_an_error_envelope_fails_a_read_and_leaves_a_write_unknown(cast, backend, reply):
    define(*(changed(it, action__http__reply=reply) for it in (LIST_REFUNDS, DRAFT_REPLY)))
    bad = [{"success": False}, {"ok": False}, {"ok": "false"}, {"errcode": 40001}]
    bad += [{"errcode": "-1"}, {"error": "no"}, {"error": {"code": 1}}, {"ok": True, "error": True}]
    good = [{"error": it} for it in (None, False, 0, "", [], {})]
    good += [{"errcode": 0}, {"errcode": "0"}, {"ok": True}, {"job": {"ok": False}}, {"Success": 1}]
    bad += [{"Success": False}, {"errCode": 5}, {"err_code": 5}, {"success": 0}, {"ERROR": "no"}]

    assert looks(cast, backend, *bad, *good) == [DECLINED] * len(bad) + [OK] * len(good)
    assert drafts(cast, backend, *bad, *good) == [UNKNOWN] * len(bad) + [OK] * len(good)
    assert "No quota" in found(cast, backend, {"errcode": 9, "errmsg": "No quota"})["message"]


def test_what_may_be_an_error_leaves_a_write_unknown_and_is_a_reads_data(cast, backend):
    doubtful = [{"status": "error", "message": "No funds"}, {"id": 7, "State": "FAILED"}, b"false"]
    doubtful += [{"errors": [{"message": "No"}], "data": None}, {"code": 500, "msg": "失败"}]
    doubtful += [{"error_code": 30003}, [{"ok": True}, {"success": False}]]
    plain = [{"id": 7, "code": 500, "message": "Hi"}, {"code": 404}, {"code": 1, "msg": "ok"}]
    plain += [{"id": 7, "errors": []}]

    assert drafts(cast, backend, *doubtful, *plain) == [UNKNOWN] * 7 + [OK] * 4
    assert looks(cast, backend, *doubtful) == [OK] * 7


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("result.it == 0", [("0", UNKNOWN), ("0000", UNKNOWN), ("OK", UNKNOWN), ("5", DECLINED)]),
        ("result.it in ['0', '200']", [(200, UNKNOWN), ("200", OK), (5, DECLINED)]),
        ("result.it != 500", [("500", UNKNOWN), ("R-1", OK), (500, DECLINED)]),
        ("result.it == true", [("True", UNKNOWN), (1, UNKNOWN), (False, DECLINED)]),
        ("result.it == 0 && status == 201", [("0", DECLINED), ("OK", DECLINED)]),
        (
            "{'paid': true, 'declined': false}[result.it]",
            [("paid", OK), ("declined", DECLINED), ("pending", UNKNOWN)],
        ),
    ],
)
def test_a_condition_proves_only_what_it_can_compare(cast, backend, condition, expected):
    define(connection(backend, success_when=condition))
    replies = [{"id": 7, "it": value} for value, _ending in expected]
    assert drafts(cast, backend, *replies) == [it for _value, it in expected]


def test_a_condition_decides_about_an_envelope(cast, backend):
    replies = [PAID | {"error": "The receipt was not mailed."}, {"state": "no", "ok": False}]
    assert refunds(cast, backend, *replies, {"ok": False}) == [OK, DECLINED, UNKNOWN]


def test_a_connections_condition_serves_each_skill_that_has_none(cast, backend):
    define(connection(backend, success_when="status == 200 && result.code == 0"))
    replies = [{"code": 0, "id": 7}, {"code": 5}, {"id": 7}]

    assert drafts(cast, backend, *replies) == [OK, DECLINED, UNKNOWN]
    assert looks(cast, backend, *replies) == [OK, DECLINED, ("failed", "invalid_output")]
    assert "connection's success_when" in look(cast).json()["message"]
    assert refunds(cast, backend, PAID | {"code": 5}) == [OK]


def test_a_connections_condition_is_checked_edited_and_exported(cast, backend):
    with pytest.raises(Refused, match="cannot be used"):
        define(connection(backend, success_when="reply.code == 0"))
    page = Form(cast.admin, admin_url("catalog_connection_change", Connection.objects.get()))
    assert "cannot be used" in page.submit(success_when="result.code ==").errors["success_when"]

    page = page.submit(success_when="result.code == 0")
    assert looks(cast, backend, {"code": 5}) == [DECLINED]
    assert "success_when: result.code == 0" in export()
    page.submit(success_when="")
    assert looks(cast, backend, {"code": 5}) == [OK]


def test_a_gateway_that_gave_up_proves_nothing(cast, backend):
    replies = [Answer({"code": "already_refunded"}, status) for status in (408, 460, 499)]
    assert refunds(cast, backend, *replies) == [UNKNOWN] * 3


def test_found_nothing_is_said_only_when_it_is_so(cast, backend):
    nothing = [
        {"items": [], "has_more": False, "next_cursor": None},
        {"status": "ok", "orders": []},
        {"code": 200, "msg": "操作成功", "data": {"list": [], "total": 0, "pageSize": 20}},
        {"object": "list", "data": [], "meta": {"page": 1, "total_pages": 1}},
        {"region": "华东", "count": 0, "refunds": []},
        {"refund": None},
        {"count": 0},
        {"status": "success", "data": [], "limit": 20, "offset": 0},
    ]
    something = [
        {"status": "refunded", "notes": []},
        {"code": "REFUNDED", "notes": []},
        {"message": "The order was refunded.", "notes": []},
        {"items": [], "has_more": True},
        {"items": [], "count": 0, "next": "/refunds?page=2"},
        {"items": [], "count": 0, "nextPageToken": "abc"},
        {"items": [], "next": 2},
        {"data": [], "meta": {"total": 40}},
        {"data": [], "links": {"next": "/2"}},
        {"order_id": "A-1", "total": 0, "items": []},
        {"balance": 500, "count": 0, "transactions": []},
        {"region": "华东", "notes": []},
        {"code": 500, "data": None},
        {"ok": True, "errors": []},
        {"data": [], "errors": [{"code": 0}]},
        {"total": 0},
        {"limit": 5000, "holds": []},
        {"status": "success", "notes": []},
        {"object": "customer", "cards": []},
        *({"msg": it, "data": []} for it in ("没有权限", "查询不成功", "No access", "退款成功")),
    ]
    for data in nothing + something:
        result = found(cast, backend, data)
        assert ending(result) == OK
        assert ("found nothing" in result["message"]) == (data in nothing), data
    assert "found nothing" not in found(cast, backend, b"", 202)["message"]


@pytest.mark.parametrize("data", [[], {"refunds": [1, 2]}])
def test_the_result_and_the_log_say_that_there_is_more(cast, backend, data):
    more = [
        {"Link": '</refunds?page=1>; rel="prev", </refunds?page_token=t3>; rel="next last"'},
        {"link": "</refunds?page=2>;rel=next"},
        {"X-Next-Page": "2"},
        {"X-Has-More": "true"},
        {"X-Total-Count": "40"},
        {"X-WP-TotalPages": "3"},
        {"Content-Range": "items 0-1/40"},
    ]
    for headers in more:
        result = found(cast, backend, data, 200, headers)
        assert (result["data"], result["message"]) == (data, "")
        assert "the backend has more" in result["usage_notes"], headers
        assert all(value in result["usage_notes"] for value in headers.values())
        assert events("call.succeeded")[-1]["responses"][0]["headers"] == headers
    assert "has more" in found(cast, backend, data, 206)["usage_notes"]


def test_a_runs_model_learns_that_there_is_more(cast, backend, model):
    backend.on(LOOK, Answer([], 200, {"Link": '</refunds?page=2>; rel="next"'}))
    model.will(calls(("list_pending_refunds", EAST)), says("There are more."))

    loop.advance(cast.requester.ask("List them")["id"])

    told = json.dumps(model.results)
    assert ("has more" in told, "page=2" in told, "nothing" in told) == (True, True, False)


def test_a_whole_result_gets_no_remark(cast, backend):
    whole = {"Link": '</next>; rel="first"', "X-Next-Page": "", "X-Total-Count": "2"}
    whole |= {"Content-Range": "0-1/2", "X-Request-Id": "r-1"}
    assert found(cast, backend, [1, 2], 200, whole)["usage_notes"] == ""


@pytest.mark.parametrize(("status", "told_in"), [(202, "message"), (201, "usage_notes")])
def test_where_to_follow_a_write_up_is_kept_and_nothing_secret(cast, backend, status, told_in):
    kept = {"Operation-Location": "/ops/9", "Retry-After": "30", "X-Request-Id": "r-1"}
    location = "https://me:pa55@shop.example/jobs/7?card=6222020200112233&sig=s1gned&v=2"
    private = {"Set-Cookie": "session=c00kie", "X-Auth-Token": "t0ken", "Location": location}
    backend.on(PAY, Answer(PAID if status == 201 else {}, status, kept | private))

    result = pay(cast, card="6222020200112233")

    for text in (result[told_in], whole_log()):
        assert "https://•••@shop.example/jobs/7?card=•••&sig=•••&v=2" in text
        assert all(value in text for value in ("/ops/9", "Retry-After", "r-1"))
        assert not any(it in text for it in ("pa55", "s1gned", "c00kie", "t0ken", "62220202"))


def test_a_header_of_any_bytes_can_be_stored(cast, backend):
    location = "/退\1款".encode().decode("latin-1")
    backend.on(DRAFT, Answer({"id": 7}, 201, {"Location": location}))
    assert "/%E9%80%80%01%E6%AC%BE" in draft(cast).json()["usage_notes"]


@pytest.mark.parametrize(("seconds", "attempts"), [(3600, 1), (-3600, 3)])
def test_retry_after_may_be_a_date(cast, backend, seconds, attempts):
    when = format_datetime(datetime.now(UTC) + timedelta(seconds=seconds), usegmt=True)
    assert when in found(cast, backend, {}, 429, {"Retry-After": when})["message"]
    assert len(backend.received) == attempts


@pytest.mark.parametrize("reply", ["json", "text"])
def test_a_reply_is_read_in_its_declared_character_set(cast, backend, reply):
    define(changed(LIST_REFUNDS, action__http__reply=reply))
    for label, codec, name in [
        ("gb2312", "gb18030", "朱镕基 €𠮷"),
        ('"GBK"', "gbk", "已退款"),
        ("x-gbk", "gbk", "已退款"),
        ("big5", "cp950", "許功蓋碁"),
        ("Shift_JIS", "cp932", "表示①"),
        ("utf-16", "utf-16", "已退款"),
        ("utf-16be", "utf-16-be", "已退款"),
        ("ISO-8859-1", "cp1252", "Zoë €"),
        ("gb2312", "utf-8-sig", "已退款"),
        ("utf8mb4", "utf-8", "已退款"),
        ("unicode_escape", "utf-8", "已退款"),
        ("zlib", "utf-8", "已退款"),
    ]:
        text = json.dumps({"name": name}, ensure_ascii=False)
        kind = {"Content-Type": f"application/json; charset={label}"}
        data = found(cast, backend, text.encode(codec), 200, kind)["data"]
        assert data == ({"text": text} if reply == "text" else {"name": name}), label


@pytest.mark.parametrize("charset", ["", "utf-8", "gb2312", "big5", "shift_jis", "utf-16"])
def test_bytes_that_do_not_fit_are_no_success(cast, backend, charset):
    define(*(changed(it, action__http__reply="text") for it in (LIST_REFUNDS, DRAFT_REPLY)))
    reply = Answer(b"paid\xff", 200, {"Content-Type": f"text/plain; charset={charset}"})

    assert looks(cast, backend, reply) == [("failed", "invalid_output")]
    assert drafts(cast, backend, reply) == [UNKNOWN]
    assert "character set" in look(cast).json()["message"]


@pytest.fixture
def secret_is(backend, monkeypatch):
    def secret_is(secret):
        monkeypatch.setenv("SHOP_SECRET", secret)
        auth = {"type": "header", "header": "X-Partner", "secret_env": "SHOP_SECRET"}
        define(connection(backend, auth=auth))

    return secret_is


def test_a_short_secret_rewrites_nothing_that_merely_looks_like_it(cast, backend, secret_is):
    secret_is("1234")
    data = {"order": "A-12345", "other": "A-1234", "n": 12345, "amount": 1234, "net": 1234}
    data |= {"total": "1234", "left": "1234.50", "orderId": "1234", "url": "/orders/1234"}
    data |= {"note": "Refunded ¥1234, that is 1234元, for order 1234", "rows": [[1234]]}
    data |= {"balance_due": "1234", "amt": "1234", "value": "1234", "1234": ["1234"]}
    data |= {"说明": "应退1234", "room": "Room 1234", "turkey": "1234", "auth": {"amount": 1234}}

    assert found(cast, backend, data)["data"] == data
    assert "•••" not in whole_log()


@pytest.mark.parametrize("secret", ["4821", "q7x", "86753091234", "sk_live_4f9a"])
def test_a_secret_that_is_echoed_is_hidden(cast, backend, secret_is, secret):
    secret_is(secret)
    as_sent = int(secret) if secret.isdigit() else secret
    echo = {"message": f"'{secret}' is not a valid API key.", "apiKey": as_sent}
    echo |= {"sent": [{"name": "X-Partner", "value": secret}]}
    echo |= {"headers": {"x-partner": [as_sent]}, "url": f"/?q=key%3D{secret}&token={secret}"}
    echo |= {"说明": f"密钥{secret}无效", "inner": json.dumps({"token": as_sent})}
    location = {"Location": f"/login?partner={secret}"}
    bare = Answer({"message": f"{secret} is not valid.", "got": as_sent, secret: 1}, 401)
    page = f"<p>Bad key:\n{secret}</p>".encode()
    backend.on(LOOK, echo, Answer(echo, 403, location), page, bare)

    results = [look(cast).json() for _ in range(4)]

    told = [[it["data"], it["message"]] for it in results]
    logged = [[it["responses"][0].get(name) for name in ("raw", "headers")] for it in ended()]
    assert len(logged) == 4
    assert secret not in json.dumps([told, logged], ensure_ascii=False)


def ended():
    return events("call.succeeded") + events("call.failed")


def test_a_secret_that_is_a_word_of_the_reply_does_not_change_the_outcome(cast, backend, secret_is):
    secret_is("paid")
    refunds_with(action__http__success_when="result.outcome == 'paid'")
    assert refunds(cast, backend, PAID | {"outcome": "paid"}) == [OK]
