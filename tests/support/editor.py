"""Using the skill editor: through HTTP, and in a browser by the words on the page."""

from skills.catalog.models import Skill
from tests.support.forms import Form, admin_url


def stored(name="issue_refund"):
    return Skill.objects.get(name=name).data


def opened(caller, name="issue_refund", page="change"):
    return Form(caller, admin_url(f"catalog_skill_{page}", Skill.objects.get(name=name)))


def started(caller, query="start=look_up"):
    return Form(caller, f"{admin_url('catalog_skill_add')}?{query}")


def row(prefix, **typed):
    return {f"{prefix}-{name.replace('for_', 'for-')}": value for name, value in typed.items()}


def without(page, prefix):
    return {name: False for name in page.values if name.startswith(f"{prefix}-")}


def saved(page, **typed):
    page = page.submit(**typed)
    assert not page.errors, page.errors
    return page


def fill(within, typed):
    """Type into, or choose in, the boxes with these labels."""
    for label, text in typed.items():
        box = within.get_by_label(label, exact=True).locator("visible=true")
        box = box.and_(within.locator("input, select, textarea")).first
        if box.evaluate("box => box.matches('select')"):
            box.select_option(label=text)
        else:
            box.fill(text)


def add_row(page, noun):
    """Add a parameter, a rule, a sample or a returned field, and unfold it."""
    page.get_by_role("button", name=f"Add a {noun}").click()
    row = page.get_by_role("group", name=noun.capitalize(), exact=True).last
    if noun in ("parameter", "returned field"):
        row.locator("summary").last.click()
    return row


def answer(page, question, reply):
    page.get_by_role("group", name=question).get_by_label(reply).check()
