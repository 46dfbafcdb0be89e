"""Signing in through an identity provider."""

import io

import pytest
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.contrib.sessions.models import Session
from django.core.management import call_command

from accounts.identity_provider import identity_provider
from accounts.models import Person
from accounts.people import ensure_group
from audit.actors import OPERATOR
from countersign.errors import CannotStart
from tests.support.browser import PHONE, fits_its_width
from tests.support.calls import answer, look, whole_log
from tests.support.cast import Caller, events
from tests.support.forms import Form, admin_url
from tests.support.library import SUPPORT, changed, define
from tests.support.servers import Answer


def failures():
    return [it["code"] for it in events("person.sign_in_failed")]


def test_a_first_sign_in_adds_the_person_and_keeps_no_token(provider, visitor):
    zhao = visitor()
    assert zhao.sign_in_through_provider().url == "/admin/security/"
    person = Person.objects.get(username="zhao")
    assert (person.roles, person.group_names) == (["requester", "reviewer"], {"finance"})
    assert events("person.added")[0]["actor"]["name"] == "identity provider"
    assert events("person.signed_in")[0]["methods"] == ["provider"]
    assert zhao.session.get_expiry_age() <= 12 * 3600
    kept = [it.get_decoded() for it in Session.objects.all()]
    kept += [*SocialAccount.objects.values(), *SocialToken.objects.values(), whole_log()]
    assert not any(secret in str(kept) for secret in [*provider.issued, "hush"])


def test_each_sign_in_follows_the_provider_but_leaves_unmapped_groups(provider, visitor):
    visitor().sign_in_through_provider()
    Person.objects.get().groups.add(ensure_group("legal", actor=OPERATOR))
    provider.claims |= {"groups": "Staff", "preferred_username": "renamed"}
    visitor().sign_in_through_provider()
    person = Person.objects.get()
    assert (person.username, person.roles, person.group_names) == ("zhao", ["requester"], {"legal"})
    assert events("person.changed")[0]["before"]["roles"] == ["requester", "reviewer"]


def test_losing_every_role_refuses_and_ends_sessions_even_the_last_admins(provider, visitor):
    provider.claims["groups"] = ["IT"]
    (earlier := visitor()).sign_in_through_provider()
    program = Caller(Person.objects.get())
    provider.claims["groups"] = ["Alumni"]
    page = visitor().sign_in_through_provider()
    assert (page.status_code, "None of your groups at Acme ID" in page.text) == (403, True)
    assert (Person.objects.get().roles, earlier.is_in, failures()) == ([], False, ["no_role"])
    assert program.get("skills").status_code == 401

    provider.claims["groups"] = ["IT"]
    (later := visitor()).sign_in_through_provider()
    assert (later.is_in, earlier.is_in, program.get("skills").status_code) == (True, False, 401)


def test_no_agent_acts_for_someone_whose_roles_were_all_taken(provider, visitor, cast):
    define(changed(SUPPORT, acts_for=["*"]))
    visitor().sign_in_through_provider()
    assert look(cast, on_behalf_of="zhao").status_code == 200
    provider.claims["groups"] = []
    assert visitor().sign_in_through_provider().status_code == 403
    assert answer(look(cast, on_behalf_of="zhao")) == (403, "forbidden")


OVERAGE = {"_claim_names": {"groups": "src1"}}


@pytest.mark.parametrize(
    ("in_token", "in_userinfo", "code"),
    [
        (OVERAGE, {}, "groups_left_out"),
        ({}, OVERAGE, "groups_left_out"),
        (OVERAGE, {"groups": []}, "groups_left_out"),
        (OVERAGE | {"groups": ["Staff"]}, {}, "groups_left_out"),
        ({"hasgroups": True}, {}, "groups_left_out"),
        ({}, {}, "no_groups_claim"),
        ({"groups": None}, {"groups": [{"id": 1}]}, "no_groups_claim"),
    ],
)
def test_groups_that_were_not_sent_refuse_the_sign_in_and_change_nothing(
    provider, visitor, backend, in_token, in_userinfo, code
):
    (earlier := visitor()).sign_in_through_provider()
    program, before = Caller(Person.objects.get()), list(Person.objects.values())
    provider.in_id_token = in_token | {"_claim_sources": {"src1": {"endpoint": backend.url}}}
    provider.claims = {"sub": "u-1", "name": "Renamed", **in_userinfo}

    page = (browser := visitor()).sign_in_through_provider()

    said = "when there are too many" if code == "groups_left_out" else "send the groups claim"
    assert (page.status_code, said in page.text, browser.is_in) == (403, True, False)
    assert (failures(), list(Person.objects.values()), backend.received) == ([code], before, [])
    assert (earlier.is_in, program.get("skills").status_code) == (True, 200)


