"""Steps that tests of publishing and rollouts take."""

from skills.catalog.definitions.parser import parse_document
from skills.catalog.drafts import pending_request, save_draft
from skills.catalog.models import Skill
from tests.support.forms import Form, admin_url


def skill_of(definition):
    return Skill.objects.get(name=definition["name"])


def save(author, definition):
    return save_draft(parse_document(definition), actor=author.holder.actor)


def publish_page(author, definition):
    return Form(author, admin_url("catalog_skill_publish", skill_of(definition)))


def publish(author, definition, **typed):
    """Save the draft and press the button. Returns the page that follows."""
    save(author, definition)
    return publish_page(author, definition).submit(**{"note": "A change.", **typed})


def request_of(definition):
    """The pending request to publish, in the form that `Caller.decide` takes."""
    return {"approval_id": pending_request(skill_of(definition)).id}


def press(author, definition, number, button, **typed):
    """Press one of a version's buttons, and return the text of the page that follows."""
    skill = skill_of(definition)
    version = next(it for it in skill.versions.all() if it.number == number)
    url = admin_url("catalog_skill_version", skill, version)
    return author.console.post(url, {"do": button, **typed}, follow=True).text
