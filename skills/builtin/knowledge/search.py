"""search_knowledge and answer_from_knowledge, and how well a base's search does."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.builtin.documents import phrases
from skills.builtin.jobs import TEXT, Job, builtin, list_of, record_of, squeezed
from skills.builtin.knowledge.bases import open_to
from skills.builtin.models import KnowledgeBase, Passage, Question
from skills.catalog.search.terms import Term, terms_of
from skills.files.workload import room_for

if TYPE_CHECKING:
    from skills.catalog.search.ranking import WordIndex, Wording

RECALL_AT = 5

TASK = (
    "Answer the question from the numbered passages alone, in the question's language. List the "
    "numbers of those that you used. If they do not answer it, give an empty answer and no numbers."
)
SCHEMA = record_of({"answer": TEXT, "used": list_of({"type": "integer"})})


@dataclass(frozen=True)
class Recall:
    ranks: list[tuple[Question, int | None]]  # where the first passage that answers each came

    @property
    def percent(self) -> float | None:
        found = sum(rank is not None for _question, rank in self.ranks)
        return 100 * found / len(self.ranks) if self.ranks else None


@builtin
def search_knowledge(job: Job, query: str, base: str = "", limit: int = 5) -> dict[str, Any]:
    """Finds passages in the knowledge bases that the caller may query."""
    bases = open_to(job.call.requester)
    if base and not (bases := bases.filter(name=jsontext.storable(base))):
        message = _("There is no knowledge base named %s that this caller may query.")
        raise Refused("no_such_base", message % base)
    found = search(bases, query, int(limit))
    said = (
        _("Passages found: %d.") % len(found)
        if bases
        else _("This caller may query no knowledge base.")
    )
    return {
        "count": len(found),
        "ids": [passage.id for passage in found],
        "passages": [described(passage) for passage in found],
        "notes": said,
    }


def described(passage: Passage) -> dict[str, str]:
    source = " · ".join(filter(None, [passage.document.name, passage.heading]))
    return {"id": passage.id, "source": source, "text": passage.text}


def search(bases: Iterable[KnowledgeBase], query: str, limit: int) -> list[Passage]:
    if not (indexed := _index(tuple((base.id, base.revision) for base in bases))):
        return []
    ids, index = indexed
    scores = index.scores(query)
    # A lone Chinese character, or the start of a word, is shared by chance.
    scores[index.scores(query, least_weight=1) <= 0] = 0
    best = [ids[row] for row in (-scores).argsort(kind="stable")[:limit] if scores[row] > 0]
    found = Passage.objects.select_related("document").in_bulk(best)
    return [found[id] for id in best if id in found]


def recall_of(base: KnowledgeBase) -> Recall:
    def rank(question: Question) -> int | None:
        texts = (squeezed(it.heading + it.text) for it in search([base], question.text, RECALL_AT))
        return next(
            (at for at, it in enumerate(texts, 1) if squeezed(question.expected) in it), None
        )

    return Recall([(question, rank(question)) for question in base.questions.all()])


@lru_cache(maxsize=8)
def _index(revisions: tuple[tuple[str, int], ...]) -> tuple[list[str], "WordIndex"] | None:
    """One for all of a caller's bases, as scores from separate ones could not be compared."""
    passages = Passage.objects.filter(document__base__in=[id for id, _revision in revisions])
    rows = passages.order_by("document", "number").values_list(
        "pk", "document__name", "heading", "text"
    )
    texts = {id: "\n".join(parts) for id, *parts in rows}
    from skills.catalog.search.ranking import WordIndex  # numpy, which few processes need

    if not texts:
        return None
    with room_for("".join(texts.values()).encode()):
        return list(texts), WordIndex([_wording(it) for it in texts.values()])


def _wording(text: str) -> "Wording":
    from skills.catalog.search.ranking import wording_from

    counts: dict[Term, float] = dict(Counter(terms_of(text)))
    return wording_from(counts, sum(counts.values()))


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
        nothing = phrases.worded(
            "The documents say nothing about this.", chinese=phrases.is_chinese(question)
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