@pytest.mark.parametrize(
    ("in_token", "in_userinfo"),
    [
        (OVERAGE, {"groups": ["IT"]}),
        ({"groups": ["IT"]}, {"groups": None}),
        ({"groups": ["IT"], "_claim_names": {"address": "src1"}}, {}),
    ],
)
def test_groups_are_read_from_whichever_answer_has_them(provider, visitor, in_token, in_userinfo):
    provider.in_id_token, provider.claims = in_token, {"sub": "u-1", **in_userinfo}
    visitor().sign_in_through_provider()
    assert Person.objects.get().roles == ["admin"]


@pytest.mark.parametrize(
    ("offered", "is_basic"),
    [
        (None, True),
        ([], True),
        (["client_secret_post", "client_secret_basic"], True),
        (["client_secret_post", "private_key_jwt"], False),
    ],
)
def test_the_client_signs_in_with_basic_unless_only_post_is_offered(
    provider, visitor, settings, offered, is_basic
):
    provider.client = client_id, secret = "urn:acme:console", "a+b/c=%41 :密"
    settings.OIDC = settings.OIDC.model_copy(
        update={"client_id": client_id, "client_secret": secret}
    )
    provider.discovery["token_endpoint_auth_methods_supported"] = offered

    (browser := visitor()).sign_in_through_provider()

    [asked], [sent] = provider.got("GET /authorize"), provider.got("POST /token")
    assert (browser.is_in, asked.query["client_id"]) == (True, [client_id])
    assert ("Authorization" in sent.headers) == is_basic == (b"client_secret" not in sent.raw)


@pytest.mark.parametrize(
    ("claim", "claims", "username"),
    [
        ("realm.roles", {"realm": {"roles": ["IT"]}, "email": "z@acme.test"}, "z@acme.test"),
        ("https://acme.test/groups", {"https://acme.test/groups": ["IT"]}, "idp-7"),
    ],
)
def test_other_providers_claims_are_read(provider, visitor, settings, claim, claims, username):
    settings.OIDC = settings.OIDC.model_copy(update={"groups_claim": claim})
    provider.claims = {"sub": "idp|7", **claims}
    visitor().sign_in_through_provider()
    assert list(Person.objects.values_list("username", "roles")) == [(username, ["admin"])]


def test_someone_switched_off_is_refused(provider, visitor):
    visitor().sign_in_through_provider()
    Person.objects.update(is_active=False)
    assert "switched off" in visitor().sign_in_through_provider().text
    assert failures() == ["not_active"]


def test_a_matching_name_takes_nobody_over_until_the_operator_links_them(provider, visitor, lin):
    provider.claims["preferred_username"] = "LIN"
    browser = visitor()
    assert "your subject: u-1" in browser.sign_in_through_provider().text
    assert not browser.is_in

    call_command("linkperson", "lin", "--subject", "u-1", stdout=io.StringIO())
    browser.sign_in_through_provider()
    assert (browser.is_in, Person.objects.get()) == (True, lin)
    assert "not with a password" in visitor().sign_in().text

    call_command("linkperson", "lin", "--remove", stdout=io.StringIO())
    assert (browser.is_in, visitor().sign_in().url) == (False, "/admin/")


def test_an_administrator_links_someone_for_one_issuer(provider, visitor, people, lin, settings):
    Form(people.admin, admin_url("accounts_person_change", lin)).submit(subject="u-1")
    for _guess in range(5):
        visitor().sign_in()
    assert visitor().sign_in().status_code == 429
    visitor().sign_in_through_provider()
    assert [it["actor"]["name"] for it in events("person.signed_in")] == ["lin"]
    assert [it["subject"] for it in events("person.linked")] == ["u-1"]

    settings.OIDC = settings.OIDC.model_copy(update={"issuer": "http://[::1]"})
    settings.SIGN_IN_LIMITS = {}
    assert "link you again" in visitor().sign_in().text
    settings.OIDC = None
    assert "link you again" in visitor().sign_in().text
    call_command("linkperson", "lin", "--remove", stdout=io.StringIO())
    assert visitor().sign_in().url == "/admin/"


