"""The soak's library and people. This runs inside the instance, under `countersign shell`."""

import json
from types import SimpleNamespace

from tests.support import library
from tests.support.calls import FIND_REFUND
from tests.support.cast import Cast
from tests.support.library import ISSUE_REFUND, SUPPORT, changed
from tests.support.workflows import workflow

HOLDERS = ("agent", "requester", "reviewer", "second", "auditor")


def furnish(backend_url, model_url, timeout_seconds):
    """Prints everybody's keys."""
    order = {"order_id": "${args.order_id}"}
    cast = Cast()
    library.define(
        library.connection(SimpleNamespace(url=backend_url), timeout_seconds=timeout_seconds),
        {"kind": "model", "name": "default", "base_url": f"{model_url}/v1", "model": "scripted"},
        changed(FIND_REFUND, action__http__path="/refunds"),
        ISSUE_REFUND,
        changed(ISSUE_REFUND, name="offer_refund", approval__expires_after="5s"),
        library.DRAFT_REPLY,
        library.DISCARD_DRAFT,
        workflow(
            {"id": "look", "skill": "find_refund", "with": order},
            {"id": "pay", "skill": "issue_refund", "with": order | {"amount": "${args.amount}"}},
            parameters={
                "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
                "required": ["order_id", "amount"],
            },
        ),
        changed(
            SUPPORT, skills=["find_refund", "issue_refund", "offer_refund", "draft_reply", "flow"]
        ),
    )
    print(json.dumps({name: getattr(cast, name).key for name in HOLDERS}))
