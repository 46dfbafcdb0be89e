"""What only a real web process can show about signing in."""

from urllib.parse import urlencode

from django.test import Client

from tests.support.cast import events


def test_it_shares_the_throttle_and_takes_no_clients_word_for_an_address(web):
    typed, token = {"username": "lin", "password": "a guess"}, "a" * 32
    for _guess in range(5):
        Client().post("/admin/login/", typed)
    page = web.post(
        None,
        urlencode({**typed, "csrfmiddlewaretoken": token}),
        path="/admin/login/",
        Content_Type="application/x-www-form-urlencoded",
        Cookie=f"csrftoken={token}",
        X_Forwarded_For="192.0.2.1",
    )
    assert page.status == 429
    assert [it["address"] for it in events("person.sign_in_throttled")] == ["127.0.0.1"]
