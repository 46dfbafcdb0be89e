"""/metrics, and what the server's log says of an error."""

import json
import logging

import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from audit.proof.seals import seal
from config import logs
from config.operations import metrics
from skills.calls import sender
from skills.calls.tasks import send_call
from tests.support.calls import approved, look, lose_answer, propose

KEY = "k" * 32


def scrape(key):
    # What Prometheus asks for when it is set to the plain format alone.
    headers = {"Authorization": f"Bearer {key}", "Accept": "text/plain;version=0.0.4"}
    return Client().get("/metrics", headers=headers)


def test_metrics_need_their_own_key_or_an_overseers(cast, settings):
    assert scrape("").status_code == scrape(KEY).status_code == 401
    settings.METRICS_KEY = KEY
    keys = [KEY, cast.admin.key, cast.auditor.key, cast.reviewer.key, cast.agent.key, KEY[1:]]

    assert [scrape(key).status_code for key in keys] == [200, 200, 200, 403, 403, 401]
    headers = {"Authorization": f"Bearer {KEY}"}
    assert Client().get("/api/v1/skills", headers=headers).status_code == 401


def test_each_call_is_counted_once_by_its_outcome(cast, backend):
    look(cast)
    propose(cast, amount=-1)
    lose_answer(cast, backend)
    approved(cast, order_id="A-2")
    propose(cast, order_id="A-3")
    for _sweep in range(2):
        seal()
        metrics.count_sealed()
        look(cast)  # the last stays unsealed

    families = text_string_to_metric_families(scrape(cast.auditor.key).text)
    figures = {
        (it.name.removeprefix("countersign_"), *it.labels.values()): it.value
        for family in families
        for it in family.samples
    }
    assert {key[1]: n for key, n in figures.items() if key[0] == "calls_total" and n} == {
        "ok": 2,
        "invalid_arguments": 1,
        "outcome_unknown": 1,
    }
    assert figures["call_duration_seconds_bucket", "+Inf"] == 3
    assert figures["unknown_outcomes",] == figures["approvals_waiting",] == 1
    assert figures["queued", "call"] == 1
    assert figures["sealing_lag_seconds",] > 0


@pytest.mark.parametrize("formatter", [logs.JSON(), logs.Text()])
def test_a_failed_task_is_logged_with_its_call_but_not_its_words(
    cast, caplog, monkeypatch, formatter
):
    def breaks(call):
        raise ValueError(call.arguments)

    call = approved(cast)
    monkeypatch.setattr(sender, "needs_a_look_first", breaks)

    send_call.apply([call["call_id"]])

    [record] = [it for it in caplog.records if it.levelno >= logging.WARNING]
    line = formatter.format(record)
    assert all(it in line for it in ("send_call failed", "ValueError", "breaks", call["call_id"]))
    assert "A-1001" not in line
    if isinstance(formatter, logs.JSON):
        assert json.loads(line)["call_id"] == call["call_id"]