def test_a_token_signed_with_a_shared_secret_is_refused(provider, visitor):
    provider.key, provider.algorithm = "0" * 32, "HS256"
    provider.on("GET /keys", {"keys": [{"kty": "oct", "kid": "1", "k": "MDAw" * 10 + "MDA"}]})
    assert visitor().sign_in_through_provider().status_code == 502
    assert events("person.sign_in_failed")[0]["reason"].startswith("InvalidAlgorithmError")


def test_failed_exchanges_hold_an_address(provider, visitor):
    answers = [visitor().get("/admin/login/oidc/callback/").status_code for _try in range(31)]
    assert answers == [400] * 30 + [429]


@pytest.mark.parametrize(
    "claim", [{"iss": "x"}, {"aud": "x"}, {"nonce": "x"}, {"exp": 1}, {"sub": "x"}, None]
)
def test_a_token_with_a_wrong_claim_or_signature_is_refused(provider, visitor, signing_keys, claim):
    provider.in_id_token, provider.key = claim or {}, signing_keys[0 if claim else 1]
    assert visitor().sign_in_through_provider().status_code == 502
    assert (failures(), Person.objects.count()) == (["provider_error"], 0)


def test_a_provider_that_is_down_and_a_made_up_state_get_clear_pages(provider, visitor):
    provider.on("GET /.well-known/openid-configuration", Answer(status=None))
    assert "Acme ID is not answering" in visitor().get("/admin/login/oidc/").text
    assert "Start again" in visitor().get("/admin/login/oidc/callback/?state=x&code=y").text
    assert failures() == ["provider_down", "stale_state"]


def test_the_second_factor_follows_the_provider_too(provider, visitor):
    (first := visitor()).sign_in_through_provider()
    first.enrol()
    second = visitor()
    assert second.sign_in_through_provider().url == "/admin/login/code/"
    assert not second.is_in
    assert second.give(first.recovery_codes[0]).url == "/admin/security/"
    assert second.session.get_expiry_age() <= 12 * 3600


def test_passwords_can_be_switched_off(provider, visitor, lin, settings):
    (earlier := visitor()).sign_in()
    (zhao := visitor()).sign_in_through_provider()
    settings.OIDC_ONLY = True
    assert (earlier.is_in, zhao.is_in) == (False, True)
    browser = visitor()
    assert 'name="password"' not in browser.sign_in().text
    assert (browser.is_in, failures()) == (False, ["passwords_off"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ISSUER", "http://id.example.com"),
        ("ISSUER", ""),
        ("CLIENT_SECRET", ""),
        ("ROLES", "Staff=requester"),
        ("ROLES", '{"Staff": "boss"}'),
        ("GROUPS", '{"Staff": 1}'),
        ("SESSION_SECONDS", "86401"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    good = {"ISSUER": "https://id.example.com", "CLIENT_ID": "a", "CLIENT_SECRET": "b"}
    for setting, text in {**good, "ROLES": '{"Staff": "author"}', name: value}.items():
        monkeypatch.setenv(f"COUNTERSIGN_OIDC_{setting}", text)
    with pytest.raises(CannotStart, match=f"^COUNTERSIGN_OIDC_{name} "):
        identity_provider()


def test_a_browser_goes_to_the_provider_and_enrols(provider, visitor, settings, new_page, site_url):
    settings.PUBLIC_URL, settings.SECOND_FACTOR_ROLES = site_url, ["reviewer"]
    page = new_page(site_url, viewport=PHONE)
    policy = page.goto("/admin/security/").headers["content-security-policy"]
    assert "form-action 'self'" in policy.split("; ")  # which leaves the provider out
    page.get_by_role("link", name="Continue with Acme ID").click()
    secret = page.inner_text("#secret").replace(" ", "")
    page.get_by_role("textbox").fill(visitor.code(secret))
    assert page.locator(".cs-qr path").bounding_box()["width"] > 150
    assert fits_its_width(page)
    page.get_by_role("button", name="Switch it on").click()
    page.get_by_role("link", name="I have saved them").click()
    page.get_by_text("You have 10 recovery codes left.").wait_for()
    assert page.url == f"{site_url}/admin/security/"

    # What was typed outlasts the session, the trip to the provider and the code.
    page.goto("/admin/memories/add/")
    page.get_by_label("Topic").fill("tea")
    page.get_by_label("What to remember").fill("Green")
    Session.objects.all().delete()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Continue with Acme ID").click()
    page.get_by_label("Code").fill(visitor.code(secret, later=30))
    page.keyboard.press("Enter")
    page.get_by_text("What you had typed was put back.").wait_for()
    assert page.get_by_label("What to remember").input_value() == "Green"
