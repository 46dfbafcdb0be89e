"""No text breaks the auditors' pages."""

import pytest

from audit.models import Event
from skills.runs import loop
from tests.support.calls import LOOK, look
from tests.support.cast import events
from tests.support.log import audit
from tests.support.servers import Answer, says

TAG = "<script>alert(1)</script>"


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
