"""Noting the requests for which no skill was found."""

import re

from accounts.models import Person
from audit.erasure import BATCH
from audit.masking import MASK, Mask
from audit.models import Erasure
from countersign import jsontext
from skills.catalog.models import Agent, UnmetRequest
from skills.catalog.search.terms import terms_of

LONGEST = 300  # characters
# No skill says what is sensitive here, so mask email addresses and phone-length numbers.
PERSONAL = re.compile(r"[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9.-]+\.[A-Za-z]+|\+?\d(?:[ -]?\d){8,}[Xx]?")
DATE = re.compile(r"\d{4}-\d\d-\d\d(?: |$)")
COURTESY = re.compile(
    r"[你您]好|谢谢[你您]?|多谢|好的|再见|在吗|收到|\b(?:ok(?:ay)?|yes|no|bye|good \w+)\b", re.I
)


def personal_details(text: str) -> Mask:
    found = PERSONAL.findall(text)
    return Mask(values=frozenset(it for it in found if not DATE.match(it)))


def note_unmet(text: str, agent: Agent, requester: Person | None, run_id: str = "") -> None:
    """Record a request that found no skill, masked. A run records only its first."""
    text = personal_details(text).hide_text(jsontext.storable(text))[:LONGEST]
    if not any(terms_of(COURTESY.sub("", text.replace(MASK, "")))):
        return
    request = UnmetRequest(text=text, agent=agent, requester=requester, run_id=run_id)
    UnmetRequest.objects.bulk_create([request], ignore_conflicts=True)


def note_met(run_id: str) -> None:
    UnmetRequest.objects.filter(run_id=run_id).delete()


def erase_unmet(erasure: Erasure) -> int:
    requests = UnmetRequest.objects.filter(erasure.covers("created_at", "run_id"))
    if erasure.person_id:
        requests = requests.filter(requester=erasure.person_id)
    return UnmetRequest.objects.filter(pk__in=requests.values("pk")[:BATCH]).delete()[0]
