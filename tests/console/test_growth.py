"""A list takes no more queries when it has more rows. The pages are those of the benchmark."""

from dataclasses import replace

from django.urls import reverse

from accounts.roles import Role
from audit.index import index_backlog, rebuild
from audit.models import SearchEntry
from audit.proof.seals import seal
from audit.proof.verifications import verify
from benchmarks.console import pages
from benchmarks.console.company import found
from benchmarks.console.filling import Plan, tell
from benchmarks.console.stories import STORIES, outside
from skills.console.menu import MENU
from skills.evals import overlaps
from tests.support.calls import look, pay

WITHOUT_ROWS = {"Today", "Sidebar counts", "Dashboard, 7 days", "Proof", "Retention"}
WITHOUT_ROWS |= {"Spot checks", "Standing approvals"}  # tests/policy gives them rows
WITHOUT_ROWS |= {"Connected clients"}  # and tests/connecting does for this one
WITHOUT_ROWS |= {"Chat apps"}  # there are two at most
WITHOUT_ROWS |= {"Away"}  # nobody in the made-up company is
LOG = "Audit log"  # its page is full from the start


def test_no_list_takes_more_queries_for_more_rows():
    def visits():
        index_backlog()
        for page in of_the_library:
            pages.visit(browsers[page.role], page)  # so that what changed is loaded
        return {page: pages.visit(browsers[page.role], page) for page in listed}

    listed = [page for page in pages.lists() if page.name != LOG]
    of_the_library = [page for page in listed if page.url == reverse("workflows")]
    with outside() as address:
        company = found(skills=6, people=8, address=address)
        originals = [(story, tell(story, company)) for story in STORIES]
    browsers = {role: pages.browser_of(role) for role in Role}
    seal()
    overlaps.refresh()
    few = visits()

    found(skills=6, people=3, address=address, first=10)
    plan = Plan(replace(company, requesters=company.requesters[:1]), originals * 2)
    plan.write()
    plan.finish()
    many = visits()

    def grew(measure):
        return {page for page in listed if measure(many[page]) > measure(few[page])}

    assert grew(lambda visit: len(visit.queries)) == set()
    assert {it.name for it in set(listed) - grew(lambda visit: visit.size)} <= WITHOUT_ROWS


def test_a_full_page_of_the_log_takes_no_more_queries_than_a_short_one(cast):
    def visit(query):
        page = pages.Page(LOG, Role.AUDITOR, reverse("audit_log", query=query))
        queries, size = pages.visit(cast.auditor.console, page)
        # How often the index is asked depends on how far back in time the matches lie.
        return sum("audit_searchentry" not in it for it in queries), size

    call = look(cast).json()
    pay(cast)
    index_backlog()

    (few, short), (many, long) = visit({"subject": call["call_id"]}), visit({})
    assert many == few
    assert long > 2 * short


def test_an_agents_page_takes_no_more_queries_for_more_grants():
    def queries(company):
        agent = company.desks[0].agent
        url = reverse("admin:catalog_agent_change", args=[agent.id])
        page, browser = pages.Page("An agent", Role.ADMIN, url), pages.browser_of(Role.ADMIN)
        pages.visit(browser, page)  # so that what changed is loaded
        return len(pages.visit(browser, page).queries), len(agent.definition.skills)

    with outside() as address:
        few, granted = queries(found(skills=6, people=8, address=address))
        many, more = queries(found(skills=12, people=3, address=address, first=10))

    assert more > granted
    assert many == few


def test_every_list_in_the_menu_is_measured():
    in_the_menu = {reverse(item.route) for items in MENU.values() for item in items}

    assert in_the_menu - {page.url for page in pages.lists()} == {reverse("import_skills")}


def test_the_benchmark_copies_events_as_the_product_would_have_stored_them():
    def index():
        entries = SearchEntry.objects.values_list("pk", "time", "text", "tokens", "facets")
        return {
            number: (time, set(text.split("\n")), set(tokens), set(facets))
            for number, time, text, tokens, facets in entries
        }

    with outside() as address:
        company = found(skills=6, people=8, address=address)
        longest = max(STORIES, key=lambda story: story.share)
        original = tell(longest, company)
    before = len(index())
    plan = Plan(company, [(longest, original)] * 3)
    plan.write()
    plan.finish()
    copied = index()
    rebuild()

    assert verify().events == len(copied) == before + 3 * original.events
    assert index() == copied
