"""Asking the ledger as an auditor's program would."""

from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from django.http import QueryDict

from audit.actors import OPERATOR
from countersign import jsontext
from skills.calls.models import Call
from skills.calls.results import result_of
from skills.console.ledger.downloads import export
from skills.console.ledger.form import LedgerForm
from skills.ledger import queries, verifier
from skills.ledger.models import Entry
from tests.support.calls import grant

EXPENSE = {
    "kind": "skill",
    "name": "book_expense",
    "title": "Book an expense",
    "description": "Books an expense.",
    "risk": "medium",
    "parameters": {
        "properties": {
            "amount": {"type": "number"},
            "fee": {"type": "string"},
            "code": {"type": "string"},
            "memo": {"type": "string"},
            "urgent": {"type": "boolean"},
            "day": {"type": "string", "format": "date"},
            "at": {"type": "string", "format": "date-time"},
            "payee": {
                "type": "object",
                "properties": {"name": {"type": "string"}, "iban": {"type": "string"}},
            },
            "lines": {
                "type": "array",
                "items": {"properties": {"sku": {"type": "string"}, "price": {"type": "number"}}},
            },
            "extra": {"type": "object", "additionalProperties": True},
        }
    },
    "sensitive": ["iban"],
    "undo": {"skill": "discard_draft", "with": {"id": "${result.id}"}},
    "action": {"http": {"connection": "shop", "method": "POST", "path": "/drafts"}},
}


def book(cast, *expenses, skill=EXPENSE):
    """Each is a call's arguments, in which a Decimal keeps its digits. Returns the calls' ids."""
    grant(skill)
    bodies = (
        {"skill": skill["name"], "arguments": it, "on_behalf_of": "requester"} for it in expenses
    )
    results = [cast.agent.post("calls", jsontext.dumps(it)).json() for it in bodies]
    assert {it["status"] for it in results} == {"success"}, results
    return [it["call_id"] for it in results]


def ledger(cast, **query):
    response = cast.auditor.get("audit/calls", **query)
    assert response.status_code == 200, response.text
    return jsontext.loads(response.content)


def ids(cast, **query):
    """Oldest first."""
    return [it["call_id"] for it in ledger(cast, order="oldest", **query)["results"]]


def row_of(cast, call, **query):
    id = call if isinstance(call, str) else call["call_id"]
    [row] = [it for it in ledger(cast, **query)["results"] if it["call_id"] == id]
    return row


def total(cast, path="amount", **query):
    return ledger(cast, sum=path, **query)["totals"]["sum"][path]


def refusal(cast, **query):
    response = cast.auditor.get("audit/calls", **query)
    assert (response.status_code, response.json().get("code")) == (400, "invalid_request"), query
    return response.json()["message"]


def check_every_row(**query):
    """Each stored call is in the ledger as its result has it, and a pack of them all verifies."""
    form = LedgerForm(QueryDict(urlencode({"include": "all", **query})))
    assert form.is_valid(), form.errors
    with TemporaryDirectory() as folder:
        path = Path(folder, "pack.zip")
        path.write_bytes(b"".join(export(form, "zip", actor=OPERATOR).streaming_content))
        pack = verifier.verify(path, None)
    results = {it.id: result_of(it).status for it in Call.objects.all()}
    assert dict(Entry.objects.values_list("call_id", "status")) == results
    assert pack.totals.count == len(results) > 0
    assert pack.totals.as_data() == queries.add_up(form.query)[0].as_data()
    return pack
