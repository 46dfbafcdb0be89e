"""Admin pages offer a role only what it may use. tests/access says who may open each."""

from skills.catalog.models import Skill
from tests.support.forms import admin_url

ROLES = ("admin", "author", "auditor", "reviewer", "requester")
READERS = {"admin", "author", "auditor"}


def test_a_reader_is_offered_no_button_to_save(cast):
    page = admin_url("catalog_skill_change", Skill.objects.get(name="issue_refund"))

    assert "Save draft" in cast.author.console.get(page).text
    assert "Save draft" not in cast.auditor.console.get(page).text


def test_search_offers_only_what_the_role_may_open(cast):
    for role in ROLES:
        found = getattr(cast, role).console.get(admin_url("search"), {"s": "c", "extended": 1}).text
        assert (admin_url("catalog_connection_changelist") in found) == (role == "admin")
        assert (admin_url("catalog_skill_changelist") in found) == (role in READERS)


def test_a_list_filters_only_on_what_it_offers(people):
    listing = admin_url("accounts_person_changelist")
    assert people.admin.console.get(listing, {"is_active__exact": 1}).status_code == 200
    assert people.admin.console.get(listing, {"password__startswith": "m"}).status_code == 400
