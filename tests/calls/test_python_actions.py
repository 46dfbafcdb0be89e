"""The `python` action, registered by a real entry point."""

import importlib
import shutil
import sys
from decimal import Decimal

import pytest
from django.test import Client

from config.operations import health
from countersign.errors import Refused
from skills.calls import concurrency
from skills.catalog import plugins
from tests.support.calls import (
    answer,
    deliver,
    ending,
    grant,
    look,
    pass_time,
    reconcile,
    whole_log,
)
from tests.support.instance import wait_for
from tests.support.library import SUPPORT, changed, define
from tests.support.numbers import SHOWN, exactly

MODULE = '''
import json
import threading
from decimal import Decimal

from skills.plugin import Failure, read, time_limit

seen = []
opening = threading.Event()


def stamp(arguments, call_id):
    """Stamps a parcel.

    More than a menu has room for.
    """
    seen.append(call_id)
    match how := arguments.pop("how"):
        case "refuse":
            raise Failure("It was stamped before.", code="stamped")
        case "decline":
            raise Failure("The office is shut.", code="forbidden")
        case "crash":
            raise RuntimeError("password=hunter2", how)
        case "exit":
            raise SystemExit(1)
        case "misfit":
            return {"done": "perhaps"}
        case "envelope":
            return {"done": False, "error": "No ink."}
        case "object":
            return {"done": object()}
    return {"done": True}


@read
def weigh(arguments, call_id):
    return stamp(arguments, call_id)


@time_limit(0.05)
def queue_up(arguments, call_id):
    opening.wait()
    return stamp(arguments, call_id)


@read
@time_limit(0.05)
def ask(arguments, call_id):
    return queue_up(arguments, call_id)


@read
def price(arguments, call_id):
    n = arguments["n"]
    worked = {"half": n * 0.5, "json": json.dumps(n)} if arguments["with_floats"] else {}
    return {"n": n, "text": str(n), "cents": Decimal("0.10"), **worked}
'''
ENTRY_POINTS = """
[countersign.actions]
stamp = post_office:stamp
weigh = post_office:weigh
price = post_office:price
queue_up = post_office:queue_up
ask = post_office:ask
broken = post_office_annex:sort
"""
STAMP = {
    "kind": "skill",
    "name": "stamp_parcel",
    "description": "Stamps a parcel.",
    "risk": "high",
    "parameters": {"properties": {"how": {"type": "string"}}},
    "returns": {"properties": {"done": {"type": "boolean"}}},
    "errors": {"stamped": "It has a stamp."},
    "action": {"python": "stamp"},
}
WEIGH = changed(STAMP, name="weigh_parcel", risk="low", action__python="weigh")


def restart():
    """Forget what a new process would not know."""
    plugins.find.cache_clear()
    plugins._entries.cache_clear()
    importlib.invalidate_caches()


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    info = tmp_path / "post_office-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: post-office\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "post_office.py").write_text(MODULE)
    (tmp_path / "post_office_annex.py").write_text("raise OSError('no licence')")
    monkeypatch.syspath_prepend(tmp_path)
    restart()
    yield info
    sys.modules.pop("post_office", None)
    restart()


def approved_stamp(cast, how):
    grant(STAMP)
    call = cast.agent.call("stamp_parcel", {"how": how}).json()
    cast.reviewer.decide(call)
    return call


def test_an_action_is_a_write_unless_it_says_otherwise(cast):
    found = {name: (it.description, it.is_read) for name, it in plugins.registered().items()}

    reads = dict.fromkeys(("weigh", "price", "ask"), ("", True))
    assert found == {"stamp": ("Stamps a parcel.", False), "queue_up": ("", False), **reads}
    with pytest.raises(Refused, match="a write cannot be low risk"):
        define(changed(STAMP, risk="low"))


@pytest.mark.parametrize(
    ("how", "as_a_read", "as_a_write"),
    [
        ("well", ("success", "ok"), ("success", "ok")),
        ("refuse", ("failed", "stamped"), ("failed", "stamped")),
        ("decline", ("failed", "business_failure"), ("failed", "business_failure")),
        ("crash", ("failed", "upstream_error"), ("unknown", "outcome_unknown")),
        ("exit", ("failed", "upstream_error"), ("unknown", "outcome_unknown")),
        ("misfit", ("failed", "invalid_output"), ("unknown", "outcome_unknown")),
        ("envelope", ("success", "ok"), ("unknown", "outcome_unknown")),
        ("object", ("failed", "invalid_output"), ("unknown", "outcome_unknown")),
    ],
)
def test_it_runs_once_and_only_a_declared_failure_proves_that_nothing_happened(
    cast, how, as_a_read, as_a_write
):
    grant(WEIGH)
    read = cast.agent.call("weigh_parcel", {"how": how}).json()
    call = approved_stamp(cast, how)
    deliver(cast, call)
    write = deliver(cast, call)

    assert (ending(read), ending(write)) == (as_a_read, as_a_write)
    assert sys.modules["post_office"].seen == [read["call_id"], write["call_id"]]
    assert "hunter2" not in f"{read} {write} {whole_log()}"


