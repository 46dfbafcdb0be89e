"""Publishing the built-in skills, and keeping them current until somebody else edits one."""

from importlib.resources import files

from django.db import transaction

from audit.actors import SYSTEM
from countersign.locks import lock
from countersign.messages import gettext as _
from skills.catalog.definitions.files import read_documents
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import locked_if_any, save_draft
from skills.catalog.models import Skill
from skills.catalog.releases.publication import Plan, has_changes, release


def library() -> list[SkillDefinition]:
    data = files("skills.builtin").joinpath("library.yaml").read_bytes()
    definitions = (document.definition for document in read_documents(data, "library.yaml"))
    return [it for it in definitions if isinstance(it, SkillDefinition)]


@transaction.atomic
def install() -> None:
    lock("catalog.apply")
    for shipped in library():
        stored = locked_if_any(shipped.name)
        if not stored or (_is_untouched(stored) and stored.data != shipped.as_data()):
            skill = save_draft(shipped, actor=SYSTEM)
            release(skill, Plan(_("Built into Countersign.")), actor=SYSTEM)


def _is_untouched(skill: Skill) -> bool:
    """Not one of the same name that an author wrote, nor one that was edited or rolled back."""
    versions = list(skill.versions.all())
    shipped = [it.data for it in versions if it.published_by == SYSTEM.name]
    # An export from another instance may have published the same under a higher number.
    return bool(shipped) and all(it.data in shipped for it in versions) and not has_changes(skill)
