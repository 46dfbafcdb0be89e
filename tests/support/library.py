"""The definitions that most tests start from."""

import copy
import json
import re

from audit.actors import OPERATOR
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply

REFUND = {"order_id": "A-1001", "amount": 100}

LIST_REFUNDS = {
    "kind": "skill",
    "name": "list_pending_refunds",
    "domain": "refunds",
    "description": "Lists the refunds that wait in a region.",
    "risk": "low",
    "parameters": {
        "type": "object",
        "properties": {"region": {"type": "string", "enum": ["华东", "华南", "华北"]}},
        "required": ["region"],
    },
    "action": {"http": {"connection": "shop", "method": "GET", "path": "/refunds"}},
}
ISSUE_REFUND = {
    "kind": "skill",
    "name": "issue_refund",
    "title": "Issue a refund",
    "domain": "refunds",
    "description": "Pays an order's money back.",
    "risk": "high",
    "parameters": {
        "type": "object",
        "properties": {
            "order_id": {"type": "string", "title": "Order"},
            "amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 5000},
            "reason": {"type": "string", "enum": ["damaged", "late", "other"], "default": "other"},
            "card": {"type": "string"},
        },
        "required": ["order_id", "amount"],
    },
    "returns": {
        "type": "object",
        "properties": {"state": {"type": "string"}},
        "required": ["state"],
    },
    "sensitive": ["card"],
    "errors": {"already_refunded": "The order was refunded before."},
    "approval": {
        "summary": "Refund ¥${money(args.amount)} for order ${args.order_id}",
        "reviewers": "finance",
        "tiers": [{"when": "args.amount > 500", "quorum": 2}],
        "may_lower": ["amount"],
    },
    "action": {
        "http": {
            "connection": "shop",
            "method": "POST",
            "path": "/refunds",
            "success_when": "result.state == 'paid'",
        }
    },
    "usage_notes": "Order ${args.order_id} is now ${result.state}.",
}
DRAFT_REPLY = {
    "kind": "skill",
    "name": "draft_reply",
    "description": "Drafts a reply to a customer.",
    "risk": "medium",
    "parameters": {"properties": {"text": {"type": "string"}}, "required": ["text"]},
    "undo": {"skill": "discard_draft", "with": {"id": "${result.id}"}},
    "action": {"http": {"connection": "shop", "method": "POST", "path": "/drafts"}},
}
DISCARD_DRAFT = {
    "kind": "skill",
    "name": "discard_draft",
    "description": "Discards a draft.",
    "risk": "medium",
    "parameters": {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
    "undo": {"skill": "draft_reply", "with": {"text": "${result.text}"}},
    "action": {"http": {"connection": "shop", "method": "DELETE", "path": "/drafts/{id}"}},
}
SUPPORT = {
    "kind": "agent",
    "name": "support",
    "model": "default",
    "instructions": "You help the refunds team.",
    "skills": ["list_pending_refunds", "issue_refund", "draft_reply"],
    "acts_for": ["*"],
}


def standard(backend, model):
    """All of the above, wired to these servers, which are given their everyday answers."""
    give_everyday_answers(backend)
    return [
        connection(backend),
        {"kind": "model", "name": "default", "base_url": f"{model.url}/v1", "model": "scripted"},
        *(LIST_REFUNDS, ISSUE_REFUND, DRAFT_REPLY, DISCARD_DRAFT, SUPPORT),
    ]


def give_everyday_answers(backend):
    backend.on("GET /refunds", {"count": 1, "refunds": [REFUND]})
    backend.on("POST /refunds", {"state": "paid"})
    backend.on("POST /drafts", {"id": 7})
    backend.on("DELETE /drafts/7", {"text": "Sorry"})


def connection(backend, **changes):
    return {"kind": "connection", "name": "shop", "base_url": backend.url, **changes}


def changed(definition, **changes):
    """A copy with these keys set. Two underscores reach inside: approval__quorum=2."""
    result = copy.deepcopy(definition)
    for path, value in changes.items():
        *parents, key = path.split("__")
        target = result
        for parent in parents:
            target = target.setdefault(parent, {})
        target[key] = value
    return result


def for_the_reviewer(definition, *names):
    """A copy in which these parameters are marked as not sent."""
    marks = {f"parameters__properties__{name}__x-reviewer-only": True for name in names}
    return changed(definition, **marks)


def marking_unused(definition):
    """A copy with that mark on each parameter that an action which maps its own does not name."""

    def text_of(part):
        if isinstance(part, dict):
            is_shown = "confirm" in part
            part = [] if is_shown else [part[key] for key in part if key != "output"]
        return " ".join(map(text_of, part)) if isinstance(part, list) else str(part)

    action, http = text_of(definition["action"]), definition["action"].get("http")
    maps_them_all = http and http.get("query") is None and http.get("body") is None
    if maps_them_all or definition["action"].keys() & {"mcp", "caller"}:
        return definition
    names = (definition.get("parameters") or {}).get("properties", {})
    unused = (it for it in names if not re.search(rf"args\.{it}\b|\{{{it}\}}|args\}}", action))
    return for_the_reviewer(definition, *unused)


def define(*definitions, publish=True, **options):
    documents = read_documents(json.dumps(definitions).encode(), "test.json")
    return apply(documents, actor=OPERATOR, publish=publish, **options)