def test_the_servers_log_says_why_it_crashed_but_quotes_no_argument(cast, caplog):
    grant(WEIGH)
    cast.agent.call("weigh_parcel", {"how": "crash"})

    assert "RuntimeError: ('password=hunter2', '•••')" in caplog.text


@pytest.mark.parametrize(
    ("name", "complaint"), [("stmap", "Did you mean stamp"), ("broken", "failed to load")]
)
def test_a_skill_cannot_name_an_action_that_is_not_usable(cast, name, complaint):
    with pytest.raises(Refused, match=complaint):
        define(changed(STAMP, action__python=name))


def test_removing_the_package_refuses_its_calls_and_breaks_nothing_else(cast, package):
    waiting = approved_stamp(cast, "well")
    shutil.rmtree(package)
    restart()

    response = cast.agent.call("stamp_parcel", {"how": "again"})

    assert answer(response) == (503, "unavailable")
    assert "No installed package registers" in response.json()["message"]
    assert ending(deliver(cast, waiting)) == ("failed", "unavailable")
    assert cast.agent.get("tools", format="openai").status_code == 200
    assert answer(look(cast)) == (200, "ok")


def priced(cast, number, with_floats):
    parameters = {"properties": {"n": {"type": "number"}, "with_floats": {"type": "boolean"}}}
    grant(changed(WEIGH, action__python="price", parameters=parameters, returns=None))
    arguments = f'{{"n": {number}, "with_floats": {with_floats}}}'
    body = f'{{"skill": "weigh_parcel", "arguments": {arguments}}}'
    return exactly(cast.agent.post("calls", body).content)["data"]


@pytest.mark.parametrize("number", [*SHOWN, "1e400", "1e-400"])
def test_a_function_gets_and_gives_every_digit(cast, number):
    data = priced(cast, number, "false")

    assert data["n"] == Decimal(data["text"]) == Decimal(number)
    assert str(data["cents"]) == "0.10"


@pytest.mark.parametrize("number", ["19.90", "0.30000000000000004", "1e23", "9007199254740993.0"])
def test_a_function_may_mix_a_number_with_floats_and_write_it_as_json(cast, number):
    data = priced(cast, number, "true")

    assert float(data["half"]) == float(number) / 2
    assert Decimal(data["json"]) == Decimal(number)


@pytest.mark.parametrize(("how", "outcome"), [("well", "success"), ("refuse", "failed")])
def test_a_write_past_its_time_limit_is_unknown_until_it_ends(cast, monkeypatch, how, outcome):
    monkeypatch.setattr(health, "missing_part", lambda: None)
    grant(changed(STAMP, action__python="queue_up"))
    call = cast.agent.call("stamp_parcel", {"how": how}).json()
    cast.reviewer.decide(call)
    try:
        assert ending(deliver(cast, call)) == ("unknown", "outcome_unknown")
        pass_time(call, "not_done_after")
        refusal = reconcile(cast.second, call, "failed")
        assert (refusal.status_code, "still running" in refusal.text) == (409, True)
        healthz = Client().get("/healthz")
        assert (healthz.status_code, healthz.json()["code"]) == (200, "stalled")
        figures = scrape(cast)
        assert 'countersign_plugin_stalled{name="queue_up"} 1.0' in figures
        assert 'countersign_plugin_stalled{name="stamp"} 0.0' in figures
    finally:
        sys.modules["post_office"].opening.set()
    wait_for(lambda: Client().get("/healthz").json()["code"] == "ok")
    assert cast.agent.result(call)["status"] == outcome


def test_hanging_reads_fail_and_fill_only_their_own_places(cast, monkeypatch):
    monkeypatch.setattr(concurrency, "MOST_IN_A_PROCESS", 2)
    monkeypatch.setattr(concurrency, "PATIENCE_SECONDS", 0.01)
    define(WEIGH, changed(WEIGH, name="ask", action__python="ask"), changed(SUPPORT, skills=["*"]))
    try:
        codes = [answer(cast.agent.call("ask", {"how": "well"})) for _call in range(3)]
        assert codes == [(200, "upstream_error"), (200, "upstream_error"), (503, "busy")]
        assert answer(cast.agent.call("weigh_parcel", {"how": "well"})) == (200, "ok")
        wait_for(lambda: 'countersign_full{kind="plugin",name="ask"} 1.0' in scrape(cast))
    finally:
        sys.modules["post_office"].opening.set()
    wait_for(lambda: 'countersign_plugin_stalled{name="ask"} 0.0' in scrape(cast))
    assert answer(cast.agent.call("ask", {"how": "well"})) == (200, "ok")


def scrape(cast):
    return Client().get("/metrics", headers={"Authorization": f"Bearer {cast.auditor.key}"}).text
