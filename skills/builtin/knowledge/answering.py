"""answer_from_knowledge. An answer that cites no passage is not given."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from skills.builtin.documents import wording
from skills.builtin.jobs import TEXT, Job, builtin, list_of, record_of
from skills.builtin.knowledge.bases import open_to
from skills.builtin.knowledge.searching import described
from skills.builtin.models import Passage

TASK = (
    "Answer the question from the numbered passages alone, in the question's language. List the "
    "numbers of those that you used. If they do not answer it, give an empty answer and no numbers."
)
SCHEMA = record_of({"answer": TEXT, "used": list_of({"type": "integer"})})


@builtin
def answer_from_knowledge(job: Job, question: str, passages: Sequence[str]) -> dict[str, Any]:
    """Answers a question from passages, and cites them."""
    # By id, so that what is cited is what the base holds, and this caller may read.
    allowed = Passage.objects.filter(document__base__in=open_to(job.call.requester))
    stored = allowed.select_related("document").in_bulk(passages)
    given = [described(stored[id]) for id in dict.fromkeys(passages) if id in stored]
    reply = {"answer": "", "used": []}
    if given:
        numbered = (f"[{at}] {it['source']}\n{it['text']}" for at, it in enumerate(given, 1))
        material = "\n\n".join([*numbered, f"Question: {question}"])
        reply = job.ask(TASK, material, SCHEMA, partial(_miscited, len(given)))
    answer, used = str(reply["answer"]).strip(), sorted(set(map(int, reply["used"])))
    if not (answer and used):
        nothing = wording.worded(
            "The documents say nothing about this.", chinese=wording.is_chinese(question)
        )
        notes = _("No passage answers this. Say so, and do not answer from memory.")
        return {"answered": False, "answer": nothing, "citations": [], "notes": notes}
    citations = [{"number": number, **given[number - 1]} for number in used]
    sources = "; ".join(f"[{it['number']}] {it['source']}" for it in citations)
    return {
        "answered": True,
        "answer": answer,
        "citations": citations,
        "notes": _("Sources: %s.") % sources,
    }


def _miscited(count: int, reply: dict[str, Any]) -> list[str]:
    cited = {*reply["used"], *map(int, re.findall(r"\[(\d{1,3})\]", reply["answer"]))}
    return [f"there is no passage {number}" for number in cited if not 1 <= number <= count]
