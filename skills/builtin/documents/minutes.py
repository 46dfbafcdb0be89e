"""write_minutes. The model sorts the notes; code lays them out and checks owners and dates."""

from functools import partial
from typing import Any

from countersign.messages import gettext as _
from countersign.messages import joined
from skills.builtin.documents import phrases
from skills.builtin.documents.pieces import pieces_for
from skills.builtin.documents.sources import text_from
from skills.builtin.jobs import TEXT, Job, builtin, list_of, record_of, squeezed
from skills.files.sources import counted

LONGEST = 50_000  # characters
TASK = (
    "Turn these notes of a meeting into minutes, in their language. Add nothing. Copy each "
    "action's owner and due date exactly as written, or leave them empty."
)
SCHEMA = record_of(
    {
        "summary": TEXT,
        "decisions": list_of(TEXT),
        "actions": list_of(record_of({"task": TEXT, "owner": TEXT, "due": TEXT})),
        "open_questions": list_of(TEXT),
    }
)


@builtin
def write_minutes(job: Job, text: str = "", file: str = "", title: str = "") -> dict[str, Any]:
    """Turns notes of a meeting into minutes."""
    text, left_out, _name = text_from(job, text, file, longest=LONGEST)
    parts = [job.ask(TASK, piece, SCHEMA) for piece in pieces_for(job, text)]
    decisions, claimed, questions = (
        [it for part in parts for it in part[name]]
        for name in ("decisions", "actions", "open_questions")
    )
    source = squeezed(text)
    actions = [
        {
            "task": it["task"],
            **{key: it[key] if squeezed(it[key]) in source else "" for key in ("owner", "due")},
        }
        for it in claimed
    ]
    say = partial(phrases.worded, chinese=phrases.is_chinese(text))
    rows = [[it["task"], it["owner"] or "—", it["due"] or "—"] for it in actions]
    sections = {
        "Decisions": "\n".join(f"- {phrases.line(it)}" for it in decisions),
        "Actions": phrases.table([say("Task"), say("Owner"), say("Due")], rows) if rows else "",
        "Open questions": "\n".join(f"- {phrases.line(it)}" for it in questions),
    }
    blocks = [
        f"# {phrases.line(title or say('Minutes'))}",
        *(phrases.line(it["summary"]) for it in parts),
    ]
    blocks += [f"## {say(heading)}\n\n{body}" for heading, body in sections.items() if body]
    unowned = {_("Actions with no owner in the notes: %d."): sum(not it["owner"] for it in actions)}
    found = {"decisions": len(decisions), "actions": len(actions)}
    return {
        "markdown": "\n\n".join(blocks),
        "decisions": decisions,
        "actions": actions,
        "notes": joined(
            _("Decisions: %(decisions)d. Actions: %(actions)d.") % found,
            *counted(unowned),
            *left_out,
        ),
    }
