"""Generated requests to a real web process: no failure, and no answer that we do not describe."""

import json

import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.access.world import furnish
from tests.support.calls import EAST
from tests.support.fuzzing import altered, examples

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# By the first word of a route: whose keys it is for, and the things that its id may name.
ROUTES = {
    "skills": (["author", "agent"], []),
    "tools": (["agent"], []),
    "files": (["requester"], ["file"]),
    "calls": (
        ["reviewer", "requester", "agent"],
        ["change", "unknown", "waiting", "workflow_call"],
    ),
    "runs": (["requester", "agent"], ["stuck", "chat", "confirming", "agents_run"]),
    "approvals": (["reviewer"], ["approval", "publication", "confirmation"]),
    "questions": (["requester", "agent"], ["question"]),
    "audit": (["auditor"], ["event"]),
}
ANYONE = ["admin", "author", "auditor", "reviewer", "requester", "agent", "former"]
MESSAGES = [
    {"name": "list_pending_refunds", "arguments": EAST, "_meta": {"countersign/words": "Hi"}},
    {"name": "issue_refund", "arguments": {"order_id": "A-1", "amount": 5}},
    {"name": "list_pending_refunds", "_meta": {"countersign/on_behalf_of": "requester"}},
    {"name": "list_pending_refunds", "_meta": {"countersign/idempotency_key": "a"}},
    {"name": "countersign_status", "arguments": {"call_id": "call_1"}},
    {"name": "countersign_search", "arguments": {"query": "refund", "domain": "a", "limit": 2}},
    {"name": "countersign_call", "arguments": {"skill": "draft_reply", "arguments": {"text": "a"}}},
]


def test_every_route_keeps_to_the_openapi_document(cast, backend, model, web):
    things, statuses = furnish(cast, backend, model), set()
    real = {"skill": "issue_refund", "agent": "support", "digest": things["approval_digest"]}
    document = schemathesis.openapi.from_url(f"{web.url}/api/v1/openapi.json", timeout=120)

    def try_out(operation):
        callers, ids = ROUTES[operation.path.split("/")[3]]
        cases = st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode])

        @examples(4)
        @given(cases, st.randoms(use_true_random=True))
        def send(case, chance):
            if chance.random() < 0.8:
                id = ids and things[chance.choice(ids)]
                case.path_parameters = dict.fromkeys(
                    case.path_parameters or {}, id or "draft_reply"
                )
                if isinstance(case.body, dict):
                    case.body |= {name: real[name] for name in real.keys() & case.body.keys()}
            caller = getattr(cast, chance.choice(callers if chance.random() < 0.8 else ANYONE))
            response = case.call(headers={"Authorization": f"Bearer {caller.key}"}, timeout=120)
            case.validate_response(response, checks=CHECKS)
            statuses.add(response.status_code)

        send()

    for operation in document.get_all_operations():
        try_out(operation.ok())
    assert statuses >= {200, 400, 403, 404}


def test_no_message_breaks_the_mcp_endpoint(cast, web):
    whole = [{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": it} for it in MESSAGES]

    @examples(40)
    @given(altered(*whole))
    def send(message):
        response = web.post(cast.agent.key, json.dumps(message))
        assert response.status < 500
        assert b"-32603" not in response.data  # JSON-RPC's own 500

    send()
