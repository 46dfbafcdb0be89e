"""Every link that a page shows to a role leads to a page that the role can open."""

import html
import re
from urllib.parse import urldefrag, urljoin

import pytest

from audit.actors import OPERATOR
from skills.builtin.knowledge.bases import save_base
from skills.runs import loop
from tests.support.calls import draft, lose_answer, pay, propose
from tests.support.evals import LISTING, TRACKING, evaluate, reader
from tests.support.library import REFUND, SUPPORT, changed, define
from tests.support.servers import calls, says
from tests.support.workflows import LOOK, start, workflow

LINK = re.compile(r'<a\b[^>]*?\shref="([^"]+)"')


def shape_of(url):
    """One page of each kind is enough."""
    return re.sub(r"(?<=_)(5F)?[0-9a-z]{20}|(?<==)[^&]*", "", url)


@pytest.mark.parametrize("role", ["admin", "author", "auditor", "reviewer", "requester"])
def test_no_link_is_broken(cast, backend, model, role):
    define({"kind": "list", "name": "on_duty"})
    channel = {"name": "Team", "kind": "webhook", "url": f"{backend.url}/hook"}
    assert (
        "Signing secret" in cast.admin.console.post("/admin/approvals/channel/add/", channel).text
    )
    pay(cast), lose_answer(cast, backend, order_id="A-2"), propose(cast, order_id="A-3")
    draft(cast, on_behalf_of="requester")
    model.will(reader)
    define(changed(LISTING, returns=None), TRACKING, changed(TRACKING, name="find_parcel"))
    start(cast, workflow(LOOK, {"id": "ok", "confirm": {"summary": "Go on?"}}))
    define(changed(SUPPORT, skills=[*SUPPORT["skills"], "flow"]))
    save_base("policy", description="", groups=[], is_for_all=True, actor=OPERATOR)
    evaluate(cast, changed(LISTING, title="Refunds"))
    model.will(
        calls(("remember", {"topic": "order", "text": "A-1"}), ("issue_refund", REFUND)),
        says("Done."),
    )
    loop.advance(cast.requester.ask("Refund A-1001")["id"])

    console, waiting, seen, broken = getattr(cast, role).console, [("/admin/", "")], set(), []
    while waiting:
        url, source = waiting.pop()
        if url.startswith("/admin/") and shape_of(url) not in seen:
            seen.add(shape_of(url))
            response = console.get(url, follow=True)
            if response.status_code != 200:
                broken.append((source, url, response.status_code))
            elif "html" in response["Content-Type"]:
                links = map(html.unescape, LINK.findall(response.text))
                waiting += [(urldefrag(urljoin(url, link)).url, url) for link in links]
    assert not broken
    assert len(seen) > 10
