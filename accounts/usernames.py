"""Which usernames a new person may have, so that a reader of the log takes nobody for another.

No constraint holds this, as people who got such names earlier keep them.
"""

import re
import unicodedata

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.models import Person
from audit.actors import EVALUATOR, OPERATOR, SYSTEM, VISITOR
from countersign.errors import Refused
from countersign.ids import ALPHABET, LENGTH

OWN_NAMES = {
    *(actor.name for actor in (SYSTEM, OPERATOR, EVALUATOR, VISITOR)),
    *("provider", "countersign"),
}
AN_ACTORS_ID = re.compile(f"(person|agent)_[{ALPHABET}]{{{LENGTH}}}")  # as an erased event shows it


def check_is_free(username: str) -> None:
    """The answer holds for as long as the caller has `lock_people`."""
    if is_reserved(username):
        message = _("The audit log uses the name %s for itself. Choose another.")
        raise Refused("name_reserved", message % username)
    if (other := holder_of(username)) == username:
        raise Refused("name_taken", _("Someone has this username already."))
    if other:
        message = _(
            "Someone is named %s already. A username must differ by more than case or width."
        )
        raise Refused("name_taken", message % other)


def holder_of(username: str) -> str | None:
    """The username in use that is this one, or else differs from it only by case or width."""
    # Not in SQL, where the database's locale decides which letters have a case.
    wanted, names = _folded(username), Person.objects.values_list("username", flat=True)
    alike = [name for name in names if _folded(name) == wanted]
    return username if username in alike else next(iter(alike), None)


def is_reserved(username: str) -> bool:
    name = _folded(username)
    return name in OWN_NAMES | _translated_names() or bool(AN_ACTORS_ID.fullmatch(name))


def _translated_names() -> set[str]:
    """What the log's pages call those actors, in each language."""
    names = set()
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            names |= {_("Countersign itself"), _("Command line"), _("Evaluation"), _("Visitor")}
    return {_folded(name) for name in names}


def _folded(name: str) -> str:
    # By way of the capitals, which a dotless i shares with a dotted one.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).upper().casefold())
