"""review_contract. Code checks that each quote is really in the contract."""

from typing import Any

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.documents.pieces import pieces_for
from skills.builtin.documents.sources import LONGEST, text_from
from skills.builtin.jobs import TEXT, Job, builtin, list_of, record_of, squeezed
from skills.files.sources import counted

KINDS = ["parties", "term", "payment", "termination", "liability", "confidentiality", "disputes"]
SEVERITIES = ["high", "medium", "low"]
TASK = (
    "Review this contract, or this part of one. List its key clauses, and its risks for %s. Each "
    "quote is a short passage copied exactly. Write the rest in the contract's language."
)
SCHEMA = record_of(
    {
        "clauses": list_of(
            record_of({"kind": {"enum": [*KINDS, "other"]}, "quote": TEXT, "summary": TEXT})
        ),
        "risks": list_of(record_of({"severity": {"enum": SEVERITIES}, "quote": TEXT, "why": TEXT})),
    }
)


@builtin
def review_contract(job: Job, text: str = "", file: str = "", party: str = "") -> dict[str, Any]:
    """Finds a contract's key clauses and risks."""
    text, left_out, _name = text_from(job, text, file, longest=LONGEST)
    task, source = TASK % (party or "either party"), squeezed(text)
    reviews = [job.ask(task, piece, SCHEMA) for piece in pieces_for(job, text)]

    def is_quoted(finding: dict[str, str]) -> bool:
        return bool(quote := squeezed(finding["quote"])) and quote in source

    claimed, risks = (
        [it for review in reviews for it in review[name]] for name in ("clauses", "risks")
    )
    clauses = [clause for clause in claimed if is_quoted(clause)]
    # A risk is kept without its quote, as a contract with none left would look safe.
    risks = [risk if is_quoted(risk) else risk | {"quote": ""} for risk in risks]
    risks.sort(key=lambda risk: SEVERITIES.index(risk["severity"]))
    found = {
        "clauses": len(clauses),
        "risks": len(risks),
        "high": sum(it["severity"] == "high" for it in risks),
    }
    doubts = {
        _("Clauses dropped, as their quotes are not in the contract: %d."): len(claimed)
        - len(clauses),
        _("Risks that quote nothing in the contract: %d."): sum(not it["quote"] for it in risks),
    }
    notes = [
        _("Key clauses: %(clauses)d. Risks: %(risks)d, of which high: %(high)d.") % found,
        *counted(doubts),
        *left_out,
        _("A model's first reading is not legal advice."),
    ]
    return {
        "clauses": clauses,
        "risks": risks,
        "high_risks": found["high"],
        "not_found": [kind for kind in KINDS if all(it["kind"] != kind for it in clauses)],
        "notes": joined(*notes),
    }
