"""Auditors change nothing, and no text breaks their pages."""

import re

import pytest
from django.apps import apps
from django.urls import get_resolver

from audit.models import Event
from skills.runs import loop
from tests.support.calls import LOOK, draft, look, lose_answer, propose
from tests.support.cast import events
from tests.support.log import audit
from tests.support.servers import Answer, says

# Looking is logged, and a verification only reads.
ONLY_RECORDS = ("audit_", "django_session")
TAG = "<script>alert(1)</script>"


def everything():
    models = [it for it in apps.get_models() if not it._meta.db_table.startswith(ONLY_RECORDS)]
    kept = [*models, apps.get_model("audit.Erasure"), apps.get_model("audit.Retention")]
    return {model: sorted(map(str, model.objects.values_list())) for model in kept}


def routes(patterns, prefix="/"):
    for it in patterns:
        if hasattr(it, "url_patterns"):
            yield from routes(it.url_patterns, f"{prefix}{it.pattern}")
        elif "(?P" not in (route := f"{prefix}{it.pattern}") and "logout" not in route:
            yield route


def test_an_auditor_who_posts_to_every_route_about_everything_changes_nothing(cast, backend, model):
    waiting = propose(cast, order_id="A-2")
    lose_answer(cast, backend), draft(cast, on_behalf_of="requester")
    cast.requester.ask("Hello")
    digest = cast.reviewer.get(f"approvals/{waiting['approval_id']}").json()["digest"]
    bodies = [
        {"decision": "approve", "digest": digest},
        {"outcome": "success", "comment": "Seen"},
        {"outcome": "done", "comment": "Seen"},
        {"agent": "support", "input": "Hi"},
        {"input": "Hi"},
        {"form": "age", "days": 1, "understood": "on"},
        {"skill": "draft_reply", "arguments": "{}"},
    ]
    console, before = cast.auditor.console, everything()
    subjects = [it for event in events() for it in event["subjects"].items()]
    one_of_each = {id.partition("_")[0]: id for _kind, id in subjects}
    ids = {*one_of_each.values(), *(id for kind, id in subjects if kind in ("call", "approval"))}
    allowed = 0
    for route in routes(get_resolver().url_patterns):
        named = route.replace("<slug:name>", "issue_refund")
        for path in {re.sub("<[^>]+>", id, named) for id in ids}:
            for body in bodies:
                is_rest = path.startswith("/api/v1/")
                response = (
                    cast.auditor.post(path[8:], body) if is_rest else console.post(path, body)
                )
                if response.status_code in (403, 404, 405):
                    break
                allowed += response.status_code < 400
    assert allowed
    assert everything() == before


@pytest.mark.parametrize(
    "body",
    [
        b'{"a": "\\u0000 \\ud800 %s", "%s": 1%s}' % (TAG.encode(), TAG.encode(), b"0" * 400),
        b'{"a": 1%s}' % (b"0" * 5000),
        b'{"a": "%s %s"}' % (TAG.encode(), b"x" * 10_000_000),
        b"\xff\xfe\0" + TAG.encode(),
    ],
    ids=["odd text", "a huge integer", "10 MB", "not text"],
)
def test_any_text_is_recorded_and_stays_text(cast, backend, model, tmp_path, body):
    backend.on(LOOK, Answer(body))
    odd = f"{TAG}\\u0000\\ud800"
    made = [
        look(cast).json(),
        cast.agent.post(
            "calls", f'{{"skill": "x{TAG}", "arguments": {{"{odd}": {10**300}}}}}'
        ).json(),
        cast.agent.post(
            "calls", f'{{"skill": "draft_reply", "arguments": {{"text": "{odd}"}}}}'
        ).json(),
    ]
    model.will(says(f"{TAG}\0\ud800"))
    loop.advance((run := cast.requester.ask(TAG))["id"])
    ended = {it["subjects"].get("call") for it in events() if "code" in it}
    assert ended >= {call["call_id"] for call in made}
    assert max(len(event.payload.text) for event in Event.objects.all()) < 200_000

    ids = [run["id"], *(call["call_id"] for call in made)]
    pages = [
        "audit/",
        "audit/?q=script",
        "dashboard/",
        "exceptions/",
        *(f"timeline/{id}/" for id in ids),
    ]
    for page in pages:
        response = cast.auditor.console.get(f"/admin/{page}")
        assert (response.status_code, TAG in response.text) == (200, False), page
    for format in ("csv", "jsonl"):
        assert TAG.encode() in b"".join(
            cast.auditor.get("audit/export", format=format).streaming_content
        )
    audit("export", tmp_path)
    assert audit("verify", tmp_path)
