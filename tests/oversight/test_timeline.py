from tests.support.calls import pay


def test_a_timeline_tells_who_voted(cast):
    page = cast.auditor.console.get(f"/admin/timeline/{pay(cast)['call_id']}/")
    assert "reviewer voted to approve" in page.text
